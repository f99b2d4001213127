"""Computes the training statistics of each column, against which later input is validated."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from mst_fast._errors import TreebankError
from mst_fast._kernels.conll.cusum import ValueStatus, classify_values, find_punctuation
from mst_fast._kernels.conll.scanner import Block
from mst_fast._kernels.conll.value_set import hash_items
from mst_fast.parser.conll.word import COLUMNS
from mst_fast.parser.model import input_validation
from mst_fast.parser.model.columns import INPUT_COLUMNS, TAG_COLUMNS, Column, Columns

MIN_CLOSED_TAG_SET_WORDS = 10_000  # words
MIN_OPTIONAL_FRACTION = 0.1  # a column is optional if this fraction of the words is in long runs without it


def compute_column_statistics(blocks: list[Block], requested: Collection[str] | None) -> Columns:
    """Return the statistics of the `requested` columns (None for all) that have at least one value."""
    statistics = {
        name: _analyze_column(blocks, name) for name in INPUT_COLUMNS if requested is None or name in requested
    }
    used = {name: column for name, column in statistics.items() if column}
    if not used:
        raise TreebankError(blocks[0].name, None, f"nothing to learn from: {', '.join(statistics)} hold no values")
    if main_tag := next((name for name in ("upos", "xpos") if name in used), None):
        used[main_tag] = replace(used[main_tag], punctuation_tag=_find_punctuation_tag(blocks, main_tag))
    return Columns(used)


def _find_punctuation_tag(blocks: list[Block], name: str) -> str:
    """Return the most frequent value of the column `name` on punctuation, or "" if there is no punctuation."""
    counts: Counter[str] = Counter()
    for block in blocks:
        counts.update(compress(block.column(COLUMNS.index(name)), find_punctuation(block)))
    return max(counts, key=counts.__getitem__, default="")


def _analyze_column(blocks: list[Block], name: str) -> Column | None:
    """Return the statistics of the column `name`, or None if it has no values."""
    column_index = COLUMNS.index(name)
    block_statuses = [classify_values(block, column_index, True) for block in blocks]
    is_filled = np.concatenate(block_statuses) != ValueStatus.EMPTY
    if not is_filled.any():
        return None
    lengths = np.concatenate([np.diff(block.sentence_starts) for block in blocks])
    lengths = lengths[lengths > 0]
    is_empty_sentence = ~np.logical_or.reduceat(is_filled, np.cumsum(lengths) - lengths)
    fill_rate = float(is_filled.mean())

    threshold = None
    if fill_rate >= input_validation.MIN_REQUIRED_FILL_RATE and not _is_optional(
        int(is_filled.sum()), lengths, is_empty_sentence
    ):
        # With no credit, the CUSUM peak is at least that of any single training file.
        detector = input_validation.make_empty_column_detector(fill_rate, math.inf, credit=0)
        for block, statuses in zip(blocks, block_statuses):
            detector.detect_change(block, column_index, statuses)
        threshold = max(input_validation.CUSUM_THRESHOLD, 2 * detector.peak)
    column = Column(
        share=fill_rate,
        dash_is_empty=True,
        in_every_sentence=name in ("upos", "xpos") and not is_empty_sentence.any(),
        empty_limit=threshold,
    )
    return _add_tag_statistics(column, blocks, column_index) if name in TAG_COLUMNS else column


def _is_optional(filled_count: int, lengths: NDArray[np.intc], is_empty_sentence: NDArray[np.bool_]) -> bool:
    """Return whether the column is empty in runs too long to be chance, as when one of two treebanks lacks it."""
    run_lengths = np.bincount(np.cumsum(~is_empty_sentence), lengths * is_empty_sentence)
    log_odds = run_lengths * input_validation.compute_empty_word_log_odds(
        filled_count / lengths[~is_empty_sentence].sum()
    )
    return bool(run_lengths[log_odds > input_validation.CUSUM_THRESHOLD].sum() >= MIN_OPTIONAL_FRACTION * lengths.sum())


def _add_tag_statistics(column: Column, blocks: list[Block], column_index: int) -> Column:
    """Return `column` with its tag set and unseen-tag rate, or unchanged if that rate is too high for validation."""
    hashes = np.concatenate([hash_items(block.column(column_index), column_index) for block in blocks])
    tags, counts = np.unique(hashes, return_counts=True)
    unseen_rate = float((counts == 1).sum() / counts.sum())  # the Good-Turing estimate
    if unseen_rate > input_validation.MAX_UNSEEN_RATE:
        return column
    is_closed = (
        COLUMNS[column_index] == "upos" and bool(counts.sum() >= MIN_CLOSED_TAG_SET_WORDS) and unseen_rate < 0.001
    )
    return replace(column, unseen_share=unseen_rate, is_closed=is_closed, tags=tuple(tags.tolist()))
