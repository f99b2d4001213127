"""Label scores for given trees, and the k best labeled trees of a sentence."""
import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint32_t

from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.parser.label_constraints cimport LabelConstraints
from mst_fast._kernels.parser.labeler cimport Labeler
from mst_fast._kernels.parser.mutable_tree cimport Tree
from mst_fast._kernels.parser.compiled_model cimport Settings
from mst_fast._kernels.parser.tree_features cimport TreeFeatures
from mst_fast._kernels.kbest.candidate_heap cimport Candidate, Decision, KBestDecoder


def label_scores(Settings settings not None, const uint32_t[:, ::1] words, const int[::1] starts, heads, labels):
    """Return float32 scores, [word, label], given the trees `heads` and the `labels` to each word's left.

    `starts` delimits the sentences in `words`. A label that is not allowed on a root or non-root arc scores -inf there.
    """
    cdef Labeler labeler = Labeler(TreeFeatures(settings), settings, Tree())
    cdef const int[::1] tree_heads = heads
    cdef const int[::1] tree_labels = labels
    cdef float[:, ::1] scores = np.full((len(words), labeler.allowed.shape[1]), -np.inf, np.float32)
    cdef int sentence, first, count, word, label
    with nogil:
        for sentence in range(starts.shape[0] - 1):
            first = starts[sentence]
            count = starts[sentence + 1] - first
            if not count:
                continue
            labeler.features.load(&words[first, 0], count)
            labeler.load_tree(&tree_heads[first], &tree_labels[first], count)
            for word in range(1, count + 1):
                labeler.score(word)
                for label in range(scores.shape[1]):
                    if labeler.get_allowed_mask(word)[label]:
                        scores[first + word - 1, label] = labeler.totals[label] * labeler.weights.table.scale
    return np.asarray(scores)


