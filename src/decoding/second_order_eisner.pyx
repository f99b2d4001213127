"""Second-order Eisner algorithm with adjacent-sibling scores (McDonald and Pereira 2006), in O(n³).

Only the rule for incomplete spans changes. The dependent is either the head's first child on that side, or follows a
sibling. In that case the span is the sibling's incomplete span plus the sibling span between the two dependents.
"""
cimport cython
from libc.float cimport DBL_MAX

from mst_fast._kernels.core.chart cimport INCOMPLETE_LEFT, SIBLING_SPAN, SplitSelector, entry
from mst_fast._kernels.core.problem cimport (
    BAD_SIBLING, Array3D, Problem, get_array3d_address, get_array3d_element, may_have_sibling,
)
from mst_fast._kernels.core.semiring cimport one, score_to_weight, semiring_sum, times
from mst_fast._kernels.decoders cimport push_span
from mst_fast._kernels.precision.exact_sum cimport LARGE_MAGNITUDE
from mst_fast._kernels.simd.dispatch cimport loops
from mst_fast._kernels.simd.loops cimport Semiring, Terms, get_padded_length
from mst_fast._kernels.simd.matrix cimport get_item_size


cdef enum:
    CACHE_LINE = 64
    MAX_PREFETCH_BYTES = 1 << 24  # about a last-level cache


cdef inline int get_head(Span arc) noexcept nogil:
    return arc.start + arc.width if arc.kind == INCOMPLETE_LEFT else arc.start


cdef inline int get_dependent(Span arc) noexcept nogil:
    return arc.start if arc.kind == INCOMPLETE_LEFT else arc.start + arc.width


cdef inline Span make_span(int kind, int a, int b) noexcept nogil:
    return Span(kind, max(a, b) - min(a, b), min(a, b))


cdef class SiblingRecurrence(Recurrence):
    """Backtracking through a second-order chart, in any semiring. Subclasses fill the chart."""

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.ways = self.scratch(get_padded_length(size), "d")
        return Recurrence.allocate(self, size)

    cdef Terms get_terms(self, Span span) noexcept nogil:
        """Return the terms of `span`. For an incomplete span: no sibling, then each sibling from left to right."""
        if span.kind != INCOMPLETE_RIGHT and span.kind != INCOMPLETE_LEFT:
            return Recurrence.get_terms(self, span)
        cdef Semiring semiring = self.chart.semiring
        cdef int head = get_head(span)
        cdef int dependent = get_dependent(span)
        cdef int count = span.width if may_have_sibling(self.problem, head, dependent) else 1
        cdef int sibling
        cdef double sibling_arc, between, weight
        self.unit = one(semiring)
        self.ways[0] = entry(self.chart, get_first_child_span(span))[0]
        for sibling in range(span.start + 1, span.start + count):
            sibling_arc = entry(self.chart, make_span(span.kind, head, sibling))[0]
            between = entry(self.chart, make_span(SIBLING_SPAN, sibling, dependent))[0]
            weight = score_to_weight(semiring, get_array3d_element(self.problem.siblings, dependent, head, sibling))
            self.ways[sibling - span.start] = times(semiring, times(semiring, sibling_arc, between), weight)
        return Terms(&self.ways[0], &self.unit, 1, 0, count)

    cdef void expand_arc(self, SplitSelector chooser, Span span) noexcept nogil:
        """Select a sibling, or none, for the incomplete `span`, and push the resulting subspans onto the stack."""
        cdef Terms terms = self.get_terms(span)
        cdef int split = chooser.choose(span, &terms, semiring_sum(self.chart.semiring, terms.left, terms.count))
        if split:
            push_span(self, make_span(span.kind, get_head(span), span.start + split))
            push_span(self, make_span(SIBLING_SPAN, span.start + split, get_dependent(span)))
        else:
            push_span(self, get_first_child_span(span))


