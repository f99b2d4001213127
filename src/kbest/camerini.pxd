cimport cython
from libc.stdint cimport int64_t

from mst_fast._kernels.core.problem cimport Problem
from mst_fast._kernels.kbest.head_enumeration cimport HeadEnumerator
from mst_fast._kernels.tarjan cimport Tarjan


@cython.final
cdef class Camerini(HeadEnumerator):
    cdef Tarjan tarjan
    cdef Problem constrained  # the subset of trees being solved
    cdef double[:, ::1] scores  # its scores, each row minus its maximum
    cdef int64_t[::1] required_heads  # its known heads
    cdef double[::1] banned_scores  # the scores of its banned arcs
    cdef int64_t[::1] tied_heads  # its best tree when decoded again, which may be a different tree with the same score
    cdef double[:, ::1] rows  # arcs outside the tree: row 0 for a word, then one for each contracted node
    cdef int[::1] preorder  # each word's index in a preorder traversal
    cdef int[::1] descendant_counts  # per word
    cdef int[::1] next_preorder  # the next preorder index for a child of each word
    cdef int[::1] queue  # the words, children before heads

    cdef int matches_tarjan(self) except -1 nogil
    cdef void load_scores(self) noexcept nogil
    cdef int solve_subset(self, int constraints, Py_ssize_t tree, bint is_new, bint look_ahead) except -1 nogil
    cdef void apply_constraints(self, int constraints) noexcept nogil
    cdef void restore_banned_arcs(self, int constraints) noexcept nogil
    cdef int push_second_best(self, int constraints, Py_ssize_t tree, bint is_new) except -1 nogil
    cdef double score_tree(self, const int64_t* heads) noexcept nogil
    cdef void compute_preorder(self, const int64_t* heads) noexcept nogil
    cdef inline double find_best_outside_subtree(self, const double* row, int word) noexcept nogil
    cdef int find_min_loss_swap(self, const int64_t* heads, double* loss) noexcept nogil