@cython.final
cdef class LabeledKBestDecoder:
    """Enumerate labeled trees best first, by Lawler's partitioning.

    A candidate is a Decision(parent rank, position, choice). With a parent rank of -1, it is the unlabeled tree with
    index `choice`. Otherwise it is that output tree with the label `choice` at `position`. The labeler labels the later
    words from left to right, and further changes are made only there, so no tree is output twice. A candidate that
    scores below its estimate once labeled is requeued with `~position`.
    """
    cdef Labeler labeler
    cdef LabelConstraints constraints
    cdef KBestDecoder heap
    cdef const int[:, ::1] unlabeled_trees  # [tree, word]
    cdef const double[::1] totals  # [tree]: the scores of the unlabeled trees
    cdef const int[::1] fixed_labels
    cdef int[:, :, ::1] trees  # [rank, heads or labels, word]
    cdef double[::1] scores  # [rank]
    cdef int[::1] runner_up_labels  # this and the next are for the words of the tree being labeled
    cdef float[::1] runner_up_log_odds
    cdef int64_t operation_count

    def __cinit__(self, Settings settings not None):
        self.labeler = Labeler(TreeFeatures(settings), settings, Tree())
        self.constraints = LabelConstraints(self.labeler, settings)
        self.heap = KBestDecoder()

    def rank(
        self, const uint32_t[:, ::1] words, unlabeled_trees, totals, const int[::1] first_labels, fixed_labels, int k
    ):
        """Return up to `k` labeled trees of one sentence, [rank, heads or labels, word], and their scores.

        `unlabeled_trees` is [tree, word], and `totals` holds their scores. The first of them, with `first_labels`, has
        rank 0. `fixed_labels` is -1 where a label is not fixed.
        """
        cdef int length = len(words)
        cdef int count
        self.unlabeled_trees = unlabeled_trees
        self.totals = totals
        self.fixed_labels = fixed_labels
        self.trees = trees = np.empty((k, 2, length), np.intc)
        self.scores = scores = np.empty(k)
        self.runner_up_labels = np.empty(length + 1, np.intc)
        self.runner_up_log_odds = np.empty(length + 1, np.float32)
        with nogil:
            self.labeler.features.load(&words[0, 0], length)
            count = self.list_trees(&first_labels[0])
        return trees[:count], scores[:count]

    cdef int list_trees(self, const int* first_labels) except -1 nogil:
        """Fill `trees` and `scores` best first, and return the number of trees."""
        cdef int count = 1
        cdef int tree
        cdef Candidate candidate
        cdef Decision change
        cdef bint is_requeued
        cdef double score
        self.heap.candidate_count = 0
        for tree in range(1, self.unlabeled_trees.shape[0]):
            self.heap.offer(self.totals[tree], Decision(-1, 0, tree))
        self.labeler.load_tree(&self.unlabeled_trees[0, 0], &self.fixed_labels[0], self.unlabeled_trees.shape[1])
        self.label_words_after(0, first_labels)
        self.append_tree(0, 0, self.totals[0])
        cdef int min_violation_count = self.constraints.count_violations()  # such as those among fixed labels
        while count < self.trees.shape[0] and self.heap.candidate_count:
            candidate = self.heap.pop_candidate()
            change = candidate.decision
            is_requeued = change.place < 0
            if is_requeued:
                change.place = ~change.place
            score = self.load_candidate(change, is_requeued) + self.label_words_after(change.place, NULL)
            poll_interrupt(&self.operation_count, 1000 * self.unlabeled_trees.shape[1])
            if self.constraints.count_violations() > min_violation_count:
                continue
            if is_requeued or score >= candidate.score:
                self.append_tree(count, change.place, candidate.score)
                count += 1
            else:
                self.heap.offer(score, Decision(change.previous, ~change.place, change.choice))
        return count

    cdef double load_candidate(self, Decision change, bint is_requeued) except? -1 nogil:
        """Load a candidate's tree and its labels up to its position into the labeler, and return their score.

        Unless `is_requeued`, also push the candidate with the next best label at that position.
        """
        cdef int parent = change.previous
        cdef int position = change.place
        cdef int choice = change.choice
        cdef const int* heads = &self.unlabeled_trees[choice, 0] if parent < 0 else &self.trees[parent, 0, 0]
        cdef int word, old_label, next_label
        self.labeler.load_tree(heads, &self.fixed_labels[0], self.unlabeled_trees.shape[1])
        if parent < 0:
            return self.totals[choice]
        for word in range(1, position):
            self.labeler.labels[word] = self.trees[parent, 1, word - 1]
        self.labeler.labels[position] = choice
        self.labeler.score(position)
        old_label = self.trees[parent, 1, position - 1]
        if not is_requeued:
            next_label = self.find_next_label(position, choice, old_label)
            if next_label >= 0:
                self.heap.offer(
                    self.scores[parent] + self.get_change_log_odds(next_label, old_label),
                    Decision(parent, position, next_label)
                )
        return self.scores[parent] + self.get_change_log_odds(choice, old_label)

    cdef inline float get_change_log_odds(self, int label, int old_label) noexcept nogil:
        """Return the log-odds of `label` against `old_label`, at most 0 even if constraints overrode the labeler."""
        return min(self.labeler.log_odds(label, old_label), 0)

    cdef int find_next_label(self, int word, int label, int excluded) noexcept nogil:
        """Return the best legal label after `label`, other than `excluded`, or -1. `word` must be scored."""
        cdef const float* totals = self.labeler.totals
        cdef int other
        self.constraints.compute_legal_labels(word, True)
        for other in range(self.labeler.allowed.shape[1]):
            if totals[other] > totals[label] or (totals[other] == totals[label] and other <= label):
                self.constraints.is_legal[other] = False
        return self.labeler.best(self.constraints.is_legal, excluded)

    cdef double label_words_after(self, int position, const int* forced_labels) noexcept nogil:
        """Give the words after `position` their best legal labels, or `forced_labels` unless that is NULL.

        Return the total log-odds of those labels against the unconstrained best ones.
        """
        cdef double total_log_odds = 0
        cdef int word, argmax_label, label
        for word in range(position + 1, self.labeler.tree.node_count):
            self.runner_up_labels[word] = -1
            if self.fixed_labels[word - 1] >= 0:
                continue
            self.labeler.score(word)
            self.constraints.compute_legal_labels(word, True)
            argmax_label = self.labeler.best(self.labeler.get_allowed_mask(word), -1)
            label = forced_labels[word - 1] if forced_labels else self.labeler.best(self.constraints.is_legal, -1)
            if label < 0:
                label = argmax_label
            total_log_odds += self.labeler.log_odds(label, argmax_label)
            self.labeler.labels[word] = label
            self.runner_up_labels[word] = self.labeler.best(self.constraints.is_legal, label)
            if self.runner_up_labels[word] >= 0:
                self.runner_up_log_odds[word] = self.get_change_log_odds(self.runner_up_labels[word], label)
        return total_log_odds

    cdef int append_tree(self, int rank, int position, double score) except -1 nogil:
        """Output the labeler's tree at `rank`, and push a label change for each word after `position`."""
        cdef int word
        self.scores[rank] = score
        self.labeler.store_tree(&self.trees[rank, 0, 0], &self.trees[rank, 1, 0])
        for word in range(position + 1, self.labeler.tree.node_count):
            if self.runner_up_labels[word] >= 0:
                self.heap.offer(
                    score + self.runner_up_log_odds[word], Decision(rank, word, self.runner_up_labels[word])
                )
        return 0
