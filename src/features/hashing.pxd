# SAVED MODELS DEPEND ON THIS FILE: see README.md here. It turns a template and a part into a slot of a weight table.
from libc.stdint cimport uint32_t, uint64_t


cdef enum:
    SEED = 0x2545F491
    MAX_ROLES = 4  # the maximum number of words in a part
    MAX_PART_FEATURES = 8
    NO_PART_FEATURE = 1  # the value for a template that names none, so that one with no atoms has a key too
    # The values of an attribute, or of a side, at positions with no word.
    BEFORE_ROOT_MARKER = 101
    ROOT_MARKER = 102
    AFTER_END_MARKER = 103
    NO_WORD_MARKER = 104


cdef struct Text:
    const unsigned char* start
    int length


# Something that has features, such as an arc or a word with its siblings.
cdef struct Part:
    int part_type  # which templates apply
    int[MAX_ROLES] words  # the position in each role
    uint32_t[MAX_PART_FEATURES] facts  # part-level: NO_PART_FEATURE, then those that its type declares
    # A feature has two weights in one cache line: its slot XOR each of these, which are below 16.
    int plain_variant
    int detailed_variant  # or -1 for no second weight


cdef uint64_t compute_template_multiplier(str part_type, str template) except 0


cdef inline uint64_t mix(uint64_t bits) noexcept nogil:
    """Apply the finalizer of SplitMix64."""
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL
    return bits ^ bits >> 31


cdef inline uint32_t combine(uint32_t state, uint32_t value) noexcept nogil:
    """Return the hash `state` updated with `value`."""
    state = (state ^ value) * 0x9E3779B1U
    return state ^ state >> 15


cdef inline uint32_t hash_text(Text text) noexcept nogil:
    cdef uint32_t state = SEED
    cdef int i
    for i in range(text.length):
        state = (state ^ text.start[i]) * 0x01000193U
    return combine(state, text.length)


cdef inline uint32_t extend_side_hash(uint32_t side, uint32_t attribute) noexcept nogil:
    """Add `attribute` to the hash of a side: a template's atoms for one word, in sorted order, starting from 0."""
    return combine(side + 1, attribute)


cdef inline uint32_t compute_pair_key(uint32_t first_side, uint32_t second_side) noexcept nogil:
    """Return the key term of roles 0 and 1. A key adds `compute_extra_key` and the part-level feature."""
    return first_side + 3 * second_side


cdef inline uint32_t compute_extra_key(uint32_t third_side, uint32_t fourth_side) noexcept nogil:
    """Return the key term of roles 2 and 3."""
    return 5 * third_side + 9 * fourth_side


cdef inline uint32_t compute_slot(uint32_t key, uint64_t multiplier, int shift) noexcept nogil:
    """Map a feature's `key` to a slot by multiply-shift hashing."""
    return key * multiplier >> shift
