"""COLL1999: the head-driven generative model that Collins, Hajič, Ramshaw and Tillmann (1999) applied to Czech.

Each word heads one flat phrase, labeled by its part of speech. On each side it generates modifiers outwards and then
STOP, each given the one before. A modifier is generated as its label, then its tag, then its word.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mst_fast import eisner_siblings
from mst_fast.parser import Sentence
from mst_fast.parser.conll.pseudo_projective import lift
from support.baselines import get_reduced_tag, hash_text, is_single_rooted, replace_tree

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

STOP = -1  # indexes the last entry of `EncodedSentence`
LEFT, RIGHT = 0, 1
MIN_KNOWN_FORM_COUNT = 2  # Rarer forms map to one unknown form, which thus has a probability under each tag.
DIVERSITY_WEIGHT = 5


class EncodedSentence(NamedTuple):
    """A sentence as hash codes, with an entry for the root before its words and one for STOP after them."""

    label: Ints
    tag: Ints
    form: Ints
    verbs_before: Ints


def _hash_arrays(*arrays: Ints) -> Ints:
    """Hash arrays together elementwise, with broadcasting."""
    key = np.ones(1, np.int64)
    for array in arrays:
        key = (key ^ key >> 29 ^ array) * 0x5851F42D4C957F2D
    return key


class ArrayCounter:
    """A `Counter` that is indexed by arrays of keys."""

    def __init__(self, keys: Ints) -> None:
        self.keys, self.counts = np.unique(keys, return_counts=True)

    def __getitem__(self, keys: Ints) -> Ints:
        indices = np.searchsorted(self.keys[:-1], keys)
        return np.where(self.keys[indices] == keys, self.counts[indices], 0)


class BackOff:
    """P(outcome | contexts), interpolated from the coarsest context to the finest as in Collins (2003).

    A context's interpolation weight increases with its count, and decreases with its number of distinct outcomes.
    """

    def __init__(self, outcomes: Ints, *contexts: Ints) -> None:
        self.uniform_probability = 1 / (len(np.unique(outcomes)) + 1)  # The extra outcome represents unseen ones.
        self.levels = []
        for context in contexts:
            pairs = _hash_arrays(context, outcomes)
            distinct = np.unique(pairs, return_index=True)[1]
            self.levels.append((ArrayCounter(pairs), ArrayCounter(context), ArrayCounter(context[distinct])))

    def log_probability(self, outcomes: Ints, *contexts: Ints) -> Floats:
        probability = self.uniform_probability
        for context, (pairs, totals, diversities) in zip(contexts, self.levels):
            backoff_weight = DIVERSITY_WEIGHT * np.maximum(diversities[context], 1)
            probability = (pairs[_hash_arrays(context, outcomes)] + backoff_weight * probability) / (
                totals[context] + backoff_weight
            )
        return np.log(probability)


def compute_derivation(heads: Sequence[int]) -> Ints:
    """Return the steps that generate the tree `heads`, with shape `[4, step_count]`.

    The rows are the modifier (or STOP), the head, the previous modifier (or the head), and the side.
    """
    steps = []
    for head in range(len(heads)):
        for side, outwards in (LEFT, range(head - 1, 0, -1)), (RIGHT, range(head + 1, len(heads))):
            chain = [head, *(word for word in outwards if heads[word] == head), STOP]
            steps += [(modifier, head, previous, side) for previous, modifier in pairwise(chain)]
    return np.array(steps).T


def _extract_events(
    words: EncodedSentence, modifier: Ints, head: Ints, previous: Ints, side: Ints
) -> list[tuple[Ints, ...]]:
    """Return a step's three events (label, tag, form), each an outcome and then its contexts from coarse to fine."""
    label, tag, form, verbs_before = words
    is_adjacent = previous == head
    has_intervening_verb = verbs_before[previous + side] != verbs_before[head + side]
    history = _hash_arrays(side, np.where(is_adjacent, 0, label[previous]), has_intervening_verb)
    return [
        (
            label[modifier],
            _hash_arrays(side, is_adjacent, label[head]),
            _hash_arrays(history, label[head]),
            _hash_arrays(history, tag[head]),
            _hash_arrays(history, tag[head], form[head]),
        ),
        (
            tag[modifier],
            label[modifier],
            _hash_arrays(label[modifier], side, tag[head]),
            _hash_arrays(label[modifier], history, tag[head]),
            _hash_arrays(label[modifier], history, tag[head], form[head]),
        ),
        (
            form[modifier],
            tag[modifier],
            _hash_arrays(tag[modifier], side, tag[head]),
            _hash_arrays(tag[modifier], side, tag[head], form[head]),
        ),
    ]


