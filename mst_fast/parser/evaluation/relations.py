"""Per-label scores. As in LAS, a word is correct if its head and its label are, and subtypes are ignored."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mst_fast.parser.evaluation.alignment import UNMATCHED
from mst_fast.parser.evaluation.match_counts import Comparison, strip_subtype
from mst_fast.parser.evaluation.words import NO_HEAD, Words


def compute_relation_scores(comparison: Comparison) -> dict[str, dict[str, float | None]]:
    """Return each label's precision, recall, F1 and count, most frequent first. A ratio over no words is None."""
    is_scored = comparison.gold.heads != NO_HEAD
    gold_indices = comparison.alignment.gold_indices
    gold_counts = _count_labels(_get_base_labels(comparison, comparison.gold)[is_scored])
    system_labels = _get_base_labels(comparison, comparison.system)
    system_counts = _count_labels(
        system_labels[np.append(is_scored, True)[np.where(gold_indices == UNMATCHED, -1, gold_indices)]]
    )
    correct_counts = _count_labels(system_labels[comparison.matched_system[comparison.is_labeled]])
    return {
        label: {
            "precision": _compute_percent(correct_counts[label], system_counts[label]),
            "recall": _compute_percent(correct_counts[label], gold_counts[label]),
            "f1": _compute_percent(2 * correct_counts[label], gold_counts[label] + system_counts[label]),
            "count": gold_counts[label],
        }
        for label in sorted(gold_counts | system_counts, key=lambda label: (-gold_counts[label], label))
    }


def count_confusions(comparison: Comparison) -> list[dict[str, Any]]:
    """Count the pairs of different gold and system labels, regardless of the head, most frequent first."""
    gold_labels = _get_base_labels(comparison, comparison.gold)[comparison.matched_gold]
    system_labels = _get_base_labels(comparison, comparison.system)[comparison.matched_system]
    is_confused = (gold_labels != system_labels) & (comparison.gold.heads[comparison.matched_gold] != NO_HEAD)
    pairs = Counter(sorted(zip(gold_labels[is_confused], system_labels[is_confused])))
    return [{"gold": gold, "system": system, "count": count} for (gold, system), count in pairs.most_common()]


def _get_base_labels(comparison: Comparison, words: Words) -> NDArray[np.object_]:
    """Return each word's label without its subtype."""
    names = np.array([strip_subtype(label) or "_" for label in comparison.codes["deprel"]], object)
    labels: NDArray[np.object_] = names[words.columns["deprel"]]
    return labels


def _count_labels(labels: NDArray[np.object_]) -> Counter[str]:
    return Counter(labels.tolist())


def _compute_percent(count: int, total: int) -> float | None:
    return 100 * count / total if total else None
