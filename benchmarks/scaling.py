"""Compare O(n²) with O(n³): time the three decoders, and installed third-party ones, from 5 words to thousands.

Then compare O(m log n) with O(n²), on graphs of increasing density. Write scaling.md, .json and .png, and density.png.
"""

import argparse
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from support import density, inputs, peers
from support.inputs import Matrices
from support.timing import describe_machine, format_number, format_table, interleaved, use_one_core
from tqdm import tqdm

import mst_fast

MST_FAST_DECODERS = {
    "Tarjan": partial(peers.prepare_mst_fast, mst_fast.tarjan),
    "Chu-Liu-Edmonds": partial(peers.prepare_mst_fast, mst_fast.chu_liu_edmonds),
    "Eisner": partial(peers.prepare_mst_fast, mst_fast.eisner),
}
THIRD_PARTY_DECODERS = {
    "tensorflow-text": peers.tensorflow_text,
    "ufal (many roots)": peers.ufal,
    "ltp-extension": peers.ltp_extension,
}
SIZES = [5, 10, 25, 50, 100, 250, 500, 1000, 2000, 4000]
QUICK_SIZES = [5, 25, 100, 250, 500, 1000]
LENGTH_BINS = [(4, 6), (8, 12), (16, 24), (32, 48), (49, 80), (81, 200)]
MIN_BIN_SIZE = 10  # with fewer sentences, a single cycle visibly changes the mean time
Times = dict[str, dict[int, float]]  # microseconds per sentence, by decoder and size


def bin_real_scores(directory: Path) -> dict[int, Callable[[], Matrices]]:
    """Group trained models' scores by `LENGTH_BINS`, and map each bin's mean length to a factory of its matrices."""
    score_sets = inputs.load_score_sets(directory)
    matrices = inputs.sort_by_length(
        [matrix for name in score_sets if "trained" in name for matrix in score_sets[name]]
    )
    bins = ([matrix for matrix in matrices if low <= len(matrix) - 1 <= high] for low, high in LENGTH_BINS)
    populated_bins = [bin_matrices for bin_matrices in bins if len(bin_matrices) >= MIN_BIN_SIZE]
    return {
        round(np.mean([len(matrix) - 1 for matrix in bin_matrices])): bin_matrices.copy
        for bin_matrices in populated_bins
    }


def measure_times(
    sizes: dict[int, Callable[[], Matrices]], decoders: dict, timeout: float, progress_bar: tqdm, notes: list[str]
) -> Times:
    """Time each decoder at each size, and append third-party score mismatches to `notes`.

    A decoder is skipped once its extrapolated time exceeds `timeout` seconds per sentence. Until then, it gets only as
    many matrices as fit in `3 * timeout`, but at least three.
    """
    times: Times = {}
    for size, make_matrices in sizes.items():
        matrices = make_matrices()
        runs = {}
        counts = {}
        for name, prepare_decoder in decoders.items():
            last_size, last_time = max(times.get(name, {size: 1}).items())
            estimated_seconds = last_time * 1e-6 * (size / last_size) ** (2 if name == "Tarjan" else 3)
            subset = matrices[: max(3, int(3 * timeout / estimated_seconds))]
            if estimated_seconds < timeout and (decoder_run := prepare_decoder(subset)):
                try:
                    decoder_run.verify_scores(name, subset)
                except peers.ScoreMismatchError as error:
                    if name in MST_FAST_DECODERS:
                        raise
                    notes.append(f"At {size:,} words, {error}.")
                runs[name] = decoder_run.run
                counts[name] = len(subset)
        for name, seconds in interleaved(runs, rounds=5).items():
            times.setdefault(name, {})[size] = seconds / counts[name] * 1e6
        progress_bar.update()
    return times


def fit_exponent(times: dict[int, float]) -> float:
    """Return the log-log slope over the four largest sizes, where fixed costs matter least."""
    sizes = sorted(times)[-4:]
    return float(np.polyfit(np.log(sizes), np.log([times[size] for size in sizes]), 1)[0])


