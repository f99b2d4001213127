# The hyperedges of the spans of one type and width, for the forward and backward passes over Eisner's recurrence.
#
# Each pass has its own chart and part values, with the same layout as the weights. Most spans are sums over their
# splits. An arc is the product of its weight and the two complete spans under it. With siblings it is a sum of
# products: each of its sibling elements is multiplied, in place, by the arc's weight and by the span between the
# dependent and that sibling, and then combined with the sibling's own arc.
from mst_fast._kernels.decoding.second_order_eisner cimport get_first_child_span
from mst_fast._kernels.core.chart cimport (
    INCOMPLETE_LEFT, INCOMPLETE_RIGHT, SIBLING_SPAN, Chart, Span, entry, get_split_terms,
)
from mst_fast._kernels.simd.dispatch cimport loops
from mst_fast._kernels.simd.loops cimport LOG_SUM, MAX_PLUS, InnerSpans, Sums, Terms
from mst_fast._kernels.inference.part_arrays cimport PartValues, get_sibling_rows, get_sibling_stride


cdef inline Sums get_span_sums(Chart chart, PartValues values, Span span) noexcept nogil:
    """Return the terms and outputs of the sums that build `span`. An incomplete span requires a sibling model."""
    cdef Py_ssize_t stride = chart.cells.shape[2]
    cdef Py_ssize_t row_stride = get_sibling_stride(values, span.width)
    cdef double* sibling_arcs
    if span.kind == INCOMPLETE_RIGHT:
        sibling_arcs = entry(chart, Span(INCOMPLETE_RIGHT, 0, span.start))
    elif span.kind == INCOMPLETE_LEFT:
        sibling_arcs = entry(chart, Span(INCOMPLETE_LEFT, span.width - 1, span.start + 1))
        stride = 1 - stride
    else:
        return Sums(get_split_terms(chart, span), entry(chart, span))
    return Sums(Terms(get_sibling_rows(values, span), sibling_arcs, row_stride, stride, span.width), entry(chart, span))


cdef inline InnerSpans get_inner_spans(Chart chart, Span arc) noexcept nogil:
    """Return the span that multiplies each of the arc's sibling rows."""
    cdef Py_ssize_t stride = chart.cells.shape[2]
    cdef double* first_child = entry(chart, get_first_child_span(arc))
    if arc.kind == INCOMPLETE_RIGHT:
        return InnerSpans(entry(chart, Span(SIBLING_SPAN, arc.width, arc.start)), 1 - stride, first_child, 0)
    return InnerSpans(entry(chart, Span(SIBLING_SPAN, 1, arc.start)), stride, first_child, arc.width - 1)


cdef inline void add_spans(Chart chart, int target_type, int source_type, int width) noexcept nogil:
    """Add the value of each span of `source_type` and `width` to that of the same span of `target_type`."""
    cdef double* targets = entry(chart, Span(target_type, width, 0))
    cdef Terms pairs = Terms(targets, entry(chart, Span(source_type, width, 0)), 0, 0, 1)
    loops.multiply_rows(LOG_SUM, &pairs, chart.size - width)


cdef inline void add_factor_tangents(Chart tangents, PartValues direction, Span arc) noexcept nogil:
    """Compute each product's tangent, the sum of its factors' tangents, for all arcs of this type and width."""
    if not direction.sibling_count:
        add_spans(tangents, arc.kind, SIBLING_SPAN, arc.width)
        return
    cdef Sums sums = get_span_sums(tangents, direction, arc)
    cdef InnerSpans inner = get_inner_spans(tangents, arc)
    # MAX_PLUS adds the factors. The caller replaces the maxima by averages.
    loops.multiply_and_fold(MAX_PLUS, &sums, &inner, tangents.size - arc.width)
