cimport cython
from libc.stdint cimport uint32_t

from mst_fast._kernels.features.surface cimport MAX_LETTERS


cdef enum:
    MAX_AFFIX_LETTERS = 255  # letters
    MAX_RESULT_LENGTH = MAX_LETTERS + 2 * MAX_AFFIX_LETTERS
    SEPARATOR = 9  # a tab, between the words of a result


cpdef enum CaseMode:
    LOWER
    TITLE
    PRESERVE  # the stem keeps its case, and the new affixes follow the word's case
    NOTHING  # the result is empty


cdef struct CodePoints:
    const uint32_t* start
    int length


cdef struct Script:
    CaseMode case_mode
    bint has_stem  # otherwise it replaces one whole word
    CodePoints old_prefix  # in lower case
    CodePoints new_prefix
    CodePoints old_suffix  # in lower case
    CodePoints new_suffix
    uint32_t script_hash  # a hash of all the fields above
    uint32_t suffix_hash  # a hash of the two suffixes


@cython.final
cdef class Scripts:
    cdef Script* scripts
    cdef int count
    cdef int max_suffix_length
    cdef list memory


cdef bint is_applicable(const Script* script, CodePoints word) noexcept nogil
cdef int apply_script(const Script* script, CodePoints word, uint32_t* result) noexcept nogil
