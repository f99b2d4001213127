# The SplitMix64 random number generator, with one 64-bit state, and categorical sampling.
from libc.stdint cimport int64_t, uint64_t

from mst_fast._kernels.core.semiring cimport largest, plain
from mst_fast._kernels.features.hashing cimport mix
from mst_fast._kernels.simd.loops cimport SUM_PRODUCT, Semiring


cdef inline uint64_t random_bits(uint64_t* state) noexcept nogil:
    state[0] += 0x9E3779B97F4A7C15ULL
    return mix(state[0])


cdef inline void accumulate(Semiring semiring, const double* weights, int count, double* totals) noexcept nogil:
    """Write the cumulative sums of `weights` to `totals`, in linear space and up to a common scale. They may alias."""
    cdef double maximum = 0 if semiring == SUM_PRODUCT else largest(weights, count)
    cdef double total = 0
    cdef int i
    for i in range(count):
        total += plain(semiring, weights[i] - maximum)
        totals[i] = total


cdef inline double random_uniform(uint64_t* state) noexcept nogil:
    """Return a uniform random value in [0, 1)."""
    return <int64_t>(random_bits(state) >> 11) * (1.0 / 9007199254740992.0)


cdef inline int pick(const double* totals, int count, uint64_t* state) noexcept nogil:
    """Sample an index from the unnormalized cumulative distribution totals[:count], by binary search."""
    cdef double threshold = random_uniform(state) * totals[count - 1]
    cdef int first = 0
    cdef int half
    while count > 1:
        half = count >> 1
        first += half & -<int>(totals[first + half - 1] <= threshold)  # a branch would be unpredictable
        count -= half
    return first
