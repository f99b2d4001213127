from libc.stdint cimport int64_t

from mst_fast._kernels.core.chart cimport Chart, Span
from mst_fast._kernels.core.workspace cimport Workspace
from mst_fast._kernels.simd.loops cimport InnerSpans
from mst_fast._kernels.inference.part_arrays cimport PartValues


cdef class Outside(Workspace):
    cdef Chart inside  # the inside weights
    cdef PartValues weights  # the part weights from which `inside` was computed
    cdef Chart chart  # the values that this pass propagates top-down
    cdef PartValues results
    cdef int64_t operation_count

    cdef int run(self, double sentence_value) except -1 nogil
    cdef void propagate_arcs(self, int width) noexcept nogil
    cdef void propagate(self, Span span, const InnerSpans* inner) noexcept nogil
