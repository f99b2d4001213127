"""A file's words as flat arrays, with their character offsets in its text."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.conll.scanner import Block
from mst_fast.parser.conll.blocks import composed
from mst_fast.parser.conll.tree_validation import Ints, checked_heads
from mst_fast.parser.conll.word import COLUMNS
from mst_fast.parser.sentences import treebank
from mst_fast.parser.sentences.treebank import Source

ROOT = -1  # sentinel head indices
NO_HEAD = -2
ENCODED_COLUMNS = ("form", "lemma", "upos", "xpos", "feats", "deprel")
_SPACES = re.compile("[ \xa0\u1680\u2000-\u200a\u202f\u205f\u3000]")  # Unicode's category Zs


class ValueCodes(defaultdict[str, dict[str, int]]):
    """For each column, an integer code for each of its values. Two files share one, so their codes are comparable."""

    def __init__(self) -> None:
        super().__init__(dict)


@dataclass
class Words:
    name: str
    columns: dict[str, Ints]  # as codes
    heads: NDArray[np.int64]  # indices into all the file's words
    lines: NDArray[np.int64]
    sentence_starts: NDArray[np.int64]  # with a final end offset; sentences with no words are omitted
    ranges: list[tuple[int, int, str]]  # each multiword token's first word, its number of words and its form

    @classmethod
    def of(cls, source: Source, codes: ValueCodes, is_gold: bool) -> Words:
        """Read the words of `source`. Gold trees may have missing heads, and system trees may have cycles."""
        blocks = treebank.blocks(source)
        return cls.from_blocks(
            blocks, treebank.get_display_name(source), codes, allow_missing=is_gold, allow_cycles=not is_gold
        )

    @classmethod
    def from_blocks(cls, blocks: Iterable[Block], file: str, codes: ValueCodes, **validation_options: bool) -> Words:
        """Collect the words of `blocks`. `validation_options` are `allow_missing` and `allow_cycles`."""
        chunks: dict[str, list[NDArray[np.integer]]] = {
            name: [np.zeros(0, np.intc)] for name in (*ENCODED_COLUMNS, "head", "line")
        }
        starts = [np.zeros(1, np.int64)]
        ranges = []
        word_count = 0
        for block in map(composed, blocks):
            for name in ENCODED_COLUMNS:
                chunks[name].append(block.codes(COLUMNS.index(name), codes[name]))
            chunks["head"].append(
                _convert_to_file_indices(block, word_count, checked_heads(block, **validation_options))
            )
            chunks["line"].append(block.get_line_numbers())
            starts.append(word_count + block.sentence_starts.astype(np.int64))
            ranges += [(word_count + first, length, form) for first, length, form, _ in block.ranges()]
            word_count += block.word_count
        columns = {name: np.concatenate(arrays) for name, arrays in chunks.items()}
        heads, lines = columns.pop("head").astype(np.int64), columns.pop("line").astype(np.int64)
        return cls(file, columns, heads, lines, np.unique(np.concatenate(starts)), ranges)

    def __len__(self) -> int:
        return len(self.heads)


@dataclass
class Text:
    """The characters of all tokens, without spaces, and the span of each word's token."""

    characters: str
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    is_multiword: NDArray[np.bool_]

    @classmethod
    def of(cls, words: Words, codes: ValueCodes) -> Text:
        stripped_forms = [_SPACES.sub("", form) for form in codes["form"]]
        token_texts = [stripped_forms[code] for code in words.columns["form"].tolist()]
        token_starts = np.arange(len(words))  # the first word of each word's token
        is_multiword = np.zeros(len(words), bool)
        for first, count, form in words.ranges:
            token_texts[first : first + count] = [_SPACES.sub("", form), *[""] * (count - 1)]
            token_starts[first : first + count] = first
            is_multiword[first : first + count] = True
        lengths = np.fromiter(map(len, token_texts), np.int64, len(token_texts))
        ends = np.cumsum(lengths)
        return cls("".join(token_texts), (ends - lengths)[token_starts], ends, is_multiword)


def _convert_to_file_indices(block: Block, word_offset: int, local_heads: Ints) -> NDArray[np.int64]:
    """Convert 1-based heads within sentences to word indices in the file, where `block` starts at `word_offset`."""
    heads = local_heads.astype(np.int64)
    first = np.repeat(block.sentence_starts[:-1], np.diff(block.sentence_starts))
    return np.where(heads > 0, word_offset + heads - 1 + first, np.where(heads == 0, ROOT, NO_HEAD))
