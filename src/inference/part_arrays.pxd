cimport cython
from libc.stdint cimport int64_t

from mst_fast._kernels.core.chart cimport INCOMPLETE_LEFT, Span
from mst_fast._kernels.core.problem cimport Array3D, Problem
from mst_fast._kernels.core.workspace cimport Workspace
from mst_fast._kernels.precision.score_compression cimport DoubleBuffer
from mst_fast._kernels.simd.matrix cimport Matrix


cdef enum:
    MAX_SIBLING_LOG_WEIGHT = 601  # a higher score, or NaN, gets the weight of this one, which cannot overflow


@cython.final
cdef class PartValues(Workspace):
    cdef double[:, ::1] arcs  # [dependent, head]
    cdef DoubleBuffer siblings  # see `get_sibling_rows`
    cdef Py_ssize_t[::1] width_offsets  # for each width, the number of sibling elements of all narrower arcs
    cdef Py_ssize_t node_count
    cdef Py_ssize_t sibling_count  # of elements; 0 in a first-order model
    cdef int64_t operation_count

    cdef int start(self, const Problem* problem) except -1 nogil
    cdef int load(self, const Problem* problem) except -1 nogil
    cdef int load_siblings(self, const Problem* problem, bint as_weights) except -1 nogil
    cdef void clear_siblings(self, int width) noexcept nogil
    cdef void multiply(self, double factor) noexcept nogil
    cdef void store_arcs(self, const Matrix* out) noexcept nogil
    cdef int store_siblings(self, const Array3D* out) except -1 nogil


cdef inline Py_ssize_t get_sibling_stride(PartValues values, int width) noexcept nogil:
    """Return the length of a sibling row. It is padded: a SIMD store into the next row would stall that row's load."""
    return (values.node_count - width + 3) & -4


cdef inline double* get_sibling_rows(PartValues values, Span arc) noexcept nogil:
    """Return the first of the `arc.width` sibling rows of `arc`, each with one element per start position.

    From left to right, there is a row for each word between the arc's endpoints, and one for its head, which represents
    having no sibling.
    """
    cdef Py_ssize_t rightward = arc.width * get_sibling_stride(values, arc.width) if arc.kind == INCOMPLETE_LEFT else 0
    return &values.siblings.cells[values.width_offsets[arc.width] + rightward + arc.start]


# For elementwise operations, the values are also `node_count` rows: all siblings, and then each word's arcs.
cdef inline double* get_row(PartValues values, int row) noexcept nogil:
    return &values.arcs[row, 0] if row else &values.siblings.cells[0]


cdef inline Py_ssize_t get_row_length(PartValues values, int row) noexcept nogil:
    return values.node_count if row else values.sibling_count
