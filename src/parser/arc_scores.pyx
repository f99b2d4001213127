"""First-order arc scoring with coarse-to-fine pruning.

With a pruner this is a cascade: its first stage (SCREEN, two features) scores every arc, its second stage (ROUGH, a
dozen features) scores those within the beam, and the full model scores only each word's few candidate heads.
"""
import numpy as np

cimport cython
from libc.math cimport INFINITY

from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.core.workspace cimport reserve
from mst_fast._kernels.linear.feature_buffer cimport end_entry, settle, start, start_constraint
from mst_fast._kernels.linear.weights cimport total
from mst_fast._kernels.parser.tree_features cimport FULL, ROUGH


cdef inline int enqueue_arc(ArcScorer self, Stage stage, int head, int word) except -1 nogil:
    self.features.emit_arc(stage, head, word)
    return end_entry(self.features.queue, &self.scores[word, head])


@cython.final
cdef class ArcScorer(Workspace):
    def __cinit__(self, Settings settings not None):
        self.settings = settings
        self.features = self.part(TreeFeatures(settings))

    cdef int allocate(self, Py_ssize_t node_count) except -1:
        self.scores = self.scratch((node_count, node_count), "f")
        self.candidates = self.scratch((node_count, self.settings.candidates + 1), "i")
        self.candidate_counts, self.first_stage_heads = self.scratch((2, node_count), "i")
        return 0

    cdef int load(self, const uint32_t* words, int count) except -1 nogil:
        """Load a sentence's `words`, [count, ATTRIBUTES], and prune its arcs if the model has a pruner."""
        cdef int word
        self.node_count = count + 1
        reserve(self, self.node_count)
        self.features.load(words, count)
        if self.settings.pruner is not None:
            for word in range(1, self.node_count):
                self.prune_heads(word)
                poll_interrupt(&self.operation_count, 100 * self.node_count)
        return 0

    cdef int prune_heads(self, int word) except -1 nogil:
        """Run both pruner stages for `word`, and store its best heads in `candidates`, best first.

        Every arc into `word` is left with a pruned score, relative to the best head of the last stage that scored it.
        """
        cdef float* row = &self.scores[word, 0]
        cdef int* candidates = &self.candidates[word, 0]
        cdef int* heads = &self.first_stage_heads[0]
        cdef float best_score = self.features.screen(word, self.settings.pruner, row)
        cdef float min_score = <int>PRUNED_SCORE - self.settings.screen_beam
        cdef int passed_count = 0
        cdef int count = 0
        cdef int i, head, index
        for head in range(self.node_count):
            row[head] = row[head] - best_score + <int>PRUNED_SCORE
            heads[passed_count] = head
            passed_count += row[head] >= min_score  # no branch, since it would often be mispredicted
        if passed_count > 1:
            self.score_heads(ROUGH, self.settings.pruner, word, heads, passed_count)
        best_score = -INFINITY
        for i in range(passed_count):
            best_score = max(best_score, row[heads[i]])
        min_score = <int>PRUNED_SCORE - self.settings.beam
        for i in range(passed_count):
            head = heads[i]
            row[head] = row[head] - best_score + <int>PRUNED_SCORE
            if row[head] >= min_score:
                index = count
                while index and row[candidates[index - 1]] < row[head]:
                    candidates[index] = candidates[index - 1]
                    index -= 1
                candidates[index] = head
                count = min(count + 1, self.settings.candidates)
        self.candidate_counts[word] = count
        return 0

    cdef int score_heads(self, Stage stage, Weights weights, int word, const int* heads, int count) except -1 nogil:
        """Write to `scores` the `stage` score of the arc into `word` from each of the `count` `heads`."""
        cdef int index
        start(self.features.queue, weights)
        for index in range(count):
            enqueue_arc(self, stage, heads[index], word)
        poll_interrupt(&self.operation_count, 500 * count)
        return settle(self.features.queue)

    cdef int score_all_arcs(self) except -1 nogil:
        """Write the full model's score of every arc to `scores`, ignoring the pruner."""
        cdef int word, head
        start(self.features.queue, self.settings.arcs)
        for word in range(1, self.node_count):
            self.scores[word, word] = -INFINITY
            for head in range(self.node_count):
                if head != word:
                    enqueue_arc(self, FULL, head, word)
            poll_interrupt(&self.operation_count, 500 * self.node_count)
        return settle(self.features.queue)

    cdef int score_candidates(self) except -1 nogil:
        """Write the full model's score of every unpruned arc to `scores`."""
        cdef int word, rank
        if self.settings.pruner is None:
            return self.score_all_arcs()
        start(self.features.queue, self.settings.arcs)
        for word in range(1, self.node_count):
            if self.candidate_counts[word] == 1 and self.settings.arcs.table.quantized_weights:
                self.scores[word, self.candidates[word, 0]] = 0  # the only candidate needs no score
            else:
                for rank in range(self.candidate_counts[word]):
                    enqueue_arc(self, FULL, self.candidates[word, rank], word)
        return settle(self.features.queue)

    cdef float score(self, int head, int word) noexcept nogil:
        """Return the full model's score of one arc, without storing it."""
        start(self.features.queue, self.settings.arcs)
        self.features.emit_arc(FULL, head, word)
        return total(&self.settings.arcs.table, &self.features.queue.slots[0], self.features.queue.count)

    cdef void restore_arc(self, int head, int word) noexcept nogil:
        """Give an arc, such as a gold one, its full score if it was pruned."""
        if is_pruned(self.scores[word, head]):
            self.scores[word, head] = self.score(head, word)

    cdef int add_to_constraint(self, Mira mira, Stage stage, int head, int word, float value) except -1 nogil:
        """Add an arc's `stage` features, times `value`, to the open constraint of `mira`."""
        start_constraint(self.features.queue, mira, value)
        self.features.emit_arc(stage, head, word)
        return settle(self.features.queue)


def compute_arc_log_odds(const float[::1] scores, float temperature, float pruner_temperature):
    """Convert a vector of arc `scores` to float32 log-odds."""
    result = np.empty(scores.shape[0], np.float32)
    cdef float[::1] out = result
    cdef Py_ssize_t i
    for i in range(scores.shape[0]):
        out[i] = log_odds(scores[i], temperature, pruner_temperature)
    return result
