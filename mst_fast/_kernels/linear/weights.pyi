from typing import Any

from numpy.typing import NDArray

class Weights:
    array: NDArray[Any]
    scale: float
    def __init__(self, array: NDArray[Any], scale: float) -> None: ...
