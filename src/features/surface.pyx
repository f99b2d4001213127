"""SAVED MODELS DEPEND ON THIS FILE: see README.md here. It hashes a word's letters into its surface attributes."""
from mst_fast._kernels.features.attributes cimport Py_UNICODE_ISALPHA, Py_UNICODE_ISLOWER
from mst_fast._kernels.features.hashing cimport SEED, combine

NAMES = [
    "form", "word", "shape", "length",
    *[f"prefix{length + 1}" for length in range(PREFIX_COUNT)],
    *[f"suffix{length + 1}" for length in range(SUFFIX_COUNT)],
]


cdef enum:
    MAX_RUNS = 5
    MAX_LENGTH_FEATURE = 12


def get_attribute_indices(extra_names):
    """Map each attribute name to its index: the surface attributes, then the space-separated `extra_names`."""
    return {name: index for index, name in enumerate([*NAMES, *extra_names.split()])}


cdef inline uint32_t get_shape_symbol(uint32_t letter, uint32_t lower) noexcept nogil:
    if lower != letter:
        return c"0" if lower == c"0" else c"A"
    if letter < 0x80:
        return c"a" if c"a" <= letter <= c"z" else letter
    return c"a" if Py_UNICODE_ISLOWER(letter) else c"b" if Py_UNICODE_ISALPHA(letter) else letter


cdef void hash_surface(const uint32_t* letters, int count, uint32_t* word) noexcept nogil:
    """Fill `word`, [SURFACE], with the surface attributes of the `count` code points in `letters`."""
    cdef uint32_t written, lowered, pattern, suffix, letter, lower, symbol
    cdef uint32_t last_symbol = 0
    cdef int run_count = 0
    cdef int i
    written = lowered = pattern = suffix = SEED
    for i in range(count):
        letter = normalize_apostrophe(letters[i])
        lower = folded(letter)
        written = combine(written, lower if lower == c"0" else letter)
        lowered = combine(lowered, lower)
        if i < PREFIX_COUNT:
            word[FIRST_PREFIX + i] = lowered
        symbol = get_shape_symbol(letter, lower)
        if symbol != last_symbol and run_count < MAX_RUNS:
            pattern = combine(pattern, symbol)
            run_count += 1
        last_symbol = symbol
    for i in range(count, <int>PREFIX_COUNT):
        word[FIRST_PREFIX + i] = 0
    for i in range(<int>SUFFIX_COUNT):
        suffix = combine(suffix, folded(letters[count - 1 - i])) if i < count else 0
        word[FIRST_SUFFIX + i] = suffix
    word[<int>WRITTEN] = written
    word[<int>FOLDED] = lowered
    word[<int>PATTERN] = pattern
    word[<int>LENGTH] = min(count, <int>MAX_LENGTH_FEATURE)
