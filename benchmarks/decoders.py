"""Time the decoders against their targets and the installed third-party decoders."""

import argparse
from pathlib import Path

import numpy as np
from support import inputs, peers
from support.inputs import Matrices
from support.timing import Report, use_one_core

import mst_fast
from mst_fast import decode


def compare_batched(report: Report, name: str, matrices: Matrices, target: float) -> None:
    padded = inputs.make_batches(matrices)
    baselines = {
        "tensorflow-text": (peers.prepare_verified_run(peers.tensorflow_text, matrices), target),
        "reading (`max`)": (lambda: [scores.max() for scores, _ in padded], None),
    }
    report.compare("`decode`, batched", name, len(matrices), peers.prepare_mst_fast(decode, matrices).run, baselines)


def compare_unbatched(report: Report, name: str, matrices: Matrices) -> None:
    baselines = {
        "ufal": (peers.prepare_verified_run(peers.ufal, matrices), 8),
        "`argmax(1)`": (lambda: [scores.argmax(1) for scores in matrices], 1 if "trained" in name else None),
    }
    report.compare(
        "`decode`, one call each", name, len(matrices), lambda: [decode(matrix) for matrix in matrices], baselines
    )


def compare_input_formats(report: Report, name: str, matrices: Matrices) -> None:
    """Time float64, transposed and list inputs against a contiguous float32 batch."""
    padded = inputs.make_batches(matrices)
    calls_by_format = {
        "float64": [(scores.astype(np.float64), lengths) for scores, lengths in padded],
        "transposed view": [(scores.swapaxes(1, 2).copy().swapaxes(1, 2), lengths) for scores, lengths in padded],
        "list": [(matrices[start : start + 128], None) for start in range(0, len(matrices), 128)],
    }
    baselines = {"our float32 batch": (peers.prepare_mst_fast(decode, matrices).run, 0.5)}
    for input_format, calls in calls_by_format.items():
        report.compare(
            f"`decode`, {input_format}",
            name,
            len(matrices),
            lambda bound_calls=calls: [decode(*call) for call in bound_calls],
            baselines,
        )


def compare_two_workers(report: Report, name: str, matrices: Matrices) -> None:
    scores, lengths = inputs.pad(matrices)
    baselines = {"one worker": (lambda: decode(scores, lengths), 1.7)}
    report.compare("`decode`, `workers=2`", name, len(scores), lambda: decode(scores, lengths, workers=2), baselines)


def compare_projective(
    report: Report, workload: str, name: str, matrices: Matrices, decoder_run: peers.DecoderRun, target: float
) -> None:
    baselines = {"ltp-extension": (peers.prepare_verified_run(peers.ltp_extension, matrices), target)}
    report.compare(workload, name, len(matrices), decoder_run.run, baselines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scores", type=Path, default=inputs.SAMPLE_SCORES, help="a folder of .npz score files")
    real_sets = {
        name: inputs.sort_by_length(loaded)
        for name, loaded in inputs.load_score_sets(parser.parse_args().scores).items()
    }
    trained_sets = {name: matrices for name, matrices in real_sets.items() if "trained" in name}
    use_one_core()  # The external interpreter inherits this core.
    report = Report()
    for name, matrices in real_sets.items():
        compare_batched(report, name, matrices, 15 if name in trained_sets else 10)
    for word_count in (25, 33, 77, 100, 500, 2000):
        compare_batched(report, f"uniform {word_count}", inputs.uniform(word_count), 8)
    for word_count in (25, 100, 500, 2000):
        compare_batched(report, f"worst case {word_count}", inputs.nested(word_count), 4)
    for name, matrices in real_sets.items():
        compare_unbatched(report, name, matrices)
    for word_count in (25, 50, 100, 500):
        matrices = inputs.uniform(word_count)
        compare_projective(
            report, "`eisner`", f"uniform {word_count}", matrices, peers.prepare_mst_fast(mst_fast.eisner, matrices), 6
        )
    for name, matrices in trained_sets.items():
        compare_projective(
            report, "`decode`, projective", name, matrices, peers.prepare_mst_fast(decode, matrices, projective=True), 8
        )
    for name, matrices in trained_sets.items():
        compare_input_formats(report, name, matrices)
    use_one_core(False)
    for name, matrices in trained_sets.items():
        short_matrices = [matrix for matrix in matrices if len(matrix) <= 41]
        compare_two_workers(
            report, f"{name} to 40 words, 50,000", (short_matrices * (50_000 // len(short_matrices) + 1))[:50_000]
        )
    compare_two_workers(report, "uniform 100, 2,000", inputs.uniform(100, 2000))


if __name__ == "__main__":
    main()
