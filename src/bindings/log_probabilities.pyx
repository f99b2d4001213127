"""The entry point for the log probability of complete and partial trees, and its gradient.

An event is the set of trees that have some given heads. Its log probability is its own log partition minus the
distribution's, and the gradient is its own marginals minus the distribution's.
"""
from functools import partial

import numpy as np

from mst_fast._kernels.inference.inside_outside import InsideOutside
from mst_fast._kernels.inference.matrix_tree import MatrixTree
from mst_fast._kernels.inference.sibling_inside_outside import SiblingInsideOutside

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from mst_fast._kernels.bindings.batch cimport PADDED, Batch, open_batch
from mst_fast._kernels.bindings.partition cimport (
    InferenceJob, PartOutputs, add_tree_indicators, make_inference_algorithms, select_algorithm,
)
from mst_fast._kernels.core.problem cimport NO_TREE, SOLVED, Problem, is_known
from mst_fast._kernels.core.workspace cimport Workspace, reserve
from mst_fast._kernels.precision.exact_sum cimport sum_compensated
from mst_fast._kernels.inference.distribution cimport Distribution
from mst_fast._kernels.inference.part_arrays cimport PartValues, get_row, get_row_length

cnp.import_array()


@cython.final
cdef class EventWorkspace(Workspace):
    """A Distribution, with copies of the normalizer's results that survive its reuse for each event."""
    cdef Distribution distribution
    cdef PartValues negated_marginals
    cdef double[::1] terms  # the normalizer's, negated, followed by the event's
    cdef Py_ssize_t normalizer_term_count
    cdef int64_t[::1] event_heads

    def __cinit__(self, make_distribution):
        self.distribution = self.part(make_distribution())
        self.negated_marginals = self.part(PartValues())

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.terms = self.scratch(4 * size, "d")
        self.event_heads = self.scratch(size, np.int64)
        return 0

    cdef int compute_normalizer(self, const Problem* problem, bint with_gradient) except -1 nogil:
        """Store the negated terms of the log partition and, if `with_gradient`, marginals. Return a Status."""
        cdef const double* marginals
        cdef double* negated
        cdef Py_ssize_t index
        cdef int row
        cdef int status = self.distribution.prepare(problem)
        if status != SOLVED:
            return status
        self.normalizer_term_count = self.distribution.term_count
        for index in range(self.normalizer_term_count):
            self.terms[index] = -self.distribution.terms[index]
        if not with_gradient:
            return SOLVED
        self.distribution.compute_marginals()
        self.negated_marginals.start(problem)
        for row in range(problem.scores.rows):
            marginals = get_row(self.distribution.marginals, row)
            negated = get_row(self.negated_marginals, row)
            for index in range(get_row_length(self.negated_marginals, row)):
                negated[index] = 0 - marginals[index]
        return SOLVED

    cdef Problem make_event(self, const Problem* problem, const int64_t* heads) noexcept nogil:
        """Restrict `problem` to `heads`. An impossible head is replaced by a self-loop, which no tree contains."""
        cdef Problem event = problem[0]
        cdef int64_t head
        cdef int word
        self.event_heads[0] = -1
        for word in range(1, problem.scores.rows):
            head = heads[word]
            if head < 0:
                head = problem.known[word] if is_known(problem, word) else -1
            elif head >= problem.scores.rows or (is_known(problem, word) and head != problem.known[word]):
                head = word
            self.event_heads[word] = head
        event.known = &self.event_heads[0]
        return event

    cdef double sum_terms(self) except? -1 nogil:
        """Return the exact difference of the event's log partition and the normalizer, so that shared masks cancel."""
        cdef Py_ssize_t index
        for index in range(self.distribution.term_count):
            self.terms[self.normalizer_term_count + index] = self.distribution.terms[index]
        return sum_compensated(&self.terms[0], self.normalizer_term_count + self.distribution.term_count)

    cdef void subtract_normalizer_marginals(self) noexcept nogil:
        cdef const double* negated
        cdef double* marginals
        cdef Py_ssize_t index
        cdef int row
        for row in range(self.distribution.node_count):
            marginals = get_row(self.distribution.marginals, row)
            negated = get_row(self.negated_marginals, row)
            for index in range(get_row_length(self.negated_marginals, row)):
                marginals[index] += negated[index]


cdef tuple ALGORITHMS = make_inference_algorithms(
    partial(EventWorkspace, MatrixTree),
    partial(EventWorkspace, InsideOutside),
    partial(EventWorkspace, SiblingInsideOutside),
)


