"""A dependency tree that supports head changes and keeps each word's children in sorted linked lists."""
cimport cython

from mst_fast._kernels.features.hashing cimport mix
from mst_fast._kernels.parser.budget cimport LINK_COST


cdef enum:
    WORDS_PER_VECTOR_STEP = 2  # that a vectorized scan covers for one unit of the budget


cdef inline bint arcs_cross(int left, int right, int a, int b) noexcept nogil:
    """Return whether the arc between `a` and `b` crosses the arc between `left` and `right`, where left < right."""
    return (left < a < right and not left <= b <= right) or (left < b < right and not left <= a <= right)


@cython.final
cdef class Tree:
    cdef void load(self, const int64_t* heads, int node_count) noexcept nogil:
        """Build the child lists from `heads`, [node_count]. `heads[0]` is ignored."""
        cdef int word, head
        self.node_count = node_count
        self.heads[0] = node_count  # the position that stands for "no word"
        for word in range(node_count):
            self.first_child[word] = self.last_child[word] = self.children_hash[word] = 0
        for word in range(node_count - 1, 0, -1):
            head = self.heads[word] = heads[word]
            self.next_sibling[word] = self.first_child[head]
            self.first_child[head] = word
            self.last_child[head] = max(word, self.last_child[head])
            self.children_hash[head] ^= mix(word)

    cdef void move(self, int word, int head) noexcept nogil:
        """Attach `word` to `head`, without checking for cycles."""
        cdef int old_head = self.heads[word]
        cdef int* link = &self.first_child[old_head]
        cdef int previous = 0
        cdef int link_count = 0
        while link[0] != word:
            previous = link[0]
            link = &self.next_sibling[previous]
            link_count += 1
        link[0] = self.next_sibling[word]
        if not link[0]:
            self.last_child[old_head] = previous
        self.children_hash[old_head] ^= mix(word)

        link = &self.first_child[head]
        while 0 < link[0] < word:
            link = &self.next_sibling[link[0]]
            link_count += 1
        self.next_sibling[word] = link[0]
        link[0] = word
        self.last_child[head] = max(word, self.last_child[head])
        self.children_hash[head] ^= mix(word)
        self.heads[word] = head
        self.budget.spent += LINK_COST * link_count

    cdef bint is_in_subtree(self, int word, int ancestor) noexcept nogil:
        """Return whether `word` is `ancestor` or one of its descendants."""
        cdef int link_count = 0
        while word and word != ancestor:
            word = self.heads[word]
            link_count += 1
        self.budget.spent += LINK_COST * link_count
        return word == ancestor

    cdef void list_breadth_first(self, int* order) noexcept nogil:
        """Fill `order` with the root and all words, each after its head."""
        cdef int count = 1
        cdef int index = 0
        cdef int child
        order[0] = 0
        while index < count:
            child = self.first_child[order[index]]
            while child:
                order[count] = child
                count += 1
                child = self.next_sibling[child]
            index += 1

    cdef bint has_crossing(self, int head, int word) noexcept nogil:
        """Return whether an arc from `head` to `word` would cross an arc of the tree."""
        cdef int left = min(head, word)
        cdef int right = max(head, word)
        cdef bint violates_crossing = False
        cdef int other
        for other in range(left + 1, right):  # no branches, so that it vectorises
            violates_crossing |= (self.heads[other] < left) | (self.heads[other] > right)
            violates_crossing |= (self.first_child[other] != 0) & (self.first_child[other] < left)
            violates_crossing |= self.last_child[other] > right
        self.budget.spent += (right - left) // WORDS_PER_VECTOR_STEP
        return violates_crossing

    cdef void mark_crossing_heads(self, int word, unsigned char* is_crossing) noexcept nogil:
        """Set `is_crossing[head]` to `has_crossing(head, word)` for every other word, in O(n) in total."""
        mark_one_side(self, word, -1, is_crossing)
        mark_one_side(self, word, 1, is_crossing)
        self.budget.spent += LINK_COST * self.node_count

    cdef int list_crossing(self, int head, int word, int* crossing_words) noexcept nogil:
        """Fill `crossing_words` with the words whose arcs cross the arc `head` -> `word`. Return their number."""
        cdef int left = min(head, word)
        cdef int right = max(head, word)
        cdef int count = 0
        cdef int other
        if self.has_crossing(head, word):
            for other in range(1, self.node_count):
                crossing_words[count] = other
                count += arcs_cross(left, right, other, self.heads[other])
            self.budget.spent += self.node_count
        return count


cdef inline void mark_one_side(Tree tree, int word, int direction, unsigned char* is_crossing) noexcept nogil:
    """Set `is_crossing` for the heads left (`direction` = -1) or right (`direction` = 1) of `word`."""
    cdef int leftmost = word  # of the positions that have an arc to or from a word between `word` and `head`
    cdef int rightmost = word
    cdef int head = word + direction
    while 0 < head < tree.node_count:
        is_crossing[head] = leftmost < min(head, word) or rightmost > max(head, word)
        leftmost = min(leftmost, tree.heads[head], tree.first_child[head] or head)
        rightmost = max(rightmost, tree.heads[head], tree.last_child[head])
        head += direction
