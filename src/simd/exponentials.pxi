# The vectorized exponential function.


cdef enum:
    UNDERFLOW = -700
    NEGLIGIBLE = -48  # thousands of such terms sum to less than the rounding error of 1


cdef inline doubles evaluate_linear(double constant, doubles x, double slope) noexcept nogil:
    """Return constant + x * slope."""
    return doubles_add(doubles_of(constant), doubles_mul(x, doubles_of(slope)))


cdef inline doubles multiply_add(doubles a, doubles b, doubles c) noexcept nogil:
    """Return a + b * c."""
    return doubles_add(a, doubles_mul(b, c))


cdef inline bint any_above(const doubles* values, int registers, double threshold) noexcept nogil:
    cdef doubles top = doubles_of(threshold)
    cdef int r
    for r in range(registers):
        top = doubles_max(values[r], top)
    return doubles_equal(top, doubles_of(threshold)) != low_mask(LANES)


cdef inline void exp_in_place(doubles* values, int registers, double threshold) noexcept nogil:
    """Replace `values` by exp(x), to 1e-14 for x <= 700, or by 0 for NaN and x <= `threshold`.

    Unlike libm's result, this one is the same on every platform. Each step is applied to all registers before the next,
    to hide instruction latency.
    """
    cdef double rounding_bias = 6755399441055744.0  # 1.5 * 2**52: adding it leaves an integer in the low bits
    cdef doubles[BLOCK] rounded, remainder, total
    cdef doubles negated_exponent, square, even, odd
    cdef int r
    for r in range(registers):
        rounded[r] = evaluate_linear(rounding_bias, values[r], 1.4426950408889634)
    for r in range(registers):
        negated_exponent = doubles_sub(doubles_of(rounding_bias), rounded[r])
        remainder[r] = multiply_add(values[r], negated_exponent, doubles_of(0.6931471803691238))
        remainder[r] = multiply_add(remainder[r], negated_exponent, doubles_of(1.9082149292705877e-10))
    for r in range(registers):  # the [5/5] Padé approximant, (even + odd) / (even - odd)
        square = doubles_mul(remainder[r], remainder[r])
        even = multiply_add(doubles_of(30240), square, evaluate_linear(3360, square, 30))
        odd = doubles_mul(remainder[r], multiply_add(doubles_of(15120), square, doubles_add(doubles_of(420), square)))
        total[r] = doubles_div(doubles_add(even, odd), doubles_sub(even, odd))
    for r in range(registers):
        values[r] = doubles_if_above(values[r], doubles_of(threshold), doubles_scale(total[r], rounded[r]))


cdef inline void exponentiate_registers(double* values, double shift, int registers) noexcept nogil:
    cdef doubles[BLOCK] block
    cdef int r
    for r in range(registers):
        block[r] = doubles_sub(doubles_at(values + r * LANES), doubles_of(shift))
    exp_in_place(block, registers, UNDERFLOW)
    for r in range(registers):
        doubles_store(values + r * LANES, block[r])


cdef void exponentiate(double* values, double shift, Py_ssize_t size) noexcept nogil:
    while size > 3 * LANES:
        exponentiate_registers(values, shift, 4)
        values += 4 * LANES
        size -= 4 * LANES
    if size > 2 * LANES:
        exponentiate_registers(values, shift, 3)
    elif size > LANES:
        exponentiate_registers(values, shift, 2)
    elif size > 0:
        exponentiate_registers(values, shift, 1)
