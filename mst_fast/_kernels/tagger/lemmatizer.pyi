from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.conll.predicted_columns import Overlay
from mst_fast._kernels.edit_scripts.classifier import EditSettings

class LemmatizerKernel:
    def __init__(self, settings: EditSettings, tag_columns: Iterable[int]) -> None: ...
    def lemmatize(
        self, overlay: Overlay, surfaces: NDArray[np.uint32], only: NDArray[np.bool_] | None = None
    ) -> None: ...

def compute_lemma_attributes(
    overlay: Overlay, surfaces: NDArray[np.uint32], tag_columns: Iterable[int]
) -> NDArray[np.uint32]: ...
