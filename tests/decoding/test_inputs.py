"""Input formats, dtypes and memory layouts, and the errors for invalid input."""

import itertools
from functools import partial

import numpy as np
import oracle
import pytest
from numpy import inf, nan
from support import inputs

import mst_fast
from mst_fast import NoTreeError, TooLargeError, decode, is_projective, is_tree, tree_score

TREE_FUNCTIONS = [decode, mst_fast.tarjan, mst_fast.chu_liu_edmonds, mst_fast.eisner, partial(decode, projective=True)]
INFERENCE_FUNCTIONS = [mst_fast.log_partition, mst_fast.entropy, mst_fast.marginals]
INFERENCE_FUNCTIONS += [partial(mst_fast.k_best, k=3), partial(mst_fast.sample, size=3, rng=0)]
INFERENCE_FUNCTIONS += [partial(function, projective=True) for function in INFERENCE_FUNCTIONS]
tree_functions = pytest.mark.parametrize("function", TREE_FUNCTIONS)
all_functions = pytest.mark.parametrize("function", TREE_FUNCTIONS + INFERENCE_FUNCTIONS)


def make_tied_scores(node_count, seed=0):
    return np.random.default_rng(seed).integers(0, 4, (node_count, node_count)).astype(np.float32)


def make_layout_variants(scores):
    repeated = np.repeat(np.repeat(scores, 2, axis=0), 3, axis=1)
    read_only = scores.copy()
    read_only.flags.writeable = False
    unaligned = np.zeros(scores.nbytes + 1, np.uint8)[1:].view(scores.dtype).reshape(scores.shape)
    unaligned[...] = scores
    swapped = scores.astype(scores.dtype.newbyteorder())
    return [
        np.asfortranarray(scores),
        repeated[::2, ::3],
        scores[::-1, ::-1].copy()[::-1, ::-1],
        read_only,
        unaligned,
        swapped,
    ]


@tree_functions
@pytest.mark.parametrize("size", [1, 2, 5, 16, 17, 33, 64, 65, 150])
def test_tie_breaking_is_independent_of_dtype_and_layout(function, size):
    scores = make_tied_scores(size, size)
    expected = function(scores)
    assert expected.dtype == np.int64
    other_dtypes = [scores.astype(dtype) for dtype in (np.float16, np.int64, np.uint8, np.longdouble)]
    for variant in [
        *make_layout_variants(scores),
        *make_layout_variants(scores.astype(np.float64)),
        *other_dtypes,
        scores.tolist(),
    ]:
        before = np.array(variant)
        np.testing.assert_array_equal(function(variant), expected)
        np.testing.assert_array_equal(variant, before)


def test_every_float16_is_read_exactly():
    values = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    scores = np.zeros((len(values), 2, 2), np.float16)
    scores[:, 1, 0] = values
    is_valid = values < inf
    assert (tree_score(scores[is_valid], [[-1, 0]] * is_valid.sum()) == values[is_valid]).all()
    for invalid_scores in scores[~is_valid][::100]:
        with pytest.raises(ValueError, match="is (nan|inf)"):
            decode(invalid_scores)


def test_transposed_view_larger_than_one_panel_matches_contiguous():
    scores = make_tied_scores(1100)
    np.testing.assert_array_equal(decode(np.asfortranarray(scores)), decode(scores))


@tree_functions
@pytest.mark.parametrize("junk", [nan, inf, 1e30])
@pytest.mark.parametrize("transposed", [False, True])
def test_unused_elements_are_ignored(function, junk, transposed):
    matrices = [make_tied_scores(node_count, node_count) for node_count in (1, 2, 7, 16, 17, 40, 70)]
    padded = np.full((len(matrices), 72, 72), junk, np.float32)
    padded = padded.swapaxes(1, 2) if transposed else padded
    for padded_matrix, matrix in zip(padded, matrices):
        padded_matrix[1 : len(matrix), : len(matrix)] = matrix[1:]
        np.fill_diagonal(padded_matrix, junk)
    heads = function(padded, [len(matrix) - 1 for matrix in matrices])
    for row, from_list, matrix in zip(heads, function(matrices), matrices, strict=True):
        assert row.tolist() == [*function(matrix), *[-1] * (72 - len(matrix))]
        assert from_list.tolist() == function(matrix).tolist()


def test_empty_batches_and_sentences():
    assert decode([]) == []
    assert decode(np.zeros((0, 4, 4)), []).shape == (0, 4)
    assert decode([[nan]]).tolist() == [-1]
    assert decode(np.zeros((3, 3)), 1).tolist() == [-1, 0, -1]


def test_a_masked_array_forbids_its_masked_arcs():
    assert decode(np.ma.masked_equal([[0, 0, 0], [9, 0, 5], [8, 0, 0]], 5)).tolist() == [-1, 0, 1]


def test_masked_known_heads_are_unknown_and_masked_weights_missing():
    assert decode([[0, 0, 0], [9, 0, 5], [8, 0, 0]], known_heads=np.ma.masked_equal([-1, 0, -1], 0))[1] == 2
    assert mst_fast.arborescence(np.ma.masked_equal([[0, 1], [2, 0]], 1)).tolist() == [1, -1]


