from libc.stdint cimport int64_t, uint32_t

from mst_fast._kernels.core.problem cimport Problem
from mst_fast._kernels.precision.decoder_base cimport Search
from mst_fast._kernels.parser.arc_scores cimport ArcScorer
from mst_fast._kernels.parser.hill_climbing cimport HillClimber
from mst_fast._kernels.parser.labeler cimport Labeler
from mst_fast._kernels.parser.constraint_repair cimport ConstraintRepairer
from mst_fast._kernels.parser.mutable_tree cimport MAX_POSITIONS
from mst_fast._kernels.parser.compiled_model cimport Settings


cdef class ParserKernel:
    cdef Settings settings
    cdef ArcScorer arcs
    cdef HillClimber climber  # None at first order
    cdef Labeler labeler
    cdef ConstraintRepairer repairer
    cdef Search decoder  # the model's decoder
    cdef Search tarjan  # the fallback for fixed heads that allow no projective tree
    cdef int node_count
    cdef int64_t[MAX_POSITIONS] fixed_heads  # [word]: -1 where not fixed
    cdef int fixed_head_count
    cdef int fixed_root_count  # words whose fixed head is the root
    cdef int64_t[MAX_POSITIONS] heads  # the result

    cdef int load(self, const uint32_t* words, const int* fixed_heads, int count) except -1 nogil
    cdef Problem problem(self, bint use_fixed_heads) noexcept nogil
    cdef int decode(self, bint use_fixed_heads, int64_t* heads) except -1 nogil
    cdef int search(self, int64_t* heads) except -1 nogil
    cdef void penalize_root_arcs(self, const int* labels) noexcept nogil
