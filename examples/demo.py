"""Decode the paper's example and a batch of real scores, then train a small parser and run it on raw text."""

import time
from pathlib import Path

import numpy as np

import mst_fast
from mst_fast.parser import Parser, drawing, evaluate

EXAMPLES_DIRECTORY = Path(__file__).parent


def decode_paper_example() -> None:
    scores = [[0, 0, 0, 0], [9, 0, 30, 11], [10, 20, 0, 0], [9, 3, 30, 0]]
    heads = mst_fast.decode(scores)
    print(f"John saw Mary: heads {heads.tolist()}, score {mst_fast.tree_score(scores, heads):g}\n")


def decode_real_scores() -> None:
    data = np.load(EXAMPLES_DIRECTORY.parent / "benchmarks" / "data" / "english-trained.npz")
    node_counts = data["lengths"] + 1
    matrices = [
        flat.reshape(node_count, node_count)
        for flat, node_count in zip(np.split(data["scores"], np.cumsum(node_counts**2)), node_counts)
    ]
    heads = mst_fast.decode(matrices)
    start = time.perf_counter()
    for _ in range(100):
        mst_fast.decode(matrices)
    microseconds = (time.perf_counter() - start) * 1e4 / len(matrices)
    optimal_count = np.isclose(mst_fast.tree_score(matrices, heads), data["best_single_root"]).sum()
    print(f"Scores of a neural parser: {optimal_count} of {len(matrices)} trees optimal,", end=" ")
    print(f"{microseconds:.2f} µs each with {mst_fast.instruction_set}\n")


def train_and_parse() -> None:
    test_path = EXAMPLES_DIRECTORY / "treebank" / "test.conllu"
    parser = Parser.train(EXAMPLES_DIRECTORY / "treebank" / "train.conllu")
    scores = evaluate(test_path, parser.parse(test_path))
    print(f"A parser trained on 30 model-labelled sentences: UAS {scores['uas']:.1f}, LAS {scores['las']:.1f}")
    text = "The small dog saw a boat in the morning."
    print(f"\nFrom raw text: {text}")
    print(drawing.text(parser.parse_text(text)[0]))


if __name__ == "__main__":
    decode_paper_example()
    decode_real_scores()
    train_and_parse()
