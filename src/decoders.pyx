"""The two O(n³) decoders of McDonald et al. (2005): Chu-Liu-Edmonds as published there, and Eisner's algorithm."""
cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy

from mst_fast._kernels.core.chart cimport (
    COMPLETE_LEFT, COMPLETE_RIGHT, INCOMPLETE_LEFT, INCOMPLETE_RIGHT, SIBLING_SPAN, entry, get_left_subspan,
    get_right_subspan, get_sentence_span, get_split_terms, total_of,
)
from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.core.problem cimport NO_TREE, SOLVED, load_arcs
from mst_fast._kernels.core.semiring cimport zero
from mst_fast._kernels.core.workspace cimport reserve
from mst_fast._kernels.simd.dispatch cimport loops
from mst_fast._kernels.simd.loops cimport LOG_SUM, MAX_PLUS, SUM_PRODUCT, Fold, Semiring, Terms, get_padded_length
from mst_fast._kernels.simd.matrix cimport Matrix, make_double_matrix


cdef enum:
    ON_CYCLE = -2  # marker in `walk_ids`
    BLOCK_SIZE = 32  # span start positions that are filled together, so that their entries stay in the cache


@cython.final
cdef class ChuLiuEdmonds(Search):
    """The Chu-Liu-Edmonds maximum arborescence algorithm.

    Each O(n²) iteration selects every node's best head, contracts one cycle and builds the smaller graph. Invariant:
    the best tree of an iteration's graph expands to the best tree of the previous iteration's graph.
    """

    def __cinit__(self):
        self.accepts_greedy_tree = True

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.graphs = self.scratch((2, size, get_padded_length(size)), "d")
        self.is_root_forbidden = self.scratch((2, size), "b")
        self.origins = <Origin[:size, :size + 1]>self.memory(size * (size + 1) * sizeof(Origin))
        self.node_counts = self.scratch(size, "i")
        self.head = self.scratch(size, "i")
        self.score = self.scratch(size, "d")
        self.walk_ids = self.scratch(size, "i")
        return 0

    cdef int search(self) except -1 nogil:
        """Contract cycles until the best heads form a tree, expand it into `trees.heads`, and return a Status."""
        cdef int node_count = self.size
        cdef int iteration = 0
        cdef int node, cycle_node, root_child_count
        for node in range(1, node_count):
            load_arcs(self.problem, node, &self.graphs[0, node, 0])
            self.is_root_forbidden[0, node] = False
        while True:
            self.node_counts[iteration] = node_count
            for node in range(1, node_count):
                self.select_head(iteration % 2, node, node_count)
                if not -INFINITY < self.score[node] < INFINITY:
                    return NO_TREE
            cycle_node = self.find_cycle(node_count)
            while not cycle_node:
                root_child_count = (
                    self.reattach_root_child(iteration % 2, node_count) if self.problem.single_root else 0
                )
                if root_child_count < 0:
                    return NO_TREE
                if root_child_count <= 1:
                    self.expand(iteration)
                    return SOLVED
                cycle_node = self.find_cycle(node_count)
                poll_interrupt(&self.work, <int64_t>root_child_count * node_count)
            poll_interrupt(&self.work, 2 * <int64_t>node_count * node_count)
            node_count = self.contract(iteration, node_count, cycle_node)
            iteration += 1

    cdef void select_head(self, int graph, int node, int node_count) noexcept nogil:
        """Set `head` and `score` of `node` to its best permitted incoming arc in `graphs[graph]`."""
        cdef Matrix row = make_double_matrix(&self.graphs[graph, node, 0], 1, node_count, 0)
        loops.row_maxima(&row, 0 if self.is_root_forbidden[graph, node] else -1, 0, &self.score[node], &self.head[node])

    cdef int find_cycle(self, int node_count) noexcept nogil:
        """Return a node on a cycle of `head`, or 0 if there is no cycle."""
        cdef int start, node
        self.walk_ids[0] = -1
        for node in range(1, node_count):
            self.walk_ids[node] = 0
        for start in range(1, node_count):
            node = start
            while self.walk_ids[node] == 0:
                self.walk_ids[node] = start
                node = self.head[node]
            if self.walk_ids[node] == start:
                return node
        return 0

    cdef int reattach_root_child(self, int graph, int node_count) noexcept nogil:
        """If the root has several children, forbid the root arc whose replacement loses the least score.

        Return the number of root children before the change, or -1 if there are several and none has another head.
        """
        cdef int count = 0
        cdef int min_loss_node = 0
        cdef double min_loss = INFINITY
        cdef double nonroot_score
        cdef int node, head
        cdef Matrix row
        for node in range(1, node_count):
            if self.head[node] == 0:
                count += 1
                row = make_double_matrix(&self.graphs[graph, node, 0], 1, node_count, 0)
                loops.row_maxima(&row, 0, 0, &nonroot_score, &head)
                if self.score[node] - nonroot_score < min_loss and nonroot_score < INFINITY:
                    min_loss_node = node
                    min_loss = self.score[node] - nonroot_score
        if count > 1:
            if not min_loss_node:
                return -1
            self.is_root_forbidden[graph, min_loss_node] = True
            self.select_head(graph, min_loss_node, node_count)
        return count

    cdef int renumber_nodes(self, Origin* origin, int node_count, int first) noexcept nogil:
        """Fill `origin` with the nodes outside the cycle through `first`, then with the cycle's members.

        Return the index of the first member.
        """
        cdef int cycle = node_count
        cdef int member = first
        while self.walk_ids[member] >= 0:
            self.walk_ids[member] = ON_CYCLE
            cycle -= 1
            origin[cycle].node = member
            origin[cycle].cycle_head = self.head[member]
            member = self.head[member]
        # Nodes keep their indices where possible; the last nodes take the indices that cycle members vacate.
        cdef int moved = node_count
        cdef int node
        for node in range(cycle):
            origin[node].node = node
            if self.walk_ids[node] == ON_CYCLE:
                moved -= 1
                while self.walk_ids[moved] == ON_CYCLE:
                    moved -= 1
                origin[node].node = moved
        return cycle

    cdef int contract(self, int iteration, int node_count, int first) noexcept nogil:
        """Build the next graph, whose last node is the contracted cycle through `first`. Return its node count."""
        cdef Origin* origin = &self.origins[iteration, 0]
        cdef int cycle = self.renumber_nodes(origin, node_count, first)
        cdef int old_graph = iteration % 2
        cdef int new_graph = 1 - old_graph
        cdef int node, member, index, best_member
        cdef const double* source
        cdef double* target
        cdef double score

        # An arc out of the cycle keeps the best score among the members.
        for node in range(1, cycle):
            source = &self.graphs[old_graph, origin[node].node, 0]
            target = &self.graphs[new_graph, node, 0]
            memcpy(target, source, cycle * sizeof(double))
            target[cycle] = -INFINITY
            best_member = first
            for index in range(cycle, node_count):
                member = origin[index].node
                if member < cycle:
                    target[member] = source[origin[member].node]
                if source[member] > target[cycle]:
                    target[cycle] = source[member]
                    best_member = member
            origin[node].member_as_head = best_member
            self.is_root_forbidden[new_graph, node] = self.is_root_forbidden[old_graph, origin[node].node]

        # An arc into the cycle displaces the arc of the member at which it enters.
        target = &self.graphs[new_graph, cycle, 0]
        for node in range(cycle + 1):
            target[node] = -INFINITY
            origin[node].member_as_dependent = first
        for index in range(cycle, node_count):
            member = origin[index].node
            for node in range(cycle):
                score = self.graphs[old_graph, member, origin[node].node] - self.score[member]
                if score > target[node]:
                    target[node] = score
                    origin[node].member_as_dependent = member
        self.is_root_forbidden[new_graph, cycle] = False
        return cycle + 1

    cdef void expand(self, int iteration_count) noexcept nogil:
        """Undo `iteration_count` contractions in reverse order, and write the tree to `trees.heads`."""
        cdef int* contracted_head = &self.walk_ids[0]
        cdef int iteration, node, cycle, head
        cdef Origin* origin
        for iteration in range(iteration_count - 1, -1, -1):
            origin = &self.origins[iteration, 0]
            cycle = self.node_counts[iteration + 1] - 1
            for node in range(1, cycle + 1):
                contracted_head[node] = self.head[node]
            for node in range(1, cycle):
                head = contracted_head[node]
                self.head[origin[node].node] = origin[node].member_as_head if head == cycle else origin[head].node
            for node in range(cycle, self.node_counts[iteration]):
                self.head[origin[node].node] = origin[node].cycle_head
            head = contracted_head[cycle]
            self.head[origin[head].member_as_dependent] = origin[head].node
        self.trees.heads[0] = -1
        for node in range(1, self.size):
            self.trees.heads[node] = self.head[node]


