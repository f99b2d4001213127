"""The Hessian-vector product (HVP) of the log partition with a direction, which has one value per part.

It is the directional derivative of the marginals, and also each part's covariance with a tree's sum of the direction.
Subclasses differentiate the passes that computed the marginals in forward mode. With each weight they store its
*tangent*, the derivative of its logarithm, which has the magnitude of the direction however small the weight is.
"""
from libc.math cimport INFINITY, NAN, fabs

from mst_fast._kernels.core.problem cimport SOLVED
from mst_fast._kernels.core.workspace cimport reserve
from mst_fast._kernels.precision.exact_sum cimport compute_sum_error
from mst_fast._kernels.simd.dispatch cimport loops
from mst_fast._kernels.simd.loops cimport get_padded_length
from mst_fast._kernels.simd.matrix cimport Matrix, make_double_matrix
from mst_fast._kernels.inference.part_arrays cimport get_row, get_row_length


cdef inline double compute_subtraction_error(double a, double b) noexcept nogil:
    cdef double error = compute_sum_error(a, -b)
    return error if error == error else 0  # an infinite difference is exact


cdef inline bint is_finite(PartValues values) noexcept nogil:
    cdef double has_non_finite = 0
    cdef const double* elements
    cdef Py_ssize_t i
    cdef int row
    for row in range(values.node_count):
        elements = get_row(values, row)
        for i in range(get_row_length(values, row)):
            has_non_finite = has_non_finite if fabs(elements[i]) < INFINITY else 1
    return not has_non_finite


cdef class Hvp(Workspace):
    def __cinit__(self):
        self.direction = self.part(PartValues())
        self.results = self.part(PartValues())

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.argmax_heads = self.scratch(size, "i")
        self.row = self.scratch(get_padded_length(size), "d")
        return 0

    cdef int prepare(self, const Problem* problem) except -1 nogil:
        """Compute the marginals and `argmax_heads` of `problem`, and return a Status."""
        cdef int node_count = problem.scores.rows
        cdef int status = self.distribution.prepare(problem)
        if status != SOLVED:
            return status
        reserve(self, node_count)
        self.distribution.compute_marginals()
        self.results.start(problem)
        cdef Matrix marginals = make_double_matrix(
            get_row(
                self.distribution.marginals, 1
            ), node_count - 1, node_count, self.distribution.marginals.arcs.shape[1]
        )
        loops.row_maxima(&marginals, -1, 0, &self.row[1], &self.argmax_heads[1])
        return SOLVED

    cdef void center_direction(self, PartValues subtrahend, PartValues support) noexcept nogil:
        """Subtract `subtrahend`, unless it is None, from `direction`, and remove what cannot affect the product.

        That is a constant per word, and the value of each part at which `support` is zero.
        """
        cdef const double* weights
        cdef const double* subtracted
        cdef double* values
        cdef double offset, offset_error, tangent
        cdef Py_ssize_t i, count
        cdef int row, head
        for row in range(self.direction.node_count):
            values = get_row(self.direction, row)
            weights = get_row(support, row)
            count = get_row_length(self.direction, row)
            head = self.argmax_heads[row]
            if subtrahend is None:
                offset = values[head] if row else 0
                for i in range(count):
                    tangent = values[i] - offset
                    values[i] = tangent if weights[i] > 0 else 0
                continue
            # A mask may be in both arrays, or fill a row of one, so any order of the four terms needs error
            # compensation.
            subtracted = get_row(subtrahend, row)
            offset = values[head] - subtracted[head] if row else 0
            offset_error = compute_subtraction_error(values[head], subtracted[head]) if row else 0
            for i in range(count):
                tangent = (values[i] - subtracted[i] - offset) + (
                    compute_subtraction_error(values[i], subtracted[i]) - offset_error
                )
                values[i] = tangent if weights[i] > 0 else 0

    cdef int compute_product(self, const Problem* direction) except -1 nogil:
        """Write the HVP with `direction` to `results`, or NaN if it is not finite on a part of positive probability."""
        cdef Py_ssize_t i
        cdef int row
        self.direction.load(direction)
        self.center_direction(None, self.distribution.marginals)
        if is_finite(self.direction):
            return self.multiply_hessian()
        for row in range(self.results.node_count):
            for i in range(get_row_length(self.results, row)):
                get_row(self.results, row)[i] = NAN
        return 0

    cdef int multiply_hessian(self) except -1 nogil:
        """Write the Hessian times the centered `direction` to `results`. `direction` may be overwritten."""
        with gil:
            raise NotImplementedError
