from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.conll.predicted_columns import Overlay

def attributes(overlay: Overlay, used_columns: Iterable[int]) -> NDArray[np.uint32]: ...
def surfaces(overlay: Overlay) -> NDArray[np.uint32]: ...
