"""Approximate k-best labeled trees near a given tree, for sentences too long for exact k-best decoding.

An edit gives one word another label, or another head with its best legal label. An output tree is the first tree with a
set of edits at distinct words, and its score is the sum of theirs. Edits are indexed best first. A set's successors
replace its last edit by the next one, or add the next one, which reaches each set once and never before a better one.
"""
import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint32_t

from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.parser.budget cimport get_ranking_allowance, is_exhausted, start_phase
from mst_fast._kernels.parser.label_constraints cimport LabelConstraints
from mst_fast._kernels.parser.labeler cimport Labeler
from mst_fast._kernels.parser.mutable_tree cimport Tree
from mst_fast._kernels.parser.compiled_model cimport Settings
from mst_fast._kernels.parser.tree_features cimport TreeFeatures
from mst_fast._kernels.kbest.candidate_heap cimport Candidate, Decision, KBestDecoder


cdef enum:
    UNCHECKED = -1  # the label of a head edit that has not been labeled and checked yet
    HEADS = 0
    LABELS = 1

cdef double MIN_LOSS = 1e-4  # of an edit, so that among ties the smaller set comes first


cdef struct Edit:
    int word
    int head
    int label
    double score  # negative: its log-odds against the first tree

EDIT_DTYPE = np.dtype([("word", "i"), ("head", "i"), ("label", "i"), ("score", "d")], align=True)


