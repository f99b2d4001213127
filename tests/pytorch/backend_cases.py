"""The backends and tree families under test, random inputs for them, and the quantities that they compute."""

import importlib.util
import os
from typing import NamedTuple

import pytest

torch = pytest.importorskip("torch")
TreeCRF = pytest.importorskip("mst_fast.torch").TreeCRF

HAS_GPU = torch.cuda.is_available()
IS_INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
TRITON_DEVICE = "cpu" if IS_INTERPRETED else "cuda"
HAS_TRITON = importlib.util.find_spec("triton") is not None
needs_triton = pytest.mark.skipif(not (HAS_TRITON and (IS_INTERPRETED or HAS_GPU)), reason="cannot run Triton kernels")
needs_gpu = pytest.mark.skipif(not (HAS_TRITON and HAS_GPU) or IS_INTERPRETED, reason="needs Triton on a GPU")


class Target(NamedTuple):
    backend: str
    device: str


CPU = Target("cpu", "cpu")
TRITON = Target("triton", TRITON_DEVICE)
targets = pytest.mark.parametrize(
    "target",
    [
        pytest.param(CPU, id="cpu"),
        pytest.param(TRITON, id="triton", marks=needs_triton),
        *[pytest.param(Target("cpu", "cuda"), id="copied")] * HAS_GPU,
    ],
)
families = pytest.mark.parametrize("family", ["nonprojective", "projective", "siblings"])


def make_scores(family, lengths, seed=0, scale=1.0, dtype=torch.float32):
    """Return normal arc scores, and sibling scores if `family` has them, with NaN in every unused element."""
    generator = torch.Generator().manual_seed(seed)
    node_count = max(lengths) + 1
    last = torch.tensor(lengths).view(-1, 1, 1, 1)
    dependent, head, sibling = (torch.arange(node_count).view(-1, *[1] * axes) for axes in (2, 1, 0))
    is_arc = (dependent >= 1) & (dependent <= last) & (head <= last) & (dependent != head)
    masks = [is_arc[..., 0]]
    if family == "siblings":
        masks.append(is_arc & ((sibling - head) * (dependent - sibling) > 0))
    scores = [scale * torch.randn(mask.shape, generator=generator, dtype=torch.float64) for mask in masks]
    return [torch.where(mask, tensor, torch.nan).to(dtype) for mask, tensor in zip(masks, scores)]


def make_crf(target, family, scores, lengths, **options):
    siblings = scores[1] if len(scores) > 1 else None
    projective = family != "nonprojective"
    return TreeCRF(scores[0], lengths, siblings=siblings, projective=projective, backend=target.backend, **options)


def make_leaves(tensors, device):
    return [tensor.detach().to(device).requires_grad_() for tensor in tensors]


def differentiate(value, leaves):
    """Return `value` and the gradients of a fixed weighted sum of it, all as float64 on the CPU."""
    weights = torch.arange(1, value.numel() + 1).view(value.shape).cos().to(value)
    gradients = torch.autograd.grad(value, leaves, weights, materialize_grads=True)
    return [tensor.detach().cpu().double() for tensor in (value, *gradients)]


def list_quantities(heads):
    """Map names to functions of two distributions."""
    return {
        "log_partition": lambda crf, _: crf.log_partition,
        "marginals": lambda crf, _: crf.marginals,
        "log_prob": lambda crf, _: crf.log_prob(heads),
        "score": lambda crf, _: crf.score(heads),
        "entropy": lambda crf, _: crf.entropy(),
        "kl": torch.distributions.kl_divergence,
    }


def evaluate_quantity(quantity, target, family, scores, other_scores, lengths, **options):
    """Return the value of `quantity`, and its gradients with respect to both lists of scores."""
    leaves, other_leaves = make_leaves(scores, target.device), make_leaves(other_scores, target.device)
    crf, other = (make_crf(target, family, tensors, lengths, **options) for tensors in (leaves, other_leaves))
    return differentiate(quantity(crf, other), leaves + other_leaves)
