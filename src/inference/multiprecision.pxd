from mst_fast._kernels.core.problem cimport Problem
from mst_fast._kernels.inference.distribution cimport Distribution
from mst_fast._kernels.inference.part_arrays cimport PartValues


cdef enum:
    MAX_MULTIPRECISION_WORDS = 256


cdef inline bint fits_multiprecision(Distribution distribution) noexcept nogil:
    return distribution.node_count - 1 <= MAX_MULTIPRECISION_WORDS


cdef double compute_divergence(
    Distribution distribution, const Problem* second, const double* terms, Py_ssize_t term_count, PartValues gradient
) except? -1 with gil
