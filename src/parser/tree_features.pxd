cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from mst_fast._kernels.core.workspace cimport Workspace
from mst_fast._kernels.features.parts cimport MAX_CLASSES, SentenceView
from mst_fast._kernels.linear.features cimport Features
from mst_fast._kernels.linear.feature_buffer cimport SlotQueue
from mst_fast._kernels.linear.weights cimport Weights


# An arc's features, from the cheapest to the full model's.
cpdef enum Stage:
    SCREEN
    ROUGH
    FULL


@cython.final
cdef class TreeFeatures(Workspace):
    cdef Features features
    cdef SlotQueue queue  # receives the emitted slots
    cdef SentenceView words
    cdef int between  # the attribute that gives a word its class
    cdef bint plain_has_direction
    cdef bint has_long_parts
    cdef uint32_t[MAX_CLASSES] class_values  # that attribute's value for each class in this sentence
    cdef uint8_t[::1] word_class
    cdef uint16_t[:, ::1] class_prefix_counts
    cdef uint64_t[:, ::1] class_masks  # sparse table, [level, start]: the classes of 2**level words, as a bit mask
    cdef uint8_t[::1] levels  # [length]: floor(log2(length))

    cdef int load(self, const uint32_t* words, int count) except -1 nogil
    cdef void classify_words(self) noexcept nogil
    cdef void emit_part(self, int part_type, int a, int b, int c, int d, uint32_t item) noexcept nogil
    cdef void emit_arc(self, Stage stage, int head, int dependent) noexcept nogil
    cdef float screen(self, int dependent, Weights weights, float* scores) noexcept nogil
