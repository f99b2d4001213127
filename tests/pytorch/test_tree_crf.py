"""TreeCRF against autograd over an enumeration of all trees."""

import numpy as np
import oracle
import pytest
from oracle import root_modes
from scipy import stats

import mst_fast

torch = pytest.importorskip("torch")
TreeCRF = pytest.importorskip("mst_fast.torch").TreeCRF
kl_divergence = torch.distributions.kl_divergence
devices = pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])
models = pytest.mark.parametrize("model", ["any", "projective", "siblings"])
LENGTHS = [4, 1, 3, 0]
GOLD = torch.tensor([[-1, 2, 0, 2, 2], [0, 0, 0, 0, 0], [-1, -100, 1, -1, 7], [-1] * 5])


def make_random_parts(model, seed=0, device="cpu", batch=(4,), node_count=5):
    generator = torch.Generator().manual_seed(seed)
    shapes = [(*batch, *[node_count] * rank) for rank in ([2, 3] if model == "siblings" else [2])]
    return [torch.randn(shape, generator=generator).double().to(device).requires_grad_() for shape in shapes]


def make_crf(model, parts, lengths=LENGTHS, **options):
    return TreeCRF(parts[0], lengths, siblings=[*parts, None][1], projective=model != "any", **options)


def enumerate_tree_scores(model, parts, index, single_root):
    """Return all trees of sentence `index` and their scores."""
    trees = oracle.enumerate_all_trees(LENGTHS[index], single_root, model != "any")
    totals = []
    for heads in trees.tolist():
        total = parts[0][index, range(1, len(heads)), heads[1:]].sum()
        totals.append(total + sum(part[index][cell] for part in parts[1:] for cell in oracle.sibling_parts(heads)))
    return torch.tensor(trees), torch.stack(totals)


def enumerate_quantities(model, parts, other_parts, index, single_root):
    trees, totals = enumerate_tree_scores(model, parts, index, single_root)
    log_probabilities, other_log_probabilities = (
        totals.log_softmax(0),
        enumerate_tree_scores(model, other_parts, index, single_root)[1].log_softmax(0),
    )
    gold = GOLD[index, : trees.shape[1]]
    matches_gold = ((trees == gold) | (gold < 0))[:, 1:].all(1)
    return {
        "log_partition": totals.logsumexp(0),
        "marginals": torch.autograd.grad(totals.logsumexp(0), parts[0], create_graph=True)[0][index],
        "entropy": -(log_probabilities.exp() * log_probabilities).sum(),
        "log_prob": log_probabilities[matches_gold].logsumexp(0),
        "score": totals[matches_gold].logsumexp(0),
        "kl": (log_probabilities.exp() * (log_probabilities - other_log_probabilities)).sum(),
        "best": totals.max(),
    }


QUANTITIES = {
    "log_partition": lambda crf, _: crf.log_partition,
    "marginals": lambda crf, _: crf.marginals,
    "entropy": lambda crf, _: crf.entropy(),
    "log_prob": lambda crf, _: crf.log_prob(GOLD),
    "score": lambda crf, _: crf.score(GOLD),
    "kl": kl_divergence,
    "best": lambda crf, _: crf.top_k(3)[1][0],
}


def compute_gradients(value, inputs):
    weights = torch.randn(value.shape, generator=torch.Generator().manual_seed(1)).to(value)
    return torch.autograd.grad(value, inputs, weights, retain_graph=True, materialize_grads=True)


@devices
@models
@root_modes
def test_values_and_gradients_match_enumeration(device, model, single_root):
    parts, other_parts = make_random_parts(model, 0, device), make_random_parts(model, 1, device)
    crf, other = (make_crf(model, score_parts, single_root=single_root) for score_parts in (parts, other_parts))
    enumerated = [enumerate_quantities(model, parts, other_parts, index, single_root) for index in range(len(LENGTHS))]
    for name, quantity in QUANTITIES.items():
        actual, expected = quantity(crf, other), torch.stack([sentence[name] for sentence in enumerated])
        torch.testing.assert_close(actual, expected, msg=name)
        torch.testing.assert_close(
            compute_gradients(actual, parts + other_parts), compute_gradients(expected, parts + other_parts), msg=name
        )


@models
@pytest.mark.parametrize("name", QUANTITIES)
def test_gradcheck(model, name):
    parts, other_parts = make_random_parts(model, 0), make_random_parts(model, 1)

    def quantity(*score_parts):
        return QUANTITIES[name](make_crf(model, score_parts[: len(parts)]), make_crf(model, score_parts[len(parts) :]))

    assert torch.autograd.gradcheck(quantity, parts + other_parts, fast_mode=True, check_batched_grad=True)
    if name in ("log_partition", "log_prob", "score", "best"):
        assert torch.autograd.gradgradcheck(quantity, parts + other_parts, fast_mode=True)
    if name == "kl":
        assert torch.autograd.gradgradcheck(quantity, [part.detach() for part in parts] + other_parts, fast_mode=True)


