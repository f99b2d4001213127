"""Hessian-vector products for non-projective trees, by forward-mode differentiation of GTH elimination.

Tangents are propagated through the elimination, and then through its backward pass.
"""
cimport cython
from libc.stdint cimport int64_t

from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.core.semiring cimport inverse, one, plain, sum_linear, times
from mst_fast._kernels.core.workspace cimport Workspace, reserve
from mst_fast._kernels.simd.dispatch cimport loops
from mst_fast._kernels.simd.loops cimport SUM_PRODUCT, Semiring, Sums, Terms, get_padded_length
from mst_fast._kernels.inference.hvp cimport Hvp
from mst_fast._kernels.inference.gth_elimination cimport Elimination, get_elimination_terms
from mst_fast._kernels.inference.matrix_tree cimport MatrixTree, get_backward_terms
from mst_fast._kernels.inference.part_arrays cimport PartValues, get_row

cdef double MIN_DIFFERENCE = 1e-20  # a gradient times its pivot below this is rounding error, and gets no tangent


@cython.final
cdef class EliminationTangents(Workspace):
    """Log-space tangents of the arrays with the same names in Elimination and MatrixTree."""
    cdef MatrixTree tree
    cdef Elimination elimination
    cdef PartValues direction
    cdef double[:, ::1] upper_factor
    cdef double[:, ::1] lower_factor
    cdef double[::1] pivots
    cdef double[:, ::1] gradient
    cdef double[:, ::1] transposed
    cdef double[::1] totals  # the current sums, as semiring weights
    cdef double[::1] fractions
    cdef double[::1] fraction_tangents  # the derivatives of `fractions`

    def __cinit__(self, MatrixTree tree not None, PartValues direction not None):
        self.tree = tree
        self.elimination = tree.elimination
        self.direction = direction

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.upper_factor, self.lower_factor, self.gradient, self.transposed = self.scratch(
            (4, size + 1, get_padded_length(size)), "d"
        )
        self.pivots, self.totals, self.fractions, self.fraction_tangents = self.scratch(
            (4, get_padded_length(size)), "d"
        )
        return 0

    cdef inline void average_tangents(
        self, Terms weights, double* totals, Terms tangents, double* out, int count
    ) noexcept nogil:
        """Write to `out` the tangents of `count` sums: the means of their terms' `tangents`, weighted by `weights`."""
        cdef Sums weight_sums = Sums(weights, totals)
        cdef Sums tangent_sums = Sums(tangents, out)
        loops.average(self.tree.semiring, True, &weight_sums, &tangent_sums, count)

    cdef inline void store_original_arcs(self, int k) noexcept nogil:
        """Store the original arcs of position `k` in the extra rows, as paths through one more eliminated node."""
        cdef int extra_row = self.tree.node_count
        cdef const int* order = &self.elimination.order[0]
        cdef int node = order[k]
        cdef int position
        for position in range(k):
            self.elimination.upper_factor[extra_row, position] = self.tree.weights.arcs[node, order[position]]
            self.elimination.lower_factor[extra_row, position] = self.tree.weights.arcs[order[position], node]
            self.upper_factor[extra_row, position] = self.direction.arcs[node, order[position]]
            self.lower_factor[extra_row, position] = self.direction.arcs[order[position], node]
        self.elimination.upper_factor[extra_row, k] = self.elimination.lower_factor[extra_row, k] = one(
            self.tree.semiring
        )
        self.upper_factor[extra_row, k] = self.lower_factor[extra_row, k] = 0

    cdef inline void eliminate_node(self, int k) noexcept nogil:
        """Compute the tangents of the factors and the pivot of position `k`."""
        cdef Semiring semiring = self.tree.semiring
        cdef Py_ssize_t stride = self.elimination.upper_factor.shape[1]
        cdef Py_ssize_t tangent_stride = self.upper_factor.shape[1]
        cdef double* upper_factor = &self.elimination.upper_factor[k, 0]
        cdef double* lower_factor = &self.elimination.lower_factor[k, 0]
        cdef double* upper_tangents = &self.upper_factor[k, 0]
        cdef double* lower_tangents = &self.lower_factor[k, 0]
        cdef double* totals = &self.totals[0]
        cdef double pivot = self.elimination.pivots[k]
        cdef int path_count = self.tree.node_count - k
        cdef int first = self.tree.get_first_pivot_column(k)
        cdef int position
        self.store_original_arcs(k)
        for position in range(k):
            totals[position] = times(semiring, upper_factor[position], pivot)
        self.average_tangents(
            get_elimination_terms(lower_factor, upper_factor, stride, k, path_count), totals,
            get_elimination_terms(lower_tangents, upper_tangents, tangent_stride, k, path_count), upper_tangents, k,
        )
        self.average_tangents(
            get_elimination_terms(upper_factor, lower_factor, stride, k, path_count), lower_factor,
            get_elimination_terms(upper_tangents, lower_tangents, tangent_stride, k, path_count), lower_tangents, k,
        )
        for position in range(first, k):
            totals[position] = plain(semiring, upper_factor[position]) * upper_tangents[position]
        cdef double pivot_tangent = sum_linear(totals + first, k - first)
        for position in range(k):
            upper_tangents[position] -= pivot_tangent
        self.pivots[k] = pivot_tangent

    cdef inline void backpropagate_node(self, int k) noexcept nogil:
        """Compute the tangents of the gradient for the arcs between position `k` and earlier positions."""
        cdef Semiring semiring = self.tree.semiring
        cdef Py_ssize_t stride = self.tree.gradient.shape[1]
        cdef Py_ssize_t tangent_stride = self.gradient.shape[1]
        cdef double* upper_factor = &self.elimination.upper_factor[k, 0]
        cdef double* upper_tangents = &self.upper_factor[k, 0]
        cdef const double* gradient = &self.tree.gradient[k, 0]
        cdef double* dependent_tangents = &self.gradient[k, 0]
        cdef double* head_tangents = &self.transposed[k, 0]
        cdef double* upper_gradient = &self.totals[0]
        cdef double* fractions = &self.fractions[0]
        cdef double* fraction_tangents = &self.fraction_tangents[0]
        cdef double pivot = self.elimination.pivots[k]
        cdef double difference, upper_fraction
        cdef int position
        self.tree.compute_factor_gradients(k, upper_gradient, fractions)
        self.average_tangents(
            get_backward_terms(&self.elimination.lower_factor[k, 0], &self.tree.gradient[0, 0], stride, k),
            upper_gradient,
            get_backward_terms(&self.lower_factor[k, 0], &self.gradient[0, 0], tangent_stride, k), dependent_tangents,
            k,
        )
        self.average_tangents(
            get_backward_terms(upper_factor, &self.tree.transposed[0, 0], stride, k), &self.tree.transposed[k, 0],
            get_backward_terms(upper_tangents, &self.transposed[0, 0], tangent_stride, k), head_tangents, k,
        )

        for position in range(k):
            fractions[position] = plain(semiring, times(semiring, upper_gradient[position], upper_factor[position]))
            fraction_tangents[position] = fractions[position] * (
                dependent_tangents[position] + upper_tangents[position]
            )
        cdef double residual_tangent = -sum_linear(fraction_tangents, k)
        for position in range(self.tree.get_first_pivot_column(k), k):
            difference = times(semiring, gradient[position], pivot)  # the upper factor's gradient plus the residual
            if plain(semiring, difference) > MIN_DIFFERENCE:
                upper_fraction = plain(
                    semiring, times(semiring, upper_gradient[position], inverse(semiring, difference))
                )
                dependent_tangents[position] *= upper_fraction
                dependent_tangents[position] += residual_tangent / plain(semiring, difference)
        for position in range(k):
            dependent_tangents[position] -= self.pivots[k]
            self.transposed[position, k] = dependent_tangents[position]
            self.gradient[position, k] = head_tangents[position]
        dependent_tangents[k] = head_tangents[k] = 0


