from typing import Any

import numpy as np
from numpy.typing import NDArray

class DenseArcs:
    def __init__(
        self, matrix: NDArray[Any], mask: NDArray[np.bool_] | None, root: int, maximize: bool, needs_gain: bool
    ) -> None: ...
