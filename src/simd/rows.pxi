# Conversion of score rows to float64, and row merging for Tarjan's algorithm.


cdef inline doubles load_widened(const real* row, int first, int size, int skip, double fill) noexcept nogil:
    """Load one register of `row` from index `first` as float64, with `fill` at index `skip` and from `size` on."""
    cdef uint64_t mask
    if first + LANES <= size and <unsigned>(skip - first) >= LANES:
        if real is float:
            return doubles_widen(row + first, low_mask(LANES), fill)
        else:
            return doubles_at(row + first)
    mask = clear_bit((<uint64_t>1 << max(0, min(size - first, <int>LANES))) - 1, skip - first)
    if real is float:
        return doubles_widen(row + first, mask, fill)
    else:
        return doubles_load(row + first, mask, doubles_of(fill))


cdef inline void widen_row(const real* row, Py_ssize_t stride, int size, int skip, double* out) noexcept nogil:
    """Convert a strided `row` to float64 in `out`, with -inf for NaN and at index `skip`."""
    cdef int i = 0
    cdef doubles values
    cdef double value
    if stride == sizeof(real):
        while i < size:
            values = load_widened(row, i, size, skip, -INFINITY)
            doubles_store(out + i, doubles_max(values, doubles_of(-INFINITY)))
            i += LANES
    else:
        for i in range(size):
            value = (<const real*>(<const char*>row + i * stride))[0]
            out[i] = value if value > -INFINITY else -INFINITY
        out[skip] = -INFINITY


cdef void load_row(const Matrix* matrix, Py_ssize_t row, double* out) noexcept nogil:
    cdef const char* data = get_element_address(matrix, row, 0)
    if matrix.is_double:
        widen_row(<const double*>data, matrix.column_stride, matrix.columns, row, out)
    else:
        widen_row(<const float*>data, matrix.column_stride, matrix.columns, row, out)


cdef double[LANES] NAN_THEN_ZEROS
NAN_THEN_ZEROS[0] = NAN


cdef inline void merge_typed_rows(
    const Row* into, bint empty, const real* source, const float* source_entry, int word, double source_shift,
    int size, double* best, int* column,
) noexcept nogil:
    """Implement `merge_rows` (see loops.pxd) for one source element type."""
    cdef double* row = <double*>into.scores
    cdef float* entry = into.entry
    cdef doubles own_shift = doubles_of(-into.shift)
    cdef doubles other_shift = doubles_of(-source_shift)
    cdef doubles top = doubles_of(-INFINITY)
    cdef doubles zeros = doubles_at(NAN_THEN_ZEROS)  # the NaN keeps column 0 out of `top`
    cdef doubles own, merged
    cdef floats other_entry = floats_of(word)
    cdef int first = 0
    cdef int half, i
    cdef uint64_t mask
    while first < size:
        mask = 0
        for half in range(2):
            i = first + half * LANES
            own = doubles_of(-INFINITY) if empty else doubles_add(doubles_at(row + i), own_shift)
            merged = doubles_max(doubles_add(load_widened(source, i, size, word, INFINITY), other_shift), own)
            doubles_store(row + i, merged)
            mask |= doubles_equal(merged, own) << half * LANES
            # Adding x * 0 turns an infinity into NaN, which the maximum ignores.
            top = doubles_max(doubles_add(merged, doubles_mul(merged, zeros)), top)
            zeros = doubles_of(0)
        if source_entry:
            other_entry = floats_at(source_entry + first)
        floats_store(entry + first, other_entry if empty else floats_load(entry + first, mask, other_entry))
        first += 2 * LANES
    if best:
        best[0] = doubles_top(top)
        top = doubles_of(best[0])
        first = 0
        mask = 0
        while first < size and not mask:
            column[0] = first
            for i in range(BLOCK):
                mask |= <uint64_t>doubles_equal(doubles_at(row + first + i * LANES), top) << i * LANES
            mask &= clear_bit(low_mask(min(size - first, 64)), -first)
            first += BLOCK * LANES
        column[0] = column[0] + lowest_bit(mask) if mask else 0


cdef void merge_rows(
    const Row* into, bint empty, const Row* source, int size, double* best, int* column
) noexcept nogil:
    if source.is_double:
        merge_typed_rows(
            into, empty, <const double*>source.scores, source.entry, source.word, source.shift, size, best, column
        )
    elif empty:
        merge_typed_rows(into, True, <const float*>source.scores, NULL, source.word, source.shift, size, best, column)
    else:
        merge_typed_rows(into, False, <const float*>source.scores, NULL, source.word, source.shift, size, best, column)


cdef void widen_halves(const uint16_t* halves, float* out, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint32_t magnitude, bits, subnormal_bits
    cdef float subnormal
    for i in range(count):
        magnitude = halves[i] & 0x7FFF
        subnormal = <float><int>magnitude * <float>5.9604644775390625e-08  # 2**-24
        memcpy(&subnormal_bits, &subnormal, 4)
        # Moves the exponent's bias from 15 to 127, or an infinity's exponent from 31 to 255.
        bits = (magnitude << 13) + (0x70000000U if magnitude >= 0x7C00 else 0x38000000U)
        bits = (subnormal_bits if magnitude < 0x400 else bits) | <uint32_t>(halves[i] & 0x8000) << 16
        memcpy(out + i, &bits, 4)
