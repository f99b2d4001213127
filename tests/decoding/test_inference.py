"""k-best lists, log partition, marginals, entropy and samples, against enumeration."""

import math

import numpy as np
import oracle
import pytest
from oracle import projectivity_modes, root_modes
from scipy import stats
from support import inputs

import mst_fast
from mst_fast import NoTreeError, TooLargeError, entropy, k_best, log_partition, marginals, sample


@projectivity_modes
@root_modes
@pytest.mark.parametrize("kind", [kind for kind in oracle.SCORE_GENERATORS if kind != "huge64"])
def test_k_best_matches_enumeration(kind, single_root, projective):
    rng = np.random.default_rng(0)
    for index, scores in enumerate(oracle.generate_score_matrices(kind, 60, 5)):
        known_heads = oracle.make_random_known_heads(rng, len(scores)) if index % 4 == 3 else None
        options = {"single_root": single_root, "projective": projective, "known_heads": known_heads}
        allowed = oracle.enumerate_allowed_trees(scores, single_root, projective, known_heads)
        if not len(allowed):
            with pytest.raises(NoTreeError):
                k_best(scores, 2, **options)
            continue
        with np.errstate(over="ignore"):
            expected = np.sort(oracle.get_arc_scores(scores, allowed).sum(axis=1))[::-1]
        for k in (1, 7, 10**12):
            trees, totals = k_best(scores, k, **options)
            distinct = set(map(tuple, trees.tolist()))
            assert len(distinct) == len(trees) == min(k, len(allowed))
            assert distinct <= set(map(tuple, allowed.tolist()))
            np.testing.assert_array_equal(totals, mst_fast.tree_score([scores] * len(trees), trees))
            is_in_range = expected[:k] > -1e300  # sums of two masks overflow
            np.testing.assert_allclose(totals[is_in_range], expected[:k][is_in_range], rtol=1e-12, atol=1e-322)


def test_k_best_when_all_nonroot_arcs_from_one_word_are_masked():
    scores = [[0, 0, 0, 0], [-1, 0, 1, 2], [-1, -1e30, 0, 0.5], [0, -1e30, 0.25, 0]]
    assert k_best(scores, 4)[1].tolist() == [2.5, 1.5, 1.25, 0.25]


@projectivity_modes
@root_modes
def test_k_best_of_long_sentence_matches_decoding_without_each_arc(single_root, projective):
    scores = oracle.SCORE_GENERATORS["symmetric"](np.random.default_rng(1), (50, 50))
    trees, totals = k_best(scores, 30, single_root=single_root, projective=projective)
    without_one_arc = np.repeat(scores[None], 49, axis=0)
    without_one_arc[np.arange(49), np.arange(1, 50), trees[0, 1:]] = -np.inf
    alternatives = mst_fast.decode(without_one_arc, single_root=single_root, projective=projective)
    alternative_totals = mst_fast.tree_score(without_one_arc, alternatives)
    assert totals[1] == pytest.approx(alternative_totals.max())
    assert all(np.isclose(totals, total).any() for total in alternative_totals[alternative_totals > totals[-1]])


def assert_inference_matches_enumeration(scores, single_root, projective, known_heads=None):
    options = {"single_root": single_root, "projective": projective, "known_heads": known_heads}
    trees = oracle.enumerate_allowed_trees(scores, single_root, projective, known_heads)
    if not len(trees):
        with pytest.raises(NoTreeError):
            marginals(scores, **options)
        return
    log_z, probabilities, expected = oracle.compute_distribution(scores, trees)
    assert log_partition(scores, **options) == pytest.approx(log_z, rel=1e-12, abs=1e-7)
    actual = marginals(scores, **options)
    np.testing.assert_allclose(actual, expected, atol=1e-6)
    assert actual.min() >= 0
    assert actual.dtype == scores.dtype
    assert entropy(scores, **options) == pytest.approx(stats.entropy(probabilities), abs=1e-5)


@projectivity_modes
@root_modes
@pytest.mark.parametrize("kind", [kind for kind in oracle.SCORE_GENERATORS if kind != "huge64"])
def test_inference_matches_enumeration(kind, single_root, projective):
    rng = np.random.default_rng(0)
    for index, scores in enumerate(oracle.generate_score_matrices(kind, 60, 5)):
        known_heads = oracle.make_random_known_heads(rng, len(scores)) if index % 4 == 3 else None
        assert_inference_matches_enumeration(scores, single_root, projective, known_heads)


@projectivity_modes
@root_modes
@pytest.mark.parametrize("deviation", [1, 50, 300, 2000])
@pytest.mark.parametrize("shift", [0, -200, 8e5])
def test_inference_matches_enumeration_at_any_scale_and_shift(deviation, shift, single_root, projective):
    rng = np.random.default_rng(deviation)
    for mask in [0, -np.inf, -1e9, -1e30, oracle.FLOAT32.min] * 3:
        base = rng.normal(size=(6, 6))
        # Rounded and symmetric, so that there are many cycles and several high-probability trees.
        scores = np.round(base + base.T) * deviation + rng.normal(size=(6, 6)) + shift
        masked = rng.random((6, 6)) < 0.3 * bool(mask)
        masked[np.arange(1, 6), np.arange(5)] = False
        assert_inference_matches_enumeration(np.where(masked, mask, scores), single_root, projective)


@pytest.mark.parametrize("words", [1, 10, 100, 300, 400])
def test_zero_scores_give_closed_form_tree_counts(words):
    scores = np.zeros((words + 1, words + 1))
    assert log_partition(scores) == pytest.approx((words - 1) * math.log(words))
    assert entropy(scores, single_root=False) == pytest.approx((words - 1) * math.log(words + 1))
    projective_trees = math.comb(3 * words, words) // (2 * words + 1)
    assert log_partition(scores, projective=True, single_root=False) == pytest.approx(math.log(projective_trees))


