"""The k best projective trees from one Eisner chart, in at most O(n²) per tree.

A tree is the sequence of splits selected during backtracking, and is stored as its deviations from the best splits:
Decision(previous, index in that sequence, split). Its successors take the next-best split at its last deviation, or the
second-best split at any later index. This reaches each tree once, and never before a better tree.
"""
cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from mst_fast._kernels.decoding.second_order_eisner cimport SiblingEisner
from mst_fast._kernels.core.chart cimport get_term_score
from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.core.problem cimport SOLVED
from mst_fast._kernels.core.workspace cimport reserve
from mst_fast._kernels.kbest.candidate_heap cimport Candidate, Decision
from mst_fast._kernels.simd.loops cimport Terms


cdef enum:
    CHOICES_PER_WORD = 3  # two splits, and a sibling


@cython.final
cdef class ForcedSplitSelector(SplitSelector):
    cdef int allocate(self, Py_ssize_t size) except -1:
        self.splits = self.scratch(CHOICES_PER_WORD * size, "i")
        self.spans = <Span[:CHOICES_PER_WORD * size]>self.memory(CHOICES_PER_WORD * size * sizeof(Span))
        return 0

    cdef int choose(self, Span span, const Terms* terms, double total) noexcept nogil:
        if self.splits[self.visited_count] < 0:
            self.splits[self.visited_count] = SplitSelector.choose(self, span, terms, total)
        self.spans[self.visited_count] = span
        self.visited_count += 1
        return self.splits[self.visited_count - 1]


@cython.final
cdef class ProjectiveKBestDecoder(KBestDecoder):
    def __cinit__(self, bint with_siblings=False):
        self.chooser = ForcedSplitSelector()
        self.eisner = self.part((SiblingEisner if with_siblings else Eisner)(chooser=self.chooser))
        self.eisner.greedy_pass = self.greedy_pass

    cdef int list_trees(self) except -1 nogil:
        """Fill the chart, backtrack once for each of up to `wanted` trees, and return a Status."""
        cdef Candidate current = Candidate(0, Decision(-1, -1, -1))
        cdef int last = -1  # the current tree's last deviation
        cdef int place
        reserve(self.chooser, self.size)
        self.force_splits(last)
        self.eisner.trees.heads = self.next_tree()
        cdef int status = self.eisner.resume(self.problem)
        while status == SOLVED and self.trees.count < self.wanted:
            if last >= 0:
                self.push_next_split(current.score, current.decision.previous, current.decision.place)
            for place in range(current.decision.place + 1, self.chooser.visited_count):
                self.push_next_split(current.score, last, place)
            if not self.candidate_count:
                break
            current = self.pop_candidate()
            last = self.decide(current.decision)
            self.force_splits(last)
            self.eisner.recurrence.descend(self.chooser, self.next_tree())
            poll_interrupt(&self.work, <int64_t>self.size * self.size + 1000)
        return status

    cdef void force_splits(self, int deviations) noexcept nogil:
        """Reset the selector, and force the splits in the linked list `deviations`."""
        cdef int place
        for place in range(CHOICES_PER_WORD * self.size):
            self.chooser.splits[place] = -1
        while deviations >= 0:
            self.chooser.splits[self.decisions[deviations].place] = self.decisions[deviations].choice
            deviations = self.decisions[deviations].previous
        self.chooser.visited_count = 0

    cdef int push_next_split(self, double score, int previous, int place) except -1 nogil:
        """Push the candidate that takes the next-best split, if any, at visited span `place` of a tree with `score`."""
        cdef Terms splits = self.eisner.recurrence.get_terms(self.chooser.spans[place])
        cdef int current_split = self.chooser.splits[place]
        cdef double current_score = get_term_score(&splits, current_split)
        cdef double best = -INFINITY
        cdef int next_split = -1
        cdef int split
        cdef double value
        for split in range(splits.count):
            value = get_term_score(&splits, split)
            if value > best and (value < current_score or (value == current_score and split > current_split)):
                next_split = split
                best = value
        if next_split < 0:
            return 0
        return self.offer(score - (current_score - best), Decision(previous, place, next_split))
