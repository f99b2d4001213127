"""Second-order inference, Hessian-vector products, and entropy and KL gradients, against exact enumeration."""

import numpy as np
import oracle
import pytest
from enumerated import Enumerated
from oracle import make_masked_scores, mask_sets, root_modes
from scipy import stats

import mst_fast
from mst_fast import NoTreeError, entropy, k_best, log_partition, marginals, sample
from mst_fast._kernels.bindings import expectations, partition

models = pytest.mark.parametrize("model", ["any", "projective", "siblings"])
SCORE_GENERATORS = {
    **{
        name: kind
        for name, kind in oracle.SCORE_GENERATORS.items()
        if not name.startswith("huge") and name != "symmetric"
    },
    "sharp": lambda rng, shape: 50 * rng.normal(size=shape),
    "very-sharp": lambda rng, shape: 3000 * rng.normal(size=shape),
    "pairs": lambda rng, shape: 40 * ((half := rng.normal(size=shape)) + half.swapaxes(0, 1)),
}


def generate_sentences(draw, model, single_root, count=16):
    """Yield arc scores, sibling scores or None, and the keyword arguments of `log_partition`."""
    rng = np.random.default_rng(len(model))
    for index in range(count):
        node_count = index + 1 if index < 3 else 4 + index % (2 if model == "any" else 3)
        known_heads = oracle.make_random_known_heads(rng, node_count) if index % 5 == 4 else None
        siblings = draw(rng, (node_count,) * 3) if model == "siblings" else None
        scores = (
            draw(rng, (node_count, node_count))
            if siblings is None or index % 3
            else rng.normal(size=(node_count, node_count))
        )
        yield scores, siblings, {"projective": model != "any", "single_root": single_root, "known_heads": known_heads}


def make_kernel_arguments(scores, siblings, options):
    float64_parts = [None if part is None else part.astype(np.float64) for part in (scores, siblings)]
    return *float64_parts, None, options["known_heads"], options["projective"], options["single_root"], 1


def assert_close(actual, expected, tolerance=1e-7):
    assert len(actual) == len(expected)
    for actual_part, expected_part in zip(actual, expected):
        np.testing.assert_allclose(actual_part, expected_part, atol=tolerance, rtol=tolerance)


def run_kl_kernel(first, second):
    terms = np.zeros((1, 2 * len(first[0])))
    partition.log_partitions(*make_kernel_arguments(*second), False, terms)
    scores, siblings, _, known_heads, *_ = make_kernel_arguments(*second)
    return expectations.divergences(*make_kernel_arguments(*first), scores, siblings, known_heads, terms, True, True)


def check_inference_and_derivatives(draw, model, single_root):
    rng = np.random.default_rng(0)
    for scores, siblings, options in generate_sentences(draw, model, single_root):
        reference, arguments = Enumerated(scores, siblings, **options), make_kernel_arguments(scores, siblings, options)
        if not reference.totals:
            with pytest.raises(NoTreeError):
                log_partition(scores, siblings=siblings, **options)
            continue
        assert log_partition(scores, siblings=siblings, **options) == pytest.approx(
            reference.log_partition, 1e-12, 1e-7
        )
        assert_close(partition.log_partitions(*arguments, True)[1], reference.marginals())
        value, gradient = expectations.entropies(*arguments, True)
        assert value == pytest.approx(reference.compute_expectation(reference.get_surprisal), abs=1e-6)
        assert_close([-part for part in gradient], reference.compute_covariances(reference.get_surprisal), 1e-6)

        direction = [rng.normal(size=part.shape) for part in reference.parts]
        expected = reference.compute_covariances(
            lambda heads: sum(part[element_index] for part, element_index in reference.iterate_parts(heads, direction))  # noqa: B023
        )
        assert_close(expectations.covariances(*arguments, *[*direction, None][:2]), expected)


