cimport cython
from libc.stdint cimport uint32_t, uint8_t

from mst_fast._kernels.features.hashing cimport SEED
from mst_fast._kernels.features.surface cimport FIRST_SUFFIX
from mst_fast._kernels.linear.lexicon cimport Lexicon, Values, look_up_values
from mst_fast._kernels.tagger.tag_set cimport COUNT_BITS, Tags


cdef enum:
    MAX_TAG_CANDIDATES = 512
    MAX_SUFFIX_LETTERS = 3  # a rare word's tags are indexed by suffixes of up to this length
    RARE_THRESHOLD = 20  # a word with fewer training occurrences is rare


cdef inline int unpack_tag(uint32_t entry) noexcept nogil:
    return entry >> COUNT_BITS


cdef inline int unpack_count(uint32_t entry, int held_out_tag) noexcept nogil:
    """Return the count in the lexicon `entry`, minus one if its tag is `held_out_tag`."""
    return (entry & ((1 << COUNT_BITS) - 1)) - (1 if unpack_tag(entry) == held_out_tag else 0)


cdef inline Values look_up_suffix(Lexicon suffixes, const uint32_t* surface) noexcept nogil:
    """Return the tags of the word's longest suffix that is in the lexicon."""
    cdef Values tags
    cdef int length
    for length in range(<int>MAX_SUFFIX_LETTERS, 0, -1):
        tags = look_up_values(suffixes, surface[FIRST_SUFFIX + length - 1])
        if tags.count:
            return tags
    return look_up_values(suffixes, SEED)


@cython.final
cdef class TagCandidates:
    cdef Tags tags
    cdef Lexicon words  # folded word -> its tags with their counts, in descending order of count
    cdef Lexicon suffixes  # suffix -> the tags of rare words that have it
    cdef int[MAX_TAG_CANDIDATES + 1] tag_indices
    cdef uint8_t[MAX_TAG_CANDIDATES + 1] frequency_bins  # each tag's relative frequency for this word; 0 if unseen
    cdef int count
    cdef uint8_t[::1] is_candidate  # indexed by tag

    cdef void set_lexicon_attributes(self, uint32_t* attributes, int held_out_tag) noexcept nogil
    cdef void generate(
        self, const uint32_t* attributes, uint32_t key, int held_out_tag, const uint32_t* constraints
    ) noexcept nogil
    cdef void add_tag(self, int tag, int frequency_bin) noexcept nogil
    cdef void add_matching_tags(self, const uint32_t* constraints, int column_count) noexcept nogil
    cdef void clear(self) noexcept nogil
