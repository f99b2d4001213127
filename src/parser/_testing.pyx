"""Test hooks that compare the parser's fast paths with reference computations of the same scores."""
import numpy as np

from libc.stdint cimport int64_t, uint32_t

from mst_fast._kernels.parser.arc_scores cimport ArcScorer
from mst_fast._kernels.parser.hill_climbing cimport HillClimber
from mst_fast._kernels.parser.mutable_tree cimport Tree
from mst_fast._kernels.parser.compiled_model cimport Settings
from mst_fast._kernels.parser.tree_features cimport SCREEN


def find_crossing_heads(const int64_t[::1] heads, int word):
    """Return the words whose arc to `word` would cross an arc of the tree `heads`, using the O(n) scan."""
    cdef unsigned char[::1] is_crossing = np.zeros(len(heads), np.uint8)
    cdef Tree tree = Tree()
    tree.load(&heads[0], len(heads))
    tree.mark_crossing_heads(word, &is_crossing[0])
    return np.flatnonzero(is_crossing).tolist()


cdef class ScoringProbe:
    """Expose the scores of one sentence under a second-order model."""
    cdef ArcScorer arcs
    cdef HillClimber climber

    def __cinit__(self, Settings settings not None, const uint32_t[:, ::1] words):
        self.arcs = ArcScorer(settings)
        self.climber = HillClimber(self.arcs)
        self.arcs.load(&words[0, 0], words.shape[0])

    def compute_first_stage_scores(self):
        """Return the first-stage pruner's scores, [dependent - 1, head], from its specialized loop."""
        cdef float[:, ::1] scores = np.empty((self.arcs.node_count - 1, self.arcs.node_count), np.float32)
        cdef int word
        for word in range(1, self.arcs.node_count):
            self.arcs.features.screen(word, self.arcs.settings.pruner, &scores[word - 1, 0])
        return np.asarray(scores)

    def compute_queued_first_stage_scores(self):
        """Return the first-stage pruner's scores, [dependent - 1, head], through the slot queue as in training."""
        cdef int[::1] heads
        for dependent in range(1, self.arcs.node_count):
            heads = np.delete(np.arange(self.arcs.node_count, dtype="i"), dependent)
            self.arcs.scores[dependent, dependent] = -np.inf
            self.arcs.score_heads(SCREEN, self.arcs.settings.pruner, dependent, &heads[0], len(heads))
        return np.array(self.arcs.scores[1:self.arcs.node_count, :self.arcs.node_count])

    def tree_score(self, const int64_t[::1] heads):
        """Score the tree `heads` with an empty cache, counting every arc, family and arc pair once."""
        cdef double total = 0
        cdef int word
        self.climber.tree.load(&heads[0], self.arcs.node_count)
        for word in range(self.arcs.node_count):
            self.climber.parts.clear_cache()
            total += self.climber.parts.score_family(self.climber.tree, word)
            if word:
                total += self.arcs.score(heads[word], word)
                total += self.climber.parts.score_arc_pairs(self.climber.tree, heads[word], word, False)
        return total

    def gains(self, const int64_t[::1] heads, moves):
        """Apply the (word, head) `moves` to the tree `heads` in order, and return each incremental score delta."""
        self.arcs.score_all_arcs()
        self.climber.parts.clear_cache()
        self.climber.tree.load(&heads[0], self.arcs.node_count)
        return [self.climber.move(word, head) for word, head in moves]
