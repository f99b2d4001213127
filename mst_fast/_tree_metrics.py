"""Scores and structural checks of existing trees.

Heads have the forms that `decode` returns. Without `lengths`, the trailing -1s in a row of a padded batch are padding.
"""

from mst_fast._kernels.bindings.tree_metrics import are_trees, tree_scores
from mst_fast._typing import Arrays, Lengths, PerSentence


def tree_score(scores: Arrays, heads: Arrays, lengths: Lengths = None) -> PerSentence:
    """Sum the scores of the arcs in `heads`, in float64: a float, or an array with one for each sentence.

    >>> tree_score([[0, 0, 0], [9, 0, 5], [8, 0, 0]], [-1, 2, 0])
    13.0
    """
    return tree_scores(scores, heads, lengths)


def is_tree(heads: Arrays, lengths: Lengths = None, *, single_root: bool = True) -> PerSentence:
    """Return whether `heads[0]` is -1 and every word descends from the root: a bool, or an array of them.

    >>> is_tree([-1, 2, 0]), is_tree([-1, 2, 1]), is_tree([-1, 0, 0]), is_tree([-1, 0, 0], single_root=False)
    (True, False, False, True)
    """
    return are_trees(heads, lengths, single_root, False)


def is_projective(heads: Arrays, lengths: Lengths = None) -> PerSentence:
    """Return whether `heads` is a tree in which no arcs cross, root arcs included: a bool, or an array of them.

    >>> is_projective([-1, 2, 0, 2]), is_projective([-1, 3, 0, 2])
    (True, False)
    """
    return are_trees(heads, lengths, False, True)
