"""Correctly rounded float64 sums of scores."""
from math import fsum

from libc.math cimport NAN

cdef double OVERFLOW_SCALE = 2.0 ** 32


cdef double sum_list_exactly(list terms) except? -1:
    try:
        return fsum(terms)
    except ValueError:  # infinities of both signs
        return NAN
    except OverflowError:  # possibly only in a partial sum
        return fsum([term / OVERFLOW_SCALE for term in terms]) * OVERFLOW_SCALE


cdef double sum_tree_exactly(const Matrix* scores, const int64_t* heads, double extra) except? -1 with gil:
    """Return the correctly rounded sum of the arc scores of `heads` and `extra`."""
    cdef Py_ssize_t word
    terms = [cell(scores, word, heads[word]) for word in range(1, scores.rows)]
    terms.append(extra)
    return sum_list_exactly(terms)


cdef double sum_compensated(const double* terms, Py_ssize_t count) except? -1 nogil:
    """Return the compensated sum of `terms`, correctly rounded if a term exceeds `LARGE_MAGNITUDE`."""
    cdef double total = 0
    cdef double compensation = 0
    cdef bint is_ordinary = True
    cdef Py_ssize_t i
    for i in range(count):
        compensation += compute_sum_error(total, terms[i])
        total += terms[i]
        is_ordinary &= fabs(terms[i]) <= LARGE_MAGNITUDE
    return total + compensation if is_ordinary else sum_exactly(terms, count)


cdef double sum_exactly(const double* terms, Py_ssize_t count) except? -1 with gil:
    cdef Py_ssize_t i
    return sum_list_exactly([terms[i] for i in range(count)])
