"""Rejects input that lacks a column that a model needs and cannot predict, which would silently degrade the parse.

Each sentence is validated at its end, using only the input so far, so output is never delayed.
"""

import math
from typing import NamedTuple

from mst_fast._errors import TreebankError
from mst_fast._kernels.conll.cusum import CusumDetector, ValueStatus, classify_values, find_punctuation
from mst_fast._kernels.conll.scanner import Block
from mst_fast.parser.conll.word import COLUMNS
from mst_fast.parser.model.columns import TAG_COLUMNS, Column, Columns
from mst_fast.parser.model.notices import warn_user

# CUSUM statistics are in nats.
CUSUM_THRESHOLD = math.log(1e6)
# The maximum decrease of the sum on valid text, so that an embedded table or foreign quotation is accepted.
CUSUM_CREDIT = 100.0
MIN_REQUIRED_FILL_RATE = 0.05  # a column with a lower fill rate is absent from many valid inputs
MAX_UNSEEN_RATE = 0.12  # at a higher expected rate, unseen tags do not indicate invalid input
_WORDS_PER_SAMPLE = 5  # words in a sentence tend to be filled or empty together
_MIN_DENSE_FILL_RATE = 0.99  # in a sparser column, one value proves that the column is present


def compute_empty_word_log_odds(fill_rate: float) -> float:
    """Return the log-odds that one empty value adds for the absence of a column with training `fill_rate`."""
    return -math.log(1 - min(fill_rate, 0.999)) / _WORDS_PER_SAMPLE


def make_empty_column_detector(
    fill_rate: float, threshold: float, credit: float, in_every_sentence: bool = False
) -> CusumDetector:
    """Return a CUSUM test that a column with training `fill_rate` is absent from the input."""
    filled_log_odds = -1.0 if fill_rate >= _MIN_DENSE_FILL_RATE else -math.inf
    weights = {ValueStatus.EMPTY: compute_empty_word_log_odds(fill_rate), ValueStatus.IGNORED: 0.0}
    return CusumDetector(
        [weights.get(status, filled_log_odds) for status in ValueStatus], threshold, credit, in_every_sentence
    )


def _make_unseen_detector(null_rate: float, alternative_rate: float, threshold: float) -> CusumDetector:
    """Return a CUSUM test that unseen tags occur at `alternative_rate` rather than at `null_rate`."""
    unseen_log_odds = math.log(alternative_rate / null_rate)
    weights = {
        ValueStatus.KNOWN: math.log((1 - alternative_rate) / (1 - null_rate)),
        ValueStatus.UNSEEN: unseen_log_odds,
        ValueStatus.UNSEEN_REPEATED: unseen_log_odds / 4,
    }
    return CusumDetector([weights.get(status, 0.0) for status in ValueStatus], threshold, CUSUM_CREDIT)


def _make_detectors(column: Column) -> list[CusumDetector]:
    detectors = []
    if column.unseen_share is not None:
        null_rate = max(0.05, 4 * column.unseen_share)  # other genres have more unseen tags than estimated
        detectors.append(_make_unseen_detector(null_rate, 0.5 + null_rate, CUSUM_THRESHOLD))
    if column.is_closed:  # detects one common tag under another name
        detectors.append(_make_unseen_detector(0.03, 0.17, CUSUM_CREDIT))
    if column.empty_limit is not None:
        detectors.append(
            make_empty_column_detector(column.share, column.empty_limit, CUSUM_CREDIT, column.in_every_sentence)
        )
    return detectors


def _find_redundant_columns(columns: Columns) -> list[str]:
    """Return the columns that cost under 3 points of LAS to lose, because another one carries their information."""
    dense_columns = {name for name, column in columns.used.items() if column.share >= _MIN_DENSE_FILL_RATE}
    return [name for name, substitute in (("xpos", "upos"), ("lemma", "form")) if substitute in dense_columns]


class _Violation(NamedTuple):
    column: str
    line: int
    value: str
    status: int


class ColumnValidator:
    """Validates the columns of one input, one NFC block at a time."""

    def __init__(self, columns: Columns, *, is_parser_only: bool) -> None:
        """Validate all of `columns` if `is_parser_only`, and otherwise only FORM."""
        self.columns = columns
        self.detectors = {
            name: _make_detectors(column) for name, column in columns.used.items() if is_parser_only or name == "form"
        }
        self.redundant_columns = _find_redundant_columns(columns)

    def check(self, block: Block) -> None:
        """Raise TreebankError if a required column is empty or has unknown tags; only warn for a redundant column."""
        violations = [violation for name in self.detectors for violation in self._find_violations(block, name)]
        violations.sort(key=lambda violation: (violation.line, not violation.column.endswith("pos")))
        if errors := [violation for violation in violations if violation.column not in self.redundant_columns]:
            fix = self._describe_fix({violation.column for violation in violations})
            raise TreebankError(block.name, errors[0].line, f"{_describe_error(errors[0], block)}, or {fix}")
        if violations:
            warn_user(
                f"{block.name}, line {violations[0].line}: {violations[0].column.upper()} is empty or holds tags that "
                "the model does not know; the parse relies on the other columns, and is slightly less accurate"
            )
            for name in self.redundant_columns:  # one warning is enough
                self.detectors.pop(name, None)

    def _describe_fix(self, invalid_columns: set[str]) -> str:
        valid_columns = ",".join(name for name in self.columns.used if name not in invalid_columns)
        fix = f"train a model with --columns {valid_columns or 'form'}"
        return fix if "form" in invalid_columns else f"{fix}, or one with a tagger"

    def _find_violations(self, block: Block, name: str) -> list[_Violation]:
        column = COLUMNS.index(name)
        dash_is_empty = self.columns.used[name].dash_is_empty or name == "upos"  # no tag set has that tag
        statuses = classify_values(block, column, dash_is_empty, self.columns.known_tags.get(name))
        if name in TAG_COLUMNS:  # punctuation gets the model's own tag, and its other tags have little effect
            statuses[find_punctuation(block)] = ValueStatus.IGNORED
        triggered = [detector for detector in self.detectors[name] if detector.detect_change(block, column, statuses)]
        return [_Violation(name, *detector.change_point) for detector in triggered]


def _describe_error(violation: _Violation, block: Block) -> str:
    column = violation.column.upper()
    if block.layout.places[COLUMNS.index(violation.column)] < 0:
        return f"`# global.columns` names no {column}, but the model relies on it; add it"
    if violation.status == ValueStatus.EMPTY:
        note = f" (it holds {violation.value!r})" if violation.value not in ("", "_") else ""
        return (
            f"{column} is empty throughout the words from here{note}, but the model relies on it; tag the input first"
        )
    return (
        f"{column} holds tags that the model does not know or expect, from {violation.value[:30]!r} on; "
        "check for other capitals or another column, use the tag set of its training data"
    )
