"""The differentiable quantities and decoded trees, as the calls that `torch.compile` records without tracing into.

Such calls accept only plain tuples, so `batch` and `options` are tuples of the fields of `Batch` and `Options`.
"""

from typing import Any

import torch
from torch import Tensor

from mst_fast.torch import autograd, operators
from mst_fast.torch.backends.batch import Options
from mst_fast.torch.backends.selection import select_backend

type Fields = tuple[Any, ...]


def _resolve_options(options: Fields, *batches: Fields) -> Options:
    """Replace the requested backend with the one that will run."""
    projective, single_root, validate, backend, workers = options
    score_tensors = [scores for batch in batches for scores in batch[:2] if scores is not None]
    return Options(projective, single_root, validate, select_backend(backend, score_tensors), workers)


def _needs_gradient(batch: Fields) -> bool:
    scores, siblings = batch[:2]
    return torch.is_grad_enabled() and (scores.requires_grad or (siblings is not None and siblings.requires_grad))


def _call_on_cpu(operator: operators.Operator, batch: Fields, options: Fields, *own_arguments: Any) -> Tensor:
    """Call an operator that only the CPU backend implements."""
    cpu_options = _resolve_options(options, batch)._replace(backend="cpu")
    heads: Tensor = operator(batch, cpu_options, *own_arguments)[0]
    return heads


def decode(batch: Fields, options: Fields) -> Tensor:
    if not Options._make(options).projective:
        return _call_on_cpu(operators.decode, batch, options)
    heads: Tensor = operators.decode(batch, _resolve_options(options, batch))[0]
    return heads


def decode_k_best(batch: Fields, options: Fields, k: int) -> Tensor:
    return _call_on_cpu(operators.decode_k_best, batch, options, k)


def sample_trees(batch: Fields, options: Fields, seeds: Tensor, sample_count: int) -> Tensor:
    return _call_on_cpu(operators.sample_trees, batch, options, seeds, sample_count)


def _evaluate_log_partition(batch: Fields, options: Fields, with_gradient: bool) -> tuple[Tensor, ...]:
    call = autograd.Call(
        operators.compute_log_partition,
        _resolve_options(options, batch),
        (),
        (with_gradient,),
        autograd.multiply_log_partition_hessian,
    )
    return autograd.evaluate(call, *batch)


def compute_log_partition(batch: Fields, options: Fields) -> Tensor:
    return _evaluate_log_partition(batch, options, _needs_gradient(batch))[0]


def compute_marginals(batch: Fields, options: Fields) -> tuple[Tensor, ...]:
    """Return the marginals of the arcs and of any siblings. Autograd saves them, so they must not be modified."""
    return _evaluate_log_partition(batch, options, True)[1:]


def compute_log_probability(batch: Fields, options: Fields, heads: Tensor, normalize: bool) -> Tensor:
    """`heads` is `[*batch, N]` or `[*batch, events, N]`."""
    call = autograd.Call(
        operators.compute_log_probability,
        _resolve_options(options, batch),
        (normalize,),
        (_needs_gradient(batch),),
        autograd.multiply_log_probability_hessian,
    )
    return autograd.evaluate(call, *batch, heads)[0]


def compute_entropy(batch: Fields, options: Fields) -> Tensor:
    call = autograd.Call(
        operators.compute_entropy, _resolve_options(options, batch), (), (_needs_gradient(batch),), None
    )
    return autograd.evaluate(call, *batch)[0]


def compute_kl_divergence(batch: Fields, options: Fields, other: Fields, other_options: Fields) -> Tensor:
    """`batch` must have siblings if `other` has. The backend, validation and workers are those of `options`."""
    other_projective, other_single_root, *_ = other_options
    call = autograd.Call(
        operators.compute_kl_divergence,
        _resolve_options(options, batch, other),
        (other_projective, other_single_root),
        (_needs_gradient(batch), _needs_gradient(other)),
        autograd.multiply_kl_hessian,
    )
    return autograd.evaluate(call, *batch, *other)[0]
