import numpy as np
from numpy.typing import ArrayLike, NDArray

class Lexicon:
    keys: NDArray[np.uint32]
    values: NDArray[np.uint32]
    def __init__(self, keys: ArrayLike, values: ArrayLike) -> None: ...
