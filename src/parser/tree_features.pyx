"""Feature extraction for arcs and the other parts of a tree: emit their weight slots, one sentence at a time."""
import numpy as np

cimport cython
from libc.limits cimport INT_MIN, USHRT_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int16_t
from libc.string cimport memcpy, memset

from mst_fast._kernels.core.limits cimport MAX_WORDS_PARSED
from mst_fast._kernels.core.workspace cimport reserve
from mst_fast._kernels.features.attributes cimport IS_LONG
from mst_fast._kernels.features.hashing cimport NO_PART_FEATURE, Part, compute_pair_key, compute_slot
from mst_fast._kernels.features.parts cimport (
    describe_arc, describe_first_stage_arc, describers, get_attributes, get_part_type,
)
from mst_fast._kernels.linear.features cimport emit_for_each_value, emit_slots
from mst_fast._kernels.linear.feature_buffer cimport MAX_ENTRY_SLOTS
from mst_fast._kernels.linear.templates cimport MAX_TEMPLATES, Template
from mst_fast._kernels.parser.compiled_model cimport Settings

assert MAX_WORDS_PARSED < USHRT_MAX, "`seen` counts words in shorts"
assert 2 * MAX_TEMPLATES * (4 + MAX_CLASSES) <= MAX_ENTRY_SLOTS, "one arc's slots must fit the queue"

cdef int SCREENED_ARC = get_part_type("screen")
cdef int ROUGH_ARC = get_part_type("rough arc")
cdef int ROUGH_BETWEEN = get_part_type("rough between")
cdef int ARC = get_part_type("arc")
cdef int BETWEEN = get_part_type("between")
cdef int LONG_HEAD = get_part_type("long head")
cdef int LONG_DEPENDENT = get_part_type("long dependent")
cdef int LONG_EITHER = get_part_type("long either")


cdef inline void emit_between(TreeFeatures self, Part* arc, int part_type) noexcept nogil:
    """Emit the features of `arc` once for each word class that occurs between its head and dependent."""
    cdef int start = min(arc.words[0], arc.words[1]) + 1
    cdef int stop = max(arc.words[0], arc.words[1])
    if stop == start:
        return
    cdef int level = self.levels[stop - start]
    cdef uint64_t class_mask = self.class_masks[level, start] | self.class_masks[level, stop - (1 << level)]
    arc.part_type = part_type
    emit_for_each_value(self.features, arc, self.class_values, class_mask & ~<uint64_t>1)


cdef void emit_long_parts(TreeFeatures self, Part* arc) noexcept nogil:
    """Emit the extra features of `arc` for a head or dependent of more than five characters."""
    cdef bint long_head = get_attributes(&self.words, arc.words[0])[<int>IS_LONG]
    cdef bint long_dependent = get_attributes(&self.words, arc.words[1])[<int>IS_LONG]
    if long_head:
        arc.part_type = LONG_HEAD
        emit_slots(self.features, arc, True)
    if long_dependent:
        arc.part_type = LONG_DEPENDENT
        emit_slots(self.features, arc, True)
    if long_head or long_dependent:
        arc.part_type = LONG_EITHER
        emit_slots(self.features, arc, True)


