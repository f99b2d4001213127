cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from mst_fast._kernels.linear.mira cimport Mira
from mst_fast._kernels.linear.weights cimport Weights
from mst_fast._kernels.parser.mutable_tree cimport MAX_POSITIONS, Tree
from mst_fast._kernels.parser.tree_features cimport TreeFeatures


cdef struct CacheEntry:
    uint64_t key  # of a part, or of a whole family
    float score
    uint32_t sentence  # the cache generation in which the entry is valid


@cython.final
cdef class SecondOrderScorer:
    cdef TreeFeatures features
    cdef Weights weights
    cdef CacheEntry[::1] cache
    cdef uint32_t sentence  # the cache generation, incremented by `clear_cache`
    cdef int[MAX_POSITIONS + 1] words  # scratch for a list of words
    cdef float discarded_score  # the target for a score that is not cached
    cdef int64_t emit_cost  # of the parts emitted since `score_family` or `score_arc_pairs` started

    cdef void clear_cache(self) noexcept nogil
    cdef float score_family(self, Tree tree, int head) except? -1 nogil
    cdef float score_arc_pairs(self, Tree tree, int head, int word, bint both_directions) except? -1 nogil
    cdef int add_difference(self, Mira mira, Tree gold_tree, Tree predicted_tree) except -1 nogil
    cdef int emit_family(self, Tree tree, int head) except -1 nogil
    cdef int emit_siblings(self, int grandparent, int head, const int* children, int stride, int count) except -1 nogil
    cdef int emit_arc_pairs(self, Tree tree, int head, int word, bint both_directions) except -1 nogil
    cdef inline int emit_cached_part(self, int part_type, int a, int b, int c, int d, bint on_left) except -1 nogil
