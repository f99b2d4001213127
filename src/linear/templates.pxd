cimport cython
from libc.stdint cimport uint8_t, uint64_t

from mst_fast._kernels.features.hashing cimport MAX_ROLES


cdef enum:
    MAX_TEMPLATES = 255  # per part type
    MAX_SIDES = 256
    MAX_ATOM_OFFSET = 3  # the maximum distance from an atom's position to its word


cdef struct Template:
    uint64_t multiplier
    uint8_t[MAX_ROLES] sides  # for each role; side 0 has no atoms
    int part_feature  # its index among the part's part-level features


@cython.final
cdef class Templates:
    cdef int attribute_count  # of each word
    cdef Template[:, ::1] templates  # [part type, index]
    cdef int[::1] counts  # [part type]
    cdef int[:, :, ::1] atoms  # [side, index]: a position relative to the word, and an attribute
    cdef int[::1] atom_counts  # of each side
