"""Single-best, k-best and factored MIRA (McDonald et al., 2005). Each adds margin constraints for one sentence."""
import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from mst_fast._kernels.core.problem cimport SOLVED, Problem
from mst_fast._kernels.core.random cimport random_bits
from mst_fast._kernels.features.attributes cimport ATTRIBUTES, FEATS, LEMMA, SUFFIX, WORD, XPOS
from mst_fast._kernels.linear.mira cimport Mira
from mst_fast._kernels.parser.mutable_tree cimport MAX_POSITIONS, Tree
from mst_fast._kernels.parser.parser cimport ParserKernel
from mst_fast._kernels.parser.compiled_model cimport Settings
from mst_fast._kernels.parser.tree_features cimport FULL
from mst_fast._kernels.kbest.camerini cimport Camerini
from mst_fast._kernels.kbest.eisner_kbest cimport ProjectiveKBestDecoder
from mst_fast._kernels.kbest.candidate_heap cimport KBestDecoder


cdef enum Learner:
    SINGLE_BEST, K_BEST, FACTORED

cdef enum:
    HILDRETH_PASSES = 10
    FACTORED_ITERATIONS = 10

LEARNERS = {"single-best": SINGLE_BEST, "k-best": K_BEST, "factored": FACTORED}
cdef double TOLERANCE = 0.01  # of a margin


