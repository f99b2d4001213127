cimport cython
from libc.stdint cimport int8_t, int64_t

from mst_fast._kernels.bindings.algorithm cimport Algorithm
from mst_fast._kernels.bindings.batch cimport Batch, ContentType, View, get_view
from mst_fast._kernels.core.problem cimport Problem
from mst_fast._kernels.core.workspace cimport Workspace


@cython.no_gc
cdef class Job:
    cdef Algorithm algorithm
    cdef Batch scores
    cdef Batch siblings  # or None
    cdef Batch known  # or None
    cdef object lengths_array
    cdef const int64_t* lengths  # its data, or NULL
    cdef bint single_root
    cdef bint nan_forbids
    cdef Py_ssize_t workers
    cdef int8_t* statuses  # one Status per sentence, or NULL if the first failure raises

    # Overridden by subclasses.
    cdef int solve(self, Workspace kernel, Py_ssize_t index, Problem* problem) except -1 nogil
    cdef double estimate_cost(self, double node_count) noexcept nogil
    cdef object get_scores(self, Py_ssize_t index)
    cdef object make_error(self, Py_ssize_t index, int status)

    cdef int open(
        self, Algorithm algorithm, scores, int rank, lengths, bint single_root, known, workers
    ) except -1
    cdef int read_known_heads(self, object known) except -1
    cdef int read_siblings(self, object siblings, ContentType content) except -1
    cdef int record_statuses(self, object statuses) except -1
    cdef int run(self) except -1
    cdef list split_into_chunks(self, double min_cost)
    cdef int run_range(self, Py_ssize_t start, Py_ssize_t stop) except -1
    cdef int solve_range(self, Workspace kernel, Py_ssize_t* index, Py_ssize_t stop) except -1 nogil


cdef inline Py_ssize_t get_node_count(Job job, Py_ssize_t index) noexcept nogil:
    return job.lengths[index] + 1 if job.lengths else get_view(job.scores, index).node_count


cdef inline int64_t* prepare_output_row(Batch output, Py_ssize_t index, Py_ssize_t node_count) noexcept nogil:
    """Return the output row of sentence `index`, with its padding from `node_count` on set to -1."""
    cdef View view = get_view(output, index)
    cdef Py_ssize_t position
    for position in range(node_count, view.node_count):
        (<int64_t*>view.data)[position] = -1
    return <int64_t*>view.data