@cython.final
cdef class TreeFeatures(Workspace):
    def __cinit__(self, Settings settings not None):
        self.features = self.part(Features(settings.templates))
        self.queue = self.features.queue
        self.between = settings.between
        self.plain_has_direction = settings.plain_has_direction
        counts = settings.templates.counts
        self.has_long_parts = counts[LONG_HEAD] or counts[LONG_DEPENDENT] or counts[LONG_EITHER]

    cdef int allocate(self, Py_ssize_t node_count) except -1:
        self.class_prefix_counts = self.scratch((node_count + 1, MAX_CLASSES), np.uint16)
        self.word_class = self.scratch(node_count + 1, np.uint8)
        self.levels = np.log2(np.arange(node_count + 1) + 0.5).clip(0).astype(np.uint8)
        self.class_masks = self.scratch((self.levels[node_count] + 1, node_count), np.uint64)
        return 0

    cdef int load(self, const uint32_t* words, int count) except -1 nogil:
        """Load a sentence's `words`, [count, ATTRIBUTES], and build the tables for in-between features."""
        cdef int node_count = count + 1
        cdef int level, start
        reserve(self, node_count)
        self.features.load(words, count)
        self.words = SentenceView(
            self.features.attributes, node_count, &self.word_class[0], &self.class_prefix_counts[0, 0]
        )
        self.classify_words()
        for level in range(1, self.levels[node_count] + 1):
            for start in range(node_count - (1 << level) + 1):
                self.class_masks[level, start] = (
                    self.class_masks[level - 1, start] | self.class_masks[level - 1, start + (1 << (level - 1))]
                )
        return 0

    cdef void classify_words(self) noexcept nogil:
        """Assign each word a class by its `between` attribute, and compute the prefix counts of each class."""
        cdef int class_count = 0
        cdef int position, class_index
        cdef uint32_t value
        memset(&self.class_prefix_counts[0, 0], 0, MAX_CLASSES * sizeof(uint16_t))
        for position in range(self.words.node_count):
            value = get_attributes(&self.words, position)[self.between]
            class_index = 0
            while class_index < class_count and self.class_values[class_index] != value:
                class_index += 1
            if class_index == MAX_CLASSES:
                class_index = 0  # the root's class, which is never in between
            elif class_index == class_count:
                self.class_values[class_index] = value
                class_count += 1
            self.word_class[position] = class_index
            memcpy(
                &self.class_prefix_counts[position + 1, 0], &self.class_prefix_counts[position, 0],
                MAX_CLASSES * sizeof(uint16_t)
            )
            self.class_prefix_counts[position + 1, class_index] += 1
            self.class_masks[0, position] = <uint64_t>1 << class_index

    cdef void emit_part(self, int part_type, int a, int b, int c, int d, uint32_t item) noexcept nogil:
        """Emit the slots of a part with the words `a` to `d` in its roles. Its type defines what `item` is."""
        cdef Part part
        part.part_type = part_type
        part.words[0] = a
        part.words[1] = b
        part.words[2] = c
        part.words[3] = d
        part.facts[0] = NO_PART_FEATURE
        describers[part_type](&self.words, &part, item)
        emit_slots(self.features, &part, False)

    cdef void emit_arc(self, Stage stage, int head, int dependent) noexcept nogil:
        """Emit the slots of the `stage` features of one arc."""
        cdef Part arc
        arc.words[0] = head
        arc.words[1] = dependent
        arc.facts[0] = NO_PART_FEATURE
        describe_arc(&self.words, &arc, self.plain_has_direction)
        if stage != FULL:
            arc.part_type = SCREENED_ARC if stage == SCREEN else ROUGH_ARC
            emit_slots(self.features, &arc, True)
            if stage == ROUGH:
                emit_between(self, &arc, ROUGH_BETWEEN)
            return
        arc.part_type = ARC
        emit_slots(self.features, &arc, True)
        emit_between(self, &arc, BETWEEN)
        if self.has_long_parts:
            emit_long_parts(self, &arc)

    cdef float screen(self, int dependent, Weights weights, float* scores) noexcept nogil:
        """Fill `scores`, [node_count], with the first-stage pruner's score of each head. Return the maximum.

        `weights` must be frozen. This is `emit_arc` and a flush for the SCREEN stage, bypassing the queue, since that
        stage's weights stay in the CPU cache anyway.
        """
        cdef const Template* templates = &self.features.templates.templates[SCREENED_ARC, 0]
        cdef int count = self.features.templates.counts[SCREENED_ARC]
        cdef const int16_t* table = weights.table.quantized_weights
        cdef int shift = weights.table.shift
        cdef const uint32_t* dependent_sides = &self.features.sides[dependent, 0]
        cdef const uint32_t* head_sides
        cdef int best = INT_MIN
        cdef int head, index, unscaled_score
        cdef uint32_t key, slot
        cdef Part arc
        arc.words[1] = dependent
        for head in range(self.words.node_count):
            if head == dependent:
                continue
            arc.words[0] = head
            describe_first_stage_arc(&self.words, &arc, self.plain_has_direction)
            head_sides = &self.features.sides[head, 0]
            unscaled_score = 0
            for index in range(count):
                key = compute_pair_key(
                    head_sides[templates[index].sides[0]], dependent_sides[templates[index].sides[1]]
                )
                key += arc.facts[1] if templates[index].part_feature else <uint32_t>NO_PART_FEATURE
                slot = compute_slot(key, templates[index].multiplier, shift)
                unscaled_score += table[slot ^ arc.plain_variant] + table[slot ^ arc.detailed_variant]
            scores[head] = unscaled_score * weights.table.scale
            best = max(best, unscaled_score)
        scores[dependent] = -INFINITY
        return best * weights.table.scale
