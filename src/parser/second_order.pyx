"""Second-order tree scores: one term for each word's family, and one for each arc pair.

An arc pair is two arcs that cross or enter adjacent words. A family is a word with its head and its children, so giving
a word a new head changes three families. A search scores the same families and parts repeatedly, so their scores are
cached per sentence.
"""
import numpy as np

cimport cython

from mst_fast._kernels.features.hashing cimport mix
from mst_fast._kernels.features.parts cimport MAX_PART_TYPES, PAIR_WINDOW, get_part_type, hash_child
from mst_fast._kernels.linear.feature_buffer cimport end_entry, settle, start, start_constraint
from mst_fast._kernels.parser.budget cimport PART_LOOKUP_COST, PART_SCORING_COST


cdef enum:
    CACHE_BITS = 12
    POSITION_BITS = 12  # in a key

assert MAX_POSITIONS < 1 << POSITION_BITS, "a key must tell all positions apart, and the one for no word"
assert MAX_PART_TYPES <= 1 << (62 - 4 * POSITION_BITS), "a key's top bit marks a family"

cdef int SIBLINGS = get_part_type("siblings")
cdef int GRANDPARENT = get_part_type("grandparent")
cdef int GRAND_SIBLINGS = get_part_type("grand siblings")
cdef int THREE_SIBLINGS = get_part_type("three siblings")
cdef int PAIR = get_part_type("pair")
cdef int FAMILY = get_part_type("family")
cdef int CROSSING = get_part_type("crossing")
cdef int NEIGHBOURS = get_part_type("neighbours")


cdef inline uint64_t append_position(uint64_t key, int position) noexcept nogil:
    return key << POSITION_BITS | position


cdef inline CacheEntry* get_cache_entry(SecondOrderScorer self, uint64_t key) noexcept nogil:
    return &self.cache[key * 0x9E3779B97F4A7C15ULL >> (64 - CACHE_BITS)]


