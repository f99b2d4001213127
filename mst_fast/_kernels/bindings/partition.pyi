import numpy as np
from numpy.typing import NDArray

from mst_fast._typing import Arrays, Lengths, PerSentence

def log_partitions(
    scores: Arrays,
    siblings: Arrays | None,
    lengths: Lengths,
    known_heads: Arrays | None,
    projective: bool,
    single_root: bool,
    workers: int,
    with_marginals: bool,
    terms: NDArray[np.float64] | None = None,
    statuses: NDArray[np.int8] | None = None,
) -> tuple[PerSentence, list[PerSentence]]: ...
