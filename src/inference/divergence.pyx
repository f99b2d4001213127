"""Negative entropy and KL divergence of tree distributions, with their gradients.

Each is the expectation of a sum of per-part values, minus the log partitions. Those values remain in `hvp.direction`,
since the gradient is the Hessian-vector product with them.
"""
cimport cython
from libc.float cimport DBL_EPSILON, DBL_MAX
from libc.math cimport INFINITY, fabs

from mst_fast._kernels.core.problem cimport PRECISION_LOSS, SOLVED
from mst_fast._kernels.core.semiring cimport sum_linear
from mst_fast._kernels.core.workspace cimport reserve
from mst_fast._kernels.precision.exact_sum cimport LARGE_MAGNITUDE, sum_compensated, sum_exactly
from mst_fast._kernels.simd.loops cimport LOG_SUM
from mst_fast._kernels.inference.mask_filter cimport MAX_MASK_LEVELS, POSITIVE_MASS, UNKNOWN_MASS
from mst_fast._kernels.inference.multiprecision cimport compute_divergence, fits_multiprecision
from mst_fast._kernels.inference.part_arrays cimport get_row, get_row_length

# Limits on a pessimistic estimate of the error, which is relative for a KL above 1.
cdef double TARGET_ERROR = 1e-6  # where multiprecision arithmetic is the alternative
cdef double MAX_ERROR = 1e-4  # where an exception is the alternative


cdef enum:
    CHUNK_SIZE = 256  # products summed per call


cdef inline void add_term(Divergence self, double term) noexcept nogil:
    self.terms[self.term_count] = term
    self.term_count += 1


cdef inline bint has_mask(PartValues first_scores, PartValues second_scores) noexcept nogil:
    """Test whether `second_scores` is -inf or of large magnitude on a part that `first_scores` allows."""
    cdef double result = 0  # a double, so that the loop is vectorized
    cdef const double* first
    cdef const double* second
    cdef Py_ssize_t i
    cdef int row
    for row in range(first_scores.node_count):
        first = get_row(first_scores, row)
        second = get_row(second_scores, row)
        for i in range(get_row_length(first_scores, row)):
            result = 1 if (first[i] > -INFINITY) & (fabs(second[i]) > LARGE_MAGNITUDE) else result
    return result != 0


