cimport cython
from libc.stdint cimport int64_t

from mst_fast._kernels.core.problem cimport Array3D, Problem
from mst_fast._kernels.core.workspace cimport Workspace
from mst_fast._kernels.precision.decoder_base cimport Search


@cython.final
cdef class LabeledDecoder(Workspace):
    cdef Search unlabeled
    cdef double[::1] best_score  # of each arc with its best label, in the memory order of the input
    cdef int64_t work

    cdef int decode(
        self, const Problem* problem, const Array3D* scores, int root_label, int64_t* heads, int64_t* labels
    ) except -1 nogil
    cdef int score_arcs(self, const Array3D* scores, int size, int outer_axis, int root_label) except -1 nogil
