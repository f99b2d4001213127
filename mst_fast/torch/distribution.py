"""The distribution over trees, as a `torch.distributions.Distribution`."""

import math
import operator
from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor
from torch.distributions import Distribution, constraints, register_kl

from mst_fast._tree_lists import require_at_least
from mst_fast.torch import quantities
from mst_fast.torch.arguments import (
    Indices,
    broadcast_batch_shapes,
    check_scores,
    convert_heads,
    convert_indices,
    expand_argument,
)
from mst_fast.torch.backends.selection import BACKEND_NAMES

type BackendName = Literal["auto", "cpu", "triton"]


class TreeCRF(Distribution):
    """The distribution in which a tree's probability is proportional to exp(its score).

    A tree is a long tensor of heads, with -1 for the root and padding. Per-sentence results are float64. Nothing is
    cached: each member is computed on access, from the current scores.

    Parameters
    ----------
    scores
        `scores[..., dependent, head]`, with the root at index 0. The leading axes, if any, are the batch.
    lengths
        The number of words in each sentence, excluding the root. By default, there is no padding.
    siblings
        `siblings[..., dependent, head, s]`, as in `mst_fast.eisner_siblings`. It needs `projective=True`.
    projective
        Exclude trees with crossing arcs.
    single_root
        Exclude trees in which several words attach to the root.
    known_heads
        `known_heads[..., dependent]`. Exclude trees without these arcs. A negative head is unknown.
    workers
        The number of threads of the CPU backend. None is `torch.get_num_threads()`, and -1 is every core.
    validate_args
        If true, NaN or `+inf` in a used score, or a sentence with no tree, raises ValueError. If false, that sentence's
        values and gradients are NaN, its heads are -1, and the Triton backend never synchronizes with the host. None
        means true.
    backend
        "cpu", "triton", or "auto", which chooses by device and size. "triton" raises for an unsupported input.

    Examples
    --------
    >>> scores = torch.zeros(3, 3, requires_grad=True)
    >>> loss = -TreeCRF(scores).log_prob(torch.tensor([-1, 2, 0]))
    >>> loss.backward()
    >>> scores.grad[1, [0, 2]]
    tensor([ 0.5000, -0.5000])
    """

    arg_constraints: dict[str, constraints.Constraint] = {}  # type: ignore[assignment]

    def __init__(
        self,
        scores: Tensor,
        lengths: Indices | None = None,
        *,
        siblings: Tensor | None = None,
        projective: bool = False,
        single_root: bool = True,
        known_heads: Indices | None = None,
        workers: int | None = None,
        validate_args: bool | None = None,
        backend: BackendName = "auto",
    ) -> None:
        check_scores(scores, siblings, projective)
        if backend not in BACKEND_NAMES:
            raise ValueError(f'backend must be "auto", "cpu" or "triton"; got {backend!r}')
        shape = scores.shape
        # The process-wide default of `torch.distributions` is not used, because `torch.compile` turns it off.
        super().__init__(shape[:-2], shape[-1:], validate_args=False)
        self._validate_args = validate_args is None or bool(validate_args)
        self.scores = scores
        self.siblings = siblings
        self.projective = bool(projective)
        self.single_root = bool(single_root)
        self.workers = None if workers is None else operator.index(workers)
        self.backend = backend
        self.lengths = None
        self.known_heads = None
        if lengths is not None:
            word_counts = convert_indices(lengths, "lengths", scores.device)
            is_single_entry = scores.ndim == 2 and word_counts.shape == (1,)
            self.lengths = word_counts[0] if is_single_entry else expand_argument(word_counts, shape[:-2], "lengths")
        if known_heads is not None:
            heads = convert_heads(known_heads, "known_heads", scores).clamp(min=-1)
            self.known_heads = expand_argument(heads, shape[:-1], "known_heads")

    def __repr__(self) -> str:
        return (
            f"TreeCRF(scores: {tuple(self.scores.shape)}, siblings: {self.siblings is not None}, "
            f"projective={self.projective}, single_root={self.single_root})"
        )

    @property
    def support(self) -> Any:
        """The constraint that each head is -1 or a node's index. `log_prob` tells which heads form trees."""
        return constraints.independent(constraints.integer_interval(-1, self.event_shape[0] - 1), 1)

    @property
    def log_partition(self) -> Tensor:
        """The log of the sum of exp(score) over all trees. It is twice differentiable."""
        arguments = self._get_arguments()
        return quantities.compute_log_partition(*arguments)

    @property
    def marginals(self) -> Tensor:
        """Each arc's probability, in the shape and float type of the scores. It is differentiable once."""
        arguments = self._get_arguments()
        marginals = quantities.compute_marginals(*arguments)[0]
        return marginals.to(self.scores.dtype if self.scores.is_floating_point() else marginals.dtype, copy=True)

    @property
    def mode(self) -> Tensor:
        """The highest-scoring tree."""
        arguments = self._get_arguments()
        return quantities.decode(*arguments)

    def entropy(self) -> Tensor:
        """Return the entropy in nats. It is differentiable once."""
        arguments = self._get_arguments()
        return quantities.compute_entropy(*arguments)

    def log_prob(self, value: Indices) -> Tensor:
        """Return the log probability of a tree or, if some heads are negative, of all trees that have the others.

        Heads that no tree has get -inf, with a gradient of zero. The heads of the root and padding are ignored.
        """
        return self._compute_log_probability(value, normalize=True)

    def score(self, value: Indices) -> Tensor:
        """Return `log_prob` without the normalizer: for a complete tree, the sum of its parts' scores."""
        return self._compute_log_probability(value, normalize=False)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:  # type: ignore[override]
        """Draw exact, independent trees of shape `(*sample_shape, *batch_shape, N)`. `torch.manual_seed` seeds them."""
        arguments = self._get_arguments()
        sample_count = require_at_least(0, math.prod(sample_shape), "the sample's size")
        seeds = torch.randint(2**63 - 1, self.batch_shape, device="cpu")
        trees = quantities.sample_trees(*arguments, seeds, sample_count)
        return trees.movedim(-2, 0).reshape(*sample_shape, *self.batch_shape, *self.event_shape)

    def top_k(self, k: int) -> tuple[Tensor, Tensor]:
        """Return the `k` best trees, of shape `(k, *batch_shape, N)`, and their differentiable scores.

        If a sentence has fewer trees, the remaining entries have -1 for every head and a score of -inf.
        """
        arguments = self._get_arguments()
        trees = quantities.decode_k_best(*arguments, require_at_least(1, k, "k")).movedim(-2, 0).contiguous()
        is_empty = (trees < 0).all(-1)
        tree_scores = self.score(torch.where(is_empty.unsqueeze(-1), trees[0], trees))
        is_missing = is_empty.clone()
        is_missing[0] = False  # a sentence of no words has one tree, without arcs
        tree_scores = tree_scores.masked_fill(is_missing, -math.inf)
        if self._validate_args:
            return trees, tree_scores
        word_counts = self.event_shape[0] - 1 if self.lengths is None else self.lengths
        is_failed = is_empty[0] & (word_counts != 0)
        return trees, tree_scores * torch.where(is_failed, math.nan, 1)

    def expand(self, batch_shape: Sequence[int], _instance: None = None) -> "TreeCRF":  # type: ignore[override]
        """Return the same distribution with its batch axes broadcast to `batch_shape`, without copying a tensor."""
        node_count = self.event_shape[0]
        expanded = object.__new__(type(self))
        expanded.__dict__.update(self.__dict__)
        TreeCRF.__init__(
            expanded,
            self.scores.expand(*batch_shape, node_count, node_count),
            self.lengths,
            siblings=None if self.siblings is None else self.siblings.expand(*batch_shape, *[node_count] * 3),
            projective=self.projective,
            single_root=self.single_root,
            known_heads=self.known_heads,
            workers=self.workers,
            validate_args=self._validate_args,
            backend=self.backend,
        )
        return expanded

    def _get_arguments(self, batch_shape: torch.Size | None = None) -> tuple[quantities.Fields, quantities.Fields]:
        """Return the fields of `Batch` and of `Options`. Call this before looking up a function of `quantities`."""
        if torch.compiler.is_compiling():
            import mst_fast.torch.dynamo  # noqa: F401  # not at start-up, because it imports the compiler

        batch: quantities.Fields = self.scores, self.siblings, self.lengths, self.known_heads
        if batch_shape is not None and batch_shape != self.batch_shape:
            axis_count = len(self.batch_shape)
            batch = tuple(
                None if tensor is None else tensor.expand(*batch_shape, *tensor.shape[axis_count:]) for tensor in batch
            )
        return batch, (self.projective, self.single_root, self._validate_args, self.backend, self.workers)

    def _compute_log_probability(self, value: Indices, normalize: bool) -> Tensor:
        heads = convert_heads(value, "heads", self.scores)
        if heads.shape[:-1] == self.batch_shape:
            arguments = self._get_arguments()
            return quantities.compute_log_probability(*arguments, heads, normalize)

        # The extra leading axes of `heads` become one axis of events, which share their sentence's normalizer.
        shape = broadcast_batch_shapes(heads.shape[:-1], self.batch_shape, "heads")
        event_axis_count = len(shape) - len(self.batch_shape)
        batch_shape = shape[event_axis_count:]
        event_count = math.prod(shape[:event_axis_count])
        events = heads.expand(*shape, -1).reshape(event_count, *batch_shape, *self.event_shape).movedim(0, -2)
        arguments = self._get_arguments(batch_shape)
        return quantities.compute_log_probability(*arguments, events, normalize).movedim(-1, 0).reshape(shape)