@cython.final
cdef class ParserTrainerKernel(ParserKernel):
    cdef Mira arc_mira
    cdef Mira label_mira
    cdef Learner learner
    cdef int k  # trees for the k-best learner
    cdef KBestDecoder ranking
    cdef double arc_margin  # for each wrong head
    cdef double cost  # subtracted from gold arc scores, for cost-augmented decoding
    cdef double blur  # the feature dropout probability, for each group of a word's attributes
    cdef uint64_t random_state
    cdef uint32_t[:, ::1] masked_words
    cdef int64_t[MAX_POSITIONS] gold
    cdef Tree gold_tree

    def __init__(
        self, Settings settings not None, *, Mira arc_mira not None, Mira label_mira not None,
        learner, int k, uint64_t seed, double cost=0, double blur=0,
    ):
        """Train the weights of `arc_mira` and `label_mira`, which `settings` must hold.

        `learner` is a key of LEARNERS, `cost` is a fraction of the margin, and `blur` is the feature dropout
        probability.
        """
        ParserKernel.__init__(self, settings)
        self.arc_mira = arc_mira
        self.label_mira = label_mira
        self.learner = LEARNERS[learner]
        self.k = k
        self.ranking = ProjectiveKBestDecoder() if settings.projective else Camerini()
        # At second order the arcs alone must still rank the gold tree first, so that hill climbing starts near it.
        self.arc_margin = 1 if self.climber is None else 0.5
        self.cost = cost * self.arc_margin
        self.blur = blur
        self.random_state = seed
        self.masked_words = np.empty((MAX_POSITIONS, ATTRIBUTES), np.uint32)
        self.gold_tree = Tree()

    def learn(
        self, const uint32_t[:, ::1] words, const int[::1] starts, const int[::1] heads, const int[::1] labels,
        const int64_t[::1] sentences,
    ):
        """Take one training step for each index in `sentences`. Those sentences must not be empty."""
        cdef Py_ssize_t index
        cdef int first, count
        with nogil:
            for index in range(sentences.shape[0]):
                first = starts[sentences[index]]
                count = starts[sentences[index] + 1] - first
                self.apply_feature_dropout(&words[first, 0], min(count, <int>MAX_POSITIONS))
                self.load(&self.masked_words[0, 0], &heads[first], count)
                self.update_arc_weights()
                self.labeler.learn(self.label_mira, self.gold, &labels[first])

    cdef void apply_feature_dropout(self, const uint32_t* words, int count) noexcept nogil:
        """Copy `words` to `masked_words` with random attributes zeroed, so that the model does not rely on them."""
        cdef int word
        memcpy(&self.masked_words[0, 0], words, count * ATTRIBUTES * sizeof(uint32_t))
        for word in range(count):
            if self.sample_dropout():
                self.masked_words[word, <int>WORD] = self.masked_words[word, <int>LEMMA] = 0
            if self.sample_dropout():
                self.masked_words[word, <int>XPOS] = self.masked_words[word, <int>FEATS] = 0
            if self.sample_dropout():
                self.masked_words[word, <int>SUFFIX] = 0

    cdef inline bint sample_dropout(self) noexcept nogil:
        return random_bits(&self.random_state) >> 48 < self.blur * 65536

    cdef int update_arc_weights(self) except -1 nogil:
        """Take one MIRA step on the arc and second-order weights for the loaded sentence."""
        cdef int word
        cdef bint projective
        # Where gold heads are missing, use the model's best tree that has the annotated ones.
        if self.fixed_head_count < self.node_count - 1:
            self.search(self.gold)
        for word in range(1, self.node_count):
            if self.fixed_heads[word] >= 0:
                self.gold[word] = self.fixed_heads[word]
                self.arcs.scores[word, self.fixed_heads[word]] -= self.cost

        if self.learner == SINGLE_BEST or self.climber is not None:
            projective = self.decode(False, self.heads)
            if self.learner == SINGLE_BEST:
                self.add_tree_constraint(self.heads)
            if self.climber is not None:
                self.add_second_order_constraint(projective)
        if self.learner == K_BEST:
            self.add_k_best_constraints()
        self.arc_mira.solve(HILDRETH_PASSES, TOLERANCE)
        if self.learner == FACTORED:
            self.solve_factored_constraints()
        self.arc_mira.finish_step()
        return 0

    cdef int add_head_difference(self, int word, int gold_head, int predicted_head) except -1 nogil:
        """Add the features of the gold arc into `word` minus those of the predicted arc to the open constraint."""
        self.arcs.add_to_constraint(self.arc_mira, FULL, gold_head, word, 1)
        return self.arcs.add_to_constraint(self.arc_mira, FULL, predicted_head, word, -1)

    cdef int add_arc_difference(self, const int64_t* heads) except -1 nogil:
        """Add the gold arcs' features minus those of `heads` to the open constraint. Return the Hamming loss."""
        cdef int loss = 0
        cdef int word
        for word in range(1, self.node_count):
            if self.fixed_heads[word] >= 0 and heads[word] != self.fixed_heads[word]:
                loss += 1
        if loss:
            for word in range(1, self.node_count):
                if heads[word] != self.gold[word]:
                    self.add_head_difference(word, self.gold[word], heads[word])
        return loss

    cdef int add_tree_constraint(self, const int64_t* heads) except -1 nogil:
        """Require the gold tree to outscore `heads` by `arc_margin` per wrong head."""
        return self.arc_mira.require(self.add_arc_difference(heads) * self.arc_margin)

    cdef int add_second_order_constraint(self, bint projective) except -1 nogil:
        """Hill-climb from `heads`, and require the gold tree to outscore the result by its Hamming loss."""
        self.climber.climb(self.heads, NULL, projective)
        cdef int loss = self.add_arc_difference(self.heads)
        if loss:
            self.gold_tree.load(self.gold, self.node_count)
            self.climber.parts.add_difference(self.arc_mira, self.gold_tree, self.climber.tree)
        return self.arc_mira.require(loss)

    cdef int add_k_best_constraints(self) except -1 nogil:
        """Add a margin constraint for each of the `k` best trees."""
        cdef Problem problem = self.problem(False)
        cdef Py_ssize_t tree
        if self.ranking.rank(&problem, self.k) == SOLVED:
            for tree in range(self.ranking.trees.count):
                self.add_tree_constraint(self.ranking.trees.heads + tree * self.node_count)
        return 0

    cdef int solve_factored_constraints(self) except -1 nogil:
        """Update the weights so that each gold arc outscores every other arc into its word by the margin.

        Only violated constraints can bind, so each iteration rescores the arcs and adds each word's most violated one.
        """
        cdef int iteration, word
        cdef bint violated
        for iteration in range(<int>FACTORED_ITERATIONS):
            if iteration:
                self.arcs.score_candidates()
            violated = False
            for word in range(1, self.node_count):
                if self.fixed_heads[word] >= 0:
                    violated |= self.add_most_violated_constraint(word, self.fixed_heads[word])
            if not violated:
                break
            self.arc_mira.solve(HILDRETH_PASSES, TOLERANCE)
        return 0

    cdef int add_most_violated_constraint(self, int word, int gold) except -1 nogil:
        """Add the constraint that `gold` outscores the best other head of `word`, if violated. Return if it was."""
        cdef const float* row = &self.arcs.scores[word, 0]
        cdef int competitor = word
        cdef int head
        for head in range(self.node_count):
            if head != gold and row[head] > row[competitor]:
                competitor = head
        if not self.arcs.score(gold, word) - row[competitor] < self.arc_margin - 5 * TOLERANCE:
            return False
        self.add_head_difference(word, gold, competitor)
        self.arc_mira.require(self.arc_margin)
        return True
