"""Measure the default raw-text pipeline on one core: accuracy, training cost, and speed against UDPipe 1.

Accuracy is by the official scorer (`udtools`) on the test splits. UDPipe is timed if it is installed. Needs POSIX.
"""

import argparse
import io
import math
import tempfile
from functools import partial
from pathlib import Path

from support import external
from support.commands import COMMAND, UDPIPE_COMMAND, run_command
from support.timing import describe_machine, format_number, format_table, interleaved, use_one_core
from support.treebanks import find_split
from udtools import udeval

from mst_fast.parser import Parser, Sentence, read
from mst_fast.parser.training.data import read_blocks
from mst_fast.parser.training.detokenization import extract_tokens

MIN_WORD_COUNT = 100_000
METRICS = ["Words", "Sentences", "UPOS", "UFeats", "Lemmas", "LAS"]
ACCURACY_HEADER = [
    "treebank",
    "words",
    "sentences",
    "UPOS",
    "FEATS",
    "lemmas",
    "LAS",
    "LAS, gold tokens",
    "LAS, gold tags",
]
COST_HEADER = [
    "treebank",
    "words/s",
    "× UDPipe",
    "training, s",
    "× `--parser-only`",
    "peak MB in training",
    "model, MB",
]
# In the order of ACCURACY_HEADER. The first five are UDPipe 1's: published for UD 2.5, or measured here for Gothic.
MIN_ACCURACY = {
    "english-ewt": [98.9, 77.4, 93.3, 94.2, 95.5, 82.5, 84.5, 0],
    "czech": [0, 0, 0, 0, 0, 83.0, 84.0, 86.0],
    "gothic-proiel": [100, 24.5, 93.8, 86.9, 89.5, 72.5, 78.5, 0],
    "chinese-gsd": [90.3, 99.1, 84.1, 89.0, 90.3, 60.0, 70.5, 0],
}
MIN_SPEEDUP = 10
MAX_TRAINING_RATIO = 4
MAX_TRAINING_MB = 1000
MAX_MODEL_MB = {"czech": 40}


def compute_official_scores(gold: list[Sentence], system: list[Sentence]) -> dict[str, float]:
    """Return the F1 percentage of each metric of the official UD scorer."""
    options = {"multiple_roots_okay": True}
    loaded = [
        udeval.load_conllu(io.StringIO("".join(map(str, sentences))), "", options) for sentences in (gold, system)
    ]
    return {name: 100 * score.f1 for name, score in udeval.evaluate(*loaded).items()}


def measure_accuracy(model: Path, gold: list[Sentence], text: str) -> list[float]:
    """Return the scores in the order of `ACCURACY_HEADER`: from raw text, then LAS from gold tokens and gold tags."""
    parser = Parser.load(model)
    from_text = compute_official_scores(gold, parser.parse_text(text))
    from_tokens = compute_official_scores(gold, parser.parse(gold, retag="all"))
    return [
        *(from_text[name] for name in METRICS),
        from_tokens["LAS"],
        compute_official_scores(gold, parser.parse(gold))["LAS"],
    ]


def measure_parsing_seconds(model: Path, train: Path, text: str, with_udpipe: bool) -> dict[str, float]:
    """Return the time of each system's command on `text`. Train UDPipe on `train` first if `with_udpipe`."""
    source, output, udpipe_model = (model.with_name(name) for name in ("input.txt", "output.conllu", "udpipe.model"))
    source.write_text(text, "utf-8")
    runs = {"ours": partial(run_command, *COMMAND, "parse", model, source, "--input", "text", "-o", output)}
    if with_udpipe:
        sentences = list(map(str, read(train)))
        sample = sentences[:: len(sentences) // 400 + 1]
        external.call_function("support.udpipe", "train_for_timing", "".join(sentences), "".join(sample), udpipe_model)
        runs["UDPipe"] = partial(run_command, *UDPIPE_COMMAND, "text", udpipe_model, source, output)
    return interleaved(runs, rounds=2)


def measure_training_costs(directory: Path, model: Path) -> list[float]:
    """Train `model` and return the seconds, their ratio to `--parser-only`, the peak MB and the model's MB."""
    command = [*COMMAND, "train", find_split(directory, "train"), "-o", model]
    parser_only_seconds, _ = run_command(*command, "--parser-only")
    seconds, peak_mb = run_command(*command)
    return [seconds, seconds / parser_only_seconds, peak_mb, model.stat().st_size / 1e6]


def measure_treebank(directory: Path, model: Path, with_udpipe: bool) -> tuple[list[float], list[float | None]]:
    """Return the accuracy scores, and a list of the words per second and the speedup over UDPipe (or None)."""
    train, test = find_split(directory, "train"), find_split(directory, "test")
    gold = list(read(test))
    text = extract_tokens(read_blocks(test), varied=False).text
    word_count = sum(map(len, gold))
    copy_count = math.ceil(MIN_WORD_COUNT / word_count)
    seconds = measure_parsing_seconds(model, train, f"{text}\n\n" * copy_count, with_udpipe)
    speedup = seconds["UDPipe"] / seconds["ours"] if with_udpipe else None
    return measure_accuracy(model, gold, text), [copy_count * word_count / seconds["ours"], speedup]


def list_missed_targets(name: str, scores: list[float], costs: list[float | None]) -> list[str]:
    """Return a message for each accuracy or cost target that the treebank `name` misses."""
    lower_bounds = zip(ACCURACY_HEADER[1:], scores, MIN_ACCURACY.get(name, []))
    messages = [f"{title} is below {target}" for title, score, target in lower_bounds if round(score, 1) < target]
    if costs[1] and costs[1] < MIN_SPEEDUP:
        messages.append(f"speed is below {MIN_SPEEDUP}× UDPipe's")
    upper_bounds = zip(
        COST_HEADER[4:], costs[3:], [MAX_TRAINING_RATIO, MAX_TRAINING_MB, MAX_MODEL_MB.get(name, math.inf)]
    )
    messages += [f"{title} is above {target}" for title, cost, target in upper_bounds if cost > target]
    return [f"{name}: {message}" for message in messages]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="TREEBANK_FOLDER")
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    use_one_core()
    with_udpipe = not arguments.no_peers and external.is_installed("ufal.udpipe")
    with tempfile.TemporaryDirectory() as temporary_directory:
        models = {
            directory: Path(temporary_directory, f"{index}.model") for index, directory in enumerate(arguments.folders)
        }
        # All training comes first, since a command's peak memory includes this process's memory at the fork.
        training_costs = {directory: measure_training_costs(directory, model) for directory, model in models.items()}
        results = {}
        for directory, model in models.items():
            scores, speeds = measure_treebank(directory, model, with_udpipe)
            results[directory.name] = scores, [*speeds, *training_costs[directory]]
    print(describe_machine(), end="\n\n")
    print(
        format_table(
            ACCURACY_HEADER, [[name, *(f"{score:.2f}" for score in scores)] for name, (scores, _) in results.items()]
        ),
        end="\n\n",
    )
    print(
        format_table(COST_HEADER, [[name, *map(format_number, costs)] for name, (_, costs) in results.items()]),
        end="\n\n",
    )
    print(
        "\n".join(message for name, result in results.items() for message in list_missed_targets(name, *result))
        or "No target missed."
    )


if __name__ == "__main__":
    main()
