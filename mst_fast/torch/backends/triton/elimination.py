"""Sums over non-projective trees, by subtraction-free Gaussian elimination (Grassmann, Taksar and Heyman 1985).

Nodes are eliminated from the last to the first. Eliminating `k` adds `w[d, k] * w[k, h] / pivot` to each remaining
`w[d, h]`, where the pivot is the sum of row `k`. The total weight of all trees is the product of the pivots. Under a
single root, every pivot but the last omits the root's column. Row and column `k` are summed when `k` is eliminated.
"""

from typing import NamedTuple

import triton
import triton.language as tl

from mst_fast.torch.backends.triton.config import EXPECTATION, SHARED_PLANE_COUNT
from mst_fast.torch.backends.triton.parts import GradientWriter, Sentence, swap_with_first_word, write_arc_gradients
from mst_fast.torch.backends.triton.semiring import (
    NEGATIVE_INFINITY,
    Chart,
    Element,
    accumulate,
    compute_exp,
    compute_log,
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
    sum_vector,
)

# [dependent, head]: column k above the diagonal, row k over its pivot below it, and the inverse pivot on it.
FACTORS = tl.constexpr(SHARED_PLANE_COUNT)
FACTORS_T = tl.constexpr(SHARED_PLANE_COUNT + 1)
# [dependent, head]: the derivative of the log partition with respect to a weight.
ADJOINTS = tl.constexpr(SHARED_PLANE_COUNT + 2)
ADJOINTS_T = tl.constexpr(SHARED_PLANE_COUNT + 3)
PENDING_ROW = tl.constexpr(SHARED_PLANE_COUNT + 4)  # its row 0 holds row k before division by the pivot
PLANE_COUNT = SHARED_PLANE_COUNT + 5


class Pivots(NamedTuple):
    """The scalars that summarize one elimination."""

    product: Element
    magnitude: tl.tensor  # the sum of the absolute values of the finite log pivots
    first_vanishing_node: tl.tensor  # the first eliminated node whose pivot is zero or consists of masks, or 0


class Arcs(NamedTuple):
    """A tile's arcs between node `k` and each `other` node before it. Each field has shape [rows, 1]."""

    dependent: tl.tensor
    head: tl.tensor
    other: tl.tensor
    is_in_row: tl.tensor  # whether `k` is the dependent
    exists: tl.tensor


@triton.jit
def _list_arcs(first_row: tl.tensor, k: tl.tensor, config: tl.constexpr) -> Arcs:
    row = first_row + tl.arange(0, config.row_count)[:, None]
    other = row >> 1
    is_in_row = (row & 1) == 0
    return Arcs(tl.where(is_in_row, k, other), tl.where(is_in_row, other, k), other, is_in_row, other < k)


@triton.jit
def _store_arcs(chart: Chart, plane: tl.constexpr, arcs: Arcs, element: Element, config: tl.constexpr) -> None:
    """Store column `k` in `plane` and its transpose, and row `k` in PENDING_ROW."""
    store_with_transpose(chart, plane, arcs.dependent, arcs.head, element, arcs.exists & ~arcs.is_in_row, config)
    store_element(chart, PENDING_ROW, 0, arcs.head, element, arcs.exists & arcs.is_in_row, config)


@triton.jit
def _is_in_pivot(sentence: Sentence, k: tl.tensor, head: tl.tensor) -> tl.tensor:
    return (head < k) & (~sentence.single_root | (head > 0) | make_mask(k == 1))


@triton.jit
def _eliminate(sentence: Sentence, chart: Chart, last_word: tl.tensor, config: tl.constexpr) -> Pivots:
    """Fill FACTORS, with the indices 1 and `last_word` exchanged so that `last_word` is eliminated last."""
    length = sentence.length
    lane = tl.arange(0, config.lane_count)[None, :]
    node = tl.arange(0, config.node_capacity)
    product = make_one()
    magnitude = tl.full((), 0, tl.float64)
    first_vanishing_node = tl.full((), 0, tl.int32)
    for eliminated_count in range(length):
        k = length - eliminated_count
        for first_row in range(0, 2 * k, config.row_count):
            arcs = _list_arcs(first_row, k, config)
            dependent = swap_with_first_word(arcs.dependent, last_word)
            head = swap_with_first_word(arcs.head, last_word)
            weight = load_element(chart, config.arc_plane, dependent, head, arcs.exists, config)
            sums = make_accumulator(config)
            for first_via in range(k + 1, length + 1, config.lane_count):
                via = first_via + lane
                is_path = arcs.exists & (via <= length)
                lower = load_element(chart, FACTORS, arcs.dependent, via, is_path, config)
                upper = load_element(chart, FACTORS_T, arcs.head, via, is_path, config)
                sums = accumulate(sums, multiply(lower, upper), 0, config)
            weight = reduce_lanes(accumulate(sums, keep_where(lane == 0, weight), 0, config), config)
            _store_arcs(chart, FACTORS, arcs, weight, config)
        tl.debug_barrier()

        row = load_element(chart, PENDING_ROW, 0, node, node < k, config)
        pivot = sum_vector(keep_where(_is_in_pivot(sentence, k, node), row), config)
        is_zero = pivot.log_weight == NEGATIVE_INFINITY
        inverse = select(is_zero, make_one(), invert(pivot))
        row = select(node == k, inverse, multiply(row, inverse))
        store_with_transpose(chart, FACTORS, k, node, row, node <= k, config)
        product = multiply(product, pivot)
        magnitude += tl.abs(inverse.log_weight)
        is_vanishing = pivot.log_weight < -sentence.max_magnitude
        first_vanishing_node = tl.where(is_vanishing & (first_vanishing_node == 0), k, first_vanishing_node)
        tl.debug_barrier()
    return Pivots(product, magnitude, first_vanishing_node)


