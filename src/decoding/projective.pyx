"""Projective decoding with a fast path: if the best unconstrained tree has no crossing arcs, it is the result."""
cimport cython

from mst_fast._kernels.core.problem cimport SOLVED, Problem
from mst_fast._kernels.core.tree_validation cimport has_crossing
from mst_fast._kernels.core.workspace cimport reserve


cdef enum:
    MIN_PRUNED_SIZE = 16  # nodes


@cython.final
cdef class Projective(Search):
    def __cinit__(self):
        self.tarjan = self.part(Tarjan())
        self.eisner = self.part(Eisner())
        self.greedy_pass = self.eisner.greedy_pass = self.tarjan.greedy_pass
        self.pruner = self.part(SpanPruner(self.greedy_pass))

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.arc_ends = self.scratch(2 * size, "i")
        return 0

    cdef int attempt(self, const Problem* problem) except -1 nogil:
        """Try Tarjan's algorithm, then Eisner's on a pruned sentence, then on the full one. Return a Status."""
        self.problem = problem
        self.size = problem.scores.rows
        reserve(self, self.size)
        self.tarjan.trees = self.eisner.trees = self.trees
        cdef int status = self.tarjan.attempt(problem)
        self.is_greedy_solution = self.tarjan.is_greedy_solution
        if status != SOLVED or not has_crossing(self.trees.heads, self.size, &self.arc_ends[0]):
            return status
        self.is_greedy_solution = False
        if self.size >= MIN_PRUNED_SIZE and self.pruner.try_decode(problem, self.trees.heads):
            return SOLVED
        return self.eisner.resume(problem)
