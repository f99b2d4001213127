cimport cython
from libc.stdint cimport int64_t

from mst_fast._kernels.core.problem cimport Array3D, Problem
from mst_fast._kernels.core.workspace cimport Workspace


cdef enum:
    MAX_CLASSES = 8  # the ordinary scores, and seven mask magnitudes


# `count` trees of one sentence, as consecutive arrays of heads.
cdef struct Trees:
    int64_t* heads
    Py_ssize_t count


cdef struct FactorSummary:
    double max_score  # the factor's best score
    double threshold  # options below this occur in no relevant tree
    # For each class, the range of its options' offsets from its centre. It is empty if `lowest > highest`.
    double[MAX_CLASSES] min_offset
    double[MAX_CLASSES] max_offset


@cython.final
cdef class DoubleBuffer(Workspace):
    cdef double[::1] cells


@cython.final
cdef class ScoreCompressor(Workspace):
    cdef const Problem* original
    cdef Problem compressed
    cdef Array3D compressed_siblings
    cdef DoubleBuffer options  # the option scores of one factor at a time
    cdef DoubleBuffer storage  # the storage of `compressed`
    cdef int64_t[::1] best_tree  # buffer for a copy of the best tree
    cdef FactorSummary* factors
    cdef int factor_count
    cdef double sibling_max_sum  # the sum of the sibling factors' best scores
    cdef bint may_overflow  # sums of the unscaled scores may overflow
    cdef double margin  # by which a tree that loses on masks must still lose
    cdef double scale  # 1, or less where sums would overflow
    cdef bint is_integral  # all compressed scores are integers, as are their surrogates and fine parts

    # A class is the set of scores within `radius` of its centre. Class 0 is centred on zero.
    cdef int class_count
    cdef double radius
    cdef double[MAX_CLASSES] centres
    cdef double[MAX_CLASSES] residuals  # the part of each centre that is preserved
    cdef double[MAX_CLASSES] surrogates  # the replacement for the other part
    cdef int level_count
    cdef double[MAX_CLASSES][MAX_CLASSES] digits  # [level, class], lowest level first
    cdef double min_unit  # over all levels
    cdef int64_t work

    cdef int summarize_factors(self, const Problem* problem, const double* best_scores) except -1 nogil
    cdef int plan_levels(self, Trees reference_trees, double magnitude, double margin) except -1 nogil
    cdef void drop_levels(self) noexcept nogil
    cdef double classify_scores(self) except -1 nogil
    cdef int find_levels(self) except -1 nogil
    cdef void compute_surrogates(self, Trees best) noexcept nogil
    cdef void align_surrogates(self, const double* digits) noexcept nogil
    cdef double compute_score_range(self, const double* class_scores) noexcept nogil
    cdef double compute_regret(self, Trees trees, const double* class_scores) noexcept nogil
    cdef int write_compressed(self) except -1 nogil
    cdef void write_factor(self, int factor, double* out) noexcept nogil
    cdef void clear_siblings(self) noexcept nogil
    cdef double get_fine_part(self, double score) noexcept nogil
    cdef double compute_finest_scale(self) except -1 nogil
    cdef double* get_arc_row(self, int word) noexcept nogil
