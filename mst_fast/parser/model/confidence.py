"""The model's probabilities of trees, arcs and labels."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mst_fast._inference import marginals
from mst_fast._kernels.parser.arc_scores import compute_arc_log_odds
from mst_fast._kernels.parser.labeled_kbest import label_scores
from mst_fast._kernels.parser.parser import ParserKernel
from mst_fast._tree_metrics import is_projective
from mst_fast.parser.conll.tree_validation import Ints
from mst_fast.parser.model.inference import HEADS, LABELS, ParseResult, ParseTask, parse_task

type Floats = NDArray[np.floating]


class TreeDistribution(NamedTuple):
    """The distribution over one sentence's unlabeled trees, conditioned on the fixed heads."""

    span: slice  # the sentence's word indices
    odds: NDArray[np.float32]  # `log_odds` and `options` are the arguments of `marginals`, `k_best`, etc.
    options: dict[str, Any]


def iter_distributions(task: ParseTask, parse: ParseResult) -> Iterator[TreeDistribution]:
    """Yield each sentence's tree distribution, from the temperature-scaled arc scores of `parse`."""
    model = task.model
    has_fixed_heads = task.fixed[HEADS].max(initial=-1) >= 0
    for scores, (start, stop) in zip(parse.scores, pairwise(task.starts.tolist())):
        heads = parse.search_trees[HEADS, start:stop]
        options = {  # fixed heads may be non-projective, or have several roots
            "projective": model.decoder == "eisner" and is_projective([-1, *heads.tolist()]),
            "single_root": model.single_root and not (has_fixed_heads and np.count_nonzero(heads == 0) > 1),
            "known_heads": [-1, *task.fixed[HEADS, start:stop].tolist()] if has_fixed_heads else None,
        }
        log_odds = compute_arc_log_odds(scores.ravel(), model.temperature, model.pruner_temperature).reshape(
            scores.shape
        )
        yield TreeDistribution(slice(start, stop), log_odds, options)


def compute_head_confidences(task: ParseTask, parse: ParseResult, heads: Ints) -> Floats:
    """Return the marginal probability of each arc in `heads`, of shape (..., words)."""
    result = np.zeros(heads.shape)
    for span, log_odds, options in iter_distributions(task, parse):
        result[..., span] = marginals(log_odds, **options)[np.arange(1, len(log_odds)), heads[..., span]]
    return result


def compute_label_scores(task: ParseTask, trees: Ints) -> NDArray[np.float32]:
    """Return the (words, labels) label scores under `trees`, minus each word's maximum."""
    scores = label_scores(task.model.settings, task.words, task.starts, *trees)
    scores -= scores.max(axis=1, keepdims=True)
    return scores


def compute_label_confidences(task: ParseTask, scores: NDArray[np.float32], labels: Ints) -> Floats:
    """Return the softmax probability of each word's label, summed over the lifted labels with its output name."""
    has_same_name = task.name_indices[labels, None] == task.name_indices[: scores.shape[1]]
    weights = np.exp(scores / np.float32(task.model.label_temperature))
    probabilities: Floats = (weights * has_same_name).sum(axis=1) / weights.sum(axis=1)
    return probabilities


def compute_confidences(task: ParseTask, kernel: ParserKernel, parses: list[ParseResult]) -> Floats:
    """Return the head and label probabilities of `parses`, of shape (parses, words, 2).

    `parses[0]` must have arc scores, unless every head is fixed.
    """
    is_fixed = task.fixed[HEADS] >= 0
    heads = np.stack([parse.search_trees[HEADS] for parse in parses])
    result = np.empty((*heads.shape, 2))
    if not is_fixed.all():
        result[:, :, HEADS] = compute_head_confidences(task, parses[0], heads)
    if is_fixed.any():
        result[:, is_fixed, HEADS] = _compute_unconstrained_confidences(task, kernel, heads[0])[is_fixed]
    for row, parse in zip(result, parses):
        row[:, LABELS] = compute_label_confidences(
            task, compute_label_scores(task, parse.search_trees), parse.trees[LABELS]
        )
    return result


def _compute_unconstrained_confidences(task: ParseTask, kernel: ParserKernel, heads: Ints) -> Floats:
    """Return the marginal probabilities of `heads` after parsing again with no fixed heads or labels."""
    unconstrained_task = replace(task, fixed=np.full_like(task.fixed, -1))
    parse = parse_task(unconstrained_task, kernel, with_scores=True)
    return compute_head_confidences(
        unconstrained_task, parse, np.where(heads == parse.trees[HEADS], parse.search_trees[HEADS], heads)
    )
