cimport cython

from mst_fast._kernels.core.chart cimport Span, SplitSelector
from mst_fast._kernels.decoders cimport Eisner
from mst_fast._kernels.kbest.candidate_heap cimport KBestDecoder


@cython.final
cdef class ForcedSplitSelector(SplitSelector):
    cdef int[::1] splits  # per visited span: the forced split or -1, and afterwards the selected split
    cdef Span[::1] spans  # the visited spans, in order
    cdef int visited_count


@cython.final
cdef class ProjectiveKBestDecoder(KBestDecoder):
    cdef Eisner eisner
    cdef ForcedSplitSelector chooser

    cdef void force_splits(self, int deviations) noexcept nogil
    cdef int push_next_split(self, double score, int previous, int place) except -1 nogil
