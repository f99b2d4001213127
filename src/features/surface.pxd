# SAVED MODELS DEPEND ON THIS FILE: see README.md here.
from libc.stdint cimport uint32_t

from mst_fast._kernels.features.attributes cimport Py_UNICODE_ISDECIMAL, Py_UNICODE_TOLOWER, read_character
from mst_fast._kernels.features.hashing cimport Text


cdef enum:
    MAX_LETTERS = 1024  # of a token; a longer form is truncated
    CURLY_APOSTROPHE = 0x2019
    PREFIX_COUNT = 4
    SUFFIX_COUNT = 6

# The surface attributes that the components before the parser use. Each component's own attributes follow these.
cdef enum Surface:
    WRITTEN  # with every digit as 0
    FOLDED  # that in lower case; the same hash for a word that is already lower-case
    PATTERN  # its first runs of upper-case, lower-case and other letters, digits and each other character
    LENGTH
    FIRST_PREFIX  # of one letter, in lower case
    FIRST_SUFFIX = FIRST_PREFIX + PREFIX_COUNT
    SURFACE = FIRST_SUFFIX + SUFFIX_COUNT


cdef void hash_surface(const uint32_t* letters, int count, uint32_t* word) noexcept nogil


cdef inline uint32_t to_lower_case(uint32_t letter) noexcept nogil:
    if letter < 0x80:
        return letter | 32 if c"A" <= letter <= c"Z" else letter
    return Py_UNICODE_TOLOWER(letter)


cdef inline uint32_t normalize_apostrophe(uint32_t letter) noexcept nogil:
    """Map the curly apostrophe, common in books, to the straight one, which treebanks mostly use."""
    return c"'" if letter == CURLY_APOSTROPHE else letter


cdef inline uint32_t normalize_letter(uint32_t letter) noexcept nogil:
    """Return `letter` in lower case, with the apostrophe normalized."""
    return to_lower_case(normalize_apostrophe(letter))


cdef inline bint is_digit(uint32_t letter) noexcept nogil:
    return c"0" <= letter <= c"9" or (letter >= 0x660 and Py_UNICODE_ISDECIMAL(letter))


cdef inline uint32_t folded(uint32_t letter) noexcept nogil:
    """Return `letter` normalized, with digits as 0. FOLDED is SEED combined with this for each letter."""
    return c"0" if is_digit(letter) else normalize_letter(letter)


cdef inline int read_letters(Text text, uint32_t* letters) noexcept nogil:
    """Decode UTF-8 `text` into at most MAX_LETTERS code points in `letters`, and return their number."""
    cdef int position = 0
    cdef int count = 0
    while position < text.length and count < MAX_LETTERS:
        letters[count] = read_character(text, &position)
        count += 1
    return count
