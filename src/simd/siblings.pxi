# Transposition between a caller's sibling scores and the packed rows that the chart's loops read.


cdef extern from "quads.h" nogil:
    # out[i] = the number at data + offsets[i], or limits[i] if that is less or the number is NaN, for i below 4.
    void quad_gather(const char* data, const ptrdiff_t* offsets, bint is_double, const double* limits, double* out)
    # The same for four rows of float32, where each column is contiguous. `stride` is that of `out`, in elements.
    void tile_gather(const char* data, const ptrdiff_t* offsets, const double* limits, double* out, ptrdiff_t stride)
    # The reverse of `tile_gather`, without limits.
    void tile_scatter(const double* values, ptrdiff_t stride, char* data, ptrdiff_t column_stride)


cdef enum:
    QUAD = 4
    CACHE_LINE = 64


cdef inline Py_ssize_t count_quads(Py_ssize_t count) noexcept nogil:
    return (count + QUAD - 1) // QUAD


cdef inline bint has_tiles(const Transposition* block) noexcept nogil:
    """Return whether 4x4 float32 tiles apply. They need no remainder loop: the last may overlap the previous one."""
    return not block.is_double and block.row_stride == sizeof(float) and block.row_count >= QUAD


cdef inline void prefetch_next(const Transposition* block) noexcept nogil:
    """Prefetch the next block, if its columns are contiguous. The hardware cannot predict these addresses."""
    cdef const char* data = block.data + block.next_offset
    cdef Py_ssize_t length = block.row_count * block.row_stride
    cdef Py_ssize_t line, column
    if not 0 < block.row_stride <= <Py_ssize_t>sizeof(double):
        return
    for line in range((length + CACHE_LINE - 1) // CACHE_LINE + 1):
        for column in range(block.column_count):
            prefetch(data + min(line * CACHE_LINE, length) + column * block.column_stride)


cdef inline void gather_quad_column(
    const Transposition* block, const ptrdiff_t* offsets, const double* limits, double* packed
) noexcept nogil:
    cdef Py_ssize_t stride = block.packed_stride
    cdef Py_ssize_t tile, row
    if has_tiles(block):
        for tile in range(count_quads(block.row_count)):
            row = min(tile * QUAD, block.row_count - QUAD)
            tile_gather(block.data + row * sizeof(float), offsets, limits, packed + row * stride, stride)
    else:
        for row in range(block.row_count):
            quad_gather(block.data + row * block.row_stride, offsets, block.is_double, limits, packed + row * stride)


cdef void gather_siblings(const Transposition* transposition, double limit) noexcept nogil:
    cdef Transposition block = transposition[0]  # a local copy, so the compiler knows that no store aliases it
    cdef ptrdiff_t[QUAD] offsets
    cdef double[QUAD] limits
    cdef Py_ssize_t quad, lane, column
    for quad in range(count_quads(block.column_count)):
        for lane in range(QUAD):
            column = quad * QUAD + lane
            offsets[lane] = min(column, block.column_count - 1) * block.column_stride
            limits[lane] = limit if block.first_column <= column < block.column_count else -INFINITY
        gather_quad_column(&block, offsets, limits, block.packed + quad * QUAD)
    prefetch_next(&block)


cdef inline void scatter_tiles(const Transposition* block) noexcept nogil:
    cdef Py_ssize_t quad, column, tile, row
    for quad in range(count_quads(block.column_count - block.first_column)):
        column = min(block.first_column + quad * QUAD, block.column_count - QUAD)
        for tile in range(count_quads(block.row_count)):
            row = min(tile * QUAD, block.row_count - QUAD)
            tile_scatter(
                block.packed + row * block.packed_stride + column, block.packed_stride,
                block.data + row * sizeof(float) + column * block.column_stride, block.column_stride,
            )


cdef inline void scatter_elements(const Transposition* block, real _) noexcept nogil:
    cdef Py_ssize_t column, row
    cdef char* data
    for column in range(block.first_column, block.column_count):
        data = block.data + column * block.column_stride
        for row in range(block.row_count):
            (<real*>(data + row * block.row_stride))[0] = <real>block.packed[row * block.packed_stride + column]


cdef void scatter_siblings(const Transposition* transposition) noexcept nogil:
    cdef Transposition block = transposition[0]
    prefetch_next(&block)
    if has_tiles(&block) and block.column_count - block.first_column >= QUAD:
        scatter_tiles(&block)
    elif block.is_double:
        scatter_elements(&block, <double>0)
    else:
        scatter_elements(&block, <float>0)