@models
@root_modes
def test_mode_top_k_and_samples_match_enumeration(model, single_root):
    parts = make_random_parts(model)
    crf = make_crf(model, parts, single_root=single_root)
    trees, totals = crf.top_k(6)
    assert trees.shape == (6, 4, 5) and torch.equal(trees[0], crf.mode)
    torch.manual_seed(0)
    samples = crf.sample((2, 2500))
    assert samples.shape == (2, 2500, 4, 5) and crf.sample().shape == (4, 5)
    torch.manual_seed(0)
    assert torch.equal(crf.sample([5000]), samples.flatten(0, 1))
    for index, word_count in enumerate(LENGTHS):
        expected_trees, expected_totals = enumerate_tree_scores(model, parts, index, single_root)
        order = expected_totals.argsort(descending=True)[:6]
        assert torch.equal(trees[: len(order), index, : word_count + 1], expected_trees[order])
        assert (trees[len(order) :, index] == -1).all() and (trees[:, index, word_count + 1 :] == -1).all()
        assert totals[len(order) :, index].isneginf().all()
        torch.testing.assert_close(totals[: len(order), index], expected_totals[order])
    expected_trees, expected_totals = enumerate_tree_scores(model, parts, 2, single_root)
    counts = (samples.flatten(0, 1)[:, 2, None, :4] == expected_trees).all(-1).sum(0)
    assert stats.chisquare(counts, 5000 * expected_totals.softmax(0).detach()).pvalue > 1e-3


@models
def test_heads_outside_the_support_get_no_probability_and_no_gradient(model):
    parts = make_random_parts(model, batch=(8,))
    with torch.no_grad():
        parts[0][6, 2, 1] = -torch.inf
    chain = [-1, 0, 1, 2, 3]
    heads = [chain, [-1, 2, 1, 0, 3], [-1, 0, 0, 2, 3], [-1, 1, -1, -1, -1], [-1, 99, 0, 2, 3], chain, chain, chain]
    known_heads = torch.full((8, 5), -100)
    known_heads[5, 4], known_heads[0, 4] = 1, 3
    heads[7] = [-1, 4, -1, -1, -1]
    actual = make_crf(model, parts, [4] * 7 + [3], known_heads=known_heads).log_prob(heads)
    assert actual[0].isfinite() and actual[1:].isneginf().all()
    for gradient in compute_gradients(actual, parts):
        assert gradient[0].any() and not gradient[1:].any()
    assert make_crf(model, parts, None).log_prob([-1, 3, 0, 2, 2]).isneginf().all() == (model != "any")


@models
@pytest.mark.parametrize("mask", [-1e9, -1e30, torch.finfo(torch.float64).min])
def test_masks_common_to_all_trees_cancel(model, mask):
    parts, other_parts = make_random_parts(model, 0), make_random_parts(model, 1)
    is_masked = torch.zeros(5, 5, dtype=torch.bool)
    is_masked[:, 0] = is_masked[3] = True

    def compute_results(fill):
        filled = [
            [score_parts[0].masked_fill(is_masked, fill), *score_parts[1:]] for score_parts in (parts, other_parts)
        ]
        filled = [
            [torch.where(torch.arange(5) == 0, -torch.inf, score_parts[0]), *score_parts[1:]] for score_parts in filled
        ]
        for score_parts in filled:
            score_parts[0][:, 1, 0] = fill
        crf, other = (make_crf(model, score_parts) for score_parts in filled)
        values = [crf.log_prob([-1, 0, 1, -1, 1]), crf.entropy(), crf.marginals, kl_divergence(crf, other)]
        return values, [compute_gradients(value, parts + other_parts) for value in values]

    torch.testing.assert_close(compute_results(mask), compute_results(0.0))


def test_shapes_broadcast():
    (scores,) = make_random_parts("any", batch=(2, 3))
    crf, flat = TreeCRF(scores, [4, 2, 3]), TreeCRF(scores.flatten(0, 1), [4, 2, 3] * 2)
    assert (crf.batch_shape, crf.event_shape, crf.mode.shape) == ((2, 3), (5,), (2, 3, 5))
    samples = crf.sample((7,))
    assert crf.support.check(samples).all()
    expected = torch.stack([flat.log_prob(trees.flatten(0, 1)) for trees in samples]).view(7, 2, 3)
    torch.testing.assert_close(crf.log_prob(samples), expected)
    torch.testing.assert_close(compute_gradients(crf.log_prob(samples), scores), compute_gradients(expected, scores))
    single = TreeCRF(scores[1, 1], 2)
    torch.testing.assert_close(single.log_prob(samples[:, 1, 1]), expected[:, 1, 1])
    torch.testing.assert_close(single.entropy(), crf.entropy()[1, 1])
    assert single.top_k(2)[0].shape == (2, 5) and single.expand((3,)).log_partition.shape == (3,)
    assert kl_divergence(crf, TreeCRF(scores[1], [4, 2, 3]))[1].abs().max() < 1e-12
    assert TreeCRF(scores[0, :0]).log_prob(samples[0, 0, :0]).shape == TreeCRF(scores[0, :0]).entropy().shape == (0,)


