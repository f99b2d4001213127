# Helpers for the pipeline components that are trained by logistic regression.
from libc.math cimport INFINITY, expf
from libc.stdint cimport uint32_t, uint64_t

from mst_fast._kernels.core.random cimport random_bits


cdef inline void apply_softmax(float* scores, int count) noexcept nogil:
    """Apply softmax to `count` `scores` in place."""
    cdef float max_score = -INFINITY
    cdef float total = 0
    cdef int i
    for i in range(count):
        max_score = max(max_score, scores[i])
    for i in range(count):
        scores[i] = expf(scores[i] - max_score)
        total += scores[i]
    for i in range(count):
        scores[i] /= total


cdef inline int apply_dropout(uint32_t* slots, int count, double dropout_rate, uint64_t* random_state) noexcept nogil:
    """Apply feature dropout: remove each slot with probability `dropout_rate`, in place. Return the new count."""
    cdef uint64_t threshold = <uint64_t>(dropout_rate * 256)
    cdef uint64_t bits = 0
    cdef int kept_count = 0
    cdef int i
    for i in range(count):
        bits = bits >> 8 if i % 8 else random_bits(random_state)
        slots[kept_count] = slots[i]
        kept_count += (bits & 255) >= threshold  # no branch, since it would be unpredictable
    return kept_count
