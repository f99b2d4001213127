cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from mst_fast._kernels.core.workspace cimport Workspace
from mst_fast._kernels.graphs.incoming_arcs cimport IncomingArcs
from mst_fast._kernels.graphs.merged_column cimport MergedColumn
from mst_fast._kernels.graphs.multiprecision cimport MAX_LIMBS


cdef enum RootGuess:  # the state of the guess that the first path contains the best root
    GUESS_ALLOWED
    GUESS_MADE
    GUESS_DISABLED


# A node or a contracted cycle, with its chosen incoming arc. IDs start at 1, in order of creation.
cdef struct Supernode:
    int32_t source  # NO_NODE if it contains a root
    int32_t target  # NO_NODE once an arc into an enclosing supernode has replaced this arc
    int32_t parent_id  # the cycle that it was contracted into


# A supernode on the growth path.
cdef struct PathEntry:
    int32_t supernode_id
    int32_t first_inner_id  # it contains exactly the supernodes with IDs from this to `supernode_id`
    int32_t node_count  # of original nodes in it
    int32_t best_root  # the node whose arcs have been reduced most, which is the cheapest to make a root
    uint64_t* heap  # a cycle's members that have unread arcs; NULL for a node
    int32_t count  # of heap entries
    int32_t capacity
    int32_t stale_count  # internal arcs recently popped, in excess of the usual rate
    MergedColumn merged  # the arcs of the members that have left the heap with arcs unread
    const uint64_t* chosen  # the entry of a cycle's chosen arc, in `heap` or `merged`


@cython.final
cdef class Contraction(Workspace):
    cdef IncomingArcs arcs
    cdef Supernode[::1] supernodes
    cdef int supernode_count
    cdef PathEntry* path
    cdef int path_length  # in entries
    cdef uint64_t[:, ::1] offsets  # [path index, limb]: heap key minus reduced cost
    cdef uint64_t[:, ::1] reductions  # [path index, limb]: the total cost reduction of the arcs into `best_root`
    cdef RootGuess root_guess
    cdef uint64_t[MAX_LIMBS] root_cost  # of having no arc, if `needs_gain`; or the guessed root's reduction
    cdef int64_t operation_count

    cdef int solve(self, int64_t[::1] parents) except -1 nogil
    cdef void clear_path(self) noexcept nogil
    cdef int expand_cycles(self, int64_t[::1] parents) except -1 nogil
