cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from mst_fast._kernels.graphs.weight_keys cimport encode_float_key


cdef enum NumberType:
    BYTE_IN_TABLE
    SHORT_IN_TABLE
    INT32
    UINT32
    INT64
    UINT64
    FLOAT32
    FLOAT64


@cython.final
cdef class KeyReader:
    cdef NumberType number_type
    cdef const double[::1] table  # the weight for each 8-bit or 16-bit pattern
    cdef bint maximize
    cdef bint is_integer  # as in a Scale
    cdef uint64_t zero_key  # the key of a weight of zero
    cdef uint64_t max_arc_key  # greater keys are missing arcs

    cdef void read(self, const char* data, Py_ssize_t stride, Py_ssize_t count, uint64_t* keys) noexcept nogil


cdef inline bint is_invalid_key(KeyReader reader, uint64_t key) noexcept nogil:
    """Test whether `key` encodes NaN, or the infinity that would be the best weight."""
    return key == encode_float_key(-INFINITY) and not reader.is_integer