def check_kl(first, second):
    """Compare KL, its gradient and the marginals with exact arithmetic. Return False if either input has no tree."""
    first_reference, second_reference = (
        Enumerated(scores, siblings, **options) for scores, siblings, options in (first, second)
    )
    if not first_reference.totals or not second_reference.totals:
        with pytest.raises(NoTreeError):
            run_kl_kernel(first, second)
        return False
    value, gradient, first_marginals = run_kl_kernel(first, second)
    expected, expected_gradient = first_reference.compute_kl(second_reference)
    assert value == pytest.approx(expected, 1e-6, 1e-6)
    assert_close(first_marginals, first_reference.marginals())
    for actual, reference in zip(gradient, expected_gradient, strict=True):
        np.testing.assert_allclose(actual, reference, rtol=0, atol=1e-6 * max(expected, 1) if expected < np.inf else 0)
    return True


@models
@root_modes
@pytest.mark.parametrize("kind", SCORE_GENERATORS)
def test_inference_and_derivatives_match_enumeration(kind, model, single_root):
    check_inference_and_derivatives(SCORE_GENERATORS[kind], model, single_root)


@models
@root_modes
@mask_sets
def test_masked_inference_and_derivatives_match_enumeration(masks, model, single_root):
    check_inference_and_derivatives(lambda rng, shape: make_masked_scores(rng, shape, masks), model, single_root)


@models
@root_modes
@mask_sets
def test_kl_with_shared_masks_matches_enumeration(masks, model, single_root):
    rng = np.random.default_rng(1)
    for *parts, options in generate_sentences(
        lambda rng, shape: make_masked_scores(rng, shape, masks), model, single_root, 10
    ):
        second_parts = [None if part is None else part + rng.normal(size=part.shape) for part in parts]
        check_kl((*parts, options), (*second_parts, options))


@models
@root_modes
@pytest.mark.parametrize("own_kind", ["normal", "forbidden", "sparse", "mask-1e30", "shifted"])
@pytest.mark.parametrize("other_kind", ["sharp", "forbidden", "mask-1e9", "mask-min"])
def test_kl_between_score_distributions_matches_enumeration(own_kind, other_kind, model, single_root):
    rng = np.random.default_rng(2)
    compared_count = 0
    for *parts, options in generate_sentences(SCORE_GENERATORS[own_kind], model, single_root, 10):
        second_parts = [None if part is None else SCORE_GENERATORS[other_kind](rng, part.shape) for part in parts]
        compared_count += check_kl((*parts, options), (*second_parts, {**options, "known_heads": None}))
    assert compared_count >= 2


@pytest.mark.parametrize("mask", [-np.inf, -1e30])
def test_kl_ignores_mask_on_infeasible_arc(mask):
    """Such an arc's marginal is zero only up to rounding."""
    for seed in range(50):
        scores, second_scores = np.random.default_rng(seed).normal(size=(2, 6, 6))
        options = {"projective": False, "single_root": True, "known_heads": np.array([-1, -1, 1, 2, -1, 3])}
        second_scores[1, [2, 3, 5]] = mask
        check_kl((scores, None, options), (second_scores, None, {**options, "known_heads": None}))


