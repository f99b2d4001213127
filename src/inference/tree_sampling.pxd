cimport cython
from libc.stdint cimport int64_t, uint64_t

from mst_fast._kernels.core.workspace cimport Workspace
from mst_fast._kernels.inference.distribution cimport Distribution
from mst_fast._kernels.inference.gth_elimination cimport Elimination


# A word's highest-weight head, which is sampled without a search.
cdef struct ArgmaxHead:
    int head
    int cycle_length  # of the short cycle of argmax heads that contains the word, or 0
    double escape_probability  # of sampling another head


@cython.final
cdef class TreeSampler(Workspace):
    cdef Elimination elimination
    cdef double[:, ::1] cumulative_weights  # [word, head], without the argmax head; row 0 is for the root's child
    cdef ArgmaxHead[::1] argmax_heads
    cdef double[:, ::1] flows  # [head, dependent]: the weights of the time-reversed walk
    cdef double[::1] stationary_weights  # the walk's unnormalized stationary distribution
    cdef double[::1] row
    cdef char[::1] in_tree
    cdef int node_count
    cdef int first_node  # 1 under a single root, which the walks leave out; else 0
    cdef uint64_t random_state
    cdef int64_t operation_count

    cdef int sample(self, Distribution distribution, uint64_t seed, int64_t* trees, Py_ssize_t count) except -1 nogil
    cdef void find_argmax_heads(self, Distribution distribution) noexcept nogil
    cdef int sample_cycle_exit(self, int word, uint64_t* state) noexcept nogil
    cdef bint try_wilson(self, int root, int64_t step_budget, int64_t* heads) noexcept nogil
    cdef int compute_reversed_flows(self, Distribution distribution, int root) except -1 nogil
    cdef int sample_aldous_broder(self, Distribution distribution, int root, int64_t* heads) except -1 nogil
