"""The arcs of a dense matrix, read in place. Only the best few arcs into each node are copied.

When those are exhausted, the node's column is read again: for several times as many arcs if the node is in a small
cycle, or completely if it is in a large one. The capacity stops growing at 1/16 of the column, which bounds the memory.
"""
import math

import numpy as np

cimport cython
cimport numpy as cnp
from libc.float cimport DBL_MAX
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.graphs.incoming_arcs cimport (
    ARC_LIMBS, INVALID_WEIGHT, DONE, RESTART, IncomingArcs, ArcRange, get_arc, pack_endpoints, is_arc,
)
from mst_fast._kernels.graphs.heap cimport push_entry, sift_down
from mst_fast._kernels.graphs.weight_keys cimport Scale, encode_float_key, extend_scale, count_required_limbs
from mst_fast._kernels.graphs.multiprecision cimport copy_limbs, is_less
from mst_fast._kernels.graphs.weight_reader cimport is_invalid_key

cnp.import_array()


cdef enum:
    GROWTH_FACTOR = 4
    MAX_CAPACITY_DIVISOR = 16  # a selection holds at most 1/16 of a column
    MAX_INITIAL_CAPACITY = 16
    MARGIN_BITS = 20  # at each end of the scale


# The best arcs so far into one node, as a heap of bitwise complements, so that the worst is on top.
cdef struct Selection:
    ArcRange arc_range
    uint32_t capacity


