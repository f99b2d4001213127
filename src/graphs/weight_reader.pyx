"""Conversion of weights of any real NumPy dtype to keys, without copying the array."""
from functools import cache

import numpy as np

cimport cython
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

from mst_fast._kernels.graphs.weight_keys cimport encode_float_key

NUMBER_TYPES = {"i4": INT32, "u4": UINT32, "i8": INT64, "u8": UINT64, "f4": FLOAT32, "f8": FLOAT64}


ctypedef fused number:
    uint8_t
    uint16_t
    int32_t
    uint32_t
    int64_t
    uint64_t
    float
    double


def can_read(array):
    """Test whether KeyReader supports the dtype, byte order and alignment of `array`."""
    if array.dtype.kind not in "biuf" or not (array.dtype.isnative and array.flags.aligned):
        return False
    return array.itemsize <= 8


@cache
def make_lookup_table(dtype, bint maximize):
    """Return the float64 weight for each bit pattern of an 8-bit or 16-bit `dtype`. False is a missing arc."""
    if dtype.kind == "b":
        return np.where(np.arange(256), 1, -np.inf if maximize else np.inf)
    with np.errstate(invalid="ignore"):  # some patterns are signalling NaNs
        return np.arange(1 << 8 * dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype).astype(np.float64)


cdef inline uint64_t encode_key(number weight, const double* table, double sign, uint64_t flip) noexcept nogil:
    cdef double cost
    if number is int64_t:
        return <uint64_t>weight ^ flip ^ <uint64_t>1 << 63
    elif number is uint64_t:
        return weight ^ flip
    else:
        if number is uint8_t or number is uint16_t:
            cost = sign * table[weight]
        else:
            cost = sign * weight
        return encode_float_key(cost if cost > -INFINITY else -INFINITY)  # NaN is invalid, like that infinity


cdef inline void read_typed_keys(
    KeyReader reader, const number* data, Py_ssize_t stride, Py_ssize_t count, uint64_t* keys
) noexcept nogil:
    cdef const double* table = &reader.table[0]
    cdef double sign = -1 if reader.maximize else 1
    cdef uint64_t flip = ~<uint64_t>0 if reader.maximize else 0
    cdef Py_ssize_t i
    if stride == sizeof(number):  # a separate loop, so that it is vectorized
        for i in range(count):
            keys[i] = encode_key(data[i], table, sign, flip)
    else:
        for i in range(count):
            keys[i] = encode_key((<const number*>(<const char*>data + i * stride))[0], table, sign, flip)


@cython.final
cdef class KeyReader:
    def __cinit__(self, weights, bint maximize):
        cdef int64_t zero_weight = 0
        if not can_read(weights):
            raise TypeError(f"cannot read weights of {weights.dtype} in place")
        self.maximize = maximize
        if weights.itemsize <= 2:
            self.number_type = BYTE_IN_TABLE if weights.itemsize == 1 else SHORT_IN_TABLE
            self.table = make_lookup_table(weights.dtype, maximize)
        else:
            self.number_type = NUMBER_TYPES[weights.dtype.str[1:]]
            self.table = make_lookup_table(np.dtype(np.uint8), maximize)
        self.is_integer = self.number_type in (INT64, UINT64)
        self.max_arc_key = ~<uint64_t>0 if self.is_integer else encode_float_key(DBL_MAX)
        self.zero_key = encode_float_key(0)
        if self.is_integer:
            self.read(<const char*>&zero_weight, 0, 1, &self.zero_key)

    cdef void read(self, const char* data, Py_ssize_t stride, Py_ssize_t count, uint64_t* keys) noexcept nogil:
        """Convert `count` weights at `data`, `stride` bytes apart, to `keys`."""
        if self.number_type == BYTE_IN_TABLE:
            read_typed_keys(self, <const uint8_t*>data, stride, count, keys)
        elif self.number_type == SHORT_IN_TABLE:
            read_typed_keys(self, <const uint16_t*>data, stride, count, keys)
        elif self.number_type == INT32:
            read_typed_keys(self, <const int32_t*>data, stride, count, keys)
        elif self.number_type == UINT32:
            read_typed_keys(self, <const uint32_t*>data, stride, count, keys)
        elif self.number_type == INT64:
            read_typed_keys(self, <const int64_t*>data, stride, count, keys)
        elif self.number_type == UINT64:
            read_typed_keys(self, <const uint64_t*>data, stride, count, keys)
        elif self.number_type == FLOAT32:
            read_typed_keys(self, <const float*>data, stride, count, keys)
        else:
            read_typed_keys(self, <const double*>data, stride, count, keys)
