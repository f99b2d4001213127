"""The arguments and result types that all backends share."""

from typing import NamedTuple

import torch
from torch import Tensor


class Batch(NamedTuple):
    """The tensors that define a distribution for each sentence. All have the same batch axes and device."""

    scores: Tensor  # [*batch, dependent, head]
    siblings: Tensor | None  # [*batch, dependent, head, sibling]
    lengths: Tensor | None  # int64 [*batch]
    known_heads: Tensor | None  # int64 [*batch, dependent], with -1 for an unknown head

    def get_score_tensors(self) -> list[Tensor]:
        """Return the tensors that have gradients: `scores`, and `siblings` if present."""
        return [self.scores] if self.siblings is None else [self.scores, self.siblings]


class Options(NamedTuple):
    """The non-tensor arguments of every operator. `TreeCRF` documents them."""

    projective: bool
    single_root: bool
    validate: bool
    backend: str
    workers: int | None


def get_value_dtype(scores: Tensor) -> torch.dtype:
    """Return the dtype of per-sentence results: float64, unless the device lacks it."""
    return torch.float32 if scores.is_mps else torch.float64


def get_gradient_dtype(scores: Tensor) -> torch.dtype:
    """Return float32 for scores of float32 or a narrower float type, and otherwise float64."""
    return torch.float32 if scores.is_floating_point() and scores.dtype != torch.float64 else torch.float64


def allocate_gradients(batch: Batch, value_shape: torch.Size) -> list[Tensor]:
    """Return an uninitialized gradient of each score tensor for each element of a result of `value_shape`."""
    batch_axis_count = batch.scores.ndim - 2
    return [
        scores.new_empty(value_shape + scores.shape[batch_axis_count:], dtype=get_gradient_dtype(scores))
        for scores in batch.get_score_tensors()
    ]


def allocate_outputs(value_shape: torch.Size, batches: list[Batch], with_gradients: list[bool]) -> list[Tensor]:
    """Return uninitialized values, followed by the gradients for each of `batches` whose flag is set."""
    scores = batches[0].scores
    outputs = [scores.new_empty(value_shape, dtype=get_value_dtype(scores))]
    for batch, with_gradient in zip(batches, with_gradients):
        if with_gradient:
            outputs += allocate_gradients(batch, value_shape)
    return outputs


def allocate_heads(scores: Tensor, *tree_count: int) -> Tensor:
    """Return uninitialized heads of shape `[*batch, *tree_count, N]`."""
    return scores.new_empty((*scores.shape[:-2], *tree_count, scores.shape[-1]), dtype=torch.long)