def compute_part_marginals(crf: TreeCRF) -> list[Tensor]:
    """Return the marginals of the arcs and of any siblings, in float32 or float64."""
    arguments = crf._get_arguments()
    return [marginals.clone() for marginals in quantities.compute_marginals(*arguments)]


@register_kl(TreeCRF, TreeCRF)
def _compute_kl_divergence(first: TreeCRF, second: TreeCRF) -> Tensor:
    if first.event_shape != second.event_shape:
        raise ValueError(f"the distributions have {first.event_shape[0]} and {second.event_shape[0]} nodes")
    if (second.projective and not first.projective) or (second.single_root and not first.single_root):
        raise NotImplementedError(
            "KL needs the second distribution to allow the first's kind of tree: "
            "`projective` and `single_root` may be true in the second only if they are true in the first"
        )
    shape = first.batch_shape
    if second.batch_shape != shape:
        shape = broadcast_batch_shapes(second.batch_shape, shape, "the second distribution")
    (scores, siblings, *index_tensors), options = first._get_arguments(shape)
    other, other_options = second._get_arguments(shape)
    if siblings is None and second.siblings is not None:
        siblings = scores.new_zeros(()).expand_as(other[1])
    projective, single_root, validate, *execution_options = options
    options = (projective, single_root, validate and second._validate_args, *execution_options)
    return quantities.compute_kl_divergence((scores, siblings, *index_tensors), options, other, other_options)
