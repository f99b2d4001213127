"""Each node's incoming arcs, as a priority queue that discards the arcs internal to the node's cycle.

A short range is searched linearly each time. A long one becomes a heap once the node is in a cycle. A range may end
with a sentinel, which represents unread arcs that are no better. The sentinel's source is `node_count`.
"""
import numpy as np

from mst_fast._kernels.core.limits cimport MAX_ARCS, MAX_NODES
from mst_fast._kernels.graphs.heap cimport heapify, find_min_entry, pop_entry
from mst_fast._kernels.graphs.weight_keys cimport make_empty_scale, extend_scale
from mst_fast._kernels.graphs.multiprecision cimport copy_limbs
from mst_fast._kernels.simd.compiler cimport lowest_bit

assert MAX_NODES < 1 << 30 and MAX_ARCS < 1 << 31, "visits and runs are counted in 32 bits"


cdef enum:
    MAX_LINEAR_SEARCH_ARCS = 48
    SCANNED_ARCS_PER_POP = 16  # one pop costs about as much as scanning this many arcs


cdef inline void move_best_to_front(uint64_t* arcs, Py_ssize_t count) noexcept nogil:
    cdef uint64_t[ARC_LIMBS] first
    cdef uint64_t* best = find_min_entry(arcs, count, ARC_LIMBS)
    copy_limbs(first, arcs, ARC_LIMBS)
    copy_limbs(arcs, best, ARC_LIMBS)
    copy_limbs(best, first, ARC_LIMBS)


cdef class IncomingArcs(Workspace):
    def __init__(self, weights, int node_count, int root, bint maximize, bint needs_gain):
        self.reader = KeyReader(weights, maximize)
        self.node_count = node_count
        self.root = root
        self.needs_gain = needs_gain
        self.max_arc_key = self.reader.zero_key if needs_gain else self.reader.max_arc_key
        self.untyped = []
        self.incoming = <Incoming[:node_count]>self.memory(node_count * sizeof(Incoming))
        self.visit_ids = self.scratch(node_count + 1, np.int32)

    cdef void start(self) noexcept nogil:
        """Reset the visit IDs, the likely root and the scale. Call this before `load`."""
        self.visit_ids[:] = 0
        self.likely_root = 0
        self.likely_root_key = 0
        self.has_forced_root = False
        self.scale = make_empty_scale(self.reader.is_integer)
        if self.needs_gain:
            extend_scale(&self.scale, self.reader.zero_key)

    cdef void set_incoming_arcs(self, int node, ArcRange arc_range) noexcept nogil:
        """Assign `arc_range` to `node`, move its best arc first, and update `scale` and `likely_root`."""
        cdef uint64_t* arcs = get_arc(self, arc_range.start)
        cdef Scale scale = self.scale
        cdef Py_ssize_t index
        for index in range(arc_range.count):
            extend_scale(&scale, arcs[ARC_LIMBS * index + 1])
        self.scale = scale
        move_best_to_front(arcs, arc_range.count)
        self.incoming[node] = Incoming(arc_range, get_source(arcs) if arc_range.count else <int>NO_NODE)
        if self.has_forced_root:
            return
        self.has_forced_root = arc_range.count == 0  # no key can encode that: 64-bit integers use them all
        if self.has_forced_root:
            self.likely_root = node
        elif arcs[1] > self.likely_root_key:
            self.likely_root = node
            self.likely_root_key = arcs[1]

    cdef ArcRange filter_arcs(self, ArcRange arc_range, int first_inner_id) noexcept nogil:
        """Remove all internal arcs from an unordered `arc_range`. Return the remainder, with its best arc first."""
        cdef uint64_t* arcs = get_arc(self, arc_range.start)
        cdef const int32_t* visit_ids = &self.visit_ids[0]
        cdef Py_ssize_t retained_count = 0
        cdef Py_ssize_t index
        cdef Py_ssize_t first = 0
        cdef uint64_t external_mask
        while first < arc_range.count:
            external_mask = 0
            for index in range(min(arc_range.count - first, 64)):  # a separate loop, so that the cache misses overlap
                external_mask |= <uint64_t>(
                    visit_ids[get_source(arcs + ARC_LIMBS * (first + index))] < first_inner_id
                ) << index
            while external_mask:
                copy_limbs(
                    arcs + ARC_LIMBS * retained_count, arcs + ARC_LIMBS * (first + lowest_bit(external_mask)), ARC_LIMBS
                )
                retained_count += 1
                external_mask &= external_mask - 1
            first += 64
        self.operation_count += 8 * <int64_t>arc_range.count
        if retained_count > MAX_LINEAR_SEARCH_ARCS:
            heapify(arcs, retained_count, ARC_LIMBS)
        else:
            move_best_to_front(arcs, retained_count)
        return ArcRange(arc_range.start, retained_count)

    cdef ArcRange pop_internal_arcs(self, ArcRange arc_range, int first_inner_id) noexcept nogil:
        """Remove arcs from a result of `filter_arcs` until the best is external. Return the remainder."""
        cdef uint64_t* arcs = get_arc(self, arc_range.start)
        cdef Py_ssize_t remaining_pops = arc_range.count // SCANNED_ARCS_PER_POP
        while arc_range.count > MAX_LINEAR_SEARCH_ARCS and remaining_pops:
            pop_entry(arcs, arc_range.count, ARC_LIMBS)
            arc_range.count -= 1
            remaining_pops -= 1
            self.operation_count += 64
            if self.visit_ids[get_source(arcs)] < first_inner_id:
                return arc_range
        return self.filter_arcs(arc_range, first_inner_id)

    cdef int load(self) except -1 nogil:
        """Set `incoming` and `scale`, and return a GraphStatus."""
        with gil:
            raise NotImplementedError

    cdef int refill_arcs(self, int node, int first_inner_id, ArcRange* arc_range) except -1 nogil:
        """Replace `arc_range`, which has reached its sentinel, by further filtered arcs. Return a GraphStatus."""
        with gil:
            raise NotImplementedError

    cdef int read_column(self, int node, int first_inner_id) except -1 nogil:
        """Set `column` to all external arcs into `node`, whose range has a sentinel. Return a GraphStatus."""
        with gil:
            raise NotImplementedError
