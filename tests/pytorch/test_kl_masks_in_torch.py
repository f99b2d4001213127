"""`kl_divergence` of two TreeCRFs under finite masks, and both of its gradients, against exact arithmetic."""

import numpy as np
import pytest
from enumerated import Enumerated
from oracle import root_modes

torch = pytest.importorskip("torch")
TreeCRF = pytest.importorskip("mst_fast.torch").TreeCRF
models = pytest.mark.parametrize("model", ["any", "projective", "siblings"])
dtypes = pytest.mark.parametrize("dtype", ["float32", "float64"])
masks = pytest.mark.parametrize("mask", [-1e9, -1e30, "min"])


def resolve_mask(mask, dtype):
    return np.finfo(dtype).min if mask == "min" else mask


def check_kl(first_parts, second_parts, **options):
    """Compare the value and the gradients with enumeration, and return the value."""
    first, second = (Enumerated(*parts, **options) for parts in (first_parts, second_parts))
    expected, first_gradients = first.compute_kl(second)
    second_gradients = [q - p for p, q in zip(first.marginals(), second.marginals())]
    tensors = [[torch.tensor(part, requires_grad=True) for part in parts] for parts in (first_parts, second_parts)]
    crfs = [TreeCRF(arcs, siblings=siblings[0] if siblings else None, **options) for arcs, *siblings in tensors]
    kl = torch.distributions.kl_divergence(*crfs)
    assert kl.item() == pytest.approx(expected, rel=1e-6, abs=1e-6)
    kl.backward()
    for tensor, gradient in zip(tensors[0], first_gradients, strict=True):
        np.testing.assert_allclose(tensor.grad.double(), gradient, atol=1e-6 * max(expected, 1))
    for tensor, gradient in zip(tensors[1], second_gradients, strict=True):
        np.testing.assert_allclose(tensor.grad, gradient, atol=1e-6)
    return kl.item()


def add_zero_siblings(arcs, model):
    return [arcs, np.zeros((len(arcs),) * 3, arcs.dtype)] if model == "siblings" else [arcs]


@models
@dtypes
@masks
def test_masked_root_column(mask, dtype, model):
    first = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]], dtype)
    second = np.zeros((3, 3), dtype)
    second[:, 0] = resolve_mask(mask, dtype)
    kl = check_kl(add_zero_siblings(first, model), add_zero_siblings(second, model), projective=model != "any")
    assert kl == pytest.approx(0.327813, abs=1e-6)


@models
@root_modes
def test_two_float64_minima_in_one_tree(model, single_root):
    first, second = np.zeros((2, 3, 3))
    first[1, 2] = first[2, 0] = 2
    second[1, 0] = second[2, 1] = np.finfo(np.float64).min
    parts = add_zero_siblings(first, model), add_zero_siblings(second, model)
    assert np.isfinite(check_kl(*parts, projective=model != "any", single_root=single_root))


@models
@root_modes
@dtypes
@masks
def test_sparse_masks(mask, dtype, model, single_root):
    rng = np.random.default_rng(0)
    shapes = [(5, 5), (5, 5, 5)] if model == "siblings" else [(5, 5)]
    for deviation in (1, 30, 30):
        first, second = ([rng.normal(0, scale, shape).astype(dtype) for shape in shapes] for scale in (deviation, 1))
        second[0][:, 0] = second[-1][3, 1] = resolve_mask(mask, dtype)
        first[0][:, 0] -= 60
        check_kl(first, second, projective=model != "any", single_root=single_root)
