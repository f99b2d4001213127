"""Inside-outside for projective trees in O(n³) time: Eisner's recurrence with sums in place of maxima."""
cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from mst_fast._kernels.core.chart cimport COMPLETE_LEFT, INCOMPLETE_LEFT, KINDS, Span, entry, total_of
from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.core.random cimport accumulate, pick
from mst_fast._kernels.core.semiring cimport logarithm, times
from mst_fast._kernels.core.workspace cimport reserve
from mst_fast._kernels.decoders cimport Eisner
from mst_fast._kernels.simd.loops cimport MAX_PLUS, SUM_PRODUCT, Terms
from mst_fast._kernels.inference.part_arrays cimport get_row


cdef enum:
    # Few trees of a longer sentence are projective, so the underflow bound is too pessimistic for uniform scores.
    MAX_TIGHT_BOUND_NODES = 64


@cython.final
cdef class RandomSplitSelector(SplitSelector):
    cdef int allocate(self, Py_ssize_t size) except -1:
        self.cumulative_weights = self.scratch(size, "d")
        return 0

    cdef int choose(self, Span span, const Terms* ways, double total) noexcept nogil:
        cdef int way
        for way in range(ways.count):
            self.cumulative_weights[way] = times(
                self.semiring, ways.left[way * ways.left_stride], ways.right[way * ways.right_stride]
            )
        accumulate(self.semiring, &self.cumulative_weights[0], ways.count, &self.cumulative_weights[0])
        return pick(&self.cumulative_weights[0], ways.count, &self.random_state)


cdef class InsideOutside(Distribution):
    def __init__(self, Recurrence recurrence=None, Eisner search=None):
        """Default to a first-order `recurrence`, and a decoder `search` that shares its chart."""
        self.is_projective = True
        self.recurrence = Recurrence() if recurrence is None else self.part(recurrence)
        self.search = self.part(search or Eisner(self.recurrence))
        self.chart = self.recurrence.chart
        self.outside = self.part(Outside(self.chart, self.weights, self.marginals))
        self.split_selector = self.part(RandomSplitSelector())

    cdef int sum_trees(self, double* min_log_sum) except -1 nogil:
        cdef int word
        self.chart.start(self.semiring, self.node_count)
        for word in range(1, self.node_count):
            self.chart.set_arc_weights(word, get_row(self.weights, word), 0)
        self.recurrence.fill(self.effective_problem)
        self.log_total = min_log_sum[0] = logarithm(self.semiring, total_of(self.chart))
        if self.semiring == SUM_PRODUCT and self.node_count > MAX_TIGHT_BOUND_NODES and self.is_underflow_free():
            min_log_sum[0] = INFINITY
        return 0

    cdef int maximize(self, double* best_total) except -1 nogil:
        self.semiring = MAX_PLUS
        return self.sum_trees(best_total)

    cdef bint is_underflow_free(self) noexcept nogil:
        """Test whether all weights and sums are so large that no product can have underflowed."""
        cdef double min_weight = 1
        cdef double min_sum = total_of(self.chart)
        cdef int word, head, span_type, width, first, start
        for word in range(1, self.node_count):
            for head in range(self.node_count):
                min_weight = min(min_weight, 1.0 if head == word else self.weights.arcs[word, head])
        for span_type in range(<int>KINDS):
            # Some spans that start at the root are zero by design.
            first = 1 if self.problem.single_root or span_type == COMPLETE_LEFT or span_type == INCOMPLETE_LEFT else 0
            for width in range(1, self.node_count):
                for start in range(first, self.node_count - width):
                    min_sum = min(min_sum, entry(self.chart, Span(span_type, width, start))[0])
        return min_weight > 1e-50 and min_sum > 1e-200

    cdef int differentiate(self) except -1 nogil:
        return self.outside.run(1)

    cdef int sample(self, uint64_t seed, int64_t* trees, Py_ssize_t count) except -1 nogil:
        cdef Py_ssize_t index
        reserve(self.split_selector, self.node_count)
        self.split_selector.semiring = self.semiring
        self.split_selector.random_state = seed
        for index in range(count):
            self.recurrence.descend(self.split_selector, trees + index * self.node_count)
            poll_interrupt(&self.operation_count, self.node_count * (self.node_count + 100))
        return 0
