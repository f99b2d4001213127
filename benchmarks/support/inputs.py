"""Score matrices for the benchmarks."""

from pathlib import Path

import numpy as np

SAMPLE_SCORES = Path(__file__).parents[1] / "data"
Matrices = list[np.ndarray]
Batches = list[tuple[np.ndarray, np.ndarray]]


def load_score_matrices(path: Path) -> Matrices:
    """Load one score matrix per sentence from the .npz file at `path`."""
    with np.load(path) as data:
        node_counts = data["lengths"] + 1
        blocks = np.split(data["scores"], np.cumsum(node_counts**2)[:-1])
    return [block.reshape(node_count, node_count) for block, node_count in zip(blocks, node_counts)]


def load_score_sets(directory: Path) -> dict[str, Matrices]:
    """Load each .npz file in `directory`, keyed by its stem. The scores of trained models come first."""
    paths = sorted(directory.glob("*.npz"), key=lambda path: ("trained" not in path.stem, path.stem))
    if not paths:
        raise SystemExit(f"{directory} holds no .npz score files")
    return {path.stem: load_score_matrices(path) for path in paths}


def choose_sentence_count(word_count: int, element_count: int = 400_000) -> int:
    """Return a sentence count large enough to defeat branch prediction and to average out sampling variance."""
    return int(np.clip(element_count // word_count**2, 3, 256))


def uniform(word_count: int, sentence_count: int | None = None) -> Matrices:
    """Return float32 matrices of scores uniform in [0, 1), seeded by `word_count`."""
    return list(
        np.random.default_rng(word_count).random(
            (sentence_count or choose_sentence_count(word_count), word_count + 1, word_count + 1), np.float32
        )
    )


def nested(word_count: int, sentence_count: int | None = None) -> Matrices:
    """Return worst-case matrices: words 1..k form a cycle with word k+1 for every k, so n-1 contractions nest."""
    positions = np.arange(word_count + 1, dtype=np.float32)
    scores = -abs(positions[:, None] - positions)
    scores[:, 0] = -2 * word_count - positions
    return [scores.copy() for _ in range(sentence_count or max(1, min(32, 100_000 // word_count**2)))]


def pad(matrices: Matrices) -> tuple[np.ndarray, np.ndarray]:
    """Return a zero-padded `[batch, n + 1, n + 1]` array of `matrices`, and each sentence's word count."""
    lengths = np.array([len(matrix) - 1 for matrix in matrices])
    padded = np.zeros((len(matrices), *[lengths.max() + 1] * 2), matrices[0].dtype)
    for destination, matrix in zip(padded, matrices):
        destination[: len(matrix), : len(matrix)] = matrix
    return padded, lengths


def sort_by_length(matrices: Matrices) -> Matrices:
    return sorted(matrices, key=len)


def make_batches(matrices: Matrices, batch_size: int = 128) -> Batches:
    return [pad(matrices[start : start + batch_size]) for start in range(0, len(matrices), batch_size)]
