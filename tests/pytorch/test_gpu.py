"""The Triton backend on a GPU: long sentences, repeatability, and execution without synchronization."""

import contextlib

import pytest
from backend_cases import (
    CPU,
    TRITON,
    Target,
    differentiate,
    evaluate_quantity,
    families,
    list_quantities,
    make_crf,
    make_leaves,
    make_scores,
    needs_gpu,
    torch,
)
from oracle import root_modes

pytestmark = needs_gpu
AUTO = Target("auto", "cuda")


@pytest.fixture(autouse=True)
def let_auto_select_triton(monkeypatch):
    monkeypatch.setattr("mst_fast.torch.backends.selection.AUTO_SELECTS_TRITON", True)


def make_partly_known_heads(family, scores, lengths, single_root=True):
    """Return sampled trees, with half of the heads unknown in every second one."""
    torch.manual_seed(0)
    heads = make_crf(CPU, family, scores, lengths, single_root=single_root).sample()
    heads[1::2, ::2] = -1
    return heads


@families
@root_modes
@pytest.mark.parametrize("lengths", [[31, 30, 17, 1], [63, 32, 33, 47], [100, 64]], ids=lambda lengths: str(lengths[0]))
def test_quantities_match_the_cpu_backend(family, single_root, lengths):
    scores, other_scores = (make_scores(family, lengths, seed, scale=2) for seed in (0, 1))
    arguments = family, scores, other_scores, lengths
    options = {"single_root": single_root, "validate_args": False}
    for name, quantity in list_quantities(make_partly_known_heads(family, scores, lengths, single_root)).items():
        actual, repeated, expected = (
            evaluate_quantity(quantity, target, *arguments, **options) for target in (TRITON, TRITON, CPU)
        )
        torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-5, msg=lambda text, name=name: name + text)
        assert all(map(torch.equal, actual, repeated)), name
    heads = make_crf(TRITON, family, make_leaves(scores, "cuda"), lengths, **options).mode
    assert torch.equal(heads.cpu(), make_crf(CPU, family, scores, lengths, **options).mode)


def mask_randomly(scores, mask):
    """Mask a third of the arcs, but not those of the right-branching chain."""
    is_masked = torch.rand(scores.shape, generator=torch.Generator().manual_seed(0)) < 1 / 3
    is_masked.diagonal(-1, 1, 2).fill_(False)
    return scores.masked_fill(is_masked, mask)


SCORE_TRANSFORMS = {
    "normal": lambda scores: scores,
    "flat": lambda scores: scores * 0,
    "deviation 30": lambda scores: scores * 30,
    "deviation 3000": lambda scores: scores * 3000,
    "shifted": lambda scores: scores + 1e5,
    "symmetric": lambda scores: 20 * (scores.nan_to_num() + scores.nan_to_num().mT),
    "local": lambda scores: (
        scores - 5 * (torch.arange(scores.shape[-1])[:, None] - torch.arange(scores.shape[-1])).abs()
    ),
    "high root": lambda scores: scores + 100 * (torch.arange(scores.shape[-1]) == 0),
    "forbidden": lambda scores: mask_randomly(scores, -torch.inf),
    "masked": lambda scores: mask_randomly(scores * 10, torch.finfo(torch.float32).min),
}


@families
@pytest.mark.parametrize("transform", SCORE_TRANSFORMS.values(), ids=SCORE_TRANSFORMS)
def test_marginals_of_the_longest_sentences(family, transform):
    lengths = [256] if family == "siblings" else [256, 255, 129, 60]
    scores = make_scores(family, lengths)
    scores[0] = transform(scores[0])
    quantity = list_quantities(None)["log_partition"]
    actual, expected = (
        evaluate_quantity(quantity, target, family, scores, scores, lengths, validate_args=False)
        for target in (TRITON, CPU)
    )
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-9)


@families
def test_a_full_batch_repeats_exactly(family):
    lengths = [1 + index % 60 for index in range(400)]
    scores = make_scores(family, lengths)
    heads = make_partly_known_heads(family, scores, lengths).cuda()
    leaves = make_leaves(scores, "cuda")
    crf = make_crf(TRITON, family, leaves, lengths, validate_args=False)

    def compute_gradients():
        return torch.autograd.grad((crf.log_prob(heads) + crf.entropy()).sum(), leaves)

    expected = compute_gradients()
    for _ in range(20):
        assert all(map(torch.equal, compute_gradients(), expected))


@contextlib.contextmanager
def forbid_synchronization():
    torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


def compute_loss(family, scores, lengths, heads, validate_args):
    crf = make_crf(AUTO, family, scores, lengths, validate_args=validate_args)
    teacher = make_crf(AUTO, family, [2 * tensor.detach() for tensor in scores], lengths, validate_args=validate_args)
    return torch.distributions.kl_divergence(teacher, crf) + crf.entropy() - crf.log_prob(heads)


def make_loss_inputs(family, seed):
    lengths = [9, 7, 4]
    scores = make_scores(family, lengths, seed)
    heads = make_partly_known_heads(family, scores, lengths)
    return make_leaves(scores, "cuda"), torch.tensor(lengths).cuda(), heads.cuda()


@families
def test_nothing_synchronizes_without_validation(family):
    scores, lengths, heads = make_loss_inputs(family, 0)
    host_lengths = lengths.tolist()
    with forbid_synchronization():
        compute_loss(family, scores, host_lengths, heads, False).sum().backward()
        make_crf(AUTO, family, scores, lengths, validate_args=False).marginals.square().sum().backward()
        make_crf(AUTO, "projective", scores, lengths, validate_args=False).mode  # noqa: B018
        with pytest.raises(RuntimeError, match="synchroniz"):
            compute_loss(family, scores, lengths, heads, True)
    assert all(tensor.grad.isfinite().all() for tensor in scores)


@families
def test_cuda_graph_replay(family):
    scores, lengths, heads = make_loss_inputs(family, 0)

    def run_step():
        loss = compute_loss(family, scores, lengths, heads, False).sum()
        return loss.detach(), torch.autograd.grad(loss, scores)

    run_step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = run_step()
    new_scores, _, new_heads = make_loss_inputs(family, 1)
    for tensor, new_tensor in zip([*scores, heads], [*new_scores, new_heads]):
        tensor.detach().copy_(new_tensor)
    graph.replay()
    torch.testing.assert_close(captured, run_step(), atol=0, rtol=0)


@pytest.mark.parametrize("validate_args", [False, True])
@pytest.mark.parametrize("family", ["nonprojective", "siblings"])
def test_compile_with_reduced_overhead(family, validate_args):
    torch.compiler.reset()
    compiled = torch.compile(compute_loss, mode="reduce-overhead", fullgraph=True)
    for seed in range(4):
        scores, lengths, heads = make_loss_inputs(family, seed)
        actual = differentiate(compiled(family, scores, lengths, heads, validate_args), scores)
        torch.testing.assert_close(actual, differentiate(compute_loss(family, scores, lengths, heads, True), scores))
