"""Exact pruning that runs Eisner's algorithm on only the ambiguous words.

A fixed leaf is a word with one candidate head, adjacent to it, and no candidate child. Its arc crosses nothing, so it
can be removed. Removing the fixed leaves of the best unconstrained tree leaves a few words around its crossings, and
decoding those gives some projective tree. That tree's loss against the greedy heads bounds the loss of the best
projective tree. Arcs with a larger loss are therefore pruned, and removing fixed leaves again leaves the ambiguous
words.
"""
import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs

from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.core.problem cimport SOLVED, load_arcs, make_problem
from mst_fast._kernels.core.semiring cimport sum_linear
from mst_fast._kernels.core.workspace cimport reserve
from mst_fast._kernels.simd.loops cimport get_padded_length
from mst_fast._kernels.simd.matrix cimport cell, make_double_matrix

cdef double RELATIVE_ERROR = 1e-9  # loose bound, as a fraction of the scores


cdef inline bint is_fixed_leaf(SpanPruner self, int word, int head) noexcept nogil:
    return head != 0 and self.fixed_heads[word] == head and self.candidate_child_counts[word] == 0


@cython.final
cdef class SpanPruner(Workspace):
    def __cinit__(self, GreedyPass greedy_pass not None):
        self.greedy_pass = greedy_pass
        self.eisner = self.part(Eisner())
        self.scores = self.part(DoubleBuffer())

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.fixed_heads, self.active_nodes = self.scratch((2, size), "i")
        self.candidate_child_counts, self.row = self.scratch((2, get_padded_length(size)), "d")
        self.active_heads = self.scratch(size, np.int64)
        self.eisner.trees.heads = &self.active_heads[0]
        return 0

    cdef int try_decode(self, const Problem* problem, int64_t* heads) except -1 nogil:
        """Replace the tree `heads` by the best projective tree, and return whether that succeeded.

        If too many words are ambiguous, return False and leave `heads` unspecified.
        """
        cdef double loss = 0
        cdef double max_magnitude = 0
        cdef int word
        self.problem = problem
        self.size = problem.scores.rows
        reserve(self, self.size)
        for word in range(self.size):
            self.fixed_heads[word] = max(heads[word], 0)
            self.candidate_child_counts[word] = 0
        for word in range(1, self.size):
            self.candidate_child_counts[heads[word]] += 1
        self.remove_fixed_leaves()
        if 2 * self.active_count > self.size or not self.decode_active_nodes(heads):
            return False
        for word in range(1, self.size):
            loss += self.greedy_pass.best_score[word] - cell(&problem.scores, word, heads[word])
            max_magnitude = max(max_magnitude, fabs(self.greedy_pass.best_score[word]))
        if not loss + max_magnitude < INFINITY:
            return False
        self.prune_arcs(loss + RELATIVE_ERROR * (loss + max_magnitude))
        self.remove_fixed_leaves()
        return 10 * self.active_count < 9 * self.size and self.decode_active_nodes(heads)

    cdef int prune_arcs(self, double loss) except -1 nogil:
        """Recompute the fixed heads and candidate child counts from the arcs within `loss` of their word's best."""
        cdef double* candidate_child_counts = &self.candidate_child_counts[0]
        cdef double* row = &self.row[0]
        cdef int size = self.size
        cdef double min_score
        cdef int word, head
        for head in range(size):
            candidate_child_counts[head] = 0
        for word in range(1, size):
            load_arcs(self.problem, word, row)
            min_score = self.greedy_pass.best_score[word] - loss
            for head in range(size):
                row[head] = 1 if row[head] >= min_score else 0
                candidate_child_counts[head] += row[head]
            self.fixed_heads[word] = self.greedy_pass.best_head[word] if sum_linear(row, size) == 1 else 0
            poll_interrupt(&self.work, 4 * size)
        return 0

    cdef void remove_fixed_leaves(self) noexcept nogil:
        """Remove fixed leaves from left to right, using `active_nodes` as a stack of the remaining nodes."""
        cdef int* active_nodes = &self.active_nodes[0]
        cdef int last = 0
        cdef int word
        active_nodes[0] = 0
        for word in range(1, self.size):
            last += 1
            active_nodes[last] = word
            while last > 1:
                if is_fixed_leaf(self, active_nodes[last - 1], active_nodes[last]):
                    active_nodes[last - 1] = active_nodes[last]
                elif not is_fixed_leaf(self, active_nodes[last], active_nodes[last - 1]):
                    break
                last -= 1
                self.candidate_child_counts[active_nodes[last]] -= 1
        self.active_count = last + 1

    cdef int decode_active_nodes(self, int64_t* heads) except -1 nogil:
        """Decode the active nodes with Eisner's algorithm, and return whether they have a projective tree.

        If so, write it to `heads` together with the arcs of the removed words.
        """
        cdef Py_ssize_t count = self.active_count
        cdef const int* active_nodes = &self.active_nodes[0]
        cdef int word, head
        reserve(self.scores, count * count)
        cdef double* scores = &self.scores.cells[0]
        for word in range(1, count):
            load_arcs(self.problem, active_nodes[word], &self.row[0])
            for head in range(count):
                scores[word * count + head] = self.row[active_nodes[head]]
            poll_interrupt(&self.work, 4 * self.size)
        cdef Problem pruned = make_problem(make_double_matrix(scores, count, count, count), self.problem.single_root)
        if self.eisner.attempt(&pruned) != SOLVED:
            return False
        for word in range(1, self.size):
            heads[word] = self.fixed_heads[word]
        for word in range(1, count):
            heads[active_nodes[word]] = active_nodes[self.active_heads[word]]
        return True
