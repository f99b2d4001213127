"""The entry points that take heads: tree scores, and tests for being a tree or projective."""
from mst_fast import _error_messages

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from mst_fast._kernels.bindings.batch cimport (
    PADDED, POSITIONS, SCORES, SINGLE, Batch, View, get_view, open_batch, read_lengths, require_same_layout,
    view_as_matrix,
)
from mst_fast._kernels.core.tree_validation cimport has_crossing, is_tree
from mst_fast._kernels.precision.exact_sum cimport compute_tree_score
from mst_fast._kernels.simd.matrix cimport Matrix, cell

cnp.import_array()


cdef class HeadsBatch:
    """Heads in any input form. Without `lengths`, the trailing -1s in a row of a padded batch are padding."""
    cdef Batch batch
    cdef object lengths  # or None

    def __cinit__(self, heads, lengths):
        self.batch = open_batch(heads, 1, "heads")
        self.batch.make_readable(POSITIONS)
        self.lengths = None if lengths is None else read_lengths(lengths, self.batch)

    cdef const int64_t* get_heads(self, Py_ssize_t index, Py_ssize_t* node_count) noexcept:
        """Return the heads of sentence `index`, and write their unpadded length to `node_count`."""
        cdef View view = get_view(self.batch, index)
        cdef const int64_t* heads = <const int64_t*>view.data
        node_count[0] = view.node_count
        if self.lengths is not None:
            node_count[0] = (<const int64_t*>cnp.PyArray_DATA(<cnp.ndarray>self.lengths))[index] + 1
        elif self.batch.form == PADDED:
            while node_count[0] > 1 and heads[node_count[0] - 1] == -1:
                node_count[0] -= 1
        return heads


def are_trees(heads, lengths, bint single_root, bint projective):
    """Test whether each sentence's `heads` form a tree that satisfies `single_root` and `projective`."""
    cdef HeadsBatch heads_batch = HeadsBatch(heads, lengths)
    cdef cnp.npy_intp count = heads_batch.batch.count
    cdef cnp.npy_intp scratch_size = 2
    cdef Py_ssize_t index, node_count
    cdef const int64_t* tree
    for index in range(count):
        scratch_size = max(scratch_size, 2 * get_view(heads_batch.batch, index).node_count)
    cdef cnp.ndarray memory = cnp.PyArray_SimpleNew(1, &scratch_size, cnp.NPY_INT)
    cdef cnp.ndarray results = cnp.PyArray_SimpleNew(1, &count, cnp.NPY_BOOL)
    cdef int* scratch = <int*>cnp.PyArray_DATA(memory)
    cdef char* is_valid = cnp.PyArray_BYTES(results)
    for index in range(count):
        tree = heads_batch.get_heads(index, &node_count)
        is_valid[index] = is_tree(tree, node_count, single_root, scratch)
        if projective and is_valid[index]:
            is_valid[index] = not has_crossing(tree, node_count, scratch)
    return bool(is_valid[0]) if heads_batch.batch.form == SINGLE else results


def tree_scores(scores, heads, lengths):
    """Return each sentence's sum of `scores[word, heads[word]]`."""
    cdef Batch matrices = open_batch(scores, 2, "scores")
    cdef HeadsBatch heads_batch = HeadsBatch(heads, lengths)
    require_same_layout(heads_batch.batch, matrices)
    matrices.make_readable(SCORES)
    cdef cnp.npy_intp count = matrices.count
    cdef cnp.ndarray results = cnp.PyArray_SimpleNew(1, &count, cnp.NPY_FLOAT64)
    cdef double* totals = <double*>cnp.PyArray_DATA(results)
    cdef Py_ssize_t index, node_count, word
    cdef const int64_t* tree
    cdef Matrix matrix
    for index in range(count):
        tree = heads_batch.get_heads(index, &node_count)
        matrix = view_as_matrix(get_view(matrices, index), node_count)
        for word in range(1, node_count):
            if not 0 <= tree[word] < node_count or tree[word] == word:
                raise ValueError(f"sentence {index}: heads[{word}] is {tree[word]}, which is no head for that word")
        totals[index] = compute_tree_score(&matrix, tree, 0)
        for word in range(1, 0 if totals[index] < INFINITY else node_count):
            if not cell(&matrix, word, tree[word]) < INFINITY:
                raise _error_messages.make_invalid_element_error(
                    index, "scores", matrices.get_source_array(index), (word, tree[word])
                )
    return totals[0] if matrices.form == SINGLE else results
