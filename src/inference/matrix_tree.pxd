cimport cython

from mst_fast._kernels.simd.loops cimport Terms
from mst_fast._kernels.inference.distribution cimport Distribution
from mst_fast._kernels.inference.gth_elimination cimport Elimination
from mst_fast._kernels.inference.part_arrays cimport PartValues
from mst_fast._kernels.inference.tree_sampling cimport TreeSampler


# How the backward pass treats the one subtraction in each step.
cdef enum Subtraction:
    EXACT
    OMITTED  # which gives an upper bound
    CLAMPED_POSITIVE  # a difference that cancels to rounding error stays positive, so that its log has a derivative


@cython.final
cdef class MatrixTree(Distribution):
    cdef Elimination elimination
    cdef TreeSampler sampler
    cdef double[:, ::1] gradient  # of `log_total`, indexed by elimination position
    cdef double[:, ::1] transposed  # the transpose of `gradient`

    cdef int select_last_word(self) noexcept nogil
    cdef int get_first_pivot_column(self, int k) noexcept nogil
    cdef int backpropagate(self, Subtraction subtraction, PartValues output) except -1 nogil
    cdef inline void backpropagate_node(self, int k, Subtraction subtraction) noexcept nogil
    cdef void compute_factor_gradients(self, int k, double* upper_gradient, double* head_gradient) noexcept nogil
    cdef void unpermute_rows(self, const double* by_position, Py_ssize_t stride, PartValues out) noexcept nogil


cdef inline Terms get_backward_terms(double* factor_row, double* gradient, Py_ssize_t stride, int k) noexcept nogil:
    """Return the terms of row `k` of the lower factor times the gradient, or the upper times its transpose."""
    return Terms(factor_row, gradient, 1, stride, k)
