"""Optimal arborescences and branchings of graphs that are not sentences."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mst_fast._convert import as_array_or_tensor
from mst_fast._error_messages import format_index_list
from mst_fast._errors import NoTreeError
from mst_fast._graph_inputs import Objective, find_optimal_parents, get_validated_node_count
from mst_fast._untraced import untraced


@untraced
def arborescence(weights: Any, root: int | None = None, *, maximize: bool = False) -> NDArray[np.int64]:
    """Find the minimum (or maximum) spanning arborescence of a directed graph, exactly.

    Parameters
    ----------
    weights
        `weights[source, target]`: a square array, or a `scipy.sparse` matrix, which takes O(m log n) for m arcs.
        A missing arc is an absent entry, or `+inf` (`-inf` when maximizing), or False in a bool matrix. Zero is an
        ordinary weight, also where a sparse matrix stores it. Duplicate sparse entries are summed.
    root
        The node from which all others are reached. By default, the one that gives the best total.

    Returns
    -------
    numpy.ndarray
        Each node's parent, with -1 for the root.

    Raises
    ------
    NoTreeError
        If no tree spans the graph. `branching` then gives the best forest.

    Examples
    --------
    >>> weights = [[0, 5, 1], [1, 0, 9], [9, 3, 0]]
    >>> arborescence(weights, root=0), arborescence(weights)
    (array([-1,  2,  0]), array([ 1, -1,  0]))
    """
    weights, node_count = _validate_matrix(weights)
    if root is not None and not 0 <= operator.index(root) < node_count:
        raise ValueError(f"root is {root}, outside 0..{node_count - 1}")
    parents = find_optimal_parents(
        weights, Objective(-1 if root is None else operator.index(root), bool(maximize), False)
    )
    roots = np.flatnonzero(parents < 0)
    if len(roots) == 1:
        return parents
    if root is None:
        cause = f"no node has a path to every other: none has one to both {roots[0]} and {roots[1]}"
    else:
        cause = f"no path leads from node {root} to {format_index_list('node', roots[roots != root])}"
    raise NoTreeError(f"{cause}; mst_fast.branching with fewest_roots=True gives the best forest")


@untraced
def branching(weights: Any, *, maximize: bool, fewest_roots: bool = False) -> NDArray[np.int64]:
    """Find the best forest in a directed graph, exactly: each node has at most one parent, and there is no cycle.

    Parameters
    ----------
    weights
        As in `arborescence`.
    maximize
        Whether to maximize the total weight. A root contributes 0 to it, so only positive arcs are selected, or
        only negative ones if not maximizing.
    fewest_roots
        Maximize the number of arcs first, and then optimize the total. The result is an arborescence if one exists.

    Returns
    -------
    numpy.ndarray
        Each node's parent, with -1 for a root.

    Examples
    --------
    >>> weights = [[0, 5, -3], [1, 0, -1], [-9, -9, 0]]
    >>> branching(weights, maximize=True), branching(weights, maximize=True, fewest_roots=True)
    (array([-1,  0, -1]), array([-1,  0,  1]))
    """
    return find_optimal_parents(_validate_matrix(weights)[0], Objective(-1, bool(maximize), not fewest_roots))


def _validate_matrix(weights: Any) -> tuple[Any, int]:
    """Return `weights` as an array, tensor or sparse matrix, and its node count."""
    weights = weights if hasattr(weights, "tocoo") else as_array_or_tensor(weights, "weights")
    return weights, get_validated_node_count(weights)
