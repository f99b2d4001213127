cimport cython

from mst_fast._kernels.core.chart cimport COMPLETE_LEFT, COMPLETE_RIGHT, INCOMPLETE_RIGHT, Span
from mst_fast._kernels.decoders cimport Eisner, Recurrence


cdef class SiblingRecurrence(Recurrence):
    cdef double[::1] ways  # the terms of one incomplete span
    cdef double unit  # the semiring's one: the right factor of each term


@cython.final
cdef class ViterbiSiblingRecurrence(SiblingRecurrence):
    # Copies of the chart indexed by position, in which an arc's candidate siblings are contiguous.
    cdef double[:, ::1] incomplete  # [head, dependent]
    cdef double[:, ::1] between  # [sibling, sibling]
    cdef double overflow_scale  # a sibling score is out of range if its product with this overflows
    cdef bint has_out_of_range
    cdef char prefetch_sink  # prevents the compiler from eliminating the prefetching reads

    cdef void prefetch_scores(self) noexcept nogil


@cython.final
cdef class SiblingEisner(Eisner):
    pass


cdef inline Span get_first_child_span(Span arc) noexcept nogil:
    """Return the complete span under `arc` when its dependent is the head's first child on that side."""
    if arc.kind == INCOMPLETE_RIGHT:
        return Span(COMPLETE_LEFT, arc.width - 1, arc.start + 1)
    return Span(COMPLETE_RIGHT, arc.width - 1, arc.start)