@models
@root_modes
@pytest.mark.parametrize(("words", "scale"), [(9, 1), (41, 3), (70, 1), (70, 60), (37, 400)])
def test_derivatives_of_long_sentences_match_finite_differences(words, scale, model, single_root):
    rng = np.random.default_rng(words)
    shapes = [(words + 1,) * rank for rank in ([2, 3] if model == "siblings" else [2])]
    parts, direction = ([deviation * rng.normal(size=shape) for shape in shapes] for deviation in (scale, 1))
    options = {"projective": model != "any", "single_root": single_root, "known_heads": None}

    def make_perturbed_arguments(step):
        return make_kernel_arguments(
            *[*(part + step * tangent for part, tangent in zip(parts, direction)), None][:2], options
        )

    def compute_directional_derivative(gradient):
        return sum((part * tangent).sum() for part, tangent in zip(gradient, direction))

    step = 1e-4
    (high, above), (low, below) = (
        partition.log_partitions(*make_perturbed_arguments(sign * step), True) for sign in (1, -1)
    )
    assert compute_directional_derivative(
        partition.log_partitions(*make_perturbed_arguments(0), True)[1]
    ) == pytest.approx((high - low) / 2 / step, abs=1e-5)
    actual = expectations.covariances(*make_perturbed_arguments(0), *[*direction, None][:2])
    assert_close(actual, [(a - b) / 2 / step for a, b in zip(above, below)], 1e-6)
    high, low = (expectations.entropies(*make_perturbed_arguments(sign * step), False)[0] for sign in (1, -1))
    assert -compute_directional_derivative(
        expectations.entropies(*make_perturbed_arguments(0), True)[1]
    ) == pytest.approx((high - low) / 2 / step, abs=1e-3)


@models
def test_hvp_ignores_direction_at_zero_probability_arcs(model):
    scores, siblings = np.zeros((5, 5)), np.zeros((5, 5, 5)) if model == "siblings" else None
    scores[1, 3] = -np.inf
    arguments = make_kernel_arguments(
        scores, siblings, {"projective": model != "any", "single_root": True, "known_heads": None}
    )
    direction = np.random.default_rng(0).normal(size=(5, 5))
    expected = expectations.covariances(*arguments, direction, siblings)
    direction[1, 3] = direction[0] = direction[2, 2] = np.nan
    assert_close(expectations.covariances(*arguments, direction, siblings), expected, 0)
    infinite_direction = np.where(np.eye(5, k=1), np.inf, direction)
    assert np.isnan(expectations.covariances(*arguments, infinite_direction, siblings)[0][1:]).all()
    assert_close(expectations.covariances(*arguments, direction, siblings), expected, 0)


@root_modes
@pytest.mark.parametrize("kind", ["normal", "ties", "forbidden", "mask-1e30", "sharp"])
def test_k_best_with_siblings_matches_enumeration(kind, single_root):
    for scores, siblings, options in generate_sentences(SCORE_GENERATORS[kind], "siblings", single_root):
        if totals := Enumerated(scores, siblings, **options).totals:
            trees, actual_totals = k_best(scores, 25, siblings=siblings, **options)
            assert len(set(map(tuple, trees.tolist()))) == len(trees)
            expected = sorted(totals.values(), reverse=True)[:25]
            assert sorted((totals[tuple(heads)] for heads in trees.tolist()), reverse=True) == expected
            np.testing.assert_allclose(actual_totals, [total / 2**1074 for total in expected], atol=1e-9)


@root_modes
@pytest.mark.parametrize("shift", [0, 1000], ids=["plain", "logarithms"])
def test_samples_with_siblings_follow_the_distribution(shift, single_root):
    rng = np.random.default_rng(0)
    scores, siblings = rng.normal(size=(5, 5)) / 2, rng.normal(size=(5, 5, 5)) / 2
    scores[4, 1] -= shift
    siblings[4, 1] += shift
    options = {"projective": True, "single_root": single_root}
    probabilities = Enumerated(scores, siblings, **options).probabilities
    samples = list(map(tuple, sample(scores, 20_000, rng=0, siblings=siblings, **options).tolist()))
    counts = [samples.count(heads) for heads in probabilities]
    assert stats.chisquare(counts, 20_000 * np.array(list(probabilities.values()))).pvalue > 1e-3