@cython.final
cdef class EliminationHvp(Hvp):
    cdef MatrixTree tree
    cdef EliminationTangents tangents

    def __init__(self):
        self.distribution = self.tree = self.part(MatrixTree())
        self.tangents = self.part(EliminationTangents(self.tree, self.direction))

    cdef int multiply_hessian(self) except -1 nogil:
        """Fill `results`. A marginal is a weight times a gradient, so its log tangent is the sum of theirs."""
        cdef int node_count = self.tree.node_count
        cdef int64_t cost = 2 if self.tree.semiring == SUM_PRODUCT else 16
        cdef const double* marginals
        cdef const double* direction
        cdef double* results
        cdef int k, word, head
        reserve(self.tangents, node_count)
        for k in range(node_count - 1, 0, -1):
            self.tangents.eliminate_node(k)
            poll_interrupt(&self.operation_count, cost * k * (node_count - k))
        self.tangents.gradient[0, 0] = self.tangents.transposed[0, 0] = 0
        for k in range(1, node_count):
            self.tangents.backpropagate_node(k)
            poll_interrupt(&self.operation_count, cost * k * k)
        self.tree.unpermute_rows(&self.tangents.gradient[0, 0], self.tangents.gradient.shape[1], self.results)
        for word in range(1, node_count):
            marginals = get_row(self.tree.marginals, word)
            direction = get_row(self.direction, word)
            results = get_row(self.results, word)
            for head in range(node_count):
                results[head] = marginals[head] * (direction[head] + results[head])
        return 0
