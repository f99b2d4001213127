"""Tarjan's O(n²) maximum spanning arborescence algorithm for dense graphs.

Invariant: every outermost node stores its best incoming arc. A contracted node's row stores, for each original head,
the reduced score of its best arc into the node: the arc's score minus the scores of the cycle arcs that it would
displace. Contracting a cycle merges its members' rows in O(n) each, and there are fewer than 2n nodes. Columns are
never merged and the input is never copied.
"""
cimport cython
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.core.limits cimport MAX_WORDS_QUADRATIC
from mst_fast._kernels.core.problem cimport NO_TREE, SOLVED, is_known, load_arcs
from mst_fast._kernels.simd.dispatch cimport loops
from mst_fast._kernels.simd.loops cimport get_padded_length
from mst_fast._kernels.simd.matrix cimport Matrix, get_element_address, get_item_size

assert MAX_WORDS_QUADRATIC < 1 << 24, "`entries` holds positions as floats, which have 24 bits"


cdef enum:
    # Smaller nodes rebuild their row on demand, so that all rows together stay smaller than the input.
    MIN_WORDS_PER_ROW = 4
    # The first rows are temporary: one for a word's scores, one for a small node.
    WORD_ROW = 0
    SMALL_NODE_ROW = 1


cdef inline void select_nonroot_arc(Node* node) noexcept nogil:
    # Copy field by field: a wider load would stall on the preceding narrow stores (store forwarding).
    node.arc.head = node.best_nonroot_arc.head
    node.arc.score = node.best_nonroot_arc.score
    node.arc.dependent = node.best_nonroot_arc.dependent


cdef inline void relabel_group(int* group, int size, int old_group, int new_group) noexcept nogil:
    cdef int word
    for word in range(size):
        group[word] = new_group if group[word] == old_group else group[word]


