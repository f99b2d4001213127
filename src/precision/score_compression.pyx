"""Replace large-magnitude scores by the smallest surrogate scores that preserve the order of the relevant trees.

The scores form a few classes: the ordinary scores, and those near each mask. A score is its class's centre plus an
offset, and frank_tardos.pyx splits the centres into digits and residuals. The offset plus the residual is the score's
fine part, which is preserved. Each level of digits gets a unit just large enough to dominate all lower levels.

Invariant: two trees that tie on all digits differ by the same amount as before. Otherwise the better tree is still
better, by more than `margin`.
"""
import numpy as np

cimport cython
from libc.math cimport INFINITY, ceil, fabs, floor, frexp, ldexp
from libc.string cimport memset

from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.core.problem cimport BAD_SIBLING, SOLVED, make_problem
from mst_fast._kernels.core.workspace cimport reserve
from mst_fast._kernels.precision.factors cimport (
    factor_count, get_factor_score, get_max_option_count, is_head_factor, load_options,
)
from mst_fast._kernels.precision.frank_tardos cimport compute_levels
from mst_fast._kernels.simd.dispatch cimport loops
from mst_fast._kernels.simd.loops cimport get_padded_length
from mst_fast._kernels.simd.matrix cimport Matrix, make_double_matrix

cdef double INITIAL_RADIUS = 1024
cdef double MIN_COMPRESSION_RATIO = 4096  # classes must be at least this many times narrower than the scores
cdef double MAX_FINE_PART = 1e250  # leaves exponent range for the units above it
cdef double MAX_UNSCALED = 1e299
cdef double SCALE_DOWN = 2.0 ** -32


@cython.final
cdef class DoubleBuffer(Workspace):
    cdef int allocate(self, Py_ssize_t size) except -1:
        self.cells = self.scratch(get_padded_length(size), "d")
        return 0


cdef inline int find_class(ScoreCompressor self, double score) noexcept nogil:
    """Return the index of the first class that contains `score`, or `class_count` if none does."""
    cdef int class_index = 0
    while class_index < self.class_count and not fabs(score - self.centres[class_index]) <= self.radius:
        class_index += 1
    return class_index


cdef inline bint is_relevant(const FactorSummary* factor, double score) noexcept nogil:
    return score >= factor.threshold and score > -INFINITY


cdef inline double get_max_score(
    const FactorSummary* factor, const double* class_scores, int class_count
) noexcept nogil:
    """Return the maximum over the factor's options of offset + class_scores[class]."""
    cdef double max_offset = -INFINITY
    cdef int class_index
    for class_index in range(class_count):
        max_offset = max(max_offset, factor.max_offset[class_index] + class_scores[class_index])
    return max_offset


cdef inline double round_up_coarsely(double value) noexcept nogil:
    """Return a value above `value` with few significant bits, so that its multiples add exactly."""
    cdef int exponent
    cdef double fraction = frexp(value, &exponent)
    cdef double rounded = ldexp(floor(32 * fraction) + 1, exponent - 5)
    return ceil(rounded) if value == 0 or value > 1 else rounded


