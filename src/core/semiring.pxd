# Scalar arithmetic on weights in linear space (SUM_PRODUCT) or log space (LOG_SUM and MAX_PLUS).
from libc.math cimport INFINITY, exp, log

from mst_fast._kernels.simd.loops cimport MAX_PLUS, SUM_PRODUCT, Semiring


cdef inline double zero(Semiring semiring) noexcept nogil:
    return 0 if semiring == SUM_PRODUCT else -INFINITY


cdef inline double one(Semiring semiring) noexcept nogil:
    return 1 if semiring == SUM_PRODUCT else 0


cdef inline double times(Semiring semiring, double a, double b) noexcept nogil:
    return a * b if semiring == SUM_PRODUCT else a + b


cdef inline double inverse(Semiring semiring, double a) noexcept nogil:
    return 1 / a if semiring == SUM_PRODUCT else -a


cdef inline double plain(Semiring semiring, double a) noexcept nogil:
    """Convert the weight `a` to linear space. Log weights of -700 or less become 0."""
    if semiring == SUM_PRODUCT:
        return a
    return exp(a) if a > -700 else 0


cdef inline double logarithm(Semiring semiring, double a) noexcept nogil:
    return log(a) if semiring == SUM_PRODUCT else a


cdef inline double score_to_weight(Semiring semiring, double score) noexcept nogil:
    """Convert a log-space `score` to a weight in `semiring`."""
    return exp(score) if semiring == SUM_PRODUCT else score


cdef inline double add_linear(Semiring semiring, double a, double addend) noexcept nogil:
    """Return the weight `a` plus a small linear-space `addend` of either sign.

    A negative sum is rounding error, and is clamped to zero.
    """
    if semiring == SUM_PRODUCT:
        return a + addend if a + addend > 0 else 0
    return a if a > 50 else log(max(plain(semiring, a) + addend, 0.0))


cdef inline double sum_linear(const double* values, Py_ssize_t count) noexcept nogil:
    cdef double a, b, c, d  # four accumulators, to hide the latency of addition
    cdef Py_ssize_t i
    a = b = c = d = 0
    for i in range(0, count - 3, 4):
        a += values[i]
        b += values[i + 1]
        c += values[i + 2]
        d += values[i + 3]
    for i in range(count & -4, count):
        a += values[i]
    return (a + b) + (c + d)


cdef inline double largest(const double* values, Py_ssize_t count) noexcept nogil:
    cdef double maximum = -INFINITY
    cdef Py_ssize_t i
    for i in range(count):
        maximum = values[i] if values[i] > maximum else maximum
    return maximum


cdef inline double semiring_sum(Semiring semiring, const double* values, Py_ssize_t count) noexcept nogil:
    if semiring == SUM_PRODUCT:
        return sum_linear(values, count)
    cdef double maximum = largest(values, count)
    if semiring == MAX_PLUS:
        return maximum
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(count):
        total += plain(semiring, values[i] - maximum)
    return maximum + log(total)


# Accumulates the logarithm of a long product with few calls to `log`.
cdef struct LogProduct:
    double logarithm  # of the earlier factors
    double factor  # the product of the later ones


cdef inline void multiply(LogProduct* product, Semiring semiring, double a) noexcept nogil:
    if semiring != SUM_PRODUCT or not 1e-100 < product.factor * a < 1e100:
        product.logarithm += log(product.factor) + logarithm(semiring, a)
        product.factor = 1
    else:
        product.factor *= a


cdef inline double get_log_product(LogProduct product) noexcept nogil:
    return product.logarithm + log(product.factor)
