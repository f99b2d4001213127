# SAVED MODELS DEPEND ON THIS FILE: see README.md here.
from libc.stdint cimport uint32_t


cdef enum CharacterClass:
    UNCLASSIFIED
    # Letters and digits, up to DIGIT.
    SMALL
    CAPITAL
    CASELESS
    HAN
    HIRAGANA
    KATAKANA
    DIGIT
    COMBINING  # to the character before: a mark, a joiner or a part of an emoji
    FULL_STOP
    COMMA
    MIDDLE_DOT  # a part of words in some languages, and punctuation in others
    DASH
    APOSTROPHE
    OPENING
    CLOSING
    PUNCTUATION
    SYMBOL
    PICTOGRAPH
    WHITE_SPACE
    CLASSES


cdef int class_of(uint32_t character) except -1
