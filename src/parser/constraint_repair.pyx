"""Repair label-constraint violations greedily, applying the head or label change with the highest log-odds."""
cimport cython
from libc.math cimport INFINITY

from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.parser.arc_scores cimport log_odds
from mst_fast._kernels.parser.budget cimport get_repair_allowance, is_exhausted, start_phase
from mst_fast._kernels.parser.hill_climbing cimport score_moves


cdef enum:
    MAX_PASSES = 8
    NEARBY_DISTANCE = 2


@cython.final
cdef class ConstraintRepairer:
    def __cinit__(self, ArcScorer arcs not None, HillClimber climber, Labeler labeler not None):
        self.arcs = arcs
        self.climber = climber
        self.labeler = labeler
        self.constraints = LabelConstraints(labeler, arcs.settings)
        self.tree = labeler.tree

    cdef int repair_constraints(self, const int* fixed_heads, const int* fixed_labels) except -1 nogil:
        """Repair the labeler's tree and labels in place, except for the fixed heads and labels."""
        self.fixed_heads = fixed_heads
        self.fixed_labels = fixed_labels
        if self.climber is not None:
            # Cache hits cost less, and must not depend on whether confidences were scored.
            self.climber.parts.clear_cache()
        if not self.repair_with_any_head():
            self.repair_with_nearby_heads()
            self.repair_with_any_head()  # for the few remaining violations
        return 0

    cdef int repair_with_any_head(self) except -1 nogil:
        """Repair words in left-to-right passes, and return whether that finished within a new allowance."""
        cdef bint has_changed
        cdef int word, _
        self.max_distance = self.tree.node_count
        start_phase(&self.tree.budget, get_repair_allowance(self.tree.node_count))
        for _ in range(<int>MAX_PASSES):
            has_changed = False
            for word in range(1, self.tree.node_count):
                has_changed |= self.repair_word(word)
                if is_exhausted(&self.tree.budget):
                    return False
            if not has_changed:
                break
        return True

    cdef int repair_with_nearby_heads(self) except -1 nogil:
        """Repair words top-down, trying only heads within NEARBY_DISTANCE, in O(n) per repair.

        Heads are repaired before their children, which may have no legal label until then.
        """
        cdef bint has_changed
        cdef int index, _
        self.max_distance = NEARBY_DISTANCE
        for _ in range(<int>MAX_PASSES):
            has_changed = False
            self.tree.list_breadth_first(self.order)
            for index in range(1, self.tree.node_count):
                has_changed |= self.repair_word(self.order[index])
            if not has_changed:
                break
        return 0

    cdef int repair_word(self, int word) except -1 nogil:
        """Repair the violations of `word`, and return whether anything changed.

        Each iteration either repairs `word` or removes one of its conflicts with another word.
        """
        cdef bint has_changed = False
        cdef Repair best
        while self.constraints.has_violation(word) and self.find_repair(word, &best):
            self.tree.move(best.word, best.head)
            self.labeler.labels[best.word] = best.label
            has_changed = True
        return has_changed

    cdef int find_repair(self, int word, Repair* best) except -1 nogil:
        """Write the best repair for `word` to `best`, and return whether one exists.

        Repairs that may cause violations at other words, for a later pass to repair, are tried last.
        """
        cdef int conflicting_word = self.constraints.find_conflicting_word(word)
        best[0] = Repair(0, 0, 0, -INFINITY)
        if not self.constraints.violates_crossing(word):  # a crossing violation calls for a new head
            self.try_labels(word, 0, True, best)
        self.try_moves(word, False, best)
        if conflicting_word:
            self.try_labels(conflicting_word, 0, True, best)
            self.try_moves(conflicting_word, False, best)
        if not best.word:
            self.try_labels(word, 0, True, best)
        if not best.word and not self.arcs.settings.projective:
            self.try_moves(word, True, best)
        if not best.word:
            self.try_labels(word, 0, False, best)
        poll_interrupt(&self.operation_count, 1000 * self.tree.node_count)
        return best.word != 0

    cdef int try_moves(self, int word, bint may_cross, Repair* best) except -1 nogil:
        """Update `best` with the best new head for `word`, unless its head is fixed."""
        cdef int current_head = self.tree.heads[word]
        cdef int head
        cdef float change_log_odds
        if self.fixed_heads[word - 1] >= 0:
            return 0
        score_moves(self.arcs, self.climber, word, current_head, self.head_scores)
        self.tree.mark_crossing_heads(word, self.is_crossing)
        for head in range(max(1, word - self.max_distance), min(self.tree.node_count, word + self.max_distance + 1)):
            if head == word or head == current_head or (self.is_crossing[head] and not may_cross):
                continue
            change_log_odds = log_odds(
                self.head_scores[head], self.arcs.settings.temperature, self.arcs.settings.pruner_temperature
            )
            if change_log_odds > best.change_log_odds and not self.tree.is_in_subtree(head, word):
                self.tree.move(word, head)
                self.try_labels(word, change_log_odds, True, best)
                self.tree.move(word, current_head)
        return 0

    cdef void try_labels(self, int word, float change_log_odds, bint check_children, Repair* best) noexcept nogil:
        """Update `best` with the best legal label of `word` under its current head, which has `change_log_odds`."""
        cdef int label = self.fixed_labels[word - 1]
        self.constraints.compute_legal_labels(word, check_children)
        if label >= 0 and not self.constraints.is_legal[label]:
            return
        self.labeler.score(word)
        if label < 0:
            label = self.labeler.best(self.constraints.is_legal, -1)
        if label >= 0:
            change_log_odds += self.labeler.log_odds(label, self.labeler.best(self.labeler.get_allowed_mask(word), -1))
            if change_log_odds > best.change_log_odds:
                best[0] = Repair(word, self.tree.heads[word], label, change_log_odds)
