# Row-wise maximum and argmax: the only pass that most sentences need.
#
# Every value is first capped. The cap is +inf, which turns NaN into +inf and changes nothing else, except that it is
# -inf for the excluded column. The last register and the last window of a row overlap the preceding ones.


cdef enum:
    WINDOW = 64  # columns that are searched together, since their indices fit a 64-bit mask

cdef float[2 * WINDOW] FLOAT_CAPS
cdef double[2 * WINDOW] DOUBLE_CAPS


cdef void init_caps() noexcept:
    cdef int i
    for i in range(2 * WINDOW):
        FLOAT_CAPS[i] = DOUBLE_CAPS[i] = -INFINITY if i == WINDOW else INFINITY

init_caps()


# The layout of one window. All fields but `columns` are compile-time constants on the hot paths.
cdef struct Window:
    int columns
    int registers
    bint is_partial  # there are fewer columns than lanes
    bint nan_forbids


cdef inline const real* get_caps(const real* _, int skip) noexcept nogil:
    """Return WINDOW caps: -inf at index `skip`, if it is in range, and +inf elsewhere."""
    cdef int offset = WINDOW - min(<unsigned>skip, <unsigned>WINDOW)
    if real is float:
        return &FLOAT_CAPS[offset]
    else:
        return &DOUBLE_CAPS[offset]


cdef inline int get_offset(const real* _, Window window, int index) noexcept nogil:
    """Return the first column of register `index` in `window`."""
    cdef int lanes = REGISTER_BYTES // sizeof(real)
    return window.columns - lanes if index == window.registers - 1 and not window.is_partial else index * lanes


cdef inline vector load_capped(
    vector lowest, const real* data, const real* caps, Window window, int offset
) noexcept nogil:
    cdef vector values
    if window.is_partial:
        values = load(lowest, data, low_mask(window.columns))
    else:
        values = load_full(lowest, data + offset)
    if window.nan_forbids:
        values = vector_max(values, lowest)
    return vector_min(values, load_full(lowest, caps + offset))


cdef inline double window_max(vector lowest, const real* data, int skip, Window window) noexcept nogil:
    cdef const real* caps = get_caps(data, skip)
    cdef int lanes = REGISTER_BYTES // sizeof(real)
    cdef vector top = load_capped(lowest, data, caps, window, get_offset(data, window, window.registers - 1))
    cdef int r
    for r in range(window.registers - 1):
        top = vector_max(top, load_capped(lowest, data, caps, window, r * lanes))
    return reduce_max(top)


cdef inline int window_argmax(vector lowest, double top, const real* data, int skip, Window window) noexcept nogil:
    """Return the first column of the window that equals `top`, excluding column `skip`."""
    cdef const real* caps = get_caps(data, skip)
    cdef int lanes = REGISTER_BYTES // sizeof(real)
    cdef vector target = broadcast(lowest, top)
    cdef int last = get_offset(data, window, window.registers - 1)
    cdef uint64_t match_mask = equal(load_capped(lowest, data, caps, window, last), target) << last
    cdef int r
    for r in range(window.registers - 1):
        match_mask |= equal(load_capped(lowest, data, caps, window, r * lanes), target) << r * lanes
    return lowest_bit(match_mask) if match_mask else 0  # another thread may have written to the row


cdef inline void maxima_of_short_rows(
    const Matrix* matrix, vector lowest, real _, Window window, int skip, int skip_step, double* best, int* column
) noexcept nogil:
    """Compute `row_maxima` for contiguous rows that fit one window."""
    cdef const real* row
    cdef Py_ssize_t r
    cdef double top
    for r in range(matrix.rows):
        row = <const real*>get_element_address(matrix, r, 0)
        top = window_max(lowest, row, skip, window)
        if column:
            column[r] = window_argmax(lowest, top, row, skip, window)
        best[r] = top
        skip += skip_step


