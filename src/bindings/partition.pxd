cimport cython
from libc.stdint cimport int64_t

from mst_fast._kernels.bindings.algorithm cimport Algorithm
from mst_fast._kernels.bindings.batch cimport Batch
from mst_fast._kernels.bindings.batch_executor cimport Job
from mst_fast._kernels.inference.part_arrays cimport PartValues


@cython.final
@cython.no_gc
cdef class PartOutputs:
    cdef Batch arcs
    cdef Batch siblings  # or None

    cdef int write(self, Py_ssize_t index, PartValues values) except -1 nogil
    cdef list arrays(self)


# A row of numbers for each sentence, whose exact sum is its log partition.
cdef struct TermRows:
    double* data  # or NULL
    Py_ssize_t length


@cython.no_gc
cdef class InferenceJob(Job):
    cdef object values_array
    cdef double* values  # one per sentence

    cdef int start(
        self, Algorithm algorithm, scores, siblings, lengths, known, bint single_root, workers, bint with_outputs
    ) except -1


cdef Algorithm select_distribution_algorithm(bint projective, siblings)
cdef tuple make_inference_algorithms(find_non_projective_words, projective, with_siblings)
cdef Algorithm select_algorithm(tuple algorithms, bint projective, siblings)
cdef PartOutputs allocate_outputs(Job job)
cdef void add_tree_indicators(
    PartOutputs outputs, Py_ssize_t index, const int64_t* heads, int node_count
) noexcept nogil
cdef TermRows view_term_rows(terms, Py_ssize_t count) except *


cdef inline double estimate_inference_cost(double node_count) noexcept nogil:
    return 200 + node_count * node_count * (4 + node_count / 8)
