from libc.stdint cimport int64_t

from mst_fast._kernels.core.greedy_heads cimport GreedyPass
from mst_fast._kernels.core.problem cimport Problem
from mst_fast._kernels.core.workspace cimport Workspace
from mst_fast._kernels.precision.score_compression cimport ScoreCompressor, Trees


cdef class Search(Workspace):
    cdef GreedyPass greedy_pass
    cdef ScoreCompressor compressor
    cdef const Problem* problem  # the last one attempted: the caller's, or its compressed form
    cdef int size  # its node count: the words and the root
    cdef Trees trees  # the result, best first
    cdef Py_ssize_t wanted  # the number of trees requested
    cdef bint accepts_greedy_tree  # return the greedy heads whenever they form a tree
    cdef bint is_greedy_solution  # the result comes from the greedy pass, which has no rounding error
    cdef double magnitude  # of the values that determine the result; proportional to its rounding error
    cdef int64_t work

    # Implemented by subclasses.
    cdef int search(self) except -1 nogil

    cdef int attempt(self, const Problem* problem) except -1 nogil
    cdef int resume(self, const Problem* problem) except -1 nogil
    cdef int ensure_precision(self, int status, bint for_sums) except -1 nogil
    cdef int compress_and_solve(self, int status, bint for_sums) except -1 nogil
    cdef int solve_compressed(self, bint for_sums, double margin) except -1 nogil
    cdef int is_precise(self, bint for_sums) except -1 nogil
    cdef void compute_magnitude(self) noexcept nogil
    cdef int is_near_overflow(self) except -1 nogil
    cdef int certify_margin(self, double margin) except -1 nogil


cdef inline int find_best_tree(Search search, const Problem* problem, int64_t* heads) except -1 nogil:
    """Write the best tree of `problem` to heads[:size], with -1 for the root, and return a Status."""
    search.trees.heads = heads
    cdef int status = search.attempt(problem)
    return status if search.is_greedy_solution else search.ensure_precision(status, False)
