# A borrowed, strided 2D view. Unlike a memoryview, it can be created per sentence at no cost, without the GIL.


cdef struct Matrix:
    const char* cells
    Py_ssize_t rows
    Py_ssize_t columns
    Py_ssize_t row_stride  # in bytes
    Py_ssize_t column_stride
    bint is_double  # otherwise float
    bint nan_forbids  # NaN is a forbidden arc rather than an error


cdef inline Py_ssize_t get_item_size(bint is_double) noexcept nogil:
    return sizeof(double) if is_double else sizeof(float)


cdef inline double read_number(const char* address, bint is_double) noexcept nogil:
    return (<const double*>address)[0] if is_double else (<const float*>address)[0]


cdef inline const char* get_element_address(const Matrix* matrix, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return matrix.cells + row * matrix.row_stride + column * matrix.column_stride


cdef inline double cell(const Matrix* matrix, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return read_number(get_element_address(matrix, row, column), matrix.is_double)


cdef inline Matrix make_double_matrix(
    const double* cells, Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t row_length
) noexcept nogil:
    return Matrix(<const char*>cells, rows, columns, row_length * sizeof(double), sizeof(double), True, False)
