"""N&N2005: the deterministic arc-eager parser of Nivre and Nilsson (2005), over pseudo-projective trees."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mst_fast.parser import Sentence
from mst_fast.parser.conll.pseudo_projective import lift, lower
from support.baselines import get_reduced_tag, hash_text, is_single_rooted, replace_tree

TRANSITIONS = SHIFT, REDUCE, LEFT_ARC, RIGHT_ARC = range(4)
NO_WORD = 0  # the parser has no artificial root, so its index is free to mean "no word"
EPOCH_COUNT, BATCH_SIZE, MARGIN = 8, 32, 30

# s is the stack from its top and b the buffer; l and r are a word's leftmost and rightmost dependents.
POSITIONS = ("s0", "s1", "b0", "b1", "b2", "b3", "s0l", "s0r", "b0l")
ATTRIBUTES = ("form", "upos", "tag", "label")
ATOMS = [*(f"{position}.{attribute}" for position in POSITIONS for attribute in ATTRIBUTES), "one"]

# A linear learner requires explicit feature conjunctions.
LABEL_TEMPLATES = """
    s0.form s0.tag b0.form b0.tag b1.tag s0.label s0l.label s0r.label b0l.label
    s0.upos+b0.upos s0.tag+b0.tag s0.form+b0.tag s0.tag+b0.form s0.tag+b0.tag+b0l.label s0.tag+b0.tag+s0l.label
"""
TRANSITION_TEMPLATES = f"""{LABEL_TEMPLATES}
    s0.upos b0.upos s1.tag s1.form b1.form b2.tag s0.form+b0.form s0.form+b0.upos s0.upos+b0.form
    b0.tag+b1.tag b0.form+b1.tag b0.upos+b1.form s0.tag+b0.tag+b1.tag s0.upos+b0.upos+b1.upos s0.upos+b0.upos+b1.form
    b0.upos+b1.upos+b2.upos b0.tag+b1.tag+b2.tag b0.upos+b1.upos+b2.upos+b3.upos s0.upos+b0.upos+b1.upos+b2.upos
    s1.upos+s0.upos+b0.upos s1.tag+s0.tag+b0.tag s0.label+b0.tag s0.label+b0.upos+b0l.label s0.form+b0l.label
    s0.upos+b0.upos+s0r.label s0.upos+b0.upos+s0l.label+b0l.label s0.label+b0.form+s0l.label s0.upos+b0.form+s0r.label
"""


class Configuration:
    """A stack, a buffer and the arcs built so far. A word that never gets a head is a root."""

    def __init__(self, sentence: Sentence) -> None:
        node_count = len(sentence) + 1
        self.stack: list[int] = []
        self.buffer = list(range(node_count - 1, 0, -1))  # the next word is last
        self.heads, self.labels = [NO_WORD] * node_count, [""] * node_count
        self.leftmost, self.rightmost = [NO_WORD] * node_count, [NO_WORD] * node_count
        texts = [(word.form.lower(), word.upos, get_reduced_tag(word), "") for word in sentence]
        self.attributes = np.array([[0] * len(ATTRIBUTES), *([*map(hash_text, row)] for row in texts)], np.uint64)

    def extract_atoms(self) -> NDArray[np.uint64]:
        """Return the values of the atomic features `ATOMS`."""
        top, front = self.stack[-1], self.buffer[-1]
        dependents = self.leftmost[top], self.rightmost[top], self.leftmost[front]
        word_indices = [*_peek_words(self.stack, 2), *_peek_words(self.buffer, 4), *dependents]
        return np.append(self.attributes[word_indices], np.uint64(1))

    def apply(self, transition: int, label: str = "") -> None:
        if transition == LEFT_ARC:
            self._attach(self.stack[-1], self.buffer[-1], label)
        elif transition == RIGHT_ARC:
            self._attach(self.buffer[-1], self.stack[-1], label)
        if transition in (SHIFT, RIGHT_ARC):
            self.stack.append(self.buffer.pop())
        else:
            self.stack.pop()

    def oracle(self, heads: list[int], labels: list[str]) -> tuple[int, str]:
        """Return the static oracle's next transition for a projective tree, and its label if it creates an arc."""
        top, front = self.stack[-1], self.buffer[-1]
        if heads[top] == front:
            return LEFT_ARC, labels[top]
        if heads[front] == top:
            return RIGHT_ARC, labels[front]
        has_arc_to_stack = any(heads[word] == front or heads[front] == word for word in self.stack)
        return REDUCE if has_arc_to_stack else SHIFT, ""

    def _attach(self, dependent: int, head: int, label: str) -> None:
        self.heads[dependent], self.labels[dependent] = head, label
        self.attributes[dependent, ATTRIBUTES.index("label")] = hash_text(label)
        (self.leftmost if dependent < head else self.rightmost)[head] = dependent


def _peek_words(words: list[int], count: int) -> list[int]:
    """Return the last `count` words in reverse order, padded with `NO_WORD`."""
    return (words[: -count - 1 : -1] + [NO_WORD] * count)[:count]


