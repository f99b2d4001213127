"""Tarjan's (1977) optimum branching for any graph, in O(m log n) time and exact integer arithmetic.

A path grows backwards along best incoming arcs, and each cycle that it closes is contracted. That reduces the cost of
every arc into a member by the cost of the member's chosen arc. The supernodes on the path have consecutive IDs, so one
comparison tests whether an arc is internal to the last.

Invariant: a cycle's heap has an entry for each of its nodes that has arcs left: the node's ArcRange, keyed by the
reduced cost of its first arc. That arc may have become internal, which is detected lazily at the top of the heap. In a
large cycle of a dense matrix, a node that has exhausted its range moves from the heap to the cycle's merged column.

The best root is the node whose arcs have been reduced most, which is certain only after contracting everything. But
once the first path has most of the graph in one cycle, the root is guessed to be in that cycle. The guess is correct if
no later node is reduced by more. Otherwise the algorithm restarts without it.
"""
import numpy as np

cimport cython
from libc.stdint cimport uint32_t
from libc.stdlib cimport calloc, free, realloc

from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.graphs.incoming_arcs cimport (
    DONE, NO_NODE, RESTART, Incoming, ArcRange, get_arc, get_source, get_target,
)
from mst_fast._kernels.graphs.heap cimport (
    HEAP_ARITY, MIN_PREFETCH_ENTRIES, heapify, find_min_entry, pop_entry, push_entry, sift_down,
)
from mst_fast._kernels.graphs.weight_keys cimport Scale, add_key_difference, add_key
from mst_fast._kernels.graphs.merged_column cimport MergedColumn, add_column, add_merged_column, update_best
from mst_fast._kernels.graphs.multiprecision cimport add_limbs, clear_limbs, copy_limbs, is_less, subtract_limbs
from mst_fast._kernels.simd.compiler cimport prefetch


cdef enum:
    MIN_HEAP_CAPACITY = 8  # in entries
    PREFETCH_DISTANCE = 8
    MAX_PREFETCHED_VISITS = 16
    # A heap is purged when its internal arcs outnumber the chosen ones enough to amortize the cost.
    STALE_DECREMENT = 2
    MIN_STALE = 64
    PURGED_ENTRIES_PER_POP = 32
    MIN_NODES_PER_MERGED_LIMB = 16  # so all merged columns together take at most half a byte per matrix element
    STEP_COST = 200  # in `poll_interrupt` operations; mostly cache misses


cdef inline uint64_t pack_range(ArcRange arc_range) noexcept nogil:
    return <uint64_t>arc_range.start << 32 | arc_range.count


cdef inline ArcRange unpack_range(const uint64_t* entry) noexcept nogil:
    return ArcRange(entry[0] >> 32, entry[0] & 0xFFFFFFFFU)


cdef inline void prefetch_arcs(IncomingArcs arcs, ArcRange arc_range) noexcept nogil:
    cdef const uint64_t* first = get_arc(arcs, arc_range.start)
    prefetch(first)
    prefetch(get_arc(arcs, arc_range.start + min(arc_range.count, 4)))
    prefetch(get_arc(arcs, arc_range.start + min(arc_range.count, 8)))


cdef inline void prefetch_visit_ids(IncomingArcs arcs, ArcRange arc_range) noexcept nogil:
    cdef uint32_t index
    for index in range(arc_range.start, arc_range.start + min(arc_range.count, <uint32_t>MAX_PREFETCHED_VISITS)):
        prefetch(&arcs.visit_ids[get_source(get_arc(arcs, index))])


