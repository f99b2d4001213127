"""Large-magnitude scores (masks), avoidable or not, among small scores, against exact arithmetic."""

import math
from functools import partial

import numpy as np
import oracle
import pytest
import rational
from oracle import FLOAT32, MASKS, make_masked_scores, mask_sets, projectivity_modes, root_modes
from scipy import stats
from support import inputs

import mst_fast
from mst_fast import NoTreeError, decode, entropy, k_best, log_partition, marginals, sample, tree_score


def generate_small_cases(masks, single_root, projective, count=30):
    rng = np.random.default_rng(len(masks))
    for index in range(count):
        scores = make_masked_scores(rng, (index % 4 + 3,) * 2, masks)
        known_heads = oracle.make_random_known_heads(rng, len(scores)) if index % 5 == 4 else None
        trees = oracle.enumerate_allowed_trees(scores, single_root, projective, known_heads)
        options = {"single_root": single_root, "projective": projective, "known_heads": known_heads}
        if len(trees):
            integer_scores = rational.to_integer_scores(scores)
            yield (
                scores,
                options,
                trees,
                [rational.compute_tree_score(integer_scores, heads) for heads in trees.tolist()],
            )
        else:
            with pytest.raises(NoTreeError):
                decode(scores, **options)


def generate_decoders(single_root, projective, known_heads=None):
    options = {"single_root": single_root, "projective": projective, "known_heads": known_heads}
    yield partial(decode, **options)
    yield lambda scores: mst_fast.decode_labeled(scores[..., None], **options)[0]
    if known_heads is None:
        yield partial(mst_fast.eisner if projective else mst_fast.chu_liu_edmonds, single_root=single_root)


def test_minimal_examples_with_large_masks():
    assert decode([[0, 0, 0], [-1e30, 0, 0], [-1e30, 7, 0]]).tolist() == [-1, 0, 1]
    assert entropy([[0, 0, 0], [-1e9, 0, -1e30], [-1e9, -1e30, 0]]) == pytest.approx(math.log(2))
    assert tree_score([[0] * 4, [1e30, 0, 0, 0], [0, 3, 0, 0], [0, 0, -1e30, 0]], [-1, 0, 1, 2]) == 3


@projectivity_modes
@root_modes
@mask_sets
def test_decoding_and_k_best_match_exact_arithmetic(masks, single_root, projective):
    for scores, options, _, totals in generate_small_cases(masks, single_root, projective):
        integer_scores, ranked = rational.to_integer_scores(scores), sorted(totals, reverse=True)
        for decoder in generate_decoders(**options):
            assert rational.compute_tree_score(integer_scores, decoder(scores)) == ranked[0]
        for k in (1, 2, 9, 1000):
            trees, reported = k_best(scores, k, **options)
            assert len(set(map(tuple, trees.tolist()))) == len(trees) == min(k, len(ranked))
            gaps = [
                rational.round_to_float(rational.compute_tree_score(integer_scores, heads) - best)
                for heads, best in zip(trees, ranked)
            ]
            assert max(map(abs, gaps)) < 1e-9
            assert reported.tolist() == pytest.approx(
                list(map(rational.round_to_float, ranked[:k])), rel=1e-15, abs=1e-9
            )


@projectivity_modes
@root_modes
@mask_sets
def test_inference_and_samples_match_exact_arithmetic(masks, single_root, projective):
    for scores, options, trees, totals in generate_small_cases(masks, single_root, projective):
        best = max(totals)
        weights = np.exp([rational.round_to_float(total - best) for total in totals])
        probabilities = weights / weights.sum()
        expected = np.einsum("t,twh->wh", probabilities, trees[:, :, None] == np.arange(len(scores)))
        log_z = rational.Weight(best, weights.sum()).log()
        assert log_partition(scores, **options) == pytest.approx(log_z, rel=1e-15, abs=1e-7)
        np.testing.assert_allclose(marginals(scores, **options), expected, atol=1e-7)
        assert entropy(scores, **options) == pytest.approx(stats.entropy(probabilities), abs=1e-6)
        samples = sample(scores, 400, rng=0, **options)
        assert set(map(tuple, samples.tolist())) <= set(map(tuple, trees[probabilities > 1e-12].tolist()))
        np.testing.assert_allclose((samples[:, :, None] == np.arange(len(scores))).mean(axis=0), expected, atol=0.13)


@root_modes
@mask_sets
def test_second_order_decoding_matches_exact_arithmetic(masks, single_root):
    rng = np.random.default_rng(1)
    for node_count in [3, 4, 5, 6] * 5:
        scores = (
            make_masked_scores(rng, (node_count, node_count), masks)
            if rng.random() < 0.7
            else rng.normal(size=(node_count, node_count))
        )
        siblings = make_masked_scores(rng, (node_count,) * 3, masks)
        integer_scores, integer_siblings = (
            rational.to_integer_scores(scores),
            [rational.to_integer_scores(plane) for plane in siblings],
        )
        totals = {}
        for heads in oracle.enumerate_all_trees(node_count - 1, single_root, True).tolist():
            terms = [integer_scores[word][heads[word]] for word in range(1, node_count)]
            terms += [integer_siblings[word][head][sibling] for word, head, sibling in oracle.sibling_parts(heads)]
            if None not in terms:
                totals[tuple(heads)] = sum(terms)
        if totals:
            heads = mst_fast.eisner_siblings(scores, siblings, single_root=single_root)
            assert totals[tuple(heads.tolist())] == max(totals.values())


