"""Sums over all trees. A tree's probability is proportional to exp(its score).

`siblings` is as in `eisner_siblings`, and needs `projective=True`. The other arguments are as in `decode`.
"""

from typing import Any

import numpy as np

from mst_fast._kernels.bindings import expectations, partition
from mst_fast._typing import Arrays, Lengths, PerSentence


def log_partition(
    scores: Arrays,
    lengths: Lengths = None,
    *,
    projective: bool = False,
    single_root: bool = True,
    known_heads: Arrays | None = None,
    workers: int = 1,
    siblings: Arrays | None = None,
) -> PerSentence:
    """Compute the log of the sum of exp(score) over all trees, in O(n³): one float64 per sentence.

    >>> import numpy as np
    >>> print(np.exp(log_partition(np.zeros((4, 4)))).round())  # three words have nine trees
    9.0
    """
    return partition.log_partitions(scores, siblings, lengths, known_heads, projective, single_root, workers, False)[0]


def entropy(
    scores: Arrays,
    lengths: Lengths = None,
    *,
    projective: bool = False,
    single_root: bool = True,
    known_heads: Arrays | None = None,
    workers: int = 1,
    siblings: Arrays | None = None,
) -> PerSentence:
    """Compute the entropy of the distribution over trees, in nats and in O(n³): one float64 per sentence.

    >>> import numpy as np
    >>> print(entropy(np.zeros((3, 3))).round(4))  # two equal trees
    0.6931
    """
    return expectations.entropies(scores, siblings, lengths, known_heads, projective, single_root, workers, False)[0]


def marginals(
    scores: Arrays,
    lengths: Lengths = None,
    *,
    projective: bool = False,
    single_root: bool = True,
    known_heads: Arrays | None = None,
    workers: int = 1,
    siblings: Arrays | None = None,
) -> PerSentence:
    """Compute each arc's probability in O(n³), in the shape and float type of `scores`, with 0 in unused elements.

    With `siblings`, return a pair: the probabilities of the arcs and of the siblings.

    >>> marginals([[0, 0, 0], [9, 0, 5], [8, 0, 0]]).round(3)
    array([[0.   , 0.   , 0.   ],
           [0.018, 0.   , 0.982],
           [0.982, 0.018, 0.   ]])
    """
    results = partition.log_partitions(scores, siblings, lengths, known_heads, projective, single_root, workers, True)[
        1
    ]
    arcs = _match_float_dtype(scores, results[0])
    return arcs if siblings is None else (arcs, _match_float_dtype(siblings, results[1]))


def _match_float_dtype(scores: Any, result: Any) -> Any:
    """Cast `result`, or each array in a list, to the dtype of `scores` if that is a NumPy float type."""
    if isinstance(result, list):
        return list(map(_match_float_dtype, scores, result))
    dtype = getattr(scores, "dtype", None)
    if dtype is not result.dtype and isinstance(dtype, np.dtype) and dtype.kind == "f":
        return result.astype(dtype, copy=False)
    return result