def test_kl_between_different_supports_and_orders():
    scores, siblings = make_random_parts("siblings")
    multi_root, projective = TreeCRF(scores, single_root=False), TreeCRF(scores, projective=True)
    torch.testing.assert_close(
        kl_divergence(projective, multi_root), multi_root.log_partition - projective.log_partition
    )
    with pytest.raises(NotImplementedError, match="kind of tree"):
        kl_divergence(multi_root, projective)
    second_order, zeros = (
        TreeCRF(scores, siblings=sibling_scores, projective=True)
        for sibling_scores in (siblings, torch.zeros(4, 5, 5, 5))
    )
    for actual, expected in [
        ((second_order, projective), (second_order, zeros)),
        ((projective, second_order), (zeros, second_order)),
    ]:
        actual, expected = kl_divergence(*actual), kl_divergence(*expected)
        torch.testing.assert_close(actual, expected)
        torch.testing.assert_close(
            compute_gradients(actual, [scores, siblings]), compute_gradients(expected, [scores, siblings])
        )
    assert kl_divergence(projective, TreeCRF(scores, known_heads=[-1, 2, -1, -1, -1])).isposinf().all()


def test_distribution_is_reusable_across_grad_modes_and_mutations():
    (scores,) = make_random_parts("any")
    crf = TreeCRF(scores)
    with torch.inference_mode():
        before = crf.marginals
    with torch.no_grad():
        crf.log_partition.add_(1)
    for _ in range(2):
        crf.marginals.detach().zero_()
        assert torch.equal(torch.autograd.grad(crf.log_partition.sum(), scores)[0], before)
    scores.data.mul_(2)  # Like a fused optimizer, this bypasses autograd's version counter.
    assert crf.log_partition.tolist() == mst_fast.log_partition(scores).tolist()


@devices
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_low_precision_dtypes_match_float64(device, dtype):
    scores = (8 * make_random_parts("any", device=device)[0].detach()).to(dtype).requires_grad_()
    crf, float64_crf = TreeCRF(scores, LENGTHS), TreeCRF(scores.double(), LENGTHS)
    assert (crf.marginals.dtype, crf.marginals.device, crf.entropy().dtype) == (dtype, scores.device, torch.float64)
    actual, expected = (distribution.log_prob(float64_crf.mode) for distribution in (crf, float64_crf))
    assert torch.equal(actual, expected)
    torch.testing.assert_close(
        compute_gradients(actual, scores), compute_gradients(expected, scores), atol=1e-6, rtol=1e-2
    )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda s: TreeCRF(s.tolist()), TypeError, "must be tensors"),
        (lambda s: TreeCRF(s[:, 1:]), ValueError, "scores must have shape"),
        (lambda s: TreeCRF(s, [1, 2]), ValueError, r"lengths must have shape \(4,\)"),
        (lambda s: TreeCRF(s, [1.0] * 4), ValueError, "lengths must be integers"),
        (lambda s: TreeCRF(s, [1, 5, 1, 1]).mode, ValueError, "sentence 1: length 5"),
        (lambda s: TreeCRF(s, siblings=s[..., None]), ValueError, "needs projective"),
        (lambda s: TreeCRF(s, siblings=s[..., None], projective=True), ValueError, "siblings must have shape"),
        (lambda s: TreeCRF(s).log_prob(GOLD[:, 1:]), ValueError, r"heads must have shape \(..., 5\)"),
        (lambda s: TreeCRF(s).log_prob(GOLD[:3]), ValueError, "batch shape"),
        (lambda s: TreeCRF(s).top_k(0), ValueError, "k must be at least 1"),
        (lambda s: TreeCRF(s * np.nan).log_prob(GOLD), ValueError, r"sentence 0: scores\[1, 0\] is nan"),
        (lambda s: TreeCRF(s - np.inf).log_prob(GOLD), mst_fast.NoTreeError, "sentence 0"),
        (lambda s: kl_divergence(TreeCRF(s), TreeCRF(s, LENGTHS)), ValueError, "sentence 1: .* 4 and 1 words"),
        (lambda s: TreeCRF(torch.stack([s, s * np.nan])).mode, ValueError, "batch 1, sentence 0"),
        (lambda s: TreeCRF(s).rsample(), NotImplementedError, None),
        (lambda s: TreeCRF(s).mean, NotImplementedError, None),
    ],
)
def test_invalid_arguments_and_unsupported_methods_raise(call, error, message):
    with pytest.raises(error, match=message):
        call(*make_random_parts("any"))
