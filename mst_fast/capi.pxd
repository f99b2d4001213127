# The interface for other Cython projects:
#
#     from mst_fast.capi cimport SOLVED, TreeDecoder
#
# Scores are [dependent, head], square, with the root at index 0, in any layout.
from libc.stdint cimport int64_t


cdef enum:
    SOLVED = 0
    BAD_SCORE = 1  # NaN or +inf in a used cell
    NO_TREE = 2


# TreeDecoder(projective=False, single_root=True) keeps its scratch memory between calls. Use one for each thread.
cdef class TreeDecoder:
    cdef object kernel
    cdef bint single_root
    cdef int max_words

    # These fill `heads`, with -1 for the root, and return one of the answers above. They take the GIL only to grow
    # the scratch memory, to let Ctrl-C in, for masks that no tree avoids, or to raise: ValueError for a bad shape or
    # for scores too far apart to decode exactly, or MemoryError.
    cdef int decode_float(self, const float[:, :] scores, int64_t[::1] heads) except -1 nogil
    cdef int decode_double(self, const double[:, :] scores, int64_t[::1] heads) except -1 nogil
