from libc.stdint cimport int64_t


cdef bint is_tree(const int64_t* heads, Py_ssize_t size, bint single_root, int* scratch) noexcept nogil
cdef bint has_crossing(const int64_t* heads, Py_ssize_t size, int* scratch) noexcept nogil
