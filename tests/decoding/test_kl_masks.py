"""KL and its gradient under masks that the first distribution does not share, against exact arithmetic."""

import decimal

import numpy as np
import oracle
import pytest
from enumerated import Enumerated
from oracle import FLOAT32, FLOAT64, mask_sets, root_modes
from test_derivatives import assert_close, check_kl, models, run_kl_kernel

large_masks = pytest.mark.parametrize("mask", [-1e9, -1e30, float(FLOAT32.min), float(FLOAT64.min)])


def make_options(model, single_root):
    return {"projective": model != "any", "single_root": single_root, "known_heads": None}


def draw_parts(draw, model, node_count):
    return draw((node_count,) * 2), draw((node_count,) * 3) if model == "siblings" else None


def draw_masked_scores(rng, shape, masks):
    """Draw scores of random scale, sometimes symmetric, with masks on the root column, on a few parts or on many."""
    scores = rng.normal(size=shape) * rng.choice([0, 1, 10, 40, 300])
    if rng.random() < 0.3:
        scores = scores + scores.swapaxes(0, 1)
    if rng.random() < 0.3:
        return oracle.make_masked_scores(rng, shape, masks)
    if rng.random() < 0.5:
        scores[:, 0] = rng.choice(masks)
    return np.where(rng.random(shape) < rng.choice([0, 0.2]), rng.choice(masks, shape), scores)


@models
@root_modes
@mask_sets
def test_kl_with_random_masks_matches_enumeration(masks, model, single_root):
    rng, options = np.random.default_rng(0), make_options(model, single_root)
    for first_masks in [[0.0], [0.0], masks, [-1e9, -np.inf]] * 3:
        node_count = rng.integers(3, 6)
        first, second = (
            draw_parts(lambda shape, masks=distribution_masks: draw_masked_scores(rng, shape, masks), model, node_count)
            for distribution_masks in (first_masks, masks)
        )
        check_kl((*first, options), (*second, options))


@models
@large_masks
@pytest.mark.parametrize("word_count", [2, 30, 300])
def test_masked_root_column_does_not_change_single_root_kl(word_count, mask, model):
    word_count = min(word_count, 60) if model == "siblings" else word_count
    rng, options = np.random.default_rng(0), make_options(model, True)
    first, second = (draw_parts(rng.standard_normal, model, word_count + 1) for _ in range(2))
    second[0][:, 0] = 0
    expected_value, expected_gradient, _ = run_kl_kernel((*first, options), (*second, options))
    second[0][:, 0] = mask
    value, gradient, _ = run_kl_kernel((*first, options), (*second, options))
    assert value == pytest.approx(expected_value, rel=1e-9)
    assert_close(gradient, expected_gradient)


@models
@large_masks
@pytest.mark.parametrize("excess", [-10, 0, 10])
def test_kl_includes_improbable_second_masked_root_arc(excess, mask, model):
    """Every tree has one mask, and a second has probability near 1 / |mask|, far below the marginals' rounding."""
    rng, options = np.random.default_rng(0), make_options(model, False)
    first, second = (draw_parts(rng.standard_normal, model, 5) for _ in range(2))
    first[0][:, 0] -= np.log(-mask) + excess
    second[0][:, 0] = mask
    check_kl((*first, options), (*second, options))


@root_modes
@pytest.mark.parametrize("mask", [-1e30, float(FLOAT64.min), -np.inf])
@pytest.mark.parametrize("gap", [20, 45, 70, 400, 2000])
def test_kl_with_mask_on_arc_made_improbable_by_a_cycle(gap, mask, single_root):
    """Word 2 prefers head 1, but word 1 needs head 2. The marginal of that arc is lost to cancellation."""
    first, second = np.random.default_rng(0).normal(size=(2, 4, 4))
    first[1, [0, 3]] -= gap
    second[2, 1] = mask
    options = make_options("any", single_root)
    check_kl((first, None, options), (second, None, options))


def test_result_does_not_depend_on_the_decimal_context():
    first, second = np.zeros((2, 4, 4))
    first[:, 0], second[:, 0] = -70, -1e30
    options = make_options("any", False)
    expected, _ = Enumerated(first, **options).compute_kl(Enumerated(second, **options))
    with decimal.localcontext(prec=3, traps=[decimal.FloatOperation, decimal.Inexact]) as context:
        assert run_kl_kernel((first, None, options), (second, None, options))[0] == pytest.approx(expected)
        assert decimal.getcontext() is context and context.prec == 3


def test_kl_beyond_float64_and_the_multiprecision_limit_raises():
    first, second = np.zeros((2, 258, 258))
    first[:, 0], second[:, 0] = -70, -1e30
    options = make_options("any", False)
    with pytest.raises(ValueError, match="too far apart"):
        run_kl_kernel((first, None, options), (second, None, options))
