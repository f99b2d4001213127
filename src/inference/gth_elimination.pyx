"""GTH elimination: subtraction-free LU factorization of a graph Laplacian (Grassmann, Taksar and Heyman 1985).

Invariant: w[d, h] is the weight of all paths from d to h through eliminated nodes. Eliminating k adds w[d, k] · w[k, h]
/ pivot to it, where the pivot is the sum of k's remaining weights. This avoids the cancellation in an ordinary
determinant. A node's row and column are summed only when it is eliminated, so the order can be chosen incrementally.
"""
cimport cython

from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.core.semiring cimport inverse, semiring_sum, times
from mst_fast._kernels.core.workspace cimport reserve
from mst_fast._kernels.simd.dispatch cimport loops
from mst_fast._kernels.simd.loops cimport SUM_PRODUCT, Sums, get_padded_length


@cython.final
cdef class Elimination(Workspace):
    cdef int allocate(self, Py_ssize_t size) except -1:
        self.upper_factor, self.lower_factor = self.scratch((2, size + 1, get_padded_length(size)), "d")
        self.order = self.scratch(size, "i")
        self.pivots = self.scratch(size, "d")
        return 0

    cdef int start(
        self, Semiring semiring, const double* weights, Py_ssize_t row_stride, int first_node, int stop_node
    ) except -1 nogil:
        """Begin eliminating the nodes in range(`first_node`, `stop_node`) of `weights[dependent, head]`."""
        cdef int position
        reserve(self, stop_node)
        self.semiring = semiring
        self.weights = weights
        self.row_stride = row_stride
        self.node_count = stop_node - first_node
        for position in range(self.node_count):
            self.order[position] = first_node + position
        return 0

    cdef int eliminate_node(self, int k, int first_pivot_column) except -1 nogil:
        """Eliminate position `k`, after all later ones. The pivot omits the positions before `first_pivot_column`."""
        cdef Py_ssize_t stride = self.upper_factor.shape[1]
        cdef Py_ssize_t row_stride = self.row_stride
        cdef double* upper_factor = &self.upper_factor[k, 0]
        cdef double* lower_factor = &self.lower_factor[k, 0]
        cdef const int* order = &self.order[0]
        cdef const double* row = self.weights + order[k] * row_stride
        cdef const double* column = self.weights + order[k]
        cdef Semiring semiring = self.semiring
        cdef int eliminated_count = self.node_count - 1 - k
        cdef int position
        cdef Sums[2] paths
        for position in range(k):
            upper_factor[position] = row[order[position]]
            lower_factor[position] = column[order[position] * row_stride]
        paths[0] = Sums(get_elimination_terms(lower_factor, upper_factor, stride, k, eliminated_count), upper_factor)
        paths[1] = Sums(get_elimination_terms(upper_factor, lower_factor, stride, k, eliminated_count), lower_factor)
        loops.add_rows(semiring, paths, k)
        self.pivots[k] = semiring_sum(semiring, upper_factor + first_pivot_column, k - first_pivot_column)
        cdef double scale = inverse(semiring, self.pivots[k])
        for position in range(k):
            upper_factor[position] = times(semiring, upper_factor[position], scale)
        return poll_interrupt(
            &self.operation_count, (1 if semiring == SUM_PRODUCT else 16) * (eliminated_count + 16) * k
        )

    cdef void swap_positions(self, int a, int b, int first_eliminated) noexcept nogil:
        """Swap the remaining positions `a` and `b`. Positions from `first_eliminated` on are already eliminated."""
        cdef int k
        self.order[a], self.order[b] = self.order[b], self.order[a]
        for k in range(first_eliminated, self.node_count):
            self.upper_factor[k, a], self.upper_factor[k, b] = self.upper_factor[k, b], self.upper_factor[k, a]
            self.lower_factor[k, a], self.lower_factor[k, b] = self.lower_factor[k, b], self.lower_factor[k, a]

    cdef double get_weight(self, int dependent, int head) noexcept nogil:
        """Return the original arc weight between the nodes at two positions."""
        return self.weights[self.order[dependent] * self.row_stride + self.order[head]]
