"""Reads the scores of a tree's parts, which are its arcs and siblings, and writes their gradients."""

from typing import NamedTuple

import triton
import triton.language as tl

from mst_fast.torch.backends.triton.config import (
    ENTROPY,
    EXPECTATION,
    HESSIAN_PRODUCT,
    KL_DIVERGENCE,
    OTHER_ARCS,
)
from mst_fast.torch.backends.triton.semiring import (
    NEGATIVE_INFINITY,
    Chart,
    Element,
    compute_exp,
    get_address,
    load_element,
    multiply,
    offset_pointer,
    store_element,
)

# Finite scores below this are raised to it, so that no sum overflows. A tree that needs one exceeds `max_magnitude`.
MASK_FLOOR = tl.constexpr(-(2.0**50))
# While the log partition of the shifted scores is above half of this, a part with a lower log weight has probability 0.
MASK_THRESHOLD = tl.constexpr(-(2.0**29))
_MAX_SIBLING_SCORE = tl.constexpr(2.0**19)  # so that a tree's siblings cannot offset MASK_THRESHOLD
_INFINITY = tl.constexpr(float("inf"))
_ARC_TILE_SIZE = tl.constexpr(1024)


class StridedScores(NamedTuple):
    """One sentence's `[dependent, head]` or `[dependent, head, sibling]` input."""

    data: tl.tensor
    dependent_stride: tl.tensor
    head_stride: tl.tensor
    sibling_stride: tl.tensor


class HeadArray(NamedTuple):
    """One sentence's contiguous int64 heads, or an absent argument."""

    data: tl.tensor
    is_present: tl.tensor


class Sentence(NamedTuple):
    """The inputs that define one distribution, and the limit of the results that are accepted as accurate."""

    arcs: StridedScores
    siblings: StridedScores
    other_arcs: StridedScores  # a direction, or the second distribution's scores
    other_siblings: StridedScores
    known_heads: HeadArray
    length: tl.tensor
    single_root: tl.tensor
    max_magnitude: tl.tensor  # of a log weight that affects the result


class Gradients(NamedTuple):
    """Pointers to one sentence's contiguous gradients, and the flags that enable them."""

    arcs: tl.tensor
    siblings: tl.tensor
    is_present: tl.tensor


class ArcSummary(NamedTuple):
    """The scalars that `load_arcs` computes."""

    shift_total: tl.tensor  # NaN if a score or a known head is invalid
    shift_magnitude: tl.tensor  # the sum of the absolute values of the terms of `shift_total`
    is_complete: tl.tensor  # whether every head is known


@triton.jit
def load_scores(
    scores: StridedScores, dependent: tl.tensor, head: tl.tensor, sibling: tl.tensor, mask: tl.tensor
) -> tl.tensor:
    """Load scores as float64, with -inf where `mask` is false."""
    column_offset = head * scores.head_stride + sibling * scores.sibling_stride
    address = offset_pointer(scores.data, dependent * scores.dependent_stride, column_offset)
    return tl.load(address, mask, NEGATIVE_INFINITY).to(tl.float64)


@triton.jit
def _apply_mask_floor(scores: tl.tensor, is_forbidden: tl.tensor) -> tl.tensor:
    return tl.where(is_forbidden, NEGATIVE_INFINITY, tl.where(scores < MASK_FLOOR, MASK_FLOOR, scores))


@triton.jit
def _make_part(sentence: Sentence, log_weight: tl.tensor, other: tl.tensor, config: tl.constexpr) -> Element:
    """Pair a part's `log_weight` with the direction along which `config.quantity` differentiates it.

    A direction that is not finite, or for KL too large, is ignored on a masked part and otherwise fails the sentence.
    """
    if config.quantity == ENTROPY:
        direction = log_weight
    elif config.quantity == KL_DIVERGENCE:
        direction = log_weight - other
    else:
        direction = other
    is_usable = (tl.abs(direction) < _INFINITY) & (log_weight > NEGATIVE_INFINITY)
    if config.quantity == KL_DIVERGENCE:
        is_usable = is_usable & (direction <= sentence.max_magnitude)
    return Element(log_weight, tl.where(is_usable, direction, tl.where(log_weight < MASK_THRESHOLD, 0.0, float("nan"))))


