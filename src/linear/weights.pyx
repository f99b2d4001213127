"""Hashed weight tables."""
import numpy as np

cimport cython

from mst_fast._kernels.simd.dispatch cimport loops

PADDING_SLOTS = MAX_CLASSES


@cython.final
cdef class Weights:
    """A float32 table in training, or a quantized int16 one, whose sums are the same on every machine."""

    def __cinit__(self, array, float scale):
        slots = len(array) - PADDING_SLOTS
        if slots < 16 or slots & (slots - 1):
            raise ValueError("a weight table's size must be a power of two")
        self.array = array
        self.table.scale = scale
        self.table.shift = 65 - slots.bit_length()
        cdef const float[::1] float_weights
        cdef const int16_t[::1] quantized_weights
        if array.dtype == np.float32:
            float_weights = array
            self.table.float_weights = &float_weights[0]
        else:
            quantized_weights = array
            self.table.quantized_weights = &quantized_weights[0]

    @property
    def scale(self):
        return self.table.scale

    def __reduce__(self):
        return Weights, (self.array, self.scale)

    cdef void sum_weights_by_class(
        self, const uint32_t* slots, int count, int class_count, float* totals
    ) noexcept nogil:
        """Fill `totals`, [class_count], with each class's sum of weights, not multiplied by `scale`.

        The weight of a feature for class c is c slots after the feature's slot.
        """
        cdef int i
        if self.table.quantized_weights:
            for i in range(count):  # the first cache line of each range was prefetched when the slots were emitted
                prefetch(self.table.quantized_weights + slots[i] + class_count // 2)
                prefetch(self.table.quantized_weights + slots[i] + class_count)
            loops.add_short_runs(self.table.quantized_weights, slots, count, class_count, totals)
        else:
            loops.add_float_runs(self.table.float_weights, slots, count, class_count, totals)
