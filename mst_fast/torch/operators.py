"""The PyTorch operators: one schema per operation, on dense tensors with any number of batch axes.

An operator takes the fields of `Batch`, the fields of `Options`, and then its own arguments. All its tensors start with
the batch axes. It flattens them and calls the backend function of the same name. `autograd.py` adds the derivatives.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
import torch
from torch import Tensor

from mst_fast.torch.backends import cpu
from mst_fast.torch.backends.batch import Batch, Options, allocate_gradients, allocate_heads, allocate_outputs
from mst_fast.torch.backends.selection import import_triton_backend
from mst_fast.torch.errors import mention_validate_args, relocate_error

_LIBRARY = torch.library.Library("mst_fast", "DEF")
# These return integers, so they need no autograd kernel, which would add to the cost of each call.
_TREE_OPERATOR_NAMES = ("decode", "decode_k_best", "sample_trees")
_COMMON_SCHEMA = (
    "Tensor scores, Tensor? siblings, Tensor? lengths, Tensor? known_heads, "
    "bool projective, bool single_root, bool validate, str backend, int? workers"
)


def _split_arguments(args: Sequence[Any]) -> tuple[Any, ...]:
    """Return `(batch, options, *own_arguments)`."""
    return Batch._make(args[:4]), Options._make(args[4:9]), *args[9:]


def _map_tensors(function: Callable[[Tensor], Tensor], args: Sequence[Any]) -> list[Any]:
    return [function(argument) if isinstance(argument, Tensor) else argument for argument in args]


class Operator:
    """Registers `mst_fast::NAME` in two overloads, and calls the one that fits the options.

    The `capturable` overload is for calls that never synchronize with the host. The default overload may synchronize,
    so it is tagged to keep `torch.compile` from capturing it in a CUDA graph.

    Parameters
    ----------
    name
        The name of the operator and of its function in each backend.
    own_schema
        The schema of the arguments after the common ones.
    allocate
        Takes `(batch, options, *own_arguments)` and returns uninitialized outputs, for tracing.
    returns
        The schema of the outputs.
    """

    def __init__(self, name: str, own_schema: str, allocate: Callable[..., Any], returns: str = "Tensor[]") -> None:
        self.name = name
        self._cpu_function: Callable[..., list[Tensor]] = getattr(cpu, name)
        self._returns_pair = returns != "Tensor[]"
        schema = f"({', '.join(filter(None, [_COMMON_SCHEMA, own_schema]))}) -> {returns}"
        _LIBRARY.define(name + schema, tags=[torch.Tag.pt2_compliant_tag, torch.Tag.cudagraph_unsafe])
        _LIBRARY.define(f"{name}.capturable{schema}", tags=[torch.Tag.pt2_compliant_tag])
        packet = getattr(torch.ops.mst_fast, name)
        self.default = packet.default
        self.capturable = packet.capturable
        for overload in (self.default, self.capturable):
            _LIBRARY.impl(overload, self._run, "CompositeExplicitAutograd")
            torch.library.register_fake(overload, lambda *args: self._pack_outputs(allocate(*_split_arguments(args))))
            torch.library.register_vmap(overload, self._run_vmapped)
            if name not in _TREE_OPERATOR_NAMES:
                torch.library.register_autograd(overload, _reject_backward)

    def __call__(self, batch: Sequence[Any], options: Options, *own_arguments: Any) -> Any:
        is_capturable = options.backend == "triton" and not options.validate
        return (self.capturable if is_capturable else self.default)(*batch, *options, *own_arguments)

    def _pack_outputs(self, outputs: list[Tensor]) -> Any:
        """Return `outputs` as the schema declares them. An empty tensor completes a pair."""
        if not self._returns_pair:
            return outputs
        return outputs[0], outputs[1] if len(outputs) > 1 else outputs[0].new_empty((*outputs[0].shape[:-2], 0))

    def _run_vmapped(self, info: Any, in_dims: Sequence[Any], *args: Any) -> tuple[Any, Any]:
        """Make the mapped axis the first batch axis."""
        batched_args = list(args)
        for index, (argument, axis) in enumerate(zip(args, in_dims)):
            if isinstance(argument, Tensor):
                expanded = argument.expand(info.batch_size, *argument.shape) if axis is None else None
                batched_args[index] = argument.movedim(axis, 0) if expanded is None else expanded
        outputs = self(*_split_arguments(batched_args))
        return outputs, type(outputs)(0 for _ in outputs)

    def _run(self, *args: Any) -> Any:
        try:
            outputs = self._run_flat(args) if args[0].ndim == 3 else self._run_reshaped(args)
        except ValueError as error:
            mention_validate_args(error)
            raise
        return self._pack_outputs(outputs)

    def _run_reshaped(self, args: Sequence[Any]) -> list[Tensor]:
        batch_shape = args[0].shape[:-2]
        sentence_count = math.prod(batch_shape)
        flat_args = _map_tensors(lambda tensor: tensor.reshape(sentence_count, *tensor.shape[len(batch_shape) :]), args)

        def describe_location(flat_index: int) -> str:
            *batch_indices, sentence_index = np.unravel_index(flat_index, batch_shape or (1,))
            return "".join(f"batch {index}, " for index in batch_indices) + f"sentence {sentence_index}"

        try:
            outputs = self._run_flat(flat_args)
        except ValueError as error:
            relocate_error(error, describe_location)
            raise
        # Autograd forbids in-place changes to an output that it has recorded as a view.
        return [output.view(batch_shape + output.shape[1:]).detach() for output in outputs]

    def _run_flat(self, args: Sequence[Any]) -> list[Tensor]:
        arguments = _split_arguments(args)
        options = arguments[1]
        if options.backend == "cpu":
            return self._cpu_function(*arguments)
        triton_function: Callable[..., tuple[list[Tensor], Tensor]] = getattr(import_triton_backend(), self.name)
        outputs, statuses = triton_function(*arguments)
        if options.validate:
            (failed_indices,) = statuses.numpy(force=True).nonzero()
            if failed_indices.size:
                self._recompute_on_cpu(args, failed_indices.tolist(), outputs)
        return outputs

    def _recompute_on_cpu(self, args: Sequence[Any], indices: list[int], outputs: list[Tensor]) -> None:
        """Replace the results of the sentences at `indices` with the CPU backend's, or raise its error."""
        failed_args = _map_tensors(lambda tensor: tensor.detach()[indices], args)
        try:
            exact_outputs = self._cpu_function(*_split_arguments(failed_args))
        except ValueError as error:
            relocate_error(error, lambda index: f"sentence {indices[index]}")
            raise
        for output, exact_output in zip(outputs, exact_outputs):
            output[indices] = exact_output


