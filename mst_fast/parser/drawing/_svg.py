"""Render trees as one SVG image. It has no ids and no style sheet, which would affect other images on the same page."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from html import escape
from itertools import accumulate, pairwise
from math import ceil
from typing import NamedTuple

from mst_fast._errors import TooLargeError
from mst_fast.parser.conll.escape import escape_unprintable
from mst_fast.parser.drawing.arcs import (
    OUTSIDE_SENTENCE,
    RIGHT_TO_LEFT,
    ZERO_WIDTH,
    Arc,
    Drawable,
    GoldArc,
    assign_levels,
    build_arcs,
    build_gold_arcs,
    find_differing_words,
    summarize_differences,
)

MAX_WORDS = 50_000

# Lengths are in pixels.
FORM_FONT_SIZE = 16
SMALL_FONT_SIZE = 11
MARGIN = 16
WORD_SPACE = 10
LEVEL_HEIGHT = 22
LABEL_HEIGHT = 14
WORDS_HEIGHT = 42  # of the forms and the tags
STEM_OFFSET = 8  # arcs start this far from the head's center, where its incoming arc ends
CORNER_RADIUS = STEM_OFFSET // 2

TEXT_COLOR = "#1f2328"
ARC_COLOR = "#35618f"
NON_PROJECTIVE_COLOR = "#c2410c"
MUTED_COLOR = "#656d76"
BACKGROUND_COLOR = "#fff"
LOW_CONFIDENCE_COLOR = "#ffe9a8"
ERROR_COLOR = "#cf222e"
GOLD = "#1a7f37"

type SentenceWithGold = tuple[Drawable, Sequence[GoldArc] | None]  # a sentence, and any gold tree


class _ArcRegion(NamedTuple):
    """The position and highlighting of one tree's arcs."""

    baseline: int  # the y coordinate at which arcs meet the words
    y_direction: int  # 1 or -1: the direction away from the words
    highlighted_words: set[int] | None  # the words that differ, in a comparison
    highlight_color: str


class _RenderedTree(NamedTuple):
    markup: str
    width: int
    height: int


def svg(sentences: Iterable[Drawable]) -> str:
    """Return a standalone SVG document with the tree of each `Sentence`, one below another.

    Non-projective arcs are dashed, a confidence below 0.8 is shown beside the label, and right-to-left sentences run
    right to left. Above 50,000 words, raise `TooLargeError`. To draw gold trees too, use `mst_fast.parser.show`.
    """
    return svg_beside((sentence, None) for sentence in sentences)


def svg_beside(pairs: Iterable[SentenceWithGold]) -> str:
    """Return an SVG document as `svg` does, with each gold tree below the words."""
    trees = [_render_tree(*pair) for pair in _collect_within_limit(pairs)]
    *tops, height = accumulate((tree.height + MARGIN for tree in trees), initial=MARGIN)
    width = max(tree.width for tree in trees) + 2 * MARGIN
    groups = "".join(
        f'<g transform="translate({MARGIN} {top})">\n{tree.markup}</g>\n' for tree, top in zip(trees, tops)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'font-family="sans-serif" font-size="{SMALL_FONT_SIZE}" text-anchor="middle" direction="ltr">\n'
        f'<rect width="{width}" height="{height}" fill="{BACKGROUND_COLOR}"/>\n{groups}</svg>\n'
    )


def _collect_within_limit(pairs: Iterable[SentenceWithGold]) -> list[SentenceWithGold]:
    """Return the pairs whose sentence has words. Raise an error if there are no words or more than `MAX_WORDS`."""
    collected = []
    word_count = 0
    for sentence, gold in pairs:
        if sentence.words:
            collected.append((sentence, gold))
        word_count += len(sentence.words)
        if word_count > MAX_WORDS:
            raise TooLargeError(
                f"one picture holds at most {MAX_WORDS:,} words; draw fewer sentences, or pick some with --sentence"
            )
    if not word_count:
        raise ValueError("there are no sentences to draw")
    return collected


