"""A growable buffer of UTF-8 text."""
import numpy as np

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize

from mst_fast._kernels.core.workspace cimport copy_with_capacity


@cython.final
cdef class ByteBuffer:
    def __cinit__(self):
        self.data = np.empty(1024, np.uint8)

    cdef int reserve(self, Py_ssize_t extra_bytes) except -1 nogil:
        """Ensure capacity for `extra_bytes` more bytes."""
        if self.size + extra_bytes > self.data.shape[0]:
            with gil:
                self.data = copy_with_capacity(self.data, self.size + extra_bytes)
        return 0

    cdef int append_code_points(self, const uint32_t* code_points, Py_ssize_t count) except -1 nogil:
        """Append `count` code points, encoded as UTF-8."""
        self.reserve(4 * count)
        cdef unsigned char* out = &self.data[0] + self.size
        cdef Py_ssize_t i
        cdef uint32_t code_point
        cdef int continuation_count, byte_index
        for i in range(count):
            code_point = code_points[i]
            continuation_count = (
                0 if code_point < 0x80 else 1 if code_point < 0x800 else 2 if code_point < 0x10000 else 3
            )
            for byte_index in range(continuation_count, 0, -1):
                out[byte_index] = 0x80 | code_point & 0x3F
                code_point >>= 6
            out[0] = code_point | (0xFF00 >> (continuation_count + 1) if continuation_count else 0)
            out += continuation_count + 1
        self.size = out - &self.data[0]
        return 0

    cdef int append_integer(self, Py_ssize_t value) except -1 nogil:
        """Append the non-negative `value` in decimal."""
        cdef char[20] digits
        cdef int start = 20
        while start == 20 or value:
            start -= 1
            digits[start] = c"0" + value % 10
            value //= 10
        return append_bytes(self, &digits[start], 20 - start)

    cdef bytes take_bytes(self):
        """Return the contents and clear the buffer."""
        text = PyBytes_FromStringAndSize(<const char*>&self.data[0], self.size)
        self.size = 0
        return text
