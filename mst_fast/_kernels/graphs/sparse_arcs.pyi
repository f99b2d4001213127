from typing import Any

import numpy as np
from numpy.typing import NDArray

class SparseArcs:
    def __init__(
        self,
        starts: NDArray[np.int64],
        indices: NDArray[np.signedinteger[Any]],
        weights: NDArray[Any],
        by_source: bool,
        may_repeat: bool,
        root: int,
        maximize: bool,
        needs_gain: bool,
    ) -> None: ...
