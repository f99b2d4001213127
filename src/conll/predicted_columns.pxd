cimport cython
from libc.stdint cimport uint32_t, uint8_t

from mst_fast._kernels.conll.scanner cimport FEATS, LEMMA, Block, get_field, is_placeholder
from mst_fast._kernels.features.hashing cimport Text


cdef enum:
    PREDICTABLE_COLUMNS = FEATS - LEMMA + 1  # the number of columns from LEMMA to FEATS


@cython.final
cdef class Overlay:
    cdef readonly Block block
    cdef bint is_idempotent
    # Each of these is a bit mask of columns, for the block or for each word.
    cdef int placeholder_mask  # `-` stands for `_`
    cdef int fillable_mask  # predicted where missing
    cdef int output_mask_union  # the union of `output_masks`
    cdef uint8_t[::1] output_masks  # the output has the prediction
    cdef uint8_t[::1] pending_masks  # the next pass over the sentence makes the prediction
    cdef uint8_t[::1] substituted_masks  # the features use a prediction that the output does not have
    cdef object memory
    cdef Text* predictions  # [word, column - LEMMA]
    cdef Text* substitutes  # [word, column - LEMMA]
    cdef uint32_t[::1] doubts  # [word]: the tagger's `doubt` attribute
    cdef list buffer_owners  # keeps alive the objects that `predictions` and `substitutes` point into
    cdef Py_ssize_t predicted_bytes


cdef int make_column_mask(columns) except -1
cdef bint select_pending(Overlay overlay, int start, int stop, int replaced_mask) noexcept nogil


cdef inline bint is_predicted(Overlay overlay, int word, int column) noexcept nogil:
    return overlay.output_mask_union and overlay.output_masks[word] >> column & 1


cdef inline bint is_pending(Overlay overlay, int word, int column) noexcept nogil:
    return overlay.output_mask_union and overlay.pending_masks[word] >> column & 1


cdef inline bint is_substituted(Overlay overlay, int word, int column) noexcept nogil:
    return overlay.substitutes != NULL and overlay.substituted_masks[word] >> column & 1


cdef inline Text* get_substitute(Overlay overlay, int word, int column) noexcept nogil:
    return &overlay.substitutes[word * PREDICTABLE_COLUMNS + column - LEMMA]


cdef inline Text* get_prediction(Overlay overlay, int word, int column) noexcept nogil:
    return &overlay.predictions[word * PREDICTABLE_COLUMNS + column - LEMMA]


cdef inline void set_prediction(Overlay overlay, int word, int column, Text value) noexcept nogil:
    """Store `value` as the prediction, if the output has one for `word` in `column`."""
    if is_predicted(overlay, word, column):
        get_prediction(overlay, word, column)[0] = value
        overlay.predicted_bytes += value.length


cdef inline Text clear_placeholder(Overlay overlay, int word, int column, Text value) noexcept nogil:
    """Return `value`, or an empty Text if it is a `-` that stands for `_` in `column`."""
    if overlay.placeholder_mask >> column & 1 and is_placeholder(overlay.block, word, column, value):
        value.length = 0
    return value


cdef inline Text get_output_value(Overlay overlay, int word, int column) noexcept nogil:
    """Return the output's value: the prediction, which is empty until it is set, or else the input's value."""
    if not is_predicted(overlay, word, column):
        return clear_placeholder(overlay, word, column, get_field(overlay.block, word, column))
    cdef Text value = get_prediction(overlay, word, column)[0]
    if not overlay.is_idempotent:
        return value
    if value.length == 1 and value.start[0] == b"_":
        value.length = 0
    return clear_placeholder(overlay, word, column, value)


cdef inline Text current(Overlay overlay, int word, int column) noexcept nogil:
    """Return the value that the features use: the substitute if there is one, or else the output's value."""
    if is_substituted(overlay, word, column):
        return get_substitute(overlay, word, column)[0]
    return get_output_value(overlay, word, column)
