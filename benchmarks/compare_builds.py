"""Time this checkout against another that is built in place, such as an earlier commit, in alternating runs."""

import argparse
import inspect
import io
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from support import inputs
from support.timing import (
    Run,
    describe_machine,
    format_number,
    format_table,
    format_table_row,
    measure_mean_seconds,
    use_one_core,
)
from support.treebanks import find_split

import mst_fast
from mst_fast import decode
from mst_fast.compat.allennlp import decode_mst
from mst_fast.parser import Parser, evaluate, read

BATCH_FUNCTIONS: dict[str, Any] = {
    "decode": decode,
    "decode, projective": partial(decode, projective=True),
    "eisner": mst_fast.eisner,
    "chu_liu_edmonds": mst_fast.chu_liu_edmonds,
    "marginals": mst_fast.marginals,
    "marginals, projective": partial(mst_fast.marginals, projective=True),
    "entropy": mst_fast.entropy,
    "k_best": lambda scores, lengths: mst_fast.k_best(scores, 10, lengths),
    "k_best, projective": lambda scores, lengths: mst_fast.k_best(scores, 10, lengths, projective=True),
    "sample": lambda scores, lengths: mst_fast.sample(scores, 10, lengths, rng=0),
    "sample, projective": lambda scores, lengths: mst_fast.sample(scores, 10, lengths, rng=0, projective=True),
}


def make_run(function: Any, calls: list[Any]) -> Run:
    """Return a callable that calls `function` with each argument tuple in `calls`."""
    return lambda: [function(*arguments) for arguments in calls]


def generate_decoding_runs(scores_directory: Path) -> Iterator[tuple[str, Run]]:
    """Yield the name and callable of each decoding and inference benchmark."""
    real_sets = {
        name: inputs.sort_by_length(loaded) for name, loaded in inputs.load_score_sets(scores_directory).items()
    }
    name, trained = next(iter(real_sets.items()))
    score_sets = {input_name: loaded for input_name, loaded in real_sets.items() if "trained" in input_name}
    score_sets |= {"uniform 25": inputs.uniform(25), "uniform 300": inputs.uniform(300)}
    for workload, function in BATCH_FUNCTIONS.items():
        for input_name, matrices in score_sets.items():
            yield f"`{workload}`, {input_name}", make_run(function, inputs.make_batches(matrices))
    for input_name, matrices in {
        **real_sets,
        "worst case 25": inputs.nested(25),
        "worst case 500": inputs.nested(500),
    }.items():
        yield f"`decode`, one call each, {input_name}", make_run(decode, [(matrix,) for matrix in matrices])
    peaked = inputs.make_batches([matrix * 300 for matrix in inputs.uniform(25)])
    yield "`marginals`, projective, 25, deviation 300", make_run(BATCH_FUNCTIONS["marginals, projective"], peaked)
    rng = np.random.default_rng(0)
    for deviation in (30, 300):
        peaked = rng.normal(0, deviation, (351, 351))
        yield (
            f"`marginals`, projective, 350, deviation {deviation}",
            partial(mst_fast.marginals, peaked, projective=True),
        )
    pairs, words = rng.normal(size=(301, 301)), np.arange(1, 301)
    pairs[words, (words - 1 ^ 1) + 1] += 20
    yield "`sample`, 300 in pairs", partial(mst_fast.sample, pairs, 100, rng=0)
    yield f"`decode`, list, {name}", partial(decode, trained)
    yield f"`decode`, float16 list, {name}", partial(decode, [matrix.astype(np.float16) for matrix in trained])
    yield "`decode`, nested lists, 25", partial(decode, inputs.uniform(25, 1)[0].tolist())
    yield "`decode`, `workers=2`, uniform 100", partial(decode, np.array(inputs.uniform(100, 2000)), workers=2)
    yield f"`tree_score`, {name}", partial(mst_fast.tree_score, trained, decode(trained))
    yield "`decode_labeled`, 25 × 40", partial(mst_fast.decode_labeled, rng.random((64, 26, 26, 40), np.float32))
    energies = [(matrix.T + np.log(rng.random((40, 1, 1), np.float32)), len(matrix)) for matrix in trained[::4]]
    yield (
        f"`decode_mst`, 40 labels, {name}",
        make_run(decode_mst, [(energy.copy(), node_count) for energy, node_count in energies]),
    )
    siblings = rng.random((32, 51, 51, 51), np.float32)
    yield "`eisner_siblings`, uniform 50", partial(mst_fast.eisner_siblings, siblings[..., 0].copy(), siblings)
    yield "`arborescence`, uniform 200", partial(mst_fast.arborescence, rng.random((200, 200)))


