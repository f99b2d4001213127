"""Hessian-vector products for projective trees, by forward-mode differentiation of inside-outside.

The tangent of each span's log weight is computed bottom-up, and then the tangent of its marginal top-down.
"""
cimport cython

from mst_fast._kernels.core.chart cimport (
    COMPLETE_LEFT, COMPLETE_RIGHT, INCOMPLETE_LEFT, INCOMPLETE_RIGHT, SIBLING_SPAN, Chart, Span,
)
from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.simd.dispatch cimport loops
from mst_fast._kernels.simd.loops cimport InnerSpans, Sums
from mst_fast._kernels.inference.hvp cimport Hvp
from mst_fast._kernels.inference.inside_outside cimport InsideOutside
from mst_fast._kernels.inference.outside cimport Outside
from mst_fast._kernels.inference.part_arrays cimport PartValues, get_row
from mst_fast._kernels.inference.hyperedges cimport add_factor_tangents, get_span_sums


@cython.final
cdef class OutsideTangents(Outside):
    cdef Outside primal  # the outside pass that this one differentiates
    cdef Chart tangents
    cdef PartValues direction

    def __init__(self, Outside primal not None, PartValues direction not None, PartValues results):
        Outside.__init__(self, primal.inside, primal.weights, results)
        self.primal = primal
        self.tangents = self.part(Chart())
        self.direction = direction

    cdef int compute_tangents(self) except -1 nogil:
        """Compute the tangent of each span's log inside weight along `direction`, bottom-up."""
        cdef int node_count = self.inside.size
        cdef int word, width, span_type
        self.tangents.clear(node_count)
        for word in range(1, node_count):
            self.tangents.set_arc_weights(word, get_row(self.direction, word), 0)
        for width in range(1, node_count):
            self.average_tangents(Span(SIBLING_SPAN, width, 0))
            for span_type in range(<int>INCOMPLETE_RIGHT, <int>INCOMPLETE_LEFT + 1):
                add_factor_tangents(self.tangents, self.direction, Span(span_type, width, 0))
                if self.direction.sibling_count:
                    self.average_tangents(Span(span_type, width, 0))
            self.average_tangents(Span(COMPLETE_RIGHT, width, 0))
            self.average_tangents(Span(COMPLETE_LEFT, width, 0))
            poll_interrupt(&self.operation_count, 24 * width * (node_count - width))
        return 0

    cdef inline void average_tangents(self, Span span) noexcept nogil:
        """Set the tangents of all spans of this type and width to the weighted mean over their hyperedges."""
        cdef Sums weights = get_span_sums(self.inside, self.weights, span)
        cdef Sums tangents = get_span_sums(self.tangents, self.direction, span)
        loops.average(self.inside.semiring, False, &weights, &tangents, self.inside.size - span.width)

    cdef void propagate(self, Span span, const InnerSpans* inner) noexcept nogil:
        cdef Sums weights = get_span_sums(self.inside, self.weights, span)
        cdef Sums marginals = get_span_sums(self.primal.chart, self.primal.results, span)
        cdef Sums tangents = get_span_sums(self.tangents, self.direction, span)
        cdef Sums marginal_tangents = get_span_sums(self.chart, self.results, span)
        loops.share_out_changes(
            self.inside.semiring, &weights, &marginals, &tangents, &marginal_tangents, inner,
            self.inside.size - span.width
        )


@cython.final
cdef class ChartHvp(Hvp):
    cdef OutsideTangents tangent_pass

    def __init__(self, make_distribution):
        cdef InsideOutside distribution = self.part(make_distribution())
        self.distribution = distribution
        self.tangent_pass = self.part(OutsideTangents(distribution.outside, self.direction, self.results))

    cdef int multiply_hessian(self) except -1 nogil:
        self.tangent_pass.compute_tangents()
        return self.tangent_pass.run(0)  # the sentence span's marginal is constant, so its tangent is 0
