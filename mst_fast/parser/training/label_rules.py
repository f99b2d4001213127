"""Learns label constraints: the patterns that almost never occur in a treebank's trees."""

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.parser.label_constraints import find_words_in_crossings
from mst_fast.parser.model.rules import NO_RULES, Rules
from mst_fast.parser.training.corpus import Corpus

# The rates of exceptions that count as annotation errors, as fractions of a label's words.
MAX_DUPLICATE_RATE = 0.005
MAX_SIBLING_PAIR_RATE = 0.001  # lower, since there are many more pairs that could yield a false constraint
MAX_POSITION_ERROR_RATE = 0.0002  # for nesting under another label, or for one side of the head
MAX_CROSSING_RATIO = 0.02  # relative to the label's expected number of crossings
# The minimum sample sizes for an absence to be significant.
MIN_LABEL_COUNT = 100  # words with the label
MIN_WORDS_FOR_RARE_SIBLING_RULES = 10_000  # the corpus size at which rarer labels also get sibling constraints
MIN_WORDS_FOR_RARE_POSITION_RULES = 25_000  # the same for nesting and direction, which need more data
MIN_EXPECTED_CROSSINGS = 5  # for a label, at the corpus's overall crossing rate


def learn_rules(corpus: Corpus) -> Rules:
    """Learn label constraints from the fully annotated sentences, since missing annotation would hide exceptions."""
    is_unannotated = (corpus.heads < 0) | ~np.array(list(map(bool, corpus.labels)))
    corpus = corpus.select_sentences(np.flatnonzero(corpus.count_per_sentence(is_unannotated) == 0))
    has_word_head = corpus.heads > 0
    if not has_word_head.any():
        return NO_RULES
    names, labels = np.unique(np.array(corpus.labels, object)[has_word_head], return_inverse=True)
    # As indices into all words.
    heads = (corpus.heads - 1 + np.repeat(corpus.starts[:-1], np.diff(corpus.starts)))[has_word_head]
    counts = np.bincount(labels)
    allows_sibling_rules = (counts >= MIN_LABEL_COUNT) | (len(has_word_head) >= MIN_WORDS_FOR_RARE_SIBLING_RULES)
    allows_position_rules = (counts >= MIN_LABEL_COUNT) | (len(has_word_head) >= MIN_WORDS_FOR_RARE_POSITION_RULES)
    min_counts = np.minimum.outer(counts, counts)

    max_rates = np.where(np.eye(len(names)), MAX_DUPLICATE_RATE, MAX_SIBLING_PAIR_RATE)
    are_exclusive = np.outer(allows_sibling_rules, allows_sibling_rules) & (
        _count_shared_heads(heads, labels, len(names)) <= max_rates * min_counts
    )

    nested_counts = np.zeros_like(min_counts)
    has_word_grandparent = has_word_head[heads]
    head_labels = labels[np.cumsum(has_word_head)[heads[has_word_grandparent]] - 1]
    np.add.at(nested_counts, (head_labels, labels[has_word_grandparent]), 1)
    are_unnested = np.outer(allows_position_rules, allows_position_rules) & (
        nested_counts <= MAX_POSITION_ERROR_RATE * min_counts
    )

    left_counts = np.bincount(labels, np.flatnonzero(has_word_head) < heads)
    is_never_left, is_never_right = allows_position_rules & (
        np.stack([left_counts, counts - left_counts]) <= MAX_POSITION_ERROR_RATE * counts
    )

    is_in_crossing = find_words_in_crossings(corpus.starts, corpus.heads.astype(np.int64))[has_word_head]
    expected_crossings = counts * is_in_crossing.mean()
    is_uncrossed = (expected_crossings >= MIN_EXPECTED_CROSSINGS) & (
        np.bincount(labels, is_in_crossing) <= MAX_CROSSING_RATIO * expected_crossings
    )

    def list_label_pairs(table: NDArray[np.bool_]) -> dict[str, list[str]]:
        return {name: names[row].tolist() for name, row in zip(names, table) if row.any()}

    return Rules(
        exclusive=list_label_pairs(np.triu(are_exclusive)),
        unnested=list_label_pairs(are_unnested),
        never_left=names[is_never_left].tolist(),
        never_right=names[is_never_right].tolist(),
        uncrossed=names[is_uncrossed].tolist(),
    )


def _count_shared_heads(heads: NDArray[np.integer], labels: NDArray[np.intp], label_count: int) -> NDArray[np.intp]:
    """Return the (labels, labels) counts of heads with a child of each label; on the diagonal, with at least two."""
    pair_keys, child_counts = np.unique(heads.astype(np.int64) * label_count + labels, return_counts=True)
    heads, labels = np.divmod(pair_keys, label_count)
    heads = np.append(heads, -1)
    counts = np.zeros((label_count, label_count), np.intp)
    first_indices = np.arange(len(labels))
    distance = 1
    while len(first_indices := first_indices[heads[first_indices + distance] == heads[first_indices]]):
        np.add.at(counts, (labels[first_indices], labels[first_indices + distance]), 1)
        distance += 1
    counts += counts.T
    np.fill_diagonal(counts, np.bincount(labels[child_counts > 1], minlength=label_count))
    return counts
