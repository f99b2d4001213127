cimport cython

from mst_fast._kernels.conll.predicted_columns cimport Overlay
from mst_fast._kernels.conll.value_set cimport ValueSet
from mst_fast._kernels.tagger.tag_set cimport TAG_COLUMN_COUNT


@cython.final
cdef class UnknownValueDetector:
    cdef ValueSet upos
    cdef ValueSet xpos
    cdef ValueSet feats
    cdef double[TAG_COLUMN_COUNT] tolerances

    cdef void mark_sentence(self, Overlay overlay, int start, int stop, int column_mask) noexcept nogil
    cdef void mark_column(self, Overlay overlay, int start, int stop, int column, ValueSet known_values) noexcept nogil