@projectivity_modes
@root_modes
@pytest.mark.parametrize(
    "name", ["1e7", "1e30", "three", "middling", "multiples", "tenfold", "unrelated", "with-least"]
)
def test_longer_sentences_match_exact_arithmetic(name, single_root, projective):
    rng = np.random.default_rng(2)
    compute_partition = partial(
        rational.compute_projective_partition if projective else rational.compute_non_projective_partition,
        single_root=single_root,
    )
    options = {"single_root": single_root, "projective": projective}
    for node_count in (12, 20, 33):
        scores = make_masked_scores(rng, (node_count, node_count), MASKS[name])
        integer_scores = rational.to_integer_scores(scores)
        partition = compute_partition(integer_scores)
        best = partition.exponent if projective else rational.compute_best_score(integer_scores, single_root)
        for decoder in [*generate_decoders(**options), lambda scores: k_best(scores, 3, **options)[0][0]]:
            assert rational.compute_tree_score(integer_scores, decoder(scores)) == best
        assert log_partition(scores, **options) == pytest.approx(partition.log(), rel=1e-15, abs=1e-6)
        actual = marginals(scores, **options)
        for word in rng.integers(1, node_count, 2):
            head = actual[word].argmax()
            constrained_row = [score if other == head else None for other, score in enumerate(integer_scores[word])]
            with_arc = compute_partition([*integer_scores[:word], constrained_row, *integer_scores[word + 1 :]])
            assert actual[word, head] == pytest.approx(float(with_arc / partition), abs=1e-6)


@projectivity_modes
@pytest.mark.parametrize("mask", [-1e9, -1e30, FLOAT32.min])
def test_masking_every_root_arc_does_not_change_single_root_results(mask, projective):
    matrices = inputs.load_score_matrices(inputs.SAMPLE_SCORES / "english-trained.npz")
    zero_root, masked_root = (
        [np.where(np.arange(len(m)) == 0, np.float32(value), m) for m in matrices] for value in (0, mask)
    )
    options = {"projective": projective}
    np.testing.assert_allclose(
        tree_score(zero_root, decode(masked_root, **options)),
        tree_score(zero_root, decode(zero_root, **options)),
        rtol=1e-12,
    )
    np.testing.assert_allclose(entropy(masked_root, **options), entropy(zero_root, **options), atol=1e-8)
    for actual, expected in zip(marginals(masked_root, **options), marginals(zero_root, **options)):
        np.testing.assert_allclose(actual, expected, atol=1e-6)


@projectivity_modes
def test_results_are_independent_of_unavoidable_mask_magnitudes(projective):
    """The masks form four blocks and cannot be avoided or exchanged, so any well-separated values are equivalent."""
    scores = np.random.default_rng(3).normal(size=(301, 301)) * 3
    block = (np.arange(301) - 1) // 75
    level = np.where(block[:, None] == block, 0, np.maximum(block[:, None], block))
    level[:, 0] = 1
    large_masked, small_masked = (
        np.where(level, np.take(mask_values, level), scores)
        for mask_values in ([0, -1e9, -1e30, -1e38], [0, -2e2, -1e3, -5e3])
    )
    best = tree_score(small_masked, decode(small_masked, projective=projective))
    assert tree_score(small_masked, decode(large_masked, projective=projective)) == pytest.approx(best, abs=1e-8)
    np.testing.assert_allclose(
        marginals(large_masked, projective=projective), marginals(small_masked, projective=projective), atol=1e-8
    )
    assert entropy(large_masked, projective=projective) == pytest.approx(
        entropy(small_masked, projective=projective), abs=1e-5
    )


@pytest.mark.parametrize("function", [decode, mst_fast.eisner, partial(k_best, k=2), marginals, entropy, log_partition])
def test_too_many_distinct_unavoidable_masks_raise(function):
    rng = np.random.default_rng(4)
    scores = rng.normal(size=(30, 30))
    scores[:, 0] = -1e30
    pairs = (np.arange(30) + 1) // 2
    scores[:, 1:] = np.where(pairs[:, None] == pairs, scores, -1e30 * rng.uniform(1, 2, (15 + 1,))[pairs])[:, 1:]
    with pytest.raises(ValueError, match="sentence 1: the scores are too far apart.*use -inf") as error_info:
        function([np.zeros((2, 2)), scores])
    assert not isinstance(error_info.value, NoTreeError)
    scores[np.arange(1, 30), np.arange(29)] = 0  # This chain of arcs avoids every mask.
    assert tree_score(scores, decode(scores)) >= 0


@pytest.mark.parametrize("maximize", [False, True])
def test_arborescence_is_exact_for_large_weights(maximize):
    rng = np.random.default_rng(5)
    sign = 1 if maximize else -1
    for weights in (rng.integers(0, 10**12, (40, 40)), np.exp(rng.uniform(0, 30, (40, 40))).round()):
        weights = np.minimum(weights, weights.T)
        integer_scores = rational.to_integer_scores(np.pad(sign * weights.T.astype(float), (1, 0)))
        heads = [-1, *(mst_fast.arborescence(weights, maximize=maximize) + 1)]
        assert rational.compute_tree_score(integer_scores, heads) == rational.compute_best_score(integer_scores, True)
