cimport cython

from mst_fast._kernels.core.workspace cimport Workspace
from mst_fast._kernels.simd.loops cimport Semiring, Terms


# A complete span is a head at one end with all its descendants on that side. An incomplete span is an arc between
# its ends. Under that arc is a sibling span: two adjacent complete spans, headed by its two ends.
cdef enum Kind:
    COMPLETE_RIGHT  # headed by its first word
    COMPLETE_LEFT
    INCOMPLETE_RIGHT
    INCOMPLETE_LEFT
    SIBLING_SPAN
    KINDS


cdef struct Span:
    int kind
    short width  # short, so that a span fits one register
    short start


@cython.final
cdef class Chart(Workspace):
    cdef double[:, :, ::1] cells  # [span type, width, start]
    cdef int size
    cdef Semiring semiring

    cdef int start(self, Semiring semiring, int size) except -1 nogil
    cdef int clear(self, int size) except -1 nogil
    cdef void set_arc_weights(self, int word, const double* weights, double shift) noexcept nogil
    cdef void read_arcs(self, int word, double* values) noexcept nogil


cdef class SplitSelector(Workspace):
    cdef int choose(self, Span span, const Terms* terms, double total) noexcept nogil


cdef inline Span get_left_subspan(Span span, int split) noexcept nogil:
    """Return the left subspan of `span` at `split`. A span that is not incomplete has `span.width` splits."""
    if span.kind == COMPLETE_RIGHT:
        return Span(INCOMPLETE_RIGHT, split + 1, span.start)
    return Span(COMPLETE_LEFT if span.kind == COMPLETE_LEFT else COMPLETE_RIGHT, split, span.start)


cdef inline Span get_right_subspan(Span span, int split) noexcept nogil:
    if span.kind == COMPLETE_LEFT:
        return Span(INCOMPLETE_LEFT, span.width - split, span.start + split)
    cdef int kind = COMPLETE_RIGHT if span.kind == COMPLETE_RIGHT else COMPLETE_LEFT
    return Span(kind, span.width - split - 1, span.start + split + 1)


cdef inline Span get_sentence_span(Chart chart) noexcept nogil:
    return Span(COMPLETE_RIGHT, chart.size - 1, 0)


cdef inline double* entry(Chart chart, Span span) noexcept nogil:
    return &chart.cells[span.kind, span.width, span.start]


cdef inline double total_of(Chart chart) noexcept nogil:
    return entry(chart, get_sentence_span(chart))[0]


cdef inline Terms get_split_terms(Chart chart, Span span) noexcept nogil:
    """Return the terms of a complete or sibling `span`: the entries of its two subspans at each split."""
    cdef Py_ssize_t stride = chart.cells.shape[2]
    return Terms(
        entry(chart, get_left_subspan(span, 0)), entry(chart, get_right_subspan(span, 0)),
        stride, 1 - stride, span.width,
    )


cdef inline double get_term_score(const Terms* terms, Py_ssize_t split) noexcept nogil:
    """Return the value of term `split`, in a log-space semiring."""
    return terms.left[split * terms.left_stride] + terms.right[split * terms.right_stride]
