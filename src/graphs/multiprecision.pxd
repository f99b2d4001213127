# Unsigned integers of any number of 64-bit limbs, lowest first. Callers pass a constant length where speed matters.
from libc.stdint cimport uint64_t


cdef extern from "compiler.h":  # it forces the inlining of `inline` functions
    pass


cdef enum:
    MAX_LIMBS = 36  # fits any float64 as a multiple of the smallest, summed over any graph, plus a heap payload


cdef inline void copy_limbs(uint64_t* destination, const uint64_t* number, int limb_count) noexcept nogil:
    cdef int limb
    for limb in range(limb_count):
        destination[limb] = number[limb]


cdef inline void clear_limbs(uint64_t* number, int limb_count) noexcept nogil:
    cdef int limb
    for limb in range(limb_count):
        number[limb] = 0


cdef inline bint is_less(const uint64_t* a, const uint64_t* b, int limb_count) noexcept nogil:
    cdef bint borrow = False
    cdef int limb
    for limb in range(limb_count):
        borrow = (a[limb] < b[limb]) | ((a[limb] == b[limb]) & borrow)  # a branch would be unpredictable
    return borrow


cdef inline void add_limbs(uint64_t* total, const uint64_t* number, int limb_count) noexcept nogil:
    cdef uint64_t carry = 0
    cdef uint64_t term
    cdef int limb
    for limb in range(limb_count):
        term = number[limb] + carry
        total[limb] += term
        carry = (term < carry) | (total[limb] < term)


cdef inline void subtract_limbs(uint64_t* total, const uint64_t* number, int limb_count) noexcept nogil:
    """Subtract `number` from `total` with wraparound, which a later `add_limbs` reverses."""
    cdef uint64_t borrow = 0
    cdef uint64_t term
    cdef int limb
    for limb in range(limb_count):
        term = number[limb] + borrow
        borrow = (term < borrow) | (total[limb] < term)
        total[limb] -= term
