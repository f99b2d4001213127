# The columns of some of a cycle's nodes in a dense matrix, merged: for each source, only its cheapest arc into them.
#
# Where many nodes prefer the same sources, each source that joins the cycle invalidates an arc of every one of them.
# Once merged they cost O(n) per contraction, instead of a heap operation each.
from libc.stdint cimport int32_t, uint64_t

from mst_fast._kernels.graphs.incoming_arcs cimport ARC_LIMBS, IncomingArcs, get_source
from mst_fast._kernels.graphs.weight_keys cimport Scale, add_key
from mst_fast._kernels.graphs.multiprecision cimport MAX_LIMBS, add_limbs, copy_limbs, is_less


cdef struct MergedColumn:
    # For each source, the arc's endpoints and then its cost, with the offset of the cycle's heap. Endpoints of 0, which
    # would be a loop, mean no arc. NULL if no column has been merged.
    uint64_t* entries
    # No arc from outside is cheaper than this entry, though its own source may have joined the cycle. NULL if none.
    uint64_t* best


cdef inline void relax_arc(
    MergedColumn* merged, uint64_t endpoints, const uint64_t* cost, int limb_count
) noexcept nogil:
    """Store the arc if it is the cheapest so far from its source, and update `merged.best`."""
    cdef uint64_t* entry = merged.entries + <Py_ssize_t>get_source(&endpoints) * (limb_count + 1)
    if entry[0] and not is_less(cost, entry + 1, limb_count):
        return
    entry[0] = endpoints
    copy_limbs(entry + 1, cost, limb_count)
    if not merged.best or is_less(cost, merged.best + 1, limb_count):
        merged.best = entry


cdef inline void add_column(
    MergedColumn* merged, IncomingArcs arcs, const uint64_t* offset, int limb_count
) noexcept nogil:
    """Merge `arcs.column`, in which an arc costs its key plus `offset`."""
    cdef const uint64_t* arc = &arcs.column[0, 0]
    cdef MergedColumn result = merged[0]
    cdef Scale scale = arcs.scale
    cdef uint64_t[MAX_LIMBS] cost
    for _ in range(arcs.column_count):
        copy_limbs(cost, offset, limb_count)
        add_key(cost, &scale, arc[1], False, limb_count)
        relax_arc(&result, arc[0], cost, limb_count)
        arc += ARC_LIMBS
    merged[0] = result


cdef inline void add_merged_column(
    MergedColumn* merged, const MergedColumn* other, int node_count, const uint64_t* offset, int limb_count
) noexcept nogil:
    """Merge `other`, with `offset` added to its costs."""
    cdef const uint64_t* entry = other.entries
    cdef uint64_t[MAX_LIMBS] cost
    for _ in range(node_count):
        if entry[0]:
            copy_limbs(cost, offset, limb_count)
            add_limbs(cost, entry + 1, limb_count)
            relax_arc(merged, entry[0], cost, limb_count)
        entry += limb_count + 1


cdef inline void update_best(
    MergedColumn* merged, IncomingArcs arcs, int first_inner_id, int limb_count
) noexcept nogil:
    """Replace `best`, whose source has joined the cycle. The search starts after it, and stops at an equal cost."""
    cdef const int32_t* visit_ids = &arcs.visit_ids[0]
    cdef const uint64_t* lower_bound = merged.best + 1
    cdef uint64_t* best = NULL
    cdef uint64_t* entry
    cdef Py_ssize_t node_count = arcs.node_count
    cdef Py_ssize_t source = get_source(merged.best)
    for _ in range(node_count):
        source = source + 1 if source + 1 < node_count else 0
        entry = merged.entries + source * (limb_count + 1)
        if visit_ids[source] < first_inner_id and entry[0] and (not best or is_less(entry + 1, best + 1, limb_count)):
            best = entry
            if not is_less(lower_bound, best + 1, limb_count):
                break
    merged.best = best
