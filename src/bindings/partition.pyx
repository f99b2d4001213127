"""The entry points for the log partition and its gradient, the marginals."""
import numpy as np

from mst_fast._kernels.inference.sibling_inside_outside import SiblingInsideOutside

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from mst_fast._kernels.bindings.batch cimport (
    SCORES, TEMPLATE_DTYPE, WIDE_SCORES, View, allocate_batch, get_view, unwrap_single, view_as_cube, view_as_matrix,
)
from mst_fast._kernels.bindings.batch_executor cimport get_node_count
from mst_fast._kernels.core.limits cimport MAX_WORDS_SUMMED, MAX_WORDS_SUMMED_WITH_SIBLINGS
from mst_fast._kernels.core.problem cimport SOLVED, Array3D, Problem
from mst_fast._kernels.core.workspace cimport Workspace
from mst_fast._kernels.precision.factors cimport find_inner_sibling
from mst_fast._kernels.precision.exact_sum cimport sum_compensated
from mst_fast._kernels.simd.matrix cimport Matrix
from mst_fast._kernels.inference.distribution cimport Distribution
from mst_fast._kernels.inference.inside_outside cimport InsideOutside
from mst_fast._kernels.inference.matrix_tree cimport MatrixTree

cnp.import_array()


cdef tuple make_inference_algorithms(find_non_projective_words, projective, with_siblings):
    """Return the algorithms for non-projective, projective and sibling models, given a kernel factory for each."""
    return (
        Algorithm(find_non_projective_words, "summing over trees", MAX_WORDS_SUMMED),
        Algorithm(projective, "summing over trees", MAX_WORDS_SUMMED, projective=True),
        Algorithm(with_siblings, "summing with siblings", MAX_WORDS_SUMMED_WITH_SIBLINGS, projective=True),
    )


cdef Algorithm select_algorithm(tuple algorithms, bint projective, siblings):
    if not projective:
        return algorithms[0]
    return algorithms[1 if siblings is None else 2]


cdef tuple DISTRIBUTIONS = make_inference_algorithms(MatrixTree, InsideOutside, SiblingInsideOutside)


cdef Algorithm select_distribution_algorithm(bint projective, siblings):
    return select_algorithm(DISTRIBUTIONS, projective, siblings)


@cython.final
@cython.no_gc
cdef class PartOutputs:
    """Zero-initialized output batches with the shapes of a job's scores and siblings."""

    cdef int write(self, Py_ssize_t index, PartValues values) except -1 nogil:
        cdef Matrix arcs = view_as_matrix(get_view(self.arcs, index), values.node_count)
        cdef Array3D siblings
        values.store_arcs(&arcs)
        if self.siblings is not None:
            siblings = view_as_cube(get_view(self.siblings, index))
            values.store_siblings(&siblings)
        return 0

    cdef list arrays(self):
        return [self.arcs.arrays] if self.siblings is None else [self.arcs.arrays, self.siblings.arrays]


cdef PartOutputs allocate_outputs(Job job):
    cdef PartOutputs outputs = PartOutputs.__new__(PartOutputs)
    outputs.arcs = allocate_batch(job.scores, 2, TEMPLATE_DTYPE)
    if job.siblings is not None:
        outputs.siblings = allocate_batch(job.siblings, 3, TEMPLATE_DTYPE)
    return outputs


cdef inline void increment_element(View view, Py_ssize_t word, Py_ssize_t head, Py_ssize_t offset) noexcept nogil:
    cdef char* element = view.data + word * view.strides[0] + head * view.strides[1]
    if view.is_double:
        (<double*>element)[offset] += 1
    else:
        (<float*>element)[offset] += 1


cdef void add_tree_indicators(
    PartOutputs outputs, Py_ssize_t index, const int64_t* heads, int node_count
) noexcept nogil:
    """Add 1 to the output element of each arc and sibling part of the tree `heads`."""
    cdef int word, sibling
    for word in range(1, node_count):
        increment_element(get_view(outputs.arcs, index), word, heads[word], 0)
        sibling = 0 if outputs.siblings is None else find_inner_sibling(heads, node_count, word)
        if sibling:
            increment_element(get_view(outputs.siblings, index), word, heads[word], sibling)


