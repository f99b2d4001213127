"""The k most probable labeled trees of each sentence, starting with the 1-best parse."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mst_fast._inference import log_partition
from mst_fast._kernels.parser.labeled_kbest import LabeledKBestDecoder
from mst_fast._kernels.parser.local_ranking import LocalKBestDecoder
from mst_fast._kernels.parser.parser import ParserKernel
from mst_fast._tree_lists import k_best
from mst_fast.parser.conll.tree_validation import Ints
from mst_fast.parser.model.confidence import (
    TreeDistribution,
    compute_label_confidences,
    compute_label_scores,
    iter_distributions,
)
from mst_fast.parser.model.inference import HEADS, LABELS, ParseResult, ParseTask, deprojectivize_trees

MAX_TREES = 1000
MAX_GLOBAL_RANKING_LENGTH = 150  # words; a longer sentence is ranked by local edits of its 1-best tree
_MAX_EDIT_ARCS = 8192
# Unlabeled candidates per requested tree; the next factor is tried while the label constraints reject so many that a
# better tree may remain.
_OVERSAMPLING_FACTORS = (2, 8, 32)
_EXTRA_TREES_FOR_LIFTS = 3
_MIN_LOG_ODDS = -1000  # relative to the best tree; a lower one has an arc that a fixed label forbids
_MIN_CONFIDENCE = 1e-30  # so that a logarithm stays finite


@dataclass
class KBestParses:
    parses: list[ParseResult]  # by rank; a sentence with fewer trees repeats its first
    scores: NDArray[np.float64]  # (ranks, sentences): log probabilities, and NaN for each tree to omit


def find_kbest_parses(
    task: ParseTask, kernel: ParserKernel, ranking: LabeledKBestDecoder, first_parse: ParseResult, k: int
) -> KBestParses:
    """Return up to `k` labeled trees per sentence. `first_parse` is the 1-best parse, with its arc scores."""
    tree_count = k + (k - 1) * _EXTRA_TREES_FOR_LIFTS * task.model.pseudo_projective
    trees = np.tile(first_parse.trees, (tree_count, 1, 1))
    search_trees = np.tile(first_parse.search_trees, (tree_count, 1, 1))
    scores = np.full((tree_count, len(task.starts) - 1), np.nan)
    confidences = compute_label_confidences(
        task, compute_label_scores(task, first_parse.search_trees), first_parse.search_trees[LABELS]
    )
    label_log_probabilities = np.where(task.fixed[LABELS] < 0, np.log(np.maximum(confidences, _MIN_CONFIDENCE)), 0)
    is_short = np.diff(task.starts) <= MAX_GLOBAL_RANKING_LENGTH
    for sentence, distribution in enumerate(iter_distributions(task, first_parse)):
        span = distribution.span
        if span.start == span.stop:
            continue
        if is_short[sentence]:
            ranked_trees, tree_scores = _rank_labeled_trees(
                task, ranking, distribution, first_parse.search_trees[:, span], tree_count
            )
            search_trees[: len(ranked_trees), :, span] = ranked_trees
        else:  # The edits start from the final tree, so that no alternative needs lowering and repairing again.
            ranked_trees, tree_scores = _rank_nearby_trees(task, distribution, first_parse.trees[:, span], tree_count)
            trees[: len(ranked_trees), :, span] = ranked_trees
            np.copyto(search_trees[: len(ranked_trees), :, span], ranked_trees, where=ranked_trees != ranked_trees[0])
        scores[: len(ranked_trees), sentence] = tree_scores + label_log_probabilities[span].sum()
    short_task, short_words = _select_sentences(task, is_short)
    for rank in range(1, tree_count):
        trees[rank][:, short_words] = deprojectivize_trees(
            short_task, kernel, search_trees[rank].take(short_words, axis=1)
        )
    other_parses = [ParseResult(trees[rank], search_trees[rank], []) for rank in range(1, tree_count)]
    result = KBestParses([first_parse, *other_parses], scores)
    if task.model.pseudo_projective:
        _mask_duplicate_trees(task, result, k)
    return result


def _select_sentences(task: ParseTask, is_selected: NDArray[np.bool_]) -> tuple[ParseTask, NDArray[np.intp]]:
    """Return a task of the selected sentences, and the indices of its words in `task`."""
    lengths = np.diff(task.starts)
    indices = np.flatnonzero(np.repeat(is_selected, lengths))
    starts = np.cumulative_sum(lengths[is_selected], dtype=np.intc, include_initial=True)
    return replace(task, words=task.words[indices], starts=starts, fixed=task.fixed.take(indices, axis=1)), indices


def _rank_labeled_trees(
    task: ParseTask, ranking: LabeledKBestDecoder, distribution: TreeDistribution, first_tree: Ints, k: int
) -> tuple[Ints, NDArray[np.float64]]:
    """Return one sentence's `k` best labeled trees, of shape (trees, 2, words), and their scores.

    A score is the log probability of the heads minus the score loss of the labels. The search and the label constraints
    use more information than the arc scores, so `first_tree` gets the score of the best unlabeled tree.
    """
    span, log_odds, options = distribution
    for factor in _OVERSAMPLING_FACTORS:
        candidates, tree_scores = k_best(log_odds, factor * k, **options)
        is_alternative = (candidates[:, 1:] != first_tree[HEADS]).any(axis=1) & (
            tree_scores > tree_scores[0] + _MIN_LOG_ODDS
        )
        unlabeled_trees = np.vstack([first_tree[HEADS], candidates[is_alternative, 1:]], dtype=np.intc)
        unlabeled_scores = np.append(tree_scores[0], tree_scores[is_alternative])
        trees, scores = ranking.rank(
            task.words[span], unlabeled_trees, unlabeled_scores, first_tree[LABELS], task.fixed[LABELS, span], k
        )
        if len(candidates) < factor * k or (len(trees) == k and scores[-1] >= tree_scores[-1]):
            break
    return trees, scores - log_partition(log_odds, **options)


def _rank_nearby_trees(
    task: ParseTask, distribution: TreeDistribution, first_tree: Ints, k: int
) -> tuple[Ints, NDArray[np.float64]]:
    """Return trees and scores like `_rank_labeled_trees`, among those that single-word edits of `first_tree` reach."""
    span, log_odds, options = distribution
    arcs, arc_log_odds = _select_edit_arcs(log_odds, first_tree[HEADS], task.fixed[HEADS, span], options["single_root"])
    trees, scores = LocalKBestDecoder(task.model.settings).rank(
        task.words[span], first_tree, task.fixed[LABELS, span], arcs, arc_log_odds, options["projective"], k
    )
    _, (best_score,) = k_best(log_odds, 1, **options)
    return trees, scores + best_score - log_partition(log_odds, **options)


def _select_edit_arcs(
    log_odds: NDArray[np.float32], heads: Ints, fixed_heads: Ints, single_root: bool
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Return the most probable (word, head) pairs outside the tree `heads`, and their log-odds against its arcs."""
    rows = np.arange(len(heads))
    # `log_odds` are relative to the heads before any repair. A repaired head counts as no worse than the one it
    # replaced.
    relative_log_odds = log_odds[1:] - np.maximum(log_odds[rows + 1, heads], 0)[:, None]
    relative_log_odds[rows, heads] = -np.inf
    relative_log_odds[fixed_heads >= 0] = -np.inf
    if single_root:
        relative_log_odds[:, 0] = -np.inf
    flat_log_odds = relative_log_odds.ravel()
    count = min(_MAX_EDIT_ARCS, flat_log_odds.size)
    threshold = max(float(np.partition(flat_log_odds, -count)[-count]), _MIN_LOG_ODDS)
    # Ties are broken by index, since the order of `np.argpartition` depends on the instruction set.
    indices = np.append(np.flatnonzero(flat_log_odds > threshold), np.flatnonzero(flat_log_odds == threshold))[:count]
    row_indices, new_heads = np.divmod(indices, len(log_odds))
    return np.column_stack([row_indices + 1, new_heads]), flat_log_odds[indices]


def _mask_duplicate_trees(task: ParseTask, result: KBestParses, k: int) -> None:
    """Set to NaN the scores of all but the first `k` distinct trees, since different lifts can give the same tree."""
    output_trees = np.array([[parse.trees[HEADS], task.name_indices[parse.trees[LABELS]]] for parse in result.parses])
    for sentence, trees in enumerate(np.split(output_trees, task.starts[1:-1], axis=2)):
        seen: set[bytes] = set()
        for rank, tree in enumerate(map(np.ndarray.tobytes, trees)):
            if tree in seen or len(seen) == k:
                result.scores[rank, sentence] = np.nan
            else:
                seen.add(tree)
