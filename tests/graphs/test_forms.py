"""Weight matrix formats, dtypes and memory layouts, invalid input, and interruption."""

import os

import numpy as np
import pytest
from oracle import run_python
from scipy import sparse

from mst_fast import NoTreeError, TooLargeError, arborescence, branching

WEIGHTS = np.random.default_rng(0).permutation(121).reshape(11, 11) + 1


@pytest.mark.parametrize("maximize", [False, True])
@pytest.mark.parametrize("dtype", [*np.typecodes["AllInteger"], *np.typecodes["Float"], ">i8", ">f4", ">i2", object])
def test_result_is_independent_of_dtype_and_layout(dtype, maximize):
    expected = arborescence(WEIGHTS.tolist(), maximize=maximize)
    weights = WEIGHTS.astype(dtype)
    weights.flags.writeable = False
    strided = np.kron(weights, np.ones((2, 3), int)).astype(dtype)[::2, ::3]
    for form in (weights, weights.T.copy().T, weights[::-1, ::-1].copy()[::-1, ::-1], strided):
        assert (arborescence(form, maximize=maximize) == expected).all()


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csr_matrix])
@pytest.mark.parametrize("name", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
@pytest.mark.parametrize("dtype", [np.int8, np.uint32, np.int64, np.float32, np.longdouble])
def test_every_sparse_format_matches_dense_input(kind, name, dtype):
    matrix = kind(np.where(WEIGHTS % 3, WEIGHTS, 0).astype(dtype)).asformat(name)
    before = matrix.toarray()
    assert (arborescence(matrix) == arborescence(np.where(WEIGHTS % 3, WEIGHTS, np.inf))).all()
    assert (matrix.toarray() == before).all()


@pytest.mark.parametrize("name", ["csr", "csc", "coo"])
def test_stored_zeros_are_arcs_and_stored_infinities_are_not(name):
    matrix = sparse.coo_array(([0, 5, np.inf, np.nan], ([0, 1, 0, 2], [1, 2, 2, 2])), (3, 3)).asformat(name)
    assert arborescence(matrix).tolist() == [-1, 0, 1]


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_unsorted_and_repeated_entries_of_a_compressed_matrix(index_type):
    indices, index_pointers = np.array([2, 1, 2, 2], index_type), np.array([0, 3, 4, 4], index_type)
    matrix = sparse.csr_array((np.int8([100, 1, 100, 120]), indices, index_pointers), (3, 3))
    assert arborescence(matrix).tolist() == [-1, 0, 1]
    assert matrix.indices.tolist() == [2, 1, 2, 2]


def test_duplicate_entries_are_summed_exactly_or_raise():
    def make_matrix_with_duplicates(*values):
        return sparse.coo_array((np.array(values), ([0, 0, 1], [1, 1, 0])), (2, 2))

    assert arborescence(make_matrix_with_duplicates(2**61, 2**61 + 1, 2**62)).tolist() == [1, -1]
    assert arborescence(make_matrix_with_duplicates(2**61, 2**61 - 1, 2**62)).tolist() == [-1, 0]
    with pytest.raises(ValueError, match="sum does not fit in int64"):
        arborescence(make_matrix_with_duplicates(2**62, 2**62, 0))
    with pytest.raises(ValueError, match="sum does not fit in float64"):
        arborescence(make_matrix_with_duplicates(1e308, 1e308, 0))
    assert arborescence(make_matrix_with_duplicates(np.inf, 1e308, 0)).tolist() == [1, -1]


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csr_array, sparse.coo_array, sparse.dia_array])
@pytest.mark.parametrize(("value", "maximize"), [(np.nan, False), (-np.nan, True), (np.inf, True), (-np.inf, False)])
def test_invalid_weight_error_reports_its_index_unless_unused(form, value, maximize):
    weights = WEIGHTS * 1.0
    weights[4, 4] = weights[9, 3] = value
    assert arborescence(form(weights), 3, maximize=maximize)[3] == -1
    for function in (arborescence, branching):
        with pytest.raises(ValueError, match=rf"weights\[9, 3\] is {value}; a missing arc is"):
            function(form(weights), maximize=maximize)


@pytest.mark.parametrize(("field", "place", "value"), [("indices", 5, 11), ("indices", 0, -1), ("indptr", 3, 999)])
def test_corrupt_sparse_indices_raise(field, place, value):
    matrix = sparse.csr_array(WEIGHTS)
    getattr(matrix, field)[place] = value
    with pytest.raises(ValueError, match="damaged sparse matrix"):
        arborescence(matrix)


def test_trivial_graphs_and_invalid_input():
    assert arborescence([[np.nan]]).tolist() == arborescence(sparse.csr_array((1, 1))).tolist() == [-1]
    assert branching(sparse.csr_array((3, 3)), maximize=True).tolist() == [-1, -1, -1]
    with pytest.raises(NoTreeError, match="from node 1 to node 0"):
        arborescence([[0, 1], [np.inf, 0]], root=1)
    with pytest.raises(NoTreeError, match="no node .* both 0 and 1"):
        arborescence(sparse.csr_matrix((2, 2)))
    with pytest.raises(ValueError, match="root is 2"):
        arborescence(np.zeros((2, 2)), 2)
    with pytest.raises(ValueError, match="real numbers"):
        arborescence(sparse.csr_array(np.ones((2, 2), complex)))
    with pytest.raises(ValueError, match=r"weights\[0, 1\] .* cannot hold"):
        arborescence([[0.5, 2**60 + 1], [0, 0]])
    with pytest.raises(TooLargeError, match="a sparse matrix may have 1,000,000,000"):
        arborescence(sparse.coo_array((2**40, 2**40)))


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX")
def test_ctrl_c_stops_a_long_call():
    code = """
import mst_fast, numpy as np, signal
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.3)
try:
    mst_fast.arborescence(np.broadcast_to(np.float32(1), (100_000, 100_000)))
except KeyboardInterrupt:
    print(mst_fast.arborescence([[0, 1], [2, 0]]))"""
    assert run_python(code) == "[-1  0]"


def test_bsr_padding_zeros_are_not_arcs():
    matrix = sparse.csr_array(np.array([[1, 5, 2, 2], [1, 1, 9, 3], [9, 3, 1, 0], [4, 4, 7, 1]]))
    assert (arborescence(matrix.tobsr((2, 2)), 0) == arborescence(matrix, 0)).all()
