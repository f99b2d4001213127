cimport cython
from libc.stdint cimport uint32_t

from mst_fast._kernels.edit_scripts.scripts cimport MAX_RESULT_LENGTH, CodePoints, Scripts
from mst_fast._kernels.linear.features cimport Features
from mst_fast._kernels.linear.lexicon cimport Lexicon
from mst_fast._kernels.linear.mira cimport Mira
from mst_fast._kernels.linear.templates cimport Templates
from mst_fast._kernels.linear.weights cimport Weights


cdef enum:
    MAX_CANDIDATES = 128


@cython.final
cdef class EditSettings:
    cdef Templates templates
    cdef Weights weights
    cdef Scripts scripts
    cdef Lexicon by_suffix  # (group, old suffix) -> the scripts seen with them, in descending order of count
    cdef Lexicon results  # (group, resulting word) -> its training count
    cdef Lexicon settled  # (form, complete tag) -> its script index + 1
    cdef Lexicon stem_endings  # (group, last two letters of a stem that lost an affix, added suffix) -> 1
    cdef int max_short_stem  # letters; 0 accepts every stem


cdef struct Candidate:
    int script
    uint32_t result_hash
    uint32_t frequency_bin  # the binned training count of the resulting word that contains the stem


@cython.final
cdef class EditClassifier:
    cdef EditSettings settings
    cdef Features features  # the caller starts it, and sets each word's attributes
    cdef Candidate[MAX_CANDIDATES] candidates
    cdef float[MAX_CANDIDATES] scores
    cdef int candidate_count
    cdef uint32_t[MAX_RESULT_LENGTH] result
    cdef int result_length

    cdef int edit_word(self, int position, CodePoints word, bint may_predict) except -1 nogil
    cdef int predict_script(self, int position, CodePoints word) except -2 nogil
    cdef bint is_attested(self, int script, CodePoints word, uint32_t group) noexcept nogil
    cdef bint has_implausible_stem(self, int script, CodePoints word, uint32_t group) noexcept nogil
    cdef int learn(self, Mira mira, int position, CodePoints word, int gold_script) except -1 nogil
    cdef int score_candidates(self, int position, CodePoints word, uint32_t held_out_key) except -1 nogil
    cdef uint32_t apply_and_hash(self, int script, CodePoints word, uint32_t group, uint32_t* stem_key) noexcept nogil
    cdef void emit_candidate(self, const Candidate* candidate) noexcept nogil
