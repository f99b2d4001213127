"""Time arborescences of large sparse graphs, of dense ones, and through NetworkX, against their targets."""

import argparse
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from support import graphs, peers
from support.timing import Report

import mst_fast

# Dense weights from the source and target indices, and the target: at most that multiple of random weights' time.
STRUCTURES = {
    "max(i, j)": (np.maximum, 5),
    "i + j": (np.add, 5),
    "-abs(i - j)": (lambda source, target: -abs(source - target), 5),
    "constant": (lambda source, _: 0 * source, 2),
    "blocks of 50": (lambda source, target: source // 50 != target // 50, 8),
    "i xor j": (np.bitwise_xor, 10),
}


def compare_sparse(report: Report, name: str, graph: Any, target: float | None) -> None:
    baselines = {"SciPy's undirected tree": (partial(minimum_spanning_tree, graph), target)}
    for workload, root in [("`arborescence`, given root", 0), ("`arborescence`, best root", None)]:
        report.compare(workload, name, 1000, partial(mst_fast.arborescence, graph, root), baselines)


def compare_dense(report: Report, node_count: int) -> None:
    rng = np.random.default_rng(0)
    points = rng.random((node_count, 2), np.float32)
    matrices = {
        "random": rng.random((node_count, node_count), np.float32),
        "distances": np.hypot(*(points[:, None] - points).T),
    }
    for name, matrix in matrices.items():
        matrix = np.ascontiguousarray(matrix)
        run = partial(mst_fast.arborescence, matrix)
        report.compare(
            "`arborescence`, best root", f"dense, {name}, {node_count:,}", 1000, run, {"reading": (matrix.max, None)}
        )


def compare_structured(report: Report, node_count: int) -> None:
    """Time matrices in which many nodes prefer the same sources. The target is a fraction of random weights' speed."""
    random_weights = np.random.default_rng(0).random((node_count, node_count))
    for name, (compute_weights, max_slowdown) in STRUCTURES.items():
        weights = compute_weights(*np.indices(random_weights.shape)).astype(np.float64)
        calls = {
            "`arborescence`, best root": (mst_fast.arborescence, weights),
            "`arborescence`, given root": (partial(mst_fast.arborescence, root=node_count - 1), weights),
            "`branching`": (partial(mst_fast.branching, maximize=True), weights.max() + 1 - weights),
        }
        for workload, (solve, matrix) in calls.items():
            baselines = {"random weights": (partial(solve, random_weights), 1 / max_slowdown)}
            report.compare(workload, f"dense, {name}, {node_count:,}", 1000, partial(solve, matrix), baselines)


def compare_networkx(report: Report) -> None:
    if (networkx := peers.import_optional("networkx")) is None:
        return
    graph = networkx.from_scipy_sparse_array(graphs.make_random_graph(1000, 10_000), create_using=networkx.DiGraph)
    networkx_run = partial(networkx.minimum_spanning_arborescence, graph)
    baselines = {"NetworkX": (networkx_run, 1000)}
    report.compare('`backend="mst_fast"`', "random, 1,000", 1000, partial(networkx_run, backend="mst_fast"), baselines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=1000, help="sparse graphs have this many nodes, squared")
    parser.add_argument("--no-peers", action="store_true", help="leave out NetworkX, which takes minutes")
    arguments = parser.parse_args()
    node_count = arguments.side**2
    report = Report("milliseconds a graph")
    graph = graphs.make_random_graph(node_count, 10 * node_count)
    compare_sparse(report, f"random, {node_count:,}", graph, 5)
    compare_sparse(report, "the same, symmetric", graph.maximum(graph.T), 2.5)
    compare_sparse(report, f"grid, {node_count:,}", graphs.make_grid_graph(arguments.side), 1.5)
    compare_dense(report, 5 * arguments.side)
    compare_structured(report, 3 * arguments.side)
    if not arguments.no_peers:
        compare_networkx(report)


if __name__ == "__main__":
    main()
