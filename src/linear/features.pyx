"""Feature hashing: map the parts of one sentence at a time to slots of a weight table.

A template takes some attributes from each word of a part. Those of one role are called a side. Every side is hashed
once per word, so a feature's slot costs a few additions and one multiplication.
"""
import numpy as np

cimport cython
from libc.string cimport memcpy

from mst_fast._kernels.core.workspace cimport reserve
from mst_fast._kernels.features.attributes cimport get_padding_value
from mst_fast._kernels.features.hashing cimport (
    AFTER_END_MARKER, BEFORE_ROOT_MARKER, NO_WORD_MARKER, ROOT_MARKER, extend_side_hash,
)


cdef inline void fill_padding(Features self, int position, uint32_t marker) noexcept nogil:
    cdef int attribute
    for attribute in range(self.templates.attribute_count):
        get_word_attributes(self, position)[attribute] = marker if self.is_incremental else get_padding_value(
            attribute, marker
        )


@cython.final
cdef class Features(Workspace):
    def __cinit__(self, Templates templates not None, bint is_incremental=False):
        self.templates = templates
        self.is_incremental = is_incremental
        self.queue = SlotQueue()

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.padded = self.scratch((size + 1 + 2 * MAX_ATOM_OFFSET, self.templates.attribute_count), np.uint32)
        self.attributes = get_word_attributes(self, 0)
        self.sides = self.scratch((1 if self.is_incremental else size + 1, self.templates.atoms.shape[0]), np.uint32)
        return 0

    cdef int start(self, int count) except -1 nogil:
        """Reserve and pad positions 1 to `count`, whose attributes the caller then sets."""
        cdef int offset
        reserve(self, count + 1)
        self.size = count + 1
        fill_padding(self, 0, ROOT_MARKER)
        fill_padding(self, self.size, AFTER_END_MARKER)
        for offset in range(1, MAX_ATOM_OFFSET + 1):
            fill_padding(self, -offset, BEFORE_ROOT_MARKER)
            fill_padding(self, self.size + offset, AFTER_END_MARKER)
        return 0

    cdef int load(self, const uint32_t* words, int count) except -1 nogil:
        """Copy the attributes `words`, [count, attribute_count], and hash every side of every word."""
        cdef int width = self.templates.attribute_count
        cdef int size = count + 1
        cdef int position, side, atom
        cdef const int* atom_spec
        cdef const uint32_t* source
        self.start(count)
        memcpy(get_word_attributes(self, 1), words, count * width * sizeof(uint32_t))
        for side in range(self.sides.shape[1]):
            for position in range(size):
                self.sides[position, side] = 0
            for atom in range(self.templates.atom_counts[side]):
                atom_spec = &self.templates.atoms[side, atom, 0]
                source = self.attributes + atom_spec[0] * width + atom_spec[1]
                for position in range(size):
                    self.sides[position, side] = extend_side_hash(self.sides[position, side], source[position * width])
            self.sides[size, side] = NO_WORD_MARKER if self.templates.atom_counts[side] else 0
        return 0

    cdef void hash_word_sides(self, int position) noexcept nogil:
        """Hash the sides of the word at `position` from the current attributes, into row FOCUS_ROW of `sides`."""
        cdef int width = self.templates.attribute_count
        cdef const uint32_t* word = get_word_attributes(self, position)
        cdef uint32_t* sides = &self.sides[<int>FOCUS_ROW, 0]
        cdef const int* atom_spec
        cdef uint32_t value
        cdef int side, _
        for side in range(self.sides.shape[1]):
            atom_spec = &self.templates.atoms[side, 0, 0]
            value = 0
            for _ in range(self.templates.atom_counts[side]):
                value = extend_side_hash(value, word[atom_spec[0] * width + atom_spec[1]])
                atom_spec += 2
            sides[side] = value
