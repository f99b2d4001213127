"""Semiring arithmetic on tiles, in terms of which each recurrence is written once.

Log weights are added and compared in float64, so their absolute error does not grow with the scale of the scores.
Exponentials and logarithms, which take most of the time, see only differences and run in float32 unless `is_double`.
A NaN term makes every sum that contains it NaN, which is how a kernel detects an invalid score.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from mst_fast.torch.backends.triton.config import EXPECTATION, VITERBI

NEGATIVE_INFINITY = tl.constexpr(float("-inf"))
_EMPTY_MAXIMUM = tl.constexpr(-(2.0**100))  # finite, so that subtracting it from -inf is not NaN
_NO_BACKPOINTER = tl.constexpr(2.0**20)


class Element(NamedTuple):
    """A tile of semiring elements."""

    log_weight: tl.tensor
    payload: tl.tensor  # EXPECTATION: the derivative of `log_weight`. VITERBI: a backpointer. LOG: unused.


class Accumulator(NamedTuple):
    """Partial sums of shape [rows, lanes], by the online algorithm that needs one exponential per term."""

    maximum: tl.tensor
    total: tl.tensor  # the sum of exp(log_weight - maximum)
    payload: tl.tensor  # EXPECTATION: the same sum, weighted by the payloads. VITERBI: the argmax.


class Chart(NamedTuple):
    """One sentence's planes of elements."""

    data: tl.tensor  # a pointer to float64
    node_count: tl.tensor  # N, padding included
    payload_offset: tl.tensor  # from an element's log weight to its payload


@triton.jit
def to_working_precision(values: tl.tensor, config: tl.constexpr) -> tl.tensor:
    return values.to(tl.float64 if config.is_double else tl.float32)


@triton.jit
def compute_exp(values: tl.tensor, config: tl.constexpr) -> tl.tensor:
    return tl.exp(to_working_precision(values, config))


@triton.jit
def compute_log(values: tl.tensor, config: tl.constexpr) -> tl.tensor:
    return tl.log(to_working_precision(values, config)).to(tl.float64)


@triton.jit
def is_nan(values: tl.tensor) -> tl.tensor:
    return values != values


@triton.jit
def make_mask(condition: tl.tensor) -> tl.tensor:
    """Return a scalar `condition` that can be broadcast. The interpreter would give it the type of its operands."""
    return tl.where(condition, True, False)


@triton.jit
def offset_pointer(pointer: tl.tensor, row_offset: tl.tensor, column_offset: tl.tensor) -> tl.tensor:
    """Add both offsets to `pointer`, with a hint that gives the lanes of a tile's row to adjacent threads.

    Tiles in one layout need no shared memory to be combined or reduced. The hint cannot cause a vector access to
    elements that are not adjacent, because the kernel is compiled for pointers of unknown alignment.
    """
    offset = row_offset + column_offset  # a hint on a function's argument would be lost when it is inlined
    if len(offset.shape) == 2:
        offset = tl.max_contiguous(offset, [1, 2])
    return pointer + offset


@triton.jit
def get_address(chart: Chart, plane: tl.tensor, row: tl.tensor, column: tl.tensor) -> tl.tensor:
    return offset_pointer(chart.data, (plane * chart.node_count + row) * chart.node_count, column)


@triton.jit
def load_element(
    chart: Chart, plane: tl.tensor, row: tl.tensor, column: tl.tensor, mask: tl.tensor, config: tl.constexpr
) -> Element:
    """Load `chart[plane, row, column]`, or the semiring's zero where `mask` is false."""
    address = get_address(chart, plane, row, column)
    log_weight = tl.load(address, mask, NEGATIVE_INFINITY)
    payload = tl.full(log_weight.shape, 0, tl.float64)
    if config.semiring == EXPECTATION:
        payload = tl.load(address + chart.payload_offset, mask, 0.0)
    return Element(log_weight, payload)


@triton.jit
def store_element(
    chart: Chart,
    plane: tl.tensor,
    row: tl.tensor,
    column: tl.tensor,
    element: Element,
    mask: tl.tensor,
    config: tl.constexpr,
) -> None:
    if len(mask.shape) == 2 and mask.shape[-1] == 1:  # store from the first lane, to stay in the tile's layout
        lane = tl.arange(0, config.lane_count)[None, :]
        address = get_address(chart, plane, row, column + lane)
        is_stored = mask & (lane == 0)
    else:
        address = get_address(chart, plane, row, column)
        is_stored = mask
    tl.store(address, element.log_weight, is_stored)
    if config.semiring == EXPECTATION or config.semiring == VITERBI:
        tl.store(address + chart.payload_offset, element.payload, is_stored)


