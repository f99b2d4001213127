# SAVED MODELS DEPEND ON THIS FILE: see README.md here. It has what parts.pyx shares with the parser's hot loops.
from libc.stdint cimport uint16_t, uint32_t, uint8_t

from mst_fast._kernels.features.attributes cimport ATTRIBUTES, CASE, GENDER, LEMMA, MARK, NUMBER, PERSON, SHAPE, XPOS
from mst_fast._kernels.features.hashing cimport Part, combine


cdef enum:
    MAX_PART_TYPES = 64
    MAX_CLASSES = 64  # of words in between, in one sentence; further classes are ignored
    PAIR_WINDOW = 6  # children farther apart than this in their head's list form no pair
    MAX_RELATIVES = 8  # children, and siblings, that a word's label depends on


# The sentence data from which part-level features are computed.
cdef struct SentenceView:
    const uint32_t* attributes  # [position, attribute]
    int node_count  # also the position that stands for "no word"
    const uint8_t* word_class  # of each position
    const uint16_t* class_prefix_counts  # [position, class]: how many words of that class lie before it


# Sets the part-level features and variants of a part whose words are set. Each part type defines what `item` is.
ctypedef void (*DescribeFunction)(const SentenceView* words, Part* part, uint32_t item) noexcept nogil

cdef DescribeFunction[MAX_PART_TYPES] describers
cdef int get_part_type(str name) except -1


cdef inline const uint32_t* get_attributes(const SentenceView* words, int position) noexcept nogil:
    return words.attributes + position * ATTRIBUTES


cdef inline int get_distance_bin(int a, int b) noexcept nogil:
    """Return 0 to 6 for the distances 1, 2, 3, 4, 5, 6-10 and more."""
    cdef int distance = a - b if a > b else b - a
    return min(max(distance, 1), 6) - 1 + (distance > 10)


cdef inline int get_directed_distance_bin(int head, int dependent) noexcept nogil:
    """Return 0 to 13: the distance bin, plus 7 if `head` is right of `dependent`."""
    return 7 * (head > dependent) + get_distance_bin(head, dependent)


cdef inline int count_between(const SentenceView* words, int head, int dependent, int reference_word) noexcept nogil:
    """Count the words between `head` and `dependent` in the class of `reference_word`, up to 3."""
    cdef const uint16_t* counts = words.class_prefix_counts + words.word_class[reference_word]
    return min(counts[max(head, dependent) * MAX_CLASSES] - counts[(min(head, dependent) + 1) * MAX_CLASSES], 3)


cdef inline int compute_attribute_agreement(const uint32_t* a, const uint32_t* b, int attribute) noexcept nogil:
    """Return 0 if `a` or `b` lacks `attribute`, 1 if they differ, 2 if equal. Branches would be unpredictable."""
    return (a[attribute] != 0) * (b[attribute] != 0) * (1 + (a[attribute] == b[attribute]))


cdef inline void compare_words(const SentenceView* words, int first, int second, uint32_t* facts) noexcept nogil:
    """Write two features: agreement in case, number, gender and person; and equality of lemma, XPOS and shape."""
    cdef const uint32_t* a = get_attributes(words, first)
    cdef const uint32_t* b = get_attributes(words, second)
    facts[0] = (
        compute_attribute_agreement(a, b, CASE)
        + 3 * compute_attribute_agreement(a, b, NUMBER)
        + 9 * compute_attribute_agreement(a, b, GENDER)
        + 27 * compute_attribute_agreement(a, b, PERSON)
    )
    facts[1] = (
        (a[<int>LEMMA] == b[<int>LEMMA])
        + 2 * (a[<int>XPOS] == b[<int>XPOS])
        + 4 * (a[<int>SHAPE] == b[<int>SHAPE])
    )


cdef inline void describe_first_stage_arc(
    const SentenceView* words, Part* part, uint32_t plain_has_direction
) noexcept nogil:
    cdef int head = part.words[0]
    cdef int dependent = part.words[1]
    part.plain_variant = (head > dependent) & plain_has_direction
    part.detailed_variant = 2 + get_directed_distance_bin(head, dependent)
    part.facts[1] = count_between(words, head, dependent, head)


cdef inline void describe_arc(const SentenceView* words, Part* part, uint32_t plain_has_direction) noexcept nogil:
    describe_first_stage_arc(words, part, plain_has_direction)
    part.facts[2] = count_between(words, part.words[0], part.words[1], part.words[1])
    compare_words(words, part.words[0], part.words[1], &part.facts[3])


cdef inline uint32_t hash_child(const SentenceView* words, int head, int child) noexcept nogil:
    """Hash one child of `head`. The sum over all its children is the item of its family part."""
    return combine(7, get_attributes(words, child)[<int>MARK] + (child < head))
