"""Hash the words of a block into attribute arrays, the input format of every trained pipeline component."""
import numpy as np

from libc.stdint cimport uint32_t

from mst_fast._kernels.conll.predicted_columns cimport Overlay, current, make_column_mask
from mst_fast._kernels.conll.scanner cimport FEATS, FORM, LEMMA, UPOS, XPOS
from mst_fast._kernels.features.attributes cimport ATTRIBUTES, DOUBT, WordColumns, hash_word
from mst_fast._kernels.features.hashing cimport Text
from mst_fast._kernels.features.surface cimport MAX_LETTERS, SURFACE, hash_surface, read_letters


cdef inline Text get_column_text(Overlay overlay, int word, int column, int used_mask) noexcept nogil:
    return current(overlay, word, column) if used_mask >> column & 1 else Text(NULL, 0)


def attributes(Overlay overlay not None, used_columns):
    """Return the parser's attribute hashes, [word, ATTRIBUTES]. `used_columns` are CoNLL-U indices (ID is 0)."""
    cdef int used_mask = make_column_mask(used_columns)
    result = np.zeros((overlay.block.word_count, ATTRIBUTES), np.uint32)
    cdef uint32_t[:, ::1] words = result
    cdef WordColumns spelling
    cdef int word
    with nogil:
        for word in range(words.shape[0]):
            spelling.form = get_column_text(overlay, word, FORM, used_mask)
            spelling.lemma = get_column_text(overlay, word, LEMMA, used_mask)
            spelling.upos = get_column_text(overlay, word, UPOS, used_mask)
            spelling.xpos = get_column_text(overlay, word, XPOS, used_mask)
            spelling.feats = get_column_text(overlay, word, FEATS, used_mask)
            hash_word(&spelling, &words[word, 0])
            words[word, <int>DOUBT] = overlay.doubts[word] if overlay.predictions else 0
    return result


def surfaces(Overlay overlay not None):
    """Return hashes of the forms alone, [word, SURFACE], for the components that run before the parser."""
    result = np.empty((overlay.block.word_count, SURFACE), np.uint32)
    cdef uint32_t[:, ::1] words = result
    cdef uint32_t[MAX_LETTERS] letters
    cdef int word
    with nogil:
        for word in range(words.shape[0]):
            hash_surface(letters, read_letters(current(overlay, word, FORM), letters), &words[word, 0])
    return result
