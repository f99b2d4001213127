"""The base class of tree distributions, in which a tree's probability is proportional to exp(its score).

Sums are first computed in linear space, with each word's best arc normalized to 1. A weight that underflows is below
1e-304, and changes the total by at most that times the product of the row sums. If the total is not far above that
bound, the sums are recomputed in log space, which is several times slower, on scores that the decoder has compressed if
necessary.
"""
import numpy as np

from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy

from mst_fast._kernels.core.problem cimport BAD_SCORE, SOLVED, load_arcs
from mst_fast._kernels.core.semiring cimport LogProduct, get_log_product, multiply, sum_linear
from mst_fast._kernels.core.tree_validation cimport has_crossing, is_tree
from mst_fast._kernels.core.workspace cimport reserve
from mst_fast._kernels.precision.factors cimport factor_count, get_factor_score, is_head_factor
from mst_fast._kernels.simd.dispatch cimport loops
from mst_fast._kernels.simd.loops cimport LOG_SUM, SUM_PRODUCT, get_padded_length
from mst_fast._kernels.inference.part_arrays cimport get_row, get_row_length

cdef double LINEAR_LOG_RANGE = 600  # linear space is accurate while the log total is within this of the log bound
cdef double LOG_UNDERFLOW = -700  # the kernels' exponential function returns 0 below this


