"""Detects the input's tag values that a model does not know, and reports them in one warning."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from mst_fast._kernels.conll.cusum import ValueStatus, classify_values, find_punctuation
from mst_fast._kernels.conll.predicted_columns import Overlay
from mst_fast._kernels.conll.value_set import ValueSet, hash_items
from mst_fast._kernels.tagger.unknown_values import UnknownValueDetector
from mst_fast.parser.conll.word import COLUMNS
from mst_fast.parser.model.columns import TAG_COLUMNS, Columns
from mst_fast.parser.model.components import Tagger
from mst_fast.parser.model.notices import warn_user


class UnknownValues(NamedTuple):
    """The unknown values of one column in one block."""

    column: str
    value_count: int
    file_name: str
    first_line: int
    first_value: str


def make_detector(columns: Columns, tagger: Tagger) -> UnknownValueDetector:
    """Return a detector of the values that the tagger cannot predict and the parser was not trained on."""
    known_values = []
    for name, tagger_values in zip(TAG_COLUMNS, zip(*(tag.split("\t") for tag in tagger.tags))):
        column = COLUMNS.index(name)
        parser_hashes = columns.used[name].tags if name in columns.used else ()
        known_values.append(ValueSet([*parser_hashes, *hash_items(set(tagger_values), column)], column))
    return UnknownValueDetector(known_values, tagger.unknown_tolerances)


def substitute_punctuation_tags(columns: Columns, overlay: Overlay) -> None:
    """Substitute `punctuation_tag` for empty or unknown tags on punctuation, for a model without a tagger."""
    for name, column in columns.used.items():
        if name in TAG_COLUMNS and column.punctuation_tag:
            index = COLUMNS.index(name)
            statuses = classify_values(overlay.block, index, column.dash_is_empty, columns.known_tags.get(name))
            is_unknown = (statuses != ValueStatus.KNOWN) & find_punctuation(overlay.block)
            overlay.substitute(np.flatnonzero(is_unknown), index, column.punctuation_tag)


def find_unknown_values(overlay: Overlay) -> list[UnknownValues]:
    block = overlay.block
    result = []
    for name in TAG_COLUMNS:
        column = COLUMNS.index(name)
        if words := overlay.list_unknown_words(column):
            first_line = block.get_line_number(words[0])
            result.append(UnknownValues(name, len(words), block.name, first_line, block.value(words[0], column)))
    return result


class UnknownValueReport:
    """Accumulates the unknown values of one input, in input order."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.first_occurrences: dict[str, UnknownValues] = {}

    def add_block(self, unknown_values: list[UnknownValues]) -> None:
        for entry in unknown_values:
            self.counts[entry.column] += entry.value_count
            self.first_occurrences.setdefault(entry.column, entry)

    def emit_warning(self) -> None:
        """Warn if there were any unknown values."""
        entries = sorted(self.first_occurrences.values(), key=lambda entry: entry.first_line)
        if not entries:
            return
        summary = ", ".join(
            f"{self.counts[entry.column]:,} in {entry.column.upper()} "
            f"(first {entry.first_value[:30]!r}, line {entry.first_line})"
            for entry in entries
        )
        warn_user(
            f"{entries[0].file_name}: tags that the model does not know: {summary}; "
            "the parse uses predicted tags for these words, and the input's values are kept"
        )
