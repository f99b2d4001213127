"""Greedy left-to-right arc labeling. A word's features use its head, children, siblings and the labels to its left."""
cimport cython
from libc.math cimport INFINITY

from mst_fast._kernels.features.parts cimport MAX_RELATIVES, get_part_type
from mst_fast._kernels.linear.feature_buffer cimport MAX_ENTRY_SLOTS, start
from mst_fast._kernels.linear.templates cimport MAX_TEMPLATES
from mst_fast._kernels.parser.budget cimport LABEL_SCORING_COST
from mst_fast._kernels.parser.compiled_model cimport Settings

assert (2 * MAX_RELATIVES + 1) * MAX_TEMPLATES < MAX_ENTRY_SLOTS, "one word's slots must fit the queue"

cdef int LABEL = get_part_type("label")
cdef int LABEL_CHILD = get_part_type("label child")
cdef int LABEL_SIBLING = get_part_type("label sibling")


cdef inline int get_visible_label(Labeler self, int other, int word) noexcept nogil:
    """Return the label of `other` if it is left of `word`, or else -1, as in training."""
    return self.labels[other] if 0 < other < word else -1


@cython.final
cdef class Labeler:
    def __cinit__(self, TreeFeatures features not None, Settings settings not None, Tree tree not None):
        self.features = features
        self.weights = settings.labeler
        self.allowed = settings.allowed_labels
        self.temperature = settings.label_temperature
        self.tree = tree

    cdef void load_tree(self, const int* heads, const int* labels, int count) noexcept nogil:
        """Load a tree's `heads` and `labels`, both [count] and indexed by word - 1."""
        cdef int64_t[MAX_POSITIONS] heads_int64
        cdef int word
        for word in range(1, count + 1):
            heads_int64[word] = heads[word - 1]
            self.labels[word] = labels[word - 1]
        self.tree.load(heads_int64, count + 1)

    cdef void store_tree(self, int* heads, int* labels) noexcept nogil:
        """Write the tree to `heads` and `labels`, both indexed by word - 1."""
        cdef int word
        for word in range(1, self.tree.node_count):
            heads[word - 1] = self.tree.heads[word]
            labels[word - 1] = self.labels[word]

    cdef void score(self, int word) noexcept nogil:
        """Fill `totals` with the unscaled score of each label for `word`."""
        cdef int head = self.tree.heads[word]
        cdef int first_child = self.tree.first_child[word]
        self.tree.budget.spent += LABEL_SCORING_COST
        start(self.features.queue, self.weights)
        self.emit_relatives(LABEL_CHILD, word, first_child)
        self.emit_relatives(LABEL_SIBLING, word, self.tree.first_child[head])
        self.features.emit_part(
            LABEL, head, word, self.tree.heads[head], first_child, get_visible_label(self, head, word)
        )
        self.weights.sum_weights_by_class(
            &self.features.queue.slots[0], self.features.queue.count, self.allowed.shape[1], self.totals
        )

    cdef void emit_relatives(self, int part_type, int word, int first) noexcept nogil:
        """Emit one part for each word but `word` among the first MAX_RELATIVES of the child list from `first`."""
        cdef int head = self.tree.heads[word]
        cdef int other = first
        cdef int visited_count = 0
        while other and visited_count < MAX_RELATIVES:
            if other != word:
                self.features.emit_part(
                    part_type, head, word, other, self.tree.node_count, get_visible_label(self, other, word)
                )
            other = self.tree.next_sibling[other]
            visited_count += 1

    cdef const unsigned char* get_allowed_mask(self, int word) noexcept nogil:
        """Return the mask, [label], of labels allowed on the root or non-root arc into `word`."""
        return &self.allowed[1 if self.tree.heads[word] == 0 else 0, 0]

    cdef int best(self, const unsigned char* allowed, int excluded) noexcept nogil:
        """Return the best `allowed` label other than `excluded` for the word last scored, or -1 if there is none."""
        cdef float best_score = -INFINITY
        cdef int best = -1
        cdef int label
        for label in range(self.allowed.shape[1]):
            if allowed[label] and label != excluded and self.totals[label] > best_score:
                best = label
                best_score = self.totals[label]
        return best

    cdef float log_odds(self, int label, int other) noexcept nogil:
        """Return the log-odds of `label` against `other` for the word last scored."""
        return (self.totals[label] - self.totals[other]) * self.weights.table.scale / self.temperature

    cdef void label(self, const int64_t* heads, const int* fixed_labels) noexcept nogil:
        """Load the tree `heads`, and predict a label for each word that has -1 in `fixed_labels`."""
        cdef int word
        self.tree.load(heads, self.features.words.node_count)
        for word in range(1, self.tree.node_count):
            self.labels[word] = fixed_labels[word - 1]
            if self.labels[word] < 0:
                self.score(word)
                self.labels[word] = self.best(self.get_allowed_mask(word), -1)

    cdef int learn(self, Mira mira, const int64_t* heads, const int* labels) except -1 nogil:
        """Take one MIRA step per word of the tree `heads`. Only words with a gold label in `labels` update weights."""
        cdef int word, gold, competitor
        self.tree.load(heads, self.features.words.node_count)
        for word in range(1, self.tree.node_count):
            self.score(word)
            gold = labels[word - 1]
            competitor = self.best(self.get_allowed_mask(word), gold)
            if gold >= 0 and competitor >= 0 and self.totals[gold] < self.totals[competitor] + 1:
                mira.add(&self.features.queue.slots[0], self.features.queue.count, gold, 1)
                mira.add(&self.features.queue.slots[0], self.features.queue.count, competitor, -1)
                mira.require(1)
                mira.solve(1, 0)
            mira.finish_step()
            self.labels[word] = gold if gold >= 0 else competitor
        return 0
