from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

def hash_items(values: Iterable[str], column: int) -> NDArray[np.uint32]: ...

class ValueSet:
    def __init__(self, hashes: Sequence[int] | NDArray[np.uint32], column: int) -> None: ...