cdef inline int append_to_path(Contraction self, int node) noexcept nogil:
    """Append `node` to the path as a new supernode, and return the source of its best arc."""
    cdef const Incoming* incoming = &self.arcs.incoming[node]
    self.supernode_count += 1
    self.arcs.visit_ids[node] = self.supernode_count
    self.supernodes[self.supernode_count] = Supernode(incoming.source, node, 0)
    cdef MergedColumn no_column = MergedColumn(NULL, NULL)
    self.path[self.path_length] = PathEntry(
        self.supernode_count, self.supernode_count, 1, node, NULL, 0, 0, 0, no_column, NULL
    )
    self.path_length += 1
    prefetch_arcs(self.arcs, incoming.arc_range)
    prefetch(&self.arcs.incoming[max(incoming.source, 0)])
    return incoming.source


cdef inline int reserve_heap(PathEntry* path_entry, Py_ssize_t count, int limb_count) except -1 nogil:
    if count <= path_entry.capacity:
        return 0
    cdef Py_ssize_t capacity = max(count + count // 2, <Py_ssize_t>MIN_HEAP_CAPACITY)
    cdef uint64_t* heap = <uint64_t*>realloc(path_entry.heap, capacity * (limb_count + 1) * sizeof(uint64_t))
    if heap == NULL:
        with gil:
            raise MemoryError
    path_entry.heap = heap
    path_entry.capacity = capacity
    return 0


cdef inline void free_path_entry(PathEntry* path_entry) noexcept nogil:
    free(path_entry.heap)
    free(path_entry.merged.entries)
    path_entry.heap = path_entry.merged.entries = NULL


cdef inline int advance_entry(
    IncomingArcs arcs, uint64_t* entry, bint is_filtered, int first_inner_id, int limb_count
) except -1 nogil:
    """Advance the heap `entry` to its node's best external arc, or to an empty range. Return a GraphStatus."""
    cdef ArcRange arc_range = unpack_range(entry)
    cdef const uint64_t* arc = get_arc(arcs, arc_range.start)
    cdef int node = get_target(arc)
    cdef uint64_t key = arc[1]
    cdef int status = DONE
    if get_source(arc) == arcs.node_count:
        status = arcs.refill_arcs(node, first_inner_id, &arc_range)
    else:
        arc_range = arcs.pop_internal_arcs(
            arc_range, first_inner_id
        ) if is_filtered else arcs.filter_arcs(arc_range, first_inner_id)
    entry[0] = pack_range(arc_range)
    if arc_range.count:
        add_key_difference(entry + 1, &arcs.scale, key, get_arc(arcs, arc_range.start)[1], limb_count)
    return status


cdef inline void reduce_costs(Contraction self, int index, int limb_count) noexcept nogil:
    """Reduce the costs of the arcs into `path[index]`, so that its chosen arc costs zero."""
    cdef const PathEntry* path_entry = &self.path[index]
    cdef uint64_t* offset = &self.offsets[index, 0]
    cdef uint64_t* reduction = &self.reductions[index, 0]
    cdef uint64_t key
    if path_entry.heap:
        add_limbs(reduction, path_entry.chosen + 1, limb_count)
        subtract_limbs(reduction, offset, limb_count)
        copy_limbs(offset, path_entry.chosen + 1, limb_count)
    else:
        key = get_arc(self.arcs, self.arcs.incoming[path_entry.best_root].arc_range.start)[1]
        clear_limbs(offset, limb_count)
        clear_limbs(reduction, limb_count)
        add_key_difference(reduction, &self.arcs.scale, self.arcs.scale.min_key, key, limb_count)


cdef inline int move_members(
    Contraction self, int index, int destination, int first_inner_id, int limb_count
) except -1 nogil:
    """Move the members of `path[index]` to the reserved heap of `path[destination]`. Return a GraphStatus."""
    cdef PathEntry* path_entry = &self.path[index]
    cdef PathEntry* cycle = &self.path[destination]
    cdef const uint64_t* offset = &self.offsets[destination, 0]
    cdef uint64_t[MAX_LIMBS] entry
    cdef Py_ssize_t member
    cdef int status = DONE
    if path_entry.node_count == 1:
        entry[0] = pack_range(self.arcs.incoming[path_entry.best_root].arc_range)
        copy_limbs(entry + 1, offset, limb_count)
        status = advance_entry(self.arcs, entry, False, first_inner_id, limb_count)
        if unpack_range(entry).count:
            push_entry(cycle.heap, cycle.count, entry, limb_count + 1)
            cycle.count += 1
    elif index != destination:
        for member in range(path_entry.count):
            copy_limbs(entry, path_entry.heap + member * (limb_count + 1), limb_count + 1)
            subtract_limbs(entry + 1, &self.offsets[index, 0], limb_count)
            add_limbs(entry + 1, offset, limb_count)
            push_entry(cycle.heap, cycle.count, entry, limb_count + 1)
            cycle.count += 1
        self.operation_count += 16 * <int64_t>path_entry.count
        if path_entry.merged.entries:
            copy_limbs(entry, offset, limb_count)
            subtract_limbs(entry, &self.offsets[index, 0], limb_count)
            add_merged_column(&cycle.merged, &path_entry.merged, self.arcs.node_count, entry, limb_count)
            self.operation_count += 8 * <int64_t>self.arcs.node_count
        free_path_entry(path_entry)
    return status


cdef inline int64_t estimate_move_cost(const PathEntry* path_entry) noexcept nogil:
    """Rank a merged column above any heap, so that the destination of a contraction has one if any member does."""
    return path_entry.count + (<int64_t>(path_entry.merged.entries != NULL) << 32)


cdef inline int contract_cycle(Contraction self, int reached_id, int limb_count) except -1 nogil:
    """Contract the path's suffix, from the entry that contains `reached_id`, into one entry. Return a GraphStatus."""
    cdef int first = self.path_length - 1
    while self.path[first].first_inner_id > reached_id:
        first -= 1
    cdef int destination = first  # has the largest heap, into which the others are merged
    cdef int most_reduced = first
    cdef int node_count = 0
    cdef Py_ssize_t member_count = 0
    cdef int index, status
    self.supernode_count += 1
    for index in range(first, self.path_length):
        reduce_costs(self, index, limb_count)
        self.supernodes[self.path[index].supernode_id].parent_id = self.supernode_count
        node_count += self.path[index].node_count
        member_count += max(self.path[index].count, 1)
        if estimate_move_cost(&self.path[index]) > estimate_move_cost(&self.path[destination]):
            destination = index
        if not is_less(&self.reductions[index, 0], &self.reductions[most_reduced, 0], limb_count):
            most_reduced = index
    reserve_heap(&self.path[destination], member_count, limb_count)
    for index in range(first, self.path_length):
        status = move_members(self, index, destination, self.path[first].first_inner_id, limb_count)
        if status != DONE:
            return status
        poll_interrupt(&self.arcs.operation_count, STEP_COST)
    cdef PathEntry cycle = self.path[destination]
    cycle.supernode_id = self.supernode_count
    cycle.first_inner_id = self.path[first].first_inner_id
    cycle.node_count = node_count
    cycle.best_root = self.path[most_reduced].best_root
    self.path[first] = cycle
    copy_limbs(&self.offsets[first, 0], &self.offsets[destination, 0], limb_count)
    copy_limbs(&self.reductions[first, 0], &self.reductions[most_reduced, 0], limb_count)
    self.path_length = first + 1
    return DONE


cdef inline bint is_cheaper_than_root(Contraction self, int index, int limb_count) noexcept nogil:
    """Test whether the `chosen` entry of the cycle `path[index]` costs less than making its `best_root` a root."""
    cdef uint64_t[MAX_LIMBS] cost
    copy_limbs(cost, self.path[index].chosen + 1, limb_count)
    add_limbs(cost, &self.reductions[index, 0], limb_count)
    subtract_limbs(cost, &self.offsets[index, 0], limb_count)
    if self.root_guess == GUESS_MADE:
        return not is_less(self.root_cost, cost, limb_count)
    return not self.arcs.needs_gain or is_less(cost, self.root_cost, limb_count)


cdef inline int purge_internal_arcs(IncomingArcs arcs, PathEntry* cycle, int limb_count) except -1 nogil:
    """Advance every heap entry whose arc is internal. In bulk the cache misses overlap, which is far cheaper."""
    cdef Py_ssize_t width = limb_count + 1
    cdef Py_ssize_t retained_count = 0
    cdef Py_ssize_t member
    cdef uint64_t* entry
    for member in range(cycle.count):
        if member + 2 * PREFETCH_DISTANCE < cycle.count:
            prefetch_arcs(arcs, unpack_range(cycle.heap + (member + 2 * PREFETCH_DISTANCE) * width))
            prefetch_visit_ids(arcs, unpack_range(cycle.heap + (member + PREFETCH_DISTANCE) * width))
        entry = cycle.heap + retained_count * width
        copy_limbs(entry, cycle.heap + member * width, width)
        if arcs.visit_ids[get_source(get_arc(arcs, unpack_range(entry).start))] >= cycle.first_inner_id:
            advance_entry(arcs, entry, True, cycle.first_inner_id, limb_count)
        retained_count += unpack_range(entry).count > 0
        poll_interrupt(&arcs.operation_count, STEP_COST // 4)
    cycle.count = retained_count
    heapify(cycle.heap, retained_count, width)
    cycle.stale_count = 0
    return 0


cdef inline void prefetch_next_entries(IncomingArcs arcs, const PathEntry* cycle, int limb_count) noexcept nogil:
    """Prefetch the data of the entries just below the top of the heap, since one of them is likely to be next."""
    cdef int entry, source
    cdef ArcRange arc_range
    for entry in range(HEAP_ARITY + 1, min(cycle.count, HEAP_ARITY * (HEAP_ARITY + 1) + 1)):
        prefetch(get_arc(arcs, unpack_range(cycle.heap + entry * (limb_count + 1)).start))
    for entry in range(1, min(cycle.count, HEAP_ARITY + 1)):
        arc_range = unpack_range(cycle.heap + entry * (limb_count + 1))
        prefetch_arcs(arcs, arc_range)
        source = min(get_source(get_arc(arcs, arc_range.start)), arcs.node_count - 1)
        prefetch(&arcs.visit_ids[source])
        prefetch(&arcs.incoming[source])
    prefetch_visit_ids(arcs, unpack_range(find_min_entry(cycle.heap + limb_count + 1, HEAP_ARITY, limb_count + 1)))


cdef inline bint should_guess_root(int cycle_node_count, int node_count) noexcept nogil:
    """Test whether the cycle's size is in the range where guessing the root is worthwhile.

    An earlier guess would often be wrong. So would a later one, as in symmetric graphs, and it would save little.
    """
    return node_count // 2 < cycle_node_count < node_count - node_count // 256


cdef inline int merge_top(IncomingArcs arcs, PathEntry* cycle, int limb_count) except -1 nogil:
    """Move the heap's top node, which has reached its sentinel, to the merged column. Return a GraphStatus."""
    cdef const uint64_t* sentinel = get_arc(arcs, unpack_range(cycle.heap).start)
    cdef uint64_t[MAX_LIMBS] offset
    cdef int status = arcs.read_column(get_target(sentinel), cycle.first_inner_id)
    if status != DONE:
        return status
    if not cycle.merged.entries:
        cycle.merged.entries = <uint64_t*>calloc(arcs.node_count, (limb_count + 1) * sizeof(uint64_t))
    if not cycle.merged.entries:
        with gil:
            raise MemoryError
    copy_limbs(offset, cycle.heap + 1, limb_count)
    add_key(offset, &arcs.scale, sentinel[1], True, limb_count)
    add_column(&cycle.merged, arcs, offset, limb_count)
    pop_entry(cycle.heap, cycle.count, limb_count + 1)
    cycle.count -= 1
    return DONE


cdef inline int advance_top(IncomingArcs arcs, PathEntry* cycle, int limb_count) except -1 nogil:
    """Replace the top of the heap, which is a sentinel or an internal arc. Return a GraphStatus."""
    cdef bint is_sentinel = get_source(get_arc(arcs, unpack_range(cycle.heap).start)) == arcs.node_count
    if is_sentinel and cycle.node_count >= MIN_NODES_PER_MERGED_LIMB * (limb_count + 1):
        return merge_top(arcs, cycle, limb_count)
    if cycle.count > MIN_PREFETCH_ENTRIES:
        prefetch_next_entries(arcs, cycle, limb_count)
    cdef int status = advance_entry(arcs, cycle.heap, True, cycle.first_inner_id, limb_count)
    if status != DONE:
        return status
    if unpack_range(cycle.heap).count:
        sift_down(cycle.heap, cycle.count, 0, limb_count + 1)
    else:
        pop_entry(cycle.heap, cycle.count, limb_count + 1)
        cycle.count -= 1
    cycle.stale_count += 1
    if cycle.stale_count > MIN_STALE + cycle.count // PURGED_ENTRIES_PER_POP:
        purge_internal_arcs(arcs, cycle, limb_count)
    return DONE


cdef inline int choose_arc(Contraction self, int limb_count) except -1 nogil:
    """Choose the cheapest external arc into the cycle at the end of the path, or none. Return a GraphStatus."""
    cdef int index = self.path_length - 1
    cdef PathEntry* cycle = &self.path[index]
    cdef const uint64_t* arc
    cdef bint is_merged
    cdef int status
    self.supernodes[cycle.supernode_id] = Supernode(NO_NODE, cycle.best_root, 0)
    if self.root_guess == GUESS_ALLOWED and self.arcs.has_reread_column:  # a restart would repeat those reads
        self.root_guess = GUESS_DISABLED
    if self.root_guess == GUESS_ALLOWED and index == 0 and should_guess_root(cycle.node_count, self.arcs.node_count):
        self.root_guess = GUESS_MADE
        copy_limbs(self.root_cost, &self.reductions[0, 0], limb_count)
        return DONE
    while (cycle.count or cycle.merged.best) and cycle.node_count < self.arcs.node_count:
        is_merged = cycle.merged.best != NULL
        if is_merged and cycle.count:
            is_merged = not is_less(cycle.heap + 1, cycle.merged.best + 1, limb_count)
        cycle.chosen = cycle.merged.best if is_merged else cycle.heap
        if not is_cheaper_than_root(self, index, limb_count):
            break
        arc = cycle.chosen if is_merged else get_arc(self.arcs, unpack_range(cycle.heap).start)
        if get_source(arc) < self.arcs.node_count and self.arcs.visit_ids[get_source(arc)] < cycle.first_inner_id:
            self.supernodes[cycle.supernode_id] = Supernode(get_source(arc), get_target(arc), 0)
            cycle.stale_count = max(cycle.stale_count - STALE_DECREMENT, 0)
            return DONE
        if is_merged:
            update_best(&cycle.merged, self.arcs, cycle.first_inner_id, limb_count)
            poll_interrupt(&self.arcs.operation_count, 2 * self.arcs.node_count)
            continue
        status = advance_top(self.arcs, cycle, limb_count)
        if status != DONE:
            return status
        poll_interrupt(&self.arcs.operation_count, STEP_COST)
    return RESTART if self.root_guess == GUESS_MADE else DONE


cdef inline int grow_path(Contraction self, int start, int limb_count) except -1 nogil:
    """Follow best arcs from `start` to a root or an earlier path, contracting cycles. Return a GraphStatus."""
    cdef int last_finished_id = self.supernode_count
    cdef int source = append_to_path(self, start)
    cdef int reached_id, status
    while source != NO_NODE:
        reached_id = self.arcs.visit_ids[source]
        if reached_id == 0:
            source = append_to_path(self, source)
        elif reached_id <= last_finished_id:
            break
        else:
            status = contract_cycle(self, reached_id, limb_count)
            if status == DONE:
                status = choose_arc(self, limb_count)
            if status != DONE:
                return status
            source = self.supernodes[self.supernode_count].source
        poll_interrupt(&self.operation_count, STEP_COST)
    return DONE


cdef int grow_all_paths(Contraction self, int limb_count) except -1 nogil:
    """Grow a path from each unvisited node. Return a GraphStatus.

    The first path starts at the likeliest root, and is the only one that may guess the root.
    """
    cdef int iteration, node, status
    for iteration in range(-1, self.arcs.node_count):
        node = self.arcs.likely_root if iteration < 0 else iteration
        if self.arcs.visit_ids[node]:
            continue
        if limb_count == 1:  # specialize the inlined code for the common limb counts
            status = grow_path(self, node, 1)
        elif limb_count == 2:
            status = grow_path(self, node, 2)
        else:
            status = grow_path(self, node, limb_count)
        self.clear_path()
        if self.root_guess == GUESS_ALLOWED:
            self.root_guess = GUESS_DISABLED
        if status != DONE:
            return status
        poll_interrupt(&self.operation_count, STEP_COST)
    return DONE


@cython.final
cdef class Contraction(Workspace):
    def __cinit__(self, IncomingArcs arcs not None):
        self.arcs = arcs
        self.untyped = []
        self.supernodes = <Supernode[:2 * arcs.node_count]>self.memory(
            2 * <Py_ssize_t>arcs.node_count * sizeof(Supernode)
        )
        self.path = <PathEntry*>self.memory(arcs.node_count * sizeof(PathEntry))

    cdef int solve(self, int64_t[::1] parents) except -1 nogil:
        """Write the optimum branching to `parents`, (node_count,), with NO_NODE for roots. Return a GraphStatus.

        Unless `arcs.needs_gain` is set, the branching has the fewest possible roots.
        """
        cdef const Scale* scale = &self.arcs.scale
        cdef int status = RESTART
        self.root_guess = GUESS_DISABLED if self.arcs.needs_gain else GUESS_ALLOWED
        while status == RESTART:
            self.arcs.start()
            status = self.arcs.load()
            if status != DONE:
                return status
            with gil:
                self.offsets, self.reductions = self.scratch((2, self.arcs.node_count, scale.limb_count), np.uint64)
            clear_limbs(self.root_cost, scale.limb_count)
            if self.arcs.needs_gain:
                add_key_difference(self.root_cost, scale, scale.min_key, self.arcs.reader.zero_key, scale.limb_count)
            self.supernode_count = 0
            status = grow_all_paths(self, scale.limb_count)
            self.root_guess = GUESS_DISABLED
        if status == DONE:
            self.expand_cycles(parents)
        return status

    cdef void clear_path(self) noexcept nogil:
        while self.path_length:
            self.path_length -= 1
            free_path_entry(&self.path[self.path_length])

    cdef int expand_cycles(self, int64_t[::1] parents) except -1 nogil:
        """Write `parents`, outermost cycle first: a supernode's arc replaces that of each nested one that it enters."""
        cdef int supernode_id, inner
        cdef Supernode chosen
        for supernode_id in range(self.supernode_count, 0, -1):
            chosen = self.supernodes[supernode_id]
            if chosen.target != NO_NODE:
                parents[chosen.target] = chosen.source
                inner = self.arcs.visit_ids[chosen.target]
                while inner != supernode_id:
                    self.supernodes[inner].target = NO_NODE
                    inner = self.supernodes[inner].parent_id
            poll_interrupt(&self.operation_count, 16)
        return 0
