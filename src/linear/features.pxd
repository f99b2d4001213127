cimport cython
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from mst_fast._kernels.core.workspace cimport Workspace
from mst_fast._kernels.features.hashing cimport NO_PART_FEATURE, Part, compute_extra_key, compute_pair_key, compute_slot
from mst_fast._kernels.linear.feature_buffer cimport SlotQueue
from mst_fast._kernels.linear.templates cimport MAX_ATOM_OFFSET, Template, Templates
from mst_fast._kernels.linear.weights cimport Table, prefetch_weight
from mst_fast._kernels.simd.compiler cimport lowest_bit


cdef enum:
    FOCUS_ROW = 0  # the row of `sides` that `hash_word_sides` fills


@cython.final
cdef class Features(Workspace):
    cdef Templates templates
    cdef SlotQueue queue  # receives the emitted slots
    cdef bint is_incremental  # `hash_word_sides` hashes the sides, so that attributes can depend on earlier predictions
    cdef int size  # also the position that stands for "no word"
    cdef uint32_t[:, ::1] padded  # [REACH + position, attribute]
    cdef const uint32_t* attributes  # from position 0 on
    cdef uint32_t[:, ::1] sides  # [position, side]

    cdef int start(self, int count) except -1 nogil
    cdef int load(self, const uint32_t* words, int count) except -1 nogil
    cdef void hash_word_sides(self, int position) noexcept nogil


cdef inline uint32_t* get_word_attributes(Features features, int position) noexcept nogil:
    """Return a pointer to the attributes at `position`, which may lie in the padding."""
    return &features.padded[MAX_ATOM_OFFSET + position, 0]


cdef inline Part make_focused_part(int part_type, int detailed_variant) noexcept nogil:
    """Return a part whose only word is the one in focus. The caller sets its part-level features."""
    cdef Part part
    memset(&part, 0, sizeof(part))
    part.part_type = part_type
    part.words[0] = part.words[1] = FOCUS_ROW
    part.facts[0] = NO_PART_FEATURE
    part.detailed_variant = detailed_variant
    return part


cdef inline void emit_slots(Features features, const Part* part, bint two_roles) noexcept nogil:
    """Append a part's slots to the queue, and prefetch their weights. `two_roles` is constant at each call site."""
    cdef const Template* template = &features.templates.templates[part.part_type, 0]
    cdef int count = features.templates.counts[part.part_type]
    cdef const uint32_t* first = &features.sides[part.words[0], 0]
    cdef const uint32_t* second = &features.sides[part.words[1], 0]
    cdef const uint32_t* third = NULL if two_roles else &features.sides[part.words[2], 0]
    cdef const uint32_t* fourth = NULL if two_roles else &features.sides[part.words[3], 0]
    cdef Table table = features.queue.table
    cdef int plain_variant = part.plain_variant
    cdef int detailed_variant = part.detailed_variant
    cdef int stride = 2 if detailed_variant >= 0 else 1
    cdef uint32_t* out = &features.queue.slots[features.queue.count]
    cdef uint32_t key, slot
    cdef int _
    for _ in range(count):
        key = compute_pair_key(first[template.sides[0]], second[template.sides[1]]) + part.facts[template.part_feature]
        if not two_roles:
            key += compute_extra_key(third[template.sides[2]], fourth[template.sides[3]])
        slot = compute_slot(key, template.multiplier, table.shift)
        prefetch_weight(&table, slot)
        out[0] = slot ^ plain_variant
        out[1] = slot ^ detailed_variant
        out += stride
        template += 1
    features.queue.count += stride * count


cdef inline void emit_for_each_value(
    Features features, const Part* part, const uint32_t* values, uint64_t mask
) noexcept nogil:
    """Emit a two-role part once for each of `values` whose bit is set in `mask`, as its part-level feature."""
    cdef const Template* template = &features.templates.templates[part.part_type, 0]
    cdef uint32_t* out = &features.queue.slots[features.queue.count]
    cdef Table table = features.queue.table
    cdef int plain_variant = part.plain_variant
    cdef int detailed_variant = part.detailed_variant
    cdef uint32_t key, part_feature, slot
    cdef uint64_t remaining_mask
    cdef int _
    for _ in range(features.templates.counts[part.part_type]):
        key = compute_pair_key(
            features.sides[part.words[0], template.sides[0]], features.sides[part.words[1], template.sides[1]]
        )
        remaining_mask = mask
        while remaining_mask:
            part_feature = values[lowest_bit(remaining_mask)] if template.part_feature else <uint32_t>NO_PART_FEATURE
            slot = compute_slot(key + part_feature, template.multiplier, table.shift)
            prefetch_weight(&table, slot)
            out[0] = slot ^ plain_variant
            out[1] = slot ^ detailed_variant
            out += 2
            remaining_mask &= remaining_mask - 1
        template += 1
    features.queue.count = out - &features.queue.slots[0]
