"""Utilities for training any component: shuffled epochs, the progress bar, and weight table sizes."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

type ExampleIndices = NDArray[np.int64]  # indices of sentences, words or chunks of text

EXAMPLES_PER_CALL = 200


class EpochRunner:
    def __init__(self, seed: int, progress: bool) -> None:
        self.rng = np.random.default_rng(seed)
        self.progress = progress

    def run_epochs(
        self, epoch_count: int, learn: Callable[[ExampleIndices], None], examples: ExampleIndices, title: str
    ) -> None:
        """Call `learn` on batches of `examples` for `epoch_count` shuffled epochs. `title` labels the progress bar."""
        disable_bar = None if self.progress else True  # None shows it on a terminal only
        with tqdm(total=epoch_count * len(examples), desc=title, unit="", leave=False, disable=disable_bar) as bar:
            for _ in range(epoch_count):
                order = self.rng.permutation(examples).astype(np.int64)
                for start in range(0, len(order), EXAMPLES_PER_CALL):
                    batch = order[start : start + EXAMPLES_PER_CALL]
                    learn(batch)
                    bar.update(len(batch))

    def generate_seed(self) -> int:
        return int(self.rng.integers(1 << 63))


def compute_table_bits(slot_count: int, max_bits: int) -> int:
    """Return log2 of the size of a table with at least `slot_count` slots, clamped to 16..`max_bits`."""
    return min(max(math.ceil(math.log2(max(slot_count, 1))), 16), max_bits)
