from libc.stdint cimport int64_t, uint64_t

from mst_fast._kernels.core.problem cimport Problem
from mst_fast._kernels.core.workspace cimport Workspace
from mst_fast._kernels.precision.decoder_base cimport Search
from mst_fast._kernels.simd.loops cimport Semiring
from mst_fast._kernels.inference.part_arrays cimport PartValues


cdef class Distribution(Workspace):
    cdef Search search  # the decoder for the same class of trees
    cdef bint is_projective
    cdef const Problem* problem
    cdef const Problem* effective_problem  # `problem`, or its form with compressed scores
    cdef int node_count
    cdef Semiring semiring  # of `weights`
    cdef PartValues weights
    cdef PartValues marginals
    cdef int64_t[::1] reference_heads  # for each word, the head whose arc is normalized to weight 1
    cdef double[::1] row
    cdef int64_t[::1] best_heads  # of the highest-scoring tree
    cdef int[::1] validation_scratch  # for `is_tree` and `has_crossing`
    cdef double log_total  # of the weights of all trees
    cdef double log_underflow_error  # the log of an upper bound on a marginal's underflow error
    # The log partition is the exact sum of these: a small remainder, then each factor's score in `reference_heads`.
    cdef double[::1] terms
    cdef int term_count
    cdef int64_t operation_count

    cdef int start(self, const Problem* problem) except -1 nogil
    cdef int prepare(self, const Problem* problem) except -1 nogil
    cdef int load_known_tree(self, const Problem* problem) except -1 nogil
    cdef int sum_in_linear_space(self) except -1 nogil
    cdef int sum_in_log_space(self) except -1 nogil
    cdef void set_partition_terms(self, double remainder, bint with_siblings) noexcept nogil
    cdef int compute_marginals(self) except -1 nogil

    # Implemented for each class of trees.
    cdef int bound_marginal_errors(self, PartValues bounds) except -1 nogil
    cdef int maximize(self, double* best_total) except -1 nogil
    cdef double compute_log_bound(self) noexcept nogil
    cdef int sum_trees(self, double* min_log_sum) except -1 nogil
    cdef int differentiate(self) except -1 nogil
    cdef int sample(self, uint64_t seed, int64_t* trees, Py_ssize_t count) except -1 nogil
