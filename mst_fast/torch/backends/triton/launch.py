"""The operators of the Triton backend. Each launches the kernel once, and returns its outputs and statuses.

A sentence with a nonzero status has outputs of NaN or -1. Nothing here synchronizes with the host.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
import triton
from torch import Tensor

from mst_fast.torch.backends.batch import Batch, Options, allocate_gradients, allocate_heads, allocate_outputs
from mst_fast.torch.backends.triton import config, eisner, elimination, kernel

IS_INTERPRETED: bool = triton.knobs.runtime.interpret
DEVICE_TYPES = ("cpu", "cuda") if IS_INTERPRETED else ("cuda",)

# Log weights are float64, so one of this magnitude has a rounding error of 1e-6 or, for the second, 5e-10.
_MAX_MAGNITUDE = 2.0**33
_MAX_DOUBLE_MAGNITUDE = 2.0**22

type Results = tuple[list[Tensor], Tensor]


class SizeClass(NamedTuple):
    """The launch geometry for up to `node_capacity` nodes. The first three fields are those of `Config`."""

    row_count: int
    lane_count: int
    node_capacity: int
    warp_count: int


SIZE_CLASSES = (SizeClass(64, 4, 32, 8), SizeClass(64, 8, 64, 16), SizeClass(64, 8, 512, 16))


class Plan(NamedTuple):
    """What a launch needs that does not depend on the tensors' values, strides or exact sizes."""

    config: config.Config
    other_config: config.Config
    plane_count: int
    has_payloads: bool
    warp_count: int


class Distribution(NamedTuple):
    """One of the kernel's two groups of inputs, and the gradients to write for it."""

    batch: Batch
    projective: bool
    single_root: bool
    gradients: Sequence[Tensor]


def initialize_driver() -> None:
    """Load Triton's driver module, which raises if this machine cannot launch kernels."""
    triton.runtime.driver.active.get_current_target()


@functools.cache
def make_plan(
    quantity: int,
    size_class: SizeClass,
    is_double: bool,
    projective: bool,
    has_siblings: bool,
    other_projective: bool,
    has_other_siblings: bool,
) -> Plan:
    semirings = {config.LOG_PROBABILITY.value: config.LOG, config.BEST_TREE.value: config.VITERBI}
    semiring = semirings.get(quantity, config.EXPECTATION).value
    # The derivative of the elimination has absolute rounding errors, which an arbitrary direction would magnify.
    is_double |= not projective and quantity in (config.KL_DIVERGENCE.value, config.HESSIAN_PRODUCT.value)
    own_config = config.Config(
        quantity, semiring, config.ARCS.value, projective, has_siblings, has_other_siblings, is_double, *size_class[:3]
    )
    other_config = own_config._replace(
        quantity=config.LOG_PROBABILITY.value,
        semiring=config.LOG.value,
        arc_plane=config.OTHER_ARCS.value,
        projective=other_projective,
        has_siblings=has_other_siblings,
        has_other_siblings=False,
    )
    if quantity == config.BEST_TREE.value:
        plane_count = eisner.INSIDE_PLANE_COUNT
    elif projective:
        plane_count = eisner.SIBLING_PLANE_COUNT if has_siblings else eisner.FIRST_ORDER_PLANE_COUNT
    else:
        plane_count = elimination.PLANE_COUNT
    return Plan(own_config, other_config, plane_count, semiring != config.LOG.value, size_class.warp_count)


def _list_input_arguments(batch: Batch, placeholder: Tensor) -> tuple[Any, ...]:
    scores, siblings, lengths, known_heads = batch
    return (
        scores,
        *scores.stride(),
        *((scores, 0, 0, 0, 0) if siblings is None else (siblings, *siblings.stride())),
        placeholder if lengths is None else lengths.contiguous(),
        placeholder if known_heads is None else known_heads.contiguous(),
    )


def _list_gradient_arguments(distribution: Distribution, placeholder: Tensor) -> tuple[Tensor, Tensor]:
    """Return the arc and sibling gradients. Absent ones get a tensor of the same dtype, to avoid a recompilation."""
    if distribution.gradients:
        return distribution.gradients[0], distribution.gradients[-1]
    score_tensors = distribution.batch.get_score_tensors()
    as_float = placeholder.view(torch.float32)
    arcs, siblings = (placeholder if score_tensors[index].dtype == torch.float64 else as_float for index in (0, -1))
    return arcs, siblings


def _compute_flags(distribution: Distribution) -> int:
    flags: int = kernel.HAS_LENGTHS.value * (distribution.batch.lengths is not None)
    flags |= kernel.HAS_KNOWN_HEADS.value * (distribution.batch.known_heads is not None)
    flags |= kernel.SINGLE_ROOT.value * distribution.single_root
    flags |= kernel.WITH_GRADIENT.value * bool(distribution.gradients)
    return flags


