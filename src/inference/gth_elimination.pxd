cimport cython
from libc.stdint cimport int64_t

from mst_fast._kernels.core.workspace cimport Workspace
from mst_fast._kernels.simd.loops cimport Semiring, Terms


@cython.final
cdef class Elimination(Workspace):
    cdef Semiring semiring
    cdef const double* weights  # [dependent, head]
    cdef Py_ssize_t row_stride  # of `weights`
    cdef int node_count  # in the graph being eliminated
    cdef int[::1] order  # the node at each position; the last position is eliminated first
    # [k, h]: the weight from k to the remaining head h when k is eliminated, over the pivot
    cdef double[:, ::1] upper_factor
    # [k, d]: the weight from the remaining dependent d to the head k when k is eliminated
    cdef double[:, ::1] lower_factor
    cdef double[::1] pivots
    cdef int64_t operation_count

    cdef int start(
        self, Semiring semiring, const double* weights, Py_ssize_t row_stride, int first_node, int stop_node
    ) except -1 nogil
    cdef int eliminate_node(self, int k, int first_pivot_column) except -1 nogil
    cdef void swap_positions(self, int a, int b, int first_eliminated) noexcept nogil
    cdef double get_weight(self, int dependent, int head) noexcept nogil


cdef inline Terms get_elimination_terms(
    double* first, double* second, Py_ssize_t stride, int k, int eliminated_count
) noexcept nogil:
    """Return the terms for paths through eliminated nodes, between position `k` and each earlier position.

    `first` and `second` point to row `k` of the factors for a path's first and second arcs.
    """
    return Terms(first + stride + k, second + stride, stride, stride, eliminated_count)
