"""SAVED MODELS DEPEND ON THIS FILE: see README.md here. It maps characters to the tokenizer's character classes."""
import unicodedata

from libc.stdint cimport uint8_t

cdef uint8_t[0x110000] class_cache

CLASS_BY_CHARACTER = {
    ".": FULL_STOP, ",": COMMA, "'": APOSTROPHE, "\N{RIGHT SINGLE QUOTATION MARK}": APOSTROPHE,
    "\N{MIDDLE DOT}": MIDDLE_DOT,
}
CLASS_BY_CATEGORY = {
    "Ll": SMALL, "Lu": CAPITAL, "Lt": CAPITAL, "Lo": CASELESS, "Lm": CASELESS, "Nd": DIGIT, "Nl": DIGIT, "No": DIGIT,
    "Mn": COMBINING, "Mc": COMBINING, "Me": COMBINING, "Cf": COMBINING,
    "Pd": DASH, "Ps": OPENING, "Pi": OPENING, "Pe": CLOSING, "Pf": CLOSING, "Po": PUNCTUATION, "Pc": PUNCTUATION,
    "So": PICTOGRAPH, "Cn": PICTOGRAPH,  # most new characters are emoji
}


cdef int class_of(uint32_t character) except -1:
    """Return the CharacterClass of the code point `character`, with caching."""
    if class_cache[character] == UNCLASSIFIED:
        class_cache[character] = compute_class(character)
    return class_cache[character]


cdef int compute_class(uint32_t code) except -1:
    character = chr(code)
    if character.isspace():
        return WHITE_SPACE
    if 0x1F3FB <= code <= 0x1F3FF:  # skin tones
        return COMBINING
    character_class = (
        CLASS_BY_CHARACTER.get(character) or CLASS_BY_CATEGORY.get(unicodedata.category(character), SYMBOL)
    )
    if character_class != CASELESS:
        return character_class
    if 0x3040 <= code < 0x3100:
        return HIRAGANA if code < 0x30A0 else KATAKANA
    return HAN if 0x3400 <= code < 0xA000 or 0xF900 <= code < 0xFB00 or 0x20000 <= code < 0x40000 else CASELESS
