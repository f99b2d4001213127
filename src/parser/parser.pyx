"""The parsing pipeline: arc scoring, decoding, second-order hill climbing, labeling and constraint repair."""
from mst_fast._kernels.core.problem cimport SOLVED, make_problem
from mst_fast._kernels.precision.decoder_base cimport find_best_tree
from mst_fast._kernels.parser.arc_scores cimport AVOIDED_SCORE
from mst_fast._kernels.parser.budget cimport get_rescoring_allowance, start_phase
from mst_fast._kernels.parser.hill_climbing cimport score_moves
from mst_fast._kernels.parser.mutable_tree cimport Tree
from mst_fast._kernels.simd.matrix cimport Matrix
from mst_fast._kernels.tarjan cimport Tarjan


cdef class ParserKernel:
    """The parser's workspace for one thread. Threads may share `settings`."""

    def __init__(self, Settings settings not None):
        self.settings = settings
        self.arcs = ArcScorer(settings)
        self.climber = HillClimber(self.arcs) if settings.order == 2 else None
        self.labeler = Labeler(self.arcs.features, settings, Tree() if self.climber is None else self.climber.tree)
        self.repairer = ConstraintRepairer(self.arcs, self.climber, self.labeler)
        self.decoder = settings.search_type()
        self.tarjan = Tarjan()

    cdef int load(self, const uint32_t* words, const int* fixed_heads, int count) except -1 nogil:
        """Load a sentence of `count` words and score its arcs. `fixed_heads` is acyclic, and -1 where not fixed."""
        cdef int word
        if count >= MAX_POSITIONS:
            with gil:
                raise ValueError("the sentence is too long for the parser")
        self.node_count = count + 1
        self.fixed_head_count = self.fixed_root_count = 0
        self.arcs.load(words, count)
        self.arcs.score_candidates()
        for word in range(1, self.node_count):
            self.fixed_heads[word] = fixed_heads[word - 1]
            if fixed_heads[word - 1] >= 0:
                self.arcs.restore_arc(fixed_heads[word - 1], word)
                self.fixed_head_count += 1
                self.fixed_root_count += fixed_heads[word - 1] == 0
        if self.climber is not None:
            self.climber.parts.clear_cache()
        return 0

    cdef Problem problem(self, bint use_fixed_heads) noexcept nogil:
        """Return the first-order decoding problem of the loaded sentence."""
        cdef Py_ssize_t row_stride = self.arcs.scores.shape[1] * sizeof(float)
        cdef Matrix scores = Matrix(
            <const char*>&self.arcs.scores[0, 0], self.node_count, self.node_count, row_stride, sizeof(float),
            False, False
        )
        cdef Problem problem = make_problem(scores, self.settings.single_root)
        if use_fixed_heads and self.fixed_head_count:
            problem.known = self.fixed_heads
            problem.single_root &= self.fixed_root_count < 2
        return problem

    cdef int decode(self, bint use_fixed_heads, int64_t* heads) except -1 nogil:
        """Write the best first-order tree to `heads`, and return whether a projective decoder produced it.

        Fixed heads may allow no projective tree, in which case Tarjan's algorithm is used.
        """
        cdef Problem problem = self.problem(use_fixed_heads)
        cdef bint is_solved = find_best_tree(self.decoder, &problem, heads) == SOLVED
        cdef int word
        if is_solved and self.settings.projective:
            for word in range(1, self.node_count):
                is_solved &= self.arcs.scores[word, heads[word]] != <int>AVOIDED_SCORE
        if is_solved:
            return self.settings.projective
        if find_best_tree(self.tarjan, &problem, heads) != SOLVED:
            with gil:
                raise ValueError("the model gives scores that are not numbers")
        return False

    cdef int search(self, int64_t* heads) except -1 nogil:
        """Write to `heads` the best tree found with the fixed heads: decode, then hill-climb at second order."""
        cdef bint projective = self.decode(True, heads)
        if self.climber is not None:
            self.climber.climb(heads, self.problem(True).known, projective)
        return 0

    cdef void penalize_root_arcs(self, const int* labels) noexcept nogil:
        """Set AVOIDED_SCORE on the root arc of each word without a fixed head that must not attach to the root.

        That is a word whose fixed label in `labels` forbids it, or any word if the single root is already fixed.
        """
        cdef bint root_is_full = self.settings.single_root and self.fixed_root_count
        cdef bint label_forbids_root
        cdef int word, label
        for word in range(1, self.node_count):
            label = labels[word - 1]
            label_forbids_root = (
                label >= self.labeler.allowed.shape[1] or (label >= 0 and not self.labeler.allowed[1, label])
            )
            if self.fixed_heads[word] < 0 and (root_is_full or label_forbids_root):
                self.arcs.scores[word, 0] = <int>AVOIDED_SCORE

    @property
    def operation_count(self):
        """The budget units spent so far, on all sentences together."""
        return self.labeler.tree.budget.spent

    def parse(
        self, const uint32_t[:, ::1] words, const int[::1] starts, const int[:, ::1] fixed, int[:, ::1] trees,
        float[::1] scores,
    ):
        """Parse the sentences that `starts` delimits in `words`, and fill `trees`, [heads or labels, word].

        `fixed` has the same shape, with -1 where a head or label is not fixed. `scores`, unless None, receives each
        sentence's [dependent, head] matrix in order: every arc's score relative to the arc that the search chose.
        """
        cdef float* matrix = &scores[0] if scores is not None and len(scores) else NULL
        cdef int sentence, first, count, word
        with nogil:
            for sentence in range(starts.shape[0] - 1):
                first = starts[sentence]
                count = starts[sentence + 1] - first
                if count:
                    self.load(&words[first, 0], &fixed[0, first], count)
                    self.penalize_root_arcs(&fixed[1, first])
                    self.search(self.heads)
                    self.labeler.label(self.heads, &fixed[1, first])
                    start_phase(&self.labeler.tree.budget, get_rescoring_allowance(self.node_count))
                    for word in range(1, self.node_count if matrix else 0):
                        score_moves(self.arcs, self.climber, word, self.heads[word], matrix + word * self.node_count)
                    if self.repairer.constraints.count_violations():
                        self.repairer.repair_constraints(&fixed[0, first], &fixed[1, first])
                    self.labeler.store_tree(&trees[0, first], &trees[1, first])
                if matrix:
                    matrix += (count + 1) * (count + 1)

    def repair_constraints(
        self, const uint32_t[:, ::1] words, const int[::1] starts, const int[:, ::1] fixed, int[:, ::1] trees
    ):
        """Run only the constraint repair of `parse`, in place, on `trees` that were modified after parsing."""
        cdef int sentence, first, count
        with nogil:
            for sentence in range(starts.shape[0] - 1):
                first = starts[sentence]
                count = starts[sentence + 1] - first
                if not count:
                    continue
                self.labeler.load_tree(&trees[0, first], &trees[1, first], count)
                if self.repairer.constraints.count_violations():
                    self.load(&words[first, 0], &fixed[0, first], count)
                    self.repairer.repair_constraints(&fixed[0, first], &fixed[1, first])
                    self.labeler.store_tree(&trees[0, first], &trees[1, first])
