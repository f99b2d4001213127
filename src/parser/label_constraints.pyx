"""Check a labeled tree against the model's label constraints: on siblings, heads, arc directions and crossings."""
import numpy as np

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from mst_fast._kernels.parser.budget cimport LINK_COST, SIBLING_RULE_COST
from mst_fast._kernels.parser.mutable_tree cimport Tree
from mst_fast._kernels.parser.compiled_model cimport Settings


cdef bint is_in_crossing(Tree tree, int word, int* crossing_words) noexcept nogil:
    """Return whether the arc into `word` is non-projective, or `word` lies in the gap of another arc.

    An arc that is crossed only because its head lies in a gap does not count. `crossing_words` is scratch space.
    """
    cdef int head = tree.heads[word]
    cdef int i, other, other_head, inner_end
    for i in range(tree.list_crossing(head, word, crossing_words)):
        other = crossing_words[i]
        other_head = tree.heads[other]
        inner_end = other if is_between(other, head, word) else other_head
        if is_between(word, other, other_head) or not tree.is_in_subtree(inner_end, head):
            return True
    return False


cdef inline bint is_between(int word, int first, int second) noexcept nogil:
    return min(first, second) < word < max(first, second)


def find_words_in_crossings(const int[::1] starts, const int64_t[::1] heads):
    """Return whether each word is involved in a crossing. `starts` delimits the complete trees in `heads`."""
    cdef unsigned char[::1] flags = np.zeros(len(heads), np.uint8)
    cdef const int64_t[::1] padded = np.append(-1, heads)  # a tree's heads start one index before its first word
    cdef int[MAX_POSITIONS + 1] crossing_words
    cdef Tree tree = Tree()
    cdef int sentence, word
    for sentence in range(len(starts) - 1):
        tree.load(&padded[starts[sentence]], starts[sentence + 1] - starts[sentence] + 1)
        for word in range(1, tree.node_count):
            flags[starts[sentence] + word - 1] = is_in_crossing(tree, word, crossing_words)
    return np.asarray(flags).view(bool)


@cython.final
cdef class LabelConstraints:
    def __cinit__(self, Labeler labeler not None, Settings settings not None):
        self.labeler = labeler
        self.exclusive = settings.exclusive_labels
        self.unnested = settings.unnested_labels
        self.unnested_by_child = np.transpose(self.unnested).copy()
        self.one_sided = settings.one_sided_labels
        self.uncrossed = settings.uncrossed_labels

    cdef bint is_constrained(self, int word) noexcept nogil:
        """Return whether constraints apply to `word`: not to a root arc, nor to a missing or unknown label."""
        return self.labeler.tree.heads[word] != 0 and 0 <= self.labeler.labels[word] < self.uncrossed.shape[0]

    cdef int find_conflicting_word(self, int word) noexcept nogil:
        """Return the head or a sibling of a constrained `word` whose label conflicts with that of `word`, or 0."""
        cdef int label = self.labeler.labels[word]
        cdef int head = self.labeler.tree.heads[word]
        cdef int other = self.labeler.tree.first_child[head]
        cdef int link_count = 0
        if self.is_constrained(head) and self.unnested[self.labeler.labels[head], label]:
            return head
        while other:
            if other != word and self.is_constrained(other) and self.exclusive[label, self.labeler.labels[other]]:
                break
            other = self.labeler.tree.next_sibling[other]
            link_count += 1
        self.labeler.tree.budget.spent += LINK_COST * link_count
        return other

    cdef const unsigned char* get_direction_mask(self, int word) noexcept nogil:
        """Return the mask, [label], of labels forbidden in the direction of the arc into `word`."""
        return &self.one_sided[1 if word > self.labeler.tree.heads[word] else 0, 0]

    cdef bint violates_crossing(self, int word) noexcept nogil:
        """Return whether a constrained `word` is involved in a crossing although its label forbids that."""
        return (
            self.uncrossed[self.labeler.labels[word]] and is_in_crossing(self.labeler.tree, word, self.crossing_words)
        )

    cdef bint has_violation(self, int word) noexcept nogil:
        if not self.is_constrained(word):
            return False
        return (
            self.get_direction_mask(word)[self.labeler.labels[word]]
            or self.find_conflicting_word(word)
            or self.violates_crossing(word)
        )

    cdef int count_violations(self) noexcept nogil:
        """Return the number of words that violate a constraint."""
        cdef int count = 0
        cdef int word
        for word in range(1, self.labeler.tree.node_count):
            count += self.has_violation(word)
        return count

    cdef void compute_legal_labels(self, int word, bint check_children) noexcept nogil:
        """Fill `is_legal` with the labels that `word` may have, given its head and the other words' labels.

        The labels of its children count only if `check_children`.
        """
        cdef int count = self.uncrossed.shape[0]
        cdef int head = self.labeler.tree.heads[word]
        memcpy(self.is_legal, self.labeler.get_allowed_mask(word), count)
        if not head:
            return
        exclude_labels(self.is_legal, self.get_direction_mask(word), count)
        if is_in_crossing(self.labeler.tree, word, self.crossing_words):
            exclude_labels(self.is_legal, &self.uncrossed[0], count)
        if self.is_constrained(head):
            exclude_labels(self.is_legal, &self.unnested[self.labeler.labels[head], 0], count)
        self.exclude_by_children(head, word, &self.exclusive[0, 0])
        if check_children:
            self.exclude_by_children(word, 0, &self.unnested_by_child[0, 0])

    cdef void exclude_by_children(self, int head, int skipped_child, const unsigned char* table) noexcept nogil:
        """Remove from `is_legal` the row of `table` for the label of each child of `head` but `skipped_child`."""
        cdef int count = self.uncrossed.shape[0]
        cdef int child = self.labeler.tree.first_child[head]
        while child:
            if child != skipped_child and self.is_constrained(child):
                exclude_labels(self.is_legal, table + count * self.labeler.labels[child], count)
            child = self.labeler.tree.next_sibling[child]
            self.labeler.tree.budget.spent += SIBLING_RULE_COST


cdef inline void exclude_labels(unsigned char* is_legal, const unsigned char* is_forbidden, int count) noexcept nogil:
    cdef int label
    for label in range(count):
        is_legal[label] &= ~is_forbidden[label]
