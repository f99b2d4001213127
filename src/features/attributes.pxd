# SAVED MODELS DEPEND ON THIS FILE: see README.md here.
from libc.stdint cimport uint32_t

from mst_fast._kernels.features.hashing cimport Text


cdef extern from "Python.h" nogil:
    # Table look-ups that touch no Python object.
    uint32_t Py_UNICODE_TOLOWER(uint32_t)
    uint32_t Py_UNICODE_TOUPPER(uint32_t)
    bint Py_UNICODE_ISALPHA(uint32_t)
    bint Py_UNICODE_ISDECIMAL(uint32_t)
    bint Py_UNICODE_ISLOWER(uint32_t)


# The word attributes that the parser's features can use, each as a hash. Sides sort their atoms in this order.
cdef enum Attribute:
    FORM  # as written
    STEM  # its first five characters, as written
    WORD  # in lower case, with every digit as 0
    PREFIX  # the first five characters of that
    SUFFIX  # its last three
    SHAPE  # case, digits and punctuation
    LEMMA
    UPOS
    XPOS
    FEATS
    CASE  # this and the next three are 0 if absent
    NUMBER
    GENDER
    PERSON
    TAG  # UPOS with case
    FINE  # UPOS with case, verb form and pronoun type
    MARK  # UPOS, but punctuation stands for itself
    IS_LONG  # 1 if it has more than five characters
    DOUBT  # the tagger's second-best tag; 0 if it is confident or the tags were input. Format 2 templates only.
    AMBIGUITY  # see src/tagger/ambiguity.pyx; 0 in a model without a tagger
    ATTRIBUTES


# A word's columns. One that the model does not use has a NULL start.
cdef struct WordColumns:
    Text form
    Text lemma
    Text upos
    Text xpos
    Text feats


cdef void hash_word(const WordColumns* spelling, uint32_t* word) noexcept nogil


cdef inline uint32_t get_padding_value(int attribute, uint32_t marker) noexcept nogil:
    """Return the value of `attribute` for the root or a padding position: `marker`, or 0 if optional."""
    return 0 if CASE <= attribute <= PERSON or attribute == IS_LONG else marker


cdef inline bint next_item(Text items, Text* item) noexcept nogil:
    """Advance `item` through the `|`-separated `items`, starting from a NULL start. Return False at the end."""
    cdef const unsigned char* end = items.start + items.length
    item.start = item.start + item.length + 1 if item.start else items.start
    item.length = 0
    while item.start + item.length < end and item.start[item.length] != b"|":
        item.length += 1
    return item.start < end


cdef inline uint32_t read_character(Text text, int* position) noexcept nogil:
    """Decode the UTF-8 code point at the byte offset `position`, and advance `position` past it."""
    cdef uint32_t character = text.start[position[0]]
    position[0] += 1
    if character >= 0x80:
        character &= 0x1F if character < 0xE0 else 0x0F if character < 0xF0 else 0x07
        while position[0] < text.length and text.start[position[0]] & 0xC0 == 0x80:
            character = character << 6 | text.start[position[0]] & 0x3F
            position[0] += 1
    return character
