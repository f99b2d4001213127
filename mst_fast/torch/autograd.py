"""The derivatives of the operators. Each is either correct or raises NotImplementedError.

An operator returns its gradients together with its values, so the first derivative is a multiplication. The gradients
are outputs of the same autograd node, and their derivatives are products with the Hessian of the log partition.
"""

import dataclasses
import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch
from torch import Tensor

from mst_fast.torch import operators
from mst_fast.torch.backends.batch import Batch, Options

_BATCH_FIELD_COUNT = len(Batch._fields)

type OptionalTensors = Sequence[Tensor | None]


@dataclasses.dataclass(slots=True)
class Call:
    """The non-tensor part of a call of a differentiable operator.

    Its tensors are the fields of one `Batch` per distribution, followed by any others.
    """

    operator: operators.Operator
    options: Options
    constants: tuple[bool, ...]  # the operator's arguments between the tensors and the gradient flags
    with_gradients: tuple[bool, ...]  # for each distribution, whether the operator returns its gradients
    # Maps `(call, tensors, directions, anchor)` to the second derivative for the last distribution, if there is one.
    multiply_hessian: Callable[["Call", Any, list[Tensor], Tensor], list[Tensor]] | None

    def run(self, tensors: Sequence[Any]) -> list[Tensor]:
        own_tensors = tensors[_BATCH_FIELD_COUNT:]
        outputs: list[Tensor] = self.operator(
            tensors[:_BATCH_FIELD_COUNT], self.options, *own_tensors, *self.constants, *self.with_gradients
        )
        return outputs

    def compute_values(self, tensors: Sequence[Any]) -> Tensor:
        """Return the values alone, outside the autograd graph."""
        with torch.no_grad():
            return dataclasses.replace(self, with_gradients=(False,) * len(self.with_gradients)).run(tensors)[0]


def evaluate(call: Call, *tensors: Tensor | None) -> tuple[Tensor, ...]:
    """Return the differentiable outputs of `call`: the values, and then the gradients that it requests."""
    outputs: tuple[Tensor, ...] = _Evaluation.apply(call, *tensors)
    return outputs


def _append_axes(values: Tensor, ndim: int) -> Tensor:
    return values.reshape(values.shape + (1,) * (ndim - values.ndim))


class _ReverseModeFunction(torch.autograd.Function):
    generate_vmap_rule = True

    def __init_subclass__(cls) -> None:
        # `apply` inspects the signature of `forward` on every call, which takes longer than a short sentence does.
        cls.forward.__signature__ = inspect.signature(cls.forward)  # type: ignore[attr-defined]

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> NoReturn:
        raise NotImplementedError("mst_fast.torch has no forward-mode derivatives; use reverse mode, such as jacrev")


class _Evaluation(_ReverseModeFunction):
    """`apply(call, *tensors)` returns the outputs of `call.run(tensors)`."""

    @staticmethod
    def forward(*args: Any) -> tuple[Tensor, ...]:
        return tuple(args[0].run(args[1:]))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
        call, *tensors = inputs
        needs_gradient = ctx.needs_input_grad[1:]
        ctx.set_materialize_grads(False)
        ctx.call = call
        ctx.tensor_count = len(tensors)
        ctx.score_ndim = tensors[0].ndim
        ctx.gradient_indices = _list_gradient_indices(call.with_gradients, tensors)
        # Inside nested `torch.func` transforms, the caller cannot see which tensors need gradients.
        ctx.lacks_gradients = sum(needs_gradient) > sum(needs_gradient[index] for index in ctx.gradient_indices)
        if not ctx.lacks_gradients:
            if call.multiply_hessian is None or not any(needs_gradient):
                tensors = [None] * len(tensors)
            else:
                tensors = [_copy_for_backward(tensor, ctx.score_ndim) for tensor in tensors]
        ctx.save_for_backward(*tensors, *output[1:])

    @staticmethod
    def backward(ctx: Any, weights: Tensor | None, *directions: Tensor | None) -> tuple[Tensor | None, ...]:
        saved = ctx.saved_tensors
        tensors, gradients = saved[: ctx.tensor_count], saved[ctx.tensor_count :]
        results: list[Tensor | None] = [None] * ctx.tensor_count
        if weights is not None:
            for index, gradient in _get_gradients(ctx, tensors, gradients):
                if ctx.needs_input_grad[1 + index]:
                    result = _append_axes(weights, gradient.ndim).to(gradient) * gradient
                    has_event_axis = weights.ndim > ctx.score_ndim - 2
                    results[index] = result.sum(weights.ndim - 1) if has_event_axis else result
        if any(direction is not None for direction in directions):
            for index, product in _differentiate_gradients(ctx, tensors, gradients, directions):
                previous = results[index]
                results[index] = product if previous is None else previous + product
        return None, *results


