"""Labeled decoding: select each arc's best label, then decode the best tree over the resulting arc scores."""
cimport cython
from libc.stdlib cimport llabs

from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.core.problem cimport SOLVED, get_array3d_address, get_array3d_element
from mst_fast._kernels.core.workspace cimport reserve
from mst_fast._kernels.precision.decoder_base cimport find_best_tree
from mst_fast._kernels.simd.dispatch cimport loops
from mst_fast._kernels.simd.matrix cimport Matrix, make_double_matrix


cdef enum:
    MAX_UNCHUNKED_SIZE = 1000  # nodes; a larger single pass would delay interrupts too long


cdef inline int find_best_label(const Array3D* scores, int word, int head, int root_label) noexcept nogil:
    """Return the best label of the arc from `head` to `word`. A `root_label` >= 0 is reserved for root arcs."""
    if head == 0 and root_label >= 0:
        return root_label
    cdef Matrix labels = Matrix(
        get_array3d_address(scores, word, head, 0), 1, scores.depth, 0, scores.strides[2], scores.is_double, False
    )
    cdef double score
    cdef int label
    loops.row_maxima(&labels, root_label, 0, &score, &label)
    return label


@cython.final
cdef class LabeledDecoder(Workspace):
    def __cinit__(self, type decoder_type):
        self.unlabeled = self.part(decoder_type())

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.best_score = self.scratch(size * size, "d")
        return 0

    cdef int decode(
        self, const Problem* problem, const Array3D* scores, int root_label, int64_t* heads, int64_t* labels
    ) except -1 nogil:
        """Write the best labeled tree to heads[:size] and labels[:size], and return a Status.

        `scores` is [dependent, head, label]. `problem` supplies the size and the constraints. `root_label` is the label
        reserved for root arcs, or -1.
        """
        cdef int size = problem.scores.rows
        # Scores are read in memory order, which may be head-major.
        cdef bint is_head_major = llabs(scores.strides[0]) < llabs(scores.strides[1])
        cdef int dependent_stride = 1 if is_head_major else size
        cdef int head_stride = size if is_head_major else 1
        cdef int word
        reserve(self, size)
        self.score_arcs(scores, size, 1 if is_head_major else 0, root_label)
        if root_label >= 0:
            for word in range(1, size):
                self.best_score[word * dependent_stride] = get_array3d_element(scores, word, 0, root_label)

        cdef Problem arcs = problem[0]
        arcs.scores = make_double_matrix(&self.best_score[0], size, size, dependent_stride)
        arcs.scores.column_stride = head_stride * sizeof(double)
        cdef int status = find_best_tree(self.unlabeled, &arcs, heads)
        if status == SOLVED:
            labels[0] = -1
            for word in range(1, size):
                labels[word] = find_best_label(scores, word, heads[word], root_label)
        return status

    cdef int score_arcs(self, const Array3D* scores, int size, int outer_axis, int root_label) except -1 nogil:
        """Fill `best_score` with each arc's maximum over the labels other than `root_label`, `outer_axis` first."""
        cdef Py_ssize_t slice_stride = scores.strides[outer_axis]
        cdef Matrix arcs = Matrix(
            NULL, size, scores.depth, scores.strides[1 - outer_axis], scores.strides[2], scores.is_double, False
        )
        cdef int slices_per_chunk = 1
        cdef int slice_index = 0
        if size <= MAX_UNCHUNKED_SIZE and slice_stride == size * arcs.row_stride:  # the slices are contiguous
            slices_per_chunk = size
            arcs.rows = size * size
        while slice_index < size:
            arcs.cells = scores.cells + slice_index * slice_stride
            loops.row_maxima(&arcs, root_label, 0, &self.best_score[slice_index * size], NULL)
            poll_interrupt(&self.work, arcs.rows * scores.depth)
            slice_index += slices_per_chunk
        return 0
