"""Approximate second-order decoding by hill climbing from the best first-order tree (McDonald and Pereira, 2006).

Exact non-projective second-order decoding is NP-hard. Invariant: between moves the heads form a tree of the requested
type, and each accepted move raises its score. So the search can stop after any move, as it does when the sentence's
budget is exhausted.
"""
cimport cython

from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.parser.arc_scores cimport is_pruned
from mst_fast._kernels.parser.budget cimport get_climbing_allowance, is_exhausted, start_phase


cdef enum:
    MAX_PASSES = 8
    MAX_MOVED_CHILDREN = 12

cdef float MIN_SCORE_DELTA = 1e-4  # above rounding error, so that two moves cannot undo each other indefinitely


@cython.final
cdef class HillClimber:
    def __cinit__(self, ArcScorer arcs not None):
        self.arcs = arcs
        self.parts = SecondOrderScorer(arcs.features, arcs.settings.arcs)
        self.tree = Tree()
        self.reach = arcs.settings.reach
        self.single_root = arcs.settings.single_root

    cdef int climb(self, int64_t* heads, const int64_t* fixed_heads, bint projective) except -1 nogil:
        """Improve `heads`, [node_count], in place by local moves that keep `fixed_heads` (NULL if there are none).

        If `projective`, no move adds a crossing. For a new sentence, call `parts.clear_cache` first.
        """
        cdef int node_count = self.arcs.node_count
        cdef int remaining_visits = MAX_PASSES * node_count
        cdef int unchanged_count = 0  # consecutive words
        cdef int word = 0
        cdef bint moved
        self.tree.load(heads, node_count)
        self.fixed_heads = fixed_heads
        self.projective = projective
        start_phase(&self.tree.budget, get_climbing_allowance(node_count))
        while unchanged_count < node_count - 1 and remaining_visits and not is_exhausted(&self.tree.budget):
            word = word + 1 if word + 1 < node_count else 1
            moved = self.improve_head(word)
            moved |= self.swap_with_head(word)
            unchanged_count = 0 if moved else unchanged_count + 1
            remaining_visits -= 1
            poll_interrupt(&self.operation_count, 100 * node_count)
        for word in range(1, node_count):
            heads[word] = self.tree.heads[word]
        return 0

    cdef float move(self, int word, int head) except? -1 nogil:
        """Attach `word` to `head`, and return the change in the total score. The result need not be a tree."""
        cdef int old_head = self.tree.heads[word]
        cdef float score_delta = self.arcs.scores[word, head] - self.arcs.scores[word, old_head]
        score_delta -= self.parts.score_family(self.tree, old_head) + self.parts.score_family(self.tree, head)
        score_delta -= (
            self.parts.score_family(self.tree, word) + self.parts.score_arc_pairs(self.tree, old_head, word, True)
        )
        self.tree.move(word, head)
        score_delta += self.parts.score_family(self.tree, old_head) + self.parts.score_family(self.tree, head)
        score_delta += (
            self.parts.score_family(self.tree, word) + self.parts.score_arc_pairs(self.tree, head, word, True)
        )
        return score_delta

    cdef bint is_candidate_move(self, int word, int head) noexcept nogil:
        """Return whether `word` may move, and the arc from the new `head` scores within the move margin."""
        cdef int old_head = self.tree.heads[word]
        if head == old_head or (self.fixed_heads and self.fixed_heads[word] >= 0):
            return False
        return self.arcs.scores[word, head] > self.arcs.scores[word, old_head] - self.reach

    cdef bint satisfies_projectivity(self, int word, int head) noexcept nogil:
        return not self.projective or not self.tree.has_crossing(head, word)

    cdef int improve_head(self, int word) except -1 nogil:
        """Move `word` to the candidate head that raises the score most, and return whether it moved."""
        cdef int old_head = self.tree.heads[word]
        cdef int best_head = old_head
        cdef float best_delta = MIN_SCORE_DELTA
        cdef int rank, head
        cdef float score_delta
        for rank in range(self.arcs.candidate_counts[word]):
            head = self.arcs.candidates[word, rank]
            if (
                self.is_candidate_move(word, head)
                and (head or not self.single_root)
                and not self.tree.is_in_subtree(head, word)
            ):
                score_delta = self.compute_move_delta(word, head)
                if score_delta > best_delta and self.satisfies_projectivity(word, head):
                    best_head = head
                    best_delta = score_delta
        if best_head != old_head:
            self.tree.move(word, best_head)
        return best_head != old_head

    cdef int swap_with_head(self, int word) except -1 nogil:
        """Reverse the arc into `word` if that raises the score, and return whether it did.

        `word` attaches to its grandparent and its old head to `word`. The old head's other children may move too.
        """
        cdef int head = self.tree.heads[word]
        cdef int count = 0
        cdef int child, next_child
        cdef int[MAX_MOVED_CHILDREN] moved_children
        cdef float score_delta, child_delta
        if head == 0:
            return False
        cdef int grandparent = self.tree.heads[head]
        if self.fixed_heads and (self.fixed_heads[word] >= 0 or self.fixed_heads[head] >= 0):
            return False
        if (
            self.arcs.scores[word, grandparent] + self.arcs.scores[head, word]
            < self.arcs.scores[word, head] + self.arcs.scores[head, grandparent] - self.reach
        ):
            return False
        score_delta = self.move(word, grandparent)
        score_delta += self.move(head, word)
        child = self.tree.first_child[head]
        while child and count < MAX_MOVED_CHILDREN and not is_exhausted(&self.tree.budget):
            next_child = self.tree.next_sibling[child]
            if self.is_candidate_move(child, word):
                child_delta = self.move(child, word)
                if child_delta > 0:
                    score_delta += child_delta
                    moved_children[count] = child
                    count += 1
                else:
                    self.tree.move(child, head)
            child = next_child
        cdef bint accept = (
            score_delta > MIN_SCORE_DELTA
            and self.satisfies_projectivity(word, grandparent)
            and self.satisfies_projectivity(head, word)
        )
        for child in range(count):
            accept = accept and self.satisfies_projectivity(moved_children[child], word)
        if not accept:
            for child in range(count):
                self.tree.move(moved_children[child], head)
            self.tree.move(head, grandparent)
            self.tree.move(word, head)
        return accept

    cdef float compute_move_delta(self, int word, int head) except? -1 nogil:
        """Return the score delta of attaching `word` to `head`, leaving the tree unchanged."""
        cdef int old_head = self.tree.heads[word]
        cdef float score_delta = self.move(word, head)
        self.tree.move(word, old_head)
        return score_delta


cdef int score_moves(ArcScorer arcs, HillClimber climber, int word, int current_head, float* out) except -1 nogil:
    """Fill `out`, [node_count], with the score of each head of `word` minus that of `current_head`.

    Pruned arcs keep their pruner scores. The second-order delta has weight 1/2, since it favours the current heads, to
    which all the other words have been fitted. It is omitted if `climber` is None or the budget is exhausted.
    """
    cdef int head
    cdef float score
    cdef bint with_second_order = climber is not None and not is_exhausted(&climber.tree.budget)
    arcs.restore_arc(current_head, word)
    for head in range(arcs.node_count):
        score = arcs.scores[word, head]
        if not is_pruned(score):
            score -= arcs.scores[word, current_head]
            if with_second_order and head != current_head:
                score = (score + climber.compute_move_delta(word, head)) / 2
        out[head] = score
    return poll_interrupt(&arcs.operation_count, 100 * arcs.node_count)
