"""The input columns that a model uses, and their statistics in the training data."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.conll.predicted_columns import Overlay
from mst_fast._kernels.conll.value_set import ValueSet
from mst_fast._kernels.linear.word_attributes import attributes
from mst_fast.parser.conll.word import COLUMNS, get_column_indices
from mst_fast.parser.model.components import PicklableComponent

TAG_COLUMNS = ("upos", "xpos", "feats")
INPUT_COLUMNS = ("form", "lemma", *TAG_COLUMNS)


@dataclass(frozen=True)
class Column:
    """Training statistics of one column, against which input is validated."""

    share: float  # the fraction of training words that have a value
    dash_is_empty: bool  # a lone `-` stands for `_`
    in_every_sentence: bool  # every training sentence had a value
    empty_limit: float | None  # the CUSUM threshold for reporting it as empty; None if the column is optional
    unseen_share: float | None = None  # the expected rate of unseen tags in new text; None if tags are not validated
    is_closed: bool = False  # the training data was large enough to contain nearly all tags
    tags: tuple[int, ...] = ()  # hashes of the tags seen in training; in FEATS, of the name=value pairs
    punctuation_tag: str = ""  # replaces unknown values on punctuation in a model without a tagger; "" for none


@dataclass(frozen=True)
class Columns(PicklableComponent):
    used: Mapping[str, Column]

    def attributes(self, overlay: Overlay) -> NDArray[np.uint32]:
        """Return the parser's (words, attributes) array for the NFC block of `overlay`."""
        return attributes(overlay, get_column_indices(self.used))

    @cached_property
    def dashes(self) -> list[int]:
        """The indices of the columns in which `-` stands for `_`."""
        return get_column_indices(name for name, column in self.used.items() if column.dash_is_empty)

    @cached_property
    def known_tags(self) -> dict[str, ValueSet]:
        """The values seen in training, for each column whose tags are validated."""
        return {
            name: ValueSet(column.tags, COLUMNS.index(name))
            for name, column in self.used.items()
            if column.unseen_share is not None
        }
