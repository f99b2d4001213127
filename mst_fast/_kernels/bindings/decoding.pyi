import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.bindings.algorithm import Algorithm
from mst_fast._typing import Arrays, Heads, Lengths

TARJAN: Algorithm
EISNER: Algorithm
CHU_LIU_EDMONDS: Algorithm

def decode(
    scores: Arrays,
    lengths: Lengths = None,
    *,
    projective: bool = False,
    single_root: bool = True,
    known_heads: Arrays | None = None,
    workers: int = 1,
) -> Heads:
    """Find the highest-scoring dependency tree from `scores[dependent, head]`, with the fastest exact algorithm."""

def best_trees(algorithm: Algorithm, scores: Arrays, lengths: Lengths, single_root: bool, workers: int) -> Heads: ...
def decode_with_statuses(
    scores: Arrays,
    lengths: Lengths,
    projective: bool,
    single_root: bool,
    known_heads: Arrays | None,
    workers: int,
    statuses: NDArray[np.int8] | None,
) -> Heads: ...
def best_tree_where_nan_forbids(scores: Arrays) -> tuple[list[int], float]: ...
def best_labeled_trees(
    scores: Arrays,
    lengths: Lengths,
    projective: bool,
    single_root: bool,
    known_heads: Arrays | None,
    workers: int,
    root_label: int | None,
) -> tuple[Heads, Heads]: ...
def best_sibling_trees(
    scores: Arrays,
    siblings: Arrays,
    lengths: Lengths,
    single_root: bool,
    known_heads: Arrays | None,
    workers: int,
    statuses: NDArray[np.int8] | None = None,
) -> Heads: ...
