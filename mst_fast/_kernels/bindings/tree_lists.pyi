from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from mst_fast._typing import Arrays, Lengths, PerSentence

def k_best(
    k: int,
    scores: Arrays,
    siblings: Arrays | None,
    lengths: Lengths,
    known_heads: Arrays | None,
    projective: bool,
    single_root: bool,
    workers: int,
    statuses: NDArray[np.int8] | None = None,
) -> PerSentence: ...
def sample(
    sample_count: int,
    make_seeds: Callable[[int], NDArray[np.uint64]],
    scores: Arrays,
    siblings: Arrays | None,
    lengths: Lengths,
    known_heads: Arrays | None,
    projective: bool,
    single_root: bool,
    workers: int,
    statuses: NDArray[np.int8] | None = None,
) -> PerSentence: ...
