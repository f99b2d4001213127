"""`decode` and `log_partition`, for a tensor or a list of tensors."""

from collections.abc import Callable, Sequence
from typing import Any, overload

import torch
from torch import Tensor

from mst_fast.torch.arguments import Indices, check_scores, convert_heads, convert_indices, expand_argument
from mst_fast.torch.backends.selection import MAX_TRITON_WORDS
from mst_fast.torch.distribution import BackendName, TreeCRF
from mst_fast.torch.errors import relocate_error


@overload
def decode(
    scores: Tensor,
    lengths: Indices | None = None,
    *,
    projective: bool = False,
    single_root: bool = True,
    known_heads: Indices | None = None,
    workers: int | None = None,
    validate_args: bool | None = None,
    backend: BackendName = "auto",
) -> Tensor: ...
@overload
def decode(  # type: ignore[overload-cannot-match]  # without PyTorch, Tensor is Any
    scores: Sequence[Tensor],
    lengths: Indices | None = None,
    *,
    projective: bool = False,
    single_root: bool = True,
    known_heads: Indices | None = None,
    workers: int | None = None,
    validate_args: bool | None = None,
    backend: BackendName = "auto",
) -> list[Tensor]: ...
def decode(
    scores: Tensor | Sequence[Tensor],
    lengths: Indices | None = None,
    *,
    projective: bool = False,
    single_root: bool = True,
    known_heads: Indices | None = None,
    workers: int | None = None,
    validate_args: bool | None = None,
    backend: BackendName = "auto",
) -> Tensor | list[Tensor]:
    """Find the highest-scoring tree of each sentence.

    The parameters are those of `TreeCRF`, but `scores` may also be a list of `(n+1, n+1)` tensors of different sizes.
    `known_heads` is then a list too.

    Returns
    -------
    Tensor or list of Tensor
        Long heads in the form of `scores`, with -1 for the root and padding.

    Examples
    --------
    >>> decode(torch.tensor([[0.0, 0, 0], [9, 0, 5], [8, 0, 0]]))
    tensor([-1,  2,  0])
    """
    options: dict[str, Any] = {"projective": projective, "single_root": single_root}
    options.update(workers=workers, validate_args=validate_args, backend=backend)
    if isinstance(scores, Tensor):
        return TreeCRF(scores, lengths, known_heads=known_heads, **options).mode
    return _map_sentences(lambda crf: crf.mode, scores, None, lengths, known_heads, options)


def log_partition(
    scores: Tensor | Sequence[Tensor],
    lengths: Indices | None = None,
    *,
    projective: bool = False,
    single_root: bool = True,
    known_heads: Indices | None = None,
    workers: int | None = None,
    siblings: Tensor | Sequence[Tensor] | None = None,
    validate_args: bool | None = None,
    backend: BackendName = "auto",
) -> Tensor:
    """Compute the log of the sum of exp(score) over all trees of each sentence. Its gradient is the marginals.

    The parameters are those of `TreeCRF`, but `scores` may also be a list of `(n+1, n+1)` tensors of different sizes.
    `siblings` and `known_heads` are then lists too.

    Returns
    -------
    Tensor
        One float64 per sentence, so that the difference of two, which is the CRF loss, is accurate for large scores.
        It is twice differentiable. A third derivative or a forward-mode one raises NotImplementedError.

    Examples
    --------
    >>> scores, gold = torch.zeros(3, 3, requires_grad=True), torch.tensor([-1, 2, 0])
    >>> loss = log_partition(scores) - log_partition(scores, known_heads=gold)
    >>> loss.backward()
    >>> scores.grad[1]
    tensor([ 0.5000,  0.0000, -0.5000])
    """
    options: dict[str, Any] = {"projective": projective, "single_root": single_root}
    options.update(workers=workers, validate_args=validate_args, backend=backend)
    if isinstance(scores, Tensor):
        if not (siblings is None or isinstance(siblings, Tensor)):
            raise TypeError(f"siblings must be a tensor when scores is; got {type(siblings).__name__}")
        return TreeCRF(scores, lengths, siblings=siblings, known_heads=known_heads, **options).log_partition
    values = _map_sentences(lambda crf: crf.log_partition, scores, siblings, lengths, known_heads, options)
    if not values:
        return torch.empty(0, dtype=torch.float64, device="cpu")
    return torch.stack([value.to(values[0].device) for value in values])


def _map_sentences(
    compute: Callable[[TreeCRF], Tensor],
    scores: Sequence[Tensor],
    siblings: Any,
    lengths: Indices | None,
    known_heads: Any,
    options: dict[str, Any],
) -> list[Tensor]:
    """Return `compute` of each sentence in the list `scores`. Sentences of one size share a call, without padding."""
    _check_lists(scores, siblings, known_heads)
    if lengths is not None and scores:
        lengths = expand_argument(convert_indices(lengths, "lengths", scores[0].device), (len(scores),), "lengths")
    groups: dict[Any, list[int]] = {}
    heads = []
    for index, matrix in enumerate(scores):
        cube = None if siblings is None else siblings[index]
        try:
            check_scores(matrix, cube, options["projective"])
            if matrix.ndim != 2:
                raise ValueError(f"scores must have shape (n+1, n+1); got {tuple(matrix.shape)}")
            if known_heads is not None:
                heads.append(
                    expand_argument(
                        convert_heads(known_heads[index], "known_heads", matrix), matrix.shape[:1], "known_heads"
                    )
                )
        except ValueError as error:
            raise ValueError(f"sentence {index}: {error}") from None
        # A long sentence gains nothing from a shared call, and must not be copied before its size is checked.
        key = (len(matrix), matrix.dtype, matrix.device) if len(matrix) <= MAX_TRITON_WORDS else index
        groups.setdefault(key, []).append(index)

    results: dict[int, Tensor] = {}
    for indices in groups.values():
        crf = TreeCRF(
            _stack(scores, indices),
            None if lengths is None else _stack(lengths, indices),
            siblings=None if siblings is None else _stack(siblings, indices),
            known_heads=None if known_heads is None else _stack(heads, indices),
            **options,
        )
        results.update(zip(indices, _compute_group(compute, crf, indices).unbind()))
    return [results[index] for index in range(len(scores))]


def _check_lists(scores: Any, siblings: Any, known_heads: Any) -> None:
    if not isinstance(scores, (list, tuple)) or not all(isinstance(matrix, Tensor) for matrix in scores):
        raise TypeError("scores must be a tensor or a list of tensors")
    if not (siblings is None or isinstance(siblings, (list, tuple))):
        raise TypeError(f"siblings must be a list when scores is; got {type(siblings).__name__}")
    for name, argument in [("siblings", siblings), ("known_heads", known_heads)]:
        if argument is not None and len(argument) != len(scores):
            raise ValueError(f"{name} must have one entry for each of {len(scores)} sentences; got {len(argument)}")


def _stack(tensors: Any, indices: list[int]) -> Tensor:
    selected: list[Tensor] = [tensors[index] for index in indices]
    return selected[0].unsqueeze(0) if len(selected) == 1 else torch.stack(selected)


def _compute_group(compute: Callable[[TreeCRF], Tensor], crf: TreeCRF, indices: list[int]) -> Tensor:
    try:
        return compute(crf)
    except ValueError as error:
        relocate_error(error, lambda index: f"sentence {indices[index]}")
        raise
