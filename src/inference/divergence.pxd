cimport cython

from mst_fast._kernels.core.problem cimport Problem
from mst_fast._kernels.core.workspace cimport Workspace
from mst_fast._kernels.inference.hvp cimport Hvp
from mst_fast._kernels.inference.distribution cimport Distribution
from mst_fast._kernels.inference.mask_filter cimport MaskFilter
from mst_fast._kernels.inference.part_arrays cimport PartValues


# The second distribution of a KL divergence.
cdef struct Baseline:
    Problem problem
    const double* terms  # of its log partition
    Py_ssize_t term_count


@cython.final
cdef class Divergence(Workspace):
    cdef Hvp hvp
    cdef Distribution distribution  # alias of `hvp.distribution`
    cdef PartValues direction  # alias of `hvp.direction`
    cdef PartValues second_scores  # alias of `hvp.results`, used as scratch until those are computed
    cdef MaskFilter mask_filter
    cdef double[::1] terms  # of the result
    cdef Py_ssize_t term_count
    cdef double scale  # the factor that has been applied to `direction` and `terms`, against overflow
    cdef bint has_gradient  # `hvp.results` already holds the gradient
    cdef double value

    cdef int compute_value(self, const Problem* problem, const Baseline* baseline) except -1 nogil
    cdef int differentiate(self) except -1 nogil
    cdef int compute_negative_entropy(self) except -1 nogil
    cdef int compute_kl(self, const Baseline* baseline) except -1 nogil
    cdef int load_first_scores(self, bint use_fine_parts) except -1 nogil
    cdef int sum_kl(self, const Baseline* baseline, PartValues error_bounds) except -1 nogil
    cdef void initialize_terms(self, bint use_fine_parts) noexcept nogil
    cdef double add_expectation(self, PartValues error_bounds) noexcept nogil
