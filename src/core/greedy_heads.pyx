"""The first pass of every algorithm: validate the scores and select each word's best head, which often gives a tree."""
cimport cython
from libc.math cimport INFINITY, fabs

from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.core.problem cimport BAD_SCORE, NO_TREE, SOLVED, is_known
from mst_fast._kernels.core.semiring cimport sum_linear
from mst_fast._kernels.core.workspace cimport reserve
from mst_fast._kernels.simd.dispatch cimport loops
from mst_fast._kernels.simd.matrix cimport Matrix, cell, get_element_address


cdef enum:
    MIN_CHUNKED_SIZE = 4096  # avoids a division for short sentences
    ELEMENTS_PER_CHUNK = 1 << 25


@cython.final
cdef class GreedyPass(Workspace):
    cdef int allocate(self, Py_ssize_t size) except -1:
        self.best_score = self.scratch(size, "d")
        self.best_head = self.scratch(size, "i")
        self.ancestor = self.scratch(size, "i")
        self.best_head[0] = -1
        self.ancestor[0] = 0  # where every walk ends
        return 0

    cdef int run(self, const Problem* problem) except -1 nogil:
        """Validate every used score, set `best_head` and `best_score` for each word, and return a Status."""
        cdef Matrix chunk = problem.scores
        cdef int size = chunk.rows
        cdef int word = 1
        cdef bint has_headless_word = False
        reserve(self, size)
        while word < size:
            chunk.cells = get_element_address(&problem.scores, word, 0)
            chunk.rows = size - word if size < MIN_CHUNKED_SIZE else min(size - word, ELEMENTS_PER_CHUNK // size)
            loops.row_maxima(&chunk, word, 1, &self.best_score[word], &self.best_head[word])
            poll_interrupt(&self.work, chunk.rows * size)
            word += chunk.rows
        if not fabs(sum_linear(&self.best_score[0] + 1, size - 1)) < INFINITY:  # also true if the sum overflowed
            for word in range(1, size):
                if self.best_score[word] == INFINITY:
                    return BAD_SCORE
                has_headless_word |= self.best_score[word] == -INFINITY
            if has_headless_word:
                return NO_TREE
        if problem.known:
            for word in range(1, size):
                if is_known(problem, word):
                    self.best_head[word] = problem.known[word]
                    self.best_score[word] = cell(&problem.scores, word, problem.known[word])
                    if problem.known[word] == word or not fabs(self.best_score[word]) < INFINITY:
                        return NO_TREE
        return SOLVED

    cdef bint write_if_tree(self, const Problem* problem, int64_t* heads) noexcept nogil:
        """Write the greedy heads to `heads`, and return whether they form a tree.

        The test uses pointer doubling, which, unlike a walk to the root, has no branch to mispredict.
        """
        cdef int size = problem.scores.rows
        cdef const int* best_head = &self.best_head[0]
        cdef int* ancestor = &self.ancestor[0]
        cdef int root_child_count = 0
        cdef int unfinished = 1
        cdef int jump_length = 1
        cdef int word, next_ancestor
        heads[0] = -1
        for word in range(1, size):
            heads[word] = ancestor[word] = best_head[word]
            root_child_count += best_head[word] == 0
        if root_child_count != 1 and size > 1 and (root_child_count == 0 or problem.single_root):
            return False
        while unfinished and jump_length < 2 * size:
            unfinished = 0
            for word in range(1, size):
                next_ancestor = ancestor[ancestor[ancestor[ancestor[word]]]]
                ancestor[word] = next_ancestor
                unfinished |= next_ancestor
            jump_length *= 4
        return not unfinished
