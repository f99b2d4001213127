# The primitives of vector.h, overloaded for both types of register.


cdef extern from "vector.h" nogil:
    enum: REGISTER_BYTES
    ctypedef struct floats:
        pass
    ctypedef struct doubles:
        pass

    # A set of lanes is a bit mask. `of` broadcasts a scalar, and `at` loads a full register.
    floats floats_of(float)
    floats floats_at(const float*)
    floats floats_load(const float*, unsigned mask, floats fill)  # reads only the lanes in `mask`
    void floats_store(float*, floats)
    floats floats_max(floats, floats)  # the second, if either is NaN
    floats floats_min(floats, floats)  # likewise
    unsigned floats_equal(floats, floats)
    float floats_top(floats)  # the largest lane; none may be NaN

    doubles doubles_of(double)
    doubles doubles_at(const double*)
    doubles doubles_load(const double*, unsigned mask, doubles fill)
    doubles doubles_widen(const float*, unsigned mask, float fill)
    void doubles_store(double*, doubles)
    doubles doubles_max(doubles, doubles)
    doubles doubles_min(doubles, doubles)
    unsigned doubles_equal(doubles, doubles)
    double doubles_top(doubles)
    doubles doubles_add(doubles, doubles)
    doubles doubles_sub(doubles, doubles)
    doubles doubles_mul(doubles, doubles)
    doubles doubles_div(doubles, doubles)
    doubles doubles_scale(doubles, doubles exponents)  # adds the low bits of `exponents` to the exponents
    doubles doubles_if_above(doubles a, doubles b, doubles then)  # 0 unless a > b


ctypedef fused real:
    float
    double

ctypedef fused vector:
    floats
    doubles

cdef enum:
    LANES = REGISTER_BYTES // 8  # doubles in a register
    BLOCK = 4  # registers that are handled together
    PANEL = 1024  # rows that are processed together in a transposed matrix


# Overloads for both types of register. Their first argument gives the type.
cdef inline vector load_full(vector _, const real* data) noexcept nogil:
    if vector is floats:
        return floats_at(<const float*>data)
    else:
        return doubles_at(<const double*>data)


cdef inline vector load(vector fill, const real* data, uint64_t mask) noexcept nogil:
    if vector is floats:
        return floats_load(<const float*>data, mask, fill)
    else:
        return doubles_load(<const double*>data, mask, fill)


cdef inline vector broadcast(vector _, double value) noexcept nogil:
    if vector is floats:
        return floats_of(value)
    else:
        return doubles_of(value)


cdef inline vector vector_max(vector a, vector b) noexcept nogil:
    if vector is floats:
        return floats_max(a, b)
    else:
        return doubles_max(a, b)


cdef inline vector vector_min(vector a, vector b) noexcept nogil:
    if vector is floats:
        return floats_min(a, b)
    else:
        return doubles_min(a, b)


cdef inline uint64_t equal(vector a, vector b) noexcept nogil:
    if vector is floats:
        return floats_equal(a, b)
    else:
        return doubles_equal(a, b)


cdef inline double reduce_max(vector a) noexcept nogil:
    if vector is floats:
        return floats_top(a)
    else:
        return doubles_top(a)


cdef inline uint64_t low_mask(int count) noexcept nogil:
    return ~<uint64_t>0 >> (64 - count)


cdef inline uint64_t clear_bit(uint64_t bits, int bit) noexcept nogil:
    """Return `bits` with `bit` cleared, or unchanged if `bit` is outside [0, 64)."""
    return bits & ~(<uint64_t>(<unsigned>bit < 64) << (bit & 63))
