"""Run Stanza's and SuPar's own parsers end to end, with and without `mst_fast.compat.install`.

Small models are trained on the treebank first, and cached in the output directory for the next run.
"""

import argparse
import logging
import os
import statistics
import time
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
import torch
from support import peers
from support.timing import describe_machine, format_table, format_table_row, measure_mean_seconds
from support.treebanks import find_split

import mst_fast
from mst_fast import compat
from mst_fast.parser import Sentence, evaluate, read, write

Predict = Callable[[Path, Path], object]


def load_stanza_parser(directory: Path) -> Predict:
    """Return the prediction function of the Stanza model in `directory`, training it first if it is missing."""
    from stanza.models import parser

    options = ["--lang", "xx", "--shorthand", "xx_bench", "--no_pretrain", "--no_char", "--no_checkpoint"]
    options += ["--save_name", "stanza.pt", "--save_dir", str(directory), "--device", "cpu"]
    if not (directory / "stanza.pt").exists():
        small_options = "--hidden_dim 100 --deep_biaff_hidden_dim 64 --num_layers 1 --batch_size 600 --dropout 0.2"
        files = ["--train_file", str(directory / "train"), "--eval_file", str(directory / "dev")]
        parser.main([*options, *files, *small_options.split(), *["--max_steps", "600", "--eval_interval", "300"]])
    trainer = parser.Trainer.load(filename=str(directory / "stanza.pt"), pretrain=None, device="cpu")

    def predict(input_path: Path, output_path: Path) -> None:
        files = [
            "--eval_file",
            str(input_path),
            "--output_file",
            str(output_path),
            "--no_gold_labels",
            "--mode",
            "predict",
        ]
        parser.evaluate_trainer(parser.parse_args([*options, *files]), trainer, None)

    return predict


def load_supar_parser(directory: Path) -> Predict:
    """Return the prediction function of the SuPar model in `directory`, training it first if it is missing."""
    from supar import BiaffineDependencyParser

    os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"  # SuPar's models are pickles; this script wrote this one
    if not (path := directory / "supar.pt").exists():
        options = {"train": str(directory / "train"), "dev": str(directory / "dev"), "test": str(directory / "dev")}
        options |= {"encoder": "lstm", "feat": ["tag"], "embed": None, "unk": None, "build": True, "n_pretrained": 0}
        options |= {"n_embed": 50, "n_feat_embed": 50, "n_lstm_hidden": 100, "n_lstm_layers": 1, "n_arc_mlp": 100}
        options |= {
            "lr": 4e-3,
            "mu": 0.9,
            "nu": 0.9,
            "eps": 1e-12,
            "weight_decay": 0,
            "decay": 0.75,
            "decay_steps": 5000,
        }
        options |= {"epochs": 3, "batch_size": 500, "buckets": 16, "checkpoint": False, "verbose": False}
        BiaffineDependencyParser.build(str(path), **options).train(**options)
    model = BiaffineDependencyParser.load(str(path))
    return lambda input_path, output_path: model.predict(
        str(input_path), str(output_path), tree=True, proj=False, verbose=False
    )


# For each library: its parser's loader, and the module and attribute name of the decoder that it calls.
PARSERS = {
    "stanza": (load_stanza_parser, "stanza.models.depparse.model", "chuliu_edmonds_one_root"),
    "supar": (load_supar_parser, "supar.models.dep", "MatrixTree"),
}


def time_prediction(
    predict: Predict, module: Any, name: str, input_path: Path, output_path: Path
) -> tuple[float, float, np.ndarray]:
    """Return the seconds in the decoder `module.name`, the total seconds, and the score of each decoded tree."""
    decoder, decoder_seconds, calls = getattr(module, name), [], []

    def record_call(scores: Any, *lengths: Any) -> Any:
        start = time.perf_counter()
        result = decoder(scores, *lengths)
        heads = result.argmax if isinstance(decoder, type) else result  # SuPar's decoder is a distribution
        decoder_seconds.append(time.perf_counter() - start)
        calls.append((scores, heads, *lengths))
        return SimpleNamespace(argmax=heads) if isinstance(decoder, type) else heads

    torch.manual_seed(0)  # SuPar batches at random
    with mock.patch.object(module, name, record_call):
        total_seconds = measure_mean_seconds(lambda: predict(input_path, output_path))
    return sum(decoder_seconds), total_seconds, np.hstack([mst_fast.tree_score(*call) for call in calls])


def compare_parser(library: str, directory: Path) -> str:
    """Return a table row of times and accuracy before and after `compat.install(library)`."""
    load_parser, module, name = PARSERS[library]
    predict, runs = load_parser(directory), {False: [], True: []}
    for is_patched in [False, True] * 3:
        with compat.install(library) if is_patched else nullcontext():
            runs[is_patched].append(
                time_prediction(
                    predict, peers.import_optional(module), name, directory / "test", directory / f"{is_patched}"
                )
            )
    if (runs[True][0][2] < runs[False][0][2] - 1e-4).any():
        raise SystemExit(f"{library}: one of our trees scores less than the peer's")
    before, after = (list(read(directory / f"{is_patched}")) for is_patched in runs)
    times = [f"{statistics.median(run[index] for run in runs[patched]):.3g}" for index in (0, 1) for patched in runs]
    accuracy = [f"{evaluate(directory / 'test', parsed)['uas']:.2f}" for parsed in (before, after)]
    differing_count = sum(original.heads != replacement.heads for original, replacement in zip(before, after))
    return format_table_row(
        [
            library,
            *(" → ".join(pair) for pair in (times[:2], times[2:], accuracy)),
            f"{differing_count} of {len(after)}",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="TREEBANK_FOLDER")
    parser.add_argument("--output", type=Path, default=Path("results", "real-parsers"))
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    for name, source, max_length in [("train", "train", 60), ("dev", "dev", 8), ("test", "test", 2500)]:
        sentences = (
            sentence for sentence in read(find_split(arguments.folder, source)) if 0 < len(sentence) <= max_length
        )
        write(
            (Sentence.from_words(word._replace(deps="_") for word in sentence) for sentence in sentences),
            arguments.output / name,
        )
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    rows = [compare_parser(library, arguments.output) for library in PARSERS if peers.import_optional(library)]
    header = ["parser", "decoder, s", "whole parser, s", "UAS", "trees that differ"]
    print(f"{describe_machine()}; before → after `install`\n\n{format_table(header)}", *rows, sep="\n")


if __name__ == "__main__":
    main()
