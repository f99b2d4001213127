cimport cython

from mst_fast._kernels.features.hashing cimport Text


cdef enum Column:
    ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC, COLUMN_COUNT


cdef enum:
    MAX_COLUMN_COUNT = 256  # columns in a file
    ABSENT = -1  # the position of a column that the file lacks


# The state of `scan` within the current sentence.
cdef struct SentenceState:
    bint is_open
    int word_count
    int column_count  # of its word lines
    int range_end  # the last word that any of its ranges covers
    int range_line


@cython.final
cdef class Block:
    cdef readonly bytes data
    cdef readonly str name  # of the file
    cdef readonly Py_ssize_t first_line
    cdef readonly object layout
    cdef readonly int sentence_count
    cdef readonly int word_count
    cdef const unsigned char* text
    cdef int column_count  # the maximum over all lines
    cdef bint is_declared  # the file names its columns; otherwise a sentence may lack the last two
    cdef int[COLUMN_COUNT] column_positions  # of the standard columns in a line
    cdef int[:, ::1] field_offsets  # [word, position]: a field's first byte; past the last field, the next line's
    cdef int[::1] word_lines  # relative to `first_line`
    cdef int[::1] starts  # (sentences + 1,): each sentence's first word
    cdef int[:, ::1] sentence_extents  # [sentence]: its first byte, its end and its first line
    cdef int[:, ::1] range_lines  # [range]: its first word, its word count, its first byte and its end
    cdef int range_count
    cdef int line_index  # the line being scanned, relative to `first_line`

    cdef int scan(self, int byte_count) noexcept nogil
    cdef inline int scan_line(self, int start, int end, SentenceState* sentence) noexcept nogil


cdef inline Text get_field(Block block, int word, int column) noexcept nogil:
    """Return the value of `word` in `column`, without surrounding spaces.

    It is empty if the file lacks the column, or if the value is `_` and the column is not FORM.
    """
    cdef int column_position = block.column_positions[column]
    if column_position == ABSENT:
        return Text(block.text, 0)
    cdef int start = block.field_offsets[word, column_position]
    cdef int end = max(start, block.field_offsets[word, column_position + 1] - 1)
    while start < end and block.text[start] == b" ":
        start += 1
    while start < end and block.text[end - 1] == b" ":
        end -= 1
    if end == start + 1 and block.text[start] == b"_" and column != FORM:
        end = start
    return Text(block.text + start, end - start)


cdef inline bint is_placeholder(Block block, int word, int column, Text value) noexcept nogil:
    """Return whether `value` is a `-` that may stand for `_`.

    If the form starts with a dash, `-` is more likely a real lemma or tag.
    """
    if value.length != 1 or value.start[0] != b"-" or column == FORM:
        return False
    cdef unsigned char first_byte = get_field(block, word, FORM).start[0]
    return column == FEATS or (first_byte != b"-" and first_byte != 0xE2)  # the UTF-8 lead byte of Unicode's dashes
