"""SAVED MODELS DEPEND ON THIS FILE: see README.md here. It hashes the columns of a word into its attributes."""
from libc.string cimport memcmp

from mst_fast._kernels.features.hashing cimport SEED, combine, hash_text

NAMES = {
    "form": FORM, "stem": STEM, "word": WORD, "prefix": PREFIX, "suffix": SUFFIX, "shape": SHAPE,
    "lemma": LEMMA, "upos": UPOS, "xpos": XPOS, "feats": FEATS, "case": CASE, "number": NUMBER, "gender": GENDER,
    "person": PERSON, "tag": TAG, "fine": FINE, "mark": MARK, "is_long": IS_LONG, "doubt": DOUBT,
    "ambiguity": AMBIGUITY,
}

cdef enum:
    STEM_LENGTH = 5
    # The bits of a shape.
    CAPITAL = 1
    INNER_CAPITAL = 2
    LETTER = 4
    DIGIT = 8
    OTHER = 16


cdef void hash_form(Text form, uint32_t* word) noexcept nogil:
    """Set the attributes of `word` that derive from `form`: FORM, STEM, WORD, PREFIX, SUFFIX, SHAPE, IS_LONG."""
    cdef uint32_t state = SEED
    cdef uint32_t shape = 0
    cdef uint32_t letter, lower, last, second_last, third_last
    cdef int position, letter_count, stem_end
    last = second_last = third_last = 0
    position = letter_count = stem_end = 0
    word[<int>PREFIX] = state
    while position < form.length:
        letter = read_character(form, &position)
        if letter >= 0x80:
            lower = Py_UNICODE_TOLOWER(letter)
            shape |= LETTER if Py_UNICODE_ISALPHA(letter) else OTHER
        elif c"0" <= letter <= c"9":
            letter = lower = c"0"
            shape |= DIGIT
        else:
            lower = letter | 32 if c"A" <= letter <= c"Z" else letter
            shape |= LETTER if c"a" <= lower <= c"z" else OTHER
        if lower != letter:
            shape |= INNER_CAPITAL if letter_count else CAPITAL
        state = combine(state, lower)
        third_last, second_last, last = second_last, last, lower
        letter_count += 1
        if letter_count <= STEM_LENGTH:
            word[<int>PREFIX] = state
            stem_end = position
    word[<int>FORM] = hash_text(form)
    word[<int>STEM] = hash_text(Text(form.start, stem_end))
    word[<int>WORD] = state
    word[<int>SUFFIX] = combine(combine(combine(SEED, last), second_last), third_last)
    word[<int>SHAPE] = shape
    word[<int>IS_LONG] = letter_count > STEM_LENGTH


cdef inline bint has_prefix(Text item, const char* name, int length) noexcept nogil:
    return item.length > length and memcmp(item.start, name, length) == 0


cdef uint32_t hash_morphology(Text feats, uint32_t* word) noexcept nogil:
    """Set FEATS, CASE, NUMBER, GENDER and PERSON in `word`. Return a hash of VerbForm and PronType.

    The abbreviated feature names are those of CoNLL-X treebanks.
    """
    cdef Text item = Text(NULL, 0)
    cdef uint32_t subtype_hash = 0
    cdef uint32_t value
    while next_item(feats, &item):
        value = hash_text(item) | 1
        word[<int>FEATS] += value
        if has_prefix(item, b"Case=", 5) or has_prefix(item, b"Cas=", 4) or has_prefix(item, b"case=", 5):
            word[<int>CASE] = value
        elif has_prefix(item, b"Number=", 7) or has_prefix(item, b"Num=", 4) or has_prefix(item, b"num=", 4):
            word[<int>NUMBER] = value
        elif has_prefix(item, b"Gender=", 7) or has_prefix(item, b"Gen=", 4) or has_prefix(item, b"gen=", 4):
            word[<int>GENDER] = value
        elif has_prefix(item, b"Person=", 7) or has_prefix(item, b"Per=", 4) or has_prefix(item, b"per=", 4):
            word[<int>PERSON] = value
        elif has_prefix(item, b"VerbForm=", 9) or has_prefix(item, b"PronType=", 9):
            subtype_hash += value
    return subtype_hash


cdef void hash_word(const WordColumns* spelling, uint32_t* word) noexcept nogil:
    """Fill the zero-initialized `word`, [ATTRIBUTES]. Attributes of an unused column fall back on other columns."""
    if spelling.form.start:
        hash_form(spelling.form, word)
    cdef uint32_t subtype_hash = hash_morphology(spelling.feats, word) if spelling.feats.start else 0
    word[<int>LEMMA] = hash_text(spelling.lemma) if spelling.lemma.length else word[<int>PREFIX]
    if spelling.upos.start:
        word[<int>UPOS] = hash_text(spelling.upos)
    elif spelling.xpos.start:
        word[<int>UPOS] = hash_text(spelling.xpos)
    else:
        word[<int>UPOS] = word[<int>SUFFIX]
    word[<int>TAG] = combine(word[<int>UPOS], word[<int>CASE])
    word[<int>FINE] = combine(word[<int>TAG], subtype_hash)
    if spelling.xpos.start:
        word[<int>XPOS] = hash_text(spelling.xpos)
    else:
        word[<int>XPOS] = combine(word[<int>UPOS], word[<int>FEATS])
    word[<int>MARK] = word[<int>WORD] if word[<int>SHAPE] == OTHER else word[<int>UPOS]