@cython.final
cdef class ScoreCompressor(Workspace):
    def __cinit__(self):
        self.options = self.part(DoubleBuffer())
        self.storage = self.part(DoubleBuffer())

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.best_tree = self.scratch(size, np.int64)
        self.factors = <FactorSummary*>self.memory(2 * size * sizeof(FactorSummary))
        return 0

    cdef int summarize_factors(self, const Problem* problem, const double* best_scores) except -1 nogil:
        """Start on `problem`: record each factor's best score, given each word's in `best_scores`. Return a Status."""
        cdef int factor, best_option
        cdef Matrix options
        reserve(self, problem.scores.rows)
        reserve(self.options, get_max_option_count(problem))
        self.original = problem
        self.factor_count = factor_count(problem)
        self.sibling_max_sum = 0
        for factor in range(self.factor_count):
            if is_head_factor(problem, factor):
                self.factors[factor].max_score = best_scores[factor + 1]
                continue
            options = make_double_matrix(&self.options.cells[0], 1, 0, 0)
            options.columns = load_options(problem, factor, &self.options.cells[0])
            loops.row_maxima(&options, -1, 0, &self.factors[factor].max_score, &best_option)
            if self.factors[factor].max_score == INFINITY:
                return BAD_SIBLING
            self.sibling_max_sum += self.factors[factor].max_score
            poll_interrupt(&self.work, 2 * options.columns)
        return SOLVED

    cdef int plan_levels(self, Trees reference_trees, double magnitude, double margin) except -1 nogil:
        """Compute the pruning thresholds, the score classes and the digit levels.

        `reference_trees` holds the requested number of trees, of any quality, or none; their regret bounds that of the
        best trees. `magnitude` limits the class radius.
        """
        cdef double max_regret = 0 if reference_trees.count else INFINITY
        cdef double total, gap
        cdef Py_ssize_t tree
        cdef int factor
        for tree in range(reference_trees.count):
            total = 0
            for factor in range(self.factor_count):
                total += self.factors[factor].max_score - get_factor_score(
                    self.original, factor, reference_trees.heads + tree * self.original.scores.rows
                )
            max_regret = max(max_regret, total)
        for factor in range(self.factor_count):
            self.factors[factor].threshold = self.factors[factor].max_score - (max_regret + margin) * 1.000001
        self.margin = margin
        self.may_overflow = not max_regret + self.sibling_max_sum < MAX_UNSCALED
        self.scale = 1

        self.radius = INITIAL_RADIUS
        gap = self.classify_scores()
        while gap:
            self.radius = max(16 * self.radius, gap)
            if self.radius > min(magnitude / MIN_COMPRESSION_RATIO, MAX_FINE_PART):
                break
            gap = self.classify_scores()
        if gap or not self.find_levels():
            self.drop_levels()
        return 0

    cdef void drop_levels(self) noexcept nogil:
        """Discard the levels, and treat all scores as ordinary."""
        self.radius = INFINITY
        self.class_count = 1
        self.level_count = 0
        self.residuals[0] = 0
        self.scale = SCALE_DOWN if self.may_overflow else 1

    cdef double classify_scores(self) except -1 nogil:
        """Assign the relevant options to classes of the current `radius`.

        Return 0, or, if more than MAX_CLASSES are needed, the smallest gap between centres.
        """
        cdef double* scores = &self.options.cells[0]
        cdef double min_gap = INFINITY
        cdef double offset
        cdef FactorSummary* summary
        cdef Py_ssize_t option, count
        cdef int factor, class_index, other
        self.centres[0] = 0
        self.class_count = 1
        for factor in range(self.factor_count):
            summary = &self.factors[factor]
            for class_index in range(<int>MAX_CLASSES):
                summary.min_offset[class_index] = INFINITY
                summary.max_offset[class_index] = -INFINITY
            count = load_options(self.original, factor, scores)
            for option in range(count):
                # The no-sibling option cannot be pruned.
                if not is_relevant(summary, scores[option]) and (option or is_head_factor(self.original, factor)):
                    continue
                class_index = find_class(self, scores[option])
                if class_index == self.class_count:
                    for other in range(class_index):
                        min_gap = min(min_gap, fabs(scores[option] - self.centres[other]))
                    if class_index == MAX_CLASSES:
                        return min_gap
                    self.centres[class_index] = scores[option]
                    self.class_count += 1
                offset = scores[option] - self.centres[class_index]
                summary.min_offset[class_index] = min(summary.min_offset[class_index], offset)
                summary.max_offset[class_index] = max(summary.max_offset[class_index], offset)
            poll_interrupt(&self.work, 8 * count)
        return 0

    cdef int find_levels(self) except -1 nogil:
        """Split the class centres into `digits` and `residuals`, and return whether there are usable levels."""
        cdef double largest = 0
        cdef double slack
        cdef int class_index, level
        for class_index in range(self.class_count):
            self.residuals[class_index] = 0
            largest = max(largest, fabs(self.centres[class_index]))
        slack = self.compute_score_range(self.residuals) + self.margin
        if not slack < largest < INFINITY:
            return False
        with gil:
            centres = tuple([self.centres[class_index] for class_index in range(self.class_count)])
            levels, residuals = compute_levels(centres, self.factor_count, slack)
            self.level_count = len(levels)
            for class_index in range(self.class_count):
                self.residuals[class_index] = residuals[class_index]
                for level in range(self.level_count):
                    self.digits[level][class_index] = levels[self.level_count - 1 - level][class_index]
        return self.level_count > 0 and self.compute_score_range(self.residuals) < MAX_FINE_PART

    cdef void compute_surrogates(self, Trees best) noexcept nogil:
        """Choose each level's unit, and compute the classes' surrogate scores.

        If `best` is empty, a unit exceeds all that any tree can gain on the lower levels. Given the best trees, it need
        only exceed their regret on the lower levels, which is far smaller.
        """
        cdef double[MAX_CLASSES] lower_scores
        cdef double unit
        cdef int level, class_index
        for class_index in range(self.class_count):
            self.surrogates[class_index] = 0
        self.min_unit = INFINITY
        for level in range(self.level_count):
            if best.count:
                self.align_surrogates(self.digits[level])
            for class_index in range(self.class_count):
                lower_scores[class_index] = self.surrogates[class_index] + self.residuals[class_index]
            unit = self.compute_regret(best, lower_scores) if best.count else self.compute_score_range(lower_scores)
            unit = round_up_coarsely(1.03 * unit + self.margin)  # 3% exceeds any rounding error
            self.min_unit = min(self.min_unit, unit)
            for class_index in range(self.class_count):
                self.surrogates[class_index] += unit * self.digits[level][class_index]

    cdef void align_surrogates(self, const double* digits) noexcept nogil:
        """Add a multiple of `digits` to the surrogates, so that no class with a lower digit leads on the lower levels.

        Any such lead would count as regret.
        """
        cdef double slope = 0
        cdef double score_delta
        cdef int better, worse
        for better in range(self.class_count):
            for worse in range(self.class_count):
                if digits[better] > digits[worse]:
                    score_delta = (self.surrogates[worse] + self.residuals[worse]) - (
                        self.surrogates[better] + self.residuals[better]
                    )
                    slope = max(slope, score_delta / (digits[better] - digits[worse]))
        for better in range(self.class_count):
            self.surrogates[better] += ceil(slope) * digits[better]

    cdef double compute_score_range(self, const double* class_scores) noexcept nogil:
        """Return a bound on the score difference of two trees, if an option scores offset + class_scores[class]."""
        cdef double total = 0
        cdef double min_offset
        cdef int factor, class_index
        for factor in range(self.factor_count):
            min_offset = INFINITY
            for class_index in range(self.class_count):
                min_offset = min(min_offset, self.factors[factor].min_offset[class_index] + class_scores[class_index])
            total += max(0.0, get_max_score(&self.factors[factor], class_scores, self.class_count) - min_offset)
        return total

    cdef double compute_regret(self, Trees trees, const double* class_scores) noexcept nogil:
        """Return the maximum loss of `trees` against the best options, if an option scores offset +
        class_scores[class].
        """
        cdef double worst = 0
        cdef double total, score
        cdef Py_ssize_t tree
        cdef int factor, class_index
        for tree in range(trees.count):
            total = 0
            for factor in range(self.factor_count):
                score = get_factor_score(self.original, factor, trees.heads + tree * self.original.scores.rows)
                class_index = find_class(self, score) % self.class_count  # in range, barring a data race
                total += get_max_score(&self.factors[factor], class_scores, self.class_count)
                total -= score - self.centres[class_index] + class_scores[class_index]
            worst = max(worst, total)
        return worst

    cdef int write_compressed(self) except -1 nogil:
        """Build `compressed`: the arc matrix, followed by one plane of sibling scores per word."""
        cdef Py_ssize_t size = self.original.scores.rows
        cdef Py_ssize_t plane = size * size
        cdef int factor, class_index
        reserve(self.storage, plane * (size if self.original.siblings else 1))
        cdef double* cells = &self.storage.cells[0]
        self.compressed = make_problem(make_double_matrix(cells, size, size, size), self.original.single_root)
        self.compressed.is_compressed = True
        if self.original.siblings:
            # The arcs occupy the root's sibling plane, which is never read.
            self.compressed_siblings.cells = <const char*>cells
            self.compressed_siblings.strides = [plane * sizeof(double), size * sizeof(double), sizeof(double)]
            self.compressed_siblings.depth = size
            self.compressed_siblings.is_double = True
            self.compressed.siblings = &self.compressed_siblings
        self.is_integral = self.scale == 1
        for class_index in range(self.class_count):
            self.is_integral &= self.surrogates[class_index] == floor(self.surrogates[class_index])
        self.sibling_max_sum = 0
        for factor in range(self.factor_count):
            if is_head_factor(self.original, factor):
                self.write_factor(factor, self.get_arc_row(factor + 1))
                poll_interrupt(&self.work, 8 * size)
            else:
                self.write_factor(factor, cells + (factor + 2 - size) * plane)
                poll_interrupt(&self.work, 8 * plane)
        return 0

    cdef void write_factor(self, int factor, double* out) noexcept nogil:
        """Write one factor's compressed scores to `out`: arcs relative to the best arc, siblings to no sibling."""
        cdef double* scores = &self.options.cells[0]
        cdef const FactorSummary* summary = &self.factors[factor]
        cdef Py_ssize_t count = load_options(self.original, factor, scores)
        cdef double origin = summary.max_score if is_head_factor(self.original, factor) else 0
        cdef double origin_surrogate = self.surrogates[find_class(self, origin) % self.class_count]
        cdef double origin_fine = self.get_fine_part(origin)
        cdef double max_offset = 0
        cdef double fine
        cdef Py_ssize_t option
        cdef int class_index
        for option in range(count):
            class_index = find_class(self, scores[option])
            if not is_relevant(summary, scores[option]) or class_index == self.class_count:
                out[option] = -INFINITY
                continue
            fine = (scores[option] - self.centres[class_index] + self.residuals[class_index]) * self.scale
            self.is_integral = self.is_integral and fine == floor(fine)
            out[option] = (self.surrogates[class_index] - origin_surrogate) + (fine - origin_fine)
            max_offset = max(max_offset, out[option])
        self.sibling_max_sum += max_offset

    cdef void clear_siblings(self) noexcept nogil:
        """Set the sibling scores of `compressed`, if it has any, to zero."""
        cdef Py_ssize_t size = self.original.scores.rows
        if self.original.siblings:
            memset(&self.storage.cells[size * size], 0, (size - 1) * size * size * sizeof(double))

    cdef double get_fine_part(self, double score) noexcept nogil:
        """Return the preserved part of a relevant original `score`: its offset plus its class's residual, scaled."""
        cdef int class_index = find_class(self, score) % self.class_count
        return (score - self.centres[class_index] + self.residuals[class_index]) * self.scale

    cdef double compute_finest_scale(self) except -1 nogil:
        """Return the smallest magnitude that bounds two distinct fine parts of relevant options, or 0 if none differ.
        """
        cdef double* scores = &self.options.cells[0]
        cdef double smallest = INFINITY  # in magnitude
        cdef double second_magnitude = INFINITY
        cdef double fine
        cdef Py_ssize_t option, count
        cdef int factor
        for factor in range(self.factor_count):
            count = load_options(self.original, factor, scores)
            for option in range(count):
                fine = self.get_fine_part(scores[option])
                if is_relevant(&self.factors[factor], scores[option]) and fine != smallest:
                    second_magnitude = min(second_magnitude, max(fabs(fine), fabs(smallest)))
                    smallest = fine if fabs(fine) < fabs(smallest) else smallest
            poll_interrupt(&self.work, 8 * count)
        return second_magnitude if second_magnitude < INFINITY else 0

    cdef double* get_arc_row(self, int word) noexcept nogil:
        """Return the row of `compressed` that holds the arc scores of `word`."""
        return &self.storage.cells[word * self.original.scores.rows]
