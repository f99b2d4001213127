"""The interface for other Cython projects. `mst_fast/capi.pxd` declares and describes it."""
from mst_fast._error_messages import PRECISION_LOSS_CAUSE
from mst_fast._errors import TooLargeError

from mst_fast._kernels.decoding.projective cimport Projective
from mst_fast._kernels.core cimport problem as kernels
from mst_fast._kernels.core.limits cimport MAX_WORDS_CUBIC, MAX_WORDS_QUADRATIC
from mst_fast._kernels.core.problem cimport PRECISION_LOSS, Problem, make_problem
from mst_fast._kernels.precision.decoder_base cimport Search, find_best_tree
from mst_fast._kernels.simd.matrix cimport Matrix
from mst_fast._kernels.tarjan cimport Tarjan

assert (SOLVED, BAD_SCORE, NO_TREE) == (<int>kernels.SOLVED, <int>kernels.BAD_SCORE, <int>kernels.NO_TREE)

ctypedef fused real:
    float
    double


cdef int decode(TreeDecoder decoder, const real[:, :] scores, int64_t[::1] heads) except -1 nogil:
    """Validate the arrays, write the best tree for `scores[dependent, head]` to `heads`, and return a Status."""
    cdef Py_ssize_t node_count = scores.shape[0]
    if node_count == 0 or scores.shape[1] != node_count or heads.shape[0] < node_count:
        raise ValueError("scores must be square and not empty, and heads at least as long as a side")
    if (scores.strides[0] | scores.strides[1]) & (sizeof(real) - 1):
        raise ValueError("scores must be aligned")
    if node_count - 1 > decoder.max_words:
        with gil:
            raise TooLargeError(
                f"{node_count - 1:,} words are too many: this decoder takes at most {decoder.max_words:,}"
            )
    cdef Matrix matrix = Matrix(
        <const char*>&scores[0, 0], node_count, node_count, scores.strides[0], scores.strides[1], real is double, False
    )
    cdef Problem problem = make_problem(matrix, decoder.single_root)
    cdef int status = find_best_tree(<Search>decoder.kernel, &problem, &heads[0])
    if status == PRECISION_LOSS:
        with gil:
            raise ValueError(PRECISION_LOSS_CAUSE)
    return status


cdef class TreeDecoder:
    def __cinit__(self, bint projective=False, bint single_root=True):
        self.kernel = Projective() if projective else Tarjan()
        self.max_words = MAX_WORDS_CUBIC if projective else MAX_WORDS_QUADRATIC
        self.single_root = single_root

    cdef int decode_float(self, const float[:, :] scores, int64_t[::1] heads) except -1 nogil:
        return decode[float](self, scores, heads)

    cdef int decode_double(self, const double[:, :] scores, int64_t[::1] heads) except -1 nogil:
        return decode[double](self, scores, heads)
