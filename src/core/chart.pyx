"""The Eisner chart: one semiring value per span. Any recurrence may fill it, and any SplitSelector may read it.

Spans of one width are contiguous, so that each step of a recurrence is elementwise over their start positions.
"""
cimport cython
from libc.limits cimport SHRT_MAX
from libc.string cimport memset

from mst_fast._kernels.core.limits cimport MAX_WORDS_CUBIC
from mst_fast._kernels.core.semiring cimport one, zero
from mst_fast._kernels.core.workspace cimport reserve
from mst_fast._kernels.simd.loops cimport MAX_LANES, get_padded_length

assert MAX_WORDS_CUBIC < SHRT_MAX, "a Span holds positions as shorts"


@cython.final
cdef class Chart(Workspace):
    cdef int allocate(self, Py_ssize_t size) except -1:
        self.cells = self.scratch((<int>KINDS, size, get_padded_length(size)), "d")
        return 0

    cdef int start(self, Semiring semiring, int size) except -1 nogil:
        """Initialize the spans that contain no arc. `set_arc_weights` must then be called for every word."""
        cdef int position
        reserve(self, size)
        self.semiring = semiring
        self.size = size
        for position in range(size):
            self.cells[<int>COMPLETE_RIGHT, 0, position] = one(semiring)
            self.cells[<int>COMPLETE_LEFT, 0, position] = one(semiring)
            self.cells[<int>INCOMPLETE_LEFT, position, 0] = zero(semiring)  # the root has no head
        return 0

    cdef int clear(self, int size) except -1 nogil:
        """Zero every span, and the padding that a vector register can reach, for linear-space accumulation."""
        cdef int kind, width
        reserve(self, size)
        self.size = size
        for kind in range(<int>KINDS):
            for width in range(size):
                memset(&self.cells[kind, width, 0], 0, (size - width + MAX_LANES) * sizeof(double))
        return 0

    cdef void set_arc_weights(self, int word, const double* weights, double shift) noexcept nogil:
        """Initialize each incomplete span whose dependent is `word` to weights[head] - shift."""
        cdef Py_ssize_t stride = self.cells.shape[2]
        cdef double* rightward = &self.cells[<int>INCOMPLETE_RIGHT, 0, 0]
        cdef double* leftward = &self.cells[<int>INCOMPLETE_LEFT, 0, word]
        cdef int head
        for head in range(word):
            rightward[(word - head) * stride + head] = weights[head] - shift
        for head in range(word + 1, self.size):
            leftward[(head - word) * stride] = weights[head] - shift

    cdef void read_arcs(self, int word, double* values) noexcept nogil:
        """Write the incomplete span of each arc into `word` to values[head], and 0 to values[word]."""
        cdef Py_ssize_t stride = self.cells.shape[2]
        cdef const double* rightward = &self.cells[<int>INCOMPLETE_RIGHT, 0, 0]
        cdef const double* leftward = &self.cells[<int>INCOMPLETE_LEFT, 0, word]
        cdef int head
        for head in range(word):
            values[head] = rightward[(word - head) * stride + head]
        values[word] = 0
        for head in range(word + 1, self.size):
            values[head] = leftward[(head - word) * stride]


cdef class SplitSelector(Workspace):
    """Selects each span's split during backtracking. This base class selects the first maximum."""

    cdef int choose(self, Span span, const Terms* terms, double total) noexcept nogil:
        """Return the index of the selected term in `terms`, whose semiring sum is `total`."""
        cdef int split
        for split in range(terms.count - 1):
            if get_term_score(terms, split) == total:
                return split
        return terms.count - 1
