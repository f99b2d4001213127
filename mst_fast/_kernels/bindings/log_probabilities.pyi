import numpy as np
from numpy.typing import NDArray

from mst_fast._typing import Arrays, Lengths

def compute_log_probabilities(
    scores: Arrays,
    siblings: Arrays | None,
    lengths: Lengths,
    known_heads: Arrays | None,
    projective: bool,
    single_root: bool,
    workers: int,
    heads: NDArray[np.int64],
    normalize: bool,
    with_gradient: bool,
    statuses: NDArray[np.int8] | None = None,
) -> tuple[NDArray[np.float64], list[NDArray[np.floating]]]: ...
