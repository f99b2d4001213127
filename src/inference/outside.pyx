"""The outside pass: in order of decreasing width, each span distributes its marginal over its hyperedges."""
from mst_fast._kernels.core.chart cimport (
    COMPLETE_LEFT, COMPLETE_RIGHT, INCOMPLETE_LEFT, INCOMPLETE_RIGHT, SIBLING_SPAN, entry, get_sentence_span,
)
from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.simd.dispatch cimport loops
from mst_fast._kernels.simd.loops cimport Sums
from mst_fast._kernels.inference.part_arrays cimport get_row
from mst_fast._kernels.inference.hyperedges cimport add_spans, get_inner_spans, get_span_sums


cdef class Outside(Workspace):
    def __init__(self, Chart inside not None, PartValues weights not None, PartValues results not None):
        self.inside = inside
        self.weights = weights
        self.results = results
        self.chart = self.part(Chart())

    cdef int run(self, double sentence_value) except -1 nogil:
        """Backpropagate `sentence_value` from the sentence span to `results`. A value of 1 gives the marginals."""
        cdef int node_count = self.inside.size
        cdef int width, word
        self.chart.clear(node_count)
        entry(self.chart, get_sentence_span(self.chart))[0] = sentence_value
        for width in range(node_count - 1, 0, -1):
            self.propagate(Span(COMPLETE_RIGHT, width, 0), NULL)
            self.propagate(Span(COMPLETE_LEFT, width, 0), NULL)
            self.propagate_arcs(width)
            self.propagate(Span(SIBLING_SPAN, width, 0), NULL)
            poll_interrupt(&self.operation_count, 24 * width * (node_count - width))
        for word in range(1, node_count):
            self.chart.read_arcs(word, get_row(self.results, word))
        return 0

    cdef void propagate_arcs(self, int width) noexcept nogil:
        """Propagate the values of all incomplete spans of `width` to their subspans and sibling parts."""
        cdef InnerSpans inner
        cdef int span_type
        if self.results.sibling_count:
            self.results.clear_siblings(width)
        for span_type in range(<int>INCOMPLETE_RIGHT, <int>INCOMPLETE_LEFT + 1):
            if self.results.sibling_count:
                inner = get_inner_spans(self.chart, Span(span_type, width, 0))
                self.propagate(Span(span_type, width, 0), &inner)
            else:
                add_spans(self.chart, SIBLING_SPAN, span_type, width)

    cdef void propagate(self, Span span, const InnerSpans* inner) noexcept nogil:
        """Propagate the values of all spans of this type and width to their hyperedges."""
        cdef Sums weights = get_span_sums(self.inside, self.weights, span)
        cdef Sums marginals = get_span_sums(self.chart, self.results, span)
        loops.share_out(self.inside.semiring, &weights, &marginals, inner, self.inside.size - span.width)
