"""A word's lexicon attributes and candidate tags.

Training is leave-one-out: one occurrence of `held_out_tag` is subtracted from the word's counts, so that a word seen
once is treated as unseen. Otherwise `held_out_tag` is -1.
"""
import numpy as np

cimport cython

from mst_fast._kernels.features.hashing cimport SEED, combine
from mst_fast._kernels.features.preprocessing_features cimport (
    MOST_FREQUENT_TAG, RARITY, SEEN_TAGS, SEEN_UPOS, TAG_FINE, TAG_FULL, TAG_UPOS,
)
from mst_fast._kernels.features.surface cimport FOLDED, WRITTEN
from mst_fast._kernels.linear.lexicon cimport Values, look_up_values
from mst_fast._kernels.tagger.tag_set cimport TAG_COLUMN_COUNT, Tag

RARE_WORD_THRESHOLD = RARE_THRESHOLD
LEVELS = MAX_SUFFIX_LETTERS


cdef enum:
    NOISE_RATIO = 30  # a tag that is this many times rarer than its word is treated as an annotation error


cdef inline int sum_counts(Values entries, int held_out_tag) noexcept nogil:
    cdef int total = 0
    cdef int i
    for i in range(min(entries.count, <int>MAX_TAG_CANDIDATES)):
        total += unpack_count(entries.items[i], held_out_tag)
    return total


cdef inline bint satisfies_constraints(const Tag* tag, const uint32_t* constraints, int column_count) noexcept nogil:
    """Return whether the first `column_count` columns of `tag` match `constraints`: hashes, or 0 for any value.

    NULL `constraints` match every tag.
    """
    cdef int column
    for column in range(column_count if constraints else 0):
        if constraints[column] and constraints[column] != tag.hashes[column]:
            return False
    return True


@cython.final
cdef class TagCandidates:
    def __cinit__(self, Tags tags not None, Lexicon words not None, Lexicon suffixes not None):
        self.tags = tags
        self.words = words
        self.suffixes = suffixes
        self.is_candidate = np.zeros(tags.count, np.uint8)

    cdef void set_lexicon_attributes(self, uint32_t* attributes, int held_out_tag) noexcept nogil:
        """Add the lexicon attributes to a word's surface `attributes`, and zero the form if the word is unseen."""
        cdef Values entries = look_up_values(self.words, attributes[<int>FOLDED])
        cdef int total = sum_counts(entries, held_out_tag)
        cdef int max_count = 0
        cdef const uint32_t* tag
        cdef int i, count
        attributes[<int>SEEN_TAGS] = attributes[<int>SEEN_UPOS] = attributes[<int>MOST_FREQUENT_TAG] = 0
        attributes[<int>RARITY] = total if total < 3 else 3 if total < RARE_THRESHOLD else 4
        for i in range(min(entries.count, <int>MAX_TAG_CANDIDATES)):
            count = unpack_count(entries.items[i], held_out_tag)
            tag = self.tags.tags[unpack_tag(entries.items[i])].attributes
            if count * NOISE_RATIO > total:
                attributes[<int>SEEN_TAGS] += combine(SEED, tag[<int>TAG_FULL])
                attributes[<int>SEEN_UPOS] |= combine(SEED, tag[<int>TAG_UPOS]) & combine(1, tag[<int>TAG_UPOS])
            # Break ties by hash, since the lexicon's order would leak the held-out tag.
            if count > max_count or (
                count and count == max_count and tag[<int>TAG_FINE] > attributes[<int>MOST_FREQUENT_TAG]
            ):
                max_count = count
                attributes[<int>MOST_FREQUENT_TAG] = tag[<int>TAG_FINE]
        if not total:
            attributes[<int>WRITTEN] = attributes[<int>FOLDED] = 0

    cdef void generate(
        self, const uint32_t* attributes, uint32_t key, int held_out_tag, const uint32_t* constraints
    ) noexcept nogil:
        """Generate at least one candidate tag for the word whose folded form has the hash `key`.

        Use the word's tags, and its suffix's if it is rare or none match. If no candidate satisfies `constraints`,
        search the whole tag set, dropping constraints from the last column until a tag matches.
        """
        cdef Values entries = look_up_values(self.words, key)
        cdef int total = sum_counts(entries, held_out_tag)
        cdef int i, count
        self.clear()
        for i in range(min(entries.count, <int>MAX_TAG_CANDIDATES)):
            count = unpack_count(entries.items[i], held_out_tag)
            if count and satisfies_constraints(
                &self.tags.tags[unpack_tag(entries.items[i])], constraints, TAG_COLUMN_COUNT
            ):
                self.add_tag(unpack_tag(entries.items[i]), 1 + min(5 * count // total, 4))
        if total < RARE_THRESHOLD or not self.count:
            entries = look_up_suffix(self.suffixes, attributes)
            for i in range(entries.count):
                if satisfies_constraints(&self.tags.tags[entries.items[i]], constraints, TAG_COLUMN_COUNT):
                    self.add_tag(entries.items[i], 0)
        for i in range(<int>TAG_COLUMN_COUNT, -1, -1):
            if not self.count:
                self.add_matching_tags(constraints, i)

    cdef void add_tag(self, int tag, int frequency_bin) noexcept nogil:
        """Add `tag` unless it is already a candidate or the list is full."""
        if not self.is_candidate[tag] and self.count < MAX_TAG_CANDIDATES:
            self.is_candidate[tag] = True
            self.tag_indices[self.count] = tag
            self.frequency_bins[self.count] = frequency_bin
            self.count += 1

    cdef void add_matching_tags(self, const uint32_t* constraints, int column_count) noexcept nogil:
        cdef int tag
        for tag in range(self.tags.count):
            if satisfies_constraints(&self.tags.tags[tag], constraints, column_count):
                self.add_tag(tag, 0)

    cdef void clear(self) noexcept nogil:
        cdef int i
        for i in range(self.count):
            self.is_candidate[self.tag_indices[i]] = False
        self.count = 0
