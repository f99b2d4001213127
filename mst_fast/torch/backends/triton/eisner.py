"""Eisner's algorithm (1996) for projective trees, with optional sibling scores (McDonald and Pereira 2006).

A span is indexed by its `head` and its other `end`, in either direction, and `step` is +1 or -1, from head to end:

    facing[head, end]     = sum over split of complete[head, split] * complete[end, split + step]
    incomplete[head, end] = arc[end, head] * interior[head, end]
    complete[head, end]   = sum over split of incomplete[head, split] * complete[split, end]

The interior of an arc is `facing[head, end]` at first order. With siblings it is

    complete[end, head + step]
    + sum over split of incomplete[head, split] * facing[end, split] * sibling[end, head, split]

A tile has a row for each span of one width, and a lane for each of several terms. The outside pass gathers in the same
way, so no two threads add to one element, and each width needs a single barrier.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from mst_fast.torch.backends.triton.config import SHARED_PLANE_COUNT
from mst_fast.torch.backends.triton.parts import (
    GradientWriter,
    Sentence,
    load_sibling_parts,
    write_arc_gradients,
    write_sibling_gradients,
)
from mst_fast.torch.backends.triton.semiring import (
    Chart,
    Element,
    accumulate,
    get_address,
    invert,
    keep_where,
    load_element,
    make_accumulator,
    make_mask,
    make_one,
    multiply,
    reduce_lanes,
    select,
    store_element,
    store_with_transpose,
)

# Planes are [head, end]. The suffix _T marks a transpose.
COMPLETE = tl.constexpr(SHARED_PLANE_COUNT)
COMPLETE_T = tl.constexpr(SHARED_PLANE_COUNT + 1)
INCOMPLETE = tl.constexpr(SHARED_PLANE_COUNT + 2)
INCOMPLETE_T = tl.constexpr(SHARED_PLANE_COUNT + 3)
FACING = tl.constexpr(SHARED_PLANE_COUNT + 4)
INSIDE_PLANE_COUNT = SHARED_PLANE_COUNT + 5
OUTSIDE_COMPLETE = tl.constexpr(INSIDE_PLANE_COUNT)
OUTSIDE_COMPLETE_T = tl.constexpr(INSIDE_PLANE_COUNT + 1)
OUTSIDE_FACING = tl.constexpr(INSIDE_PLANE_COUNT + 2)
OUTSIDE_FACING_T = tl.constexpr(INSIDE_PLANE_COUNT + 3)
OUTSIDE_INCOMPLETE_T = tl.constexpr(INSIDE_PLANE_COUNT + 4)
FIRST_ORDER_PLANE_COUNT = INSIDE_PLANE_COUNT + 5
OUTSIDE_INTERIOR = tl.constexpr(FIRST_ORDER_PLANE_COUNT)
OUTSIDE_INTERIOR_T = tl.constexpr(FIRST_ORDER_PLANE_COUNT + 1)
SIBLING_PLANE_COUNT = FIRST_ORDER_PLANE_COUNT + 2


class Spans(NamedTuple):
    """A tile's spans of one width. Each field has shape [rows, 1]."""

    head: tl.tensor
    end: tl.tensor
    start: tl.tensor  # the smaller of `head` and `end`
    step: tl.tensor
    exists: tl.tensor  # false in the rows after the last span


@triton.jit
def _list_spans(first_row: tl.tensor, width: tl.tensor, length: tl.tensor, config: tl.constexpr) -> Spans:
    row = first_row + tl.arange(0, config.row_count)[:, None]
    start = row >> 1
    is_leftward = row & 1
    head = start + is_leftward * width
    step = 1 - 2 * is_leftward
    return Spans(head, head + step * width, start, step, start + width <= length)


@triton.jit
def _is_allowed_complete(sentence: Sentence, spans: Spans) -> tl.tensor:
    """A single root has one dependent, so its only complete span is the whole sentence."""
    return ~sentence.single_root | (spans.head != 0) | (spans.end == sentence.length)


@triton.jit
def _load_sibling_terms(
    sentence: Sentence, chart: Chart, spans: Spans, split: tl.tensor, mask: tl.tensor, config: tl.constexpr
) -> Element:
    """Return the terms of the interior in which `split` is the previous dependent of `spans.head`."""
    earlier_arc = load_element(chart, INCOMPLETE, spans.head, split, mask, config)
    between = load_element(chart, FACING, spans.end, split, mask, config)
    sibling = load_sibling_parts(sentence, spans.end, spans.head, split, mask, config)
    return multiply(multiply(earlier_arc, between), sibling)


