cimport cython
from libc.stdint cimport int64_t

from mst_fast._kernels.parser.arc_scores cimport ArcScorer
from mst_fast._kernels.parser.hill_climbing cimport HillClimber
from mst_fast._kernels.parser.label_constraints cimport LabelConstraints
from mst_fast._kernels.parser.labeler cimport Labeler
from mst_fast._kernels.parser.mutable_tree cimport MAX_POSITIONS, Tree


# A head and label with which a word would violate no constraint.
cdef struct Repair:
    int word  # 0 if there is none
    int head
    int label
    float change_log_odds  # against the word's current arc


@cython.final
cdef class ConstraintRepairer:
    cdef ArcScorer arcs
    cdef HillClimber climber  # None at first order
    cdef Labeler labeler
    cdef LabelConstraints constraints
    cdef Tree tree  # the labeler's and the climber's
    cdef const int* fixed_heads  # [word - 1], as is the next; -1 where not fixed
    cdef const int* fixed_labels
    cdef float[MAX_POSITIONS] head_scores  # the scores of one word's heads
    cdef unsigned char[MAX_POSITIONS] is_crossing  # whether the arc from each of those heads would cross another
    cdef int[MAX_POSITIONS] order  # of the words in a top-down pass
    cdef int max_distance  # from a word to the new heads that are tried
    cdef int64_t operation_count

    cdef int repair_constraints(self, const int* fixed_heads, const int* fixed_labels) except -1 nogil
    cdef int repair_with_any_head(self) except -1 nogil
    cdef int repair_with_nearby_heads(self) except -1 nogil
    cdef int repair_word(self, int word) except -1 nogil
    cdef int find_repair(self, int word, Repair* best) except -1 nogil
    cdef int try_moves(self, int word, bint may_cross, Repair* best) except -1 nogil
    cdef void try_labels(self, int word, float change_log_odds, bint check_children, Repair* best) noexcept nogil
