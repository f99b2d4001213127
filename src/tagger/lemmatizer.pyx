"""Lemmatization from forms and their input or predicted tags."""
import unicodedata
from itertools import pairwise

import numpy as np

cimport cython
from libc.stdint cimport uint32_t, uint8_t
from libc.string cimport memcpy

from mst_fast._kernels.conll.byte_buffer cimport ByteBuffer, append_bytes
from mst_fast._kernels.conll.predicted_columns cimport Overlay, current, is_predicted, make_column_mask, set_prediction
from mst_fast._kernels.conll.scanner cimport FEATS, FORM, LEMMA, UPOS, XPOS
from mst_fast._kernels.edit_scripts.classifier cimport EditClassifier, EditSettings
from mst_fast._kernels.edit_scripts.scripts cimport CodePoints
from mst_fast._kernels.features.attributes cimport Py_UNICODE_ISALPHA
from mst_fast._kernels.features.hashing cimport Text, combine, hash_text
from mst_fast._kernels.features.preprocessing_features cimport EDIT_ATTRIBUTES, FULL_TAG, GROUP, WORD_FEATS
from mst_fast._kernels.features.surface cimport MAX_LETTERS, SURFACE, read_letters
from mst_fast._kernels.linear.features cimport get_word_attributes


cdef inline uint32_t hash_column(Overlay overlay, int word, int column, int column_mask) noexcept nogil:
    return hash_text(current(overlay, word, column)) if column_mask >> column & 1 else 0


cdef inline void write_attributes(
    Overlay overlay, int word, int column_mask, const uint32_t* surface, uint32_t* out
) noexcept nogil:
    """Write the edit classifier's attributes of `word` to `out`: `surface`, and the tag columns in `column_mask`."""
    memcpy(out, surface, SURFACE * sizeof(uint32_t))
    out[<int>GROUP] = hash_column(overlay, word, UPOS, column_mask)
    out[<int>WORD_FEATS] = hash_column(overlay, word, FEATS, column_mask)
    out[<int>FULL_TAG] = combine(
        combine(out[<int>GROUP], out[<int>WORD_FEATS]), hash_column(overlay, word, XPOS, column_mask)
    )


cdef inline bint may_inflect(CodePoints word) noexcept nogil:
    """Return whether `word` has a letter and is not an email address or a URL."""
    cdef bint has_letter = False
    cdef int i
    for i in range(word.length):
        if word.start[i] == c"@" or (i and word.start[i - 1] == word.start[i] == c"/"):
            return False
        has_letter = has_letter or Py_UNICODE_ISALPHA(word.start[i])
    return has_letter


cdef bytes normalize_lemmas(bytes lemmas, Py_ssize_t[::1] ends):
    """Return the concatenated `lemmas` in NFC, and update their end offsets `ends` in place.

    A lowercase letter may compose with an accent where its uppercase form could not.
    """
    if unicodedata.is_normalized("NFC", lemmas.decode()):
        return lemmas
    bounds = np.append(0, ends).tolist()
    normalized = [
        unicodedata.normalize("NFC", lemmas[start:stop].decode()).encode() for start, stop in pairwise(bounds)
    ]
    np.cumsum([len(lemma) for lemma in normalized], out=np.asarray(ends))
    return b"".join(normalized)


def compute_lemma_attributes(Overlay overlay not None, const uint32_t[:, ::1] surfaces, tag_columns):
    """Return the edit classifier's attributes for training, with shape (word_count, EDIT_ATTRIBUTES)."""
    cdef uint32_t[:, ::1] attributes = np.empty((surfaces.shape[0], EDIT_ATTRIBUTES), np.uint32)
    cdef int column_mask = make_column_mask(tag_columns)
    cdef int word
    for word in range(surfaces.shape[0]):
        write_attributes(overlay, word, column_mask, &surfaces[word, 0], &attributes[word, 0])
    return np.asarray(attributes)


@cython.final
cdef class LemmatizerKernel:
    """The lemmatizer's per-thread workspace."""
    cdef EditClassifier classifier
    cdef ByteBuffer output
    cdef int column_mask  # the tag columns that the lemmas depend on

    def __cinit__(self, EditSettings settings not None, tag_columns):
        self.classifier = EditClassifier(settings)
        self.output = ByteBuffer()
        self.column_mask = make_column_mask(tag_columns)

    def lemmatize(self, Overlay overlay not None, const uint32_t[:, ::1] surfaces, only=None):
        """Predict the lemmas that `overlay` requests, restricted to the boolean word mask `only` if it is not None."""
        cdef const uint8_t[::1] is_selected = (
            np.ones(surfaces.shape[0], np.uint8) if only is None else only.view(np.uint8)
        )
        cdef Py_ssize_t[::1] ends = np.empty(surfaces.shape[0], np.intp)
        cdef int word
        with nogil:
            self.classifier.features.start(1)
            for word in range(surfaces.shape[0]):
                if is_selected[word] and is_predicted(overlay, word, LEMMA):
                    write_attributes(
                        overlay, word, self.column_mask, &surfaces[word, 0], get_word_attributes(
                            self.classifier.features, 1
                        )
                    )
                    self.append_lemma(current(overlay, word, FORM))
                ends[word] = self.output.size
        cdef bytes lemmas = normalize_lemmas(self.output.take_bytes(), ends)
        cdef Py_ssize_t start = 0
        overlay.buffer_owners.append(lemmas)
        for word in range(surfaces.shape[0]):
            if is_selected[word]:
                set_prediction(overlay, word, LEMMA, Text(<const unsigned char*>lemmas + start, ends[word] - start))
            start = ends[word]

    cdef int append_lemma(self, Text form) except -1 nogil:
        """Append the lemma of `form` to `output`. A form of MAX_LETTERS letters or more is its own lemma."""
        cdef uint32_t[MAX_LETTERS] code_points
        cdef int count = read_letters(form, code_points)
        if count == MAX_LETTERS:  # the form may have been truncated
            return append_bytes(self.output, <const char*>form.start, form.length)
        cdef CodePoints word = CodePoints(&code_points[0], count)
        self.classifier.edit_word(1, word, may_inflect(word))
        return self.output.append_code_points(self.classifier.result, self.classifier.result_length)
