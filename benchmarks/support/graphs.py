"""Strongly connected sparse graphs with random integer weights."""

import numpy as np
from scipy import sparse


def make_weighted_graph(node_count: int, sources: np.ndarray, targets: np.ndarray) -> sparse.csr_array:
    endpoints = sources.astype(np.int32), targets.astype(np.int32)
    graph = sparse.csr_array((np.ones(len(sources), np.int64), endpoints), (node_count, node_count))
    graph.data = np.random.default_rng(1).integers(1, 10**6, graph.nnz)
    return graph


def make_random_graph(node_count: int, arc_count: int) -> sparse.csr_array:
    """Return a Hamiltonian cycle plus random arcs, `arc_count` in total before duplicates are merged."""
    rng = np.random.default_rng(0)
    cycle = rng.permutation(node_count)
    sources, targets = rng.integers(node_count, size=(2, arc_count - node_count))
    return make_weighted_graph(node_count, np.append(cycle, sources), np.append(np.roll(cycle, 1), targets))


def make_grid_graph(side_length: int) -> sparse.csr_array:
    """Return a square grid with arcs in both directions between adjacent nodes."""
    node_indices = np.arange(side_length * side_length).reshape(side_length, side_length)
    first, second = np.append(node_indices[:, :-1], node_indices[:-1]), np.append(node_indices[:, 1:], node_indices[1:])
    return make_weighted_graph(side_length * side_length, np.append(first, second), np.append(second, first))
