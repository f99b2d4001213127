"""The entry points that return one best tree per sentence."""
from functools import partial

import numpy as np

from mst_fast._errors import TooLargeError

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from mst_fast._kernels.decoding.labeled cimport LabeledDecoder
from mst_fast._kernels.decoding.projective cimport Projective
from mst_fast._kernels.decoding.second_order_eisner cimport SiblingEisner
from mst_fast._kernels.bindings.algorithm cimport Algorithm
from mst_fast._kernels.bindings.batch cimport (
    SCORES, SINGLE, Batch, allocate_batch, get_view, view_as_cube, view_as_matrix,
)
from mst_fast._kernels.bindings.batch_executor cimport Job, prepare_output_row
from mst_fast._kernels.core.limits cimport (
    MAX_LABELS_DECODED, MAX_WORDS_CUBIC, MAX_WORDS_QUADRATIC, MAX_WORDS_WITH_SIBLINGS,
)
from mst_fast._kernels.core.problem cimport Array3D, Problem
from mst_fast._kernels.core.workspace cimport Workspace
from mst_fast._kernels.decoders cimport ChuLiuEdmonds, Eisner
from mst_fast._kernels.precision.decoder_base cimport Search, find_best_tree
from mst_fast._kernels.precision.exact_sum cimport compute_tree_score
from mst_fast._kernels.simd.matrix cimport Matrix
from mst_fast._kernels.tarjan cimport Tarjan

cnp.import_array()

cdef Algorithm NON_PROJECTIVE = Algorithm(Tarjan, "Tarjan's algorithm", MAX_WORDS_QUADRATIC)
cdef Algorithm PROJECTIVE = Algorithm(Projective, "Eisner's algorithm", MAX_WORDS_CUBIC, projective=True)
cdef Algorithm UNPRUNED_EISNER = Algorithm(Eisner, "Eisner's algorithm", MAX_WORDS_CUBIC, projective=True)
cdef Algorithm SIBLINGS = Algorithm(SiblingEisner, "eisner_siblings", MAX_WORDS_WITH_SIBLINGS, projective=True)
cdef Algorithm LABELED = Algorithm(partial(LabeledDecoder, Tarjan), "decode_labeled", MAX_WORDS_CUBIC)
cdef Algorithm LABELED_PROJECTIVE = Algorithm(
    partial(LabeledDecoder, Projective), "decode_labeled", MAX_WORDS_CUBIC, projective=True
)

TARJAN = NON_PROJECTIVE
EISNER = UNPRUNED_EISNER
CHU_LIU_EDMONDS = Algorithm(ChuLiuEdmonds, "Chu-Liu-Edmonds", MAX_WORDS_CUBIC)


@cython.no_gc
cdef class DecodingJob(Job):
    cdef Batch heads

    cdef double estimate_cost(self, double node_count) noexcept nogil:
        return Job.estimate_cost(self, node_count) + (
            node_count * node_count * (3 + node_count / 32) if self.algorithm is UNPRUNED_EISNER else 0
        )

    cdef int solve(self, Workspace kernel, Py_ssize_t index, Problem* problem) except -1 nogil:
        return find_best_tree(<Search>kernel, problem, prepare_output_row(self.heads, index, problem.scores.rows))


cdef DecodingJob run_decoding_job(
    Algorithm algorithm, scores, lengths, bint single_root, known_heads, workers, bint nan_forbids, statuses=None
):
    """Decode a batch of arc scores with `algorithm`, and return the finished job, whose `heads` are the result."""
    cdef DecodingJob job = DecodingJob.__new__(DecodingJob)
    job.open(algorithm, scores, 2, lengths, single_root, known_heads, workers)
    job.scores.make_readable(SCORES)
    job.nan_forbids = nan_forbids
    if statuses is not None:
        job.record_statuses(statuses)
    job.heads = allocate_batch(job.scores, 1, cnp.NPY_INT64)
    job.run()
    return job


# Unlike the others, this has no Python wrapper: on a short sentence the extra call would add 20% to the time.
def decode(scores, lengths=None, *, bint projective=False, bint single_root=True, known_heads=None, workers=1):
    """Find the highest-scoring dependency tree, with the fastest exact algorithm.

    Parameters
    ----------
    scores
        `scores[dependent, head]`, with the root at index 0: one (n+1, n+1) matrix, a padded (batch, N, N) array or
        a list of matrices. `-inf` forbids an arc. Row 0, the diagonal and padding are never used.
    lengths
        The word count of each sentence, excluding the root. By default, all positions are words.
    projective
        Allow no crossing arcs.
    single_root
        Allow only one word to attach to the root.
    known_heads
        Shaped like the result, -1 where unknown. Only trees with these arcs are considered.
    workers
        The number of threads for a batch; -1 uses every core.

    Returns
    -------
    numpy.ndarray, or a list of them
        Each word's head, as int64 in the form of `scores`. The root and padding hold -1.

    Raises
    ------
    NoTreeError
        If the allowed arcs form no tree.
    ValueError
        For NaN or `+inf` in a used element, or an invalid shape or length.

    Examples
    --------
    >>> scores = [[0, 0, 0], [9, 0, 5], [8, 0, 0]]
    >>> decode(scores)
    array([-1,  2,  0])
    >>> decode(scores, single_root=False)
    array([-1,  0,  0])
    >>> decode(scores, known_heads=[-1, 0, -1])
    array([-1,  0,  1])
    """
    cdef Algorithm algorithm = PROJECTIVE if projective else NON_PROJECTIVE
    return run_decoding_job(algorithm, scores, lengths, single_root, known_heads, workers, False).heads.arrays


