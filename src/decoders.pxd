cimport cython
from libc.stdint cimport int64_t

from mst_fast._kernels.core.chart cimport Chart, SplitSelector, Span
from mst_fast._kernels.core.problem cimport Problem
from mst_fast._kernels.core.workspace cimport Workspace
from mst_fast._kernels.precision.decoder_base cimport Search
from mst_fast._kernels.simd.loops cimport Terms


# Maps a node of one iteration's contracted graph to the graph before the contraction.
cdef struct Origin:
    int node  # its index before the contraction
    int member_as_head  # its best head in the cycle
    int member_as_dependent  # the cycle member that its best arc into the cycle enters
    int cycle_head  # for the cycle's members, listed after the other nodes: their head in the cycle


@cython.final
cdef class ChuLiuEdmonds(Search):
    cdef double[:, :, ::1] graphs  # (2, size, size): the graphs of the current and the next iteration
    cdef char[:, ::1] is_root_forbidden  # (2, size): the node may not attach to the root
    cdef Origin[:, ::1] origins  # (iterations, size)
    cdef int[::1] node_counts  # the node count of each iteration's graph
    cdef int[::1] head  # each node's best head
    cdef double[::1] score  # the score of the arc from that head
    cdef int[::1] walk_ids  # the start node of the walk that first reached each node

    cdef void select_head(self, int graph, int node, int node_count) noexcept nogil
    cdef int find_cycle(self, int node_count) noexcept nogil
    cdef int reattach_root_child(self, int graph, int node_count) noexcept nogil
    cdef int renumber_nodes(self, Origin* origin, int node_count, int first) noexcept nogil
    cdef int contract(self, int iteration, int node_count, int first) noexcept nogil
    cdef void expand(self, int iteration_count) noexcept nogil


cdef class Recurrence(Workspace):
    cdef Chart chart
    cdef const Problem* problem
    cdef Span[::1] pending  # stack of the spans that `descend` has yet to expand
    cdef int pending_count
    cdef int64_t work

    cdef int fill(self, const Problem* problem) except -1 nogil
    cdef void descend(self, SplitSelector chooser, int64_t* heads) noexcept nogil

    # Subclasses override these to change how an incomplete span is built.
    cdef void complete_arcs(self, int width, int start, int count) noexcept nogil
    cdef Terms get_terms(self, Span span) noexcept nogil
    cdef void expand_arc(self, SplitSelector chooser, Span span) noexcept nogil


cdef class Eisner(Search):
    cdef Recurrence recurrence
    cdef SplitSelector chooser
    cdef double[::1] row

    cdef int fill_chart(self) except -1 nogil


cdef inline void push_span(Recurrence recurrence, Span span) noexcept nogil:
    recurrence.pending[recurrence.pending_count] = span
    recurrence.pending_count += span.width > 0  # an empty span is dropped, without a branch
