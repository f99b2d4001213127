"""Validate the heads in a block."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mst_fast._errors import TreebankError
from mst_fast._kernels.conll.scanner import Block
from mst_fast.parser.conll.word import HEAD

type Ints = NDArray[np.intc]


class TreeError(NamedTuple):
    sentence: int  # index in the block
    name: str  # file name
    line: int
    cause: str


def checked_heads(block: Block, *, allow_missing: bool = True, allow_cycles: bool = False) -> Ints:
    """Return each word's head, or -1 where it has none. Raise TreebankError for the first invalid sentence."""
    for error in find_tree_errors(block, allow_missing=allow_missing, allow_cycles=allow_cycles):
        raise TreebankError(error.name, error.line, error.cause)
    return block.heads()


def find_tree_errors(block: Block, *, allow_missing: bool = True, allow_cycles: bool = False) -> Iterator[TreeError]:
    """Yield the first error of each invalid sentence: an out-of-range head, a missing head or a cycle."""
    heads = block.heads()
    lengths = np.diff(block.sentence_starts)
    sentence_indices = np.repeat(np.arange(len(lengths)), lengths)
    first_word = block.sentence_starts[sentence_indices]
    out_of_range = (heads < (-1 if allow_missing else 0)) | (heads > lengths[sentence_indices])
    is_invalid = out_of_range.copy()
    if not allow_cycles:
        # Pointer jumping: after enough doublings every word points to the root (the last entry) or into a cycle.
        ancestors = np.concatenate([np.where((heads > 0) & ~out_of_range, first_word + heads - 1, -1), [-1]])
        for _ in range(int(lengths.max(initial=0)).bit_length()):
            ancestors = ancestors[ancestors]
        is_invalid[ancestors[ancestors >= 0]] = True
    words = np.flatnonzero(is_invalid)
    for word in words[np.diff(sentence_indices[words], prepend=-1) > 0].tolist():
        if not out_of_range[word]:
            cause = f"word {word - first_word[word] + 1} is on a cycle of heads, so the sentence is not a tree"
        elif text := block.value(word, HEAD):
            cause = f"head {text[:20]!r} is out of range: it must be 0 to {lengths[sentence_indices[word]]}"
        else:
            cause = "this word has no head"
        yield TreeError(int(sentence_indices[word]), block.name, block.get_line_number(word), cause)