@projectivity_modes
@pytest.mark.parametrize("deviation", [1, 50, 2000])
def test_long_sentences_have_consistent_marginals(deviation, projective):
    scores, direction = np.random.default_rng(2).normal(size=(2, 501, 501))
    scores *= deviation
    actual = marginals(scores, projective=projective)
    assert actual.min() >= 0
    np.testing.assert_allclose([*actual[1:].sum(axis=1), actual[:, 0].sum()], 1, atol=1e-7)
    above, below = log_partition([scores + 1e-4 * direction, scores - 1e-4 * direction], projective=projective)
    assert (actual * direction).sum() == pytest.approx((above - below) / 2e-4, abs=1e-3)


@projectivity_modes
def test_marginals_of_large_magnitude_scores(projective):
    rng = np.random.default_rng(5)
    scores = rng.normal(size=(200, 200)) * 1e30
    best = mst_fast.decode(scores, projective=projective)
    assert (marginals(scores, projective=projective).argmax(axis=1)[1:] == best[1:]).all()
    mixed = rng.choice([1e308, -1.79e308, -1e30, -1e9, 1], (50, 16, 16))
    np.testing.assert_allclose(marginals(mixed, projective=projective)[:, 1:].sum(axis=2), 1)


def make_two_cycle_scores(strength):
    scores = np.random.default_rng(3).normal(size=(5, 5))
    scores[[1, 2, 3, 4], [2, 1, 4, 3]] += strength
    return scores


SAMPLING_CASES = {
    "mild": make_two_cycle_scores(0),
    "sticky": make_two_cycle_scores(2.5),
    "trap": make_two_cycle_scores(30),
    "deep-trap": make_two_cycle_scores(2000),
    "root-loving": make_two_cycle_scores(0) + [4, 0, 0, 0, 0],
    "forbidden": np.where(np.random.default_rng(5).random((5, 5)) < 0.3, -np.inf, make_two_cycle_scores(10)),
    "one-root-child": np.where(np.arange(5)[:, None] == 2, [0, -1e30, 0, -1e30, -1e30], make_two_cycle_scores(30)),
}


@projectivity_modes
@root_modes
@pytest.mark.parametrize("scores", SAMPLING_CASES.values(), ids=SAMPLING_CASES)
def test_samples_follow_the_distribution(scores, single_root, projective):
    trees = oracle.enumerate_allowed_trees(scores, single_root, projective)
    expected = oracle.compute_distribution(scores, trees)[1] * 40_000
    samples = sample(scores, 40_000, single_root=single_root, projective=projective, rng=0)
    radix_weights = 5 ** np.arange(4)
    counts = np.bincount(samples[:, 1:] @ radix_weights, minlength=625)[trees[:, 1:] @ radix_weights]
    assert counts.sum() == 40_000
    is_frequent = expected >= 5
    assert counts[~is_frequent].sum() <= stats.poisson.isf(1e-5, expected[~is_frequent].sum() + 1e-9)
    statistic = ((counts - expected)[is_frequent] ** 2 / expected[is_frequent]).sum()
    assert stats.chi2.sf(statistic, is_frequent.sum()) > 1e-4


@projectivity_modes
def test_samples_of_a_long_sentence_match_its_marginals(projective):
    scores = oracle.SCORE_GENERATORS["symmetric"](np.random.default_rng(4), (40, 40))
    samples = sample(scores, 5000, projective=projective, rng=0)
    assert mst_fast.is_tree(samples).all()
    frequencies = (samples[:, :, None] == np.arange(40)).mean(axis=0)
    np.testing.assert_allclose(frequencies, marginals(scores, projective=projective), atol=0.03)


def test_sampling_respects_seed_and_known_heads():
    scores, rng = make_two_cycle_scores(30), np.random.default_rng(7)
    first, second = sample(scores, 50, rng=rng), sample(scores, 50, rng=rng)
    assert (first == sample(scores, 50, rng=7)).all()
    assert (first != second).any()
    assert (sample(scores, 50, known_heads=[-1, 4, -1, 0, -1])[:, [1, 3]] == [4, 0]).all()
    assert sample(scores, 0).shape == (0, 5)
    assert sample([[0]], 2).tolist() == [[-1], [-1]]


def test_batches_match_single_sentences():
    matrices = [matrix.astype(np.float16) for matrix in oracle.generate_score_matrices("normal", 7)]
    padded, lengths = inputs.pad(matrices)
    actual = marginals(padded, lengths)
    assert actual.dtype == marginals(matrices)[0].dtype == np.float16
    np.testing.assert_array_equal(actual, inputs.pad([marginals(matrix) for matrix in matrices])[0])
    assert log_partition(padded, lengths).tolist() == [log_partition(matrix) for matrix in matrices]
    assert [trees.tolist() for trees, _ in k_best(padded, 3, lengths)] == [k_best(m, 3)[0].tolist() for m in matrices]
    assert [trees.shape for trees in sample(padded, 3, lengths)] == [(3, len(matrix)) for matrix in matrices]


@pytest.mark.parametrize("function", [k_best, sample])
def test_negative_or_excessive_tree_count_raises(function):
    with pytest.raises(ValueError, match="must be at least"):
        function(np.zeros((3, 3)), -1)
    with pytest.raises(TooLargeError, match="trees of 30 words are too many"):
        function(np.zeros((31, 31)), 10**30)
