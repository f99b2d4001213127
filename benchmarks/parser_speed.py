"""Time `train --parser-only` and `parse` on tagged text on one core, against UDPipe 1 if installed. Requires POSIX."""

import argparse
import math
import tempfile
from functools import partial
from pathlib import Path

from support import external
from support.commands import COMMAND, UDPIPE_COMMAND, run_command
from support.timing import describe_machine, format_number, format_table, interleaved, use_one_core
from support.treebanks import find_split

from mst_fast.parser import Parser, read, write

MIN_WORD_COUNT = 250_000
TRAINING_OPTIONS = {
    "order 1": ["--parser-only", "--order", "1"],
    "order 2": ["--parser-only"],
    "paper, single-best": ["--features", "paper"],
    "paper, factored": ["--features", "paper", "--learner", "factored"],
}


def estimate_udpipe_training_seconds(train: Path, model: Path) -> float:
    """Time one epoch on a sample of `train`, and extrapolate to ten epochs on all of it."""
    sentences = list(read(train))
    sample = [sentence for sentence in sentences[:: len(sentences) // 400 + 1] if len(sentence) <= 100]
    seconds = external.call_function("support.udpipe", "train_one_epoch", "".join(map(str, sample)), model)
    return seconds * 10 * sum(map(len, sentences)) / sum(map(len, sample))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="TREEBANK_FOLDER")
    directory = parser.parse_args().folder
    use_one_core()
    with tempfile.TemporaryDirectory() as directory_name:
        temporary_directory, train, test = (
            Path(directory_name),
            find_split(directory, "train"),
            list(read(find_split(directory, "test"))),
        )
        training_costs = {
            key: run_command(*COMMAND, "train", train, "-o", temporary_directory / key, *options)
            for key, options in TRAINING_OPTIONS.items()
        }
        input_path, output_path = temporary_directory / "input.conllu", temporary_directory / "output.conllu"
        test *= math.ceil(MIN_WORD_COUNT / sum(map(len, test)))
        write(test, input_path)
        runs = {
            key: partial(run_command, *COMMAND, "parse", temporary_directory / key, input_path, "-o", output_path)
            for key in list(TRAINING_OPTIONS)[:3]
        }
        if external.is_installed("ufal.udpipe"):
            training_costs["UDPipe 1"] = estimate_udpipe_training_seconds(train, temporary_directory / "UDPipe 1"), None
            runs["UDPipe 1"] = partial(
                run_command, *UDPIPE_COMMAND, "conllu", temporary_directory / "UDPipe 1", input_path, output_path
            )
        parse_seconds, load_seconds = (
            interleaved(runs),
            interleaved({key: partial(Parser.load, temporary_directory / key) for key in TRAINING_OPTIONS}),
        )
        word_count, rows = sum(map(len, test)), []
        for key, (seconds, peak_mb) in training_costs.items():
            speed = word_count / parse_seconds[key] if key in parse_seconds else None
            ratios = [None, None]
            if "UDPipe 1" in training_costs:
                ratios = [
                    speed and parse_seconds["UDPipe 1"] / parse_seconds[key],
                    training_costs["UDPipe 1"][0] / seconds,
                ]
            model_mb = (temporary_directory / key).stat().st_size / 1e6 if key in TRAINING_OPTIONS else None
            rows.append(
                [
                    key,
                    *map(
                        format_number, [speed, ratios[0], seconds, ratios[1], peak_mb, model_mb, load_seconds.get(key)]
                    ),
                ]
            )
    header = ["model", "words/s", "× UDPipe", "training, s", "× UDPipe", "peak MB in training", "model, MB", "load, s"]
    print(f"{describe_machine()}; {word_count:,} words\n\n{format_table(header, rows)}")


if __name__ == "__main__":
    main()
