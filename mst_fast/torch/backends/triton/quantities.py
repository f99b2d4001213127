"""Combines the inside and outside passes into each quantity, for one sentence.

Each function returns whether the sentence failed: it has an invalid score or no tree, or its log weights are too large
for accurate results. The caller then overwrites the outputs.
"""

import triton
import triton.language as tl

from mst_fast.torch.backends.triton import eisner, elimination
from mst_fast.torch.backends.triton.complete_tree import score_complete_tree
from mst_fast.torch.backends.triton.config import ENTROPY, HESSIAN_PRODUCT, KL_DIVERGENCE
from mst_fast.torch.backends.triton.parts import (
    MASK_THRESHOLD,
    Gradients,
    GradientWriter,
    HeadArray,
    Sentence,
    load_arcs,
)
from mst_fast.torch.backends.triton.semiring import NEGATIVE_INFINITY, Chart, Element, is_nan, make_mask

_FILL_TILE_SIZE = tl.constexpr(2048)


@triton.jit
def fill(data: tl.tensor, count: tl.tensor, value: tl.constexpr) -> None:
    for start in range(0, count, _FILL_TILE_SIZE):
        offset = start + tl.arange(0, _FILL_TILE_SIZE)
        tl.store(data + offset, value, offset < count)


@triton.jit
def fill_gradients(
    gradients: Gradients, node_count: tl.tensor, event_count: tl.tensor, value: tl.constexpr, config: tl.constexpr
) -> None:
    arc_count = tl.where(gradients.is_present, event_count, 0).to(tl.int64) * node_count * node_count
    fill(gradients.arcs, arc_count, value)
    if config.has_siblings:
        fill(gradients.siblings, arc_count * node_count, value)
    tl.debug_barrier()


@triton.jit
def offset_gradients(gradients: Gradients, node_count: tl.tensor, event_index: tl.tensor) -> Gradients:
    arc_offset = event_index.to(tl.int64) * node_count * node_count
    return Gradients(gradients.arcs + arc_offset, gradients.siblings + arc_offset * node_count, gradients.is_present)


@triton.jit
def _repeat_first_block(data: tl.tensor, block_size: tl.tensor, block_count: tl.tensor) -> None:
    for block_index in range(1, block_count):
        for start in range(0, block_size, _FILL_TILE_SIZE):
            offset = start + tl.arange(0, _FILL_TILE_SIZE)
            values = tl.load(data + offset, offset < block_size, cache_modifier=".cg")
            tl.store(data + block_size.to(tl.int64) * block_index + offset, values, offset < block_size)


@triton.jit
def _run_inside(sentence: Sentence, chart: Chart, config: tl.constexpr) -> tuple[Element, tl.tensor]:
    """Return the sum over all trees of the shifted scores, or NaN if inaccurate, and the last eliminated word."""
    if config.projective:
        total = eisner.run_inside(sentence, chart, config)
        last_word = tl.full((), 1, tl.int32)
    else:
        total, last_word = elimination.run_inside(sentence, chart, config)
    is_accurate = (tl.abs(total.log_weight) <= sentence.max_magnitude) | (total.log_weight == NEGATIVE_INFINITY)
    return Element(tl.where(is_accurate, total.log_weight, float("nan")), total.payload), last_word


@triton.jit
def _run_outside(
    sentence: Sentence, chart: Chart, total: Element, last_word: tl.tensor, writer: GradientWriter, config: tl.constexpr
) -> None:
    if config.projective:
        eisner.run_outside(sentence, chart, total, writer, config)
    else:
        elimination.run_outside(sentence, chart, last_word, writer, config)


@triton.jit
def _make_absent_heads(sentence: Sentence) -> HeadArray:
    return HeadArray(sentence.known_heads.data, make_mask(sentence.length < 0))


@triton.jit
def _sum_all_trees(
    sentence: Sentence, chart: Chart, shifts: tl.tensor, config: tl.constexpr
) -> tuple[Element, tl.tensor, tl.tensor]:
    """Return the results of `_run_inside` for the whole distribution, and whether the sentence failed."""
    heads = _make_absent_heads(sentence)
    arc_summary = load_arcs(sentence, heads, chart, shifts, heads.is_present, config)
    total, last_word = _run_inside(sentence, chart, config)
    return total, last_word, is_nan(arc_summary.shift_total) | ~(total.log_weight > NEGATIVE_INFINITY)


