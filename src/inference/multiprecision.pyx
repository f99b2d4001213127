"""KL and its gradient in decimal arithmetic, for the sentences on which float64 cannot bound the error.

That happens if a mask's count differs between trees only with a tiny probability: KL then depends on digits of the
marginals that float64 does not have. The weights need only float64's relative accuracy, but sums of them need about
twice as many digits as the largest mask has.

A part is the tuple (dependent, head) or (dependent, head, sibling). Forbidden parts are absent from each dict.
"""
import decimal
import math
from collections import defaultdict
from decimal import Decimal
from functools import partial

import numpy as np

from libc.math cimport INFINITY

from mst_fast._kernels.core.chart cimport (
    COMPLETE_LEFT, COMPLETE_RIGHT, INCOMPLETE_LEFT, INCOMPLETE_RIGHT, SIBLING_SPAN, Span, get_left_subspan,
    get_right_subspan,
)
from mst_fast._kernels.core.interrupts cimport check_interrupt
from mst_fast._kernels.core.problem cimport Array3D, get_array3d_element, load_arcs, make_problem, may_have_sibling
from mst_fast._kernels.core.semiring cimport largest
from mst_fast._kernels.simd.loops cimport get_padded_length
from mst_fast._kernels.simd.matrix cimport make_double_matrix
from mst_fast._kernels.inference.part_arrays cimport get_row, get_row_length

cdef double MIN_LOG_WEIGHT = -1e12  # lower ones are masks that the best tree avoids; compressed scores are far higher
cdef int GUARD_DIGITS = 20
cdef int FLOAT64_DIGITS = 309  # in the integer part of the largest float64
cdef int FORBIDDEN_DIGITS = 300  # forbidden parts make KL infinite if their probability is above 10 ** -300


cdef dict read_scores(const Problem* problem, bint as_log_weights):
    """Return each part's score. With `as_log_weights`, arcs are relative to the dependent's best arc."""
    cdef int node_count = problem.scores.rows
    cdef double[::1] row = np.empty(get_padded_length(node_count))
    cdef double cutoff = MIN_LOG_WEIGHT if as_log_weights else -INFINITY
    cdef double offset
    cdef int word, head, sibling
    scores = {}
    for word in range(1, node_count):
        load_arcs(problem, word, &row[0])
        offset = largest(&row[0], node_count) if as_log_weights else 0
        for head in range(node_count):
            scores[word, head] = row[head] - offset
            if problem.siblings and may_have_sibling(problem, head, word):
                for sibling in range(min(head, word) + 1, max(head, word)):
                    scores[word, head, sibling] = get_array3d_element(problem.siblings, word, head, sibling)
        check_interrupt()
    return {part: Decimal(score) for part, score in scores.items() if score > cutoff}


cdef int write_parts(dict values, const Problem* template, PartValues output) except -1:
    """Store the dict `values`, keyed by part, in `output`, with the shape of `template` and 0 for absent parts."""
    cdef Py_ssize_t node_count = template.scores.rows
    arrays = {2: np.zeros((node_count,) * 2), 3: np.zeros((node_count if template.siblings else 1,) * 3)}
    for part, value in values.items():
        arrays[len(part)][part] = float(value)
    cdef double[:, ::1] arcs = arrays[2]
    cdef double[:, :, ::1] siblings = arrays[3]
    cdef Problem problem = make_problem(make_double_matrix(&arcs[0, 0], node_count, node_count, node_count), False)
    cdef Array3D cube
    cdef Py_ssize_t i
    cdef int row
    if template.siblings:
        cube.cells = <const char*>&siblings[0, 0, 0]
        cube.strides = [siblings.strides[0], siblings.strides[1], siblings.strides[2]]
        cube.depth = node_count
        cube.is_double = True
        problem.siblings = &cube
    output.load(&problem)
    for row in range(node_count):
        for i in range(get_row_length(output, row)):
            if get_row(output, row)[i] == -INFINITY:  # `load` marks the parts that no tree has
                get_row(output, row)[i] = 0
    return 0


