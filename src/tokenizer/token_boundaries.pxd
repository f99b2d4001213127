cimport cython
from libc.stdint cimport uint32_t, uint8_t

from mst_fast._kernels.core.workspace cimport Workspace
from mst_fast._kernels.linear.features cimport Features
from mst_fast._kernels.linear.lexicon cimport Lexicon
from mst_fast._kernels.linear.templates cimport Templates
from mst_fast._kernels.linear.weights cimport Weights
from mst_fast._kernels.tokenizer.text_buffer cimport TextSlice


# The boundary rule for a gap between two character classes.
cpdef enum BoundaryRule:
    NO_BOUNDARY
    BOUNDARY
    USE_CLASSIFIER  # the classifier decides
    USE_HEURISTIC  # too rare in training to estimate, so `apply_heuristic` decides


@cython.final
cdef class TokenBoundarySettings:
    cdef Templates templates
    cdef Weights weights
    cdef const uint8_t[::1] rules  # indexed by `get_gap_context`
    cdef Lexicon tokens  # folded token -> the bit mask of the training folds that contain it


@cython.final
cdef class TokenBoundaryDetector(Workspace):
    cdef TokenBoundarySettings settings
    cdef Features features
    cdef uint8_t[::1] rules  # of the gap before each character, and of the final gap: JOINED, BROKEN or ASKED
    cdef uint8_t[:, ::1] backpointers  # [character, boundary after it]: whether the best path has one before it
    cdef uint8_t[::1] is_boundary  # the result: whether a token starts at each character, then a final 1

    cdef int load_text(self, TextSlice text, uint32_t fold_mask) except -1 nogil
    cdef void set_run_attributes(self, TextSlice text) noexcept nogil
    cdef void set_lexicon_attributes(self, TextSlice text, uint32_t fold_mask) noexcept nogil
    cdef void emit_features(self, int index) noexcept nogil
    cdef void decode_boundaries(self, int length, const uint8_t* gold) noexcept nogil
