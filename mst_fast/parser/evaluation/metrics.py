"""The metrics of the CoNLL 2018 shared task, the breakdowns of McDonald et al. (2005), and error analysis."""

from typing import Any

from mst_fast.parser.evaluation.bootstrap import differences
from mst_fast.parser.evaluation.match_counts import Comparison
from mst_fast.parser.evaluation.relations import compute_relation_scores, count_confusions
from mst_fast.parser.evaluation.words import ValueCodes, Words
from mst_fast.parser.sentences.treebank import Source


def evaluate(gold: Source, system: Source, *, relations: bool = False, against: Source | None = None) -> dict[str, Any]:
    """Score `system` against `gold`; each is a file or sentences in memory. Their tokens and sentences may differ.

    The keys are "uas", "las" and "complete" in percent, and the counts "words" and "sentences". Each is repeated with
    the suffix "_no_punctuation", and "_non_projective" for sentences whose gold tree has crossing arcs. Also in
    percent are "words_f1", "sentences_f1", "upos", "xpos", "feats" and "lemmas".
    A score over no words is None. Words with no gold head do not count towards the scores of trees.

    `relations` adds "relations", with each label's "precision", "recall", "f1" and "count", and "confusions".
    `against` is another parse of the same text. It adds "against", which holds for "uas" and "las" the "other"
    parse's score, the "difference" (`system` minus the other), and that difference's 95% "interval".
    """
    codes = ValueCodes()
    gold_words = Words.of(gold, codes, is_gold=True)
    comparison = Comparison(gold_words, Words.of(system, codes, is_gold=False), codes)
    counts_by_suffix = comparison.count_matches_by_subset()
    scores: dict[str, Any] = {}
    for suffix, counts in counts_by_suffix.items():
        scores |= counts.scores(suffix)
    scores |= comparison.compute_word_scores()
    if relations:
        scores["relations"] = compute_relation_scores(comparison)
        scores["confusions"] = count_confusions(comparison)
    if against is not None:
        other = Comparison(gold_words, Words.of(against, codes, is_gold=False), codes)
        scores["against"] = differences(counts_by_suffix[""], other.count_matches_by_subset()[""])
    return scores
