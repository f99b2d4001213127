"""Edit scripts: prefix and suffix replacements that turn a form into its lemma, or a token into its words."""
import zlib

import numpy as np

cimport cython

from mst_fast._kernels.features.attributes cimport Py_UNICODE_ISLOWER, Py_UNICODE_TOUPPER
from mst_fast._kernels.features.surface cimport CURLY_APOSTROPHE, normalize_letter, to_lower_case

MAX_AFFIX_LENGTH = MAX_AFFIX_LETTERS


cdef CodePoints to_code_points(str text, list memory) except *:
    """Return the code points of `text`, and append the array that owns them to `memory`."""
    cdef const uint32_t[::1] code_points = (
        np.frombuffer(f"{text}\0".encode("utf-32-le"), "<u4").astype(np.uint32, copy=False)
    )
    memory.append(code_points)
    return CodePoints(&code_points[0], len(text))


@cython.final
cdef class Scripts:
    def __cinit__(self, scripts):
        """Compile `scripts`, each a tuple (case mode, has_stem, old prefix, new prefix, old suffix, new suffix)."""
        cdef char[::1] structs = np.zeros(len(scripts) * sizeof(Script) + 1, "b")
        self.memory = [structs]
        self.scripts = <Script*>&structs[0]
        all_affixes = "".join(["".join(script[2:]) for script in scripts])
        cdef const uint32_t* code_points = to_code_points(all_affixes, self.memory).start
        cdef CodePoints[4] affixes
        cdef int affix_index
        for case_mode, has_stem, *texts in scripts:
            joined = "\n".join(texts)
            if not LOWER <= case_mode <= NOTHING or joined.count("\n") != 3 or max(map(len, texts)) > MAX_AFFIX_LETTERS:
                raise ValueError("an edit script is malformed")
            for affix_index in range(4):
                affixes[affix_index] = CodePoints(code_points, len(texts[affix_index]))
                code_points += affixes[affix_index].length
            script_hash = zlib.crc32(f"{case_mode:d}{has_stem:d}{joined}".encode())
            suffix_hash = zlib.crc32("\n".join(texts[2:]).encode())
            self.scripts[self.count] = Script(
                case_mode, has_stem, affixes[0], affixes[1], affixes[2], affixes[3], script_hash, suffix_hash
            )
            self.max_suffix_length = max(self.max_suffix_length, affixes[2].length)
            self.count += 1

    def apply_to_form(self, int index, str form):
        """Return the result of script `index` on `form`, or None if it is not applicable."""
        cdef uint32_t[MAX_RESULT_LENGTH] result
        memory = []
        cdef CodePoints word = to_code_points(form, memory)
        if not 0 <= index < self.count or word.length > MAX_LETTERS or not is_applicable(&self.scripts[index], word):
            return None
        return "".join([chr(result[i]) for i in range(apply_script(&self.scripts[index], word, result))])


def lowered(str text):
    """Return `text` normalized per character, as scripts compare it."""
    return "".join([chr(normalize_letter(code_point)) for code_point in map(ord, text)])


cdef inline bint matches_lowercase(CodePoints lowercase, const uint32_t* code_points) noexcept nogil:
    """Return whether `code_points`, once normalized for comparison, starts with `lowercase`."""
    cdef int i
    for i in range(lowercase.length):
        if lowercase.start[i] != normalize_letter(code_points[i]):
            return False
    return True


cdef bint is_applicable(const Script* script, CodePoints word) noexcept nogil:
    """Return whether `word` has the script's old affixes, and between them a stem exactly if `has_stem`.

    A stem may not start or end with a space.
    """
    cdef int stem_length = word.length - script.old_prefix.length - script.old_suffix.length
    cdef const uint32_t* stem_start = word.start + script.old_prefix.length
    if stem_length < 0 or (stem_length > 0) != script.has_stem or (
        stem_length and (stem_start[0] == c" " or stem_start[stem_length - 1] == c" ")
    ):
        return False
    return (
        matches_lowercase(script.old_prefix, word.start)
        and matches_lowercase(script.old_suffix, stem_start + stem_length)
    )


cdef inline bint is_all_uppercase(CodePoints word) noexcept nogil:
    """Return whether `word` has at least two uppercase letters and no lowercase letter."""
    cdef int uppercase_count = 0
    cdef int i
    for i in range(word.length):
        if Py_UNICODE_ISLOWER(word.start[i]):
            return False
        uppercase_count += to_lower_case(word.start[i]) != word.start[i]
    return uppercase_count > 1


cdef inline bint has_curly_apostrophe(CodePoints word) noexcept nogil:
    cdef int i
    for i in range(word.length):
        if word.start[i] == CURLY_APOSTROPHE:
            return True
    return False


cdef inline int append_affix(
    uint32_t* result, int length, CodePoints affix, bint use_uppercase, bint use_curly_apostrophe
) noexcept nogil:
    """Write `affix` at `result[length]`, and return the new length."""
    cdef int i
    for i in range(affix.length):
        result[length + i] = Py_UNICODE_TOUPPER(affix.start[i]) if use_uppercase else affix.start[i]
        if use_curly_apostrophe and affix.start[i] == c"'":
            result[length + i] = CURLY_APOSTROPHE
    return length + affix.length


cdef int apply_script(const Script* script, CodePoints word, uint32_t* result) noexcept nogil:
    """Write the result of the applicable `script` on `word` to `result`, and return its length."""
    if script.case_mode == NOTHING:
        return 0
    cdef bint preserves_case = script.case_mode == PRESERVE
    cdef bint use_uppercase = preserves_case and is_all_uppercase(word)
    cdef bint use_curly_apostrophe = preserves_case and has_curly_apostrophe(word)
    cdef int length = append_affix(result, 0, script.new_prefix, use_uppercase, use_curly_apostrophe)
    cdef int i
    for i in range(script.old_prefix.length, word.length - script.old_suffix.length):
        result[length] = word.start[i] if preserves_case else to_lower_case(word.start[i])
        length += 1
    length = append_affix(result, length, script.new_suffix, use_uppercase, use_curly_apostrophe)
    cdef bint lost_initial_uppercase = (
        word.length and to_lower_case(word.start[0]) != word.start[0] and result[0] != word.start[0]
    )
    if length and (script.case_mode == TITLE or (preserves_case and lost_initial_uppercase)):
        result[0] = Py_UNICODE_TOUPPER(result[0])
    return length
