"""Train two copies of each SuPar CRF parser alternately, one with `install("supar")`, and time complete steps.

The copies start equal and get the same batches and dropout, so their losses should agree.
"""

import argparse
import copy
import logging
import statistics
import tempfile
import warnings
from contextlib import nullcontext
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from support.timing import describe_machine, format_number, format_table, format_table_row, measure_mean_seconds
from support.treebanks import find_split

from mst_fast import compat, is_projective
from mst_fast.parser import read, write

PARSERS = {
    "CRF": ("CRFDependencyParser", False),
    "CRF, projective": ("CRFDependencyParser", True),
    "CRF2o": ("CRF2oDependencyParser", True),
}
LENGTHS = {"up to 80": range(1, 81), "50 to 80": range(50, 81)}
TARGETS = {("CRF2o", "50 to 80"): 2}
OPTIONS = {"encoder": "lstm", "feat": ["char"], "embed": None, "unk": None, "build": True, "n_pretrained": 0}
OPTIONS |= {"clip": 5.0, "update_steps": 1, "mbr": True, "tree": True, "prob": False, "partial": False, "punct": True}
SMALL_MODEL_OPTIONS = {"n_lstm_hidden": 100, "n_lstm_layers": 1, "n_arc_mlp": 100, "n_sib_mlp": 30, "n_rel_mlp": 30}


class TimedParser:
    """A copy of a SuPar parser that records its losses and times, with the drop-ins installed if `is_patched`."""

    def __init__(self, parser: Any, is_patched: bool) -> None:
        self.parser = copy.copy(parser)
        self.parser.model = copy.deepcopy(parser.model)
        self.parser.optimizer = torch.optim.Adam(self.parser.model.parameters(), 2e-3, (0.9, 0.9), 1e-12)
        self.parser.scheduler = torch.optim.lr_scheduler.ExponentialLR(self.parser.optimizer, 0.75 ** (1 / 5000))
        self.patch_context = partial(compat.install, "supar") if is_patched else nullcontext
        self.losses: list[float] = []
        self.step_seconds: list[float] = []
        self.prediction_seconds: list[float] = []

    def train(self, batch: Any) -> None:
        compute_loss = self.parser.model.loss

        def record_loss(*arguments: Any) -> Any:
            loss, scores = compute_loss(*arguments)
            self.losses.append(loss.item())
            return loss, scores

        torch.manual_seed(len(self.step_seconds))
        with self.patch_context(), mock.patch.object(self.parser.model, "loss", record_loss):
            self.step_seconds.append(measure_mean_seconds(lambda: self.parser._train([batch])))

    def predict(self, batch: Any) -> None:
        words_and_features = list(batch)[:3]
        with self.patch_context():
            self.prediction_seconds.append(measure_mean_seconds(lambda: self.parser._predict([words_and_features])))


def compare_parser(name: str, length_range: str, train_path: Path, arguments: argparse.Namespace) -> str:
    """Return a table row of times and losses for the parser `name`, without and with the drop-ins."""
    import supar

    class_name, projective = PARSERS[name]
    torch.manual_seed(0)
    options = {
        **OPTIONS,
        **(SMALL_MODEL_OPTIONS if arguments.small else {}),
        "proj": projective,
        "train": str(train_path),
    }
    parser = getattr(supar, class_name).build(str(train_path.with_suffix(".pt")), **options)
    loader = supar.utils.Dataset(parser.transform, str(train_path)).build(arguments.batch_words, 4, True).loader
    batches = list(islice(cycle(loader), arguments.steps))
    before, after = timed_parsers = [TimedParser(parser, is_patched) for is_patched in (False, True)]
    for batch in batches:
        for timed_parser in timed_parsers:
            timed_parser.train(batch)
    for batch in batches[:5]:
        for timed_parser in timed_parsers:
            timed_parser.predict(batch)
    ratio = statistics.median(original / patched for original, patched in zip(before.step_seconds, after.step_seconds))
    target = TARGETS.get((name, length_range))
    return format_table_row(
        [
            name,
            length_range,
            " → ".join(format_number(statistics.median(variant.step_seconds)) for variant in timed_parsers),
            f"{ratio:.2f}×" + (f" (target {target}×{' **missed**' * (ratio < target)})" if target else ""),
            " → ".join(format_number(statistics.median(variant.prediction_seconds)) for variant in timed_parsers),
            f"{before.losses[0]:.4f} to " + " / ".join(f"{variant.losses[-1]:.4f}" for variant in timed_parsers),
            f"{max(abs(original - patched) for original, patched in zip(before.losses, after.losses)):.1e}",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="TREEBANK_FOLDER")
    parser.add_argument("--steps", type=int, default=7)
    parser.add_argument("--batch-words", type=int, default=2500)
    parser.add_argument("--small", action="store_true", help="a small network instead of SuPar's default one")
    parser.add_argument("--float64", action="store_true", help="so that rounding does not part the two copies")
    parser.add_argument("--parsers", nargs="+", choices=PARSERS, default=list(PARSERS))
    parser.add_argument("--lengths", nargs="+", choices=LENGTHS, default=list(LENGTHS))
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_default_dtype(torch.float64 if arguments.float64 else torch.float32)
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    sentences = [sentence for sentence in read(find_split(arguments.folder, "train")) if is_projective(sentence.heads)]
    header = ["parser", "words", "step, s", "ratio", "prediction, s", "loss", "largest gap"]
    print(f"{describe_machine()}; before → after `install`\n\n{format_table(header, text_columns=2)}")
    with tempfile.TemporaryDirectory() as directory:
        train_path = Path(directory, "train.conllu")
        for length_range in arguments.lengths:
            write((sentence for sentence in sentences if len(sentence) in LENGTHS[length_range]), train_path)
            for name in arguments.parsers:
                print(compare_parser(name, length_range, train_path, arguments), flush=True)


if __name__ == "__main__":
    main()
