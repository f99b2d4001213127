"""Annotated sentences as flat arrays for training."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import compress, pairwise

import numpy as np
from numpy.typing import NDArray

from mst_fast._errors import TreebankError
from mst_fast._kernels.conll.predicted_columns import Overlay
from mst_fast._kernels.conll.scanner import Block
from mst_fast.parser.conll.pseudo_projective import LIFT, lift
from mst_fast.parser.conll.tree_validation import Ints, checked_heads
from mst_fast.parser.conll.word import DEPREL
from mst_fast.parser.model.columns import Columns


def compute_sentence_starts(blocks: list[Block]) -> Ints:
    """Return each non-empty sentence's first word index across all `blocks`, followed by the word count."""
    lengths = np.concatenate([[0], *(np.diff(block.sentence_starts) for block in blocks)])
    return np.unique(np.cumsum(lengths)).astype(np.intc)


@dataclass
class Corpus:
    words: NDArray[np.uint32]  # (words, attributes)
    starts: Ints  # the index of each sentence's first word, followed by the word count
    heads: Ints  # -1 where unknown
    labels: list[str]  # "" where unknown

    @classmethod
    def of(cls, blocks: list[Block], columns: Columns) -> Corpus:
        """Create a corpus from NFC `blocks`."""
        heads = np.concatenate([checked_heads(block) for block in blocks])
        if not (heads >= 0).any():
            raise TreebankError(blocks[0].name, None, "no word has a head, so there is nothing to learn or to score")
        interned_labels: dict[str, str] = {}  # one string for each label, instead of one for each word
        return cls(
            words=np.concatenate([columns.attributes(Overlay(block, columns.dashes)) for block in blocks]),
            starts=compute_sentence_starts(blocks),
            heads=heads,
            labels=[interned_labels.setdefault(label, label) for block in blocks for label in block.column(DEPREL)],
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def spans(self) -> list[slice]:
        """Return the slice of word indices of each sentence."""
        return [slice(start, stop) for start, stop in pairwise(self.starts.tolist())]

    def count_per_sentence(self, values: NDArray[np.bool_]) -> NDArray[np.intp]:
        """Return the number of true `values` in each sentence, from one value per word."""
        counts: NDArray[np.intp] = np.add.reduceat(values.astype(np.intp), self.starts[:-1])
        return counts

    def select_sentences(self, sentences: NDArray[np.int64]) -> Corpus:
        """Return the corpus of the given sentence indices, in their original order."""
        lengths = np.diff(self.starts)
        is_selected = np.isin(np.arange(len(self)), sentences)
        word_mask = np.repeat(is_selected, lengths)
        starts = np.cumsum([0, *lengths[is_selected]], dtype=np.intc)
        return Corpus(self.words[word_mask], starts, self.heads[word_mask], list(compress(self.labels, word_mask)))

    def projectivize(self) -> Corpus:
        """Return the pseudo-projective transform of the corpus.

        A lift is encoded in labels and may pass any word, so every sentence must be fully annotated.
        """
        if self.heads.min() < 0 or not all(self.labels):
            raise ValueError("pseudo-projective training needs a HEAD and a DEPREL for every word")
        if any(LIFT in label for label in set(self.labels)):
            raise ValueError(f"labels that hold {LIFT} cannot be made pseudo-projective")
        heads = self.heads.copy()
        labels = list(self.labels)
        for span in self.spans():
            new_heads, new_labels = lift([-1, *heads[span].tolist()], ["", *labels[span]])
            heads[span] = new_heads[1:]
            labels[span] = new_labels[1:]
        return replace(self, heads=heads, labels=labels)

    def find_label_sets(self) -> tuple[list[str], list[str]]:
        """Return the labels allowed on root arcs, and those allowed on other arcs.

        If one label is on nearly all root arcs and occurs mostly there, the exceptions count as annotation errors.
        """
        root_counts = Counter(filter(None, compress(self.labels, self.heads == 0)))
        other_counts = Counter(filter(None, compress(self.labels, self.heads > 0)))
        for label, count in root_counts.most_common(1):
            if count >= 0.9 * root_counts.total() and count > other_counts[label]:
                return [label], sorted(other_counts.keys() - {label}) or ["dep"]
        if not root_counts and not other_counts:
            return ["_"], ["_"]
        return sorted(root_counts) or ["root"], sorted(other_counts) or ["dep"]