def _render_tree(sentence: Drawable, gold: Sequence[GoldArc] | None) -> _RenderedTree:
    arcs = list(build_arcs(sentence).values())
    forms = [escape_unprintable(word.form) for word in sentence.words]
    tags = [escape_unprintable(word.upos) for word in sentence.words]
    caption = escape_unprintable(sentence.comment("sent_id") or "")
    directions = [_detect_direction(word.form) for word in sentence.words]
    direction = sum(directions) or _detect_direction("".join(word.form for word in sentence.words)) or 1
    reference_arcs = []
    differing = None
    if gold is not None:
        reference_arcs = list(map(_mark_outside_head, build_gold_arcs(gold).values()))
        differing = find_differing_words(sentence, gold)
        caption = f"{caption} (gold below: {summarize_differences(differing, gold)})".lstrip()

    x_positions = _compute_x_positions(forms, tags, arcs + reference_arcs)
    width = max(x_positions[-1], _estimate_text_width(caption, SMALL_FONT_SIZE))
    if direction < 0:
        x_positions = [width - position for position in x_positions]
    levels = _assign_arc_levels(arcs, len(x_positions))
    reference_levels = _assign_arc_levels(reference_arcs, len(x_positions))
    baseline = _compute_height(levels) + LEVEL_HEIGHT * bool(caption)
    above = _ArcRegion(baseline, -1, differing, ERROR_COLOR)
    below = _ArcRegion(baseline + WORDS_HEIGHT, 1, differing, GOLD)

    elements = [_render_arc(arc, level, x_positions, above) for arc, level in levels.items()]
    elements += [_render_arc(arc, level, x_positions, below) for arc, level in reference_levels.items()]
    if caption:
        x, anchor = (0, "start") if direction > 0 else (width, "end")
        elements.append(_render_text(caption, x, 12, MUTED_COLOR, f' text-anchor="{anchor}"'))
    for word, (form, tag, word_direction) in enumerate(zip(forms, tags, directions), 1):
        # The attribute also mirrors a lone bracket.
        direction_attribute = ' direction="rtl"' if (word_direction or direction) < 0 else ""
        color = ERROR_COLOR if differing and word in differing else TEXT_COLOR
        elements.append(
            _render_text(
                form, x_positions[word], baseline + 19, color, f' font-size="{FORM_FONT_SIZE}"{direction_attribute}'
            )
        )
        if tag != "_":
            elements.append(_render_text(tag, x_positions[word], baseline + 36, MUTED_COLOR))
    return _RenderedTree(
        "".join(elements), width, below.baseline + (_compute_height(reference_levels) if reference_arcs else 0)
    )


def _mark_outside_head(arc: Arc) -> Arc:
    """Make an arc whose head is outside the sentence vertical, like a root arc, with an ellipsis in its label."""
    return arc._replace(head=0, label=f"… {arc.label}") if arc.head == OUTSIDE_SENTENCE else arc


def _compute_height(levels: dict[Arc, int]) -> int:
    return LEVEL_HEIGHT * max(levels.values(), default=0) + LABEL_HEIGHT // 2


def _compute_x_positions(forms: list[str], tags: list[str], arcs: list[Arc]) -> list[int]:
    """Return the x coordinates of the left edge, each word's center and the right edge, spaced to fit all the text."""
    widths = [
        0,
        *(
            max(_estimate_text_width(form, FORM_FONT_SIZE), _estimate_text_width(tag, SMALL_FONT_SIZE))
            for form, tag in zip(forms, tags)
        ),
        0,
    ]
    min_gap_widths = [0] * (len(forms) + 1)
    for arc in arcs:
        if arc.head:
            gap = _get_label_gap(arc)
            min_gap_widths[gap] = max(
                min_gap_widths[gap], _estimate_label_width(arc) + 2 * (STEM_OFFSET + CORNER_RADIUS)
            )
        else:
            widths[arc.dependent] = max(widths[arc.dependent], _estimate_label_width(arc))
    gaps = [
        max(ceil(sum(pair) / 2) + WORD_SPACE, min_width) for pair, min_width in zip(pairwise(widths), min_gap_widths)
    ]
    return list(accumulate(gaps, initial=0))


def _get_label_gap(arc: Arc) -> int:
    """Return the word after which the label goes: next to the dependent, in a gap that no vertical line crosses."""
    return arc.dependent - 1 if arc.head < arc.dependent else arc.dependent


