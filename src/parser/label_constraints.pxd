cimport cython

from mst_fast._kernels.linear.weights cimport MAX_CLASSES
from mst_fast._kernels.parser.labeler cimport Labeler
from mst_fast._kernels.parser.mutable_tree cimport MAX_POSITIONS


@cython.final
cdef class LabelConstraints:
    cdef Labeler labeler  # whose tree and labels are checked
    cdef const unsigned char[:, ::1] exclusive  # this and the next three are the tables in Settings
    cdef const unsigned char[:, ::1] unnested
    cdef const unsigned char[:, ::1] one_sided
    cdef const unsigned char[::1] uncrossed
    cdef const unsigned char[:, ::1] unnested_by_child  # transposed
    cdef unsigned char[MAX_CLASSES] is_legal  # [label]: the result of `compute_legal_labels`
    cdef int[MAX_POSITIONS + 1] crossing_words  # scratch for a list of words

    cdef bint is_constrained(self, int word) noexcept nogil
    cdef int find_conflicting_word(self, int word) noexcept nogil
    cdef const unsigned char* get_direction_mask(self, int word) noexcept nogil
    cdef bint violates_crossing(self, int word) noexcept nogil
    cdef bint has_violation(self, int word) noexcept nogil
    cdef int count_violations(self) noexcept nogil
    cdef void compute_legal_labels(self, int word, bint check_children) noexcept nogil
    cdef void exclude_by_children(self, int head, int skipped_child, const unsigned char* table) noexcept nogil