@triton.jit
def _fill_inside(sentence: Sentence, chart: Chart, spans: Spans, width: tl.tensor, config: tl.constexpr) -> None:
    head, end, start, step, exists = spans
    lane = tl.arange(0, config.lane_count)[None, :]
    arc = load_element(chart, config.arc_plane, end, head, exists, config)
    facing_sums = make_accumulator(config)
    complete_sums = make_accumulator(config)
    interior_sums = make_accumulator(config)
    if config.has_siblings:
        first_child = load_element(chart, COMPLETE, end, head + step, exists, config)
        interior_sums = accumulate(interior_sums, keep_where(lane == 0, first_child), head, config)

    for first_offset in range(0, width, config.lane_count):
        offset = first_offset + lane
        split = start + (step < 0).to(tl.int32) + offset  # from `head` to the node before `end`, in ascending order
        is_split = exists & (offset < width)
        is_between = is_split & (split != head)
        near_half = load_element(chart, COMPLETE, head, split, is_split, config)
        far_half = load_element(chart, COMPLETE, end, split + step, is_split, config)
        facing_sums = accumulate(facing_sums, multiply(near_half, far_half), split, config)
        last_arc = load_element(chart, INCOMPLETE, head, split, is_between, config)
        remainder = load_element(chart, COMPLETE_T, end, split, is_between, config)
        complete_sums = accumulate(complete_sums, multiply(last_arc, remainder), split, config)
        if config.has_siblings:
            terms = _load_sibling_terms(sentence, chart, spans, split, is_between, config)
            interior_sums = accumulate(interior_sums, terms, split, config)

    interior = reduce_lanes(facing_sums, config)
    if config.has_siblings:
        store_element(chart, FACING, head, end, interior, exists, config)
        interior = reduce_lanes(interior_sums, config)
    incomplete = multiply(arc, interior)
    store_with_transpose(chart, INCOMPLETE, head, end, incomplete, exists, config)
    complete = reduce_lanes(accumulate(complete_sums, keep_where(lane == 0, incomplete), end, config), config)
    complete = keep_where(_is_allowed_complete(sentence, spans), complete)
    store_with_transpose(chart, COMPLETE, head, end, complete, exists, config)


@triton.jit
def run_inside(sentence: Sentence, chart: Chart, config: tl.constexpr) -> Element:
    """Fill the inside planes from `config.arc_plane`, and return the scalar sum over all trees."""
    length = sentence.length
    node = tl.arange(0, config.node_capacity)
    store_with_transpose(chart, COMPLETE, node, node, make_one(), node <= length, config)
    tl.debug_barrier()
    for width in range(1, length + 1):
        for first_row in range(0, 2 * (length + 1 - width), config.row_count):
            _fill_inside(sentence, chart, _list_spans(first_row, width, length, config), width, config)
        tl.debug_barrier()
    return load_element(chart, COMPLETE, 0, length, length >= 0, config)


@triton.jit
def _fill_outside(
    sentence: Sentence, chart: Chart, spans: Spans, width: tl.tensor, total: Element, config: tl.constexpr
) -> Element:
    """Fill the outside planes at `spans`, relative to `total`, and return the outside weights of their interiors."""
    head, end, start, step, exists = spans
    lane = tl.arange(0, config.lane_count)[None, :]
    outer_count = sentence.length - width
    arc = load_element(chart, config.arc_plane, end, head, exists, config)
    complete_sums = make_accumulator(config)
    incomplete_sums = make_accumulator(config)
    facing_sums = make_accumulator(config)
    if config.has_siblings:  # `head` may be the first dependent of the node after `end`
        has_next = exists & (end + step >= 0) & (end + step <= sentence.length)
        as_first_child = load_element(chart, OUTSIDE_INTERIOR_T, head, end + step, has_next, config)
        complete_sums = accumulate(complete_sums, keep_where(lane == 0, as_first_child), 0, config)

    # A parent span extends this one to a `node` outside it: either beyond its end, or behind its head.
    for first_offset in range(0, outer_count, config.lane_count):
        offset = first_offset + lane
        node = tl.where(offset < start, offset, offset + width + 1)
        is_node = exists & (offset < outer_count)
        is_beyond = is_node & ((node > start) == (step > 0))
        is_behind = is_node & ~is_beyond

        far_half = load_element(chart, COMPLETE_T, end + step, node, is_beyond, config)
        arc_to_head = load_element(chart, INCOMPLETE_T, head, node, is_behind, config)
        parent_plane = tl.where(is_beyond, OUTSIDE_FACING, OUTSIDE_COMPLETE_T)
        parent = load_element(chart, parent_plane, tl.where(is_beyond, head, end), node, is_node, config)
        complete_sums = accumulate(complete_sums, multiply(parent, select(is_beyond, far_half, arc_to_head)), 0, config)
        parent = load_element(chart, OUTSIDE_FACING_T, head, node, is_beyond, config)
        complete_sums = accumulate(complete_sums, multiply(parent, far_half), 0, config)

        parent = load_element(chart, OUTSIDE_COMPLETE, head, node, is_beyond, config)
        remainder = load_element(chart, COMPLETE, end, node, is_beyond, config)
        incomplete_sums = accumulate(incomplete_sums, multiply(parent, remainder), 0, config)

        if config.has_siblings:
            # Beyond, `end` is the sibling of `node` under `head`. Behind, `head` is the sibling of `end` under `node`.
            parent_head = tl.where(is_beyond, head, node)
            parent_end = tl.where(is_beyond, node, end)
            sibling = load_sibling_parts(
                sentence, parent_end, parent_head, tl.where(is_beyond, end, head), is_node, config
            )
            parent_plane = tl.where(is_beyond, OUTSIDE_INTERIOR, OUTSIDE_INTERIOR_T)
            parent = load_element(chart, parent_plane, tl.where(is_beyond, head, end), node, is_node, config)
            parent = multiply(parent, sibling)
            between = load_element(chart, FACING, end, node, is_beyond, config)
            incomplete_sums = accumulate(incomplete_sums, multiply(parent, between), 0, config)
            facing_sums = accumulate(facing_sums, multiply(parent, arc_to_head), 0, config)

    complete = select((head == 0) & make_mask(outer_count == 0), invert(total), reduce_lanes(complete_sums, config))
    complete = keep_where(_is_allowed_complete(sentence, spans), complete)
    store_with_transpose(chart, OUTSIDE_COMPLETE, head, end, complete, exists, config)
    incomplete = reduce_lanes(accumulate(incomplete_sums, keep_where(lane == 0, complete), 0, config), config)
    store_element(chart, OUTSIDE_INCOMPLETE_T, end, head, incomplete, exists, config)
    interior = multiply(incomplete, arc)
    facing = interior
    if config.has_siblings:
        store_with_transpose(chart, OUTSIDE_INTERIOR, head, end, interior, exists, config)
        facing = reduce_lanes(facing_sums, config)
    store_with_transpose(chart, OUTSIDE_FACING, head, end, facing, exists, config)
    return interior