@cython.final
cdef class Tarjan(Search):
    def __cinit__(self):
        self.accepts_greedy_tree = True

    cdef int allocate(self, Py_ssize_t size) except -1:
        cdef Py_ssize_t row_count = size // MIN_WORDS_PER_ROW + 2
        self.root_children = self.scratch(size, "i")
        self.path = self.scratch(size, "i")
        self.group = self.scratch(size, "i")
        self.group_node = self.scratch(2 * size, "i")
        self.free_rows = self.scratch(row_count, "i")
        self.nodes = <Node[:2 * size]>self.memory(2 * size * sizeof(Node))
        self.rows = self.scratch((row_count, get_padded_length(size)), "d")
        self.entries = self.scratch((row_count, get_padded_length(size)), "f")
        return 0

    cdef int search(self) except -1 nogil:
        """Find the maximum arborescence and return a Status. Leave the contraction hierarchy in `nodes`."""
        self.initialize_nodes()
        cdef int status = self.contract_cycles()
        if status == SOLVED and self.problem.single_root:
            status = self.enforce_single_root()
        if status == SOLVED:
            self.expand()
        return status

    cdef void initialize_nodes(self) noexcept nogil:
        """Initialize one node per position, with its greedy head as the incoming arc."""
        cdef const int* best_head = &self.greedy_pass.best_head[0]
        cdef const double* best_score = &self.greedy_pass.best_score[0]
        cdef Node* node
        cdef int word
        self.node_count = self.size
        self.used_row_count = SMALL_NODE_ROW + 1
        self.free_row_count = 0
        for word in range(self.size):
            node = &self.nodes[word]
            node.arc = Arc(best_head[word], best_score[word], word)
            node.cycle = node.previous_word = node.walk_id = node.displaced = 0
            node.last_word = self.group[word] = self.group_node[word] = word
            node.word_count = 1
            node.row = -1
            node.shift = 0
        self.nodes[0].walk_id = -1

    cdef int contract_cycles(self) except -1 nogil:
        """Follow heads from each word until an earlier walk is reached, contracting every cycle. Return a Status."""
        cdef int word, node, depth, first
        for word in range(1, self.size):
            node = self.get_outermost_node(word)
            depth = 0
            while self.nodes[node].walk_id == 0 or self.nodes[node].walk_id == word:
                if self.nodes[node].walk_id == word:
                    first = depth - 2
                    while self.path[first] != node:
                        first -= 1
                    node = self.contract(first, depth)
                    depth = first
                    if self.nodes[node].best_nonroot_arc.score > self.nodes[node].arc.score:
                        select_nonroot_arc(&self.nodes[node])
                    if not -INFINITY < self.nodes[node].arc.score < INFINITY:
                        return NO_TREE
                self.nodes[node].walk_id = word
                self.path[depth] = node
                depth += 1
                node = self.get_outermost_node(self.nodes[node].arc.head)
        return SOLVED

    cdef int enforce_single_root(self) except -1 nogil:
        """Enforce a single root child (Gabow and Tarjan 1984), and return a Status.

        Root children switch to their best non-root arcs in order of increasing score loss. This is equivalent to a
        growing penalty on root arcs, but adds no penalty that could absorb the scores in rounding.
        """
        cdef int count = 0
        cdef int node, index, min_loss_index, ancestor, depth, entry_word
        cdef double loss, min_loss
        for node in range(1, self.node_count):
            if self.nodes[node].cycle == 0 and self.nodes[node].arc.head == 0:
                self.root_children[count] = node
                count += 1
        if count == 1 and not self.contracts_fully:
            return SOLVED
        for index in range(count):
            if self.root_children[index] < self.size:
                self.find_best_nonroot_arc(self.root_children[index])
            poll_interrupt(&self.work, self.size)

        while count > 1 or self.contracts_fully:
            min_loss_index = -1
            min_loss = INFINITY
            for index in range(count):
                node = self.root_children[index]
                loss = self.nodes[node].arc.score - self.nodes[node].best_nonroot_arc.score
                if loss < min_loss:
                    min_loss_index = index
                    min_loss = loss
            if min_loss_index < 0:
                return NO_TREE if count > 1 else SOLVED
            node = self.root_children[min_loss_index]
            entry_word = self.nodes[node].arc.dependent
            select_nonroot_arc(&self.nodes[node])
            ancestor = node
            depth = 0
            while ancestor != 0 and (ancestor != node or depth == 0):
                self.path[depth] = ancestor
                depth += 1
                ancestor = self.get_outermost_node(self.nodes[ancestor].arc.head)
            if ancestor == 0:
                count -= 1
                self.root_children[min_loss_index] = self.root_children[count]
            else:
                # No member loses more than the one just reattached, so its root arc is the cycle's best.
                node = self.root_children[min_loss_index] = self.contract(0, depth)
                self.nodes[node].arc = Arc(0, min_loss, entry_word)
            poll_interrupt(&self.work, self.size)
        return SOLVED

    cdef void find_best_nonroot_arc(self, int word) noexcept nogil:
        """Set `best_nonroot_arc` for an uncontracted `word`."""
        cdef Row row
        self.bind_row(SMALL_NODE_ROW, 0, &row)
        self.merge_words(word, &row, True)

    cdef int contract(self, int first, int stop) except -1 nogil:
        """Contract the cycle path[first:stop] into a new node, whose head is the root, and return the node's index."""
        cdef int new_node = self.node_count
        cdef int group = new_node
        cdef int word_count = 0
        cdef int index
        cdef Node* cycle = &self.nodes[new_node]
        cdef Node* member
        cdef Node* row_owner = NULL  # a member whose row and group the new node takes over
        cdef Row row, member_row
        self.node_count += 1
        for index in range(first, stop):
            member = &self.nodes[self.path[index]]
            member.cycle = new_node
            word_count += member.word_count
            row_owner = member if member.row >= 0 else row_owner
        cycle.cycle = cycle.last_word = cycle.walk_id = cycle.displaced = 0
        cycle.word_count = word_count
        if row_owner:
            cycle.row = row_owner.row
            group = self.group[row_owner.arc.dependent]
        else:
            cycle.row = self.acquire_row() if word_count >= MIN_WORDS_PER_ROW else -1
        self.group_node[group] = new_node
        self.bind_row(max(cycle.row, <int>SMALL_NODE_ROW), row_owner.arc.score if row_owner else 0, &row)

        for index in range(first, stop):
            member = &self.nodes[self.path[index]]
            if member.row < 0:
                self.move_words(cycle, member, group)
            elif member != row_owner:
                self.bind_row(member.row, member.arc.score, &member_row)
                loops.merge_rows(
                    &row, False, &member_row, self.size, &cycle.best_nonroot_arc.score, &cycle.best_nonroot_arc.head
                )
                row.shift = 0
                self.free_rows[self.free_row_count] = member.row
                self.free_row_count += 1
                relabel_group(&self.group[0], self.size, self.group[member.arc.dependent], group)
        self.merge_words(new_node, &row, not row_owner)
        cycle.arc.head = 0
        cycle.arc.dependent = <int>row.entry[0]
        cycle.arc.score = (<const double*>row.scores)[0]
        poll_interrupt(&self.work, <int64_t>(stop - first) * self.size)
        return new_node

    cdef inline void move_words(self, Node* cycle, const Node* member, int group) noexcept nogil:
        """Move the words of `member`, which has no row, to the linked list of `cycle` and to `group`."""
        cdef int word = member.last_word
        cdef int next_word
        while word:
            next_word = self.nodes[word].previous_word
            # An infinite shift would turn the +inf that marks a node's own words into NaN.
            self.nodes[word].shift = min(self.nodes[word].shift + member.arc.score, DBL_MAX)
            self.nodes[word].previous_word = cycle.last_word
            cycle.last_word = word
            self.group[word] = group
            word = next_word

    cdef int acquire_row(self) noexcept nogil:
        """Return the index of an unused row, reusing a released one if possible."""
        if self.free_row_count:
            self.free_row_count -= 1
            return self.free_rows[self.free_row_count]
        self.used_row_count += 1
        return self.used_row_count - 1

    cdef void merge_words(self, int node, Row* row, bint is_empty) noexcept nogil:
        """Merge the scores of the words in the linked list of `node` into `row`, and set the node's `best_nonroot_arc`.

        If `is_empty` is true, `row` is uninitialized and is overwritten.
        """
        cdef int word = self.nodes[node].last_word
        cdef Arc* best_nonroot_arc = &self.nodes[node].best_nonroot_arc
        cdef const Matrix* scores = &self.problem.scores
        cdef bint is_contiguous = scores.column_stride == get_item_size(scores.is_double)
        cdef Row source
        while word:
            source = Row(get_element_address(scores, word, 0), scores.is_double, self.nodes[word].shift, NULL, word)
            if not is_contiguous or is_known(self.problem, word):
                load_arcs(self.problem, word, &self.rows[<int>WORD_ROW, 0])
                source.scores = &self.rows[<int>WORD_ROW, 0]
                source.is_double = True
            word = self.nodes[word].previous_word
            loops.merge_rows(
                row, is_empty, &source, self.size, NULL if word else &best_nonroot_arc.score, &best_nonroot_arc.head
            )
            row.shift = 0
            is_empty = False
        best_nonroot_arc.dependent = <int>row.entry[best_nonroot_arc.head]

    cdef inline void bind_row(self, int index, double shift, Row* row) noexcept nogil:
        """Point `row` at row `index` of `rows` and `entries`, with a pending `shift`."""
        row.scores = &self.rows[index, 0]
        row.entry = &self.entries[index, 0]
        row.is_double = True
        row.shift = shift
        row.word = -1

    cdef inline int get_outermost_node(self, int word) noexcept nogil:
        return self.group_node[self.group[word]]

    cdef void expand(self) noexcept nogil:
        """Expand the contracted nodes, outermost first, and write the tree to `trees.heads`.

        A node's arc displaces the arc of every nested node that it enters.
        """
        cdef int64_t* heads = self.trees.heads
        cdef int node, inner
        heads[0] = -1
        for node in range(self.node_count - 1, 0, -1):
            if not self.nodes[node].displaced:
                inner = self.nodes[node].arc.dependent
                heads[inner] = self.nodes[node].arc.head
                while inner != node:
                    self.nodes[inner].displaced = True
                    inner = self.nodes[inner].cycle
