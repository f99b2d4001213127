"""Inside-outside for projective trees with adjacent-sibling scores, in O(n³) time and memory."""
cimport cython
from libc.math cimport INFINITY, log

from mst_fast._kernels.decoding.second_order_eisner cimport SiblingEisner, SiblingRecurrence
from mst_fast._kernels.core.chart cimport INCOMPLETE_LEFT, INCOMPLETE_RIGHT, Span, entry
from mst_fast._kernels.core.problem cimport Problem
from mst_fast._kernels.core.semiring cimport LogProduct, get_log_product, multiply, one
from mst_fast._kernels.decoders cimport Recurrence
from mst_fast._kernels.simd.dispatch cimport loops
from mst_fast._kernels.simd.loops cimport MAX_PLUS, SUM_PRODUCT, InnerSpans, Sums, Terms, get_padded_length
from mst_fast._kernels.inference.inside_outside cimport InsideOutside
from mst_fast._kernels.inference.part_arrays cimport (
    MAX_SIBLING_LOG_WEIGHT, PartValues, get_sibling_rows, get_sibling_stride,
)
from mst_fast._kernels.inference.hyperedges cimport get_inner_spans, get_span_sums


@cython.final
cdef class SiblingSumRecurrence(SiblingRecurrence):
    """The inside recurrence on packed sibling weights, which it overwrites with the products of hyperedges.pxd."""
    cdef PartValues weights

    def __init__(self, PartValues weights not None):
        self.weights = weights

    cdef int fill(self, const Problem* problem) except -1 nogil:
        cdef int position
        for position in range(self.chart.size):  # a first dependent follows an arc of no width
            entry(self.chart, Span(INCOMPLETE_RIGHT, 0, position))[0] = one(self.chart.semiring)
            entry(self.chart, Span(INCOMPLETE_LEFT, 0, position))[0] = one(self.chart.semiring)
        return Recurrence.fill(self, problem)

    cdef void complete_arcs(self, int width, int start, int count) noexcept nogil:
        cdef Sums sums
        cdef InnerSpans inner
        cdef int kind
        for kind in range(<int>INCOMPLETE_RIGHT, <int>INCOMPLETE_LEFT + 1):
            sums = get_span_sums(self.chart, self.weights, Span(kind, width, start))
            inner = get_inner_spans(self.chart, Span(kind, width, start))
            loops.multiply_and_fold(self.chart.semiring, &sums, &inner, count)
        self.work += 8 * width * count


@cython.final
cdef class SiblingInsideOutside(InsideOutside):
    cdef double[::1] zeros
    cdef double[::1] row_sums

    def __init__(self):
        InsideOutside.__init__(self, SiblingSumRecurrence(self.weights), SiblingEisner())

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.zeros, self.row_sums = self.scratch((2, get_padded_length(size)), "d")
        return InsideOutside.allocate(self, size)

    cdef double compute_log_bound(self) noexcept nogil:
        """Weight each arc by its largest sibling weight. The largest of all may also multiply an underflowed arc."""
        cdef LogProduct bound = LogProduct(0, 1)
        cdef double* max_weights = &self.row[0]
        cdef double overall_max_weight = 1
        cdef int width, span_type, start, word, head
        cdef double* rows
        cdef Terms siblings
        for word in range(self.node_count):
            self.row_sums[word] = 0
        for width in range(1, self.node_count):
            for span_type in range(<int>INCOMPLETE_RIGHT, <int>INCOMPLETE_LEFT + 1):
                rows = get_sibling_rows(self.weights, Span(span_type, width, 0))
                siblings = Terms(rows, &self.zeros[0], get_sibling_stride(self.weights, width), 0, width)
                loops.fold[<int>MAX_PLUS](&siblings, max_weights, self.node_count - width)
                for start in range(self.node_count - width):
                    word = start + width if span_type == INCOMPLETE_RIGHT else start
                    head = start if span_type == INCOMPLETE_RIGHT else start + width
                    self.row_sums[word] += self.weights.arcs[word, head] * max_weights[start]
                    overall_max_weight = max(overall_max_weight, max_weights[start])
        if log(overall_max_weight) > MAX_SIBLING_LOG_WEIGHT - 1:  # a score may have been clamped
            return INFINITY
        for word in range(1, self.node_count):
            multiply(&bound, SUM_PRODUCT, self.row_sums[word])
        return get_log_product(bound) + log(overall_max_weight)

    cdef bint is_underflow_free(self) noexcept nogil:
        return False  # the sibling weights have been overwritten, so they cannot be checked
