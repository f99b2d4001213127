"""Count a parse's correct words, heads and labels, by the rules of the CoNLL 2018 shared task."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mst_fast._tree_metrics import is_projective
from mst_fast.parser.evaluation.alignment import UNMATCHED, align
from mst_fast.parser.evaluation.words import NO_HEAD, ROOT, ValueCodes, Words

_UD_TAGS = {"ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM", "PART", "PRON", "PROPN", "PUNCT"}
_UD_TAGS |= {"SCONJ", "SYM", "VERB", "X"}
# The only features that the official scorer compares.
_UD_FEATS = {"Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender", "Mood"}
_UD_FEATS |= {"NumType", "Number", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex", "Tense", "VerbForm"}
_UD_FEATS |= {"Voice"}


@dataclass
class MatchCounts:
    """Word counts, with one element per gold sentence."""

    words: NDArray[np.intp]
    predicted: NDArray[np.intp]  # system words in the sentence
    attached: NDArray[np.intp]  # words with the correct head
    labeled: NDArray[np.intp]  # words with the correct head and label

    def scores(self, suffix: str = "") -> dict[str, Any]:
        """Return UAS, LAS, complete match and the word and sentence counts, under keys that end in `suffix`."""
        words = int(self.words.sum())
        is_scored = self.words > 0
        is_complete = (self.attached == self.words) & (self.predicted == self.words)
        return {
            f"uas{suffix}": _compute_f1(self.attached.sum(), words, self.predicted.sum()),
            f"las{suffix}": _compute_f1(self.labeled.sum(), words, self.predicted.sum()),
            f"complete{suffix}": _compute_f1(is_complete[is_scored].sum(), is_scored.sum(), is_scored.sum()),
            f"words{suffix}": words,
            f"sentences{suffix}": int(is_scored.sum()),
        }


def _compute_f1(correct: int | np.integer, gold: int | np.integer, predicted: int | np.integer) -> float | None:
    return float(100 * (2 * correct / (gold + predicted))) if gold else None


def strip_subtype(label: str) -> str:
    """Return `label` without its subtype."""
    return label.partition(":")[0]


def _filter_universal_features(feats: str) -> str:
    return "|".join(sorted(pair for pair in feats.split("|") if pair.partition("=")[0] in _UD_FEATS))


class Comparison:
    """A system parse aligned with the gold trees, and which of the matched words are correct."""

    def __init__(self, gold: Words, system: Words, codes: ValueCodes) -> None:
        self.codes = codes
        self.gold = gold
        self.system = system
        self.alignment = align(self.gold, self.system, self.codes)
        self.matched_system = np.flatnonzero(self.alignment.gold_indices != UNMATCHED)  # word indices
        self.matched_gold = self.alignment.gold_indices[self.matched_system]
        heads = system.heads[self.matched_system]
        self.is_attached = gold.heads[self.matched_gold] == np.where(
            heads == ROOT, ROOT, self.alignment.gold_indices[heads]
        )
        self.is_labeled = self.is_attached & self._compare_column("deprel", strip_subtype)

    def compute_word_scores(self) -> dict[str, float | None]:
        """Return the F1 scores of word and sentence segmentation, tags, features and lemmas."""
        no_lemma = self.gold.columns["lemma"][self.matched_gold] == self.codes["lemma"].get("")
        correct = {
            "words_f1": len(self.matched_system),
            "upos": self._compare_column("upos").sum(),
            "xpos": self._compare_column("xpos").sum(),
            "feats": self._compare_column("feats", _filter_universal_features).sum(),
            "lemmas": (self._compare_column("lemma") | no_lemma).sum(),
        }
        sentences = len(self.gold.sentence_starts) - 1, len(self.system.sentence_starts) - 1
        scores = {key: _compute_f1(count, len(self.gold), len(self.system)) for key, count in correct.items()}
        return scores | {"sentences_f1": _compute_f1(self.alignment.matched_sentence_count, *sentences)}

    def count_matches_by_subset(self) -> dict[str, MatchCounts]:
        """Return the counts for all words, without punctuation, and in non-projective sentences, by key suffix."""
        sentence_indices = np.repeat(np.arange(len(self.gold.sentence_starts) - 1), np.diff(self.gold.sentence_starts))
        is_non_projective = self._find_non_projective_sentences(sentence_indices)
        unmatched = self.alignment.gold_indices == UNMATCHED

        def count_by_sentence(sentences: NDArray[np.int64]) -> NDArray[np.intp]:
            return np.bincount(sentences, minlength=len(is_non_projective))

        def count_matches(gold_mask: NDArray[np.bool_], system_mask: NDArray[np.bool_]) -> MatchCounts:
            """Count the words that the masks select. A matched word is selected if its gold word is."""
            gold_mask = gold_mask & (self.gold.heads != NO_HEAD)
            matched_mask = gold_mask[self.matched_gold]
            matched = count_by_sentence(sentence_indices[self.matched_gold[matched_mask]])
            correct = count_by_sentence(sentence_indices[self.matched_gold[matched_mask & self.is_attached]])
            correct_labeled = count_by_sentence(sentence_indices[self.matched_gold[matched_mask & self.is_labeled]])
            extra = count_by_sentence(self.alignment.gold_sentence_indices[unmatched & system_mask])
            return MatchCounts(
                count_by_sentence(sentence_indices[gold_mask]), matched + extra, correct, correct_labeled
            )

        return {
            "": count_matches(np.ones(len(self.gold), bool), np.ones(len(self.system), bool)),
            "_no_punctuation": count_matches(~self._is_punctuation(self.gold), ~self._is_punctuation(self.system)),
            "_non_projective": count_matches(
                is_non_projective[sentence_indices], is_non_projective[self.alignment.gold_sentence_indices]
            ),
        }

    def _compare_column(self, column: str, normalize: Callable[[str], str] = str) -> NDArray[np.bool_]:
        """Return, for each matched word, whether its gold and system values of `column` are equal after `normalize`."""
        normalized_codes: dict[str, int] = {}
        recoded = np.array(
            [normalized_codes.setdefault(normalize(value), len(normalized_codes)) for value in self.codes[column]],
            np.intc,
        )
        is_equal: NDArray[np.bool_] = (
            recoded[self.gold.columns[column][self.matched_gold]]
            == recoded[self.system.columns[column][self.matched_system]]
        )
        return is_equal

    def _is_punctuation(self, words: Words) -> NDArray[np.bool_]:
        """Return whether each word is punctuation: by its tag if it is a UD tag, else by its form as in CoNLL-X."""
        tags = words.columns["upos"]
        is_ud = np.array([tag in _UD_TAGS for tag in self.codes["upos"]], bool)[tags]
        by_tag: NDArray[np.bool_] = tags == self.codes["upos"].get("PUNCT")
        if is_ud.all():
            return by_tag
        is_punctuation_form = [
            all(unicodedata.category(character)[0] == "P" for character in form) for form in self.codes["form"]
        ]
        return np.where(is_ud, by_tag, np.array(is_punctuation_form)[words.columns["form"]])

    def _find_non_projective_sentences(self, sentence_indices: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Return whether each gold sentence has all its heads and a non-projective tree."""
        starts = self.gold.sentence_starts
        local_heads = np.where(
            self.gold.heads >= 0, self.gold.heads - starts[sentence_indices] + 1, self.gold.heads - ROOT
        )
        trees = np.split(np.insert(local_heads, starts[:-1], -1), (starts + np.arange(len(starts)))[1:])[:-1]
        has_all_heads = np.bincount(sentence_indices[self.gold.heads == NO_HEAD], minlength=len(trees)) == 0
        is_non_projective: NDArray[np.bool_] = has_all_heads & ~is_projective(trees)
        return is_non_projective
