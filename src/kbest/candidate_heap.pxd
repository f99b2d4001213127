from libc.stdint cimport int64_t

from mst_fast._kernels.core.problem cimport Problem
from mst_fast._kernels.precision.decoder_base cimport Search


# A node in a linked list of decisions. Each algorithm defines the meaning of the fields.
cdef struct Decision:
    int previous  # or -1
    int place
    int choice


# A tree that has not been output yet, described by its difference from one that has.
cdef struct Candidate:
    double score
    Decision decision


cdef class KBestDecoder(Search):
    cdef int64_t[::1] storage  # of `trees`
    cdef Candidate[::1] candidates  # a binary heap
    cdef Py_ssize_t candidate_count
    cdef Decision[::1] decisions
    cdef Py_ssize_t decision_count

    # Implemented by subclasses.
    cdef int list_trees(self) except -1 nogil

    cdef int rank(self, const Problem* problem, Py_ssize_t k) except -1 nogil
    cdef object grow_array(self, object items, Py_ssize_t min_count)
    cdef int64_t* next_tree(self) except NULL nogil
    cdef int decide(self, Decision decision) except -1 nogil
    cdef int offer(self, double score, Decision decision) except -1 nogil
    cdef Candidate pop_candidate(self) noexcept nogil
