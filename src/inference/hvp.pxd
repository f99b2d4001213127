from libc.stdint cimport int64_t

from mst_fast._kernels.core.problem cimport Problem
from mst_fast._kernels.core.workspace cimport Workspace
from mst_fast._kernels.inference.distribution cimport Distribution
from mst_fast._kernels.inference.part_arrays cimport PartValues


cdef class Hvp(Workspace):
    cdef Distribution distribution
    cdef PartValues direction  # finite; 0 for each word's most probable arc, and for parts of zero probability
    cdef PartValues results
    cdef int[::1] argmax_heads  # each word's head with the largest marginal
    cdef double[::1] row
    cdef int64_t operation_count

    cdef int prepare(self, const Problem* problem) except -1 nogil
    cdef void center_direction(self, PartValues subtrahend, PartValues support) noexcept nogil
    cdef int compute_product(self, const Problem* direction) except -1 nogil

    # Implemented for each class of trees.
    cdef int multiply_hessian(self) except -1 nogil
