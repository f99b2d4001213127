"""Render a tree as text: one word per line, and one vertical lane per head in the left margin."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

from mst_fast.parser.conll.escape import escape_unprintable
from mst_fast.parser.drawing.arcs import (
    OUTSIDE_SENTENCE,
    RIGHT_TO_LEFT,
    UNKNOWN,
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

MAX_LANES = 32  # otherwise the margin's size could be quadratic in the sentence length
MAX_COLUMN_WIDTH = 24  # a longer value shifts only its own line
_MIRRORED = str.maketrans("╭├╰►", "╮┤╯◄")


def text(sentence: Drawable, gold: Sequence[GoldArc] | None = None) -> str:
    """Return a `Sentence` drawn for a terminal, one word per line, with its id, form, UPOS, head and label.

    Non-projective arcs are dashed, and a confidence below 0.8 is shown beside the label. `gold` has a head and a label
    for each word, which are drawn on the right; `mst_fast.parser.show` finds them in a gold file.

    >>> from mst_fast.parser import Sentence
    >>> print(text(Sentence.from_words([{"form": "Dogs", "head": 2, "deprel": "nsubj"}, {"form": "bark", "head": 0}])))
      ╭─► 1  Dogs  _  2  nsubj
    ●─┴─► 2  bark  _  0  _
    """
    arcs = build_arcs(sentence)
    lines = [
        f"# {key} = {_isolate_bidi(escape_unprintable(value))}"
        for key in ("sent_id", "text")
        if (value := sentence.comment(key))
    ]
    rows = [
        (
            str(word.id),
            escape_unprintable(word.form),
            escape_unprintable(word.upos),
            str(arcs[word.id].head) if word.id in arcs else "_",
            arcs[word.id].label if word.id in arcs else escape_unprintable(word.deprel),
        )
        for word in sentence.words
    ]
    columns = [_pad_column(column) for column in zip(*rows)]
    gold_margins = [""] * len(rows)
    if gold is not None:
        differing = find_differing_words(sentence, gold)
        lines.append(f"# gold on the right: {summarize_differences(differing, gold)}")
        columns += map(_pad_column, zip(*_format_gold_rows(gold, differing)))
        gold_margins = [
            margin[::-1].translate(_MIRRORED) for margin in _render_margin(build_gold_arcs(gold), len(rows))
        ]
    for margin, gold_margin, *cells in zip(_render_margin(arcs, len(rows)), gold_margins, *columns):
        lines.append(f"{margin} {'  '.join(cells)} {gold_margin}".rstrip())
    return "\n".join(lines)


def _format_gold_rows(gold: Sequence[GoldArc], differing: set[int]) -> list[tuple[str, str, str]]:
    placeholders = {UNKNOWN: "_", OUTSIDE_SENTENCE: "?"}
    return [
        (
            "≠" if word in differing else " ",
            placeholders.get(gold_arc.head, str(gold_arc.head)),
            escape_unprintable(gold_arc.label),
        )
        for word, gold_arc in enumerate(gold, 1)
    ]


def _render_margin(arcs: dict[int, Arc], word_count: int) -> list[str]:
    """Return the box-drawing characters that show `arcs` to the left of each word's line."""
    spans = _compute_lane_spans(arcs)
    lanes = dict(zip(spans, assign_levels(spans.values(), word_count + 1, MAX_LANES)))
    outer_lane = max(lanes.values(), default=0) + 1
    rows = [[" "] * (2 * outer_lane + 1) for _ in range(word_count + 1)]  # right to left, with lane n in column 2n
    lane_words: dict[int, list[int]] = {}

    for word, arc in arcs.items():
        lane = lanes.get(arc.head, 0)
        if lane > lanes.get(word, 0):
            lane_words.setdefault(arc.head, [arc.head]).append(word)
        else:  # the root, or an arc that has no lane, comes from outside the sentence or closes a cycle
            lane = outer_lane
            rows[word][-1] = "…" if arc.head else "●"
        rows[word][: 2 * lane] = "►" + ("╌" if arc.is_non_projective else "─") * (2 * lane - 1)
    for head in lane_words.keys() - arcs.keys():
        rows[head][: 2 * lanes[head]] = "──" * lanes[head]

    for head, words in lane_words.items():
        column = 2 * lanes[head]
        first, last = min(words), max(words)
        for row in rows[first:last]:
            row[column] = "│"  # unbroken where it crosses an arc, so that a crossing is never read as a junction
        for word in words:
            junctions = "┬┼┴" if word == head and head in arcs else "╭├╰"
            rows[word][column] = junctions[0 if word == first else 2 if word == last else 1]
    return ["".join(reversed(row)) for row in rows[1:]]


def _compute_lane_spans(arcs: dict[int, Arc]) -> dict[int, range]:
    """Return the lines that each head's lane covers, dependents before heads so that a head's lane is further out."""
    words_by_head: dict[int, list[int]] = {}
    for arc in arcs.values():
        if arc.head not in (0, OUTSIDE_SENTENCE, arc.dependent):
            words_by_head.setdefault(arc.head, [arc.head]).append(arc.dependent)
    pending_child_counts = Counter(arcs[word].head for word in words_by_head if word in arcs)
    order = [head for head in words_by_head if not pending_child_counts[head]]
    for word in order:
        if word in arcs and (head := arcs[word].head) > 0:
            pending_child_counts[head] -= 1
            if not pending_child_counts[head]:
                order.append(head)
    on_cycles = [head for head in words_by_head if pending_child_counts[head]]
    return {head: range(min(words_by_head[head]), max(words_by_head[head]) + 1) for head in order + on_cycles}


def _pad_column(column: tuple[str, ...]) -> list[str]:
    widths = [sum(map(_get_display_width, value)) for value in column]
    column_width = min(max(widths), MAX_COLUMN_WIDTH)
    return [_isolate_bidi(value) + " " * (column_width - width) for value, width in zip(column, widths)]


def _get_display_width(character: str) -> int:
    if unicodedata.category(character) in ZERO_WIDTH:
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1


def _isolate_bidi(value: str) -> str:
    """Wrap right-to-left text in a Unicode isolate, so that it does not reorder the adjacent columns.

    The trailing left-to-right mark is for terminals that do not support isolates.
    """
    if any(unicodedata.bidirectional(character) in (*RIGHT_TO_LEFT, "AN") for character in value):
        return f"\N{FIRST STRONG ISOLATE}{value}\N{POP DIRECTIONAL ISOLATE}\N{LEFT-TO-RIGHT MARK}"
    return value
