"""Align the words of two analyses of one text, by the rules of the CoNLL 2018 shared task.

Two ordinary tokens match if they cover the same characters. Around multiword tokens, words match by the longest common
subsequence of their forms, ignoring case.
"""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from mst_fast._errors import TreebankError
from mst_fast.parser.evaluation.words import Text, ValueCodes, Words

UNMATCHED = -3
MAX_LCS_TABLE_SIZE = 10_000_000  # elements, for one span of overlapping multiword tokens


@dataclass
class Alignment:
    gold_indices: NDArray[np.int64]  # the index of each system word's gold word, or UNMATCHED
    gold_sentence_indices: NDArray[np.int64]  # the gold sentence in which each system word starts
    matched_sentence_count: int


def align(gold: Words, system: Words, codes: ValueCodes) -> Alignment:
    """Align the `system` words with the `gold` words. Raise TreebankError if their texts differ."""
    gold_starts: NDArray[np.int64] = np.arange(len(gold) + 1)
    system_starts = gold_starts
    gold_indices = gold_starts[:-1]
    if not np.array_equal(gold.columns["form"], system.columns["form"]) or _differ_in_tokens_only(gold, system, codes):
        gold_text, system_text = Text.of(gold, codes), Text.of(system, codes)
        _require_same_text(gold, gold_text, system, system_text)
        lowercase_forms = [form.lower() for form in codes["form"]]
        gold_indices = np.full(len(system), UNMATCHED)
        for gold_word, system_word in _match_words(
            _WordCursor(gold, gold_text, lowercase_forms), _WordCursor(system, system_text, lowercase_forms)
        ):
            gold_indices[system_word] = gold_word
        gold_starts = np.append(gold_text.starts, len(gold_text.characters))
        system_starts = np.append(system_text.starts, len(system_text.characters))
    gold_bounds = gold_starts[gold.sentence_starts]
    system_bounds = system_starts[system.sentence_starts]
    sentence_indices = np.searchsorted(gold_bounds[:-1], system_bounds[:-1], "right") - 1
    is_same = (gold_bounds[sentence_indices] == system_bounds[:-1]) & (
        gold_bounds[sentence_indices + 1] == system_bounds[1:]
    )
    gold_sentence_indices = np.searchsorted(gold_bounds[:-1], system_starts[:-1], "right") - 1
    return Alignment(gold_indices, gold_sentence_indices, int(is_same.sum()))


def _differ_in_tokens_only(gold: Words, system: Words, codes: ValueCodes) -> bool:
    """Return whether the multiword tokens differ while the text is the same.

    That is false if one file only omits its range lines, which changes its text but none of its words.
    """
    return gold.ranges != system.ranges and Text.of(gold, codes).characters == Text.of(system, codes).characters


def _require_same_text(gold: Words, gold_text: Text, system: Words, system_text: Text) -> None:
    if gold_text.characters == system_text.characters:
        return
    matches = map(operator.eq, gold_text.characters, system_text.characters, strict=False)
    offset = sum(takewhile(bool, matches))  # the length of the common prefix
    gold_word, system_word = (int(np.searchsorted(text.ends, offset, "right")) for text in (gold_text, system_text))
    if system_word == len(system):
        raise TreebankError(gold.name, int(gold.lines[gold_word]), "the system file ends before this word")
    if gold_word == len(gold):
        raise TreebankError(system.name, int(system.lines[system_word]), "the gold file ends before this word")
    gold_excerpt, system_excerpt = (text.characters[offset : offset + 20] for text in (gold_text, system_text))
    cause = (
        f"the text differs from {gold.name}, line {gold.lines[gold_word]}: "
        f"it goes on {system_excerpt!r}, not {gold_excerpt!r}"
    )
    raise TreebankError(system.name, int(system.lines[system_word]), cause)


class _WordCursor:
    """A cursor over one file's words."""

    def __init__(self, words: Words, text: Text, lowercase_forms: list[str]) -> None:
        self.words = words
        self.lowercase_forms = lowercase_forms
        self.spans = list(zip(text.starts.tolist(), text.ends.tolist(), text.is_multiword.tolist()))
        self.index = 0

    def is_next_within(self, end: int) -> bool:
        """Return whether the next word belongs to a multiword span that ends at character offset `end`."""
        if self.index == len(self.spans):
            return False
        start, word_end, is_multiword = self.spans[self.index]
        return bool(start < end if is_multiword else word_end <= end)

    def get_forms_since(self, first: int) -> list[str]:
        return [self.lowercase_forms[code] for code in self.words.columns["form"][first : self.index].tolist()]


def _match_words(gold: _WordCursor, system: _WordCursor) -> Iterator[tuple[int, int]]:
    """Yield the `(gold, system)` indices of matching words."""
    while gold.index < len(gold.spans) and system.index < len(system.spans):
        gold_span, system_span = gold.spans[gold.index], system.spans[system.index]
        if gold_span[2] or system_span[2]:
            yield from _match_multiword_span(gold, system)
        elif gold_span == system_span:
            yield gold.index, system.index
            gold.index += 1
            system.index += 1
        else:
            (gold if gold_span[0] <= system_span[0] else system).index += 1


def _match_multiword_span(gold: _WordCursor, system: _WordCursor) -> Iterator[tuple[int, int]]:
    """Advance both cursors past a span of overlapping multiword tokens, and yield the matching word indices in it."""
    multiword_cursor, other = (gold, system) if gold.spans[gold.index][2] else (system, gold)
    start, end, _ = multiword_cursor.spans[multiword_cursor.index]
    other_start, _, other_is_multiword = other.spans[other.index]
    if other_start < start and not other_is_multiword:
        other.index += 1
    gold_first, system_first = gold.index, system.index
    while gold.is_next_within(end) or system.is_next_within(end):
        cursor = min(
            (cursor for cursor in (gold, system) if cursor.index < len(cursor.spans)), key=lambda s: s.spans[s.index][0]
        )
        _, word_end, is_multiword = cursor.spans[cursor.index]
        end = max(end, word_end) if is_multiword else end
        cursor.index += 1
    if (gold.index - gold_first) * (system.index - system_first) > MAX_LCS_TABLE_SIZE:
        line = int(system.words.lines[system_first])
        raise TreebankError(system.words.name, line, "multiword tokens overlap for too long to be aligned")
    for gold_offset, system_offset in _match_common_subsequence(
        gold.get_forms_since(gold_first), system.get_forms_since(system_first)
    ):
        yield gold_first + gold_offset, system_first + system_offset


def _match_common_subsequence(left: list[str], right: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the index pairs of a longest common subsequence of `left` and `right`."""
    lcs_lengths = [[0] * (len(right) + 1) for _ in range(len(left) + 1)]  # of left[i:] and right[j:]
    for i in reversed(range(len(left))):
        for j in reversed(range(len(right))):
            diagonal = lcs_lengths[i + 1][j + 1] + 1 if left[i] == right[j] else 0
            lcs_lengths[i][j] = max(diagonal, lcs_lengths[i + 1][j], lcs_lengths[i][j + 1])
    i = j = 0
    while i < len(left) and j < len(right):
        if left[i] == right[j]:
            yield i, j
            i += 1
            j += 1
        elif lcs_lengths[i][j] == lcs_lengths[i + 1][j]:
            i += 1
        else:
            j += 1
