"""Raw text as non-space characters and the gaps between them. The exact white space is not kept."""
import numpy as np

cimport cython

from mst_fast._kernels.core.workspace cimport copy_with_capacity
from mst_fast._kernels.features.characters cimport WHITE_SPACE, class_of


@cython.final
cdef class TextBuffer:
    def __cinit__(self):
        self.code_points = np.empty(0, np.uint32)
        self.classes = np.empty(0, np.uint8)
        self.gaps = np.empty(0, np.uint8)
        self.pending_gap = BLANK_LINE

    def feed(self, str text not None):
        """Append `text`, whose lines end in newlines."""
        cdef Py_UCS4 character
        cdef int character_class
        if self.count + len(text) > self.code_points.shape[0]:
            self.code_points = copy_with_capacity(
                self.code_points[self.consumed_count:self.count], self.count - self.consumed_count + len(text)
            )
            self.classes = copy_with_capacity(
                self.classes[self.consumed_count:self.count], self.count - self.consumed_count + len(text)
            )
            self.gaps = copy_with_capacity(
                self.gaps[self.consumed_count:self.count], self.count - self.consumed_count + len(text)
            )
            self.count -= self.consumed_count
            self.consumed_count = 0
        for character in text:
            character_class = class_of(character)
            if character == "\n":
                self.pending_gap = BLANK_LINE if self.pending_gap >= LINE_BREAK else LINE_BREAK
            elif character_class == WHITE_SPACE:
                self.pending_gap = max(self.pending_gap, <int>SPACE)
            else:
                self.code_points[self.count] = character
                self.classes[self.count] = character_class
                self.gaps[self.count] = self.pending_gap
                self.count += 1
                self.pending_gap = NOTHING

    cdef TextSlice get_slice(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        return TextSlice(&self.code_points[start], &self.classes[start], &self.gaps[start], stop - start)
