"""The operators on the Cython kernels, in float64. Tensors on another device are copied once each way.

With `options.validate`, the first failed sentence raises. Without it, that sentence's results are NaN or -1.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from mst_fast._kernels.bindings import decoding, expectations, log_probabilities, partition, tree_lists
from mst_fast.torch.backends.batch import Batch, Options, get_value_dtype

type Statuses = NDArray[np.int8] | None
type KernelArguments = tuple[Any, Any, Any, Any, bool, bool, int]

_NATIVE_DTYPES = frozenset([torch.float32, torch.float64, torch.int64])


def _to_host(tensor: Tensor | None) -> Any:
    """Return `tensor` as an array. Other dtypes stay tensors, which a kernel converts after it checks their size."""
    return tensor.numpy(force=True) if tensor is not None and tensor.dtype in _NATIVE_DTYPES else tensor


def _make_kernel_arguments(batch: Batch, options: Options) -> KernelArguments:
    scores, siblings, lengths, known_heads = map(_to_host, batch)
    workers = torch.get_num_threads() if options.workers is None else options.workers
    return scores, siblings, lengths, known_heads, options.projective, options.single_root, workers


def _allocate_statuses(batch: Batch, options: Options) -> Statuses:
    return None if options.validate else np.zeros(batch.scores.shape[0], np.int8)


def _make_outputs(arrays: list[Any], statuses: Statuses, batch: Batch) -> list[Tensor]:
    """Overwrite the results of failed sentences, and return `arrays` as tensors on the device of `batch`."""
    if statuses is not None and statuses.any():
        for array in arrays:
            array[statuses != 0] = np.nan if array.dtype.kind == "f" else -1
    outputs = [torch.from_numpy(array) for array in arrays]
    if batch.scores.is_cpu:
        return outputs
    value_dtype = get_value_dtype(batch.scores)
    return [
        output.to(batch.scores.device, value_dtype if output.dtype == torch.float64 else output.dtype)
        for output in outputs
    ]


def _pad_trees(trees_by_sentence: Any, batch: Batch, tree_count: int) -> NDArray[np.int64]:
    """Return `[batch, tree_count, N]` heads from one `[trees, nodes]` array, or None, per sentence."""
    sentence_count, node_count, _ = batch.scores.shape
    heads = np.full((sentence_count, tree_count, node_count), -1, np.int64)
    for sentence_heads, trees in zip(heads, trees_by_sentence):
        if trees is not None:
            sentence_heads[: len(trees), : trees.shape[1]] = trees
    return heads


def decode(batch: Batch, options: Options) -> list[Tensor]:
    statuses = _allocate_statuses(batch, options)
    scores, siblings, lengths, known_heads, projective, single_root, workers = _make_kernel_arguments(batch, options)
    if siblings is None:
        heads = decoding.decode_with_statuses(scores, lengths, projective, single_root, known_heads, workers, statuses)
    else:
        heads = decoding.best_sibling_trees(scores, siblings, lengths, single_root, known_heads, workers, statuses)
    return _make_outputs([heads], statuses, batch)


def decode_k_best(batch: Batch, options: Options, k: int) -> list[Tensor]:
    statuses = _allocate_statuses(batch, options)
    results: Any = tree_lists.k_best(k, *_make_kernel_arguments(batch, options), statuses)
    trees = [None if result is None else result[0] for result in results]
    return _make_outputs([_pad_trees(trees, batch, k)], statuses, batch)


def sample_trees(batch: Batch, options: Options, seeds: Tensor, sample_count: int) -> list[Tensor]:
    statuses = _allocate_statuses(batch, options)
    seed_array = seeds.numpy().astype(np.uint64)
    trees = tree_lists.sample(sample_count, lambda _: seed_array, *_make_kernel_arguments(batch, options), statuses)
    return _make_outputs([_pad_trees(trees, batch, sample_count)], statuses, batch)


def compute_log_partition(batch: Batch, options: Options, with_gradient: bool) -> list[Tensor]:
    statuses = _allocate_statuses(batch, options)
    values, marginals = partition.log_partitions(*_make_kernel_arguments(batch, options), with_gradient, None, statuses)
    return _make_outputs([values, *marginals], statuses, batch)


def compute_log_probability(
    batch: Batch, options: Options, heads: Tensor, normalize: bool, with_gradient: bool
) -> list[Tensor]:
    statuses = _allocate_statuses(batch, options)
    values, gradients = log_probabilities.compute_log_probabilities(
        *_make_kernel_arguments(batch, options), _to_host(heads), normalize, with_gradient, statuses
    )
    if values.ndim > 1:
        gradients = [gradient.reshape(values.shape + gradient.shape[1:]) for gradient in gradients]
    return _make_outputs([values, *gradients], statuses, batch)


def compute_entropy(batch: Batch, options: Options, with_gradient: bool) -> list[Tensor]:
    statuses = _allocate_statuses(batch, options)
    gradients: list[Any]
    values, gradients = expectations.entropies(*_make_kernel_arguments(batch, options), with_gradient, statuses)
    for gradient in gradients:  # the kernel differentiates the negative entropy
        np.negative(gradient, out=gradient)
    return _make_outputs([values, *gradients], statuses, batch)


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
) -> list[Tensor]:
    other = Batch(other_scores, other_siblings, other_lengths, other_known_heads)
    other_options = options._replace(projective=other_projective, single_root=other_single_root)
    other_arguments = _make_kernel_arguments(other, other_options)
    scores, siblings, lengths, *remaining_arguments = _make_kernel_arguments(batch, options)
    sentence_count, node_count, _ = batch.scores.shape
    lengths = _get_common_lengths(lengths, other_arguments[2], sentence_count, node_count)

    other_statuses = _allocate_statuses(batch, options)
    other_terms = np.zeros((sentence_count, 2 * node_count))
    other_gradients: list[Any]
    _, other_gradients = partition.log_partitions(*other_arguments, with_other_gradient, other_terms, other_statuses)
    if other_statuses is not None:
        lengths = np.where(other_statuses == 0, lengths, 0)

    statuses = _allocate_statuses(batch, options)
    other_score_array, other_sibling_array, _, other_known_array = other_arguments[:4]
    if siblings is not None and other_sibling_array is None:
        other_sibling_array = np.broadcast_to(0.0, siblings.shape)
    arguments: Any = (scores, siblings, lengths, *remaining_arguments)
    arguments += (other_score_array, other_sibling_array, other_known_array, other_terms)
    arguments += (with_gradient, with_other_gradient, statuses)
    values, gradients, marginals = expectations.divergences(*arguments)
    if statuses is not None and other_statuses is not None:
        statuses |= other_statuses

    for other_gradient, own_marginals in zip(other_gradients, marginals):
        other_gradient -= own_marginals
        other_gradient[values == np.inf] = 0
    return _make_outputs([values, *gradients, *other_gradients], statuses, batch)


def _get_common_lengths(lengths: Any, other_lengths: Any, sentence_count: int, node_count: int) -> NDArray[np.int64]:
    full_lengths = np.full(sentence_count, node_count - 1)
    lengths = full_lengths if lengths is None else lengths
    other_lengths = full_lengths if other_lengths is None else other_lengths
    for index in np.flatnonzero(lengths != other_lengths)[:1]:
        raise ValueError(f"sentence {index}: the distributions have {lengths[index]} and {other_lengths[index]} words")
    return np.asarray(lengths)


def multiply_hessian(
    batch: Batch, options: Options, arc_direction: Tensor, sibling_direction: Tensor | None
) -> list[Tensor]:
    statuses = _allocate_statuses(batch, options)
    products = expectations.covariances(
        *_make_kernel_arguments(batch, options), _to_host(arc_direction), _to_host(sibling_direction), statuses
    )
    return _make_outputs(products, statuses, batch)
