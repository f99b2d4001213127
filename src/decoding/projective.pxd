cimport cython

from mst_fast._kernels.decoding.span_pruning cimport SpanPruner
from mst_fast._kernels.decoders cimport Eisner
from mst_fast._kernels.precision.decoder_base cimport Search
from mst_fast._kernels.tarjan cimport Tarjan


@cython.final
cdef class Projective(Search):
    cdef Tarjan tarjan
    cdef SpanPruner pruner
    cdef Eisner eisner
    cdef int[::1] arc_ends  # scratch for `has_crossing`
