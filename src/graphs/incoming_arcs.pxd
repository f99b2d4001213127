from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from mst_fast._kernels.core.workspace cimport Workspace
from mst_fast._kernels.graphs.weight_keys cimport Scale
from mst_fast._kernels.graphs.weight_reader cimport KeyReader


cdef enum:
    ARC_LIMBS = 2  # an arc is a heap entry: its endpoints, then its key
    NO_NODE = -1


cdef enum GraphStatus:
    DONE = 0
    INVALID_WEIGHT = 1  # on the arc from `invalid_source` to `invalid_target`
    INVALID_INDEX = 2
    NOT_CANONICAL = 3  # a sparse matrix may have duplicate entries
    RESTART = 4  # the scale was too narrow, or the root guess was wrong


# Contiguous arcs into one node, with the best first.
cdef struct ArcRange:
    uint32_t start
    uint32_t count


cdef struct Incoming:
    ArcRange arc_range
    int32_t source  # of the best arc, or NO_NODE; duplicated here to save a cache miss when the path grows


cdef class IncomingArcs(Workspace):
    cdef KeyReader reader
    cdef int node_count
    cdef int root  # whose incoming arcs are ignored, or NO_NODE
    cdef bint needs_gain  # ignore arcs that do not improve on a weight of zero
    cdef uint64_t max_arc_key  # arcs with greater keys are ignored
    cdef uint64_t[:, ::1] arc_data  # [arc, limb]
    cdef Incoming[::1] incoming
    # each node's supernode ID, or 0 if unvisited; IDs from `first_inner_id` on are in the current cycle
    cdef int32_t[::1] visit_ids
    cdef int likely_root  # a node without arcs if there is one, or else the node whose best arc is worst
    cdef bint has_forced_root  # some node has no arcs
    cdef uint64_t likely_root_key
    cdef Scale scale
    cdef uint64_t[:, ::1] column  # [arc, limb]: the output of `read_column`
    cdef int column_count
    cdef bint has_reread_column  # `refill_arcs` or `read_column` has been called
    cdef readonly int invalid_source
    cdef readonly int invalid_target
    cdef int64_t operation_count

    cdef void start(self) noexcept nogil
    cdef void set_incoming_arcs(self, int node, ArcRange arc_range) noexcept nogil
    cdef ArcRange filter_arcs(self, ArcRange arc_range, int first_inner_id) noexcept nogil
    cdef ArcRange pop_internal_arcs(self, ArcRange arc_range, int first_inner_id) noexcept nogil

    # Implemented for each matrix format.
    cdef int load(self) except -1 nogil
    cdef int refill_arcs(self, int node, int first_inner_id, ArcRange* arc_range) except -1 nogil
    cdef int read_column(self, int node, int first_inner_id) except -1 nogil


cdef inline uint64_t* get_arc(IncomingArcs arcs, uint32_t index) noexcept nogil:
    return &arcs.arc_data[index, 0]


cdef inline bint is_arc(IncomingArcs arcs, int source, int target, uint64_t key) noexcept nogil:
    """Test whether an entry is a candidate arc: not a self-loop, an arc into `root` or an ignored weight."""
    cdef bint is_zero_weight = arcs.needs_gain & (key == arcs.reader.zero_key)
    return (source != target) & (target != arcs.root) & (key <= arcs.max_arc_key) & (not is_zero_weight)


cdef inline uint64_t pack_endpoints(int source, int target) noexcept nogil:
    return <uint64_t>source << 32 | <uint64_t>target


cdef inline int get_source(const uint64_t* arc) noexcept nogil:
    return <int>(arc[0] >> 32)


cdef inline int get_target(const uint64_t* arc) noexcept nogil:
    return <int><uint32_t>arc[0]
