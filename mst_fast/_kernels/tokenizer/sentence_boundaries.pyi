from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.linear.lexicon import Lexicon
from mst_fast._kernels.linear.mira import Mira
from mst_fast._kernels.linear.weights import Weights
from mst_fast._kernels.tokenizer.text_buffer import TextBuffer

WORD_CLASS_KEYS: tuple[str, ...]

class SentenceSettings:
    def __init__(
        self,
        *,
        templates: Mapping[str, list[str]],
        weights: Weights,
        inner_forms: Lexicon,
        kinds: Lexicon,
        threshold: float,
    ) -> None: ...

class SentenceBoundaryDetector:
    def __init__(self, settings: SentenceSettings) -> None: ...
    def learn(
        self,
        mira: Mira,
        text: TextBuffer,
        starts: NDArray[np.intc],
        is_last: NDArray[np.uint8],
        bounds: NDArray[np.int64],
        folds: NDArray[np.uint32],
        learning_rate: float,
        dropout: float,
        seed: int,
        segments: NDArray[np.int64],
    ) -> None: ...

def compute_token_surfaces(text: TextBuffer, starts: NDArray[np.intc]) -> NDArray[np.uint32]: ...
