"""Time each drop-in against the function that it replaces, in that library's native dtype.

AllenNLP does not install, but its decoder needs NumPy only: `pip install --no-deps allennlp`.
"""

import argparse
import importlib.util
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from support import inputs, peers
from support.decoder_modules import import_decoder_module
from support.timing import Report

from mst_fast.compat import allennlp, stanza, ufal


def import_allennlp_decoder() -> Any:
    if importlib.util.find_spec("allennlp") is None:
        return None
    with import_decoder_module("allennlp") as module:
        return module


def compare_drop_in(
    report: Report,
    input_name: str,
    sentence_count: int,
    original_module: Any,
    drop_in: Any,
    calls: list[tuple[Any, ...]],
    target: float,
) -> None:
    """Time `drop_in` against the function of the same name in `original_module`, unless that is None."""
    if original_module is not None:
        original, name = getattr(original_module, drop_in.__name__), drop_in.__module__.rpartition(".")[2]
        baselines = {name: (lambda: [original(*call) for call in calls], target)}
        report.compare(
            f"`{drop_in.__name__}`", input_name, sentence_count, lambda: [drop_in(*call) for call in calls], baselines
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scores", nargs="?", type=Path, default=inputs.SAMPLE_SCORES / "english-trained.npz")
    path = parser.parse_args().scores
    warnings.simplefilter("ignore")
    # Log-probabilities, as in Stanza: its decoder fails on scores that are all positive.
    matrices = [
        matrix - np.logaddexp.reduce(matrix, axis=1, keepdims=True)
        for matrix in inputs.sort_by_length(inputs.load_score_matrices(path))
    ]
    report, name_and_count = Report(), (path.stem, len(matrices))
    original_module = peers.import_optional("stanza.models.common.chuliu_edmonds")
    compare_drop_in(
        report,
        *name_and_count,
        original_module,
        stanza.chuliu_edmonds_one_root,
        [(matrix,) for matrix in matrices],
        500,
    )
    if original_module := peers.import_optional("supar.structs.fn"):
        import torch

        from mst_fast.compat import supar

        torch.set_num_threads(1)
        calls = []
        for scores, lengths in inputs.make_batches(matrices):
            positions = torch.arange(scores.shape[1])
            calls.append(
                (torch.from_numpy(scores), (positions > 0) & (positions <= torch.from_numpy(lengths)[:, None]))
            )
        compare_drop_in(report, *name_and_count, original_module, supar.mst, calls, 50)
    compare_drop_in(
        report,
        *name_and_count,
        import_allennlp_decoder(),
        allennlp.decode_mst,
        [(matrix.T.copy(), len(matrix), False) for matrix in matrices],
        30,
    )
    label_scores = np.log(np.random.default_rng(0).random((40, 1, 1), np.float32))
    calls = [(np.ascontiguousarray(matrix.T + label_scores), len(matrix)) for matrix in matrices]
    compare_drop_in(
        report, f"{path.stem}, 40 labels", len(calls), import_allennlp_decoder(), allennlp.decode_mst, calls, 30
    )
    original_module = peers.import_optional("ufal.chu_liu_edmonds")
    compare_drop_in(
        report,
        *name_and_count,
        original_module,
        ufal.chu_liu_edmonds,
        [(matrix.astype(np.float64),) for matrix in matrices],
        5,
    )


if __name__ == "__main__":
    main()
