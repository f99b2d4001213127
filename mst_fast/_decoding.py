"""Highest-scoring tree decoders. `decode` itself is in src/bindings/decoding.pyx."""

import operator

from mst_fast._kernels.bindings.decoding import (
    CHU_LIU_EDMONDS,
    EISNER,
    TARJAN,
    best_labeled_trees,
    best_sibling_trees,
    best_trees,
)
from mst_fast._typing import Arrays, Heads, Lengths


def tarjan(scores: Arrays, lengths: Lengths = None, *, single_root: bool = True, workers: int = 1) -> Heads:
    """Find the best tree in O(n²), by Tarjan (1977). Arguments and result are as in `decode`.

    >>> tarjan([[0, 0, 0, 0], [9, 0, 30, 11], [10, 20, 0, 0], [9, 3, 30, 0]])
    array([-1,  2,  0,  2])
    """
    return best_trees(TARJAN, scores, lengths, single_root, workers)


def chu_liu_edmonds(scores: Arrays, lengths: Lengths = None, *, single_root: bool = True, workers: int = 1) -> Heads:
    """Find the best tree in O(n³), as McDonald et al. (2005) present it. Arguments and result are as in `decode`.

    >>> chu_liu_edmonds([[0, 0, 0, 0], [9, 0, 30, 11], [10, 20, 0, 0], [9, 3, 30, 0]])
    array([-1,  2,  0,  2])
    """
    return best_trees(CHU_LIU_EDMONDS, scores, lengths, single_root, workers)


def eisner(scores: Arrays, lengths: Lengths = None, *, single_root: bool = True, workers: int = 1) -> Heads:
    """Find the best projective tree in O(n³), by Eisner (1996). Arguments and result are as in `decode`.

    >>> scores = [[0, 0, 0, 0], [0, 0, 1, 5], [9, 0, 0, 0], [0, 0, 9, 0]]
    >>> tarjan(scores), eisner(scores)
    (array([-1,  3,  0,  2]), array([-1,  2,  0,  2]))
    """
    return best_trees(EISNER, scores, lengths, single_root, workers)


def decode_labeled(
    scores: Arrays,
    lengths: Lengths = None,
    *,
    projective: bool = False,
    single_root: bool = True,
    known_heads: Arrays | None = None,
    workers: int = 1,
    root_label: int | None = None,
) -> tuple[Heads, Heads]:
    """Find the best labeled tree from `scores[dependent, head, label]`, and return its heads and labels.

    If given, `root_label` is the label of root arcs and of no others. The other arguments are as in `decode`.
    Labels have the same form as the heads, with -1 for the root and padding.

    >>> import numpy as np
    >>> scores = np.zeros((3, 3, 2))
    >>> scores[1, 0], scores[2, 1] = [1, 2], [4, 3]
    >>> decode_labeled(scores)
    (array([-1,  0,  1]), array([-1,  1,  0]))
    >>> decode_labeled(scores, root_label=0)
    (array([-1,  0,  1]), array([-1,  0,  1]))
    """
    root_label = None if root_label is None else operator.index(root_label)
    return best_labeled_trees(scores, lengths, projective, single_root, known_heads, workers, root_label)


def eisner_siblings(
    scores: Arrays, siblings: Arrays, lengths: Lengths = None, *, single_root: bool = True, workers: int = 1
) -> Heads:
    """Find the best projective tree under arc and sibling scores in O(n³), by McDonald and Pereira (2006).

    `siblings[dependent, head, s]` is added when `s` is the head's next dependent on that side, nearer the head.
    A head's first dependent on each side has no such score, and only elements with `s` between the two are used.
    The other arguments and the result are as in `decode`.

    >>> import numpy as np
    >>> scores, siblings = np.zeros((4, 4)), np.zeros((4, 4, 4))
    >>> siblings[3, 1, 2] = 1
    >>> eisner_siblings(scores, siblings)
    array([-1,  0,  1,  1])
    """
    return best_sibling_trees(scores, siblings, lengths, single_root, None, workers)