@cython.no_gc
cdef class LogProbabilityJob(InferenceJob):
    cdef const int64_t* heads  # [sentence, event, node]
    cdef Py_ssize_t event_count  # per sentence
    cdef bint normalize
    cdef PartOutputs gradients  # one per event, or None

    cdef int solve(self, Workspace kernel, Py_ssize_t index, Problem* problem) except -1 nogil:
        cdef int status = SOLVED
        cdef Py_ssize_t event_index
        reserve(kernel, problem.scores.rows)
        (<EventWorkspace>kernel).normalizer_term_count = 0
        if self.normalize:
            status = (<EventWorkspace>kernel).compute_normalizer(problem, self.gradients is not None)
        for event_index in range(index * self.event_count, (index + 1) * self.event_count):
            if status == SOLVED:
                status = self.solve_event(<EventWorkspace>kernel, event_index, problem)
        return status

    cdef int solve_event(self, EventWorkspace kernel, Py_ssize_t event_index, const Problem* problem) except -1 nogil:
        cdef Problem event = kernel.make_event(problem, self.heads + event_index * self.scores.first.node_count)
        cdef bint is_complete_tree = kernel.distribution.load_known_tree(&event)
        cdef int status = SOLVED if is_complete_tree else kernel.distribution.prepare(&event)
        if status == NO_TREE:
            self.values[event_index] = -INFINITY
            return SOLVED
        if status != SOLVED:
            return status
        cdef double value = kernel.sum_terms()
        self.values[event_index] = min(value, 0.0) if self.normalize else value
        if self.gradients is None or value == -INFINITY:
            return SOLVED
        if is_complete_tree:
            if self.normalize:
                self.gradients.write(event_index, kernel.negated_marginals)
            add_tree_indicators(self.gradients, event_index, event.known, problem.scores.rows)
            return SOLVED
        kernel.distribution.compute_marginals()
        if self.normalize:
            kernel.subtract_normalizer_marginals()
        self.gradients.write(event_index, kernel.distribution.marginals)
        return SOLVED


cdef Batch allocate_gradients(Batch scores, Py_ssize_t event_count):
    """Return zeros for `event_count` events, in the float type and per-sentence shape of `scores`."""
    cdef cnp.npy_intp[4] shape = [
        event_count, scores.first.node_count, scores.first.node_count, scores.first.node_count
    ]
    cdef int dtype = cnp.NPY_FLOAT64 if scores.first.is_double else cnp.NPY_FLOAT32
    return open_batch(cnp.PyArray_ZEROS(scores.rank + 1, shape, dtype, False), scores.rank, "gradients")


def compute_log_probabilities(
    scores, siblings, lengths, known_heads, bint projective, single_root, workers,
    cnp.ndarray heads not None, bint normalize, bint with_gradient, statuses=None,
):
    """Compute the log probability of each event, or its log partition if not `normalize`.

    `scores` is padded, (batch, N, N). `heads` is int64 of shape (batch, N) or (batch, events, N), and a negative head
    is unknown. `statuses` is as in `Job.record_statuses`.

    Return float64 values of shape `heads.shape[:-1]`, and a list that is empty or has the gradients for the arcs and
    any siblings, whose first axis runs over all events. An event without trees has the value -inf and a zero gradient.
    """
    cdef LogProbabilityJob job = LogProbabilityJob.__new__(LogProbabilityJob)
    cdef int axis_count = cnp.PyArray_NDIM(heads)
    job.start(
        select_algorithm(ALGORITHMS, projective, siblings), scores, siblings, lengths, known_heads, single_root,
        workers,
        with_gradient,
    )
    job.record_statuses(statuses)
    heads = cnp.PyArray_GETCONTIGUOUS(heads)
    if not (
        job.scores.form == PADDED
        and cnp.PyArray_TYPE(heads) == cnp.NPY_INT64
        and 2 <= axis_count <= 3
        and cnp.PyArray_DIM(heads, 0) == job.scores.count
        and cnp.PyArray_DIM(heads, axis_count - 1) == job.scores.first.node_count
    ):
        raise ValueError("heads must be int64 of shape (batch, N) or (batch, events, N), for scores of (batch, N, N)")
    job.heads = <const int64_t*>cnp.PyArray_DATA(heads)
    job.event_count = cnp.PyArray_DIM(heads, 1) if axis_count == 3 else 1
    job.normalize = normalize
    job.values_array = cnp.PyArray_SimpleNew(axis_count - 1, cnp.PyArray_DIMS(heads), cnp.NPY_FLOAT64)
    job.values = <double*>cnp.PyArray_DATA(job.values_array)
    if with_gradient:
        job.gradients = PartOutputs.__new__(PartOutputs)
        job.gradients.arcs = allocate_gradients(job.scores, job.scores.count * job.event_count)
        if job.siblings is not None:
            job.gradients.siblings = allocate_gradients(job.siblings, job.scores.count * job.event_count)
    job.run()
    return job.values_array, job.gradients.arrays() if with_gradient else []
