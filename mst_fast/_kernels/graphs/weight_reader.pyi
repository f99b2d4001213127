from typing import Any

from numpy.typing import NDArray

def can_read(array: NDArray[Any]) -> bool: ...