class Perceptron:
    """An averaged perceptron with a margin, over conjunctions of atoms hashed to `hash_bits` bits."""

    def __init__(
        self, templates: str, hash_bits: int, class_count: int, examples: list[tuple[NDArray[np.uint64], int]]
    ) -> None:
        rng = np.random.default_rng(0)
        self.multipliers = np.zeros((len(ATOMS), len(templates.split())), np.uint64)
        for column, template in enumerate(templates.split()):
            for atom in [*template.split("+"), "one"]:
                self.multipliers[ATOMS.index(atom), column] = hash_text(f"{atom} in {template}") * 2 + 1
        self.shift = np.uint64(64 - hash_bits)
        self.weights = np.zeros((1 << hash_bits, class_count), np.float32)
        rows = np.array([self._hash_features(atoms) for atoms, _ in examples])
        gold_classes = np.array([gold_class for _, gold_class in examples])
        order = np.concatenate([rng.permutation(len(examples)) for _ in range(EPOCH_COUNT)])
        averaged = np.zeros_like(self.weights)
        for start in range(0, len(order), BATCH_SIZE):
            batch = order[start : start + BATCH_SIZE]
            scores = self.weights[rows[batch]].sum(axis=1)
            scores[np.arange(len(batch)), gold_classes[batch]] -= MARGIN
            predictions = scores.argmax(axis=1)
            is_error = predictions != gold_classes[batch]
            for class_indices, update in (gold_classes[batch], 1), (predictions, -1):
                weight_indices = rows[batch[is_error]], class_indices[is_error, None]
                np.add.at(self.weights, weight_indices, np.float32(update))
                np.add.at(
                    averaged, weight_indices, np.float32(update * (1 - start / len(order)))
                )  # weighted by remaining time
        self.weights = averaged

    def compute_scores(self, atoms: NDArray[np.uint64]) -> NDArray[np.float32]:
        return self.weights[self._hash_features(atoms)].sum(axis=0)

    def _hash_features(self, atoms: NDArray[np.uint64]) -> NDArray[np.int32]:
        """Return the index of each template's row in `weights`."""
        return (atoms @ self.multipliers >> self.shift).astype(np.int32)


class NivreNilsson:
    """An arc-eager parser with one transition classifier, and one label classifier per arc direction."""

    def __init__(self, train: Sequence[Sentence]) -> None:
        self.single_root = is_single_rooted(train)
        self.root_label = Counter(word.deprel for sentence in train for word in sentence if word.head == 0).most_common(
            1
        )[0][0]
        steps = []
        for sentence in train:
            tree = lift(sentence.heads, ["", *(word.deprel for word in sentence)])
            state = Configuration(sentence)
            while state.buffer:
                transition, label = SHIFT, ""
                if state.stack:
                    transition, label = state.oracle(*tree)
                    steps.append((state.extract_atoms(), transition, label))
                state.apply(transition, label)
        self.transition_classifier = Perceptron(
            TRANSITION_TEMPLATES, 22, len(TRANSITIONS), [(atoms, transition) for atoms, transition, _ in steps]
        )
        self.labels, self.label_classifiers = {}, {}
        for arc in LEFT_ARC, RIGHT_ARC:
            labels = self.labels[arc] = sorted({label for _, transition, label in steps if transition == arc}) or ["_"]
            examples = [(atoms, labels.index(label)) for atoms, transition, label in steps if transition == arc]
            self.label_classifiers[arc] = Perceptron(LABEL_TEMPLATES, 17, len(labels), examples)

    def parse(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        return [replace_tree(sentence, *lower(*self._parse_projective(sentence))) for sentence in sentences]

    def _parse_projective(self, sentence: Sentence) -> tuple[list[int], list[str]]:
        """Parse greedily, and return the heads and labels before deprojectivization."""
        state = Configuration(sentence)
        while state.buffer:
            self._apply_best_transition(state, may_shift=True)
        # Words left without a head go back to the buffer, as in Nivre and Fernández-González (2014).
        while self.single_root and len(state.stack) > 1:
            word = state.stack.pop()
            if state.heads[word] == NO_WORD:
                state.buffer.append(word)
                while state.buffer:
                    self._apply_best_transition(state, may_shift=False)
        return [-1, *state.heads[1:]], [label or self.root_label for label in state.labels]

    def _apply_best_transition(self, state: Configuration, may_shift: bool) -> None:
        if not state.stack:
            state.apply(SHIFT)
            return
        atoms = state.extract_atoms()
        legal_transitions = [RIGHT_ARC, LEFT_ARC if state.heads[state.stack[-1]] == NO_WORD else REDUCE] + [
            SHIFT
        ] * may_shift
        transition = max(legal_transitions, key=self.transition_classifier.compute_scores(atoms).__getitem__)
        state.apply(
            transition,
            self.labels[transition][self.label_classifiers[transition].compute_scores(atoms).argmax()]
            if transition in self.labels
            else "",
        )