def _sum_spanning_trees(node_count: int, single_root: bool, weights: dict) -> tuple:
    """Return the partition function and the marginals. An infinitesimal root weight selects single-root trees."""
    root_factor = Decimal(1).scaleb(decimal.MIN_EMIN // 100 if single_root else 0)
    initial = np.full((node_count, node_count), Decimal(0))
    for arc, weight in weights.items():
        initial[arc] = weight
    initial[:, 0] *= root_factor
    paths = initial.copy()
    pivots = {}
    for k in range(node_count - 1, 0, -1):
        pivots[k] = paths[k, :k].sum()
        paths[k, :k] /= pivots[k]
        paths[:k, :k] += np.outer(paths[:k, k], paths[k, :k])
        check_interrupt()
    gradient = np.full((node_count, node_count), Decimal(0))
    for k in range(1, node_count):
        upper_gradient = paths[:k, k] @ gradient[:k, :k]
        gradient[k, :k] = (upper_gradient + (1 - upper_gradient @ paths[k, :k])) / pivots[k]
        gradient[:k, k] = gradient[:k, :k] @ paths[k, :k]
        check_interrupt()
    return math.prod(pivots.values()) / root_factor, {arc: initial[arc] * gradient[arc] for arc in weights}


cdef inline int pack_span(Span span) noexcept:
    """Return a dict key that cannot equal a part."""
    return span.kind << 24 | span.width << 12 | span.start


cdef inline int pack_ends(int span_type, int first, int second) noexcept:
    return pack_span(Span(span_type, abs(first - second), min(first, second)))


cdef list list_hyperedges(Span span, bint single_root, bint has_siblings):
    """Return the hyperedges of `span`, each as a tuple of the spans and parts whose weights it multiplies."""
    cdef int end = span.start + span.width
    cdef int split, sibling
    if span.kind != INCOMPLETE_RIGHT and span.kind != INCOMPLETE_LEFT:
        return [(
            pack_span(get_left_subspan(span, split)), pack_span(get_right_subspan(span, split))
        ) for split in range(span.width)]
    cdef int head = span.start if span.kind == INCOMPLETE_RIGHT else end
    cdef int word = span.start + end - head
    arc = (word, head)
    if head < word:
        hyperedges = [(arc, pack_ends(COMPLETE_LEFT, head + 1, word))]
    else:
        hyperedges = [(arc, pack_ends(COMPLETE_RIGHT, word, head - 1))]
    if head == 0 and single_root:
        return hyperedges
    for sibling in range(span.start + 1, end):
        factors = (arc, pack_ends(span.kind, head, sibling), pack_ends(SIBLING_SPAN, sibling, word))
        hyperedges.append((*factors, (word, head, sibling)) if has_siblings else factors)
    return hyperedges


def _sum_projective_trees(node_count: int, single_root: bool, has_siblings: bool, weights: dict) -> tuple:
    """Return the partition function and the marginals of projective trees, by inside-outside."""
    cdef Span span
    inside = defaultdict(Decimal, weights)
    for start in range(node_count):
        inside[pack_ends(COMPLETE_RIGHT, start, start)] = inside[pack_ends(COMPLETE_LEFT, start, start)] = Decimal(1)
    spans = [
        Span(span_type, width, start)
        for width in range(1, node_count)
        for span_type in (SIBLING_SPAN, INCOMPLETE_RIGHT, INCOMPLETE_LEFT, COMPLETE_RIGHT, COMPLETE_LEFT)
        for start in range(node_count - width)
    ]
    for span in spans:
        hyperedges = list_hyperedges(span, single_root, has_siblings)
        inside[pack_span(span)] = sum([math.prod(map(inside.__getitem__, factors)) for factors in hyperedges])
        check_interrupt()
    sentence = pack_ends(COMPLETE_RIGHT, 0, node_count - 1)
    marginals = defaultdict(Decimal, {sentence: Decimal(1)})
    for span in reversed(spans):
        if not marginals[pack_span(span)]:
            continue
        outside = marginals[pack_span(span)] / inside[pack_span(span)]
        for factors in list_hyperedges(span, single_root, has_siblings):
            probability = math.prod(map(inside.__getitem__, factors), start=outside)
            for factor in factors:
                marginals[factor] += probability
        check_interrupt()
    return inside[sentence], {part: marginals[part] for part in weights}


def _make_context(digit_count: int) -> object:
    """Return a context that does not depend on the caller's, and in which no weight overflows or underflows."""
    return decimal.Context(
        digit_count, decimal.ROUND_HALF_EVEN, decimal.MIN_EMIN, decimal.MAX_EMAX, clamp=0, flags=[], traps=[]
    )


def _differentiate_divergence(
    sum_trees: object, log_weights: dict, second_scores: dict, second_log_partition_terms: list
) -> tuple:
    """Return KL and its gradient, which is a finite difference of the marginals along the score difference."""
    forbidden_parts = log_weights.keys() - second_scores.keys()
    mask_digits = max([second_scores[part].adjusted() for part in log_weights if part in second_scores] + [0])
    step_digits = 2 * (mask_digits + GUARD_DIGITS)
    weights = {part: log_weight.exp() for part, log_weight in log_weights.items()}
    decimal.getcontext().prec = max(step_digits, FORBIDDEN_DIGITS if forbidden_parts else 0) + GUARD_DIGITS
    partition, marginals = sum_trees(weights)
    if sum([marginals[part] for part in forbidden_parts]) > Decimal(1).scaleb(-FORBIDDEN_DIGITS):
        return INFINITY, {}
    direction = {part: log_weight - second_scores.get(part, 0) for part, log_weight in log_weights.items()}
    value = sum([marginals[part] * direction[part] for part in weights])
    with decimal.localcontext(prec=FLOAT64_DIGITS + GUARD_DIGITS):
        value += sum(map(Decimal, second_log_partition_terms))
    value -= partition.ln(_make_context(2 * GUARD_DIGITS))
    step = Decimal(1).scaleb(-step_digits)
    _, shifted = sum_trees({part: weight * (1 + step * direction[part]) for part, weight in weights.items()})
    return float(value), {part: (shifted[part] - marginals[part]) / step for part in weights}


cdef double compute_divergence(
    Distribution distribution, const Problem* second, const double* terms, Py_ssize_t term_count, PartValues gradient
) except? -1 with gil:
    """Return KL from a prepared `distribution` to `second`, whose log partition is the sum of `terms`."""
    cdef const Problem* first = distribution.effective_problem
    cdef Py_ssize_t i
    assert distribution.node_count < 1 << 12, "pack_span holds positions in 12 bits"
    if distribution.is_projective:
        sum_trees = partial(_sum_projective_trees, distribution.node_count, first.single_root, first.siblings != NULL)
    else:
        sum_trees = partial(_sum_spanning_trees, distribution.node_count, first.single_root)
    with decimal.localcontext(_make_context(GUARD_DIGITS)):
        value, derivatives = _differentiate_divergence(
            sum_trees, read_scores(first, True), read_scores(second, False), [terms[i] for i in range(term_count)]
        )
    write_parts(derivatives, first, gradient)
    return value
