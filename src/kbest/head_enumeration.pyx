"""A fast path for the k best trees: enumerate head assignments, best first, and keep those that are trees.

Most of a trained parser's best assignments are trees. The enumeration stops as soon as too many are not.

An assignment is a list of substitutions for greedy heads: Decision(previous, the word's index in `words`, the head's
rank). Its successors take the next head for its last word, append the next word, or replace the last word by the next.
This reaches each assignment once, and never before a better one.
"""
import numpy as np

from libc.math cimport INFINITY
from libc.string cimport memcpy

from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.core.problem cimport load_arcs
from mst_fast._kernels.kbest.candidate_heap cimport Candidate
from mst_fast._kernels.simd.dispatch cimport loops
from mst_fast._kernels.simd.loops cimport get_padded_length
from mst_fast._kernels.simd.matrix cimport Matrix, make_double_matrix


cdef enum:
    # The budget of assignments that are not trees: about the cost of Camerini's algorithm.
    INITIAL_FAILURE_BUDGET = 64
    FAILURE_BUDGET_PER_TREE = 32


cdef inline HeadOption pop_max(double* score_deltas, int count) noexcept nogil:
    """Return the index and value of the maximum of score_deltas[:count], and replace it by -inf."""
    cdef Matrix row = make_double_matrix(score_deltas, 1, count, 0)
    cdef HeadOption option
    loops.row_maxima(&row, -1, 0, &option.score_delta, &option.head)
    score_deltas[option.head] = -INFINITY
    return option


cdef inline bint reaches_root(const int64_t* heads, int start, int size) noexcept nogil:
    cdef int64_t word = heads[start]
    cdef int steps = 0
    while word and word != start and steps < size:
        word = heads[word]
        steps += 1
    return word == 0