cdef class Distribution(Workspace):
    def __cinit__(self):
        self.weights = self.part(PartValues())
        self.marginals = self.part(PartValues())

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.row = self.scratch(get_padded_length(size), "d")
        self.best_heads, self.reference_heads = self.scratch((2, size), np.int64)
        self.validation_scratch = self.scratch(2 * size, "i")
        self.terms = self.scratch(2 * size, "d")
        self.search.trees.heads = &self.best_heads[0]
        return 0

    cdef int start(self, const Problem* problem) except -1 nogil:
        """Set the current problem, and reserve buffers for it."""
        self.problem = self.effective_problem = problem
        self.node_count = problem.scores.rows
        return reserve(self, self.node_count)

    cdef int prepare(self, const Problem* problem) except -1 nogil:
        """Compute the log partition of `problem` as `terms`, and return a Status. Marginals and samples require it."""
        self.start(problem)
        cdef int status = self.search.greedy_pass.run(problem)
        if status == BAD_SCORE or (status == SOLVED and self.sum_in_linear_space()):
            return status
        status = self.search.ensure_precision(self.search.attempt(problem), True)
        if status == SOLVED:
            self.sum_in_log_space()
        return status

    cdef int load_known_tree(self, const Problem* problem) except -1 nogil:
        """Test whether the known heads form a complete, allowed tree. If so, set `reference_heads` and `terms`."""
        cdef int word, term
        if not problem.known:
            return False
        self.start(problem)
        self.reference_heads[0] = -1
        for word in range(1, self.node_count):
            self.reference_heads[word] = problem.known[word]
        if not is_tree(&self.reference_heads[0], self.node_count, problem.single_root, &self.validation_scratch[0]):
            return False
        if self.is_projective and has_crossing(&self.reference_heads[0], self.node_count, &self.validation_scratch[0]):
            return False
        self.set_partition_terms(0, True)
        for term in range(self.term_count):
            if not fabs(self.terms[term]) < INFINITY:
                return False
        return self.search.greedy_pass.run(problem) == SOLVED

    cdef int sum_in_linear_space(self) except -1 nogil:
        """Sum over trees in linear space. Return whether the result is safe from underflow and overflow."""
        cdef double min_log_sum
        cdef int word
        self.semiring = SUM_PRODUCT
        self.weights.start(self.problem)
        self.weights.load_siblings(self.problem, True)
        for word in range(1, self.node_count):
            self.reference_heads[word] = self.search.greedy_pass.best_head[word]
            load_arcs(self.problem, word, get_row(self.weights, word))
            loops.exponentiate(get_row(self.weights, word), self.search.greedy_pass.best_score[word], self.node_count)
        cdef double bound = self.compute_log_bound()
        if bound == INFINITY:
            return False
        self.sum_trees(&min_log_sum)
        self.set_partition_terms(self.log_total, False)
        self.log_underflow_error = LOG_UNDERFLOW + max(bound - min_log_sum, 0.0)
        return min_log_sum > bound - LINEAR_LOG_RANGE and self.log_total < INFINITY

    cdef int sum_in_log_space(self) except -1 nogil:
        """Sum over trees in log space, with each word's scores relative to its best-tree arc to keep sums near 0."""
        cdef double min_log_sum, offset
        cdef int word, head, factor_index
        self.semiring = LOG_SUM
        self.log_underflow_error = LOG_UNDERFLOW
        self.effective_problem = self.search.problem
        self.weights.load(self.effective_problem)
        for word in range(1, self.node_count):
            self.reference_heads[word] = self.best_heads[word]
            offset = self.weights.arcs[word, self.best_heads[word]]
            for head in range(self.node_count):
                self.weights.arcs[word, head] -= offset
        self.sum_trees(&min_log_sum)
        cdef double remainder = self.log_total
        for factor_index in range(self.node_count - 1, factor_count(self.problem)):
            remainder -= get_factor_score(self.effective_problem, factor_index, &self.best_heads[0])
        self.set_partition_terms(remainder, True)
        return 0

    cdef void set_partition_terms(self, double remainder, bint with_siblings) noexcept nogil:
        """Set `terms` to `remainder`, then the arc scores and optionally sibling scores of `reference_heads`."""
        cdef int factor_index
        self.terms[0] = remainder
        self.term_count = 1
        for factor_index in range(factor_count(self.problem)):
            if with_siblings or is_head_factor(self.problem, factor_index):
                self.terms[self.term_count] = get_factor_score(self.problem, factor_index, &self.reference_heads[0])
                self.term_count += 1

    cdef int compute_marginals(self) except -1 nogil:
        """Fill `marginals` after `prepare`, and renormalize each word's row."""
        cdef int word, head
        cdef double scale
        cdef double* marginals
        self.marginals.start(self.problem)
        self.differentiate()
        for word in range(1, self.node_count):
            marginals = get_row(self.marginals, word)
            scale = 1 / sum_linear(marginals, self.node_count)  # 1, up to rounding error
            for head in range(self.node_count):
                marginals[head] *= scale
        return 0

    cdef int bound_marginal_errors(self, PartValues bounds) except -1 nogil:
        """Write for each part a number such that its marginal's rounding error is a few ulps of it.

        Without subtractions, that is the marginal itself.
        """
        cdef int row
        for row in range(self.node_count):
            memcpy(get_row(bounds, row), get_row(self.marginals, row), get_row_length(bounds, row) * sizeof(double))
        return 0

    cdef int maximize(self, double* best_total) except -1 nogil:
        """Write the best tree's score, or NaN if decoding fails. `weights` holds scores, and may be overwritten."""
        with gil:
            raise NotImplementedError

    cdef double compute_log_bound(self) noexcept nogil:
        """Return the log of the largest factor that can multiply an underflowed linear-space weight."""
        cdef LogProduct row_sums = LogProduct(0, 1)
        cdef int word
        for word in range(1, self.node_count):
            multiply(&row_sums, SUM_PRODUCT, sum_linear(get_row(self.weights, word), self.node_count))
        return get_log_product(row_sums)

    cdef int sum_trees(self, double* min_log_sum) except -1 nogil:
        """Set `log_total` from `weights`. Write the log of the smallest sum that it depends on to `min_log_sum`."""
        with gil:
            raise NotImplementedError

    cdef int differentiate(self) except -1 nogil:
        """Fill `marginals` with linear-space probabilities, after `sum_trees`."""
        with gil:
            raise NotImplementedError

    cdef int sample(self, uint64_t seed, int64_t* trees, Py_ssize_t count) except -1 nogil:
        """Write `count` independent samples to `trees`, (count, node_count), after `prepare`."""
        with gil:
            raise NotImplementedError
