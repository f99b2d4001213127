"""SuPar's three tree distributions, with its methods and conventions, over `TreeCRF`.

Heads are 0 at the root and padding, and results have the float type of the scores, but at least float32. As in SuPar,
a loss is NaN for a sentence with an invalid score. A method that returns trees raises instead.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.distributions import Distribution, kl_divergence

from mst_fast.torch import TreeCRF
from mst_fast.torch.distribution import compute_part_marginals


class _TreeDistribution(Distribution):
    arg_constraints: dict[str, Any] = {}  # type: ignore[assignment]
    _is_projective = True

    def __init__(self, scores: Any, lens: Tensor | None = None, multiroot: bool = False) -> None:
        arcs, siblings = self._split_parts(scores)
        if arcs.is_floating_point() and arcs.element_size() < 4:
            arcs = arcs.float()  # the terms of a loss's gradient are summed before they are rounded
        self._crf = TreeCRF(
            arcs,
            lens,
            siblings=siblings,
            projective=self._is_projective,
            single_root=not multiroot,
            validate_args=False,
        )
        super().__init__(self._crf.batch_shape, self._crf.event_shape, validate_args=False)
        self.scores = scores
        self.lens = torch.full(self.batch_shape, arcs.shape[-1] - 1, device=arcs.device) if lens is None else lens
        self.multiroot = multiroot

    def __repr__(self) -> str:
        return f"{type(self).__name__}(multiroot={self.multiroot})"

    @property
    def mask(self) -> Tensor:
        """True at the words."""
        positions = torch.arange(self.event_shape[0], device=self._crf.scores.device)
        return (positions > 0) & (positions <= self.lens.to(positions.device).unsqueeze(-1))

    @property
    def log_partition(self) -> Tensor:
        return self._to_score_dtype(self._crf.log_partition)

    @property
    def marginals(self) -> Tensor:
        return self._crf.marginals

    @property
    def entropy(self) -> Tensor:  # type: ignore[override]
        return self._to_score_dtype(self._crf.entropy())

    @property
    def argmax(self) -> Tensor:
        return self._make_validating_crf().mode.clamp(min=0)

    @property
    def mode(self) -> Tensor:
        return self.argmax

    @property
    def max(self) -> Tensor:
        return self._to_score_dtype(self._crf.score(self._make_validating_crf().mode))

    def topk(self, k: int) -> Tensor:
        """Heads of shape `[batch, position, k]`. A sentence with fewer than `k` trees repeats its best."""
        trees = self._make_validating_crf().top_k(k)[0]
        return torch.where(trees < 0, trees[0], trees).movedim(0, -1).clamp(min=0)

    def kmax(self, k: int) -> Tensor:
        """Scores of shape `[batch, k]`."""
        return self._to_score_dtype(self._make_validating_crf().top_k(k)[1].movedim(0, -1))

    def sample(self) -> Tensor:  # type: ignore[override]
        """One tree per sentence, as indicators of its arcs."""
        heads = self._make_validating_crf().sample()
        return self._to_score_dtype(heads.unsqueeze(-1) == torch.arange(heads.shape[-1], device=heads.device))

    def kl(self, other: "_TreeDistribution") -> Tensor:
        return self._to_score_dtype(kl_divergence(self._crf, other._crf))

    def cross_entropy(self, other: "_TreeDistribution") -> Tensor:
        return self._to_score_dtype(self._crf.entropy() + kl_divergence(self._crf, other._crf))

    def score(self, value: Any, partial: bool = False) -> Tensor:
        """With `partial`, a negative head is unknown. Without, the heads need not be a tree of this kind."""
        if partial:
            return self._to_score_dtype(self._crf.score(self._split_parts(value)[0]))
        return self._to_score_dtype(self._gather_scores(value).sum(-1))

    def log_prob(self, value: Any, partial: bool = False) -> Tensor:
        if partial:
            return self._to_score_dtype(self._crf.log_prob(self._split_parts(value)[0]))
        total = self._crf.log_partition
        return self._to_score_dtype(self._gather_scores(value).sum(-1, dtype=total.dtype) - total)

    def _make_validating_crf(self) -> TreeCRF:
        crf = self._crf
        return TreeCRF(
            crf.scores,
            crf.lengths,
            siblings=crf.siblings,
            projective=crf.projective,
            single_root=crf.single_root,
            validate_args=True,
        )

    def _split_parts(self, value: Any) -> tuple[Tensor, Any]:
        """Split SuPar's scores or tree into the tensor for arcs and the tensor for siblings, or None."""
        return value, None

    def _gather_scores(self, value: Any) -> Tensor:
        """Return the scores of the parts of the trees `value`, with one row per sentence, padded with zeros."""
        mask, heads = self.mask, self._split_parts(value)[0]
        gathered = self._crf.scores.gather(-1, torch.where(mask, heads, 0).unsqueeze(-1))
        return torch.where(mask, gathered.squeeze(-1), 0)

    def _to_score_dtype(self, result: Tensor) -> Tensor:
        return result.to(self._crf.scores.dtype)


class MatrixTree(_TreeDistribution):
    """All trees. `scores` is `[batch, dependent, head]`, and `lens` does not count the root."""

    _is_projective = False


class DependencyCRF(_TreeDistribution):
    """Projective trees. `scores` is `[batch, dependent, head]`, and `lens` does not count the root."""


class Dependency2oCRF(_TreeDistribution):
    """Projective trees under a pair of scores: of arcs, and of siblings as `[batch, dependent, head, sibling]`.

    A tree is a pair too: its heads, and `[batch, dependent, head]` with each arc's sibling or 0.
    """

    def _split_parts(self, value: Sequence[Tensor]) -> tuple[Tensor, Any]:
        arcs, siblings = value
        return arcs, siblings

    def _gather_scores(self, value: Sequence[Tensor]) -> Tensor:
        siblings = self._split_parts(value)[1].unsqueeze(-1)
        gathered = torch.where(siblings > 0, self.scores[1].gather(-1, siblings), 0)
        return torch.cat([super()._gather_scores(value), gathered.flatten(1)], -1)


class PairedDependency2oCRF(Dependency2oCRF):
    """`Dependency2oCRF` as on SuPar's main branch, where `marginals` and `sample` return `(arcs, siblings)`."""

    @property
    def marginals(self) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        """The probabilities of arcs and of sibling parts, in the shapes of `scores`. They are differentiable once."""
        arcs, siblings = compute_part_marginals(self._crf)
        return arcs, siblings

    def sample(self) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        """One tree per sentence, as indicators of its arcs and of its sibling parts, in the shapes of `scores`."""
        crf = self._make_validating_crf()
        with torch.no_grad():  # the marginals of a distribution over one tree are its indicators
            tree = TreeCRF(
                crf.scores,
                crf.lengths,
                siblings=crf.siblings,
                projective=True,
                single_root=crf.single_root,
                known_heads=crf.sample(),
            )
            arcs, siblings = compute_part_marginals(tree)
        return arcs.round(), siblings.round()
