"""The base class of all decoders, which keeps a float64 algorithm correct for scores of any magnitude.

An algorithm's rounding error is proportional to its trees' regret (their loss against each word's best score) and to
those best scores. If both are of ordinary magnitude, the result is accepted, whatever masks it avoided. Otherwise the
algorithm runs again on compressed scores.
"""
from libc.math cimport INFINITY, fabs, log

from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.core.problem cimport NO_TREE, PRECISION_LOSS, SOLVED
from mst_fast._kernels.core.workspace cimport reserve
from mst_fast._kernels.precision.factors cimport factor_count, get_factor_score, get_max_option_count, load_options
from mst_fast._kernels.precision.exact_sum cimport LARGE_MAGNITUDE
from mst_fast._kernels.simd.matrix cimport cell

cdef double LARGE_MAGNITUDE_FOR_SUMS = 4096  # lower, because entropy multiplies the marginals' error by the scores
cdef double MAX_DYNAMIC_RANGE = 2.0 ** 32  # maximum ratio of magnitude to scores: the error is then 1e-6 of them
cdef double MAX_EXACT_INTEGER = 2.0 ** 52  # integers below this add exactly
cdef double RELATIVE_ERROR = 2.0 ** -46  # loose bound on a tree score's error, relative to the magnitude
cdef double NEAR_OVERFLOW = 1e300
cdef double UNDERFLOW = 750  # exp(-UNDERFLOW) is zero
cdef Trees NO_TREES = Trees(NULL, 0)


cdef inline double get_magnitude_limit(bint for_sums) noexcept nogil:
    return LARGE_MAGNITUDE_FOR_SUMS if for_sums else <double>LARGE_MAGNITUDE


