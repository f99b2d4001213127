cimport cython
from libc.stdint cimport int64_t, uint64_t

from mst_fast._kernels.core.limits cimport MAX_WORDS_PARSED
from mst_fast._kernels.parser.budget cimport Budget


cdef enum:
    MAX_POSITIONS = MAX_WORDS_PARSED + 1


@cython.final
cdef class Tree:
    cdef int node_count
    cdef int[MAX_POSITIONS] heads
    # Each word's children, from left to right. 0 ends a list.
    cdef int[MAX_POSITIONS] first_child
    cdef int[MAX_POSITIONS] last_child
    cdef int[MAX_POSITIONS] next_sibling
    cdef uint64_t[MAX_POSITIONS] children_hash  # a hash of each word's set of children
    cdef Budget budget  # charged for every operation on this tree

    cdef void load(self, const int64_t* heads, int node_count) noexcept nogil
    cdef void move(self, int word, int head) noexcept nogil
    cdef bint is_in_subtree(self, int word, int ancestor) noexcept nogil
    cdef void list_breadth_first(self, int* order) noexcept nogil
    cdef bint has_crossing(self, int head, int word) noexcept nogil
    cdef void mark_crossing_heads(self, int word, unsigned char* is_crossing) noexcept nogil
    cdef int list_crossing(self, int head, int word, int* crossing_words) noexcept nogil
