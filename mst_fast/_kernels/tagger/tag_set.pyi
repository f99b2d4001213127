import numpy as np
from numpy.typing import NDArray

MAX_TAGS: int
COUNT_LIMIT: int
MAX_SMALL_XPOS_COUNT: int

class Tags:
    def __init__(self, tags: list[str], atoms: NDArray[np.uint32]) -> None: ...