@triton.jit
def store_with_transpose(
    chart: Chart,
    plane: tl.tensor,
    row: tl.tensor,
    column: tl.tensor,
    element: Element,
    mask: tl.tensor,
    config: tl.constexpr,
) -> None:
    """Store `element` in `plane` and in its transpose, `plane + 1`, so that every sum reads contiguous rows."""
    store_element(chart, plane, row, column, element, mask, config)
    store_element(chart, plane + 1, column, row, element, mask, config)


@triton.jit
def multiply(left: Element, right: Element) -> Element:
    return Element(left.log_weight + right.log_weight, left.payload + right.payload)


@triton.jit
def invert(element: Element) -> Element:
    return Element(0 - element.log_weight, 0 - element.payload)


@triton.jit
def select(condition: tl.tensor, if_true: Element, if_false: Element) -> Element:
    return Element(
        tl.where(condition, if_true.log_weight, if_false.log_weight),
        tl.where(condition, if_true.payload, if_false.payload),
    )


@triton.jit
def keep_where(condition: tl.tensor, element: Element) -> Element:
    """Return `element` where `condition` holds, and the semiring's zero elsewhere."""
    return Element(
        tl.where(condition, element.log_weight, NEGATIVE_INFINITY), tl.where(condition, element.payload, 0.0)
    )


@triton.jit
def make_one() -> Element:
    zero = tl.full((), 0, tl.float64)
    return Element(zero, zero)


@triton.jit
def _make_empty_sums(zeros: tl.tensor, config: tl.constexpr) -> Accumulator:
    # Large payloads cancel only if their weights sum to `total` in float64.
    total = zeros if config.semiring == EXPECTATION else to_working_precision(zeros, config)
    return Accumulator(zeros + _EMPTY_MAXIMUM, total, zeros)


@triton.jit
def make_accumulator(config: tl.constexpr) -> Accumulator:
    return _make_empty_sums(tl.full((config.row_count, config.lane_count), 0, tl.float64), config)


@triton.jit
def accumulate(sums: Accumulator, term: Element, backpointer: tl.tensor, config: tl.constexpr) -> Accumulator:
    """Add `term` to `sums`. Under VITERBI, a term that is a new maximum records `backpointer`."""
    is_greater = term.log_weight > sums.maximum
    maximum = tl.where(is_greater, term.log_weight, sums.maximum)
    if config.semiring == VITERBI:
        total = tl.where(is_nan(term.log_weight), float("nan"), sums.total)
        payload = tl.where(is_greater, backpointer, sums.payload)
    else:
        ratio = tl.exp(-tl.abs(to_working_precision(term.log_weight - sums.maximum, config)))
        old_scale = tl.where(is_greater, ratio, 1.0)
        term_scale = tl.where(is_greater, 1.0, ratio)
        total = sums.total * old_scale + term_scale
        payload = sums.payload
        if config.semiring == EXPECTATION:
            payload = payload * old_scale + term.payload * term_scale
    return Accumulator(maximum, total, payload)


@triton.jit
def reduce_lanes(sums: Accumulator, config: tl.constexpr) -> Element:
    """Return the sum of each row of `sums`, with shape [rows, 1], or a scalar if `sums` is a vector."""
    axis: tl.constexpr = len(sums.maximum.shape) - 1
    keep_dims: tl.constexpr = axis > 0
    maximum = tl.max(sums.maximum, axis, keep_dims=keep_dims)
    if config.semiring == VITERBI:
        log_weight = tl.where(maximum > _EMPTY_MAXIMUM, maximum, NEGATIVE_INFINITY)
        log_weight += tl.sum(sums.total, axis, keep_dims=keep_dims)
        payload = tl.min(tl.where(sums.maximum == maximum, sums.payload, _NO_BACKPOINTER), axis, keep_dims=keep_dims)
    else:
        scale = compute_exp(sums.maximum - maximum, config)
        total = tl.sum(sums.total * scale, axis, keep_dims=keep_dims)
        log_weight = maximum + compute_log(total, config)
        payload = tl.full(maximum.shape, 0, tl.float64)
        if config.semiring == EXPECTATION:
            payload = tl.sum(sums.payload * scale, axis, keep_dims=keep_dims) / tl.where(total > 0, total, 1.0)
    return Element(log_weight, payload)


@triton.jit
def sum_vector(terms: Element, config: tl.constexpr) -> Element:
    sums = _make_empty_sums(tl.full(terms.log_weight.shape, 0, tl.float64), config)
    return reduce_lanes(accumulate(sums, terms, 0, config), config)
