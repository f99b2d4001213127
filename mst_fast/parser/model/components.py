"""The stored data of the pipeline components before the parser, and their validated kernel settings."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.conll.predicted_columns import Overlay
from mst_fast._kernels.edit_scripts.classifier import EditSettings
from mst_fast._kernels.linear.lexicon import Lexicon
from mst_fast._kernels.linear.weights import Weights
from mst_fast._kernels.tagger.ambiguity import write_ambiguities
from mst_fast._kernels.tagger.tag_set import Tags
from mst_fast._kernels.tagger.tagger import TaggerSettings
from mst_fast._kernels.tokenizer.sentence_boundaries import SentenceSettings
from mst_fast._kernels.tokenizer.token_boundaries import TokenBoundarySettings
from mst_fast.parser.conll.word import get_column_indices

type TemplateTexts = dict[str, list[str]]  # by part type


class PicklableComponent:
    """Base of dataclasses that pickle only their fields, without cached kernel objects."""

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]


class Script(NamedTuple):
    """An edit script that replaces a word's prefix and suffix. A tab in the inserted text separates two words."""

    capitals: int  # the case mode, as in src/edit_scripts/scripts.pxd
    has_stem: bool  # if False, the script replaces one entire word
    old_prefix: str
    new_prefix: str
    old_suffix: str
    new_suffix: str


@dataclass(frozen=True)
class EditModel(PicklableComponent):
    """An edit-script classifier, which lemmatizes words or splits multiword tokens.

    src/edit_scripts/classifier.pxd describes the lexicons.
    """

    templates: TemplateTexts
    scripts: list[Script]
    by_suffix: Lexicon
    results: Lexicon
    settled: Lexicon
    weights: Weights
    stem_endings: Lexicon
    max_short_stem: int  # the length up to which an unattested stem is checked; 0 for no check

    @cached_property
    def settings(self) -> EditSettings:
        return EditSettings(**self.__getstate__())


@dataclass(frozen=True)
class TokenBoundaryModel(PicklableComponent):
    templates: TemplateTexts
    habits: list[int]  # the boundary rule for each context of a gap between characters
    tokens: Lexicon
    weights: Weights

    @cached_property
    def settings(self) -> TokenBoundarySettings:
        return TokenBoundarySettings(**self.__getstate__())


@dataclass(frozen=True)
class SentenceBoundaryModel(PicklableComponent):
    templates: TemplateTexts
    inner_forms: Lexicon
    kinds: Lexicon
    threshold: float  # the minimum log-odds of a sentence boundary
    weights: Weights

    @cached_property
    def settings(self) -> SentenceSettings:
        return SentenceSettings(**self.__getstate__())


@dataclass(frozen=True)
class Tokenizer:
    tokens: TokenBoundaryModel
    sentences: SentenceBoundaryModel
    multiwords: EditModel | None


@dataclass(frozen=True)
class Tagger(PicklableComponent):
    columns: list[str]  # the columns that it predicts
    templates: TemplateTexts
    tags: list[str]  # UPOS, XPOS and FEATS, with tabs between them
    atoms: NDArray[np.uint32]  # for each tag, its atom count followed by its atom indices
    words: Lexicon  # `words` and `suffixes` are described in src/tagger/tag_candidates.pxd
    suffixes: Lexicon
    backward: Weights
    forward: Weights
    unknown_tolerances: tuple[float, ...] = (0, 0, 0)  # as in src/tagger/unknown_values.pyx

    @cached_property
    def tag_set(self) -> Tags:
        return Tags(self.tags, self.atoms)

    @cached_property
    def settings(self) -> TaggerSettings:
        return TaggerSettings(
            templates=self.templates,
            tags=self.tag_set,
            words=self.words,
            suffixes=self.suffixes,
            backward=self.backward,
            forward=self.forward,
        )

    def write_ambiguities(self, overlay: Overlay, surfaces: NDArray[np.uint32], attributes: NDArray[np.uint32]) -> None:
        """Set the `ambiguity` column of the parser's `attributes` from the overlay's forms and tags."""
        write_ambiguities(
            overlay,
            surfaces,
            attributes,
            tags=self.tag_set,
            words=self.words,
            suffixes=self.suffixes,
            tag_columns=get_column_indices(self.columns),
        )


def list_predictable_columns(tagger: Tagger | None, lemmatizer: EditModel | None) -> list[str]:
    return [*(["lemma"] if lemmatizer else []), *(tagger.columns if tagger else [])]
