"""The matrix-tree theorem in O(n³) time: the total weight of all trees is the product of the GTH pivots.

For a single root, the root's weight is omitted from every pivot but the last. The word eliminated last is the best
tree's root child, so that no earlier pivot can consist of masks alone.
"""
cimport cython
from libc.math cimport NAN
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.core.problem cimport SOLVED, Problem, make_problem
from mst_fast._kernels.core.semiring cimport (
    LogProduct, add_linear, get_log_product, inverse, multiply, plain, score_to_weight, sum_linear, times, zero,
)
from mst_fast._kernels.precision.decoder_base cimport find_best_tree
from mst_fast._kernels.precision.exact_sum cimport compute_tree_score
from mst_fast._kernels.simd.dispatch cimport loops
from mst_fast._kernels.simd.loops cimport SUM_PRODUCT, Semiring, Sums, get_padded_length
from mst_fast._kernels.simd.matrix cimport make_double_matrix
from mst_fast._kernels.inference.part_arrays cimport get_row
from mst_fast._kernels.tarjan cimport Tarjan

# 1.6e-18: below the rounding error of 1, and above elimination_hvp's MIN_DIFFERENCE
cdef double LOG_MIN_DIFFERENCE = -41


@cython.final
cdef class MatrixTree(Distribution):
    def __cinit__(self):
        self.search = self.part(Tarjan())
        self.elimination = self.part(Elimination())
        self.sampler = self.part(TreeSampler(self.elimination))

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.gradient, self.transposed = self.scratch((2, size, get_padded_length(size)), "d")
        return Distribution.allocate(self, size)

    cdef int select_last_word(self) noexcept nogil:
        """Return the word to eliminate last. In linear space a heuristic suffices: a poor choice only forces log space.
        """
        cdef int last = 1
        cdef int word
        for word in range(2, self.node_count):
            if self.semiring == SUM_PRODUCT:
                last = word if self.weights.arcs[word, 0] > self.weights.arcs[last, 0] else last
            elif self.best_heads[word] == 0:
                last = word
        return last

    cdef int get_first_pivot_column(self, int k) noexcept nogil:
        """Return the first position that pivot `k` sums: 1 if it omits the root, and otherwise 0."""
        return 1 if self.problem.single_root and k > 1 else 0

    cdef int sum_trees(self, double* min_log_sum) except -1 nogil:
        cdef LogProduct total = LogProduct(0, 1)
        cdef double log_total_before_last = 0
        cdef int k
        self.elimination.start(self.semiring, &self.weights.arcs[0, 0], self.weights.arcs.shape[1], 0, self.node_count)
        if self.node_count > 1:
            self.elimination.swap_positions(1, self.select_last_word(), self.node_count)
        for k in range(self.node_count - 1, 0, -1):
            if k == 1:
                log_total_before_last = get_log_product(total)
            self.elimination.eliminate_node(k, self.get_first_pivot_column(k))
            multiply(&total, self.semiring, self.elimination.pivots[k])
        self.log_total = get_log_product(total)
        min_log_sum[0] = log_total_before_last if log_total_before_last < self.log_total else self.log_total
        return 0

    cdef int maximize(self, double* best_total) except -1 nogil:
        cdef Problem problem = make_problem(
            make_double_matrix(&self.weights.arcs[0, 0], self.node_count, self.node_count, self.weights.arcs.shape[1]),
            self.problem.single_root,
        )
        cdef int status = find_best_tree(self.search, &problem, &self.best_heads[0])
        best_total[0] = compute_tree_score(&problem.scores, &self.best_heads[0], 0) if status == SOLVED else NAN
        return 0

    cdef int differentiate(self) except -1 nogil:
        return self.backpropagate(EXACT, self.marginals)

    cdef int bound_marginal_errors(self, PartValues bounds) except -1 nogil:
        """Write to `bounds` the marginals without the subtraction in `backpropagate_node`, where precision is lost.

        `marginals` change within those bounds: a mask can give a large covariance to an arc whose marginal cancels to
        zero.
        """
        self.backpropagate(OMITTED, bounds)
        return self.backpropagate(CLAMPED_POSITIVE, self.marginals)

    cdef int backpropagate(self, Subtraction subtraction, PartValues output) except -1 nogil:
        """Compute `gradient` in reverse elimination order. Write its product with `weights` to `output`."""
        cdef Semiring semiring = self.semiring
        cdef const double* weights
        cdef double* products
        cdef int k, word, head
        self.gradient[0, 0] = self.transposed[0, 0] = zero(semiring)
        for k in range(1, self.node_count):
            self.backpropagate_node(k, subtraction)
            poll_interrupt(&self.operation_count, (1 if semiring == SUM_PRODUCT else 16) * k * k)
        self.unpermute_rows(&self.gradient[0, 0], self.gradient.shape[1], output)
        for word in range(1, self.node_count):
            weights = get_row(self.weights, word)
            products = get_row(output, word)
            for head in range(self.node_count):
                products[head] = plain(semiring, times(semiring, weights[head], products[head]))
        return 0

    cdef void unpermute_rows(self, const double* by_position, Py_ssize_t stride, PartValues out) noexcept nogil:
        """Copy `by_position` to `out` in node order. Only the word eliminated last and word 1 were swapped."""
        cdef const int* order = &self.elimination.order[0]
        cdef double* row
        cdef int word
        for word in range(1, self.node_count):
            row = get_row(out, word)
            memcpy(row, by_position + order[word] * stride, self.node_count * sizeof(double))
            row[1], row[order[1]] = row[order[1]], row[1]

    cdef void compute_factor_gradients(self, int k, double* upper_gradient, double* head_gradient) noexcept nogil:
        """Write the gradients of row `k` of the upper factor to `upper_gradient`, and the lower to `head_gradient`."""
        cdef Py_ssize_t stride = self.gradient.shape[1]
        cdef double* lower_factor = &self.elimination.lower_factor[k, 0]
        cdef double zero_weight = zero(self.semiring)
        cdef Sums[2] paths
        cdef int position
        for position in range(k):
            upper_gradient[position] = head_gradient[position] = zero_weight
        paths[0] = Sums(get_backward_terms(lower_factor, &self.gradient[0, 0], stride, k), upper_gradient)
        paths[1] = Sums(
            get_backward_terms(&self.elimination.upper_factor[k, 0], &self.transposed[0, 0], stride, k), head_gradient
        )
        loops.add_rows(self.semiring, paths, k)

    cdef inline void backpropagate_node(self, int k, Subtraction subtraction) noexcept nogil:
        """Compute the gradient of the arcs between position `k` and earlier positions."""
        cdef Semiring semiring = self.semiring
        cdef double* dependent_gradient = &self.gradient[k, 0]
        cdef double* head_gradient = &self.transposed[k, 0]
        cdef double* upper_factor = &self.elimination.upper_factor[k, 0]
        cdef double* row = &self.row[0]
        cdef int position
        self.compute_factor_gradients(k, dependent_gradient, head_gradient)
        head_gradient[0] = zero(semiring)  # the root has no head

        # The pivot is a factor of the total once, and divides each path through k.
        for position in range(k):
            row[position] = plain(semiring, times(semiring, dependent_gradient[position], upper_factor[position]))
        cdef double residual = 1 if subtraction == OMITTED else 1 - sum_linear(row, k)
        cdef double scale = inverse(semiring, self.elimination.pivots[k])
        for position in range(self.get_first_pivot_column(k), k):
            dependent_gradient[position] = add_linear(semiring, dependent_gradient[position], residual)
        if subtraction == CLAMPED_POSITIVE:
            for position in range(self.get_first_pivot_column(k), k):
                dependent_gradient[position] = max(
                    dependent_gradient[position], score_to_weight(semiring, LOG_MIN_DIFFERENCE)
                )
        for position in range(k):
            dependent_gradient[position] = times(semiring, dependent_gradient[position], scale)
            self.transposed[position, k] = dependent_gradient[position]
            self.gradient[position, k] = head_gradient[position]
        dependent_gradient[k] = head_gradient[k] = zero(semiring)

    cdef int sample(self, uint64_t seed, int64_t* trees, Py_ssize_t count) except -1 nogil:
        if self.problem.single_root:
            self.compute_marginals()
        return self.sampler.sample(self, seed, trees, count)
