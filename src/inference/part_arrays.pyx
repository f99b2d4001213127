"""Arrays with one value per part: each arc and, in a second-order model, each pair of an arc and a sibling.

Siblings are packed in the layout of a chart's spans, so that the chart's SIMD loops apply to them too.
"""
import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from mst_fast._kernels.core.chart cimport INCOMPLETE_RIGHT
from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.core.problem cimport get_array3d_address, load_arcs
from mst_fast._kernels.core.semiring cimport one, zero
from mst_fast._kernels.core.workspace cimport reserve
from mst_fast._kernels.simd.dispatch cimport loops
from mst_fast._kernels.simd.loops cimport LOG_SUM, MAX_LANES, SUM_PRODUCT, Semiring, Transposition, get_padded_length
from mst_fast._kernels.simd.matrix cimport get_element_address


cdef inline Transposition map_siblings(
    PartValues values, const Array3D* cube, int span_type, int width, bint single_root
) noexcept nogil:
    """Pair the packed rows of the arcs of one type and width with their elements in `cube`."""
    cdef bint is_rightward = span_type == INCOMPLETE_RIGHT
    cdef Transposition block
    block.data = <char*>get_array3d_address(cube, width if is_rightward else 0, 0 if is_rightward else width, 1)
    block.row_stride = cube.strides[2]
    block.column_stride = cube.strides[0] + cube.strides[1] + cube.strides[2]
    block.next_offset = cube.strides[0 if is_rightward else 1]
    block.is_double = cube.is_double
    block.row_count = width - 1
    block.first_column = single_root or not is_rightward  # the root has no head, and a single root arc no sibling
    block.column_count = values.node_count - width
    block.packed_stride = get_sibling_stride(values, width)
    block.packed = get_sibling_rows(values, Span(span_type, width, 0)) + (block.packed_stride if is_rightward else 0)
    return block


cdef inline void fill_row(double* row, const Transposition* block, double value, double padding) noexcept nogil:
    cdef Py_ssize_t column
    for column in range(block.packed_stride):
        row[column] = value if column < block.column_count else padding


@cython.final
cdef class PartValues(Workspace):
    def __cinit__(self):
        self.siblings = self.part(DoubleBuffer())

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.arcs = self.scratch((size, get_padded_length(size)), "d")
        self.width_offsets = self.scratch(size, np.intp)
        return 0

    cdef int start(self, const Problem* problem) except -1 nogil:
        """Reserve and lay out the arrays for the parts of `problem`."""
        cdef int width
        self.node_count = problem.scores.rows
        self.sibling_count = 0
        reserve(self, self.node_count)
        for width in range(self.node_count if problem.siblings else 0):
            self.width_offsets[width] = self.sibling_count
            self.sibling_count += 2 * width * get_sibling_stride(self, width)
        return reserve(self.siblings, self.sibling_count + MAX_LANES)

    cdef int load(self, const Problem* problem) except -1 nogil:
        """Load the scores of `problem`, with -inf for the parts that no tree may have."""
        cdef int word
        self.start(problem)
        for word in range(1, self.node_count):
            load_arcs(problem, word, &self.arcs[word, 0])
        return self.load_siblings(problem, False)

    cdef int load_siblings(self, const Problem* problem, bint as_weights) except -1 nogil:
        """Load the scores, with +inf for NaN, or their exponentials. Padding is loaded as forbidden parts."""
        cdef double limit = <double>MAX_SIBLING_LOG_WEIGHT if as_weights else INFINITY
        cdef Semiring semiring = SUM_PRODUCT if as_weights else LOG_SUM
        cdef Transposition block
        cdef Py_ssize_t block_size
        cdef double* first_child_row
        cdef int width, span_type
        for width in range(1, self.node_count if self.sibling_count else 0):
            for span_type in range(<int>INCOMPLETE_RIGHT, <int>INCOMPLETE_LEFT + 1):
                block = map_siblings(self, problem.siblings, span_type, width, problem.single_root)
                block_size = block.row_count * block.packed_stride
                loops.gather_siblings(&block, limit)
                if as_weights:  # a SIMD store may overrun into the next row, which is written later
                    loops.exponentiate(block.packed, 0, block_size)
                first_child_row = block.packed + (-block.packed_stride if span_type == INCOMPLETE_RIGHT else block_size)
                fill_row(first_child_row, &block, one(semiring), zero(semiring))
                poll_interrupt(&self.operation_count, 8 * block_size)
        memset(&self.siblings.cells[self.sibling_count], 0, MAX_LANES * sizeof(double))  # SIMD loads overrun
        return 0

    cdef void clear_siblings(self, int width) noexcept nogil:
        """Zero the rows of the arcs of `width`, in both directions."""
        cdef double* rows = get_sibling_rows(self, Span(INCOMPLETE_RIGHT, width, 0))
        memset(rows, 0, 2 * width * get_sibling_stride(self, width) * sizeof(double))

    cdef void multiply(self, double factor) noexcept nogil:
        cdef double* values
        cdef Py_ssize_t i
        cdef int row
        for row in range(self.node_count):
            values = get_row(self, row)
            for i in range(get_row_length(self, row)):
                values[i] *= factor

    cdef void store_arcs(self, const Matrix* out) noexcept nogil:
        """Copy the arc values to the float32 or float64 matrix `out`, whose rows must be contiguous."""
        cdef Py_ssize_t node_count = self.node_count
        cdef Py_ssize_t word, head
        cdef const double* row
        cdef char* output_row
        for word in range(1, node_count):
            row = &self.arcs[word, 0]
            output_row = <char*>get_element_address(out, word, 0)
            if out.is_double:
                memcpy(output_row, row, node_count * sizeof(double))
            else:
                for head in range(node_count):
                    (<float*>output_row)[head] = row[head]

    cdef int store_siblings(self, const Array3D* out) except -1 nogil:
        cdef Transposition block
        cdef int width, span_type
        for width in range(2, self.node_count):
            for span_type in range(<int>INCOMPLETE_RIGHT, <int>INCOMPLETE_LEFT + 1):
                block = map_siblings(self, out, span_type, width, False)
                loops.scatter_siblings(&block)
            poll_interrupt(&self.operation_count, 8 * width * (self.node_count - width))
        return 0
