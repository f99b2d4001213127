"""Time every function on edge cases that were not used for tuning, against one pass over the scores."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from support import inputs
from support.timing import describe_machine, format_number, format_table, format_table_row, interleaved

import mst_fast
from mst_fast import decode

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "decode": decode,
    "projective": partial(decode, projective=True),
    "chu_liu_edmonds": mst_fast.chu_liu_edmonds,
    "k_best, 5": partial(mst_fast.k_best, k=5),
    "marginals": mst_fast.marginals,
    "projective marginals": partial(mst_fast.marginals, projective=True),
    "sample, 10": partial(mst_fast.sample, size=10, rng=0),
}


def make_edge_cases() -> dict[str, Any]:
    rng = np.random.default_rng(0)
    cases: dict[str, Any] = {}
    for word_count, sentence_count in ((20, 500), (400, 4)):
        scores = rng.standard_normal((sentence_count, word_count + 1, word_count + 1), np.float32)
        sparse = np.where(rng.random(scores.shape) < 0.9, np.float32(-np.inf), scores)
        sparse[:, np.arange(1, word_count + 1), np.arange(word_count)] = 0  # so that a tree exists
        variants = {
            "normal": scores,
            "all ties": np.ones_like(scores),
            "90% forbidden": sparse,
            "symmetric": scores + scores.swapaxes(1, 2),
            "deviation 300": scores * 300,
            "float16": scores.astype(np.float16),
            "transposed": scores.swapaxes(1, 2),
        }
        cases |= {f"{variant}, {word_count}": batch for variant, batch in variants.items()}
    cases["1 × 600 among 49 × 15"] = inputs.uniform(600, 1) + inputs.uniform(15, 49)
    cases["100,000 × 1"] = rng.random((100_000, 2, 2), np.float32)
    return cases


def scan_scores(scores: Any) -> object:
    """Read every score once, as a lower bound on the time of any function."""
    return (
        [scan_scores(matrix) for matrix in scores]
        if isinstance(scores, list)
        else scores.view(f"i{scores.itemsize}").max()
    )


def main() -> None:
    print(f"{describe_machine()}; microseconds a sentence\n")
    print(format_table(["input, words", "reading", *FUNCTIONS, "tree_score", "is_tree"]))
    for name, scores in make_edge_cases().items():
        heads = decode(scores)
        runs = {key: partial(function, scores) for key, function in {"reading": scan_scores, **FUNCTIONS}.items()}
        runs |= {"tree_score": partial(mst_fast.tree_score, scores, heads), "is_tree": partial(mst_fast.is_tree, heads)}
        times = interleaved(runs, rounds=3)
        print(
            format_table_row([name, *(format_number(seconds / len(scores) * 1e6) for seconds in times.values())]),
            flush=True,
        )


if __name__ == "__main__":
    main()