@triton.jit
def load_event_heads(sentence: Sentence, heads: HeadArray, word: tl.tensor) -> tl.tensor:
    """Return each word's required head or -1. An impossible one is replaced by a self-loop, which no tree contains."""
    is_word = (word >= 1) & (word <= sentence.length)
    known = tl.load(sentence.known_heads.data + word, is_word & sentence.known_heads.is_present, -1)
    head = tl.load(heads.data + word, is_word & heads.is_present, -1)
    is_impossible = (head > sentence.length) | ((known >= 0) & (head != known))
    return tl.where((head < 0) | (known > sentence.length), known, tl.where(is_impossible, word, head))


@triton.jit
def load_arcs(
    sentence: Sentence,
    heads: HeadArray,
    chart: Chart,
    shifts: tl.tensor,
    subtracts_shifts: tl.tensor,
    config: tl.constexpr,
) -> ArcSummary:
    """Fill `config.arc_plane` with the scores of the arcs that `heads` allows, each minus the maximum of its row.

    The row maxima are the shifts. They are stored at the pointer `shifts` unless `heads` is present. If
    `subtracts_shifts`, the stored ones are subtracted from them word by word, so that shared masks cancel exactly.
    """
    row_count: tl.constexpr = _ARC_TILE_SIZE // config.node_capacity
    head = tl.arange(0, config.node_capacity)[None, :]
    shift_totals = tl.full((row_count, 1), 0, tl.float64)
    shift_magnitudes = tl.full((row_count, 1), 0, tl.float64)
    unknown_counts = tl.full((row_count, 1), 0, tl.int32)
    for first_node in range(0, sentence.length + 1, row_count):
        dependent = first_node + tl.arange(0, row_count)[:, None]
        is_word = (dependent >= 1) & (dependent <= sentence.length)
        is_arc = is_word & (head <= sentence.length) & (head != dependent)
        scores = load_scores(sentence.arcs, dependent, head, 0, is_arc)
        required_head = load_event_heads(sentence, heads, dependent)
        is_invalid = ~(scores < _INFINITY) | (required_head > sentence.length)
        scores = tl.where((required_head < 0) | (required_head == head), scores, NEGATIVE_INFINITY)
        shift = tl.max(tl.where(is_invalid, _INFINITY, scores), 1, keep_dims=True)
        log_weight = _apply_mask_floor(scores - shift, scores == NEGATIVE_INFINITY)

        other = tl.full(log_weight.shape, 0, tl.float64)
        if config.quantity == KL_DIVERGENCE:
            other = tl.load(get_address(chart, OTHER_ARCS, dependent, head), is_arc, 0.0)
        elif config.quantity == HESSIAN_PRODUCT:
            other = load_scores(sentence.other_arcs, dependent, head, 0, is_arc)
        arcs = _make_part(sentence, log_weight, other, config)
        is_node_pair = (dependent <= sentence.length) & (head <= sentence.length)
        store_element(chart, config.arc_plane, dependent, head, arcs, is_node_pair, config)

        shift = tl.where(is_word, tl.where(shift < _INFINITY, shift, float("nan")), 0.0)
        tl.store(shifts + dependent, shift, is_word & ~heads.is_present)
        shift -= tl.load(shifts + dependent, is_word & subtracts_shifts, 0.0)
        shift_totals += shift
        shift_magnitudes += tl.abs(shift)
        unknown_counts += (is_word & (required_head < 0)).to(tl.int32)
    tl.debug_barrier()
    return ArcSummary(tl.sum(shift_totals), tl.sum(shift_magnitudes), tl.sum(unknown_counts) == 0)


