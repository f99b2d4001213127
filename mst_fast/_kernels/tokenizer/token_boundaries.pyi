from collections.abc import Mapping
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.linear.lexicon import Lexicon
from mst_fast._kernels.linear.mira import Mira
from mst_fast._kernels.linear.weights import Weights
from mst_fast._kernels.tokenizer.text_buffer import TextBuffer

GAP_CONTEXT_COUNT: int

class BoundaryRule(IntEnum):
    NO_BOUNDARY = 0
    BOUNDARY = 1
    USE_CLASSIFIER = 2
    USE_HEURISTIC = 3

class TokenBoundarySettings:
    def __init__(
        self, *, templates: Mapping[str, list[str]], weights: Weights, habits: list[int], tokens: Lexicon
    ) -> None: ...

class TokenBoundaryDetector:
    def __init__(self, settings: TokenBoundarySettings) -> None: ...
    def learn(
        self,
        mira: Mira,
        text: TextBuffer,
        gold: NDArray[np.uint8],
        bounds: NDArray[np.int64],
        folds: NDArray[np.uint32],
        segments: NDArray[np.int64],
    ) -> None: ...

def compute_gap_contexts(text: TextBuffer) -> NDArray[np.intc]: ...
