"""The NetworkX backend: `networkx.maximum_spanning_arborescence(graph, backend="mst_fast")` and four related functions.

It takes and returns NetworkX graphs, and never modifies its input.
"""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from mst_fast._graph_inputs import Objective, find_parents_from_arc_list

Graph = Any
_TESTS_WITH_TIES = ("test_mst", "test_mixed_nodetypes", "test_branchings_with_default_weights")


def maximum_branching(
    G: Graph, attr: Hashable = "weight", default: Any = 1, preserve_attrs: bool = False, partition: Any = None
) -> Graph:
    return _find_branching(
        G, attr, default, preserve_attrs, partition, Objective(-1, maximize=True, skip_nonimproving_arcs=True)
    )


def minimum_branching(
    G: Graph, attr: Hashable = "weight", default: Any = 1, preserve_attrs: bool = False, partition: Any = None
) -> Graph:
    return _find_branching(
        G, attr, default, preserve_attrs, partition, Objective(-1, maximize=False, skip_nonimproving_arcs=True)
    )


def minimal_branching(
    G: Graph, /, *, attr: Hashable = "weight", default: Any = 1, preserve_attrs: bool = False, partition: Any = None
) -> Graph:
    return _find_branching(
        G, attr, default, preserve_attrs, partition, Objective(-1, maximize=False, skip_nonimproving_arcs=False)
    )


def maximum_spanning_arborescence(
    G: Graph, attr: Hashable = "weight", default: Any = 1, preserve_attrs: bool = False, partition: Any = None
) -> Graph:
    forest = _find_branching(
        G, attr, default, preserve_attrs, partition, Objective(-1, maximize=True, skip_nonimproving_arcs=False)
    )
    return _require_arborescence(forest, "maximum")


def minimum_spanning_arborescence(
    G: Graph, attr: Hashable = "weight", default: Any = 1, preserve_attrs: bool = False, partition: Any = None
) -> Graph:
    forest = _find_branching(
        G, attr, default, preserve_attrs, partition, Objective(-1, maximize=False, skip_nonimproving_arcs=False)
    )
    return _require_arborescence(forest, "minimum")


def convert_from_nx(graph: Graph, **_: Any) -> Graph:
    return graph


def convert_to_nx(result: Any, *, name: str | None = None) -> Any:
    return result


def on_start_tests(items: Sequence[Any]) -> None:
    """Mark as expected failures the NetworkX tests that require one particular forest among equally good ones."""
    import pytest

    for item in items:
        if item.name in _TESTS_WITH_TIES and item.path.name == "test_branchings.py":
            item.add_marker(pytest.mark.xfail(raises=AssertionError, reason="mst_fast breaks a tie differently"))


def _find_branching(
    graph: Graph, attr: Hashable, default: Any, preserve_attrs: bool, partition: Any, objective: Objective
) -> Graph:
    """Return the optimum branching of `graph` under `objective`, as a new graph of the same class."""
    # NetworkX has cached the graph as its own conversion, and would warn at the next call that it may be stale.
    (getattr(graph, "__networkx_cache__", None) or {}).get("backends", {}).pop("mst_fast", None)
    if partition is not None:
        raise NotImplementedError("mst_fast does not take a partition")
    nodes = list(graph)
    node_indices = {node: index for index, node in enumerate(nodes)}
    source_list, target_list, attributes = [], [], []
    for source, target, data in graph.edges(data=True):  # a list of the triples would slow down garbage collection
        source_list.append(node_indices[source])
        target_list.append(node_indices[target])
        attributes.append(data)
    sources, targets = np.array([source_list, target_list], np.intp)
    weights = _convert_weights([data.get(attr, default) for data in attributes])
    forest = graph.__class__()
    forest.add_nodes_from(nodes)
    if attributes:
        parents = find_parents_from_arc_list(len(nodes), sources, targets, weights, objective)
        selected_edges = []
        for edge in _select_best_parallel_edges(parents[targets] == sources, targets, weights, objective):
            data = {attr: attributes[edge].get(attr, default), **(attributes[edge] if preserve_attrs else {})}
            selected_edges.append((nodes[source_list[edge]], nodes[target_list[edge]], data))
        forest.add_edges_from(selected_edges)
    return forest


def _convert_weights(weights: Sequence[Any]) -> NDArray[Any]:
    """Return an int64, uint64 or float64 array that holds every weight exactly."""
    types = set(map(type, weights))
    if not all(issubclass(weight_type, (int, float, np.integer, np.floating)) for weight_type in types):
        raise NotImplementedError("mst_fast takes only ints and floats as weights")
    if any(issubclass(weight_type, np.generic) for weight_type in types):  # comparing these would round the ints
        weights = [weight.item() if isinstance(weight, np.generic) else weight for weight in weights]
    for dtype in (np.float64, np.int64, np.uint64):
        with suppress(OverflowError, ValueError), np.errstate(all="ignore"):
            array = np.array(weights, dtype)
            if np.isfinite(array).all() and array.tolist() == list(weights):
                return array
    raise NotImplementedError("mst_fast takes only finite weights that all fit in one of int64, uint64 and float64")


def _select_best_parallel_edges(
    is_used: NDArray[np.bool_], targets: NDArray[np.intp], weights: NDArray[Any], objective: Objective
) -> Any:
    """Return, for each target, the index of the best edge from its parent. The first edge wins a tie."""
    used_edges = np.flatnonzero(is_used)
    if objective.maximize:
        used_edges = used_edges[::-1]
    used_edges = used_edges[np.argsort(weights[used_edges], kind="stable")]
    if objective.maximize:
        used_edges = used_edges[::-1]
    return np.sort(used_edges[np.unique(targets[used_edges], return_index=True)[1]]).tolist()


def _require_arborescence(forest: Graph, extremum: str) -> Graph:
    """Return `forest` if it is a spanning arborescence, and otherwise raise the exception that NetworkX raises."""
    if not forest.is_directed():
        raise nx.NetworkXNotImplemented("not implemented for undirected type")
    if not forest:
        raise nx.NetworkXPointlessConcept("G has no nodes.")
    if forest.number_of_edges() != len(forest) - 1:
        raise nx.NetworkXException(f"No {extremum} spanning arborescence in G.")
    return forest
