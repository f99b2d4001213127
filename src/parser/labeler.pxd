cimport cython
from libc.stdint cimport int64_t

from mst_fast._kernels.linear.mira cimport Mira
from mst_fast._kernels.linear.weights cimport MAX_CLASSES, Weights
from mst_fast._kernels.parser.mutable_tree cimport MAX_POSITIONS, Tree
from mst_fast._kernels.parser.tree_features cimport TreeFeatures


@cython.final
cdef class Labeler:
    cdef TreeFeatures features
    cdef Weights weights
    cdef Tree tree
    cdef const unsigned char[:, ::1] allowed  # [is a root arc, label]
    cdef int[MAX_POSITIONS] labels  # by position; -1 where there is none yet
    cdef float[MAX_CLASSES] totals  # [label]: unscaled scores for the word last scored
    cdef float temperature

    cdef void load_tree(self, const int* heads, const int* labels, int count) noexcept nogil
    cdef void store_tree(self, int* heads, int* labels) noexcept nogil
    cdef void score(self, int word) noexcept nogil
    cdef void emit_relatives(self, int part_type, int word, int first) noexcept nogil
    cdef const unsigned char* get_allowed_mask(self, int word) noexcept nogil
    cdef int best(self, const unsigned char* allowed, int excluded) noexcept nogil
    cdef float log_odds(self, int label, int other) noexcept nogil
    cdef void label(self, const int64_t* heads, const int* fixed_labels) noexcept nogil
    cdef int learn(self, Mira mira, const int64_t* heads, const int* labels) except -1 nogil
