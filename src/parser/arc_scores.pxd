cimport cython
from libc.stdint cimport int64_t, uint32_t

from mst_fast._kernels.core.workspace cimport Workspace
from mst_fast._kernels.linear.mira cimport Mira
from mst_fast._kernels.linear.weights cimport Weights
from mst_fast._kernels.parser.compiled_model cimport Settings
from mst_fast._kernels.parser.tree_features cimport Stage, TreeFeatures


cdef enum:
    # A pruned arc scores this plus its log-odds against the word's best head, so it is used only if unavoidable.
    PRUNED_SCORE = -10_000
    AVOIDED_SCORE = 10 * PRUNED_SCORE  # for an arc that is used only if pruned arcs cannot complete a tree either


@cython.final
cdef class ArcScorer(Workspace):
    cdef Settings settings
    cdef TreeFeatures features
    cdef int node_count
    cdef float[:, ::1] scores  # [dependent, head]
    cdef int[:, ::1] candidates  # [dependent]: its heads after pruning, best first
    cdef int[::1] candidate_counts
    cdef int[::1] first_stage_heads  # the heads of one word that passed the pruner's first stage
    cdef int64_t operation_count

    cdef int load(self, const uint32_t* words, int count) except -1 nogil
    cdef int prune_heads(self, int word) except -1 nogil
    cdef int score_heads(self, Stage stage, Weights weights, int word, const int* heads, int count) except -1 nogil
    cdef int score_all_arcs(self) except -1 nogil
    cdef int score_candidates(self) except -1 nogil
    cdef float score(self, int head, int word) noexcept nogil
    cdef void restore_arc(self, int head, int word) noexcept nogil
    cdef int add_to_constraint(self, Mira mira, Stage stage, int head, int word, float value) except -1 nogil


cdef inline bint is_pruned(float score) noexcept nogil:
    """Return whether `score` marks a pruned arc. Model scores are far too small in magnitude to be confused."""
    return score < PRUNED_SCORE / 2


cdef inline float log_odds(float score, float temperature, float pruner_temperature) noexcept nogil:
    """Convert an arc score to log-odds. A pruned arc's come from the pruner, which has its own temperature."""
    return (score - <int>PRUNED_SCORE) / pruner_temperature if is_pruned(score) else score / temperature
