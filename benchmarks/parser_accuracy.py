"""Train only the parser, at both orders, and evaluate it on each treebank's test split."""

import argparse
import time
from pathlib import Path

from support.confidence import compute_calibration_error, get_confidences, match_column
from support.timing import format_table, format_table_row
from support.treebanks import find_split

from mst_fast.parser import Parser, evaluate, read


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="TREEBANK_FOLDER")
    parser.add_argument("--dev", action="store_true", help="train with the dev split as --dev")
    arguments = parser.parse_args()
    print(format_table(["treebank", "order", "UAS", "LAS", "complete", "calibration error", "training, CPU s"]))
    for directory in arguments.folders:
        gold = list(read(find_split(directory, "test")))
        for order in (1, 2):
            start = time.process_time()
            dev = find_split(directory, "dev") if arguments.dev else None
            model = Parser.train(find_split(directory, "train"), dev, order=order, parser_only=True)
            seconds, parsed = time.process_time() - start, model.parse(gold, confidence=True)
            scores = evaluate(gold, parsed)
            error = compute_calibration_error(get_confidences(parsed, "Confidence"), match_column(gold, parsed, "head"))
            metric_cells = [f"{scores[key]:.2f}" for key in ("uas", "las", "complete")]
            print(
                format_table_row([directory.name, order, *metric_cells, f"{error:.3f}", f"{seconds:.0f}"]),
                flush=True,
            )


if __name__ == "__main__":
    main()
