# The input of every kernel, and its status codes.
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from mst_fast._kernels.simd.dispatch cimport loops
from mst_fast._kernels.simd.matrix cimport Matrix, read_number


cdef enum Status:  # mst_fast/capi.pxd publishes the first three
    SOLVED = 0
    BAD_SCORE = 1  # NaN or +inf in a used score
    NO_TREE = 2
    BAD_SIBLING = 3
    PRECISION_LOSS = 4  # large-magnitude scores absorb the others in rounding, even after compression


# A borrowed view with three axes: [dependent, head, sibling or label].
cdef struct Array3D:
    const char* cells
    Py_ssize_t[3] strides  # in bytes
    Py_ssize_t depth  # of the last axis
    bint is_double


# One sentence's scores, and the constraints on its trees.
cdef struct Problem:
    Matrix scores  # [dependent, head], square, root at 0
    const int64_t* known  # each word's required head or -1; NULL if none is known
    const Array3D* siblings  # or NULL
    bint single_root
    bint is_compressed  # produced by a ScoreCompressor, so its scores need no further precision checks


cdef inline Problem make_problem(Matrix scores, bint single_root) noexcept nogil:
    return Problem(scores, NULL, NULL, single_root, False)


cdef inline bint is_known(const Problem* problem, Py_ssize_t word) noexcept nogil:
    return problem.known != NULL and problem.known[word] >= 0


cdef inline void load_arcs(const Problem* problem, Py_ssize_t word, double* row) noexcept nogil:
    """Write the score of each head of `word` to `row`: finite, or -inf if the arc is forbidden."""
    cdef Py_ssize_t head
    loops.load_row(&problem.scores, word, row)
    if is_known(problem, word):
        for head in range(problem.scores.columns):
            if head != problem.known[word]:
                row[head] = -INFINITY


cdef inline const char* get_array3d_address(
    const Array3D* cube, Py_ssize_t word, Py_ssize_t head, Py_ssize_t k
) noexcept nogil:
    return cube.cells + word * cube.strides[0] + head * cube.strides[1] + k * cube.strides[2]


cdef inline double get_array3d_element(
    const Array3D* cube, Py_ssize_t word, Py_ssize_t head, Py_ssize_t k
) noexcept nogil:
    return read_number(get_array3d_address(cube, word, head, k), cube.is_double)


cdef inline bint may_have_sibling(const Problem* problem, Py_ssize_t head, Py_ssize_t word) noexcept nogil:
    return word != 0 and (head != 0 or not problem.single_root)