@all_functions
@pytest.mark.parametrize("bad", [nan, -nan, inf])
def test_invalid_score_error_reports_its_index(function, bad):
    for node_count, dtype, order in itertools.product([3, 17, 70], "fd", "CF"):
        for index in [(1, 0), (node_count - 1, node_count - 2), (1, node_count - 1)]:
            scores = make_tied_scores(node_count).astype(dtype, order=order)
            scores[index] = bad
            with pytest.raises(
                ValueError, match=rf"sentence 1: scores\[{index[0]}, {index[1]}\] is {bad}"
            ) as error_info:
                function([make_tied_scores(4), scores])
            assert not isinstance(error_info.value, NoTreeError)


@all_functions
@pytest.mark.parametrize(
    ("scores", "cause"),
    [
        ([[0, 0, 0], [-inf, 0, 1], [-inf, 1, 0]], "from the root to words 1, 2"),
        ([[0, 0, 0], [1, 0, -inf], [1, -inf, 0]], "words 1, 2 can attach only to the root"),
        ([[0, 0, 0], [1, 0, 1], [-inf, -inf, 0]], "every head is forbidden for word 2"),
    ],
)
def test_no_tree_error_reports_the_cause(function, scores, cause):
    with pytest.raises(NoTreeError, match=f"sentence 1: .*{cause}"):
        function([np.zeros((2, 2)), scores])


def test_known_heads_in_padded_and_ragged_batches():
    scores = np.zeros((2, 4, 4))
    known_heads = np.array([[7, 3, -1, 0], [-5, 2, -1, 99]], np.int32)
    assert decode(scores, [3, 2], known_heads=known_heads)[:, [1, 3]].tolist() == [[3, 0], [2, -1]]
    assert decode([scores[0, :3, :3]], known_heads=[[-1, 2, -1]])[0].tolist() == [-1, 2, 0]
    with pytest.raises(NoTreeError, match="known arc from 2 to word 1 is forbidden"):
        decode([[0, 0, 0], [1, 0, -inf], [1, 1, 0]], known_heads=[-1, 2, -1])
    with pytest.raises(NoTreeError, match="no single-root projective tree, given known_heads"):
        decode(scores[0], known_heads=[-1, 3, 0, -1], projective=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scores": np.zeros((3, 4))}, r"got \(3, 4\)"),
        ({"scores": np.zeros(3)}, "must have shape"),
        ({"scores": np.zeros((0, 0))}, "must have shape"),
        ({"scores": np.zeros((1, 2, 2, 2))}, "must have shape"),
        ({"scores": [np.zeros((2, 2)), np.zeros((2, 3))]}, "sentence 1: scores must have shape"),
        ({"scores": [[1, 2], [3]]}, "rectangular"),
        ({"scores": np.zeros((2, 2), complex)}, "real numbers"),
        ({"scores": [["1", "2"], ["3", "4"]]}, "real numbers"),
        ({"scores": None}, "real numbers"),
        ({"lengths": [1, 3]}, "sentence 1: length 3 is outside 0..2"),
        ({"lengths": [-1, 1]}, "sentence 0: length -1"),
        ({"lengths": [1]}, "each of 2 sentences"),
        ({"lengths": [1.5, 1]}, "integers"),
        ({"known_heads": [-1, 0, 1]}, "in the form of the scores"),
        ({"known_heads": np.zeros((2, 4), int)}, "4 positions"),
        ({"known_heads": [[-1, 0, 1], [-1, 3, 0]]}, r"sentence 1: known_heads\[1\] is 3"),
        ({"workers": 0}, "workers"),
        ({"workers": -10_000}, "workers"),
    ],
)
def test_invalid_arguments_raise_value_error(arguments, message):
    with pytest.raises(ValueError, match=message):
        decode(**{"scores": np.zeros((2, 3, 3)), **arguments})


@all_functions
def test_oversized_sentence_raises_too_large_error(function):
    with pytest.raises(TooLargeError, match="sentence 1: 999,999 words are too many"):
        function([np.zeros((2, 2)), np.broadcast_to(np.float32(0), (10**6, 10**6))])


@pytest.mark.parametrize("words", range(6))
def test_is_tree_and_is_projective_match_their_definitions(words):
    head_sequences = [[-1, *heads] for heads in itertools.product(range(words + 1), repeat=words)]
    expected_is_tree = np.array([oracle.reaches_root(heads) for heads in head_sequences])
    assert (is_tree(head_sequences, single_root=False) == expected_is_tree).all()
    assert (is_tree(head_sequences) == expected_is_tree & [heads.count(0) <= 1 for heads in head_sequences]).all()
    assert (
        is_projective(head_sequences)
        == expected_is_tree & [not oracle.has_crossing_arcs(heads) for heads in head_sequences]
    ).all()


def test_tree_score_and_is_tree_in_every_batch_format():
    matrices = [make_tied_scores(3), make_tied_scores(6)]
    padded, lengths = inputs.pad(matrices)
    heads = decode(padded, lengths)
    totals = [sum(matrix[word, row[word]] for word in range(1, len(matrix))) for matrix, row in zip(matrices, heads)]
    assert tree_score(padded, heads).tolist() == tree_score(matrices, decode(matrices)).tolist() == totals
    assert is_tree(heads).all()
    assert is_tree(heads[0], 2) is True
    assert not any(is_tree(heads) for heads in ([-1, 0, -1], [-1, 0, 3], [1, 0], [-1, -2]))
    with pytest.raises(ValueError, match=r"heads\[2\] is 5"):
        tree_score(matrices[0], [-1, 0, 5])