cdef inline void maxima_of_long_rows(
    const Matrix* matrix, vector lowest, real _, bint nan_forbids, int skip, int skip_step, double* best, int* column
) noexcept nogil:
    """Compute `row_maxima` for longer contiguous rows: find the window with the maximum, then the column."""
    cdef Window window = Window(WINDOW, WINDOW * sizeof(real) // REGISTER_BYTES, False, nan_forbids)
    cdef int last = matrix.columns - WINDOW
    cdef int start, best_start
    cdef const real* row
    cdef Py_ssize_t r
    cdef double top, value
    for r in range(matrix.rows):
        row = <const real*>get_element_address(matrix, r, 0)
        top = window_max(lowest, row, skip, window)
        start = best_start = 0
        while start < last:
            start = min(start + WINDOW, last)
            value = window_max(lowest, row + start, skip - start, window)
            best_start += (start - best_start) & -<int>(value > top)  # a branch would be unpredictable
            top = value if value > top else top
        if column:
            column[r] = best_start + window_argmax(lowest, top, row + best_start, skip - best_start, window)
        best[r] = top
        skip += skip_step


cdef inline void maxima_by_row(
    const Matrix* matrix, vector lowest, real zero, bint nan_forbids, int skip, int skip_step, double* best, int* column
) noexcept nogil:
    cdef int lanes = REGISTER_BYTES // sizeof(real)
    cdef int columns = matrix.columns
    cdef int registers = (columns + lanes - 1) // lanes
    if columns > WINDOW:
        maxima_of_long_rows(matrix, lowest, zero, nan_forbids, skip, skip_step, best, column)
    elif columns < lanes:
        maxima_of_short_rows(matrix, lowest, zero, Window(columns, 1, True, nan_forbids), skip, skip_step, best, column)
    elif registers == 2 and not nan_forbids:  # specialized for the most common register counts
        maxima_of_short_rows(matrix, lowest, zero, Window(columns, 2, False, False), skip, skip_step, best, column)
    elif registers == 3 and not nan_forbids:
        maxima_of_short_rows(matrix, lowest, zero, Window(columns, 3, False, False), skip, skip_step, best, column)
    elif registers == 4 and not nan_forbids:
        maxima_of_short_rows(matrix, lowest, zero, Window(columns, 4, False, False), skip, skip_step, best, column)
    elif registers == 5 and not nan_forbids:
        maxima_of_short_rows(matrix, lowest, zero, Window(columns, 5, False, False), skip, skip_step, best, column)
    elif registers == 6 and not nan_forbids:
        maxima_of_short_rows(matrix, lowest, zero, Window(columns, 6, False, False), skip, skip_step, best, column)
    else:
        maxima_of_short_rows(
            matrix, lowest, zero, Window(columns, registers, False, nan_forbids), skip, skip_step, best, column
        )


cdef inline void maxima_by_column(
    const Matrix* matrix, Py_ssize_t stride, real nan_value, int skip, int skip_step, double* best, int* column
) noexcept nogil:
    """Compute `row_maxima` column by column, PANEL rows at a time. Rows are `stride` elements apart."""
    cdef real[PANEL] top
    cdef int[PANEL] argmax, is_present
    cdef real value
    cdef const real* values
    cdef int rows, padded, r, c, skipped
    cdef int first = 0
    cdef int lanes = REGISTER_BYTES // sizeof(int)
    cdef bint is_better
    while first < matrix.rows:
        rows = min(<Py_ssize_t>PANEL, matrix.rows - first)
        padded = rows if LANES == 2 or stride != 1 else (rows + lanes - 1) & -lanes  # avoids the scalar tail
        for r in range(padded):
            top[r] = -INFINITY
            argmax[r] = 0
            is_present[r] = r < rows  # looked up, since GCC would split the loop at a comparison
        for c in range(matrix.columns):
            values = <const real*>get_element_address(matrix, first, c)
            skipped = c - skip - first * skip_step
            for r in range(padded):
                value = values[r * stride] if padded == rows or is_present[r] else -<real>INFINITY
                value = value if value == value else nan_value
                is_better = (value > top[r]) & ((r & -skip_step) != skipped)  # no branch, so that it vectorises
                top[r] = value if is_better else top[r]
                argmax[r] = c if is_better else argmax[r]
        for r in range(rows):
            best[first + r] = top[r]
            if column:
                column[first + r] = argmax[r]
        first += PANEL


cdef inline void max_only_by_column(
    const Matrix* matrix, vector lowest, real _, int skip, double* best
) noexcept nogil:
    """Compute maxima without argmax, for contiguous columns that fill a register, excluding column `skip`."""
    cdef int lanes = REGISTER_BYTES // sizeof(real)
    cdef vector highest = broadcast(lowest, INFINITY)
    cdef real[PANEL] top
    cdef Py_ssize_t first = 0
    cdef const real* values
    cdef vector maxima
    cdef int rows, r, c, offset
    while first < matrix.rows:
        first = min(first, matrix.rows - lanes)
        rows = min(<Py_ssize_t>PANEL, matrix.rows - first)
        for r in range(rows):
            top[r] = -INFINITY
        for c in range(matrix.columns):
            values = <const real*>get_element_address(matrix, first, c)
            for r in range(0 if c == skip else (rows + lanes - 1) // lanes):
                offset = min(r * lanes, rows - lanes)
                prefetch(<const char*>(values + offset) + matrix.column_stride)
                maxima = vector_max(
                    load_full(lowest, top + offset), vector_min(load_full(lowest, values + offset), highest)
                )
                memcpy(top + offset, &maxima, REGISTER_BYTES)
        for r in range(rows):
            best[first + r] = top[r]
        first += rows


cdef inline void dispatch_maxima(
    const Matrix* matrix, vector lowest, real nan_value, int skip, int skip_step, double* best, int* column
) noexcept nogil:
    """Select the implementation of `row_maxima` for the strides of `matrix`."""
    cdef bint is_max_only = column == NULL and skip_step == 0 and not matrix.nan_forbids
    if matrix.column_stride == sizeof(real) and matrix.nan_forbids:
        maxima_by_row(matrix, lowest, nan_value, True, skip, skip_step, best, column)
    elif matrix.column_stride == sizeof(real):
        maxima_by_row(matrix, lowest, nan_value, False, skip, skip_step, best, column)
    elif matrix.row_stride == sizeof(real) and is_max_only and matrix.rows * sizeof(real) >= REGISTER_BYTES:
        max_only_by_column(matrix, lowest, nan_value, skip, best)
    elif matrix.row_stride == sizeof(real):
        maxima_by_column(matrix, 1, nan_value, skip, skip_step, best, column)
    else:
        maxima_by_column(
            matrix, matrix.row_stride // <Py_ssize_t>sizeof(real), nan_value, skip, skip_step, best, column
        )


cdef void row_maxima(const Matrix* source, int skip, int skip_step, double* best, int* column) noexcept nogil:
    cdef Matrix matrix = source[0]  # a local copy can stay in registers
    cdef double nan_value = -INFINITY if matrix.nan_forbids else INFINITY
    if matrix.is_double:
        dispatch_maxima[doubles, double](&matrix, doubles_of(-INFINITY), nan_value, skip, skip_step, best, column)
    else:
        dispatch_maxima[floats, float](&matrix, floats_of(-INFINITY), nan_value, skip, skip_step, best, column)
