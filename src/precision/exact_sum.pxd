from libc.math cimport fabs
from libc.stdint cimport int64_t

from mst_fast._kernels.simd.matrix cimport Matrix, cell


cdef enum:
    # Below this magnitude, float64 resolves scores to about 1e-10, the precision that ordinary input gets.
    LARGE_MAGNITUDE = 1 << 20


cdef double sum_tree_exactly(const Matrix* scores, const int64_t* heads, double extra) except? -1 with gil
cdef double sum_compensated(const double* terms, Py_ssize_t count) except? -1 nogil
cdef double sum_exactly(const double* terms, Py_ssize_t count) except? -1 with gil


cdef inline double compute_sum_error(double a, double b) noexcept nogil:
    """Return the exact rounding error of `a + b` (Knuth's two-sum)."""
    cdef double b_virtual = (a + b) - a
    return (a - ((a + b) - b_virtual)) + (b - b_virtual)


cdef inline double compute_tree_score(const Matrix* scores, const int64_t* heads, double extra) except? -1 nogil:
    """Return the arc scores of `heads` plus `extra`, correctly rounded if an arc exceeds `LARGE_MAGNITUDE`."""
    cdef double total = 0
    cdef double max_magnitude = 0
    cdef double score
    cdef Py_ssize_t word
    for word in range(1, scores.rows):
        score = cell(scores, word, heads[word])
        total += score
        max_magnitude = max(max_magnitude, fabs(score))
    return sum_tree_exactly(scores, heads, extra) if max_magnitude > LARGE_MAGNITUDE else total + extra