@triton.jit
def _write_sibling_marginals(
    sentence: Sentence,
    chart: Chart,
    spans: Spans,
    width: tl.tensor,
    outside_interior: Element,
    writer: GradientWriter,
    config: tl.constexpr,
) -> None:
    for first_offset in range(1, width, config.lane_count):
        offset = first_offset + tl.arange(0, config.lane_count)[None, :]
        split = spans.start + offset
        is_between = spans.exists & (offset < width)
        marginals = multiply(outside_interior, _load_sibling_terms(sentence, chart, spans, split, is_between, config))
        cube_offset = (spans.end * chart.node_count + spans.head) * chart.node_count + split
        write_sibling_gradients(writer, cube_offset, marginals, is_between, config)


@triton.jit
def run_outside(sentence: Sentence, chart: Chart, total: Element, writer: GradientWriter, config: tl.constexpr) -> None:
    """Write the marginals of all parts, after `run_inside` has returned `total`."""
    length = sentence.length
    for outer_count in range(length):
        width = length - outer_count
        for first_row in range(0, 2 * (outer_count + 1), config.row_count):
            spans = _list_spans(first_row, width, length, config)
            outside_interior = _fill_outside(sentence, chart, spans, width, total, config)
            if config.has_siblings:
                _write_sibling_marginals(sentence, chart, spans, width, outside_interior, writer, config)
        tl.debug_barrier()
    write_arc_gradients(writer, chart, length, INCOMPLETE_T, OUTSIDE_INCOMPLETE_T, 1, config)


@triton.jit
def trace_heads(chart: Chart, length: tl.tensor, config: tl.constexpr) -> tl.tensor:
    """Return the heads of the best tree, with shape [node_capacity], from the backpointers of a VITERBI chart.

    Each word descends on its own, from the whole sentence through the spans that contain it, until a span attaches it.
    """
    word = tl.arange(0, config.node_capacity)
    heads = tl.full(word.shape, -1, tl.int32)
    plane = tl.full(word.shape, COMPLETE, tl.int32)
    head = tl.full(word.shape, 0, tl.int32)
    end = head + length
    is_active = (word >= 1) & (word <= length)
    while tl.max(is_active.to(tl.int32)) > 0:
        split = tl.load(get_address(chart, plane, head, end) + chart.payload_offset, is_active, 0.0).to(tl.int32)
        step = tl.where(end > head, 1, -1)
        is_near = (word - split) * step <= 0
        is_facing = (plane == FACING) if config.has_siblings else (plane == INCOMPLETE)
        is_attached = is_active & ~is_facing & (word == split)
        heads = tl.where(is_attached, head, heads)
        is_active = is_active & ~is_attached

        has_facing_halves = is_facing | ((plane == INCOMPLETE) & (split == head))  # or has a first dependent
        near_plane = tl.where(is_facing, COMPLETE, INCOMPLETE)
        far_plane = tl.where(has_facing_halves | (plane == COMPLETE), COMPLETE, FACING)
        far_head = tl.where(has_facing_halves, end, split)
        far_end = tl.where(has_facing_halves, split + step, end)
        plane = tl.where(is_near, near_plane, far_plane)
        head = tl.where(is_near, head, far_head)
        end = tl.where(is_near, split, far_end)
    return heads
