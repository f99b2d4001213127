cimport cython
from libc.stdint cimport uint64_t

from mst_fast._kernels.core.chart cimport Chart, SplitSelector
from mst_fast._kernels.decoders cimport Recurrence
from mst_fast._kernels.simd.loops cimport Semiring
from mst_fast._kernels.inference.distribution cimport Distribution
from mst_fast._kernels.inference.outside cimport Outside


@cython.final
cdef class RandomSplitSelector(SplitSelector):
    cdef Semiring semiring
    cdef uint64_t random_state
    cdef double[::1] cumulative_weights  # over a span's splits


cdef class InsideOutside(Distribution):
    cdef Recurrence recurrence
    cdef Chart chart  # the recurrence's
    cdef Outside outside
    cdef RandomSplitSelector split_selector

    cdef bint is_underflow_free(self) noexcept nogil
