from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.conll.scanner import Block
from mst_fast._kernels.conll.value_set import ValueSet

class ValueStatus(IntEnum):
    EMPTY = 0
    KNOWN = 1
    UNSEEN = 2
    UNSEEN_REPEATED = 3
    IGNORED = 4

class CusumDetector:
    peak: float
    change_point: tuple[int, str, int]
    def __init__(
        self, weights: Sequence[float], threshold: float, max_credit: float, needs_every_sentence: bool = ...
    ) -> None: ...
    def detect_change(self, block: Block, column: int, statuses: NDArray[np.uint8]) -> bool: ...

def classify_values(
    block: Block, column: int, dash_is_empty: bool, known_values: ValueSet | None = None
) -> NDArray[np.uint8]: ...
def find_punctuation(block: Block) -> NDArray[np.bool_]: ...
