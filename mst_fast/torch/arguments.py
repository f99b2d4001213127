"""Validates the public arguments, and converts and broadcasts them to the tensors that the operators take."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mst_fast._convert import as_index_array

type Indices = Tensor | Sequence[Any] | int


def check_scores(scores: Tensor, siblings: Tensor | None, projective: bool) -> None:
    if not isinstance(scores, Tensor) or not (siblings is None or isinstance(siblings, Tensor)):
        raise TypeError("scores and siblings must be tensors")
    shape = tuple(scores.shape)
    if len(shape) < 2 or shape[-1] != shape[-2] or shape[-1] == 0:
        raise ValueError(f"scores must have shape (..., n+1, n+1), with the root at index 0; got {shape}")
    if siblings is None:
        return
    if not projective:
        raise ValueError("siblings needs projective=True: over all trees, sibling scores are NP-hard")
    if tuple(siblings.shape) != (*shape, shape[-1]):
        raise ValueError(f"siblings must have shape {(*shape, shape[-1])}; got {tuple(siblings.shape)}")


def convert_indices(indices: Indices, name: str, device: torch.device) -> Tensor:
    """Return the argument `name` as an int64 tensor on `device`."""
    tensor = _make_tensor(indices, name)
    if tensor.dtype == torch.long and tensor.device == device:
        return tensor
    if tensor.numel() and (tensor.is_floating_point() or tensor.is_complex() or tensor.dtype == torch.bool):
        raise ValueError(f"{name} must be integers, not {tensor.dtype}")
    return tensor.to(device, torch.long, non_blocking=device.type == "cuda")


def _make_tensor(indices: Any, name: str) -> Tensor:
    if isinstance(indices, Tensor):
        return indices
    if isinstance(indices, np.ndarray):
        return torch.as_tensor(indices if torch.compiler.is_compiling() else as_index_array(indices, name))
    if isinstance(indices, (list, tuple)) and indices and isinstance(indices[0], (Tensor, np.ndarray)):
        return torch.stack([_make_tensor(item, name) for item in indices])
    return torch.tensor(indices)


def convert_heads(heads: Indices, name: str, scores: Tensor) -> Tensor:
    """Return the argument `name` as an int64 tensor with one head per node of `scores` on its last axis."""
    tensor = convert_indices(heads, name, scores.device)
    node_count = scores.shape[-1]
    if tensor.ndim == 0 or tensor.shape[-1] != node_count:
        raise ValueError(
            f"{name} must have shape (..., {node_count}), with the root at index 0; got {tuple(tensor.shape)}"
        )
    return tensor


def broadcast_batch_shapes(shape: Sequence[int], batch_shape: Sequence[int], name: str) -> torch.Size:
    """Return the broadcast of `shape`, which is the batch shape of the argument `name`, and that of the scores."""
    for size, batch_size in zip(reversed(shape), reversed(batch_shape)):
        if size != batch_size and size != 1 and batch_size != 1:
            raise ValueError(f"{name} has the batch shape {tuple(shape)}, but the scores have {tuple(batch_shape)}")
    return torch.Size(torch.broadcast_shapes(shape, batch_shape))


def expand_argument(tensor: Tensor, shape: Sequence[int], name: str) -> Tensor:
    if tensor.shape == shape:
        return tensor
    size_pairs = zip(tensor.shape[::-1], shape[::-1])
    if tensor.ndim > len(shape) or any(size not in (1, expected) for size, expected in size_pairs):
        raise ValueError(f"{name} must have shape {tuple(shape)}; got {tuple(tensor.shape)}")
    return tensor.expand(shape)