def generate_parser_runs(treebank: Path, temporary_directory: Path) -> Iterator[tuple[str, Run]]:
    """Yield the name and callable of each parser benchmark."""
    train = list(read(find_split(treebank, "train")))
    dev = list(read(find_split(treebank, "dev")))
    input_path = temporary_directory / "dev.conllu"
    input_path.write_text("".join(map(str, dev)) * 5, "utf-8")
    parser_only_options = {"parser_only": True} if "parser_only" in inspect.signature(Parser.train).parameters else {}
    for name, options in {
        "order 1": {"order": 1, **parser_only_options},
        "order 2": parser_only_options,
        "paper": {"features": "paper"},
    }.items():
        yield f"train, {name}", partial(Parser.train, train[::4], epochs=2, **options)
        parser = Parser.train(train, epochs=2, **options)
        yield f"parse, {name}", lambda parser=parser: parser.parse(input_path, io.BytesIO())
        if name == "order 2":
            yield "parse, `workers=2`", lambda parser=parser: parser.parse(input_path, io.BytesIO(), workers=2)
            yield "parse, `confidence`", partial(parser.parse, dev, confidence=True)
            yield "parse, one sentence a call", make_run(parser.parse, [([sentence],) for sentence in dev[:200]])
            parser.save(temporary_directory / "model")
            yield "load", partial(Parser.load, temporary_directory / "model")
            command = [sys.executable, "-P", "-m", "mst_fast", "parse", temporary_directory / "model", os.devnull]
            yield "start the command", partial(subprocess.run, command, check=True)
    yield "read", lambda: [sentence.words for sentence in read(input_path)]
    yield "evaluate", partial(evaluate, input_path, input_path)


def serve_timings(arguments: argparse.Namespace) -> None:
    """Print each run's name, then reply to each repeat count on stdin with the mean seconds. 0 selects the next run."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        parser_runs = generate_parser_runs(arguments.treebank, Path(temporary_directory)) if arguments.treebank else ()
        for runs in (generate_decoding_runs(arguments.scores), parser_runs):
            for name, run in runs:
                if re.search(arguments.only, name):
                    use_one_core("workers" not in name)
                    print(name, flush=True)
                    while repeat_count := int(input()):
                        print(measure_mean_seconds(run, repeat_count), flush=True)


def send_request(server: subprocess.Popen[str], repeat_count: int) -> str:
    """Send `repeat_count` to `server` and return its reply: a time, or the next run's name if the count is 0."""
    server.stdin.write(f"{repeat_count}\n")
    server.stdin.flush()
    return server.stdout.readline().strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, metavar="OTHER_CHECKOUT")
    parser.add_argument("--scores", type=Path, default=inputs.SAMPLE_SCORES, help="a folder of .npz score files")
    parser.add_argument("--treebank", type=Path, help="a folder with train and dev files, to time the parser too")
    parser.add_argument("--only", default="", metavar="REGEX", help="time only the rows that match")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.serve:
        serve_timings(arguments)
        return
    command = [sys.executable, __file__, *sys.argv[1:], "--serve"]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    checkouts = Path(__file__).parents[1], arguments.other
    servers = [subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(path)}, **pipes) for path in checkouts]
    print(f"{describe_machine()}; milliseconds\n\n{format_table(['work', 'this', 'other', 'times faster'])}")
    names = [server.stdout.readline().strip() for server in servers]
    while name := names[0]:
        warmup_seconds = max(float(send_request(server, 1)) for server in servers)
        repeat_count = max(1, round(0.01 / warmup_seconds))
        samples = [
            [float(send_request(server, repeat_count)) for server in servers]
            for _ in range(9 if warmup_seconds > 0.1 else 31)
        ]
        times = [format_number(statistics.median(column) * 1e3) for column in zip(*samples)]
        print(
            format_table_row(
                [
                    name,
                    *times,
                    f"{statistics.median(other_seconds / this_seconds for this_seconds, other_seconds in samples):.2f}",
                ]
            ),
            flush=True,
        )
        names = [send_request(server, 0) for server in servers]


if __name__ == "__main__":
    main()
