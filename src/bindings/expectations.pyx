"""The entry points derived from the marginals: entropy, KL, their gradients, and Hessian-vector products."""
from functools import partial

from mst_fast._kernels.inference.chart_hvp import ChartHvp
from mst_fast._kernels.inference.elimination_hvp import EliminationHvp
from mst_fast._kernels.inference.inside_outside import InsideOutside
from mst_fast._kernels.inference.sibling_inside_outside import SiblingInsideOutside

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from mst_fast._kernels.bindings.algorithm cimport Algorithm
from mst_fast._kernels.bindings.batch cimport (
    SCORES, get_view, require_same_layout, unwrap_single, view_as_cube, view_as_matrix,
)
from mst_fast._kernels.bindings.batch_executor cimport Job
from mst_fast._kernels.bindings.partition cimport (
    InferenceJob, PartOutputs, TermRows, allocate_outputs, make_inference_algorithms, select_algorithm, view_term_rows,
)
from mst_fast._kernels.core.problem cimport SOLVED, Array3D, Problem, make_problem
from mst_fast._kernels.core.workspace cimport Workspace
from mst_fast._kernels.inference.divergence cimport Baseline, Divergence

cdef tuple DIVERGENCES = make_inference_algorithms(
    partial(Divergence, EliminationHvp),
    partial(Divergence, partial(ChartHvp, InsideOutside)),
    partial(Divergence, partial(ChartHvp, SiblingInsideOutside)),
)


@cython.no_gc
cdef class ExpectationJob(InferenceJob):
    cdef Job second  # never run: it holds a direction, or a baseline's scores
    cdef PartOutputs hvp_outputs  # or None

    cdef double estimate_cost(self, double node_count) noexcept nogil:
        return InferenceJob.estimate_cost(self, node_count) * (1 if self.hvp_outputs is None else 3)

    cdef int read_second_input(self, scores, siblings, known) except -1:
        if (siblings is None) != (self.siblings is None):
            raise ValueError("siblings must be given for both or neither")
        self.second = Job.__new__(Job)
        self.second.open(self.algorithm, scores, 2, self.lengths_array, self.single_root, known, 1)
        require_same_layout(self.second.scores, self.scores)
        self.second.read_siblings(siblings, SCORES)
        return self.second.scores.make_readable(SCORES)

    cdef Problem make_second_problem(self, Py_ssize_t index, Py_ssize_t node_count, Array3D* siblings) noexcept nogil:
        cdef Problem problem = make_problem(
            view_as_matrix(get_view(self.second.scores, index), node_count), self.single_root
        )
        if self.second.known is not None:
            problem.known = <const int64_t*>get_view(self.second.known, index).data
        if self.second.siblings is not None:
            siblings[0] = view_as_cube(get_view(self.second.siblings, index))
            problem.siblings = siblings
        return problem


@cython.no_gc
cdef class HvpJob(ExpectationJob):
    cdef int solve(self, Workspace kernel, Py_ssize_t index, Problem* problem) except -1 nogil:
        if (<Divergence>kernel).distribution.load_known_tree(problem):
            return SOLVED
        cdef Array3D siblings
        cdef Problem direction = self.make_second_problem(index, problem.scores.rows, &siblings)
        cdef int status = (<Divergence>kernel).hvp.prepare(problem)
        if status == SOLVED:
            (<Divergence>kernel).hvp.compute_product(&direction)
            self.hvp_outputs.write(index, (<Divergence>kernel).hvp.results)
        return status


def covariances(
    scores, siblings, lengths, known_heads, bint projective, single_root, workers,
    direction, sibling_direction, statuses=None
):
    """Return the Hessian of the log partition times (`direction`, `sibling_direction`), as a list like the marginals.
    """
    cdef HvpJob job = HvpJob.__new__(HvpJob)
    cdef Algorithm algorithm = select_algorithm(DIVERGENCES, projective, siblings)
    job.start(algorithm, scores, siblings, lengths, known_heads, single_root, workers, True)
    job.record_statuses(statuses)
    job.read_second_input(direction, sibling_direction, None)
    job.hvp_outputs = allocate_outputs(job)
    job.run()
    return job.hvp_outputs.arrays()


@cython.no_gc
cdef class KLJob(ExpectationJob):
    cdef TermRows second_terms
    cdef PartOutputs marginals  # or None

    cdef int solve(self, Workspace kernel, Py_ssize_t index, Problem* problem) except -1 nogil:
        cdef Array3D siblings
        cdef Baseline baseline
        if self.second is not None:
            baseline.problem = self.make_second_problem(index, problem.scores.rows, &siblings)
            baseline.terms = self.second_terms.data + index * self.second_terms.length
            baseline.term_count = self.second_terms.length
        cdef int status = (<Divergence>kernel).compute_value(problem, &baseline if self.second is not None else NULL)
        if status != SOLVED:
            return status
        cdef double value = (<Divergence>kernel).value
        self.values[index] = max(-value if self.second is None else value, 0.0) + 0.0  # adding 0.0 turns -0.0 into 0.0
        if self.hvp_outputs is not None and value < INFINITY:
            (<Divergence>kernel).differentiate()
            self.hvp_outputs.write(index, (<Divergence>kernel).hvp.results)
        if self.marginals is not None:
            self.marginals.write(index, (<Divergence>kernel).distribution.marginals)
        return SOLVED


def entropies(
    scores, siblings, lengths, known_heads, bint projective, single_root, workers, bint with_gradient, statuses=None
):
    """Return the entropies, and a list of the gradients of the negative entropies, empty unless `with_gradient`."""
    cdef KLJob job = KLJob.__new__(KLJob)
    cdef Algorithm algorithm = select_algorithm(DIVERGENCES, projective, siblings)
    job.start(algorithm, scores, siblings, lengths, known_heads, single_root, workers, with_gradient)
    job.record_statuses(statuses)
    if with_gradient:
        job.hvp_outputs = allocate_outputs(job)
    job.run()
    return unwrap_single(job.scores, job.values_array), job.hvp_outputs.arrays() if with_gradient else []


def divergences(
    scores, siblings, lengths, known_heads, bint projective, single_root, workers,
    other_scores, other_siblings, other_known_heads, other_terms, bint with_gradient, bint with_marginals,
    statuses=None,
):
    """Return KL from the first distribution to the other, and the first one's gradient and marginals.

    The last two are lists, empty unless requested. `other_terms` are the `terms` that the log partition's entry point
    writes for the other distribution. An infinite KL has a gradient of zero.
    """
    cdef KLJob job = KLJob.__new__(KLJob)
    cdef Algorithm algorithm = select_algorithm(DIVERGENCES, projective, siblings)
    job.start(algorithm, scores, siblings, lengths, known_heads, single_root, workers, True)
    job.record_statuses(statuses)
    job.read_second_input(other_scores, other_siblings, other_known_heads)
    job.second_terms = view_term_rows(other_terms, job.scores.count)
    if with_gradient:
        job.hvp_outputs = allocate_outputs(job)
    if with_marginals:
        job.marginals = allocate_outputs(job)
    job.run()
    return (
        unwrap_single(job.scores, job.values_array),
        job.hvp_outputs.arrays() if with_gradient else [],
        job.marginals.arrays() if with_marginals else [],
    )
