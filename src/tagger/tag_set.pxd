cimport cython
from libc.stdint cimport int16_t, uint32_t

from mst_fast._kernels.features.hashing cimport Text
from mst_fast._kernels.features.preprocessing_features cimport TAG_ATTRIBUTES


cdef enum:
    TAG_COLUMN_COUNT = 3  # UPOS, XPOS and FEATS
    COUNT_BITS = 16  # a lexicon entry is tag << COUNT_BITS | count


cdef struct Tag:
    Text[TAG_COLUMN_COUNT] texts
    uint32_t[TAG_COLUMN_COUNT] hashes  # of `texts`
    uint32_t[TAG_ATTRIBUTES] attributes
    int landmark  # a Landmark (adposition, verb or nominal), or -1
    const int16_t* atoms
    int atom_count


@cython.final
cdef class Tags:
    cdef Tag* tags
    cdef int count
    cdef int atom_count
    cdef bint has_small_xpos
    cdef list memory


cdef void compute_tag_attributes(Tag* tag, bint has_small_xpos) noexcept nogil