class Collins:
    """A projective, unlabeled parser, estimated from counts over trees projectivized by lifting."""

    def __init__(self, train: Sequence[Sentence]) -> None:
        self.single_root = is_single_rooted(train)
        counts = Counter(word.form.lower() for sentence in train for word in sentence)
        self.known_forms = {form for form, count in counts.items() if count >= MIN_KNOWN_FORM_COUNT}
        events = []
        for sentence in train:
            heads, _ = lift(sentence.heads, _make_empty_labels(sentence))
            events.append(_extract_events(self._encode_sentence(sentence), *compute_derivation(heads)))
        self.models = [BackOff(*map(np.concatenate, zip(*event))) for event in zip(*events)]

    def parse(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        return [
            replace_tree(sentence, self._decode_heads(sentence), _make_empty_labels(sentence)) for sentence in sentences
        ]

    def log_probability(self, sentence: Sentence, heads: Sequence[int]) -> float:
        """Return the log-probability of the words and tags of `sentence` with the projective tree `heads`."""
        return float(self._score_steps(self._encode_sentence(sentence), *compute_derivation(heads)).sum())

    def _encode_sentence(self, sentence: Sentence) -> EncodedSentence:
        entries = [("<root>",) * 3]
        for word in sentence:
            form = word.form.lower() if word.form.lower() in self.known_forms else "<unknown>"
            punctuation_suffix = form if word.upos == "PUNCT" else ""  # Punctuation marks differ as contexts.
            entries.append((word.upos + punctuation_suffix, get_reduced_tag(word) + punctuation_suffix, form))
        entries.append(("<stop>",) * 3)
        label, tag, form = np.array([[hash_text(text) for text in entry] for entry in entries]).T
        return EncodedSentence(label, tag, form, np.cumsum([0, 0, *(word.upos == "VERB" for word in sentence)]))

    def _score_steps(self, words: EncodedSentence, *step: Ints) -> Floats:
        """Return the log-probability of each derivation step (modifier, head, previous modifier, side)."""
        return sum(model.log_probability(*event) for model, event in zip(self.models, _extract_events(words, *step)))

    def _decode_heads(self, sentence: Sentence) -> list[int]:
        """Return the most probable projective tree, by second-order Eisner decoding.

        This is exact, because the scores telescope to `log_probability` minus a constant: the STOPs of childless words.
        An arc is scored as the only modifier on its side: it is generated first, and STOP follows it instead of the
        head. A sibling score cancels the modifier's first-position score, and the STOP after the previous modifier.
        """
        words, node_count = self._encode_sentence(sentence), len(sentence) + 1
        head, other = np.indices((node_count, node_count), sparse=True)
        side = other > head
        first_scores = self._score_steps(words, other, head, head, side)
        stop_delta = self._score_steps(words, STOP, head, other, side) - self._score_steps(
            words, STOP, head, head, side
        )
        # A modifier's form does not depend on the previous modifier, so words with one tag share sibling scores.
        _, representatives, tag_indices = np.unique(words.tag[:STOP], return_index=True, return_inverse=True)
        representatives = representatives[:, None, None]
        left_scores, right_scores = (
            self._score_steps(words, representatives, head, head, direction) for direction in (LEFT, RIGHT)
        )
        later_scores = self._score_steps(words, representatives, head, other, side)
        siblings = (later_scores - np.where(side, right_scores, left_scores) - stop_delta)[tag_indices]
        return eisner_siblings((first_scores + stop_delta).T, siblings, single_root=self.single_root).tolist()


def _make_empty_labels(sentence: Sentence) -> list[str]:
    return ["_"] * (len(sentence) + 1)
