cimport cython
from libc.stdint cimport int64_t

from mst_fast._kernels.core.greedy_heads cimport GreedyPass
from mst_fast._kernels.core.problem cimport Problem
from mst_fast._kernels.core.workspace cimport Workspace
from mst_fast._kernels.decoders cimport Eisner
from mst_fast._kernels.precision.score_compression cimport DoubleBuffer


@cython.final
cdef class SpanPruner(Workspace):
    cdef Eisner eisner
    cdef GreedyPass greedy_pass  # of the full problem
    cdef const Problem* problem
    cdef int size
    cdef int[::1] fixed_heads  # the head of each word that has only one candidate; 0 for the others
    cdef double[::1] candidate_child_counts  # per node, the active words that have it as a candidate head
    cdef int[::1] active_nodes  # the positions that have not been removed
    cdef int active_count
    cdef double[::1] row
    cdef DoubleBuffer scores  # the arc scores among the active nodes
    cdef int64_t[::1] active_heads
    cdef int64_t work

    cdef int try_decode(self, const Problem* problem, int64_t* heads) except -1 nogil
    cdef int prune_arcs(self, double loss) except -1 nogil
    cdef void remove_fixed_leaves(self) noexcept nogil
    cdef int decode_active_nodes(self, int64_t* heads) except -1 nogil