@triton.jit
def run_inside(sentence: Sentence, chart: Chart, config: tl.constexpr) -> tuple[Element, tl.tensor]:
    """Return the scalar sum over all trees, or NaN if it would be inaccurate, and the word that was eliminated last.

    Under a single root, the last word must be able to head the whole sentence. The word with the best root arc usually
    can. Otherwise the first pivot that vanishes belongs to such a word, if there is one, and a second attempt uses it.
    """
    word = tl.arange(0, config.node_capacity)
    is_word = (word >= 1) & (word <= sentence.length)
    root_arcs = tl.load(get_address(chart, config.arc_plane, word, 0), is_word, NEGATIVE_INFINITY)
    next_word = tl.max(tl.where(is_word & (root_arcs == tl.max(root_arcs)), word, 1))
    last_word = next_word
    total = make_one()
    magnitude = tl.full((), 0, tl.float64)
    max_magnitude_seen = magnitude
    remaining_attempts = tl.where(sentence.single_root, 2, 1)
    while remaining_attempts > 0:
        last_word = next_word
        total, magnitude, vanishing_node = _eliminate(sentence, chart, last_word, config)
        max_magnitude_seen = tl.maximum(max_magnitude_seen, magnitude)
        next_word = swap_with_first_word(vanishing_node, last_word)
        remaining_attempts = tl.where(vanishing_node > 1, remaining_attempts - 1, 0)
    # After a pivot of masks, a total of zero may come from the choice of `last_word` and not from a lack of trees.
    magnitude = tl.where(total.log_weight == NEGATIVE_INFINITY, max_magnitude_seen, magnitude)
    return Element(
        tl.where(magnitude <= sentence.max_magnitude, total.log_weight, float("nan")), total.payload
    ), last_word


@triton.jit
def _add_pivot_adjoint(adjoints: Element, row: Element, config: tl.constexpr) -> Element:
    """Add the pivot's term to `adjoints`, which are those of the normalized `row`.

    The pivot is a factor of the total once, and a divisor once for each arc that passes through `row`. So the term is
    1 minus the expected number of those arcs. It may be negative, but the sums are not.
    """
    flows = multiply(adjoints, row)
    flow_counts = compute_exp(flows.log_weight, config)
    pivot_term = 1 - tl.sum(flow_counts)
    shift = tl.maximum(adjoints.log_weight, 0.0)
    scaled_adjoints = compute_exp(adjoints.log_weight - shift, config)
    scale = compute_exp(-shift, config)
    sums = scaled_adjoints + pivot_term * scale
    payload = adjoints.payload
    if config.semiring == EXPECTATION:
        pivot_derivative = -tl.sum(flow_counts * flows.payload)
        payload = (scaled_adjoints * payload + pivot_derivative * scale) / sums
    return keep_where(sums > 0, Element(shift + compute_log(sums, config), payload))


@triton.jit
def run_outside(
    sentence: Sentence, chart: Chart, last_word: tl.tensor, writer: GradientWriter, config: tl.constexpr
) -> None:
    """Write the arc marginals, by the reverse-mode derivative of the elimination in `run_inside`."""
    lane = tl.arange(0, config.lane_count)[None, :]
    node = tl.arange(0, config.node_capacity)
    for k in range(1, sentence.length + 1):
        for first_row in range(0, 2 * k, config.row_count):
            arcs = _list_arcs(first_row, k, config)
            transposition = arcs.is_in_row.to(tl.int32)
            sums = make_accumulator(config)
            for first_endpoint in range(0, k, config.lane_count):
                endpoint = first_endpoint + lane  # the far end of a path between `other` and it, through `k`
                is_path = arcs.exists & (endpoint < k) & (endpoint != arcs.other)
                adjoint = load_element(chart, ADJOINTS + transposition, arcs.other, endpoint, is_path, config)
                factor = load_element(chart, FACTORS + transposition, k, endpoint, is_path, config)
                sums = accumulate(sums, multiply(adjoint, factor), 0, config)
            _store_arcs(chart, ADJOINTS, arcs, keep_where(arcs.dependent > 0, reduce_lanes(sums, config)), config)
        tl.debug_barrier()

        adjoints = load_element(chart, PENDING_ROW, 0, node, node < k, config)
        row = load_element(chart, FACTORS, k, node, node < k, config)
        inverse_pivot = load_element(chart, FACTORS, k, k, k > 0, config)
        adjoints = select(_is_in_pivot(sentence, k, node), _add_pivot_adjoint(adjoints, row, config), adjoints)
        store_with_transpose(chart, ADJOINTS, k, node, multiply(adjoints, inverse_pivot), node < k, config)
        tl.debug_barrier()
    write_arc_gradients(writer, chart, sentence.length, config.arc_plane, ADJOINTS, last_word, config)