def _reject_backward(*_: Any) -> NoReturn:
    raise NotImplementedError(
        "mst_fast.torch has no derivatives in an exported program or a traced graph (use torch.compile), "
        "or of a second derivative taken with vectorize=True (use torch.func.jacrev)"
    )


def _allocate_values(batch: Batch, _: Options, with_gradient: bool) -> list[Tensor]:
    return allocate_outputs(batch.scores.shape[:-2], [batch], [with_gradient])


def _allocate_event_values(batch: Batch, _: Options, heads: Tensor, __: bool, with_gradient: bool) -> list[Tensor]:
    return allocate_outputs(heads.shape[:-1], [batch], [with_gradient])


def _allocate_divergences(batch: Batch, _: Options, *own_arguments: Any) -> list[Tensor]:
    return allocate_outputs(batch.scores.shape[:-2], [batch, Batch(*own_arguments[:4])], list(own_arguments[-2:]))


# Heads are [*batch, N] or [*batch, trees, N], with -1 for the root, for padding and for trees that do not exist.
decode = Operator("decode", "", lambda batch, _: [allocate_heads(batch.scores)])
decode_k_best = Operator("decode_k_best", "SymInt k", lambda batch, _, k: [allocate_heads(batch.scores, k)])
sample_trees = Operator(
    "sample_trees",
    "Tensor seeds, SymInt sample_count",
    lambda batch, _, __, sample_count: [allocate_heads(batch.scores, sample_count)],
)

# These return the values, and then each requested gradient with respect to the scores and any siblings.
compute_log_partition = Operator("compute_log_partition", "bool with_gradient", _allocate_values)
compute_entropy = Operator("compute_entropy", "bool with_gradient", _allocate_values)
compute_log_probability = Operator(
    "compute_log_probability", "Tensor heads, bool normalize, bool with_gradient", _allocate_event_values
)
compute_kl_divergence = Operator(
    "compute_kl_divergence",
    "Tensor other_scores, Tensor? other_siblings, Tensor? other_lengths, Tensor? other_known_heads, "
    "bool other_projective, bool other_single_root, bool with_gradient, bool with_other_gradient",
    _allocate_divergences,
)

# The Hessian of the log partition times a direction. Batched gradients need an operator that returns no list.
multiply_hessian = Operator(
    "multiply_hessian",
    "Tensor arc_direction, Tensor? sibling_direction",
    lambda batch, *_: allocate_gradients(batch, batch.scores.shape[:-2]),
    returns="(Tensor, Tensor)",
)
