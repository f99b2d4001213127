"""Runs the tagger and the lemmatizer on a block, and computes the parser's word attributes from the result."""

from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.conll.predicted_columns import Overlay
from mst_fast._kernels.conll.scanner import Block
from mst_fast._kernels.linear.word_attributes import surfaces
from mst_fast._kernels.tagger.lemmatizer import LemmatizerKernel
from mst_fast._kernels.tagger.tagger import TaggerKernel
from mst_fast._kernels.tagger.unknown_values import UnknownValueDetector
from mst_fast.parser.conll.word import LEMMA, get_column_indices
from mst_fast.parser.model.columns import Columns
from mst_fast.parser.model.components import EditModel, Tagger, list_predictable_columns
from mst_fast.parser.model.unknown_values import make_detector, substitute_punctuation_tags


class PreprocessedBlock(NamedTuple):
    overlay: Overlay
    attributes: NDArray[np.uint32]  # (words, attributes)


class Preprocessor:
    """Holds the working memory of one thread."""

    def __init__(
        self, columns: Columns, tagger: Tagger | None, lemmatizer: EditModel | None, *, is_idempotent: bool = True
    ) -> None:
        self.columns = columns
        self.tagger = tagger
        self.lemmatizer = lemmatizer
        self.is_idempotent = is_idempotent
        self.tag_columns = get_column_indices(tagger.columns if tagger else ())
        self.predictable_columns = get_column_indices(list_predictable_columns(tagger, lemmatizer))

    @cached_property
    def tagger_kernel(self) -> TaggerKernel:
        assert self.tagger
        return TaggerKernel(self.tagger.settings)

    @cached_property
    def detector(self) -> UnknownValueDetector:
        assert self.tagger
        return make_detector(self.columns, self.tagger)

    @cached_property
    def lemmatizer_kernel(self) -> LemmatizerKernel:
        assert self.lemmatizer
        return LemmatizerKernel(self.lemmatizer.settings, self.tag_columns)

    def process_block(self, block: Block, retag: Collection[str] = ()) -> PreprocessedBlock:
        """Predict the missing and unknown values of an NFC `block`, and all values of the columns in `retag`."""
        overlay = Overlay(
            block,
            self.columns.dashes,
            self.predictable_columns,
            get_column_indices(retag),
            is_idempotent=self.is_idempotent,
        )
        if not self.tagger:
            substitute_punctuation_tags(self.columns, overlay)
        if not self.predictable_columns:
            return PreprocessedBlock(overlay, self.columns.attributes(overlay))
        form_attributes = surfaces(overlay)
        if self.tagger:
            self.tagger_kernel.tag(overlay, form_attributes, self.tag_columns, self.detector)
        if overlay.is_predicting(LEMMA):
            self.lemmatizer_kernel.lemmatize(overlay, form_attributes)
        attributes = self.columns.attributes(overlay)
        if self.tagger:
            self.tagger.write_ambiguities(overlay, form_attributes, attributes)
        return PreprocessedBlock(overlay, attributes)