def format_report(results: dict[str, Times], notes: list[str]) -> str:
    sections = [f"{describe_machine()}; microseconds a sentence"]
    for input_type, times in results.items():
        rows = [[size, *(format_number(column.get(size)) for column in times.values())] for size in times["Tarjan"]]
        sections.append(
            format_table(
                [f"{input_type}, words", *times],
                [*rows, ["exponent", *(f"{fit_exponent(points):.2f}" for points in times.values())]],
            )
        )
    naive_exponents = {input_type: fit_exponent(times["Chu-Liu-Edmonds"]) for input_type, times in results.items()}
    if subcubic := [
        f"{input_type} scores (exponent {slope:.1f})" for input_type, slope in naive_exponents.items() if slope < 2.7
    ]:
        sections.append(
            f"Chu-Liu-Edmonds is cubic only if cycles grow in number with n. It is not on {' or '.join(subcubic)}."
        )
    return "\n\n".join(sections + notes) + "\n"


def plot_times(results: dict[str, Times], path: Path) -> None:
    figure, all_axes = plt.subplots(1, len(results), figsize=(12, 5), layout="constrained")
    for axes, (input_type, times) in zip(all_axes, results.items()):
        for name, points in times.items():
            style = (
                {"marker": "o", "markersize": 3} if name in MST_FAST_DECODERS else {"linestyle": ":", "linewidth": 1.2}
            )
            color = f"C{[*MST_FAST_DECODERS, *THIRD_PARTY_DECODERS].index(name)}"
            axes.loglog(
                list(points),
                list(points.values()),
                color=color,
                label=f"{name}: $n^{{{fit_exponent(points):.1f}}}$",
                **style,
            )
        axes.set(title=f"{input_type} scores", xlabel="words", ylabel="µs a sentence" if axes is all_axes[0] else None)
        sizes = list(times["Tarjan"])
        ticks = sizes[:: 2 if len(sizes) > 6 else 1]
        axes.set_xticks(ticks, [f"{size:,}" for size in ticks])
        axes.minorticks_off()
        axes.legend(fontsize=9, frameon=False, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.16))
        axes.grid(alpha=0.25)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer sizes, up to 1,000 words")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--scores", type=Path, default=inputs.SAMPLE_SCORES, help="a folder of .npz score files")
    parser.add_argument("--output", type=Path, default=Path("results"), help="default: results")
    arguments = parser.parse_args()
    use_one_core()  # The external interpreter inherits this core.
    sizes, timeout = (QUICK_SIZES, 0.3) if arguments.quick else (SIZES, 1)
    min_matrix_count = 3 if arguments.quick else 32  # Cycle counts vary severalfold between matrices.
    inputs_by_type = {
        "real": bin_real_scores(arguments.scores),
        "uniform": {
            size: partial(inputs.uniform, size, max(inputs.choose_sentence_count(size), min_matrix_count))
            for size in sizes
        },
        "worst-case": {size: partial(inputs.nested, size) for size in sizes},
    }
    decoders = MST_FAST_DECODERS if arguments.no_peers else MST_FAST_DECODERS | THIRD_PARTY_DECODERS
    notes: list[str] = []
    with tqdm(total=sum(map(len, inputs_by_type.values())), unit=" sizes") as progress_bar:
        results = {
            input_type: measure_times(inputs_by_size, decoders, timeout, progress_bar, notes)
            for input_type, inputs_by_size in inputs_by_type.items()
        }
    arguments.output.mkdir(parents=True, exist_ok=True)
    exponents = {
        input_type: {name: fit_exponent(points) for name, points in times.items()}
        for input_type, times in results.items()
    }
    summary = {"machine": describe_machine(), "microseconds": results, "exponents": exponents, "disagreements": notes}
    node_count = 500 if arguments.quick else 4000
    by_density = summary["milliseconds by density"] = density.measure_times(node_count)
    text = f"{format_report(results, notes)}\n{density.format_report(node_count, by_density)}"
    (arguments.output / "scaling.json").write_text(json.dumps(summary, indent=2))
    (arguments.output / "scaling.md").write_text(text, "utf-8")
    plot_times(results, arguments.output / "scaling.png")
    density.plot_times(node_count, by_density, arguments.output / "density.png")
    print(f"{text}\nThe tables, JSON and plots are in {arguments.output}")


if __name__ == "__main__":
    main()
