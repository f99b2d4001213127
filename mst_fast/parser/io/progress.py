"""The progress bar for reading an input."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from mst_fast.parser.io.readers import ReadProgress

DELAY = 0.5  # seconds, so that a short job shows no bar


@contextmanager
def open_progress_bar(
    is_enabled: bool, read_progress: ReadProgress
) -> Iterator[Callable[[Iterable[Any]], Iterable[Any]]]:
    """Yield a function that wraps an iterable of block pairs to show progress: in bytes for a file, or else words."""
    if not (is_enabled and sys.stderr and sys.stderr.isatty()):
        yield iter
        return
    from tqdm import tqdm  # imported lazily to reduce start-up time

    def track_progress(pairs: Iterable[Any]) -> Iterator[Any]:
        for pair in pairs:
            bar.total = read_progress.size
            bar.unit = " words" if read_progress.size is None else "B"
            bar.update(pair[0].word_count if read_progress.size is None else read_progress.get_bytes_read() - bar.n)
            yield pair

    with tqdm(desc="parsing", unit_scale=True, leave=False, delay=DELAY) as bar:
        yield track_progress