cdef TermRows view_term_rows(terms, Py_ssize_t count) except *:
    """Return a view of `terms`, a contiguous float64 array of `count` rows that the caller keeps alive."""
    if not (
        cnp.PyArray_Check(terms)
        and cnp.PyArray_ISCARRAY_RO(terms)
        and cnp.PyArray_TYPE(terms) == cnp.NPY_FLOAT64
        and cnp.PyArray_NDIM(terms) == 2
        and len(terms) == count
    ):
        raise ValueError(f"terms must be a contiguous float64 array with {count} rows")
    return TermRows(<double*>cnp.PyArray_DATA(terms), cnp.PyArray_DIM(terms, 1))


@cython.no_gc
cdef class InferenceJob(Job):
    cdef double estimate_cost(self, double node_count) noexcept nogil:
        return estimate_inference_cost(node_count) * (1 if self.siblings is None else 5)

    cdef int start(
        self, Algorithm algorithm, scores, siblings, lengths, known, bint single_root, workers, bint with_outputs
    ) except -1:
        """Open the job, convert its inputs and allocate `values`. `with_outputs` converts integer scores to float64."""
        self.open(algorithm, scores, 2, lengths, single_root, known, workers)
        self.read_siblings(siblings, WIDE_SCORES if with_outputs else SCORES)
        self.scores.make_readable(WIDE_SCORES if with_outputs else SCORES)
        self.values_array = np.empty(self.scores.count)
        self.values = <double*>cnp.PyArray_DATA(self.values_array)
        return 0


@cython.no_gc
cdef class PartitionJob(InferenceJob):
    cdef PartOutputs marginals  # or None
    cdef TermRows terms  # zeros, or NULL

    cdef int solve(self, Workspace kernel, Py_ssize_t index, Problem* problem) except -1 nogil:
        cdef bint is_complete_tree = (<Distribution>kernel).load_known_tree(problem)
        cdef int status = SOLVED if is_complete_tree else (<Distribution>kernel).prepare(problem)
        if status != SOLVED:
            return status
        self.values[index] = self.sum_partition_terms(<Distribution>kernel, index)
        if self.marginals is None:
            return SOLVED
        if is_complete_tree:
            add_tree_indicators(self.marginals, index, &(<Distribution>kernel).reference_heads[0], problem.scores.rows)
        else:
            (<Distribution>kernel).compute_marginals()
            self.marginals.write(index, (<Distribution>kernel).marginals)
        return SOLVED

    cdef double sum_partition_terms(self, Distribution distribution, Py_ssize_t index) except? -1 nogil:
        """Return the log partition of `distribution`, and copy its terms to row `index` of `terms`, if requested."""
        cdef int term
        if self.terms.data:
            for term in range(distribution.term_count):
                self.terms.data[index * self.terms.length + term] = distribution.terms[term]
        return sum_compensated(&distribution.terms[0], distribution.term_count)


def log_partitions(
    scores, siblings, lengths, known_heads, bint projective, single_root, workers,
    bint with_marginals, terms=None, statuses=None,
):
    """Return the log partitions, and a list of the arc and any sibling marginals, empty unless `with_marginals`.

    Each row of `terms` must hold a zero for every position of the scores and of any siblings. It receives numbers whose
    exact sum is the log partition. `statuses` is as in `Job.record_statuses`.
    """
    cdef PartitionJob job = PartitionJob.__new__(PartitionJob)
    cdef Algorithm algorithm = select_distribution_algorithm(projective, siblings)
    cdef Py_ssize_t index
    job.start(algorithm, scores, siblings, lengths, known_heads, single_root, workers, with_marginals)
    job.record_statuses(statuses)
    if terms is not None:
        job.terms = view_term_rows(terms, job.scores.count)
        for index in range(job.scores.count):
            if job.terms.length < get_node_count(job, index) * (1 if siblings is None else 2):
                raise ValueError("the rows of terms are too short")
    if with_marginals:
        job.marginals = allocate_outputs(job)
    job.run()
    return unwrap_single(job.scores, job.values_array), job.marginals.arrays() if with_marginals else []