def _copy_for_backward(tensor: Tensor | None, score_ndim: int) -> Tensor | None:
    """Copy an input for the second derivative, so that it may be changed in place or be an inference tensor.

    Sibling scores are too large to copy unless autograd requires it.
    """
    if tensor is None or (tensor.ndim > score_ndim and not tensor.is_inference()):
        return tensor
    return tensor.clone()


def _list_gradient_indices(with_gradients: Sequence[bool], tensors: OptionalTensors) -> list[int]:
    """Return, for each gradient among the outputs, the index in `tensors` of the scores that it belongs to."""
    indices = []
    for distribution_index, with_gradient in enumerate(with_gradients):
        if with_gradient:
            index = distribution_index * _BATCH_FIELD_COUNT
            indices += [index] if tensors[index + 1] is None else [index, index + 1]
    return indices


def _get_gradients(ctx: Any, tensors: OptionalTensors, gradients: Sequence[Tensor]) -> list[tuple[int, Tensor]]:
    """Pair each gradient with its tensor's index, and compute the gradients now if the forward pass did not."""
    if not ctx.lacks_gradients:
        return list(zip(ctx.gradient_indices, gradients))
    call = dataclasses.replace(ctx.call, with_gradients=(True,) * len(ctx.call.with_gradients))
    return list(zip(_list_gradient_indices(call.with_gradients, tensors), evaluate(call, *tensors)[1:]))


def _differentiate_gradients(
    ctx: Any, tensors: OptionalTensors, gradients: Sequence[Tensor], directions: OptionalTensors
) -> list[tuple[int, Tensor]]:
    """Backpropagate `directions` through `gradients`, and pair each result with its tensor's index."""
    call = ctx.call
    if call.multiply_hessian is None:
        raise NotImplementedError("mst_fast.torch: entropy has no second derivative")
    first_index = (len(call.with_gradients) - 1) * _BATCH_FIELD_COUNT
    is_earlier_used = any(
        index < first_index and direction is not None for index, direction in zip(ctx.gradient_indices, directions)
    )
    if is_earlier_used or any(ctx.needs_input_grad[1 : 1 + first_index]):
        raise NotImplementedError("mst_fast.torch: KL has no second derivative unless its first argument is constant")
    filled_directions = [
        gradient.new_zeros(()).expand_as(gradient) if direction is None else direction
        for index, gradient, direction in zip(ctx.gradient_indices, gradients, directions)
        if index >= first_index
    ]
    constants = [None if tensor is None else tensor.detach() for tensor in tensors]
    return list(enumerate(call.multiply_hessian(call, constants, filled_directions, gradients[-1]), first_index))


def _multiply_hessian(batch: Batch, options: Options, directions: Sequence[Tensor], anchor: Tensor) -> list[Tensor]:
    """Return the Hessian of the log partition times `directions`, differentiably in `directions`.

    `batch` is outside the autograd graph. `anchor` depends on its scores, so that a derivative in those can raise.
    """
    sibling_direction = directions[1] if len(directions) > 1 else None
    products = _HessianProduct.apply(options, directions[0], sibling_direction, anchor, *batch)
    zero = _UnsupportedDerivative.apply(anchor) if torch.is_grad_enabled() else None
    return [product if zero is None else product + zero for product in products[: len(directions)]]


