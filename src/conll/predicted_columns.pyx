"""An overlay of predicted values on the missing columns of a block."""
import numpy as np

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8

from mst_fast._kernels.conll.scanner cimport UPOS


@cython.final
cdef class Overlay:
    def __cinit__(self, Block block not None, dash_is_empty, fillable=(), replaced=(), *, bint is_idempotent=True):
        """Select the values to predict. `dash_is_empty`, `fillable` and `replaced` are lists of column indices.

        A `fillable` column is predicted for the sentences that lack it, and where a word lacks both it and a UPOS. A
        `replaced` column is predicted for every word. With `is_idempotent`, the features use exactly the values that
        they would use if the output were read as input.
        """
        self.block = block
        self.is_idempotent = is_idempotent
        self.placeholder_mask = make_column_mask(dash_is_empty)
        self.fillable_mask = make_column_mask(fillable)
        self.buffer_owners = []
        cdef int replaced_mask = make_column_mask(replaced)
        cdef int sentence
        assert not (self.fillable_mask | replaced_mask) & ~make_column_mask(range(LEMMA, FEATS + 1))
        if not self.fillable_mask | replaced_mask:
            return
        allocate_predictions(self)
        with nogil:
            for sentence in range(block.sentence_count):
                select_pending(self, block.starts[sentence], block.starts[sentence + 1], replaced_mask)

    def is_predicting(self, int column):
        """Return whether the output has a prediction in `column` for any word."""
        return self.output_mask_union >> column & 1 != 0

    def substitute(self, words, int column, str value not None):
        """Make the features, but not the output, use `value` in `column` for the word indices `words`."""
        cdef bytes encoded = value.encode()
        cdef int word
        assert LEMMA <= column <= FEATS
        self.buffer_owners.append(encoded)
        for word in words:
            assert 0 <= word < self.block.word_count
            if self.substitutes == NULL:
                allocate_predictions(self)
            self.substituted_masks[word] |= 1 << column
            get_substitute(self, word, column)[0] = Text(encoded, len(encoded))

    def list_unknown_words(self, int column):
        """Return the indices of the words whose input value in `column` is replaced by a substitute."""
        cdef int word
        words = []
        for word in range(self.block.word_count):
            if is_substituted(self, word, column) and not is_predicted(self, word, column):
                if get_output_value(self, word, column).length:
                    words.append(word)
        return words

    def column(self, int column):
        """Return the value that the features use in `column` for every word, or "" where there is none."""
        cdef Text value
        cdef int word
        values = []
        for word in range(self.block.word_count):
            value = current(self, word, column)
            values.append(PyUnicode_DecodeUTF8(<const char*>value.start, value.length, NULL))
        return values


cdef int make_column_mask(columns) except -1:
    """Return the bit mask of the column indices `columns`."""
    return sum([1 << column for column in set(columns)])


cdef inline int find_empty_columns(Overlay overlay, int word) noexcept nogil:
    """Return the bit mask of the fillable columns in which `word` has no value."""
    cdef int empty_mask = 0
    cdef int column
    for column in range(<int>LEMMA, FEATS + 1):
        if overlay.fillable_mask >> column & 1 and not get_output_value(overlay, word, column).length:
            empty_mask |= 1 << column
    return empty_mask


cdef bint select_pending(Overlay overlay, int start, int stop, int replaced_mask) noexcept nogil:
    """Set `pending_masks` for the sentence [start, stop) from its output values.

    The columns in `replaced_mask` are always pending. Return whether the bit of any tag column changed.
    """
    cdef int sentence_mask = overlay.fillable_mask
    cdef int changed_mask = 0
    cdef int word, word_mask
    for word in range(start, stop):
        sentence_mask &= find_empty_columns(overlay, word)
        if not sentence_mask:
            break
    for word in range(start, stop):
        word_mask = sentence_mask | replaced_mask
        if overlay.fillable_mask >> UPOS & 1 and not get_output_value(overlay, word, UPOS).length:
            word_mask |= find_empty_columns(overlay, word)
        changed_mask |= overlay.pending_masks[word] ^ word_mask
        overlay.pending_masks[word] = word_mask
        overlay.output_masks[word] |= word_mask
        overlay.output_mask_union |= word_mask
    return changed_mask >> UPOS != 0


cdef int allocate_predictions(Overlay overlay) except -1:
    cdef Py_ssize_t word_count = overlay.block.word_count
    cdef Py_ssize_t value_count = word_count * PREDICTABLE_COLUMNS
    cdef char[::1] memory = np.empty((2 * value_count + 1) * sizeof(Text), "b")
    cdef Py_ssize_t index
    overlay.memory = memory
    overlay.output_masks = np.zeros(word_count, np.uint8)
    overlay.pending_masks = np.zeros(word_count, np.uint8)
    overlay.substituted_masks = np.zeros(word_count, np.uint8)
    overlay.doubts = np.zeros(word_count, np.uint32)
    overlay.predictions = <Text*>&memory[0]
    overlay.substitutes = overlay.predictions + value_count
    for index in range(2 * value_count):
        overlay.predictions[index] = Text(overlay.block.text, 0)
    return 0