def _assign_arc_levels(arcs: list[Arc], position_count: int) -> dict[Arc, int]:
    """Return each arc's level. Shorter arcs are lower, and root arcs are above all others."""
    spans = {
        arc: range(min(arc.head, arc.dependent), max(arc.head, _get_label_gap(arc) + 1)) for arc in arcs if arc.head
    }
    shortest_first = sorted(spans, key=lambda arc: len(spans[arc]))
    levels = dict(zip(shortest_first, assign_levels((spans[arc] for arc in shortest_first), position_count)))
    return levels | dict.fromkeys((arc for arc in arcs if not arc.head), max(levels.values(), default=0) + 1)


def _render_arc(arc: Arc, level: int, x_positions: list[int], region: _ArcRegion) -> str:
    baseline, y_direction = region.baseline, region.y_direction
    top = baseline + y_direction * LEVEL_HEIGHT * level
    end = label_x = x_positions[arc.dependent]
    path = f"M{end} {top}"
    if arc.head:
        gap = _get_label_gap(arc)
        label_x = (x_positions[gap] + x_positions[gap + 1]) // 2
        start = x_positions[arc.head] + (STEM_OFFSET if label_x > x_positions[arc.head] else -STEM_OFFSET)
        corner_dx = CORNER_RADIUS if end > start else -CORNER_RADIUS
        corner_dy = y_direction * CORNER_RADIUS
        path = (
            f"M{start} {baseline}V{top - corner_dy}q0 {corner_dy} {corner_dx} {corner_dy}"
            f"H{end - corner_dx}q{corner_dx} 0 {corner_dx} {-corner_dy}"
        )
    color = NON_PROJECTIVE_COLOR if arc.is_non_projective else ARC_COLOR
    stroke_attributes = ' stroke-dasharray="5 3"' if arc.is_non_projective else ""
    if region.highlighted_words is not None:
        color = region.highlight_color if arc.dependent in region.highlighted_words else MUTED_COLOR
        # A thicker line, for color-blind readers.
        stroke_attributes += ' stroke-width="2"' * (arc.dependent in region.highlighted_words)
    width = _estimate_label_width(arc)
    return (
        f'<path d="{path}V{baseline + y_direction * 6}" fill="none" stroke="{color}"{stroke_attributes}/>'
        f'<path d="M{end} {baseline}l-3 {y_direction * 7}h6z" fill="{color}"/>'
        f'<rect x="{label_x - width // 2}" y="{top - LABEL_HEIGHT // 2}" width="{width}" height="{LABEL_HEIGHT}" '
        f'rx="3" fill="{LOW_CONFIDENCE_COLOR if arc.is_low_confidence else BACKGROUND_COLOR}"/>'
        f"{_render_text(arc.label, label_x, top + 4, color)}"
    )


def _render_text(content: str, x: int, y: int, color: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}" fill="{color}"{attributes}>{escape(content, quote=False)}</text>\n'


def _detect_direction(text: str) -> int:
    """Return 1 if most letters are left-to-right, -1 if most are right-to-left, and otherwise 0."""
    balance = sum(
        (bidi_class == "L") - (bidi_class in RIGHT_TO_LEFT) for bidi_class in map(unicodedata.bidirectional, text)
    )
    return (balance > 0) - (balance < 0)


def _estimate_label_width(arc: Arc) -> int:
    return _estimate_text_width(arc.label, SMALL_FONT_SIZE) + 4


def _estimate_text_width(text: str, font_size: int) -> int:
    return ceil(font_size * sum(map(_estimate_em_width, text)))


@lru_cache(4096)
def _estimate_em_width(character: str) -> float:
    """Return a character's width in ems, overestimated because the viewer selects the font."""
    base = unicodedata.normalize("NFD", character)[0]
    if unicodedata.category(base) in ZERO_WIDTH:
        return 0
    if base in " !'(),-./:;I[]fijlrt|":
        return 0.42
    if base >= "\N{DEVANAGARI SIGN INVERTED CANDRABINDU}":  # Indic and East Asian scripts, symbols and emoji
        return 1.25 if unicodedata.category(base) == "So" else 1.1
    if base in "#%&+<=>@MW^mw~ÆŒæœЖМФШЩЫЮЉЊжмфшщыюљњسشصض":
        return 1.05
    return 0.8 if base.isupper() else 0.65
