"""The entry points that return several trees per sentence: the k best, and samples."""
from functools import partial

import numpy as np

from mst_fast._errors import TooLargeError

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from mst_fast._kernels.bindings.algorithm cimport Algorithm
from mst_fast._kernels.bindings.batch cimport SCORES, unwrap_single
from mst_fast._kernels.bindings.batch_executor cimport Job, get_node_count
from mst_fast._kernels.bindings.partition cimport estimate_inference_cost, select_distribution_algorithm
from mst_fast._kernels.core.limits cimport MAX_HEADS_RETURNED, MAX_WORDS_RANKED, MAX_WORDS_WITH_SIBLINGS
from mst_fast._kernels.core.problem cimport SOLVED, Problem
from mst_fast._kernels.core.workspace cimport Workspace
from mst_fast._kernels.precision.factors cimport factor_count, get_factor_score
from mst_fast._kernels.precision.score_compression cimport Trees
from mst_fast._kernels.precision.exact_sum cimport compute_tree_score, sum_compensated
from mst_fast._kernels.kbest.camerini cimport Camerini
from mst_fast._kernels.kbest.eisner_kbest cimport ProjectiveKBestDecoder
from mst_fast._kernels.kbest.candidate_heap cimport KBestDecoder
from mst_fast._kernels.inference.distribution cimport Distribution

cnp.import_array()

cdef Algorithm NON_PROJECTIVE = Algorithm(Camerini, "k_best", MAX_WORDS_RANKED)
cdef Algorithm PROJECTIVE = Algorithm(ProjectiveKBestDecoder, "k_best", MAX_WORDS_RANKED, projective=True)
cdef Algorithm SIBLINGS = Algorithm(
    partial(ProjectiveKBestDecoder, True), "k_best with siblings", MAX_WORDS_WITH_SIBLINGS, projective=True
)


@cython.no_gc
cdef class TreeListJob(Job):
    cdef double requested_count  # trees per sentence

    cdef double estimate_cost(self, double node_count) noexcept nogil:
        return estimate_inference_cost(node_count) + self.requested_count * node_count * 50

    cdef int set_requested_count(self, count, bint distinct) except -1:
        """Store `count`, check the output size limit, and convert the scores. `distinct` caps it at the number of
        trees.
        """
        cdef Py_ssize_t index
        cdef double node_count, tree_count
        self.requested_count = min(count, 1e18)
        for index in range(self.scores.count):
            node_count = get_node_count(self, index)
            tree_count = min(self.requested_count, node_count ** (node_count - 2)) if distinct else self.requested_count
            if tree_count * node_count > MAX_HEADS_RETURNED:
                raise TooLargeError(
                    f"sentence {index}: {count:,} trees of {node_count - 1:,.0f} words are too many: "
                    f"the limit is {<int>MAX_HEADS_RETURNED:,} heads a sentence"
                )
        return self.scores.make_readable(SCORES)


@cython.no_gc
cdef class KBestJob(TreeListJob):
    cdef list results

    cdef int solve(self, Workspace kernel, Py_ssize_t index, Problem* problem) except -1 nogil:
        cdef int status = (<KBestDecoder>kernel).rank(problem, <Py_ssize_t>self.requested_count)
        if status == SOLVED:
            with gil:
                self.results[index] = copy_trees_with_scores((<KBestDecoder>kernel).trees, problem)
        return status


cdef tuple copy_trees_with_scores(Trees ranked_trees, const Problem* problem):
    """Return the heads, (count, node_count), and the scores of `ranked_trees`, in order of decreasing score."""
    cdef cnp.npy_intp[2] shape = [ranked_trees.count, problem.scores.rows]
    trees = cnp.PyArray_SimpleNew(2, shape, cnp.NPY_INT64)
    totals = cnp.PyArray_SimpleNew(1, shape, cnp.NPY_FLOAT64)
    cdef double* total = <double*>cnp.PyArray_DATA(totals)
    cdef bint is_sorted = True
    cdef cnp.npy_intp term_count = factor_count(problem)
    cdef cnp.ndarray factor_scores = cnp.PyArray_SimpleNew(1, &term_count, cnp.NPY_FLOAT64)
    cdef double* terms = <double*>cnp.PyArray_DATA(factor_scores)
    cdef Py_ssize_t tree, factor_index
    memcpy(cnp.PyArray_DATA(trees), ranked_trees.heads, shape[0] * shape[1] * sizeof(int64_t))
    for tree in range(ranked_trees.count):
        if problem.siblings:
            for factor_index in range(term_count):
                terms[factor_index] = get_factor_score(problem, factor_index, ranked_trees.heads + tree * shape[1])
            total[tree] = sum_compensated(terms, term_count)
        else:
            total[tree] = compute_tree_score(&problem.scores, ranked_trees.heads + tree * shape[1], 0)
        is_sorted &= tree == 0 or total[tree] <= total[tree - 1]
    if is_sorted:
        return trees, totals
    order = np.argsort(-totals, kind="stable")  # these sums round differently from the decoder's
    return trees[order], totals[order]


def k_best(k, scores, siblings, lengths, known_heads, bint projective, single_root, workers, statuses=None):
    """Return (heads, scores) for each sentence: up to `k` best trees, in order of decreasing score."""
    cdef KBestJob job = KBestJob.__new__(KBestJob)
    cdef Algorithm algorithm = NON_PROJECTIVE
    if projective:
        algorithm = PROJECTIVE if siblings is None else SIBLINGS
    job.open(algorithm, scores, 2, lengths, single_root, known_heads, workers)
    job.record_statuses(statuses)
    job.set_requested_count(k, True)
    job.read_siblings(siblings, SCORES)
    job.results = [None] * job.scores.count
    job.run()
    return unwrap_single(job.scores, job.results)


@cython.no_gc
cdef class SamplingJob(TreeListJob):
    cdef uint64_t[::1] seeds  # one per sentence, so that the samples do not depend on which thread draws them
    cdef uint64_t[::1] outputs  # the address of each sentence's result

    cdef int solve(self, Workspace kernel, Py_ssize_t index, Problem* problem) except -1 nogil:
        cdef int status = (<Distribution>kernel).prepare(problem)
        if status == SOLVED:
            (<Distribution>kernel).sample(
                self.seeds[index], <int64_t*>self.outputs[index], <Py_ssize_t>self.requested_count
            )
        return status


def sample(
    sample_count, make_seeds, scores, siblings, lengths, known_heads, bint projective, single_root, workers,
    statuses=None
):
    """Return sampled heads, (sample_count, node_count), per sentence. `make_seeds` receives the sentence count."""
    cdef SamplingJob job = SamplingJob.__new__(SamplingJob)
    cdef Py_ssize_t index
    job.open(select_distribution_algorithm(projective, siblings), scores, 2, lengths, single_root, known_heads, workers)
    job.record_statuses(statuses)
    job.set_requested_count(sample_count, False)
    job.read_siblings(siblings, SCORES)
    job.seeds = make_seeds(job.scores.count).reshape(job.scores.count)
    job.outputs = np.empty(job.scores.count, np.uint64)
    results = [np.empty((sample_count, get_node_count(job, index)), np.int64) for index in range(job.scores.count)]
    for index in range(job.scores.count):
        job.outputs[index] = <uint64_t>cnp.PyArray_DATA(results[index])
    job.run()
    return unwrap_single(job.scores, results)
