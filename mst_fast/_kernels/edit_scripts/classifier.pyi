from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.linear.lexicon import Lexicon
from mst_fast._kernels.linear.mira import Mira
from mst_fast._kernels.linear.weights import Weights

ATTRIBUTE_COUNT: int

class EditSettings:
    def __init__(
        self,
        *,
        templates: Mapping[str, list[str]],
        weights: Weights,
        scripts: Sequence[tuple[int, bool, str, str, str, str]],
        by_suffix: Lexicon,
        results: Lexicon,
        settled: Lexicon,
        stem_endings: Lexicon,
        max_short_stem: int,
    ) -> None: ...

class EditExamples:
    def __init__(
        self,
        settings: EditSettings,
        attributes: NDArray[np.uint32],
        code_points: NDArray[np.uint32],
        starts: NDArray[np.int64],
        scripts: NDArray[np.intc],
    ) -> None: ...
    def keys(self, examples: NDArray[np.int64]) -> NDArray[np.uint32]: ...
    def learn(self, mira: Mira, examples: NDArray[np.int64]) -> None: ...