@triton.jit
def compute_log_probabilities(
    sentence: Sentence,
    chart: Chart,
    shifts: tl.tensor,
    heads: tl.tensor,
    event_count: tl.tensor,
    normalize: tl.tensor,
    values: tl.tensor,
    gradients: Gradients,
    config: tl.constexpr,
) -> tl.tensor:
    """Write the log probability of each of `event_count` rows of `heads` or, if there are none, the log partition.

    The normalizer is iteration -1 of the loop over events, so that the compiler inlines each pass only once.
    """
    node_count = chart.node_count
    log_normalizer = tl.full((), 0, tl.float64)
    is_failed = event_count < 0
    for iteration in range(-normalize.to(tl.int32), event_count):
        is_event = make_mask(tl.full((), iteration, tl.int32) >= 0)
        event_index = tl.maximum(iteration, 0)
        event_heads = HeadArray(heads + event_index.to(tl.int64) * node_count, is_event)
        event_gradients = offset_gradients(gradients, node_count, event_index)
        shift_total, magnitude, is_complete = load_arcs(
            sentence, event_heads, chart, shifts, is_event & normalize, config
        )
        if is_event & is_complete & ~is_nan(shift_total):
            log_total, sibling_magnitude = score_complete_tree(
                sentence, event_heads, node_count, event_gradients, config
            )
            magnitude += sibling_magnitude
        else:
            total, last_word = _run_inside(sentence, chart, config)
            log_total = total.log_weight
            if gradients.is_present & (log_total > NEGATIVE_INFINITY):
                sign = tl.where(is_event | (event_count == 0), 1.0, -1.0)
                writer = GradientWriter(event_gradients, sign, event_gradients)
                _run_outside(sentence, chart, total, last_word, writer, config)

        value = shift_total + (log_total - log_normalizer)
        has_trees = log_total > NEGATIVE_INFINITY
        has_cancellation = magnitude > sentence.max_magnitude * (1 + tl.abs(value))
        is_failed = is_failed | is_nan(value) | (has_cancellation & (is_event | (event_count == 0)))
        tl.store(values + event_index, tl.where(is_event & normalize, tl.minimum(value, 0.0), value))
        if is_event:
            if value == NEGATIVE_INFINITY:
                fill_gradients(event_gradients, node_count, 1, 0.0, config)
        else:
            is_failed = is_failed | ~has_trees
            log_normalizer = log_total
            repeat_count = tl.where(gradients.is_present, event_count, 0)
            _repeat_first_block(gradients.arcs, node_count * node_count, repeat_count)
            if config.has_siblings:
                _repeat_first_block(gradients.siblings, node_count * node_count * node_count, repeat_count)
        tl.debug_barrier()
    return is_failed


@triton.jit
def compute_expectation(
    sentence: Sentence,
    other_sentence: Sentence,
    chart: Chart,
    shifts: tl.tensor,
    value: tl.tensor,
    gradients: Gradients,
    other_gradients: Gradients,
    config: tl.constexpr,
    other_config: tl.constexpr,
) -> tl.tensor:
    """Write the entropy or the KL divergence to `other_sentence`, with gradients, or a product with the Hessian.

    The derivative of the log partition along a direction is the expected sum of the direction over a tree's parts. The
    derivative of the marginals is the Hessian times the direction. For entropy the direction is the scores, and for KL
    it is the difference of the two distributions' scores. The row shifts cancel in both.
    """
    is_failed = sentence.length < 0
    other_log_total = tl.full((), 0, tl.float64)
    if config.quantity == KL_DIVERGENCE:
        other_total, last_word, is_failed = _sum_all_trees(other_sentence, chart, shifts, other_config)
        other_log_total = other_total.log_weight
        if other_gradients.is_present & ~is_failed:
            writer = GradientWriter(other_gradients, tl.full((), 1, tl.float32), other_gradients)
            _run_outside(other_sentence, chart, other_total, last_word, writer, other_config)
        tl.debug_barrier()

    total, last_word, has_no_result = _sum_all_trees(sentence, chart, shifts, config)
    is_failed = is_failed | has_no_result | is_nan(total.payload)
    if config.quantity != ENTROPY:
        is_failed = is_failed | (total.log_weight < MASK_THRESHOLD * 0.5)
    if config.quantity != HESSIAN_PRODUCT:
        is_failed = is_failed | (tl.abs(total.payload) > sentence.max_magnitude)
    sign = tl.full((), -1 if config.quantity == ENTROPY else 1, tl.float32)
    if config.quantity != HESSIAN_PRODUCT:
        tl.store(value, tl.maximum(sign * (total.payload - total.log_weight + other_log_total), 0.0))
    if (gradients.is_present | other_gradients.is_present) & ~is_failed:
        _run_outside(sentence, chart, total, last_word, GradientWriter(gradients, sign, other_gradients), config)
    return is_failed


@triton.jit
def decode(
    sentence: Sentence, chart: Chart, shifts: tl.tensor, heads: tl.tensor, is_failed: tl.tensor, config: tl.constexpr
) -> tl.tensor:
    """Write the best projective tree to `heads`, or -1 for each node if the sentence failed."""
    _, _, has_no_result = _sum_all_trees(sentence, chart, shifts, config)
    is_failed = is_failed | has_no_result
    node = tl.arange(0, config.node_capacity)
    best_heads = eisner.trace_heads(chart, tl.where(is_failed, 0, sentence.length), config)
    tl.store(heads + node, best_heads, node < chart.node_count)
    return is_failed
