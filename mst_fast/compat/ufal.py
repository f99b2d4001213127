"""A replacement for `ufal.chu_liu_edmonds`, which UDPipe 2 uses."""

from numpy.typing import ArrayLike

from mst_fast._kernels.bindings.decoding import best_tree_where_nan_forbids


def chu_liu_edmonds(score_matrix: ArrayLike) -> tuple[list[int], float]:
    """Return the heads of the best multi-root tree, with -1 for the root, and its score. NaN forbids an arc."""
    return best_tree_where_nan_forbids(score_matrix)