cdef inline void fill_width(Recurrence recurrence, Chart chart, int width, int start, int count) noexcept nogil:
    """Compute `count` spans of each type, with the given `width` and consecutive positions from `start`."""
    cdef Fold fold = loops.fold[<int>chart.semiring]
    cdef Terms sibling_terms = get_split_terms(chart, Span(SIBLING_SPAN, width, start))
    cdef Terms right_terms = get_split_terms(chart, Span(COMPLETE_RIGHT, width, start))
    cdef Terms left_terms = get_split_terms(chart, Span(COMPLETE_LEFT, width, start))
    fold(&sibling_terms, entry(chart, Span(SIBLING_SPAN, width, start)), count)
    recurrence.complete_arcs(width, start, count)
    fold(&right_terms, entry(chart, Span(COMPLETE_RIGHT, width, start)), count)
    fold(&left_terms, entry(chart, Span(COMPLETE_LEFT, width, start)), count)


cdef class Recurrence(Workspace):
    """Eisner's recurrence, in the semiring of its chart.

    Invariant: a chart entry is the semiring sum over the derivations of its span. No back-pointers are stored:
    `descend` recomputes the splits.
    """

    def __cinit__(self):
        self.chart = self.part(Chart())

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.pending = <Span[:size + 2]>self.memory((size + 2) * sizeof(Span))
        return 0

    cdef int fill(self, const Problem* problem) except -1 nogil:
        """Run the inside pass over a chart whose incomplete spans were initialized by `set_arc_weights`."""
        cdef Semiring semiring = self.chart.semiring
        cdef int size = self.chart.size
        cdef int start = (size - 1) & -BLOCK_SIZE
        cdef int width, count
        reserve(self, size)
        self.problem = problem
        while start >= 0:
            for width in range(1, size - start):
                count = min(<int>BLOCK_SIZE, size - start - width)
                fill_width(self, self.chart, width, start, count)
                if start == 0 and width < size - 1 and problem.single_root:
                    entry(self.chart, Span(COMPLETE_RIGHT, width, 0))[0] = zero(semiring)  # so no root arc follows
                poll_interrupt(&self.work, (48 if semiring == LOG_SUM else 3) * width * count)
            start -= BLOCK_SIZE
        return 0

    cdef void complete_arcs(self, int width, int start, int count) noexcept nogil:
        """Compute `count` incomplete spans per direction: multiply each arc's weight by the sibling span under it."""
        cdef int product = SUM_PRODUCT if self.chart.semiring == SUM_PRODUCT else MAX_PLUS  # one term: no log-sum
        cdef double* sibling_spans = entry(self.chart, Span(SIBLING_SPAN, width, start))
        cdef Terms rightward = Terms(sibling_spans, entry(self.chart, Span(INCOMPLETE_RIGHT, width, start)), 0, 0, 1)
        cdef Terms leftward = Terms(sibling_spans, entry(self.chart, Span(INCOMPLETE_LEFT, width, start)), 0, 0, 1)
        loops.fold[product](&rightward, rightward.right, count)
        loops.fold[product](&leftward, leftward.right, count)

    cdef void descend(self, SplitSelector chooser, int64_t* heads) noexcept nogil:
        """Backtrack top-down through the filled chart with the splits from `chooser`, and write `heads[:size]`."""
        cdef Span span
        cdef Terms splits
        cdef int split
        heads[0] = -1
        self.pending_count = 0
        push_span(self, get_sentence_span(self.chart))
        while self.pending_count:
            self.pending_count -= 1
            span = self.pending[self.pending_count]
            if span.kind == INCOMPLETE_RIGHT:
                heads[span.start + span.width] = span.start
                self.expand_arc(chooser, span)
            elif span.kind == INCOMPLETE_LEFT:
                heads[span.start] = span.start + span.width
                self.expand_arc(chooser, span)
            else:
                split = 0
                if span.width > 1:
                    splits = get_split_terms(self.chart, span)
                    split = chooser.choose(span, &splits, entry(self.chart, span)[0])
                push_span(self, get_right_subspan(span, split))
                push_span(self, get_left_subspan(span, split))

    cdef Terms get_terms(self, Span span) noexcept nogil:
        """Return the terms, one per split, that a SplitSelector receives for `span`."""
        return get_split_terms(self.chart, span)

    cdef void expand_arc(self, SplitSelector chooser, Span span) noexcept nogil:
        """Push the subspans of the incomplete `span` onto the stack."""
        push_span(self, Span(SIBLING_SPAN, span.width, span.start))


cdef class Eisner(Search):
    """Eisner's algorithm for the best projective tree: the recurrence in the max-plus semiring."""

    def __init__(self, Recurrence recurrence=None, SplitSelector chooser=None):
        self.recurrence = self.part(recurrence or Recurrence())
        self.chooser = self.part(chooser or SplitSelector())

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.row = self.scratch(get_padded_length(size), "d")
        return 0

    cdef int search(self) except -1 nogil:
        cdef int status = self.fill_chart()
        if status == SOLVED:
            self.recurrence.descend(self.chooser, self.trees.heads)
        return status

    cdef int fill_chart(self) except -1 nogil:
        """Fill the chart, with each word's arc scores relative to its best score, and return a Status."""
        cdef int word
        self.recurrence.chart.start(MAX_PLUS, self.size)
        for word in range(1, self.size):
            load_arcs(self.problem, word, &self.row[0])
            self.recurrence.chart.set_arc_weights(word, &self.row[0], self.greedy_pass.best_score[word])
            poll_interrupt(&self.work, 8 * self.size)
        self.recurrence.fill(self.problem)
        return SOLVED if total_of(self.recurrence.chart) > -INFINITY else NO_TREE
