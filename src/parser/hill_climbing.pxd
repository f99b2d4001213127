cimport cython
from libc.stdint cimport int64_t

from mst_fast._kernels.parser.arc_scores cimport ArcScorer
from mst_fast._kernels.parser.mutable_tree cimport Tree
from mst_fast._kernels.parser.second_order cimport SecondOrderScorer


@cython.final
cdef class HillClimber:
    cdef ArcScorer arcs
    cdef SecondOrderScorer parts
    cdef Tree tree
    cdef float reach  # the move margin: the maximum loss of arc score in a move
    cdef bint single_root
    cdef bint projective
    cdef const int64_t* fixed_heads  # [word]: -1 where not fixed; or NULL
    cdef int64_t operation_count

    cdef int climb(self, int64_t* heads, const int64_t* fixed_heads, bint projective) except -1 nogil
    cdef float move(self, int word, int head) except? -1 nogil
    cdef float compute_move_delta(self, int word, int head) except? -1 nogil
    cdef bint is_candidate_move(self, int word, int head) noexcept nogil
    cdef bint satisfies_projectivity(self, int word, int head) noexcept nogil
    cdef int improve_head(self, int word) except -1 nogil
    cdef int swap_with_head(self, int word) except -1 nogil


cdef int score_moves(ArcScorer arcs, HillClimber climber, int word, int current_head, float* out) except -1 nogil