@cython.final
cdef class LocalKBestDecoder:
    cdef Labeler labeler
    cdef LabelConstraints constraints
    cdef Tree tree  # the labeler's
    cdef KBestDecoder edit_heap  # of edits not yet indexed, as Decision(head, word, label)
    cdef KBestDecoder set_heap  # of sets, as Decision(rank of the tree without the last edit, index of that edit, 0)
    cdef Edit[::1] edits
    cdef int edit_count
    cdef const int[::1] fixed_labels
    cdef bint projective
    cdef int first_violation_count  # in the first tree
    cdef int[:, :, ::1] trees  # [rank, HEADS or LABELS, word - 1]
    cdef double[::1] scores  # [rank]
    cdef int64_t operation_count

    def __cinit__(self, Settings settings not None):
        self.tree = Tree()
        self.labeler = Labeler(TreeFeatures(settings), settings, self.tree)
        self.constraints = LabelConstraints(self.labeler, settings)
        self.edit_heap = KBestDecoder()
        self.set_heap = KBestDecoder()

    def rank(
        self, const uint32_t[:, ::1] words, first_tree, fixed_labels,
        const int64_t[:, ::1] arcs, const float[::1] arc_odds, bint projective, int k,
    ):
        """Return up to `k` trees, [rank, HEADS or LABELS, word - 1], and their log-odds against `first_tree`.

        `first_tree` has rank 0. `arcs` holds the (word, head) pairs that edits may use, and `arc_odds` their log-odds
        against the first tree's arcs. `fixed_labels` is -1 where a label is not fixed.
        """
        cdef int length = len(words)
        cdef int index, tree_count
        self.trees = trees = np.empty((k, 2, length), np.intc)
        self.scores = scores = np.zeros(k)
        trees[0] = first_tree
        # Edit i is only needed after edit i - 1 alone has been output, so k + 1 are enough.
        self.edits = np.empty(k + 1, EDIT_DTYPE)
        self.fixed_labels = fixed_labels
        self.projective = projective
        with nogil:
            self.edit_count = self.edit_heap.candidate_count = self.set_heap.candidate_count = 0
            self.labeler.features.load(&words[0, 0], length)
            self.load_ranked_tree(0)
            self.first_violation_count = self.constraints.count_violations()
            self.push_label_edits()
            for index in range(arcs.shape[0]):
                self.push_edit(arc_odds[index], arcs[index, 0], arcs[index, 1], UNCHECKED)
            start_phase(&self.tree.budget, get_ranking_allowance(length + 1))
            tree_count = self.list_trees()
        return trees[:tree_count], scores[:tree_count]

    cdef void load_ranked_tree(self, int rank) noexcept nogil:
        self.labeler.load_tree(&self.trees[rank, <int>HEADS, 0], &self.trees[rank, <int>LABELS, 0], self.trees.shape[2])
        self.tree.budget.spent += self.tree.node_count

    cdef int push_edit(self, double edit_log_odds, int word, int head, int label) except -1 nogil:
        return self.edit_heap.offer(min(edit_log_odds, -MIN_LOSS), Decision(head, word, label))

    cdef int push_label_edits(self) except -1 nogil:
        """Push an edit for every other legal label of each word in the loaded tree whose label is not fixed."""
        cdef int word, label, current_label
        for word in range(1, self.tree.node_count):
            if self.fixed_labels[word - 1] >= 0:
                continue
            current_label = self.labeler.labels[word]
            self.labeler.score(word)
            self.constraints.compute_legal_labels(word, True)
            for label in range(self.labeler.allowed.shape[1]):
                if self.constraints.is_legal[label] and label != current_label:
                    self.push_edit(self.labeler.log_odds(label, current_label), word, self.tree.heads[word], label)
        return 0

    cdef bint try_move(self, int word, int head) noexcept nogil:
        """Move `word` to `head` unless that makes a cycle or a forbidden crossing. Return whether it moved."""
        if self.tree.is_in_subtree(head, word) or (self.projective and self.tree.has_crossing(head, word)):
            return False
        self.tree.move(word, head)
        return True

    cdef bint satisfies_constraints(self) noexcept nogil:
        """Return whether the loaded tree has no more constraint violations than the first tree."""
        return self.constraints.count_violations() <= self.first_violation_count

    cdef int check_head_edit(self, double edit_log_odds, int word, int head) except -1 nogil:
        """Push a head edit again with its label and that label's log-odds, if it is valid in the first tree."""
        cdef int label = self.fixed_labels[word - 1]
        self.load_ranked_tree(0)
        if not self.try_move(word, head):
            return 0
        if label < 0:
            self.labeler.score(word)
            self.constraints.compute_legal_labels(word, True)
            label = self.labeler.best(self.constraints.is_legal, -1)
            if label < 0:
                return 0
            edit_log_odds += self.labeler.log_odds(label, self.labeler.best(self.labeler.get_allowed_mask(word), -1))
        self.labeler.labels[word] = label
        return self.push_edit(edit_log_odds, word, head, label) if self.satisfies_constraints() else 0

    cdef int push_edit_set(self, int parent_rank, int edit_index) except -1 nogil:
        """Push the tree at `parent_rank` plus one edit. `edit_index` is at most one past those indexed so far."""
        cdef Candidate best
        cdef Edit edit
        while edit_index == self.edit_count < self.edits.shape[0] and self.edit_heap.candidate_count:
            best = self.edit_heap.pop_candidate()
            edit = Edit(best.decision.place, best.decision.previous, best.decision.choice, best.score)
            if edit.label != UNCHECKED:
                self.edits[self.edit_count] = edit
                self.edit_count += 1
            elif not is_exhausted(&self.tree.budget):
                self.check_head_edit(edit.score, edit.word, edit.head)
                poll_interrupt(&self.operation_count, 100 * self.tree.node_count)
        if edit_index == self.edit_count:
            return 0
        cdef double score = self.scores[parent_rank] + self.edits[edit_index].score
        return self.set_heap.offer(score, Decision(parent_rank, edit_index, 0))

    cdef bint try_edit(self, int parent_rank, Edit edit) noexcept nogil:
        """Load the tree at `parent_rank` and apply `edit`. Return whether the result is a new, valid tree."""
        cdef int row
        for row in range(2):
            if self.trees[parent_rank, row, edit.word - 1] != self.trees[0, row, edit.word - 1]:
                return False  # The word has been edited already.
        self.load_ranked_tree(parent_rank)
        if edit.head != self.tree.heads[edit.word] and not self.try_move(edit.word, edit.head):
            return False
        self.labeler.labels[edit.word] = edit.label
        return parent_rank == 0 or self.satisfies_constraints()

    cdef int list_trees(self) except -1 nogil:
        """Fill `trees` and `scores` best first, and return the number of trees.

        Once the budget is exhausted, only single edits that are already checked are output.
        """
        cdef int tree_count = 1
        cdef int parent_rank, edit_index
        cdef Candidate best
        self.push_edit_set(0, 0)
        while tree_count < self.trees.shape[0] and self.set_heap.candidate_count:
            best = self.set_heap.pop_candidate()
            parent_rank = best.decision.previous
            edit_index = best.decision.place
            if parent_rank and is_exhausted(&self.tree.budget):
                continue
            if self.try_edit(parent_rank, self.edits[edit_index]):
                self.labeler.store_tree(&self.trees[tree_count, <int>HEADS, 0], &self.trees[tree_count, <int>LABELS, 0])
                self.scores[tree_count] = best.score
                self.push_edit_set(tree_count, edit_index + 1)
                tree_count += 1
            self.push_edit_set(parent_rank, edit_index + 1)
            poll_interrupt(&self.operation_count, 100 * self.tree.node_count)
        return tree_count
