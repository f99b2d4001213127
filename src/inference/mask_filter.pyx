"""Removes from two distributions' scores the masks that cannot affect KL, but would amplify its rounding error.

KL is an expectation, under the first distribution, of a tree's score difference. A mask multiplies the rounding error
of its part's marginal. It can be removed in two cases: the part is outside the first distribution's support, or every
tree of non-negligible probability has the same number of masks of that magnitude, as with a masked root column. In the
second case their total is a constant, which is kept exactly.
"""
cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, copysign, exp, fabs, floor, frexp, isnan, ldexp, log, rint

from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.core.semiring cimport largest
from mst_fast._kernels.precision.exact_sum cimport LARGE_MAGNITUDE
from mst_fast._kernels.simd.loops cimport LOG_SUM
from mst_fast._kernels.inference.part_arrays cimport get_row, get_row_length

cdef double SUPPORT_LOG_RANGE = 750  # exp(-750) times the largest float64 is negligible
cdef double FORBIDDEN_LOG_RANGE = 690  # a forbidden tree counts if its probability is above exp(-690), about 1e-300
cdef double LEVEL_LOG_TOLERANCE = 25  # removing a level changes KL by at most exp(-25)
cdef double MIN_RELIABLE_FRACTION = 1e-9  # of its error bound; a larger marginal is certainly positive
cdef double MAX_UNSCALED_SCORE = 1e260
cdef double OVERFLOW_SCALE = 2.0 ** -128  # derivatives in the elimination can be 1e20 times the scores


cdef inline double get_coefficient(double score, double mask) noexcept nogil:
    """Return ±1 if `score` is in the level of `mask`, where subtracting ±`mask` is exact, and otherwise 0."""
    return copysign(1, score) if mask / 2 <= fabs(score) <= mask else 0


cdef inline double truncate_mantissa(double value) noexcept nogil:
    """Keep the 26 high bits, so that both they and the remainder multiply exactly by a count of masks."""
    cdef int exponent
    cdef double fraction = frexp(value, &exponent)
    return ldexp(floor(ldexp(fraction, 26)), exponent - 26)


cdef inline double bound_log_tree_count(int node_count) noexcept nogil:
    return node_count * log(node_count)


cdef inline void subtract_level(PartValues scores, double mask) noexcept nogil:
    cdef double* values
    cdef Py_ssize_t i
    cdef int row
    for row in range(scores.node_count):
        values = get_row(scores, row)
        for i in range(get_row_length(scores, row)):
            values[i] -= get_coefficient(values[i], mask) * mask