@root_modes
@pytest.mark.parametrize("node_count", [2, 5, 6, 9, 10, 11, 12, 13, 34, 39])
def test_sibling_layouts_agree_and_unused_elements_are_ignored(node_count, single_root):
    """Contiguous float32 is transposed in tiles of 4 × 4, and other layouts an element at a time."""
    rng, options = np.random.default_rng(node_count), {"projective": True, "single_root": single_root}
    scores, siblings = (rng.standard_normal((node_count,) * rank, np.float32) for rank in (2, 3))
    word, head, sibling = np.indices(siblings.shape)
    is_used = ((word - sibling) * (sibling - head) > 0) & (word > 0) & ((head > 0) | (not single_root))
    _, expected = marginals(scores, siblings=siblings.astype(np.float64), **options)
    assert ((expected > 0) == is_used).all()
    siblings[~is_used] = np.nan
    for layout in (siblings, np.asfortranarray(siblings), np.flip(np.flip(siblings).copy())):
        np.testing.assert_array_equal(marginals(scores, siblings=layout, **options)[1], expected.astype(np.float32))


@pytest.mark.parametrize("score", [599, 600.5, 601, 650, 800])
def test_sibling_scores_near_overflow(score):
    scores, siblings = np.zeros((6, 6)), np.zeros((6, 6, 6))
    siblings[4, 1, 2], scores[4, 1] = score, -score
    expected = Enumerated(scores, siblings, projective=True)
    assert log_partition(scores, projective=True, siblings=siblings) == pytest.approx(expected.log_partition)
    assert_close(marginals(scores, projective=True, siblings=siblings), expected.marginals())


def test_sibling_inference_agrees_across_batch_formats_and_dtypes():
    rng = np.random.default_rng(0)
    scores, siblings, lengths = rng.normal(size=(3, 9, 9)), rng.normal(size=(3, 9, 9, 9)).astype(np.float32), [8, 0, 4]
    ragged = [
        [part[i][(slice(n + 1),) * (part.ndim - 1)] for i, n in enumerate(lengths)] for part in (scores, siblings)
    ]
    arc_marginals, sibling_marginals = marginals(scores, lengths, projective=True, siblings=siblings)
    assert (arc_marginals.dtype, sibling_marginals.dtype, sibling_marginals.shape) == (
        np.float64,
        np.float32,
        siblings.shape,
    )
    assert not sibling_marginals[1].any() and not sibling_marginals[2, 5:].any()
    assert_close(
        marginals(ragged[0], projective=True, siblings=ragged[1])[1][2:], [sibling_marginals[2, :5, :5, :5]], 0
    )
    for function in (log_partition, entropy):
        expected = function(scores, lengths, projective=True, siblings=siblings)
        assert (function(ragged[0], projective=True, siblings=ragged[1]) == expected).all()
        assert (function(scores, lengths, projective=True, siblings=np.asfortranarray(siblings)) == expected).all()
        np.testing.assert_allclose(
            function(scores, projective=True, siblings=0 * siblings), function(scores, projective=True)
        )


@pytest.mark.parametrize("function", [log_partition, marginals, entropy])
def test_invalid_sibling_arguments_raise(function):
    scores, siblings = np.zeros((2, 5, 5)), np.zeros((2, 5, 5, 5))
    siblings[:, 1, 2] = siblings[:, 0] = siblings[:, 3, 0] = np.nan  # no tree has these
    function(scores, projective=True, siblings=siblings)
    with pytest.raises(ValueError, match="siblings needs projective=True"):
        function(scores, siblings=siblings)
    with pytest.raises(ValueError, match="siblings must have shape"):
        function(scores, projective=True, siblings=siblings[..., 1:])
    siblings[1, 4, 1, 2] = np.nan
    with pytest.raises(ValueError, match=r"sentence 1: siblings\[4, 1, 2\] is nan"):
        function(scores, projective=True, siblings=siblings)
    with pytest.raises(NoTreeError, match="arcs and siblings"):
        function(scores[0, :4, :4], projective=True, known_heads=[-1, 0, 1, 1], siblings=np.full((4, 4, 4), -np.inf))
    with pytest.raises(mst_fast.TooLargeError, match="summing with siblings takes at most 1,000"):
        function(np.zeros((1002, 1002)), projective=True, siblings=np.broadcast_to(np.float16(0), (1002,) * 3))
