"""Batch execution of a kernel: argument validation, distribution over threads, and raising the first failure."""
from mst_fast import _error_messages, _thread_pool
from mst_fast._errors import TooLargeError

cimport cython
cimport numpy as cnp

from mst_fast._kernels.bindings.batch cimport (
    POSITIONS, open_batch, read_lengths, require_same_layout, view_as_cube, view_as_matrix,
)
from mst_fast._kernels.core.problem cimport BAD_SCORE, BAD_SIBLING, PRECISION_LOSS, SOLVED, Array3D

cnp.import_array()

# Costs are approximate nanoseconds.
cdef enum:
    MIN_NOGIL_COST = 3_000
    MIN_THREAD_COST = 150_000
    CHUNKS_PER_WORKER = 16


@cython.no_gc
cdef class Job:
    """One call of an entry point, which opens the job, makes its scores readable, sets its outputs and runs it."""

    cdef int solve(self, Workspace kernel, Py_ssize_t index, Problem* problem) except -1 nogil:
        """Run `kernel` on sentence `index`, write its outputs, and return a Status."""
        with gil:
            raise NotImplementedError

    cdef double estimate_cost(self, double node_count) noexcept nogil:
        return 20 + node_count * (4 + node_count / 8)

    cdef object get_scores(self, Py_ssize_t index):
        node_count = get_node_count(self, index)
        return self.scores[index][:node_count, :node_count]

    cdef object make_error(self, Py_ssize_t index, int status):
        """Return the exception for the failure `status` of sentence `index`."""
        scores = self.get_scores(index)
        if status == BAD_SCORE:
            return _error_messages.make_invalid_score_error(
                index, scores, self.scores.get_source_array(index), self.nan_forbids
            )
        if status == BAD_SIBLING:
            node_count = len(scores)
            siblings = self.siblings[index][:node_count, :node_count, :node_count]
            return _error_messages.make_invalid_sibling_error(
                index, siblings, self.siblings.get_source_array(index), self.single_root
            )
        if status == PRECISION_LOSS:
            return _error_messages.make_precision_loss_error(index, scores)
        known = None if self.known is None else self.known[index][:len(scores)]
        return _error_messages.make_no_tree_error(
            index, scores, known, self.single_root, self.algorithm.projective, self.siblings is not None
        )

    cdef int open(
        self, Algorithm algorithm, scores, int rank, lengths, bint single_root, known, workers
    ) except -1:
        """Validate and store the arguments that all entry points share. The scores are not converted yet."""
        cdef Py_ssize_t index, word_count
        self.algorithm = algorithm
        self.single_root = single_root
        self.workers = 1 if type(workers) is int and workers == 1 else _thread_pool.count(workers)
        self.scores = open_batch(scores, rank, "scores")
        if lengths is not None:
            self.lengths_array = read_lengths(lengths, self.scores)
            self.lengths = <const int64_t*>cnp.PyArray_DATA(<cnp.ndarray>self.lengths_array)
        for index in range(self.scores.count):
            word_count = get_node_count(self, index) - 1
            if word_count > algorithm.max_words:
                raise TooLargeError(f"sentence {index}: {algorithm.format_size_error(word_count)}")
        if known is not None:
            self.read_known_heads(known)
        return 0

    cdef int read_known_heads(self, object known) except -1:
        cdef Py_ssize_t index, word, node_count
        cdef const int64_t* heads
        self.known = open_batch(known, 1, "known_heads")
        require_same_layout(self.known, self.scores)
        self.known.make_readable(POSITIONS)
        for index in range(self.scores.count):
            heads = <const int64_t*>get_view(self.known, index).data
            node_count = get_node_count(self, index)
            for word in range(1, node_count):
                if not -1 <= heads[word] < node_count:
                    raise ValueError(
                        f"sentence {index}: known_heads[{word}] is {heads[word]}, outside -1..{node_count - 1}"
                    )
        return 0

    cdef int read_siblings(self, object siblings, ContentType content) except -1:
        """Validate `siblings` and convert it to `content`, unless it is None."""
        cdef Py_ssize_t index
        cdef View view
        if siblings is None:
            return 0
        if not self.algorithm.projective:
            raise ValueError("siblings needs projective=True: over all trees, sibling scores are NP-hard")
        self.siblings = open_batch(siblings, 3, "siblings")
        require_same_layout(self.siblings, self.scores)
        for index in range(self.scores.count):
            view = get_view(self.siblings, index)
            if view.depth != view.node_count:
                shape = (view.node_count, view.node_count, view.depth)
                raise ValueError(f"sentence {index}: siblings must have shape (n+1, n+1, n+1); got {shape}")
        return self.siblings.make_readable(content)

    cdef int record_statuses(self, object statuses) except -1:
        """Make `run` write each sentence's Status to the int8 array `statuses` instead of raising, unless it is None.

        The outputs of a failed sentence are undefined. The caller keeps the array alive.
        """
        if statuses is None:
            return 0
        if not (
            cnp.PyArray_Check(statuses)
            and cnp.PyArray_ISCARRAY(statuses)
            and cnp.PyArray_TYPE(statuses) == cnp.NPY_INT8
            and cnp.PyArray_SIZE(statuses) == self.scores.count
        ):
            raise ValueError(f"statuses must be a contiguous int8 array with {self.scores.count} elements")
        self.statuses = <int8_t*>cnp.PyArray_DATA(statuses)
        return 0

    cdef int run(self) except -1:
        """Solve all sentences, on as many of `workers` threads as the estimated cost justifies."""
        cdef Py_ssize_t workers = min(self.workers, self.scores.count)
        cdef Py_ssize_t index
        cdef double total = 0
        if workers > 1:
            for index in range(self.scores.count):
                total += self.estimate_cost(get_node_count(self, index))
            workers = <Py_ssize_t>min(<double>workers, total / MIN_THREAD_COST)
        if workers <= 1:
            return self.run_range(0, self.scores.count)
        chunks = self.split_into_chunks(max(total / (workers * CHUNKS_PER_WORKER), MIN_THREAD_COST / 4))
        _thread_pool.run_in_order(self.run_chunk, chunks, workers)
        return 0

    cdef list split_into_chunks(self, double min_cost):
        """Return consecutive (start, stop) ranges of sentences. Each but the last costs at least `min_cost`."""
        cdef list ranges = []
        cdef Py_ssize_t start = 0
        cdef Py_ssize_t index
        cdef double chunk_cost = 0
        for index in range(self.scores.count):
            chunk_cost += self.estimate_cost(get_node_count(self, index))
            if chunk_cost >= min_cost or index == self.scores.count - 1:
                ranges.append((start, index + 1))
                start = index + 1
                chunk_cost = 0
        return ranges

    def run_chunk(self, chunk):
        self.run_range(chunk[0], chunk[1])

    cdef int run_range(self, Py_ssize_t start, Py_ssize_t stop) except -1:
        """Solve the sentences in range(`start`, `stop`) with a pooled kernel, and raise the first failure."""
        cdef Workspace kernel = self.algorithm.pool.borrow()
        cdef Py_ssize_t max_node_count = 0
        cdef Py_ssize_t index
        cdef int status
        for index in range(start, stop):
            max_node_count = max(max_node_count, get_node_count(self, index))
        index = start
        if (stop - start) * self.estimate_cost(max_node_count) < MIN_NOGIL_COST:
            status = self.solve_range(kernel, &index, stop)
        else:
            with nogil:
                status = self.solve_range(kernel, &index, stop)
        self.algorithm.pool.release_workspace(kernel)  # skipped after an exception, which may leave it inconsistent
        if status != SOLVED:
            error = self.make_error(index, status)
            error.status = status  # distinguishes a failed sentence from an invalid argument
            raise error
        return 0

    cdef int solve_range(self, Workspace kernel, Py_ssize_t* index, Py_ssize_t stop) except -1 nogil:
        """Solve sentences and advance `index`, until `stop` or the first unrecorded failure. Return a Status."""
        cdef Problem problem
        cdef Array3D siblings
        cdef int status
        problem.known = NULL
        problem.siblings = NULL
        problem.single_root = self.single_root
        problem.is_compressed = False
        while index[0] < stop:
            problem.scores = view_as_matrix(get_view(self.scores, index[0]), get_node_count(self, index[0]))
            problem.scores.nan_forbids = self.nan_forbids
            if self.known is not None:
                problem.known = <const int64_t*>get_view(self.known, index[0]).data
            if self.siblings is not None:
                siblings = view_as_cube(get_view(self.siblings, index[0]))
                problem.siblings = &siblings
            status = self.solve(kernel, index[0], &problem)
            if self.statuses:
                self.statuses[index[0]] = status
            elif status != SOLVED:
                return status
            index[0] += 1
        return SOLVED