cdef class HeadEnumerator(KBestDecoder):
    cdef int allocate(self, Py_ssize_t size) except -1:
        self.unranked_scores = self.scratch((size, get_padded_length(size)), "d")
        self.options = <HeadOption[:size, :size]>self.memory(size * size * sizeof(HeadOption))
        self.second_deltas = self.scratch(size, "d")
        self.option_counts, self.second_heads, self.words, self.cycle_words, self.walk_ids = self.scratch(
            (5, size), "i"
        )
        self.heads = self.scratch(size, np.int64)
        return 0

    cdef int enumerate_assignments(self) except -1 nogil:
        """Enumerate trees within the failure budget. Return whether `wanted` trees, or all that exist, were found."""
        cdef int64_t failure_budget = INITIAL_FAILURE_BUDGET
        cdef Candidate current
        cdef Decision last
        cdef double without_last
        cdef int substitutions
        if self.size < 2:
            return False
        self.find_cycles()
        self.find_second_heads()
        self.append_if_tree(-1)
        self.push_option(0, Decision(-1, 0, 0))
        while self.trees.count < self.wanted and self.candidate_count and failure_budget:
            current = self.pop_candidate()
            last = current.decision
            substitutions = self.decide(last)
            failure_budget += FAILURE_BUDGET_PER_TREE if self.append_if_tree(substitutions) else -1
            without_last = current.score - self.get_option(last.place, last.choice).score_delta
            self.push_option(without_last, Decision(last.previous, last.place, last.choice + 1))
            self.push_option(current.score, Decision(substitutions, last.place + 1, 0))
            if last.choice == 0:
                self.push_option(without_last, Decision(last.previous, last.place + 1, 0))
            poll_interrupt(&self.work, 200 + 4 * self.size)
        return self.trees.count == self.wanted or (self.trees.count and not self.candidate_count)

    cdef void find_cycles(self) noexcept nogil:
        """Copy the greedy heads to `heads`, count the root's children, and record one word from each cycle."""
        cdef int* walk_ids = &self.walk_ids[0]  # the start word of the walk that first reached each word
        cdef int start, word
        self.cycle_count = self.root_child_count = 0
        for word in range(self.size):
            self.heads[word] = self.greedy_pass.best_head[word]
            self.root_child_count += self.heads[word] == 0
            walk_ids[word] = 0
        walk_ids[0] = -1
        for start in range(1, self.size):
            word = start
            while walk_ids[word] == 0:
                walk_ids[word] = start
                word = self.heads[word]
            if walk_ids[word] == start:
                self.cycle_words[self.cycle_count] = word
                self.cycle_count += 1

    cdef void find_second_heads(self) noexcept nogil:
        """Find each word's second-best head and its score delta."""
        cdef int word
        for word in range(1, self.size):
            load_arcs(self.problem, word, &self.unranked_scores[word, 0])
            self.unranked_scores[word, self.heads[word]] = -INFINITY
        cdef Matrix rows = make_double_matrix(
            &self.unranked_scores[1, 0], self.size - 1, self.size, self.unranked_scores.shape[1]
        )
        loops.row_maxima(&rows, -1, 0, &self.second_deltas[1], &self.second_heads[1])
        self.second_deltas[0] = -INFINITY
        for word in range(1, self.size):
            self.second_deltas[word] -= self.greedy_pass.best_score[word]
        self.word_count = 0

    cdef HeadOption get_option(self, int place, int rank) noexcept nogil:
        """Return alternative head `rank` of the word at index `place` in `words`; its delta is -inf if there is none.

        Both orders are computed lazily, so each argument may be at most one past those requested before.
        """
        cdef HeadOption result
        cdef int word
        if place == self.word_count:
            result = pop_max(&self.second_deltas[0], self.size)
            if not result.score_delta > -INFINITY:
                return result
            word = self.words[place] = result.head
            self.word_count += 1
            self.options[word, 0] = HeadOption(self.second_heads[word], result.score_delta)
            self.option_counts[word] = 1
            self.unranked_scores[word, self.second_heads[word]] = -INFINITY
        word = self.words[place]
        if rank == self.option_counts[word]:
            self.options[word, rank] = pop_max(&self.unranked_scores[word, 0], self.size)
            self.options[word, rank].score_delta -= self.greedy_pass.best_score[word]
            self.option_counts[word] += 1
        return self.options[word, rank]

    cdef int push_option(self, double score, Decision decision) except -1 nogil:
        """Push `decision` as a candidate with `score` plus its head's score delta, if that head exists."""
        cdef double score_delta = self.get_option(decision.place, decision.choice).score_delta
        return self.offer(score + score_delta, decision) if score_delta > -INFINITY else 0

    cdef int append_if_tree(self, int substitutions) except -1 nogil:
        """Apply the linked list `substitutions`, append the result if it is a tree, and return whether it is.

        Any cycle is either a cycle of the greedy heads or contains a substituted word.
        """
        cdef int64_t* heads = &self.heads[0]
        cdef int root_child_count = self.root_child_count
        cdef int link = substitutions
        cdef int word, cycle
        cdef Decision decision
        while link >= 0:
            decision = self.decisions[link]
            word = self.words[decision.place]
            root_child_count -= heads[word] == 0
            heads[word] = self.options[word, decision.choice].head
            root_child_count += heads[word] == 0
            link = decision.previous
        cdef bint is_tree = root_child_count == 1 or not self.problem.single_root
        for cycle in range(self.cycle_count):
            is_tree = is_tree and reaches_root(heads, self.cycle_words[cycle], self.size)
        link = substitutions
        while link >= 0 and is_tree:
            is_tree = reaches_root(heads, self.words[self.decisions[link].place], self.size)
            link = self.decisions[link].previous
        if is_tree:
            memcpy(self.next_tree(), heads, self.size * sizeof(int64_t))
        link = substitutions
        while link >= 0:
            word = self.words[self.decisions[link].place]
            heads[word] = self.greedy_pass.best_head[word]
            link = self.decisions[link].previous
        return is_tree
