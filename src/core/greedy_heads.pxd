cimport cython
from libc.stdint cimport int64_t

from mst_fast._kernels.core.problem cimport Problem
from mst_fast._kernels.core.workspace cimport Workspace


@cython.final
cdef class GreedyPass(Workspace):
    cdef double[::1] best_score  # of each word's best arc
    cdef int[::1] best_head
    cdef int[::1] ancestor  # scratch for `write_if_tree`
    cdef int64_t work

    cdef int run(self, const Problem* problem) except -1 nogil
    cdef bint write_if_tree(self, const Problem* problem, int64_t* heads) noexcept nogil
