"""K-best decoding and sampling. `siblings` is as in `log_partition`, and the other shared arguments as in `decode`."""

import operator

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.bindings import tree_lists
from mst_fast._typing import Arrays, Lengths, PerSentence


def k_best(
    scores: Arrays,
    k: int,
    lengths: Lengths = None,
    *,
    projective: bool = False,
    single_root: bool = True,
    known_heads: Arrays | None = None,
    workers: int = 1,
    siblings: Arrays | None = None,
) -> PerSentence:
    """Find the k best trees, exactly: in O(kn²), or O(n³ + kn²) if projective.

    Return `(trees, totals)` of shapes (m, n+1) and (m,), best first, where m < k if fewer trees exist.
    For a batch, return a list of such pairs.

    >>> k_best([[0, 0, 0], [9, 0, 5], [8, 0, 0]], 5)
    (array([[-1,  2,  0],
           [-1,  0,  1]]), array([13.,  9.]))
    """
    k = require_at_least(1, k, "k")
    return tree_lists.k_best(k, scores, siblings, lengths, known_heads, projective, single_root, workers)


def sample(
    scores: Arrays,
    size: int,
    lengths: Lengths = None,
    *,
    projective: bool = False,
    single_root: bool = True,
    known_heads: Arrays | None = None,
    workers: int = 1,
    rng: "np.random.Generator | int | None" = None,
    siblings: Arrays | None = None,
) -> PerSentence:
    """Draw `size` independent trees, exactly, each in at most O(n³) and usually far less.

    `rng` is a NumPy generator or a seed. Return an array of shape (size, n+1), or for a batch a list of them.

    >>> sample([[0, 0, 0], [0, 0, 50], [0, 0, 0]], 2, rng=0)
    array([[-1,  2,  0],
           [-1,  2,  0]])
    """
    size = require_at_least(0, size, "size")
    generator = np.random.default_rng(rng)

    def make_seeds(count: int) -> NDArray[np.uint64]:
        return generator.integers(0, 1 << 64, count, np.uint64)

    return tree_lists.sample(size, make_seeds, scores, siblings, lengths, known_heads, projective, single_root, workers)


def require_at_least(minimum: int, count: int, name: str) -> int:
    """Return `count` as an int, or raise ValueError for the parameter `name` if it is below `minimum`."""
    if operator.index(count) < minimum:
        raise ValueError(f"{name} must be at least {minimum}; got {count}")
    return operator.index(count)
