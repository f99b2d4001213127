"""Compare O(m log n) with O(n²): the same random graphs as sparse and dense matrices, at increasing density."""

from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import mst_fast
from support import graphs
from support.timing import format_number, format_table, interleaved

DENSITIES = [0.004, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1]
SPARSE = "`arborescence`, sparse"
Times = dict[str, dict[float, float]]  # milliseconds, by algorithm and density (the fraction of elements that are arcs)


def measure_times(node_count: int) -> Times:
    """Time each algorithm at each of `DENSITIES`. Exit if their trees' scores differ."""
    times: Times = {}
    for density in DENSITIES:
        draw_count = -np.log(max(1 - density, 1e-3)) * node_count**2  # Compensates for duplicate arcs.
        graph = graphs.make_random_graph(node_count, max(round(draw_count), node_count)).astype(np.float32)
        dense = np.where(graph.toarray() > 0, graph.toarray(), np.float32(np.inf))
        scores = np.ascontiguousarray(dense.T) / -1024  # Scale down to the magnitude of parser scores.
        runs = {
            SPARSE: partial(mst_fast.arborescence, graph, 0),
            "`arborescence`, dense": partial(mst_fast.arborescence, dense, 0),
            "`tarjan`": partial(mst_fast.tarjan, scores, single_root=False),
        }
        if len({mst_fast.tree_score(scores, run()) for run in runs.values()}) > 1:
            raise SystemExit(f"the algorithms disagree at a density of {density}")
        for name, seconds in interleaved(runs, rounds=5).items():
            times.setdefault(name, {})[density] = seconds * 1e3
    return times


def format_report(node_count: int, times: Times) -> str:
    """Return a Markdown table of `times`, and the highest density at which the sparse algorithm is faster."""
    rows = [[f"{density:.1%}", *(format_number(column[density]) for column in times.values())] for density in DENSITIES]
    lines = [format_table([f"arcs among {node_count:,} nodes; ms", *times], rows), ""]
    for name in [name for name in times if name != SPARSE]:
        faster_densities = [density for density in DENSITIES if times[SPARSE][density] < times[name][density]]
        lines.append(
            f"The sparse algorithm beats {name} "
            + (f"up to {max(faster_densities):.1%}." if faster_densities else "nowhere.")
        )
    return "\n".join(lines) + "\n"


def plot_times(node_count: int, times: Times, path: Path) -> None:
    figure, axes = plt.subplots(figsize=(6, 4), layout="constrained")
    for name, points in times.items():
        axes.loglog(
            [100 * density for density in points], list(points.values()), marker="o", label=name.replace("`", "")
        )
    axes.set(title=f"{node_count:,} nodes", xlabel="cells that are arcs, %", ylabel="ms")
    axes.legend(frameon=False)
    axes.grid(alpha=0.25)
    figure.savefig(path, dpi=110)