@cython.final
cdef class Divergence(Workspace):
    def __cinit__(self, make_hvp):
        self.hvp = self.part(make_hvp())
        self.distribution = self.hvp.distribution
        self.direction = self.hvp.direction
        self.second_scores = self.hvp.results
        self.mask_filter = self.part(MaskFilter(self.distribution, self.direction, self.second_scores))

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.terms = self.scratch(size, "d")
        return 0

    cdef int compute_value(self, const Problem* problem, const Baseline* baseline) except -1 nogil:
        """Set `value`, and return a Status. `baseline` is NULL for the negative entropy."""
        cdef int status = self.hvp.prepare(problem)
        if status != SOLVED:
            return status
        reserve(self, 4 * problem.scores.rows + 2 * MAX_MASK_LEVELS + (baseline.term_count if baseline else 0))
        self.scale = 1
        self.has_gradient = False
        return self.compute_kl(baseline) if baseline else self.compute_negative_entropy()

    cdef int differentiate(self) except -1 nogil:
        """Write the gradient of a finite `value` to `hvp.results`."""
        if self.has_gradient:
            return 0
        self.hvp.multiply_hessian()
        if self.scale != 1:
            self.hvp.results.multiply(1 / self.scale)
        return 0

    cdef int compute_negative_entropy(self) except -1 nogil:
        """Set `value` to the negative entropy, and return a Status.

        All probable trees have the same total of masks, so only the fine parts of compressed scores contribute.
        """
        cdef bint use_fine_parts = self.distribution.effective_problem.is_compressed
        self.load_first_scores(use_fine_parts)
        self.initialize_terms(use_fine_parts)
        self.hvp.center_direction(None, self.distribution.marginals)
        cdef double error = self.add_expectation(self.distribution.marginals)
        self.value = sum_compensated(&self.terms[0], self.term_count)
        return SOLVED if error <= MAX_ERROR else PRECISION_LOSS

    cdef int compute_kl(self, const Baseline* baseline) except -1 nogil:
        """Try methods in order of cost, until one has a small error bound. Return a Status.

        The original scores come before their fine parts, because a mask in both distributions then cancels.
        """
        cdef bint is_compressed = self.distribution.effective_problem.is_compressed
        cdef int use_fine_parts, mass, term
        for use_fine_parts in range(2 if is_compressed else 1):
            self.load_first_scores(use_fine_parts)
            self.second_scores.load(&baseline.problem)
            if not is_compressed and not has_mask(self.direction, self.second_scores):
                self.initialize_terms(False)
                if self.sum_kl(baseline, self.distribution.marginals):
                    return SOLVED
                break
            if not use_fine_parts:
                self.mask_filter.find_support()
            mass = self.mask_filter.remove_masks()
            if mass == POSITIVE_MASS:
                self.value = INFINITY
                return SOLVED
            if mass == UNKNOWN_MASS:
                break
            self.scale = self.mask_filter.scale
            self.initialize_terms(use_fine_parts)
            for term in range(self.mask_filter.term_count):
                add_term(self, self.mask_filter.terms[term])
            if self.sum_kl(baseline, self.mask_filter.error_bounds):
                return SOLVED
        if not fits_multiprecision(self.distribution):
            return PRECISION_LOSS
        self.value = compute_divergence(
            self.distribution, &baseline.problem, baseline.terms, baseline.term_count, self.hvp.results
        )
        self.has_gradient = True
        return SOLVED

    cdef int load_first_scores(self, bint use_fine_parts) except -1 nogil:
        """Load the first distribution's scores, or only their fine parts, into `direction`."""
        cdef double* scores
        cdef Py_ssize_t i
        cdef int row
        self.direction.load(self.distribution.problem)
        for row in range(self.direction.node_count if use_fine_parts else 0):
            scores = get_row(self.direction, row)
            for i in range(get_row_length(self.direction, row)):
                scores[i] = self.distribution.search.compressor.get_fine_part(scores[i])
        return 0

    cdef void initialize_terms(self, bint use_fine_parts) noexcept nogil:
        """Set `terms` to the negative log partition, and the offsets that `center_direction` will subtract."""
        cdef double term
        cdef int i, word
        self.term_count = 0
        for i in range(self.distribution.term_count):
            term = self.distribution.terms[i]
            if use_fine_parts and i > 0:
                term = self.distribution.search.compressor.get_fine_part(term)
            add_term(self, -term * self.scale)
        for word in range(1, self.direction.node_count):
            add_term(self, self.direction.arcs[word, self.hvp.argmax_heads[word]])

    cdef int sum_kl(self, const Baseline* baseline, PartValues error_bounds) except -1 nogil:
        """Complete `terms` and set `value`. Return whether its error bound is small enough."""
        cdef Py_ssize_t i
        cdef int word
        for word in range(1, self.direction.node_count):
            add_term(self, -self.second_scores.arcs[word, self.hvp.argmax_heads[word]])
        for i in range(baseline.term_count):
            add_term(self, baseline.terms[i] * self.scale)
        self.hvp.center_direction(self.second_scores, error_bounds)
        cdef double error = self.add_expectation(error_bounds)
        cdef double scaled_value
        if self.scale == 1:
            scaled_value = sum_compensated(&self.terms[0], self.term_count)
        else:  # scaled masks are indistinguishable from ordinary terms
            scaled_value = sum_exactly(&self.terms[0], self.term_count)
        if scaled_value - error <= DBL_MAX * self.scale < scaled_value:  # only rounding would make it overflow
            scaled_value = DBL_MAX * self.scale
        self.value = scaled_value / self.scale
        cdef double tolerance = TARGET_ERROR if fits_multiprecision(self.distribution) else MAX_ERROR
        return error <= tolerance * max(scaled_value, self.scale)

    cdef double add_expectation(self, PartValues error_bounds) noexcept nogil:
        """Add the expected total of `direction` to `terms`, and return an estimate of its rounding error."""
        cdef double[CHUNK_SIZE] products, errors
        cdef double expectation = 0
        cdef double error = 0
        cdef const double* marginals
        cdef const double* bounds
        cdef const double* direction
        cdef Py_ssize_t remaining, count, i
        cdef int row
        for row in range(self.distribution.node_count):
            marginals = get_row(self.distribution.marginals, row)
            bounds = get_row(error_bounds, row)
            direction = get_row(self.direction, row)
            remaining = get_row_length(self.direction, row)
            while remaining > 0:
                count = min(remaining, <Py_ssize_t>CHUNK_SIZE)
                for i in range(count):
                    products[i] = marginals[i] * direction[i]
                    errors[i] = bounds[i] * fabs(direction[i])
                expectation += sum_linear(products, count)
                error += sum_linear(errors, count)
                marginals += count
                bounds += count
                direction += count
                remaining -= count
        add_term(self, expectation)
        cdef double magnitude = self.distribution.search.magnitude if self.distribution.semiring == LOG_SUM else 0
        return DBL_EPSILON * (magnitude + 16) * error
