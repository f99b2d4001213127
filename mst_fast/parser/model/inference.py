"""Applies a model to the flat arrays of a block or a corpus."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.parser.parser import ParserKernel
from mst_fast.parser.conll.pseudo_projective import LIFT, get_base_label, lower
from mst_fast.parser.conll.tree_validation import Ints
from mst_fast.parser.model.model import Model

HEADS, LABELS = 0, 1  # the rows of a (2, words) tree array; labels are indices into a list of names


@dataclass
class ParseTask:
    """A batch of sentences to parse, with any fixed heads and labels."""

    model: Model
    words: NDArray[np.uint32]  # (words, attributes)
    starts: Ints  # the index of each sentence's first word, followed by the word count
    fixed: Ints  # (2, words): heads and labels, with -1 for those to predict
    labels: list[str]  # the model's labels, followed by any other fixed labels

    @classmethod
    def of(
        cls, model: Model, words: NDArray[np.uint32], starts: Ints, known: tuple[Ints, list[str]] | None = None
    ) -> ParseTask:
        """Create a task. `known` holds the heads and labels to fix, with -1 and "" for those to predict."""
        label_indices = {name: index for index, name in enumerate(model.labels)}
        fixed = np.full((2, len(words)), -1, np.intc)
        if known is not None:
            fixed[HEADS] = known[0]
            fixed[LABELS] = [label_indices.setdefault(name, len(label_indices)) if name else -1 for name in known[1]]
            root_only_labels = [label_indices[name] for name in model.root_labels if name not in model.other_labels]
            fixed[HEADS, (fixed[HEADS] < 0) & np.isin(fixed[LABELS], root_only_labels)] = 0
        return cls(model, words, starts, fixed, list(label_indices))

    @cached_property
    def names(self) -> list[str]:
        """The output name of each label, without any lift annotation."""
        liftable_count = len(self.model.labels) if self.model.pseudo_projective else 0
        return [*map(get_base_label, self.labels[:liftable_count]), *self.labels[liftable_count:]]

    @cached_property
    def name_indices(self) -> NDArray[np.intp]:
        """An index for each label, equal for labels that have the same output name."""
        return np.unique(self.names, return_inverse=True)[1]


@dataclass
class ParseResult:
    """The predicted tree of each sentence of a task."""

    trees: Ints
    search_trees: Ints  # the trees before any lifts were undone
    scores: list[NDArray[np.float32]]  # an arc score matrix per sentence, if requested


def parse_task(task: ParseTask, kernel: ParserKernel, with_scores: bool = False) -> ParseResult:
    """Parse the sentences of `task`. If `with_scores`, also return their arc score matrices."""
    trees = np.empty_like(task.fixed)
    node_counts = np.diff(task.starts).astype(np.intp) + 1
    score_buffer = np.zeros((node_counts**2).sum(), np.float32) if with_scores else None
    kernel.parse(task.words, task.starts, task.fixed, trees, score_buffer)
    scores = []
    if score_buffer is not None:
        scores = [
            flat_scores.reshape(node_count, node_count)
            for flat_scores, node_count in zip(np.split(score_buffer, np.cumsum(node_counts**2)), node_counts.tolist())
        ]
    return ParseResult(deprojectivize_trees(task, kernel, trees), trees, scores)


def deprojectivize_trees(task: ParseTask, kernel: ParserKernel, search_trees: Ints) -> Ints:
    """Undo the pseudo-projective lifts in `search_trees`, and repair the label constraints that this violates."""
    if not task.model.pseudo_projective:
        return search_trees
    trees = search_trees.copy()
    is_fixed = (task.fixed[HEADS] >= 0) | (task.fixed[LABELS] >= 0)
    is_lifted = np.array([LIFT in label for label in task.labels])[trees[LABELS]] & ~is_fixed
    for sentence in np.unique(np.searchsorted(task.starts, np.flatnonzero(is_lifted), "right") - 1):
        span = slice(*task.starts[sentence : sentence + 2])
        heads = [-1, *trees[HEADS, span].tolist()]
        labels = ["", *(task.labels[index] for index in trees[LABELS, span])]
        fixed_words = frozenset((np.flatnonzero(is_fixed[span]) + 1).tolist())
        trees[HEADS, span] = lower(heads, labels, fixed_words)[0][1:]
    kernel.repair_constraints(task.words, task.starts, task.fixed, trees)
    return trees
