cimport cython
from libc.stdint cimport uint8_t, uint32_t


# The white space before a character.
cdef enum Gap:
    NOTHING
    SPACE
    LINE_BREAK
    BLANK_LINE


# A view of consecutive characters in a TextBuffer.
cdef struct TextSlice:
    const uint32_t* code_points
    const uint8_t* classes
    const uint8_t* gaps
    int length


@cython.final
cdef class TextBuffer:
    cdef uint32_t[::1] code_points  # excluding white space
    cdef uint8_t[::1] classes
    cdef uint8_t[::1] gaps
    cdef Py_ssize_t consumed_count  # the number of leading characters that have been segmented
    cdef readonly Py_ssize_t count
    cdef int pending_gap  # the Gap since the last character

    cdef TextSlice get_slice(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil


cdef inline int copy_with_spaces(TextSlice text, int start, int stop, uint32_t* code_points) noexcept nogil:
    """Copy the characters [start, stop) to `code_points` with one space per gap, and return the number written."""
    cdef int count = 0
    cdef int i
    for i in range(start, stop):
        if i > start and text.gaps[i] != NOTHING:
            code_points[count] = c" "
            count += 1
        code_points[count] = text.code_points[i]
        count += 1
    return count
