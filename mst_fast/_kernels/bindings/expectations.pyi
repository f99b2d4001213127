import numpy as np
from numpy.typing import NDArray

from mst_fast._typing import Arrays, Lengths, PerSentence

def covariances(
    scores: Arrays,
    siblings: Arrays | None,
    lengths: Lengths,
    known_heads: Arrays | None,
    projective: bool,
    single_root: bool,
    workers: int,
    direction: Arrays,
    sibling_direction: Arrays | None,
    statuses: NDArray[np.int8] | None = None,
) -> list[PerSentence]: ...
def entropies(
    scores: Arrays,
    siblings: Arrays | None,
    lengths: Lengths,
    known_heads: Arrays | None,
    projective: bool,
    single_root: bool,
    workers: int,
    with_gradient: bool,
    statuses: NDArray[np.int8] | None = None,
) -> tuple[PerSentence, list[PerSentence]]: ...
def divergences(
    scores: Arrays,
    siblings: Arrays | None,
    lengths: Lengths,
    known_heads: Arrays | None,
    projective: bool,
    single_root: bool,
    workers: int,
    other_scores: Arrays,
    other_siblings: Arrays | None,
    other_known_heads: Arrays | None,
    other_terms: NDArray[np.float64],
    with_gradient: bool,
    with_marginals: bool,
    statuses: NDArray[np.int8] | None = None,
) -> tuple[PerSentence, list[PerSentence], list[PerSentence]]: ...
