"""The kernel's entry point, which locates one sentence's inputs and outputs and dispatches on the quantity."""

import inspect
from collections.abc import Callable
from typing import Any

import triton
import triton.language as tl

from mst_fast.torch.backends.triton.config import BEST_TREE, HESSIAN_PRODUCT, KL_DIVERGENCE, LOG_PROBABILITY
from mst_fast.torch.backends.triton.parts import Gradients, HeadArray, Sentence, StridedScores
from mst_fast.torch.backends.triton.quantities import (
    compute_expectation,
    compute_log_probabilities,
    decode,
    fill,
    fill_gradients,
    offset_gradients,
)
from mst_fast.torch.backends.triton.semiring import Chart, make_mask

# The bits of `flags`. They are run-time values, so that changing an option compiles nothing.
HAS_LENGTHS = tl.constexpr(1)
HAS_KNOWN_HEADS = tl.constexpr(2)
SINGLE_ROOT = tl.constexpr(4)
WITH_GRADIENT = tl.constexpr(8)
NORMALIZE = tl.constexpr(16)
OTHER_FLAG_SHIFT = tl.constexpr(8)  # of the same bits for the second distribution


def _jit_without_specialization(function: Callable[..., None]) -> Any:
    """Apply `triton.jit`, without the recompilation for each divisibility class of each size, stride and address."""
    parameters = inspect.signature(function).parameters.values()
    names = [parameter.name for parameter in parameters if parameter.annotation is not tl.constexpr]
    return triton.jit(function, do_not_specialize=names, do_not_specialize_on_alignment=names)


@triton.jit
def _has_flag(flags: tl.tensor, flag: tl.constexpr) -> tl.tensor:
    return make_mask((flags & flag) != 0)


@triton.jit
def _load_length(lengths: tl.tensor, index: tl.tensor, node_count: tl.tensor, flags: tl.tensor) -> tl.tensor:
    return tl.load(lengths + index, _has_flag(flags, HAS_LENGTHS), node_count - 1)


@_jit_without_specialization
def process_sentences(
    scores: tl.tensor,
    score_batch_stride: tl.int64,
    score_dependent_stride: tl.int64,
    score_head_stride: tl.int64,
    siblings: tl.tensor,
    sibling_batch_stride: tl.int64,
    sibling_dependent_stride: tl.int64,
    sibling_head_stride: tl.int64,
    sibling_stride: tl.int64,
    lengths: tl.tensor,
    known_heads: tl.tensor,
    other_scores: tl.tensor,
    other_score_batch_stride: tl.int64,
    other_score_dependent_stride: tl.int64,
    other_score_head_stride: tl.int64,
    other_siblings: tl.tensor,
    other_sibling_batch_stride: tl.int64,
    other_sibling_dependent_stride: tl.int64,
    other_sibling_head_stride: tl.int64,
    other_sibling_stride: tl.int64,
    other_lengths: tl.tensor,
    other_known_heads: tl.tensor,
    arc_gradients: tl.tensor,
    sibling_gradients: tl.tensor,
    other_arc_gradients: tl.tensor,
    other_sibling_gradients: tl.tensor,
    heads: tl.tensor,
    values: tl.tensor,
    statuses: tl.tensor,
    workspace: tl.tensor,
    workspace_stride: tl.int64,
    payload_offset: tl.int32,
    node_count: tl.int32,
    event_count: tl.int32,
    flags: tl.int32,
    max_magnitude: tl.float32,
    config: tl.constexpr,
    other_config: tl.constexpr,
) -> None:
    """Compute `config.quantity` for the sentence whose index is the program id, and write 1 to its status if it fails.

    The score tensors may have any strides, and all others are contiguous. An absent tensor is replaced by any other of
    a suitable dtype, and is not accessed. `other_scores` is a direction or the second distribution of a KL divergence.
    `heads` is an input of shape [batch, event_count, N] for LOG_PROBABILITY, and the output for BEST_TREE.
    """
    index = tl.program_id(0).to(tl.int64)
    other_flags = flags >> OTHER_FLAG_SHIFT
    length = _load_length(lengths, index, node_count, flags)
    is_failed = (length < 0) | (length >= node_count)
    if config.quantity == KL_DIVERGENCE:
        is_failed = is_failed | (length != _load_length(other_lengths, index, node_count, other_flags))
    length = tl.where(is_failed, 0, length).to(tl.int32)

    arcs = StridedScores(scores + index * score_batch_stride, score_dependent_stride, score_head_stride, index * 0)
    sibling_parts = StridedScores(
        siblings + index * sibling_batch_stride, sibling_dependent_stride, sibling_head_stride, sibling_stride
    )
    other_arcs = StridedScores(
        other_scores + index * other_score_batch_stride,
        other_score_dependent_stride,
        other_score_head_stride,
        index * 0,
    )
    other_sibling_parts = StridedScores(
        other_siblings + index * other_sibling_batch_stride,
        other_sibling_dependent_stride,
        other_sibling_head_stride,
        other_sibling_stride,
    )
    sentence = Sentence(
        arcs,
        sibling_parts,
        other_arcs,
        other_sibling_parts,
        HeadArray(known_heads + index * node_count, _has_flag(flags, HAS_KNOWN_HEADS)),
        length,
        _has_flag(flags, SINGLE_ROOT),
        max_magnitude,
    )
    shifts = workspace + index * workspace_stride
    chart = Chart(shifts + node_count, node_count, payload_offset)

    if config.quantity == BEST_TREE:
        is_failed = decode(sentence, chart, shifts, heads + index * node_count, is_failed, config)
    else:
        value_count = tl.maximum(event_count, 1)
        values += index * value_count
        gradients = Gradients(arc_gradients, sibling_gradients, _has_flag(flags, WITH_GRADIENT))
        gradients = offset_gradients(gradients, node_count, index * value_count)
        other_gradients = Gradients(other_arc_gradients, other_sibling_gradients, _has_flag(other_flags, WITH_GRADIENT))
        other_gradients = offset_gradients(other_gradients, node_count, index)
        fill_gradients(gradients, node_count, value_count, 0.0, config)
        if config.quantity == KL_DIVERGENCE:
            fill_gradients(other_gradients, node_count, 1, 0.0, other_config)

        if config.quantity == LOG_PROBABILITY:
            heads += index * event_count * node_count
            normalize = _has_flag(flags, NORMALIZE)
            has_no_result = compute_log_probabilities(
                sentence, chart, shifts, heads, event_count, normalize, values, gradients, config
            )
        else:
            other_sentence = Sentence(
                other_arcs,
                other_sibling_parts,
                other_arcs,
                other_sibling_parts,
                HeadArray(other_known_heads + index * node_count, _has_flag(other_flags, HAS_KNOWN_HEADS)),
                length,
                _has_flag(other_flags, SINGLE_ROOT),
                max_magnitude,
            )
            has_no_result = compute_expectation(
                sentence, other_sentence, chart, shifts, values, gradients, other_gradients, config, other_config
            )

        is_failed = is_failed | has_no_result
        if is_failed:
            tl.debug_barrier()
            fill_gradients(gradients, node_count, value_count, float("nan"), config)
            if config.quantity == KL_DIVERGENCE:
                fill_gradients(other_gradients, node_count, 1, float("nan"), other_config)
            if config.quantity != HESSIAN_PRODUCT:
                fill(values, value_count, float("nan"))
    tl.store(statuses + index, is_failed.to(tl.int64))
