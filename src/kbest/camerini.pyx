"""The k best arborescences in O(kn²), by Camerini, Fratta and Maffioli (1980).

Invariant: the best tree of each subset, defined by required and banned arcs, has been found, and the subset's candidate
identifies an arc of that tree that its second-best tree lacks. The subset is then partitioned into the trees with and
without that arc. A constraint is Decision(previous, word, head), with ~head for a ban. A candidate's Decision is
(constraints, word, tree).
"""
import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memcmp

from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.core.problem cimport SOLVED, load_arcs, make_problem
from mst_fast._kernels.kbest.candidate_heap cimport Decision
from mst_fast._kernels.simd.loops cimport get_padded_length
from mst_fast._kernels.simd.matrix cimport make_double_matrix
from mst_fast._kernels.tarjan cimport Node

cdef double[2] SUBTREE_PENALTY = [0, -INFINITY]  # added to avoid a frequently mispredicted branch


@cython.final
cdef class Camerini(HeadEnumerator):
    def __cinit__(self):
        self.tarjan = self.part(Tarjan())
        self.tarjan.accepts_greedy_tree = False  # its contraction hierarchy is needed

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.scores = self.scratch((size, get_padded_length(size)), "d")
        self.rows = self.scratch((size + 1, get_padded_length(size)), "d")
        self.banned_scores = self.scratch(size * size, "d")
        self.required_heads, self.tied_heads = self.scratch((2, size), np.int64)
        self.preorder, self.descendant_counts, self.next_preorder, self.queue = self.scratch((4, size), "i")
        return HeadEnumerator.allocate(self, size)

    cdef int list_trees(self) except -1 nogil:
        """Find up to `wanted` trees, by head enumeration if possible, else by partitioning. Return a Status."""
        cdef Decision swap
        cdef int head, ban
        if self.enumerate_assignments() and self.matches_tarjan():
            return SOLVED
        self.trees.count = self.candidate_count = self.decision_count = 0
        self.load_scores()
        self.next_tree()
        cdef int status = self.solve_subset(-1, 0, True, self.wanted > 1)
        while status == SOLVED and self.trees.count < self.wanted and self.candidate_count:
            swap = self.pop_candidate().decision
            head = self.storage[<Py_ssize_t>swap.choice * self.size + swap.place]
            self.next_tree()
            ban = self.decide(Decision(swap.previous, swap.place, ~head))
            if self.solve_subset(ban, self.trees.count - 1, True, self.trees.count < self.wanted) != SOLVED:
                self.trees.count -= 1
            if self.trees.count < self.wanted:
                self.solve_subset(self.decide(Decision(swap.previous, swap.place, head)), swap.choice, False, True)
        return status

    cdef int matches_tarjan(self) except -1 nogil:
        """Return whether the first enumerated tree is the one that Tarjan's algorithm selects when several tie."""
        if self.cycle_count == 0 and (self.root_child_count == 1 or not self.problem.single_root):
            return True
        self.tarjan.trees.heads = &self.tied_heads[0]
        self.tarjan.contracts_fully = False
        if self.tarjan.attempt(self.problem) != SOLVED:
            return False
        return memcmp(&self.tied_heads[1], &self.storage[1], (self.size - 1) * sizeof(int64_t)) == 0

    cdef void load_scores(self) noexcept nogil:
        """Copy the arc scores, each row minus its maximum, and initialize `constrained` with them."""
        cdef int word, head
        cdef double best
        for word in range(1, self.size):
            load_arcs(self.problem, word, &self.scores[word, 0])
            best = self.greedy_pass.best_score[word]
            for head in range(self.size):
                self.scores[word, head] -= best
        self.constrained = make_problem(
            make_double_matrix(&self.scores[0, 0], self.size, self.size, self.scores.shape[1]), self.problem.single_root
        )
        self.constrained.known = &self.required_heads[0]

    cdef int solve_subset(self, int constraints, Py_ssize_t tree, bint is_new, bint look_ahead) except -1 nogil:
        """Decode the subset defined by the linked list `constraints`, and return a Status.

        If `is_new`, store its best tree at index `tree`; otherwise `tree` already indexes that tree. If `look_ahead`,
        push its second-best tree as a candidate.
        """
        self.apply_constraints(constraints)
        self.tarjan.trees.heads = &self.storage[tree * self.size] if is_new else &self.tied_heads[0]
        self.tarjan.contracts_fully = look_ahead
        cdef int status = self.tarjan.attempt(&self.constrained)
        if status == SOLVED and look_ahead:
            self.push_second_best(constraints, tree, is_new)
        self.restore_banned_arcs(constraints)
        poll_interrupt(&self.work, 8 * <int64_t>self.size * self.size + 1000)
        return status

    cdef void apply_constraints(self, int constraints) noexcept nogil:
        """Apply the required and banned arcs of the linked list `constraints`, saving the banned scores."""
        cdef int ban_count = 0
        cdef int word
        cdef Decision constraint
        for word in range(self.size):
            self.required_heads[word] = -1
        while constraints >= 0:
            constraint = self.decisions[constraints]
            if constraint.choice >= 0:
                self.required_heads[constraint.place] = constraint.choice
            else:
                self.banned_scores[ban_count] = self.scores[constraint.place, ~constraint.choice]
                self.scores[constraint.place, ~constraint.choice] = -INFINITY
                ban_count += 1
            constraints = constraint.previous

    cdef void restore_banned_arcs(self, int constraints) noexcept nogil:
        """Restore the arc scores that `apply_constraints` replaced by -inf."""
        cdef int ban_count = 0
        cdef Decision constraint
        while constraints >= 0:
            constraint = self.decisions[constraints]
            if constraint.choice < 0:
                self.scores[constraint.place, ~constraint.choice] = self.banned_scores[ban_count]
                ban_count += 1
            constraints = constraint.previous

    cdef int push_second_best(self, int constraints, Py_ssize_t tree, bint is_new) except -1 nogil:
        """Push the candidate for the second-best tree of the subset whose best tree has index `tree`, if any."""
        cdef const int64_t* heads = &self.storage[tree * self.size]
        cdef int word = 0 if is_new else self.size - 1
        cdef double loss
        while word and self.tied_heads[word] == heads[word]:
            word -= 1
        if word:  # decoding gave a different tree with the same score, which is therefore the second best
            return self.offer(self.score_tree(&self.tied_heads[0]), Decision(constraints, word, tree))
        word = self.find_min_loss_swap(heads, &loss)
        return self.offer(self.score_tree(heads) - loss, Decision(constraints, word, tree)) if word else 0

    cdef double score_tree(self, const int64_t* heads) noexcept nogil:
        cdef double total = 0
        cdef int word
        for word in range(1, self.size):
            total += self.scores[word, heads[word]]
        return total

    cdef void compute_preorder(self, const int64_t* heads) noexcept nogil:
        """Compute preorder indices: a word's subtree is its own index and the next descendant_counts[word] indices."""
        cdef int* pending_children = &self.next_preorder[0]  # children not yet queued, or -1 once the word is queued
        cdef int count = 0
        cdef int word, node, index
        for word in range(self.size):
            self.descendant_counts[word] = pending_children[word] = 0
        for word in range(1, self.size):
            pending_children[heads[word]] += 1
        for word in range(1, self.size):
            node = word
            while node and pending_children[node] == 0:
                pending_children[node] = -1
                self.queue[count] = node
                count += 1
                self.descendant_counts[heads[node]] += self.descendant_counts[node] + 1
                node = heads[node]
                pending_children[node] -= 1
        self.preorder[0] = 0
        self.next_preorder[0] = 1
        for index in range(count - 1, -1, -1):
            word = self.queue[index]
            self.preorder[word] = self.next_preorder[heads[word]]
            self.next_preorder[heads[word]] += self.descendant_counts[word] + 1
            self.next_preorder[word] = self.preorder[word] + 1

    cdef inline double find_best_outside_subtree(self, const double* row, int word) noexcept nogil:
        """Return the best score in `row` of a head outside the subtree of `word`, excluding a single root."""
        cdef int preorder = self.preorder[word]
        cdef unsigned descendant_count = self.descendant_counts[word]
        cdef double best = -INFINITY if self.constrained.single_root else row[0]
        cdef double score
        cdef int head
        for head in range(1, self.size):
            score = row[head] + SUBTREE_PENALTY[<unsigned>(self.preorder[head] - preorder) <= descendant_count]
            best = score if score > best else best
        return best

    cdef int find_min_loss_swap(self, const int64_t* heads, double* loss) noexcept nogil:
        """Return the word whose arc the second-best tree lacks, or 0, and write the score difference to `loss`.

        That tree replaces one node's arc by another into the same node, from outside the node's subtree. With a single
        root, only the root arc may be replaced by a root arc.
        """
        cdef int size = self.size
        if size == 1:
            return 0
        self.compute_preorder(heads)
        cdef int root_child = self.queue[size - 2]
        cdef int root_child_node = root_child if self.constrained.single_root else 0
        cdef double root_score = self.scores[root_child, 0]
        cdef int min_loss_word = 0
        cdef int node_index, head, word
        cdef const Node* node
        cdef double* row
        cdef double* outer
        cdef double swap_loss, shift
        for node_index in range(1, self.tarjan.node_count - size + 1):
            for head in range(size):
                self.rows[node_index, head] = -INFINITY
        loss[0] = INFINITY
        for node_index in range(1, self.tarjan.node_count):
            node = &self.tarjan.nodes[node_index]
            row = &self.rows[max(0, node_index - size + 1), 0]
            if node_index < size:
                if self.required_heads[node_index] >= 0:
                    continue  # its only arc is in the tree
                load_arcs(&self.constrained, node_index, row)
                row[heads[node_index]] = -INFINITY
            word = node.arc.dependent
            if not node.displaced and self.required_heads[word] < 0:
                swap_loss = node.arc.score - self.find_best_outside_subtree(row, word)
                if swap_loss < loss[0]:
                    min_loss_word = word
                    loss[0] = swap_loss
            if node_index == root_child_node:
                # Compare root arcs where their paths meet, before a mask in an outer node can absorb their difference.
                if root_score - row[0] < loss[0] and self.required_heads[root_child] < 0:
                    min_loss_word = root_child
                    loss[0] = root_score - row[0]
                root_child_node = node.cycle
                root_score -= node.arc.score
                row[0] = -INFINITY
            if node.cycle:
                outer = &self.rows[node.cycle - size + 1, 0]
                shift = node.arc.score
                for head in range(size):
                    outer[head] = row[head] - shift if row[head] - shift > outer[head] else outer[head]
        return min_loss_word
