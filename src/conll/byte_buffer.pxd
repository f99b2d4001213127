cimport cython
from libc.stdint cimport uint32_t
from libc.string cimport memcpy


@cython.final
cdef class ByteBuffer:
    cdef unsigned char[::1] data
    cdef Py_ssize_t size

    cdef int reserve(self, Py_ssize_t extra_bytes) except -1 nogil
    cdef int append_code_points(self, const uint32_t* code_points, Py_ssize_t count) except -1 nogil
    cdef int append_integer(self, Py_ssize_t value) except -1 nogil
    cdef bytes take_bytes(self)


cdef inline int append_bytes(ByteBuffer output, const char* text, Py_ssize_t length) except -1 nogil:
    if output.size + length > output.data.shape[0]:
        output.reserve(length)
    memcpy(&output.data[0] + output.size, text, length)
    output.size += length
    return 0
