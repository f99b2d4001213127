"""Each fast path matches the general algorithm on the inputs that trigger it."""

from contextlib import suppress

import numpy as np
import oracle
import pytest
from oracle import root_modes
from scipy import stats
from support import inputs

import mst_fast
from mst_fast import decode, k_best, tree_score

REAL_SCORES = inputs.load_score_matrices(inputs.SAMPLE_SCORES / "english-trained.npz")


def make_nearly_projective_scores(rng, node_count):
    """Return scores that favour a projective tree, except at a few words."""
    scores = rng.normal(size=(node_count, node_count)).round(rng.choice([0, 6]))
    scores[np.arange(1, node_count), mst_fast.eisner(rng.normal(size=(node_count, node_count)))[1:]] += rng.choice(
        [3, 8, 20]
    )
    scores[rng.integers(1, node_count, 2), rng.integers(0, node_count, 2)] += rng.choice([5, 25])
    return np.where(rng.random((node_count, node_count)) < 0.05, rng.choice([0, -1e30, -np.inf]), scores)


@root_modes
def test_projective_decoding_of_nearly_projective_scores_matches_eisner(single_root):
    rng = np.random.default_rng(0)
    matrices = [
        *REAL_SCORES,
        *(make_nearly_projective_scores(rng, node_count) for node_count in rng.integers(16, 60, 300)),
    ]
    trees = decode(matrices, projective=True, single_root=single_root)
    best = tree_score(matrices, mst_fast.eisner(matrices, single_root=single_root))
    assert mst_fast.is_projective(trees).all() and mst_fast.is_tree(trees, single_root=single_root).all()
    np.testing.assert_allclose(tree_score(matrices, trees), best, atol=1e-9)


def test_projective_decoding_of_nearly_projective_scores_respects_known_heads():
    rng = np.random.default_rng(1)
    for node_count in rng.integers(16, 40, 100):
        scores = make_nearly_projective_scores(rng, node_count).clip(-50)
        known_heads = np.where(
            rng.random(node_count) < 0.1, mst_fast.eisner(scores + rng.normal(size=scores.shape)), -1
        )
        constrained = np.where(
            (known_heads[:, None] < 0) | (known_heads[:, None] == np.arange(node_count)), scores, -np.inf
        )
        actual = tree_score(constrained, decode(scores, projective=True, known_heads=known_heads))
        assert actual == pytest.approx(tree_score(constrained, mst_fast.eisner(constrained)))


def compute_lawler_k_best_scores(scores, k, single_root):
    """Return the `k` highest tree scores by Lawler's method, partitioning on the first word whose head differs."""
    totals, candidates = [], [(tree_score(scores, decode(scores, single_root=single_root)), scores)]
    while candidates and len(totals) < k:
        total, allowed = candidates.pop(max(range(len(candidates)), key=lambda index: candidates[index][0]))
        totals.append(total)
        allowed, heads = allowed.copy(), decode(allowed, single_root=single_root)
        for word in range(1, len(scores)):
            without_arc = allowed.copy()
            without_arc[word, heads[word]] = -np.inf
            with suppress(mst_fast.NoTreeError):
                candidates.append((tree_score(without_arc, decode(without_arc, single_root=single_root)), without_arc))
            allowed[word, np.arange(len(scores)) != heads[word]] = -np.inf
    return totals


@root_modes
def test_k_best_of_real_scores_matches_lawler(single_root):
    for scores in [*REAL_SCORES[::5], *(matrix.round() for matrix in REAL_SCORES[1::15])]:
        trees, totals = k_best(scores, 12, single_root=single_root)
        assert len(np.unique(trees, axis=0)) == len(trees) and mst_fast.is_tree(trees, single_root=single_root).all()
        np.testing.assert_allclose(totals, compute_lawler_k_best_scores(scores, 12, single_root), atol=1e-9)


@root_modes
@pytest.mark.parametrize("strength", [1, 4, 40, 900])
@pytest.mark.parametrize("favourites", [[2, 1, 4, 3, 1], [2, 3, 1, 5, 4]], ids=["pairs", "triple"])
def test_samples_follow_the_distribution_with_high_probability_cycles(favourites, strength, single_root):
    scores = np.random.default_rng(0).normal(size=(6, 6)) / 2
    scores[range(1, 6), favourites] += strength
    trees = oracle.enumerate_all_trees(5, single_root)
    expected = 40_000 * oracle.compute_distribution(scores, trees)[1]
    samples = mst_fast.sample(scores, 40_000, single_root=single_root, rng=0)
    counts = np.bincount(samples[:, 1:] @ 6 ** np.arange(5), minlength=6**5)[trees[:, 1:] @ 6 ** np.arange(5)]
    is_frequent = expected > 10
    assert counts[~is_frequent].sum() <= expected[~is_frequent].sum() + 5 * expected[~is_frequent].sum() ** 0.5
    assert (
        stats.chisquare(
            counts[is_frequent], expected[is_frequent] * counts[is_frequent].sum() / expected[is_frequent].sum()
        ).pvalue
        > 1e-3
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_greedy_pass_reads_every_off_diagonal_element(dtype):
    """SIMD loads and windows overlap at the end of a row, by an amount that depends on the row length."""
    for node_count in [*range(2, 70), 127, 128, 129, 200]:
        scores = np.zeros((node_count, node_count), dtype)
        scores[:, 0] = 1
        np.fill_diagonal(scores, np.nan)
        word = node_count // 2
        for head in set(range(node_count)) - {word}:
            modified = scores.copy()
            modified[word, head] = 2
            assert decode(modified, single_root=False)[word] == head
            modified[word, head] = np.nan
            with pytest.raises(ValueError, match=rf"scores\[{word}, {head}\] is nan"):
                decode(modified)


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 1, 0), (2, 0, 1)], ids=str)
@pytest.mark.parametrize(("size", "labels"), [(2, 3), (5, 40), (33, 7), (40, 70)])
def test_labeled_decoding_supports_every_axis_order(size, labels, axes):
    scores = np.random.default_rng(0).normal(size=(size, size, labels)).astype(np.float32)
    scores = scores.transpose(axes).copy().transpose(np.argsort(axes))
    heads, actual_labels = mst_fast.decode_labeled(scores)
    assert (heads == decode(scores.max(2))).all() and (
        actual_labels[1:] == scores[range(1, size), heads[1:]].argmax(1)
    ).all()
    scores[-1, -2, -1] = np.nan
    with pytest.raises(ValueError, match="is nan"):
        mst_fast.decode_labeled(scores)


@root_modes
def test_first_k_best_tree_equals_decoded_tree_under_ties(single_root):
    rng = np.random.default_rng(0)
    for node_count in rng.integers(3, 10, 300):
        scores = rng.integers(3, size=(node_count, node_count))
        best = mst_fast.decode(scores, single_root=single_root).tolist()
        assert [mst_fast.k_best(scores, k, single_root=single_root)[0][0].tolist() for k in (1, 50)] == [best, best]
