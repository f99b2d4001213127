import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.conll.predicted_columns import Overlay
from mst_fast._kernels.conll.scanner import Block

def rewritten(
    block: Block,
    layout: object,
    overlay: Overlay,
    trees: NDArray[np.intc],
    label_names: list[str],
    *,
    is_new: NDArray[np.uint8],
    confidences: NDArray[np.intc] | None,
) -> bytes: ...
