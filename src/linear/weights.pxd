cimport cython
from libc.stdint cimport int16_t, uint32_t

from mst_fast._kernels.simd.compiler cimport prefetch


cdef enum:
    MAX_CLASSES = 1024  # a table has this many slots past its last, since classes take consecutive slots


cdef struct Table:
    const float* float_weights  # in training, or NULL
    const int16_t* quantized_weights  # after training, in units of `scale`; or NULL
    float scale
    int shift  # from a 64-bit hash to a slot


@cython.final
cdef class Weights:
    cdef readonly object array
    cdef Table table

    cdef void sum_weights_by_class(
        self, const uint32_t* slots, int count, int class_count, float* totals
    ) noexcept nogil


cdef inline void prefetch_weight(const Table* table, uint32_t slot) noexcept nogil:
    cdef const char* weights = (
        <const char*>table.quantized_weights if table.quantized_weights else <const char*>table.float_weights
    )
    prefetch(weights + slot * (sizeof(int16_t) if table.quantized_weights else sizeof(float)))


cdef inline float total(const Table* table, const uint32_t* slots, int count) noexcept nogil:
    """Return the sum of the weights at `count` `slots`. `count` must be even."""
    cdef int unscaled_sum = 0
    cdef float first = 0
    cdef float second = 0
    cdef int i
    if table.quantized_weights:
        for i in range(0, count, 2):
            unscaled_sum += table.quantized_weights[slots[i]] + table.quantized_weights[slots[i + 1]]
        return unscaled_sum * table.scale
    for i in range(0, count, 2):
        first += table.float_weights[slots[i]]
        second += table.float_weights[slots[i + 1]]
    return first + second