def multiply_log_partition_hessian(call: Call, tensors: Any, directions: list[Tensor], anchor: Tensor) -> list[Tensor]:
    return _multiply_hessian(Batch(*tensors), call.options, directions, anchor)


def multiply_log_probability_hessian(
    call: Call, tensors: Any, directions: list[Tensor], anchor: Tensor
) -> list[Tensor]:
    """Multiply by each event's Hessian, minus the distribution's if normalized. Impossible events contribute zero."""
    *batch_fields, heads = tensors
    batch = Batch(*batch_fields)
    (normalize,) = call.constants
    event_axis = batch.scores.ndim - 2
    values = call.compute_values(tensors)
    directions = _zero_where(values.isneginf(), directions)
    if values.ndim == event_axis:
        heads, values = heads.unsqueeze(event_axis), values.unsqueeze(event_axis)
        directions = [direction.unsqueeze(event_axis) for direction in directions]

    def expand_to_events(tensor: Tensor | None) -> Any:
        return None if tensor is None else tensor.unsqueeze(event_axis).expand(values.shape + tensor.shape[event_axis:])

    scores, siblings, lengths, known_heads = map(expand_to_events, batch)
    event_lengths = torch.where(values.isfinite(), scores.shape[-1] - 1 if lengths is None else lengths, 0)
    event_heads = torch.where(heads < 0, -1 if known_heads is None else known_heads, heads)
    events = Batch(scores, siblings, event_lengths, event_heads)
    products = [product.sum(event_axis) for product in _multiply_hessian(events, call.options, directions, anchor)]
    if not normalize:
        return products
    total_directions = [direction.sum(event_axis) for direction in directions]
    normalizer_products = _multiply_hessian(batch, call.options, total_directions, anchor)
    return [product - normalizer_product for product, normalizer_product in zip(products, normalizer_products)]


def multiply_kl_hessian(call: Call, tensors: Any, directions: list[Tensor], anchor: Tensor) -> list[Tensor]:
    """Multiply by the Hessian in the second distribution: that of its log partition, or zero where KL is infinite."""
    projective, single_root = call.constants
    options = call.options._replace(projective=projective, single_root=single_root)
    directions = _zero_where(call.compute_values(tensors) == math.inf, directions)
    return _multiply_hessian(Batch(*tensors[_BATCH_FIELD_COUNT:]), options, directions, anchor)


def _zero_where(condition: Tensor, tensors: Sequence[Tensor]) -> list[Tensor]:
    return [torch.where(_append_axes(condition, tensor.ndim), 0, tensor) for tensor in tensors]


class _HessianProduct(_ReverseModeFunction):
    """`apply(options, arc_direction, sibling_direction, anchor, *batch)`, differentiable in the directions alone."""

    @staticmethod
    def forward(*args: Any) -> Any:
        options, arc_direction, sibling_direction, _, *batch = args
        # This function records nothing for the directions of `is_grads_batched`, so the operator's own error must.
        with torch.enable_grad():
            return operators.multiply_hessian(batch, options, arc_direction, sibling_direction)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.options = inputs[0]
        ctx.save_for_backward(*inputs[3:])

    @staticmethod
    def backward(ctx: Any, *directions: Tensor) -> tuple[Tensor | None, ...]:
        anchor, *batch_fields = ctx.saved_tensors
        batch = Batch(*batch_fields)
        products = _multiply_hessian(batch, ctx.options, directions[: len(batch.get_score_tensors())], anchor)
        return None, *products, *[None] * (len(ctx.needs_input_grad) - 1 - len(products))


class _UnsupportedDerivative(_ReverseModeFunction):
    """`apply(anchor)` returns a zero that raises when a gradient flows through it towards `anchor`."""

    @staticmethod
    def forward(anchor: Tensor) -> Tensor:
        return torch.zeros((), device="cpu")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor | None) -> None:
        if gradient is not None:
            raise NotImplementedError(
                "mst_fast.torch: the log partition has no third derivative, and so the marginals have no second"
            )