def _launch(
    quantity: Any,
    validate: bool,
    own: Distribution,
    other: Distribution | None = None,
    *,
    values: Tensor | None = None,
    heads: Tensor | None = None,
    event_count: int = 0,
    normalize: bool = True,
) -> Tensor:
    """Run the kernel for `quantity`, and return the statuses. `kernel.process_sentences` documents the arguments."""
    scores = own.batch.scores
    sentence_count, node_count, _ = scores.shape
    score_tensors = own.batch.get_score_tensors() + ([] if other is None else other.batch.get_score_tensors())
    is_double = any(tensor.dtype == torch.float64 for tensor in score_tensors)
    plan = make_plan(
        quantity.value,
        next(size_class for size_class in SIZE_CLASSES if node_count <= size_class.node_capacity),
        is_double,
        own.projective,
        own.batch.siblings is not None,
        other is not None and other.projective,
        other is not None and other.batch.siblings is not None,
    )
    payload_offset = plan.plane_count * node_count * node_count
    workspace_stride = node_count + payload_offset * (2 if plan.has_payloads else 1)
    workspace = scores.new_empty(sentence_count * workspace_stride, dtype=torch.float64)
    statuses = scores.new_empty(sentence_count, dtype=torch.long)

    inputs = other_inputs = _list_input_arguments(own.batch, statuses)
    gradients = other_gradients = _list_gradient_arguments(own, workspace)
    flags = _compute_flags(own) | kernel.NORMALIZE.value * normalize
    if other is not None:
        other_inputs = _list_input_arguments(other.batch, statuses)
        other_gradients = _list_gradient_arguments(other, workspace)
        flags |= _compute_flags(other) << kernel.OTHER_FLAG_SHIFT.value
    arguments = (
        *inputs,
        *other_inputs,
        *gradients,
        *other_gradients,
        statuses if heads is None else heads,
        workspace if values is None else values,
        statuses,
        workspace,
        workspace_stride,
        payload_offset,
        node_count,
        event_count,
        flags,
        _MAX_DOUBLE_MAGNITUDE if validate and is_double else _MAX_MAGNITUDE,
        plan.config,
        plan.other_config,
    )
    # The interpreter computes with NumPy, which would warn of each logarithm of zero.
    with np.errstate(all="ignore") if IS_INTERPRETED else torch.cuda.device(scores.get_device()):
        kernel.process_sentences[(sentence_count,)](
            *arguments, num_warps=plan.warp_count, num_stages=1, enable_fp_fusion=True
        )
    return statuses


def _make_distribution(batch: Batch, options: Options, gradients: Sequence[Tensor]) -> Distribution:
    return Distribution(batch, options.projective, options.single_root, gradients)


def _compute_values(quantity: Any, batch: Batch, options: Options, with_gradient: bool) -> Results:
    outputs = allocate_outputs(batch.scores.shape[:1], [batch], [with_gradient])
    distribution = _make_distribution(batch, options, outputs[1:])
    return outputs, _launch(quantity, options.validate, distribution, values=outputs[0])


def decode(batch: Batch, options: Options) -> Results:
    """Find the best projective trees."""
    heads = allocate_heads(batch.scores)
    return [heads], _launch(config.BEST_TREE, options.validate, _make_distribution(batch, options, []), heads=heads)


def compute_log_partition(batch: Batch, options: Options, with_gradient: bool) -> Results:
    return _compute_values(config.LOG_PROBABILITY, batch, options, with_gradient)


def compute_entropy(batch: Batch, options: Options, with_gradient: bool) -> Results:
    return _compute_values(config.ENTROPY, batch, options, with_gradient)


def compute_log_probability(
    batch: Batch, options: Options, heads: Tensor, normalize: bool, with_gradient: bool
) -> Results:
    outputs = allocate_outputs(heads.shape[:-1], [batch], [with_gradient])
    if not heads.numel():  # the kernel would take zero events as a request for the log partition
        return outputs, heads.new_zeros(len(heads))
    statuses = _launch(
        config.LOG_PROBABILITY,
        options.validate,
        _make_distribution(batch, options, outputs[1:]),
        values=outputs[0],
        heads=heads.contiguous(),
        event_count=heads.shape[1] if heads.ndim == 3 else 1,
        normalize=normalize,
    )
    return outputs, statuses


def compute_kl_divergence(
    batch: Batch,
    options: Options,
    other_scores: Tensor,
    other_siblings: Tensor | None,
    other_lengths: Tensor | None,
    other_known_heads: Tensor | None,
    other_projective: bool,
    other_single_root: bool,
    with_gradient: bool,
    with_other_gradient: bool,
) -> Results:
    other_batch = Batch(other_scores, other_siblings, other_lengths, other_known_heads)
    outputs = allocate_outputs(batch.scores.shape[:1], [batch, other_batch], [with_gradient, with_other_gradient])
    other_start = 1 + with_gradient * len(batch.get_score_tensors())
    own = _make_distribution(batch, options, outputs[1:other_start])
    other = Distribution(other_batch, other_projective, other_single_root, outputs[other_start:])
    return outputs, _launch(config.KL_DIVERGENCE, options.validate, own, other, values=outputs[0])


def multiply_hessian(
    batch: Batch, options: Options, arc_direction: Tensor, sibling_direction: Tensor | None
) -> Results:
    products = allocate_gradients(batch, batch.scores.shape[:1])
    own = _make_distribution(batch, options, products)
    directions = _make_distribution(Batch(arc_direction, sibling_direction, None, None), options, [])
    return products, _launch(config.HESSIAN_PRODUCT, options.validate, own, directions)
