cimport cython
from libc.stdint cimport int64_t

from mst_fast._kernels.core.workspace cimport Workspace
from mst_fast._kernels.inference.distribution cimport Distribution
from mst_fast._kernels.inference.part_arrays cimport PartValues


cdef enum:
    MAX_MASK_LEVELS = 8


cdef enum ForbiddenMass:  # the probability of the trees that the second distribution forbids
    NEGLIGIBLE_MASS
    POSITIVE_MASS
    UNKNOWN_MASS


@cython.final
cdef class MaskFilter(Workspace):
    cdef Distribution distribution  # the first distribution, with its marginals computed
    cdef PartValues first_scores
    cdef PartValues second_scores
    cdef Distribution maximizer  # of the same class; used only for best-tree scores
    cdef PartValues log_weights  # of `distribution`; -inf outside its support
    cdef PartValues error_bounds  # each marginal's error is a few ulps of this; 0 outside the support
    cdef PartValues counts  # each part's coefficient in the mask level under test
    cdef double best_log_weight  # of any tree; NaN until it is computed
    cdef double scale  # the factor that has been applied to both sets of scores and to `terms`
    cdef double[2 * MAX_MASK_LEVELS] terms  # their exact sum was removed from each tree's score difference
    cdef int term_count
    cdef int64_t operation_count

    cdef int find_support(self) except -1 nogil
    cdef int remove_masks(self) except -1 nogil
    cdef int load_log_weights(self) except -1 nogil
    cdef double restrict_to_support(self) noexcept nogil
    cdef int remove_forbidden_parts(self) except -1 nogil
    cdef int remove_level(self, double mask) except -1 nogil
    cdef double find_largest_below(self, double limit) noexcept nogil
    cdef int has_constant_count(self, double log_tolerance, double* count) except -1 nogil
    cdef int maximize_tilted(self, double tilt, double* best_total) except -1 nogil
