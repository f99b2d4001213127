"""Input conversion preserves values exactly or raises an error."""

import tracemalloc
import typing
from collections import deque
from functools import partial

import numpy as np
import pytest
from scipy import sparse

import mst_fast
from mst_fast import NoTreeError, TooLargeError, arborescence, decode, marginals

LARGE_INTEGER = 2**60
NEARLY_TIED_SCORES = [[0, 0, 0], [LARGE_INTEGER, 0, LARGE_INTEGER], [LARGE_INTEGER, LARGE_INTEGER + 1, 0]]


@pytest.mark.parametrize(
    "scores",
    [
        NEARLY_TIED_SCORES,
        np.array(NEARLY_TIED_SCORES),
        np.array(NEARLY_TIED_SCORES, np.uint64),
        [[0.5, 0, 0], *NEARLY_TIED_SCORES[1:]],
        np.array(NEARLY_TIED_SCORES, object),
    ],
    ids=["lists", "int64", "uint64", "among-floats", "objects"],
)
@pytest.mark.parametrize("function", [decode, marginals, partial(mst_fast.tree_score, heads=[-1, 0, 1])])
def test_integer_not_representable_in_float64_raises(function, scores):
    with pytest.raises(ValueError, match=rf"scores\[2, 1\] is {LARGE_INTEGER + 1}, which float64 cannot hold"):
        function(scores)


def test_unrepresentable_sibling_or_long_double_score_raises():
    with pytest.raises(ValueError, match=r"siblings\[1, 3, 2\] is .* cannot hold"):
        mst_fast.eisner_siblings(np.zeros((4, 4)), np.full((4, 4, 4), LARGE_INTEGER + 1))
    if np.finfo(np.longdouble).nmant > 52:
        with pytest.raises(ValueError, match=r"scores\[2, 1\] .* cannot hold"):
            decode(np.array(NEARLY_TIED_SCORES).astype(np.longdouble))


def test_representable_integers_are_exact_and_unused_elements_are_ignored():
    minimum, maximum = np.iinfo(np.int64).min, np.iinfo(np.int64).max
    assert decode(np.array([[maximum, 0, 0], [minimum, maximum, 0], [minimum, 7, maximum]])).tolist() == [-1, 0, 1]
    assert decode(np.array(NEARLY_TIED_SCORES) - LARGE_INTEGER + 2**53 - 1).tolist() == [-1, 0, 1]
    assert decode([[0, 0, 0], [-1e19, 0, 0], [-1e19, 7, 0]]).tolist() == [-1, 0, 1]
    with pytest.raises(ValueError, match="outside -1..2"):
        decode(np.zeros((3, 3)), known_heads=np.array([0, 2**64 - 1, 0], np.uint64))


def test_masked_arrays_nested_in_sequences_keep_their_masks():
    matrix = np.ma.masked_equal([[0, 0, 0], [9, 0, 5], [8, 0, 0]], 5)
    for scores in (list(matrix), tuple(matrix), deque(matrix), [list(row) for row in matrix], [[0, 0, 0], *matrix[1:]]):
        assert decode(scores).tolist() == decode([scores])[0].tolist() == [-1, 0, 1]
    assert decode(matrix.data, known_heads=list(np.ma.masked_equal([-1, 0, -1], 0))).tolist() == [-1, 2, 0]
    assert arborescence(list(np.ma.masked_equal([[0, 1], [2, 0]], 1))).tolist() == [1, -1]


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint16, np.int16, np.int32])
def test_marginals_of_integer_scores_equal_float64_marginals(dtype):
    scores = np.random.default_rng(0).integers(0, 4, (6, 6)).astype(dtype)
    for actual in (marginals(scores), marginals([scores])[0], marginals(scores[None])[0]):
        np.testing.assert_array_equal(actual, marginals(scores.astype(np.float64)), strict=True)


@pytest.mark.parametrize("maximize", [False, True])
@pytest.mark.parametrize("form", [np.array, list, sparse.coo_array])
def test_a_bool_matrix_is_an_adjacency_matrix(form, maximize):
    chain = np.eye(4, k=-1, dtype=bool)
    assert arborescence(form(chain), maximize=maximize).tolist() == [1, 2, 3, -1]
    with pytest.raises(NoTreeError):
        arborescence(form(chain), root=0, maximize=maximize)


@pytest.mark.parametrize("shape", [(3,), (3, 3, 3), (3, 4)])
def test_a_sparse_array_must_be_a_square_matrix(shape):
    with pytest.raises(ValueError, match="square matrix"):
        arborescence(sparse.coo_array(np.ones(shape)))


def test_duplicate_sparse_entries_are_summed_without_overflow():
    arcs = sparse.coo_array((np.int8([100, 100, 120]), ([0, 0, 1], [1, 1, 0])), (2, 2))
    assert arborescence(arcs).tolist() == [1, -1]


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.int64])
def test_size_limit_is_checked_before_conversion(dtype):
    def make_zero_view(*shape):
        return np.broadcast_to(dtype(0), shape)

    tracemalloc.start()
    for call in [
        lambda: decode(make_zero_view(200_000, 200_000)),
        lambda: marginals([make_zero_view(3, 3), make_zero_view(3000, 3000)]),
        lambda: mst_fast.decode_labeled(make_zero_view(9, 9, 2_000_000)),
        lambda: mst_fast.eisner_siblings(make_zero_view(3000, 3000), make_zero_view(3000, 3000, 3000)),
        lambda: mst_fast.sample(make_zero_view(2000, 2000), 10**6),
        lambda: arborescence(make_zero_view(200_000, 200_000)),
    ]:
        with pytest.raises(TooLargeError):
            call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3e6


@pytest.mark.parametrize("name", [name for name in mst_fast.__all__ if name.islower() and name != "instruction_set"])
def test_type_hints_resolve(name):
    hints = typing.get_type_hints(getattr(mst_fast, name))
    assert "return" in hints or name == "decode"
