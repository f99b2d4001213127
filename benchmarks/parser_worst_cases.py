"""Time the parser on degenerate sentences, against prose of the same length. The model must take raw text."""

import argparse
import random
import statistics
import string
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

from support.timing import describe_machine, format_number, format_table, format_table_row, use_one_core

from mst_fast.parser import Parser, read

EXAMPLE_TREEBANK = Path(__file__).parents[1] / "examples" / "treebank" / "train.conllu"
MAX_RATIO = 3  # of any sentence's time to that of prose
K = 100
K_BEST_LENGTH = 1000
MAX_K_BEST_SECONDS = 2
PROSE_SAMPLE_COUNT = 3

# Takes a sample of prose, and returns as many tokens.
type TokenGenerator = Callable[[random.Random, list[str]], list[str]]


def repeat_pattern(pattern: str) -> TokenGenerator:
    return lambda rng, prose: list(islice(cycle(pattern.split()), len(prose)))


def draw_tokens(draw: Callable[[random.Random], str]) -> TokenGenerator:
    return lambda rng, prose: [draw(rng) for _ in prose]


GENERATORS: dict[str, TokenGenerator] = {
    "dots": repeat_pattern("."),
    "dashes": repeat_pattern("-"),
    "commas": repeat_pattern(","),
    "brackets": repeat_pattern("( )"),
    "quotes": repeat_pattern('"'),
    "one noun": repeat_pattern("dog"),
    "one name": repeat_pattern("John"),
    "one determiner": repeat_pattern("the"),
    "one preposition": repeat_pattern("of"),
    "one auxiliary": repeat_pattern("is"),
    "list": repeat_pattern("apples , pears ,"),
    "nested clauses": repeat_pattern("he said that"),
    "table borders": repeat_pattern("| --- | 1 |"),
    "emoji": draw_tokens(lambda rng: chr(rng.randrange(0x1F600, 0x1F640))),
    "integers": draw_tokens(lambda rng: str(rng.randrange(10_000))),
    "decimals": draw_tokens(lambda rng: f"{rng.uniform(0, 100):.2f}"),
    "punctuation": draw_tokens(lambda rng: rng.choice(string.punctuation)),
    "letters": draw_tokens(lambda rng: rng.choice(string.ascii_letters)),
    "hexadecimal": draw_tokens(lambda rng: rng.randbytes(2).hex()),
    "shuffled prose": lambda rng, prose: rng.sample(prose, len(prose)),
    "sorted prose": lambda rng, prose: sorted(prose),
}


def measure_cpu_seconds(parser: Parser, tokens: list[str], repeat_count: int, **options: object) -> float:
    """Return the minimum CPU time of `repeat_count` parses of `tokens` as one sentence."""
    samples = []
    for _ in range(repeat_count):
        start = time.process_time()
        parser.parse([" ".join(tokens)], input="words", **options)
        samples.append(time.process_time() - start)
    return min(samples)


def report_case(parser: Parser, forms: list[str], length: int, repeat_count: int, **options: object) -> None:
    """Print a row for prose of `length` words, and one for each generator."""
    label = ", ".join(f"{name}={value}" for name, value in options.items())
    prose_samples = [forms[index * length : (index + 1) * length] for index in range(PROSE_SAMPLE_COUNT)]
    prose_seconds = statistics.median(
        measure_cpu_seconds(parser, tokens, repeat_count, **options) for tokens in prose_samples
    )
    target = format_target(prose_seconds, MAX_K_BEST_SECONDS, " s") if "k" in options else ""
    print(format_table_row(["prose", label, length, format_number(prose_seconds), "", target]), flush=True)
    for name, generate in GENERATORS.items():
        seconds = measure_cpu_seconds(parser, generate(random.Random(0), prose_samples[0]), repeat_count, **options)
        ratio = seconds / prose_seconds
        target = format_target(ratio, MAX_RATIO, "×")
        print(format_table_row([name, label, length, format_number(seconds), f"{ratio:.1f}×", target]), flush=True)


def format_target(value: float, limit: float, unit: str) -> str:
    return f"{limit}{unit}" + " **missed**" * (value > limit)


def main() -> None:
    argument_parser = argparse.ArgumentParser(description=__doc__)
    argument_parser.add_argument("model", type=Path, metavar="MODEL")
    argument_parser.add_argument(
        "prose",
        type=Path,
        nargs="?",
        default=EXAMPLE_TREEBANK,
        metavar="CONLL",
        help="its forms, joined, are the prose; default: the example treebank, which is easier than real text",
    )
    argument_parser.add_argument("--lengths", type=int, nargs="+", default=[100, 300, 1000, 2000], metavar="N")
    argument_parser.add_argument("--repeat", type=int, default=3, metavar="N", help="default: 3")
    arguments = argument_parser.parse_args()
    use_one_core()
    parser = Parser.load(arguments.model)
    source_forms = (word.form.replace(" ", "") for sentence in read(arguments.prose) for word in sentence)
    forms = list(islice(cycle(source_forms), PROSE_SAMPLE_COUNT * max(*arguments.lengths, K_BEST_LENGTH)))
    print(f"{describe_machine()}; CPU time\n")
    print(format_table(["input", "options", "words", "seconds", "to prose", "target"], text_columns=2))
    for length in arguments.lengths:
        report_case(parser, forms, length, arguments.repeat)
    report_case(parser, forms, K_BEST_LENGTH, 1, confidence=True)
    report_case(parser, forms, K_BEST_LENGTH, 1, k=K)


if __name__ == "__main__":
    main()
