"""Detection of the input's tag values for which the features must use the tagger's prediction instead."""
cimport cython

from mst_fast._kernels.conll.predicted_columns cimport get_output_value, is_pending, is_substituted
from mst_fast._kernels.conll.scanner cimport FEATS, UPOS, XPOS
from mst_fast._kernels.conll.value_set cimport is_default_upos
from mst_fast._kernels.features.hashing cimport Text


cdef enum:
    MIN_DEFAULT_UPOS_WORDS = 3  # a shorter sentence that is all `X` may be an address or a file name


cdef bint has_only_default_upos(Overlay overlay, int start, int stop) noexcept nogil:
    """Return whether the sentence [start, stop) has MIN_DEFAULT_UPOS_WORDS words or more, all with the UPOS `X`."""
    cdef int word
    for word in range(start, stop):
        if is_pending(overlay, word, UPOS) or not is_default_upos(get_output_value(overlay, word, UPOS)):
            return False
    return stop - start >= MIN_DEFAULT_UPOS_WORDS


@cython.final
cdef class UnknownValueDetector:
    def __cinit__(self, known_values, tolerances):
        """Take a ValueSet in `known_values`, and a fraction in `tolerances`, for each of UPOS, XPOS and FEATS.

        A column's unknown values are used unchanged in a sentence where at most that fraction of the words have one.
        """
        self.upos, self.xpos, self.feats = known_values
        self.tolerances = tolerances

    cdef void mark_sentence(self, Overlay overlay, int start, int stop, int column_mask) noexcept nogil:
        """Set the `column_mask` bits of `substituted_masks` for the sentence [start, stop), from its output values."""
        cdef int word, column
        cdef bint has_default_upos = has_only_default_upos(overlay, start, stop)
        for word in range(start, stop):
            overlay.substituted_masks[word] = column_mask & (has_default_upos << UPOS)
        if column_mask >> UPOS & 1:
            self.mark_column(overlay, start, stop, UPOS, self.upos)
        if column_mask >> XPOS & 1:
            self.mark_column(overlay, start, stop, XPOS, self.xpos)
        if column_mask >> FEATS & 1:
            self.mark_column(overlay, start, stop, FEATS, self.feats)
        # No predicted tag matches an unknown UPOS, so the word's empty columns are filled for the features only.
        for word in range(start, stop):
            if not is_substituted(overlay, word, UPOS):
                continue
            for column in range(<int>XPOS, FEATS + 1):
                if not get_output_value(overlay, word, column).length:
                    overlay.substituted_masks[word] |= column_mask & (1 << column)

    cdef void mark_column(self, Overlay overlay, int start, int stop, int column, ValueSet known_values) noexcept nogil:
        """Mark the unknown values of `column` in [start, stop) as substituted, if they exceed its tolerance."""
        cdef int unknown_count = 0
        cdef int word
        for word in range(start, stop):
            unknown_count += is_unknown(overlay, word, column, known_values)
        if unknown_count <= self.tolerances[column - UPOS] * (stop - start):
            return
        for word in range(start, stop):
            overlay.substituted_masks[word] |= is_unknown(overlay, word, column, known_values) << column


cdef inline bint is_unknown(Overlay overlay, int word, int column, ValueSet known_values) noexcept nogil:
    cdef Text value = get_output_value(overlay, word, column)
    return value.length != 0 and not known_values.contains(value)
