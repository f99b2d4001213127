from collections.abc import Iterable, Mapping
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.conll.predicted_columns import Overlay
from mst_fast._kernels.linear.lexicon import Lexicon
from mst_fast._kernels.linear.mira import Mira
from mst_fast._kernels.linear.weights import Weights
from mst_fast._kernels.tagger.tag_set import Tags
from mst_fast._kernels.tagger.unknown_values import UnknownValueDetector

TAG_PREDICTION_DTYPE: np.dtype[np.void]
EMPTY_SUFFIX: int

class PassDirection(IntEnum):
    BACKWARD = 0
    FORWARD = 1

class TaggerSettings:
    def __init__(
        self,
        *,
        templates: Mapping[str, list[str]],
        backward: Weights,
        forward: Weights,
        tags: Tags,
        words: Lexicon,
        suffixes: Lexicon,
    ) -> None: ...

class TaggerKernel:
    def __init__(
        self,
        settings: TaggerSettings,
        mira: Mira | None = None,
        learning_rate: float = 0,
        dropout: float = 0,
        seed: int = 0,
    ) -> None: ...
    def tag(
        self, overlay: Overlay, surfaces: NDArray[np.uint32], columns: Iterable[int], detector: UnknownValueDetector
    ) -> None: ...
    def run(
        self,
        direction: PassDirection,
        surfaces: NDArray[np.uint32],
        starts: NDArray[np.intc],
        gold: NDArray[np.intc],
        backward_predictions: NDArray[np.void],
        predictions: NDArray[np.void],
        sentences: NDArray[np.int64],
    ) -> None: ...

def write_tags(overlay: Overlay, settings: TaggerSettings, predictions: NDArray[np.void]) -> None: ...