def best_trees(Algorithm algorithm not None, scores, lengths, bint single_root, workers):
    """Return each sentence's best tree by `algorithm`. The other arguments and the result are as in `decode`."""
    return run_decoding_job(algorithm, scores, lengths, single_root, None, workers, False).heads.arrays


def decode_with_statuses(scores, lengths, bint projective, bint single_root, known_heads, workers, statuses):
    """Run `decode`, with `statuses` as in `Job.record_statuses`."""
    cdef Algorithm algorithm = PROJECTIVE if projective else NON_PROJECTIVE
    return run_decoding_job(algorithm, scores, lengths, single_root, known_heads, workers, False, statuses).heads.arrays


def best_tree_where_nan_forbids(scores):
    """Return the best multi-root tree of one matrix as a list, and its score. NaN forbids an arc."""
    cdef DecodingJob job = run_decoding_job(NON_PROJECTIVE, scores, None, False, None, 1, True)
    if job.scores.form != SINGLE:
        raise ValueError("scores must be one matrix")
    cdef Matrix matrix = view_as_matrix(job.scores.first, job.scores.first.node_count)
    cdef const int64_t* heads = <const int64_t*>job.heads.first.data
    return [heads[word] for word in range(matrix.rows)], compute_tree_score(&matrix, heads, 0)


@cython.no_gc
cdef class LabeledDecodingJob(DecodingJob):
    cdef Batch labels
    cdef int root_label  # or -1

    cdef double estimate_cost(self, double node_count) noexcept nogil:
        return 50 + 5 * node_count * node_count

    cdef int solve(self, Workspace kernel, Py_ssize_t index, Problem* problem) except -1 nogil:
        cdef Array3D scores = view_as_cube(get_view(self.scores, index))
        cdef int64_t* heads = prepare_output_row(self.heads, index, problem.scores.rows)
        cdef int64_t* labels = prepare_output_row(self.labels, index, problem.scores.rows)
        return (<LabeledDecoder>kernel).decode(problem, &scores, self.root_label, heads, labels)

    cdef object get_scores(self, Py_ssize_t index):
        scores = Job.get_scores(self, index)
        if self.root_label < 0:
            return scores
        on_root_arc = np.arange(len(scores)) == 0
        is_root_label = np.arange(scores.shape[2]) == self.root_label
        return np.where(on_root_arc[:, None] == is_root_label, scores, -np.inf)


def best_labeled_trees(scores, lengths, bint projective, bint single_root, known_heads, workers, root_label):
    """Return the heads and labels of the best trees for `scores[dependent, head, label]`."""
    cdef LabeledDecodingJob job = LabeledDecodingJob.__new__(LabeledDecodingJob)
    cdef Py_ssize_t index, label_count
    job.open(LABELED_PROJECTIVE if projective else LABELED, scores, 3, lengths, single_root, known_heads, workers)
    for index in range(job.scores.count):
        label_count = get_view(job.scores, index).depth
        if label_count > MAX_LABELS_DECODED:
            raise TooLargeError(
                f"sentence {index}: {label_count:,} labels are too many: the limit is {<int>MAX_LABELS_DECODED:,}"
            )
        if root_label is not None and not 0 <= root_label < label_count:
            raise ValueError(f"sentence {index}: root_label is {root_label}, outside 0..{label_count - 1}")
    job.scores.make_readable(SCORES)
    job.root_label = -1 if root_label is None or not job.scores.count else root_label
    job.heads = allocate_batch(job.scores, 1, cnp.NPY_INT64)
    job.labels = allocate_batch(job.scores, 1, cnp.NPY_INT64)
    job.run()
    return job.heads.arrays, job.labels.arrays


@cython.no_gc
cdef class SiblingDecodingJob(DecodingJob):
    cdef double estimate_cost(self, double node_count) noexcept nogil:
        return 100 + node_count * node_count * (5 + node_count / 3)


def best_sibling_trees(scores, siblings, lengths, bint single_root, known_heads, workers, statuses=None):
    """Return the heads of the best projective trees under `scores` and `siblings[dependent, head, sibling]`."""
    cdef SiblingDecodingJob job = SiblingDecodingJob.__new__(SiblingDecodingJob)
    if siblings is None:
        raise ValueError("siblings must be an array of real numbers, not None")
    job.open(SIBLINGS, scores, 2, lengths, single_root, known_heads, workers)
    job.record_statuses(statuses)
    job.read_siblings(siblings, SCORES)
    job.scores.make_readable(SCORES)
    job.heads = allocate_batch(job.scores, 1, cnp.NPY_INT64)
    job.run()
    return job.heads.arrays