cdef inline double compute_max_term(ViterbiSiblingRecurrence self, Span arc) noexcept nogil:
    """Return the maximum of the terms of `arc` (see `get_terms`), vectorized. Flag out-of-range sibling scores."""
    cdef const Array3D* siblings = self.problem.siblings
    cdef int head = get_head(arc)
    cdef int dependent = get_dependent(arc)
    cdef int first = arc.start + 1
    cdef int count = arc.width - 1
    cdef double first_child_score = entry(self.chart, get_first_child_span(arc))[0]
    if not count or not may_have_sibling(self.problem, head, dependent):
        return first_child_score
    cdef const char* scores = get_array3d_address(siblings, dependent, head, first)
    cdef bint is_double = siblings.is_double
    cdef int i
    if siblings.strides[2] != get_item_size(is_double):
        for i in range(count):
            self.ways[i] = get_array3d_element(siblings, dependent, head, first + i)
        scores = <const char*>&self.ways[0]
        is_double = True
    cdef double score = loops.best_of_sums(
        &self.incomplete[head, first], &self.between[dependent, first], scores, is_double, self.overflow_scale, count
    )
    self.has_out_of_range |= score != score
    return score if score > first_child_score else first_child_score


@cython.final
cdef class ViterbiSiblingRecurrence(SiblingRecurrence):
    """The second-order recurrence in the max-plus semiring, which reads the sibling scores without a copy."""

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.incomplete, self.between = self.scratch((2, size, get_padded_length(size)), "d")
        return SiblingRecurrence.allocate(self, size)

    cdef int fill(self, const Problem* problem) except -1 nogil:
        self.problem = problem
        # Unlike arc scores, sibling scores are not shifted by their maximum. A large positive one can therefore absorb
        # the others in rounding, even in a suboptimal tree, so it is flagged like NaN.
        self.overflow_scale = 1 if problem.is_compressed else DBL_MAX / <double>LARGE_MAGNITUDE
        self.has_out_of_range = False
        self.prefetch_scores()
        return Recurrence.fill(self, problem)

    cdef void prefetch_scores(self) noexcept nogil:
        """Prefetch the sibling scores sequentially; the chart's strided accesses would load them far more slowly."""
        cdef const Array3D* siblings = self.problem.siblings
        cdef Py_ssize_t plane = (self.chart.size - 1) * siblings.strides[1]
        cdef Py_ssize_t word, line
        cdef char prefetch_sink = 0
        if 0 < siblings.strides[2] < siblings.strides[1] and plane * self.chart.size <= MAX_PREFETCH_BYTES:
            for word in range(1, self.chart.size):
                for line in range(plane // CACHE_LINE):
                    prefetch_sink |= get_array3d_address(siblings, word, 0, 0)[line * CACHE_LINE]
        self.prefetch_sink = prefetch_sink

    cdef void complete_arcs(self, int width, int start, int count) noexcept nogil:
        cdef double* rightward = entry(self.chart, Span(INCOMPLETE_RIGHT, width, 0))
        cdef double* leftward = entry(self.chart, Span(INCOMPLETE_LEFT, width, 0))
        cdef const double* sibling_spans = entry(self.chart, Span(SIBLING_SPAN, width, 0))
        cdef int left, right
        for left in range(start, start + count):
            right = left + width
            rightward[left] += compute_max_term(self, Span(INCOMPLETE_RIGHT, width, left))
            leftward[left] += compute_max_term(self, Span(INCOMPLETE_LEFT, width, left))
            self.incomplete[left, right] = rightward[left]
            self.incomplete[right, left] = leftward[left]
            self.between[left, right] = self.between[right, left] = sibling_spans[left]
        self.work += 8 * width * count


@cython.final
cdef class SiblingEisner(Eisner):
    def __init__(self, SplitSelector chooser=None):
        Eisner.__init__(self, ViterbiSiblingRecurrence(), chooser)

    cdef int fill_chart(self) except -1 nogil:
        """Fill the chart and return a Status.

        An out-of-range sibling score gives BAD_SIBLING. The compressor then distinguishes large scores from invalid
        ones.
        """
        cdef int status = Eisner.fill_chart(self)
        return BAD_SIBLING if (<ViterbiSiblingRecurrence>self.recurrence).has_out_of_range else status
