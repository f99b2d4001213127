"""SAVED MODELS DEPEND ON THIS FILE: see README.md here. It declares the part types that the parser scores.

A declaration is all that a part type needs: templates are validated against it, and code that emits such parts looks it
up by name. It gives a letter for each word's role, and names the part-level features that its function writes, in
order. A variant packs comparisons into the bits of a small integer.
"""
from collections import namedtuple

Kind = namedtuple("Kind", "name roles facts order")
KINDS = []


cdef int declare_part_type(str name, str roles, str facts, int order, DescribeFunction describe) except -1:
    assert len(KINDS) < MAX_PART_TYPES
    describers[len(KINDS)] = describe
    KINDS.append(Kind(name, roles, facts.split(), order))
    return 0


cdef int get_part_type(str name) except -1:
    return [part_type.name for part_type in KINDS].index(name)


# An arc from the head h to the dependent d. `like_head` counts the words under it in the head's class.
ARC_PART_FEATURES = "like_head like_dependent agreement sameness"
declare_part_type("screen", "hd", "like_head", 1, describe_first_stage_arc)  # the pruner's first stage
declare_part_type("rough arc", "hd", ARC_PART_FEATURES, 1, describe_arc)  # its second
declare_part_type("arc", "hd", ARC_PART_FEATURES, 1, describe_arc)
# The same, if the head, the dependent or either has more than five characters.
declare_part_type("long head", "hd", ARC_PART_FEATURES, 1, describe_arc)
declare_part_type("long dependent", "hd", ARC_PART_FEATURES, 1, describe_arc)
declare_part_type("long either", "hd", ARC_PART_FEATURES, 1, describe_arc)
# The same, once for each class of word under the arc, which is the item.
declare_part_type("rough between", "hd", "item", 1, NULL)
declare_part_type("between", "hd", "item", 1, NULL)


cdef void describe_siblings(const SentenceView* words, Part* part, uint32_t on_left) noexcept nogil:
    """Describe a head h, its child d, and the next child s inwards on that side. Either child may be no word."""
    cdef int inner = part.words[0] if part.words[2] == words.node_count else part.words[2]
    cdef int outer = inner if part.words[1] == words.node_count else part.words[1]
    part.plain_variant = on_left
    part.detailed_variant = 2 + 7 * on_left + get_distance_bin(inner, outer)
    compare_words(words, part.words[2], part.words[1], &part.facts[1])

declare_part_type("siblings", "hds", "agreement sameness", 2, describe_siblings)


cdef void describe_triple(const SentenceView* words, Part* part, uint32_t _) noexcept nogil:
    """Describe a head h and its child d, with h's head g or an earlier child s that is not d's inner sibling."""
    cdef int head = part.words[0]
    cdef int dependent = part.words[1]
    cdef int third = part.words[2]
    part.plain_variant = dependent < head
    part.detailed_variant = 2 + (dependent < head) + 2 * (third < head) + 4 * (dependent < third)
    compare_words(words, third, dependent, &part.facts[1])

declare_part_type("grandparent", "hdg", "agreement sameness", 2, describe_triple)
declare_part_type("pair", "hds", "agreement sameness", 2, describe_triple)


cdef void describe_grand_siblings(const SentenceView* words, Part* part, uint32_t on_left) noexcept nogil:
    """Describe two siblings and their head, with its head g."""
    part.plain_variant = on_left
    part.detailed_variant = 2 + on_left + 2 * (part.words[3] < part.words[0])

declare_part_type("grand siblings", "hdsg", "", 2, describe_grand_siblings)


cdef void describe_three_siblings(const SentenceView* words, Part* part, uint32_t on_left) noexcept nogil:
    """Describe two siblings and their head, with the next sibling inwards, i."""
    part.plain_variant = 0
    part.detailed_variant = 2 + on_left

declare_part_type("three siblings", "hdsi", "", 2, describe_three_siblings)


cdef void describe_family(const SentenceView* words, Part* part, uint32_t children) noexcept nogil:
    """Describe a word h, its head g, and its leftmost and rightmost children l and r. The item hashes all children."""
    part.plain_variant = 0
    part.detailed_variant = 2 + (part.words[1] < part.words[0])
    part.facts[1] = children

declare_part_type("family", "hglr", "item", 2, describe_family)


cdef void describe_crossing(const SentenceView* words, Part* part, uint32_t _) noexcept nogil:
    """Describe an arc and another word o whose arc it crosses."""
    part.plain_variant = 0
    part.detailed_variant = 2 + get_directed_distance_bin(part.words[0], part.words[1])

declare_part_type("crossing", "hdo", "", 2, describe_crossing)


cdef void describe_neighbours(const SentenceView* words, Part* part, uint32_t _) noexcept nogil:
    """Describe adjacent words a and b, with their heads x and y. The item encodes the heads' relative positions."""
    cdef int a = part.words[0]
    cdef int b = part.words[1]
    cdef int x = part.words[2]
    cdef int y = part.words[3]
    part.plain_variant = (x < a) + 2 * (y < b)
    if x == y:
        part.detailed_variant = 4
    elif x == b:
        part.detailed_variant = 5
    elif y == a:
        part.detailed_variant = 6
    else:
        part.detailed_variant = 7 + part.plain_variant + 4 * (x < y)
    part.facts[1] = part.detailed_variant

declare_part_type("neighbours", "abxy", "item", 2, describe_neighbours)


cdef void describe_label_child(const SentenceView* words, Part* part, uint32_t label) noexcept nogil:
    """Describe an arc to label and a child c of its dependent. The item is c's label, or -1 if it has none yet."""
    part.plain_variant = 0
    part.detailed_variant = -1  # labels take consecutive slots instead of variants
    part.facts[1] = label

declare_part_type("label child", "hdc", "item", 1, describe_label_child)


cdef void describe_label_sibling(const SentenceView* words, Part* part, uint32_t label) noexcept nogil:
    """Describe an arc to label and a sibling s. The item is s's label; the other item is the three words' order."""
    cdef int head = part.words[0]
    cdef int dependent = part.words[1]
    cdef int sibling = part.words[2]
    describe_label_child(words, part, label)
    part.facts[2] = (dependent < head) + 2 * (sibling < head) + 4 * (sibling < dependent)

declare_part_type("label sibling", "hds", "item other_item", 1, describe_label_sibling)


cdef void describe_label(const SentenceView* words, Part* part, uint32_t head_label) noexcept nogil:
    """Describe an arc to label and its head's head g.

    The item is the head's label. The other item is whether the fourth word, d's first child, is missing.
    """
    cdef int head = part.words[0]
    cdef int dependent = part.words[1]
    describe_label_child(words, part, head_label)
    part.facts[2] = part.words[3] == 0
    part.facts[3] = dependent < head
    part.facts[4] = get_directed_distance_bin(head, dependent)
    compare_words(words, head, dependent, &part.facts[5])

declare_part_type("label", "hdg", "item other_item direction distance agreement sameness", 1, describe_label)