@cython.final
cdef class DenseArcs(IncomingArcs):
    cdef object matrix  # keeps `matrix_data` alive
    cdef const char* matrix_data
    cdef Py_ssize_t source_stride
    cdef Py_ssize_t target_stride
    cdef bint is_row_major  # reading by rows is faster than by columns
    cdef const unsigned char[:, :] mask  # true where there is no arc
    cdef bint has_mask
    # A permutation of the sources, since in index order each arc might improve on the last. It also breaks ties.
    cdef int32_t[::1] order
    cdef Selection* selections
    cdef uint64_t[::1] key_limits  # for each node, the greatest key that may still be selected
    cdef uint64_t[::1] keys  # of one row or column
    cdef uint32_t initial_capacity
    cdef uint32_t max_capacity
    cdef uint32_t used_arc_count  # of `arc_data`
    cdef int scale_failure_count  # how often a key has been outside the scale

    def __init__(self, cnp.ndarray matrix not None, mask, *options):
        cdef Py_ssize_t node_count = len(matrix)
        cdef Py_ssize_t stride, order_index
        IncomingArcs.__init__(self, matrix, node_count, *options)
        self.matrix = matrix = matrix.view()  # whose shape no other thread can change
        self.matrix_data = cnp.PyArray_BYTES(matrix)
        self.source_stride = cnp.PyArray_STRIDE(matrix, 0)
        self.target_stride = cnp.PyArray_STRIDE(matrix, 1)
        self.is_row_major = abs(self.target_stride) <= abs(self.source_stride)
        self.has_mask = mask is not None
        if self.has_mask:
            self.mask = mask.view(np.uint8)
        stride = <Py_ssize_t>(0.618 * node_count)
        while math.gcd(stride, node_count) != 1:
            stride += 1
        self.order = self.scratch(node_count, np.int32)
        for order_index in range(node_count):
            self.order[order_index] = order_index * stride % node_count
        self.selections = <Selection*>self.memory(node_count * sizeof(Selection))
        self.key_limits, self.keys = self.scratch((2, node_count), np.uint64)
        self.column = self.scratch((node_count, <int>ARC_LIMBS), np.uint64)
        self.initial_capacity = min(6 + node_count // 256, <int>MAX_INITIAL_CAPACITY)
        self.max_capacity = self.initial_capacity
        while GROWTH_FACTOR * self.max_capacity <= max(node_count // MAX_CAPACITY_DIVISOR, <int>MAX_INITIAL_CAPACITY):
            self.max_capacity *= GROWTH_FACTOR
        total_capacity = node_count * (
            GROWTH_FACTOR * <Py_ssize_t>self.max_capacity // (GROWTH_FACTOR - 1) + MAX_INITIAL_CAPACITY
        )
        self.arc_data = self.scratch((total_capacity + 1, <int>ARC_LIMBS), np.uint64)

    cdef inline bint has_arc(self, int source, int target, uint64_t key) noexcept nogil:
        return is_arc(self, source, target, key) and not (self.has_mask and self.mask[source, target])

    cdef inline void open_selection(self, int target, uint32_t capacity) noexcept nogil:
        """Empty the selection of `target`, and allocate a new range if `capacity` has changed."""
        if capacity != self.selections[target].capacity:
            self.selections[target] = Selection(ArcRange(self.used_arc_count, 0), capacity)
            self.used_arc_count += capacity + 1  # for the sentinel
        self.selections[target].arc_range.count = 0
        self.key_limits[target] = self.max_arc_key

    cdef int select_arc(self, int order_index, int target, uint64_t key) noexcept nogil:
        """Add the arc from `order[order_index]` to the selection of `target`, if it qualifies. Return a GraphStatus."""
        cdef int source = self.order[order_index]
        if not self.has_arc(source, target, key):
            return DONE
        if is_invalid_key(self.reader, key):
            self.invalid_source = source
            self.invalid_target = target
            return INVALID_WEIGHT
        cdef Selection* selection = &self.selections[target]
        cdef uint64_t* heap = get_arc(self, selection.arc_range.start)
        cdef uint64_t[ARC_LIMBS] entry = [~<uint64_t>order_index, ~key]
        if selection.arc_range.count < selection.capacity:
            push_entry(heap, selection.arc_range.count, entry, ARC_LIMBS)
            selection.arc_range.count += 1
        elif is_less(heap, entry, ARC_LIMBS):
            copy_limbs(heap, entry, ARC_LIMBS)
            sift_down(heap, selection.capacity, 0, ARC_LIMBS)
        if selection.arc_range.count == selection.capacity:
            self.key_limits[target] = max(~heap[1], <uint64_t>1) - 1
        return DONE

    cdef inline void close_selection(self, int target) noexcept nogil:
        """Convert the selection to the incoming arcs of `target`, followed by a sentinel if it is full."""
        cdef ArcRange arc_range = self.selections[target].arc_range
        cdef uint64_t* arc
        cdef uint32_t index
        for index in range(arc_range.start, arc_range.start + arc_range.count):
            arc = get_arc(self, index)
            arc[0] = pack_endpoints(self.order[~arc[0]], target)
            arc[1] = ~arc[1]
        if arc_range.count == self.selections[target].capacity:
            arc = get_arc(self, arc_range.start + arc_range.count)
            arc[0] = pack_endpoints(self.node_count, target)
            arc[1] = get_arc(self, arc_range.start)[1]
            arc_range.count += 1
        self.set_incoming_arcs(target, arc_range)

    cdef int select_from_row(self, int order_index) except -1 nogil:
        cdef uint64_t* keys = &self.keys[0]
        cdef const uint64_t* key_limits = &self.key_limits[0]
        cdef int node_count = self.node_count
        cdef int target
        self.reader.read(
            self.matrix_data + self.order[order_index] * self.source_stride, self.target_stride, node_count, keys
        )
        for target in range(node_count):
            if keys[target] <= key_limits[target] and self.select_arc(order_index, target, keys[target]) != DONE:
                return INVALID_WEIGHT
        return poll_interrupt(&self.operation_count, 4 * node_count)

    cdef int select_from_column(self, int target, int first_inner_id) except -1 nogil:
        """Select the best external arcs into `target`. Return a GraphStatus."""
        cdef uint64_t* keys = &self.keys[0]
        cdef const int32_t* order = &self.order[0]
        cdef int node_count = self.node_count
        cdef int order_index, source
        self.reader.read(self.matrix_data + target * self.target_stride, self.source_stride, node_count, keys)
        for order_index in range(node_count):
            source = order[order_index]
            if (keys[source] <= self.key_limits[target]) & (self.visit_ids[source] < first_inner_id):
                if self.select_arc(order_index, target, keys[source]) != DONE:
                    return INVALID_WEIGHT
        return poll_interrupt(&self.operation_count, 8 * node_count)

    cdef int load(self) except -1 nogil:
        cdef int node, status
        self.used_arc_count = 0
        for node in range(self.node_count):
            self.selections[node].capacity = 0
            self.open_selection(node, self.initial_capacity)
        for node in range(self.node_count):
            status = self.select_from_row(node) if self.is_row_major else self.select_from_column(node, 1)
            if status != DONE:
                return status
        for node in range(self.node_count):
            self.close_selection(node)
        self.widen_scale()
        return DONE

    cdef int widen_scale(self) except -1 nogil:
        """Extend `scale` to the arcs that have not been copied: by an estimate at first, and then by reading them."""
        cdef Scale* scale = &self.scale
        if scale.is_integer:
            extend_scale(scale, 0)
            extend_scale(scale, ~<uint64_t>0)
        elif self.scale_failure_count == 0:
            scale.unit_exponent -= MARGIN_BITS
        elif self.scale_failure_count == 1:
            self.extend_scale_to_matrix()
        else:  # another thread is writing to the matrix
            extend_scale(scale, encode_float_key(-DBL_MAX))
            extend_scale(scale, encode_float_key(DBL_MAX))
            scale.unit_exponent = 1
        scale.limb_count = count_required_limbs(scale, <int64_t>self.node_count << MARGIN_BITS)
        return 0

    cdef int extend_scale_to_matrix(self) except -1 nogil:
        cdef Py_ssize_t outer_stride = self.source_stride if self.is_row_major else self.target_stride
        cdef Py_ssize_t inner_stride = self.target_stride if self.is_row_major else self.source_stride
        cdef uint64_t* keys = &self.keys[0]
        cdef Scale scale = self.scale
        cdef int outer, inner
        for outer in range(self.node_count):
            self.reader.read(self.matrix_data + outer * outer_stride, inner_stride, self.node_count, keys)
            for inner in range(self.node_count):
                if self.has_arc(
                    outer if self.is_row_major else inner, inner if self.is_row_major else outer, keys[inner]
                ):
                    extend_scale(&scale, keys[inner])
            poll_interrupt(&self.operation_count, 8 * self.node_count)
        self.scale = scale
        return 0

    cdef int check_scale(self, const Scale* previous) noexcept nogil:
        """Return RESTART if `scale` has outgrown `previous`, in which the costs so far were computed."""
        if (
            self.scale.unit_exponent == previous.unit_exponent
            and self.scale.min_key == previous.min_key
            and count_required_limbs(&self.scale, self.node_count) <= previous.limb_count
        ):
            return DONE
        self.scale_failure_count += 1
        return RESTART

    cdef int refill_arcs(self, int node, int first_inner_id, ArcRange* arc_range) except -1 nogil:
        cdef Scale previous = self.scale
        self.has_reread_column = True
        self.open_selection(node, min(GROWTH_FACTOR * self.selections[node].capacity, self.max_capacity))
        cdef int status = self.select_from_column(node, first_inner_id)
        if status != DONE:
            return status
        self.close_selection(node)
        arc_range[0] = self.filter_arcs(self.incoming[node].arc_range, first_inner_id)
        return self.check_scale(&previous)

    cdef int read_column(self, int node, int first_inner_id) except -1 nogil:
        cdef Scale previous = self.scale
        cdef Scale scale = self.scale
        cdef uint64_t* keys = &self.keys[0]
        cdef uint64_t* arc = &self.column[0, 0]
        cdef const int32_t* visit_ids = &self.visit_ids[0]
        cdef int node_count = self.node_count
        cdef int source
        self.reader.read(self.matrix_data + node * self.target_stride, self.source_stride, node_count, keys)
        for source in range(node_count):
            if visit_ids[source] < first_inner_id and self.has_arc(source, node, keys[source]):
                extend_scale(&scale, keys[source])
                arc[0] = pack_endpoints(source, node)
                arc[1] = keys[source]
                arc += ARC_LIMBS
        self.has_reread_column = True
        self.column_count = (arc - &self.column[0, 0]) // ARC_LIMBS
        self.scale = scale
        poll_interrupt(&self.operation_count, 16 * node_count)
        return self.check_scale(&previous)