cdef class Search(Workspace):
    def __cinit__(self):
        self.greedy_pass = self.part(GreedyPass())
        self.compressor = self.part(ScoreCompressor())
        self.trees.count = self.wanted = 1

    cdef int search(self) except -1 nogil:
        """Run the decoding algorithm after the greedy pass, fill `trees` and return a Status."""
        with gil:
            raise NotImplementedError

    cdef int attempt(self, const Problem* problem) except -1 nogil:
        """Solve `problem` in float64 without compression, and return a Status.

        The trees are always valid, but an overflow may cause a false NO_TREE.
        """
        cdef int status = self.greedy_pass.run(problem)
        self.problem = problem
        self.is_greedy_solution = True
        if status != SOLVED or (self.accepts_greedy_tree and self.greedy_pass.write_if_tree(problem, self.trees.heads)):
            return status
        return self.resume(problem)

    cdef int resume(self, const Problem* problem) except -1 nogil:
        """Continue `attempt` after the greedy pass has run on `problem`, and return a Status."""
        self.problem = problem
        self.size = problem.scores.rows
        self.is_greedy_solution = False
        reserve(self, self.size)
        return self.search()

    cdef int ensure_precision(self, int status, bint for_sums) except -1 nogil:
        """Check the precision of an `attempt` that returned `status`, and solve compressed scores if necessary.

        If `for_sums` is true, also leave `problem` such that sums over its trees are accurate. Return the final Status.
        """
        self.magnitude = 0
        if self.is_greedy_solution:
            return status
        if status == SOLVED:
            self.compute_magnitude()
            if self.magnitude <= get_magnitude_limit(for_sums):
                return SOLVED
        elif status == NO_TREE and not self.is_near_overflow():
            return NO_TREE
        return self.compress_and_solve(status, for_sums)

    cdef int compress_and_solve(self, int status, bint for_sums) except -1 nogil:
        """Compress the scores and solve again, unless the attempt's result is precise enough. Return a Status."""
        # There are fewer than size ** size trees, so those that lose by this margin have zero total probability.
        cdef double margin = UNDERFLOW + self.size * log(self.size) if for_sums else 0
        cdef bint has_trees = status == SOLVED
        status = self.compressor.summarize_factors(self.problem, &self.greedy_pass.best_score[0])
        if status != SOLVED:
            return status
        self.compressor.plan_levels(
            self.trees if has_trees else NO_TREES, self.magnitude if has_trees else INFINITY, margin
        )
        if has_trees and not self.compressor.level_count and self.magnitude <= MAX_DYNAMIC_RANGE:
            return SOLVED

        status = self.solve_compressed(for_sums, margin)
        if status == PRECISION_LOSS and self.compressor.level_count:  # a few large ordinary scores can resemble masks
            self.compressor.drop_levels()
            status = self.solve_compressed(for_sums, margin)
        return status

    cdef int solve_compressed(self, bint for_sums, double margin) except -1 nogil:
        """Solve the compressed problem, and return a Status.

        First use surrogate scores that are valid for any trees. If those are large, use smaller ones that are valid for
        the best trees.
        """
        cdef int iteration, status
        for iteration in range(2):
            self.compressor.compute_surrogates(self.trees if iteration else NO_TREES)
            self.compressor.write_compressed()
            status = self.attempt(&self.compressor.compressed)
            if status != SOLVED:
                return status
            self.compute_magnitude()
            if not self.compressor.level_count or self.magnitude <= get_magnitude_limit(for_sums):
                break
            if self.magnitude * RELATIVE_ERROR > self.compressor.min_unit / 64:
                return PRECISION_LOSS  # even the digits are uncertain
        if self.is_precise(for_sums) or (
            self.wanted == 1 and self.certify_margin(self.magnitude * RELATIVE_ERROR + margin)
        ):
            return SOLVED
        return PRECISION_LOSS

    cdef int is_precise(self, bint for_sums) except -1 nogil:
        """Return whether the rounding error is small relative to 1 or, unless `for_sums`, to the smallest scores."""
        if for_sums:
            return self.magnitude <= MAX_DYNAMIC_RANGE and self.compressor.scale == 1
        return (
            self.magnitude <= MAX_DYNAMIC_RANGE * self.compressor.scale
            or (self.magnitude <= MAX_EXACT_INTEGER and self.compressor.is_integral)
            or self.magnitude <= MAX_DYNAMIC_RANGE * self.compressor.compute_finest_scale()
        )

    cdef void compute_magnitude(self) noexcept nogil:
        """Set `magnitude` from the last tree, which has the largest regret."""
        cdef const int64_t* heads = self.trees.heads + (self.trees.count - 1) * self.problem.scores.rows
        cdef int size = self.problem.scores.rows
        cdef double largest = 0
        cdef double total = 0
        cdef int word, factor
        for word in range(1, size):
            largest = max(largest, fabs(self.greedy_pass.best_score[word]))
            total += self.greedy_pass.best_score[word] - cell(&self.problem.scores, word, heads[word])
        for factor in range(size - 1, factor_count(self.problem)):
            total += fabs(get_factor_score(self.problem, factor, heads))
        if self.problem.is_compressed:
            total += self.compressor.sibling_max_sum
        self.magnitude = largest + total

    cdef int is_near_overflow(self) except -1 nogil:
        """Return whether a sum of scores might overflow, and so be mistaken for a forbidden arc."""
        reserve(self.compressor.options, get_max_option_count(self.problem))
        cdef double* scores = &self.compressor.options.cells[0]
        cdef bint result = False
        cdef Py_ssize_t option, count
        cdef int factor
        for factor in range(factor_count(self.problem)):
            count = load_options(self.problem, factor, scores)
            for option in range(count):
                result |= (fabs(scores[option]) > NEAR_OVERFLOW) & (scores[option] > -INFINITY)
            poll_interrupt(&self.work, count)
        return result

    cdef int certify_margin(self, double margin) except -1 nogil:
        """Return whether the best tree remains best when `margin` is subtracted from each of its arcs.

        If so, forbid all other arcs of the compressed problem.
        """
        cdef int64_t* best_heads = &self.compressor.best_tree[0]
        cdef int size = self.problem.scores.rows
        cdef int word, head
        for word in range(1, size):
            best_heads[word] = self.trees.heads[word]
            self.compressor.get_arc_row(word)[self.trees.heads[word]] -= margin
        if self.attempt(&self.compressor.compressed) != SOLVED:
            return False
        for word in range(1, size):
            if self.trees.heads[word] != best_heads[word]:
                return False
            for head in range(size):
                self.compressor.get_arc_row(word)[head] = 0 if head == best_heads[word] else -INFINITY
        self.compressor.clear_siblings()
        self.magnitude = 0
        return True