@cython.final
cdef class SecondOrderScorer:
    def __cinit__(self, TreeFeatures features not None, Weights weights not None):
        self.features = features
        self.weights = weights
        self.cache = np.zeros(1 << CACHE_BITS, [("key", "u8"), ("score", "f4"), ("sentence", "u4")])

    cdef void clear_cache(self) noexcept nogil:
        """Invalidate all cached scores, as for a new sentence."""
        self.sentence += 1

    cdef float score_family(self, Tree tree, int head) except? -1 nogil:
        """Return the total score of the sibling, grandparent, pair and family parts of `head` and its children."""
        cdef uint64_t key = mix(tree.children_hash[head] + append_position(head, tree.heads[head])) | <uint64_t>1 << 63
        cdef CacheEntry* entry = get_cache_entry(self, key)
        self.emit_cost = PART_LOOKUP_COST
        if entry.key != key or entry.sentence != self.sentence:
            self.emit_cost += PART_SCORING_COST
            start(self.features.queue, self.weights)
            self.emit_family(tree, head)
            settle(self.features.queue)
            entry[0] = CacheEntry(key, self.features.queue.total, self.sentence)
        tree.budget.spent += self.emit_cost
        return entry.score

    cdef float score_arc_pairs(self, Tree tree, int head, int word, bint both_directions) except? -1 nogil:
        """Return the score of the arc `head` -> `word` paired with the previous word's arc and each crossed arc.

        `both_directions` adds the pairs in which the next word's arc or a crossed arc has the first role.
        """
        self.emit_cost = 0
        start(self.features.queue, self.weights)
        self.emit_arc_pairs(tree, head, word, both_directions)
        settle(self.features.queue)
        tree.budget.spent += self.emit_cost
        return self.features.queue.total

    cdef int add_difference(self, Mira mira, Tree gold_tree, Tree predicted_tree) except -1 nogil:
        """Add the second-order features of `gold_tree` minus those of `predicted_tree` to the open constraint."""
        cdef int word
        cdef bint differs
        for word in range(gold_tree.node_count):
            differs = (
                gold_tree.heads[word] != predicted_tree.heads[word]
                or gold_tree.children_hash[word] != predicted_tree.children_hash[word]
            )
            add_word_features(self, mira, 1, gold_tree, word, differs)
            add_word_features(self, mira, -1, predicted_tree, word, differs)
        return 0

    cdef int emit_family(self, Tree tree, int head) except -1 nogil:
        cdef int no_word = tree.node_count
        cdef int grandparent = tree.heads[head]
        cdef int child = tree.first_child[head]
        cdef int* children = self.words
        cdef uint32_t signature = 0
        cdef int count = 0
        cdef int left_count = 0  # children before the head
        cdef int i, j
        while child:
            children[count] = child
            count += 1
            left_count += child < head
            signature += hash_child(&self.features.words, head, child)
            self.emit_cached_part(GRANDPARENT, head, child, grandparent, no_word, False)
            child = tree.next_sibling[child]
        self.emit_siblings(grandparent, head, children + left_count - 1, -1, left_count)
        self.emit_siblings(grandparent, head, children + left_count, 1, count - left_count)
        for i in range(count):
            for j in range(i + 1, min(count, i + PAIR_WINDOW)):
                if j > i + 1 or j == left_count:
                    self.emit_cached_part(PAIR, head, children[j], children[i], no_word, False)
        cdef int leftmost = children[0] if left_count else no_word
        cdef int rightmost = children[count - 1] if count > left_count else no_word
        self.features.emit_part(FAMILY, head, grandparent, leftmost, rightmost, signature)
        return end_entry(self.features.queue, &self.discarded_score)

    cdef int emit_siblings(self, int grandparent, int head, const int* children, int stride, int count) except -1 nogil:
        """Emit the sibling parts for the `count` `children` on one side of `head`, from the head outwards.

        `stride` is -1 on the left and 1 on the right. The "no word" position precedes the first and follows the last.
        """
        cdef int no_word = self.features.words.node_count
        cdef int inner = no_word
        cdef int innermost = no_word
        cdef int i, child
        for i in range(count + 1):
            child = children[i * stride] if i < count else no_word
            self.emit_cached_part(SIBLINGS, head, child, inner, no_word, stride < 0)
            if count:
                self.emit_cached_part(GRAND_SIBLINGS, head, child, inner, grandparent, stride < 0)
            if i:
                self.emit_cached_part(THREE_SIBLINGS, head, child, inner, innermost, stride < 0)
            innermost, inner = inner, child
        return 0

    cdef int emit_arc_pairs(self, Tree tree, int head, int word, bint both_directions) except -1 nogil:
        cdef int no_word = tree.node_count
        cdef int i, other
        if word > 1:
            self.emit_cached_part(NEIGHBOURS, word - 1, word, tree.heads[word - 1], head, False)
        if word + 1 < no_word and both_directions:
            self.emit_cached_part(NEIGHBOURS, word, word + 1, head, tree.heads[word + 1], False)
        for i in range(tree.list_crossing(head, word, self.words)):
            other = self.words[i]
            self.emit_cached_part(CROSSING, head, word, other, no_word, False)
            if both_directions:
                self.emit_cached_part(CROSSING, tree.heads[other], other, word, no_word, False)
        return 0

    cdef inline int emit_cached_part(self, int part_type, int a, int b, int c, int d, bint on_left) except -1 nogil:
        """Add a part's score to the queue's total: immediately on a cache hit, and otherwise at the next flush.

        No part occurs twice between flushes, so its cache entry can be claimed before its score is written.
        """
        if not self.features.features.templates.counts[part_type]:
            return 0
        cdef uint64_t key = (
            append_position(append_position(append_position(append_position(part_type, a), b), c), d) << 1 | on_left
        )
        cdef CacheEntry* entry = get_cache_entry(self, key)
        cdef float* target = &self.discarded_score
        self.emit_cost += PART_LOOKUP_COST
        if not self.features.queue.learner:
            if entry.key == key and entry.sentence == self.sentence:
                self.features.queue.total += entry.score
                return 0
            entry.key = key
            entry.sentence = self.sentence
            target = &entry.score
        self.emit_cost += PART_SCORING_COST
        self.features.emit_part(part_type, a, b, c, d, on_left)
        return end_entry(self.features.queue, target)


cdef int add_word_features(
    SecondOrderScorer self, Mira mira, float value, Tree tree, int word, bint with_family
) except -1 nogil:
    """Add the arc-pair features of `word`, and its family's if `with_family`, times `value` to the constraint."""
    start_constraint(self.features.queue, mira, value)
    if with_family:
        self.emit_family(tree, word)
    if word:
        self.emit_arc_pairs(tree, tree.heads[word], word, False)
    return settle(self.features.queue)
