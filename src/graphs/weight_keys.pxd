# A key is a 64-bit encoding of a weight that sorts in order of cost: the smallest is the best. Keys are compared
# directly, and are converted to exact integers only for addition.
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from mst_fast._kernels.graphs.multiprecision cimport MAX_LIMBS, add_limbs, subtract_limbs
from mst_fast._kernels.simd.compiler cimport lowest_bit


cdef enum:
    FRACTION_BITS = 52
    MAX_EXPONENT = 2046


# The range of a graph's keys, which determines the fixed-point format that holds any sum of them.
cdef struct Scale:
    bint is_integer  # a key is a 64-bit integer, biased to start at 0; otherwise it is made from a float64's bits
    uint64_t min_key
    uint64_t max_key
    int unit_exponent  # for floats: the position of the lowest set bit of any key, biased like the exponents
    int limb_count


cdef inline uint64_t encode_float_key(double cost) noexcept nogil:
    cdef uint64_t bits
    cost += 0.0  # -0.0 must not differ from 0.0
    memcpy(&bits, &cost, 8)
    return bits ^ (-(bits >> 63) | <uint64_t>1 << 63)


cdef inline uint64_t get_magnitude_bits(uint64_t key) noexcept nogil:
    """Return the bits of the absolute value of the float that `key` encodes."""
    return (key if key >> 63 else ~key) & (~<uint64_t>0 >> 1)


cdef inline int get_exponent(uint64_t key) noexcept nogil:
    return max(<int>(get_magnitude_bits(key) >> FRACTION_BITS), 1)


cdef inline uint64_t get_mantissa(uint64_t key) noexcept nogil:
    cdef uint64_t leading = <uint64_t>1 << FRACTION_BITS
    cdef uint64_t bits = get_magnitude_bits(key)
    return bits if bits < leading else bits & (leading - 1) | leading


cdef inline Scale make_empty_scale(bint is_integer) noexcept nogil:
    return Scale(is_integer, ~<uint64_t>0, 0, MAX_EXPONENT + FRACTION_BITS, 1)


cdef inline void extend_scale(Scale* scale, uint64_t key) noexcept nogil:
    scale.min_key = min(scale.min_key, key)
    scale.max_key = max(scale.max_key, key)
    if not scale.is_integer and get_magnitude_bits(key):
        scale.unit_exponent = min(scale.unit_exponent, get_exponent(key) + lowest_bit(get_mantissa(key)))


cdef inline int bit_length(uint64_t number) noexcept nogil:
    cdef int bits = 0
    while bits < 64 and number >> bits:
        bits += 1
    return bits


cdef inline int count_required_limbs(const Scale* scale, int64_t node_count) noexcept nogil:
    """Return the limb count for a sum of `node_count` + 1 differences of keys."""
    cdef int bits
    if scale.min_key >= scale.max_key:
        return 1
    if scale.is_integer:
        bits = bit_length(scale.max_key - scale.min_key)
    else:
        bits = max(get_exponent(scale.min_key), get_exponent(scale.max_key)) + FRACTION_BITS + 2 - scale.unit_exponent
    return (bits + bit_length(node_count + 1) + 63) // 64


cdef inline void add_key(
    uint64_t* total, const Scale* scale, uint64_t key, bint negated, int limb_count
) noexcept nogil:
    """Add the exact fixed-point cost of `key` to `total`, or subtract it if `negated`."""
    cdef uint64_t[MAX_LIMBS] magnitude
    cdef uint64_t mantissa = key
    cdef int shift = 0
    cdef int limb
    if not scale.is_integer:
        mantissa = get_mantissa(key)
        shift = get_exponent(key) - scale.unit_exponent
        negated = negated != (key >> 63 == 0)
    for limb in range(limb_count):
        if 0 <= shift < 64:
            magnitude[limb] = mantissa << shift
        else:
            magnitude[limb] = mantissa >> -shift if -64 < shift < 0 else 0
        shift -= 64
    if negated:
        subtract_limbs(total, magnitude, limb_count)
    else:
        add_limbs(total, magnitude, limb_count)


cdef inline void add_key_difference(
    uint64_t* total, const Scale* scale, uint64_t low, uint64_t high, int limb_count
) noexcept nogil:
    """Add the cost of the key `high` minus the cost of the key `low` to `total`."""
    add_key(total, scale, high, False, limb_count)
    add_key(total, scale, low, True, limb_count)