@cython.final
cdef class MaskFilter(Workspace):
    def __init__(self, Distribution distribution not None, PartValues first_scores, PartValues second_scores):
        self.distribution = distribution
        self.first_scores = first_scores
        self.second_scores = second_scores
        self.maximizer = self.part(type(distribution)())
        self.log_weights = self.part(PartValues())
        self.error_bounds = self.part(PartValues())
        self.counts = self.part(PartValues())

    cdef int find_support(self) except -1 nogil:
        """Set `log_weights` and `error_bounds`. It must precede `remove_masks`."""
        cdef double underflow_bound = exp(self.distribution.log_underflow_error) / DBL_EPSILON
        cdef const double* log_weights
        cdef double* bounds
        cdef Py_ssize_t i
        cdef int row
        self.load_log_weights()
        self.best_log_weight = NAN
        self.counts.start(self.distribution.problem)
        self.error_bounds.start(self.distribution.problem)
        self.distribution.bound_marginal_errors(self.error_bounds)
        for row in range(self.log_weights.node_count):
            log_weights = get_row(self.log_weights, row)
            bounds = get_row(self.error_bounds, row)
            for i in range(get_row_length(self.log_weights, row)):
                bounds[i] = bounds[i] + underflow_bound if log_weights[i] > -INFINITY else 0
        return 0

    cdef int load_log_weights(self) except -1 nogil:
        """Load `log_weights` relative to each word's best arc, with -inf for parts of negligible probability."""
        cdef int node_count = self.distribution.node_count
        cdef double* values
        cdef double offset
        cdef Py_ssize_t i
        cdef int row
        self.log_weights.load(self.distribution.effective_problem)
        # An upper bound on how far a tree's other parts can raise it above the log partition.
        cdef double deficit = self.distribution.search.magnitude
        if self.distribution.semiring != LOG_SUM:
            deficit = max(-self.distribution.log_total, 0.0)
        deficit += node_count * max(largest(get_row(self.log_weights, 0), self.log_weights.sibling_count), 0.0)
        cdef double cutoff = -(deficit + SUPPORT_LOG_RANGE + bound_log_tree_count(node_count))
        for row in range(node_count):
            values = get_row(self.log_weights, row)
            offset = largest(values, node_count) if row else 0
            for i in range(get_row_length(self.log_weights, row)):
                values[i] = values[i] - offset if values[i] - offset > cutoff else -INFINITY
        return 0

    cdef int remove_masks(self) except -1 nogil:
        """Rewrite both sets of scores, and set `scale` and `terms`. Return a ForbiddenMass.

        Unless that is NEGLIGIBLE_MASS, the scores are left unusable.
        """
        cdef double mask = self.restrict_to_support()
        cdef int mass = self.remove_forbidden_parts()
        self.term_count = 0
        self.scale = 1
        if mass != NEGLIGIBLE_MASS:
            return mass
        if mask > MAX_UNSCALED_SCORE:
            self.scale = OVERFLOW_SCALE
            self.first_scores.multiply(self.scale)
            self.second_scores.multiply(self.scale)
            mask *= self.scale
        for _ in range(<int>MAX_MASK_LEVELS):
            if mask <= LARGE_MAGNITUDE * self.scale:
                break
            self.remove_level(mask)
            mask = self.find_largest_below(mask / 2)
        return NEGLIGIBLE_MASS

    cdef double restrict_to_support(self) noexcept nogil:
        """Zero the scores outside the support. Return the largest finite magnitude that remains."""
        cdef const double* log_weights
        cdef double* first
        cdef double* second
        cdef Py_ssize_t i
        cdef int row
        for row in range(self.log_weights.node_count):
            log_weights = get_row(self.log_weights, row)
            first = get_row(self.first_scores, row)
            second = get_row(self.second_scores, row)
            for i in range(get_row_length(self.log_weights, row)):
                first[i] = first[i] if log_weights[i] > -INFINITY else 0
                second[i] = second[i] if log_weights[i] > -INFINITY else 0
        return self.find_largest_below(INFINITY)

    cdef double find_largest_below(self, double limit) noexcept nogil:
        """Return the largest magnitude below `limit` in either set of scores."""
        cdef double result = 0
        cdef const double* first
        cdef const double* second
        cdef Py_ssize_t i
        cdef int row
        for row in range(self.log_weights.node_count):
            first = get_row(self.first_scores, row)
            second = get_row(self.second_scores, row)
            for i in range(get_row_length(self.log_weights, row)):
                if result < fabs(first[i]) < limit:
                    result = fabs(first[i])
                if result < fabs(second[i]) < limit:
                    result = fabs(second[i])
        return result

    cdef int remove_forbidden_parts(self) except -1 nogil:
        """Replace each -inf in `second_scores` by 0. Return a ForbiddenMass."""
        cdef bint has_forbidden_part = False
        cdef const double* marginals
        cdef const double* bounds
        cdef double* scores
        cdef double* counts
        cdef double count
        cdef Py_ssize_t i
        cdef int row
        for row in range(self.counts.node_count):
            marginals = get_row(self.distribution.marginals, row)
            bounds = get_row(self.error_bounds, row)
            scores = get_row(self.second_scores, row)
            counts = get_row(self.counts, row)
            for i in range(get_row_length(self.counts, row)):
                counts[i] = scores[i] == -INFINITY
                if not counts[i]:
                    continue
                if marginals[i] > MIN_RELIABLE_FRACTION * bounds[i]:
                    return POSITIVE_MASS
                has_forbidden_part = True
                scores[i] = 0
        if not has_forbidden_part:
            return NEGLIGIBLE_MASS
        if not self.has_constant_count(FORBIDDEN_LOG_RANGE, &count):
            return UNKNOWN_MASS
        return POSITIVE_MASS if count else NEGLIGIBLE_MASS

    cdef int remove_level(self, double mask) except -1 nogil:
        """Subtract ±`mask` from the scores of that magnitude, if their count is the same in all probable trees."""
        cdef const double* first
        cdef const double* second
        cdef double* counts
        cdef bint is_shared = True
        cdef double count = 0
        cdef Py_ssize_t i
        cdef int row
        for row in range(self.counts.node_count):
            first = get_row(self.first_scores, row)
            second = get_row(self.second_scores, row)
            counts = get_row(self.counts, row)
            for i in range(get_row_length(self.counts, row)):
                counts[i] = get_coefficient(first[i], mask) - get_coefficient(second[i], mask)
                is_shared &= counts[i] == 0
        if not is_shared and not self.has_constant_count(log(mask) - log(self.scale) + LEVEL_LOG_TOLERANCE, &count):
            return 0
        subtract_level(self.first_scores, mask)
        subtract_level(self.second_scores, mask)
        cdef double high_bits = truncate_mantissa(mask)
        self.terms[self.term_count] = count * high_bits
        self.terms[self.term_count + 1] = count * (mask - high_bits)
        self.term_count += 2
        return 0

    cdef int has_constant_count(self, double log_tolerance, double* count) except -1 nogil:
        """Test whether all trees, but for a probability of exp(-`log_tolerance`), have one total of `counts`.

        The best tree's score is convex in the tilt. It is linear on [-tilt, tilt] only if every tree with another
        total is worse than the best by `tilt` or more. The slope is then that total, and is written to `count`.
        """
        cdef double tilt = log_tolerance + bound_log_tree_count(self.distribution.node_count)
        cdef double raised, lowered
        if isnan(self.best_log_weight):
            self.maximize_tilted(0, &self.best_log_weight)
        self.maximize_tilted(tilt, &raised)
        self.maximize_tilted(-tilt, &lowered)
        count[0] = rint((raised - lowered) / (2 * tilt))
        return raised + lowered - 2 * self.best_log_weight < 1

    cdef int maximize_tilted(self, double tilt, double* best_total) except -1 nogil:
        """Write the best tree's score under `log_weights` + `tilt` * `counts` to `best_total`."""
        cdef const double* log_weights
        cdef const double* counts
        cdef double* tilted
        cdef Py_ssize_t i
        cdef int row
        self.maximizer.start(self.distribution.problem)
        self.maximizer.weights.start(self.distribution.problem)
        for row in range(self.counts.node_count):
            log_weights = get_row(self.log_weights, row)
            counts = get_row(self.counts, row)
            tilted = get_row(self.maximizer.weights, row)
            for i in range(get_row_length(self.counts, row)):
                tilted[i] = log_weights[i] + tilt * counts[i]
            poll_interrupt(&self.operation_count, 4 * get_row_length(self.counts, row))
        return self.maximizer.maximize(best_total)
