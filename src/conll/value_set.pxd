cimport cython
from libc.stdint cimport uint32_t

from mst_fast._kernels.features.hashing cimport Text


@cython.final
cdef class ValueSet:
    cdef const uint32_t[::1] hashes  # sorted
    cdef bint is_list_valued

    cdef bint contains(self, Text value) noexcept nogil
    cdef bint contains_item(self, Text item) noexcept nogil


cdef inline bint is_default_upos(Text value) noexcept nogil:
    """Return whether `value` is `X`, the UPOS that tools without a tagger write for every word."""
    return value.length == 1 and value.start[0] == b"X"
