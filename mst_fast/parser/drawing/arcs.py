"""Arc extraction and level assignment, shared by the terminal and SVG renderers."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol
from unicodedata import normalize

import numpy as np

from mst_fast._tree_metrics import is_tree
from mst_fast.parser.conll.escape import escape_unprintable
from mst_fast.parser.conll.pseudo_projective import find_non_projective_words
from mst_fast.parser.conll.word import Word

CONFIDENCE_THRESHOLD = 0.8
RIGHT_TO_LEFT = ("R", "AL")  # bidirectional classes of letters
ZERO_WIDTH = ("Mn", "Me", "Cf")  # general categories

_CONFIDENCE_KEYS = ("Confidence", "LabelConfidence")
_DECIMAL = re.compile(r"[0-9]+(?:\.[0-9]*)?")


class Drawable(Protocol):
    """The part of `Sentence` that renderers use. `Sentence` calls them, so importing it here would be circular."""

    @property
    def words(self) -> tuple[Word, ...]: ...
    def checked_heads(self) -> list[int]: ...
    def comment(self, key: str) -> str | None: ...


UNKNOWN = -1
OUTSIDE_SENTENCE = -2  # the word or its gold head is not among the drawn sentence's words


class GoldArc(NamedTuple):
    """The gold head and label of a drawn word."""

    head: int  # the id of a drawn word, UNKNOWN or OUTSIDE_SENTENCE
    label: str  # "_" if it is missing


class Arc(NamedTuple):
    head: int
    dependent: int
    label: str
    is_low_confidence: bool
    is_non_projective: bool


def build_arcs(sentence: Drawable) -> dict[int, Arc]:
    """Return the incoming arc of each word that has a head, by word id."""
    return _build_arcs_from_heads(sentence.checked_heads(), map(_format_label, sentence.words))


def build_gold_arcs(gold: Sequence[GoldArc]) -> dict[int, Arc]:
    return _build_arcs_from_heads(
        [-1, *(gold_arc.head for gold_arc in gold)], [(escape_unprintable(gold_arc.label), False) for gold_arc in gold]
    )


def find_differing_words(sentence: Drawable, gold: Sequence[GoldArc]) -> set[int]:
    """Return the ids of the words whose head or label differs from a known gold value."""
    return {
        word.id
        for word, gold_arc in zip(sentence.words, gold)
        if gold_arc.head not in (UNKNOWN, word.head) or gold_arc.label not in ("_", normalize("NFC", word.deprel))
    }


def summarize_differences(differing: set[int], gold: Sequence[GoldArc]) -> str:
    return f"{len(differing) or 'none'} of {len(gold)} {'differs' if len(differing) < 2 else 'differ'}"


def _build_arcs_from_heads(heads: list[int], labels: Iterable[tuple[str, bool]]) -> dict[int, Arc]:
    """Return the arcs by dependent. Arcs are marked as non-projective only if `heads` is a complete tree."""
    non_projective_words = set(find_non_projective_words(heads) if is_tree(heads, single_root=False) else ())
    return {
        word: Arc(heads[word], word, *label, word in non_projective_words)
        for word, label in enumerate(labels, 1)
        if heads[word] != UNKNOWN
    }


def _format_label(word: Word) -> tuple[str, bool]:
    """Return the label to display, with the confidence appended if it is low, and whether it is low."""
    values = (word.get_misc(key) for key in _CONFIDENCE_KEYS)
    confidence = min((float(value) for value in values if value and _DECIMAL.fullmatch(value)), default=1)
    if confidence < CONFIDENCE_THRESHOLD:
        return f"{escape_unprintable(word.deprel)} {confidence:.0%}", True
    return escape_unprintable(word.deprel), False


def assign_levels(spans: Iterable[range], position_count: int, max_level: int | None = None) -> list[int]:
    """Return each span's level: one above the earlier spans that it overlaps, or 0 if that exceeds `max_level`."""
    occupied_levels = np.zeros(position_count, int)
    levels = []
    for span in spans:
        level = int(occupied_levels[span.start : span.stop].max()) + 1
        if max_level is None or level <= max_level:
            occupied_levels[span.start : span.stop] = level
        else:
            level = 0
        levels.append(level)
    return levels