@triton.jit
def load_sibling_parts(
    sentence: Sentence, dependent: tl.tensor, head: tl.tensor, sibling: tl.tensor, mask: tl.tensor, config: tl.constexpr
) -> Element:
    """Load sibling scores, which are not shifted. One that is invalid, or too large for accurate sums, becomes NaN."""
    mask = mask & (dependent != 0) & ((head != 0) | ~sentence.single_root)
    scores = load_scores(sentence.siblings, dependent, head, sibling, mask)
    log_weight = _apply_mask_floor(scores, scores == NEGATIVE_INFINITY)
    is_accurate = scores <= sentence.max_magnitude * (1 / 256)
    if config.quantity == KL_DIVERGENCE or config.quantity == HESSIAN_PRODUCT:
        is_accurate = is_accurate & (scores <= _MAX_SIBLING_SCORE)
    log_weight = tl.where(is_accurate, log_weight, float("nan"))
    other = tl.full(log_weight.shape, 0, tl.float64)
    if config.has_other_siblings:
        other = load_scores(sentence.other_siblings, dependent, head, sibling, mask)
    return _make_part(sentence, log_weight, other, config)


@triton.jit
def add_to_gradient(address: tl.tensor, values: tl.tensor, mask: tl.tensor) -> None:
    """Add `values` without waiting for memory. A barrier separates additions to one address, so results repeat."""
    tl.atomic_add(address, values.to(address.dtype.element_ty), mask, sem="relaxed", scope="cta")


@triton.jit
def _get_gradient_term(marginals: Element, sign: tl.tensor, config: tl.constexpr) -> tl.tensor:
    """Return the signed probabilities or, under EXPECTATION, their signed derivatives."""
    term = sign * compute_exp(marginals.log_weight, config)
    if config.semiring == EXPECTATION:
        term = term * marginals.payload
    return term


class GradientWriter(NamedTuple):
    """The destinations of one outside pass."""

    gradients: Gradients
    sign: tl.tensor
    other_gradients: Gradients  # those of a KL divergence's second distribution, from which marginals are subtracted


@triton.jit
def write_sibling_gradients(
    writer: GradientWriter, offset: tl.tensor, marginals: Element, mask: tl.tensor, config: tl.constexpr
) -> None:
    term = _get_gradient_term(marginals, writer.sign, config)
    add_to_gradient(writer.gradients.siblings + offset, term, mask & writer.gradients.is_present)
    if config.quantity == KL_DIVERGENCE and config.has_other_siblings:
        other = writer.other_gradients
        add_to_gradient(other.siblings + offset, -compute_exp(marginals.log_weight, config), mask & other.is_present)


@triton.jit
def swap_with_first_word(node: tl.tensor, word: tl.tensor) -> tl.tensor:
    """Apply the transposition of the indices 1 and `word` to `node`."""
    return tl.where(node == 1, word, tl.where(node == word, 1, node))


@triton.jit
def write_arc_gradients(
    writer: GradientWriter,
    chart: Chart,
    length: tl.tensor,
    inside_plane: tl.constexpr,
    outside_plane: tl.constexpr,
    swapped_word: tl.tensor,
    config: tl.constexpr,
) -> None:
    """Write the arc marginals, which are the products of two `[dependent, head]` planes.

    In `outside_plane`, the indices 1 and `swapped_word` are exchanged.
    """
    row_count: tl.constexpr = _ARC_TILE_SIZE // config.node_capacity
    head = tl.arange(0, config.node_capacity)[None, :]
    for first_word in range(1, length + 1, row_count):
        dependent = first_word + tl.arange(0, row_count)[:, None]
        is_arc = (dependent <= length) & (head <= length) & (head != dependent)
        outside_row = swap_with_first_word(dependent, swapped_word)
        outside_column = swap_with_first_word(head, swapped_word)
        marginals = multiply(
            load_element(chart, inside_plane, dependent, head, is_arc, config),
            load_element(chart, outside_plane, outside_row, outside_column, is_arc, config),
        )
        offset = dependent * chart.node_count + head
        term = _get_gradient_term(marginals, writer.sign, config)
        add_to_gradient(writer.gradients.arcs + offset, term, is_arc & writer.gradients.is_present)
        if config.quantity == KL_DIVERGENCE:
            other = writer.other_gradients
            add_to_gradient(other.arcs + offset, -compute_exp(marginals.log_weight, config), is_arc & other.is_present)
    tl.debug_barrier()
