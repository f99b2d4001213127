"""Pruner training. Each stage is a multinomial logistic regression over a word's heads, so its beam is in log-odds."""
cimport cython
from libc.math cimport fabs
from libc.stdint cimport int64_t, uint32_t

from mst_fast._kernels.linear.mira cimport Mira
from mst_fast._kernels.linear.softmax cimport apply_softmax
from mst_fast._kernels.parser.arc_scores cimport ArcScorer
from mst_fast._kernels.parser.compiled_model cimport Settings
from mst_fast._kernels.parser.tree_features cimport ROUGH, SCREEN, Stage

cdef float SCREEN_LEARNING_RATE = 0.4
cdef float ROUGH_LEARNING_RATE = 0.15
cdef float MIN_ERROR = 0.005  # a smaller gradient is skipped


cdef enum:
    HEAD_WINDOW = 600  # of nearest heads. Farther ones have the same distance features, and only slow long sentences.
    MAX_HEADS = HEAD_WINDOW + 2


@cython.final
cdef class PrunerTrainerKernel:
    cdef ArcScorer arcs
    cdef Mira mira
    cdef int[MAX_HEADS] heads  # the candidate heads of one word

    def __cinit__(self, Settings settings not None, Mira mira not None):
        """Train the weights of `mira`. `settings` provides the templates, and has no pruner yet."""
        self.arcs = ArcScorer(settings)
        self.mira = mira

    def learn(
        self, const uint32_t[:, ::1] words, const int[::1] starts, const int[::1] heads, const int64_t[::1] sentences
    ):
        """Take one AdaGrad step per stage for each index in `sentences`. Those sentences must not be empty."""
        cdef Py_ssize_t index
        cdef int first
        with nogil:
            for index in range(sentences.shape[0]):
                first = starts[sentences[index]]
                self.arcs.load(&words[first, 0], starts[sentences[index] + 1] - first)
                self.train_stage(SCREEN, SCREEN_LEARNING_RATE, &heads[first])
                self.train_stage(ROUGH, ROUGH_LEARNING_RATE, &heads[first])

    cdef int train_stage(self, Stage stage, float learning_rate, const int* heads) except -1 nogil:
        cdef int word
        for word in range(1, self.arcs.node_count):
            if heads[word - 1] >= 0:
                self.add_gradient(stage, word, heads[word - 1])
        return self.mira.apply_adagrad_step(learning_rate)

    cdef int list_heads(self, int word, int gold_head) noexcept nogil:
        """Fill `heads` with the root, the heads in the window and `gold_head`. Return their number."""
        cdef int first = max(min(word - HEAD_WINDOW // 2, self.arcs.node_count - HEAD_WINDOW), 1)
        cdef int stop = min(first + HEAD_WINDOW, self.arcs.node_count)
        cdef int count = 1
        cdef int head
        self.heads[0] = 0
        for head in range(first, stop):
            self.heads[count] = head
            count += head != word
        self.heads[count] = gold_head
        return count + (gold_head != 0 and not first <= gold_head < stop)

    cdef int add_gradient(self, Stage stage, int word, int gold_head) except -1 nogil:
        """Add the gradient of the log-probability of `gold_head` for `word` to the pending update."""
        cdef float[MAX_HEADS] probabilities
        cdef int count = self.list_heads(word, gold_head)
        cdef float error
        cdef int index
        self.arcs.score_heads(stage, self.mira.weights, word, self.heads, count)
        for index in range(count):
            probabilities[index] = self.arcs.scores[word, self.heads[index]]
        apply_softmax(probabilities, count)
        for index in range(count):
            error = (self.heads[index] == gold_head) - probabilities[index]
            if fabs(error) > MIN_ERROR:
                self.arcs.add_to_constraint(self.mira, stage, self.heads[index], word, error)
        return 0
