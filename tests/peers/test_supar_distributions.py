"""The drop-in distributions, with SuPar's distributions as the reference."""

import pickle

import pytest

from mst_fast import compat

torch = pytest.importorskip("torch")
adapter = pytest.importorskip("mst_fast.compat.supar")
LENGTHS = torch.tensor([7, 4, 6])
GOLD = [[2, 0, 2, 2, 7, 7, 2], [0, 4, 1, 1], [2, 0, 2, 5, 2, 2]]  # the second has crossing arcs
distribution_names = pytest.mark.parametrize("name", ["MatrixTree", "DependencyCRF", "Dependency2oCRF"])


def make_parts(name, seed):
    generator = torch.Generator().manual_seed(seed)
    shapes = [(3, 8, 8), (3, 8, 8, 8)][: 1 + ("2o" in name)]
    return [torch.randn(shape, generator=generator).requires_grad_() for shape in shapes]


def make_gold_trees(name, transform):
    heads, siblings = torch.zeros(3, 8, dtype=torch.long), torch.zeros(3, 8, 8, dtype=torch.long)
    for index, tree in enumerate(GOLD):
        heads[index, 1 : len(tree) + 1] = torch.tensor(tree)
        siblings[index, 1 : len(tree) + 1, : len(tree) + 1] = torch.tensor(transform.CoNLL.get_sibs(tree))
    return (heads, siblings) if "2o" in name else heads


@distribution_names
@pytest.mark.parametrize("multiroot", [False, True])
@pytest.mark.parametrize(
    "method",
    ["log_partition", "marginals", "entropy", "max", "argmax", "mode", "mask", "lens"]
    + ["kl", "cross_entropy", "log_prob", "score", "kmax", "topk"],
)
def test_supar_methods_and_gradients_match(peer_module, name, multiroot, method):
    if (
        name == "MatrixTree"
        and method in ("kmax", "topk", "max", "argmax", "mode")
        and (not multiroot or "k" in method)
    ):
        pytest.skip("SuPar lacks it, or is not exact")
    parts, other_parts, gold = (
        make_parts(name, 0),
        make_parts(name, 1),
        make_gold_trees(name, peer_module("supar.utils.transform")),
    )

    def evaluate_method(module):
        first, second = (
            getattr(module, name)(p if "2o" in name else p[0], LENGTHS, multiroot) for p in (parts, other_parts)
        )
        argument = {"kl": second, "cross_entropy": second, "log_prob": gold, "score": gold, "kmax": 3, "topk": 3}
        value = getattr(first, method)(argument[method]) if method in argument else getattr(first, method)
        if not value.is_floating_point():
            return value
        weights = torch.arange(value.numel()).view(value.shape).cos()
        return value, torch.autograd.grad(value, parts + other_parts, weights, materialize_grads=True)

    torch.testing.assert_close(
        evaluate_method(adapter), evaluate_method(peer_module("supar.structs")), atol=1e-4, rtol=1e-4
    )


@distribution_names
def test_supar_samples_and_partial_trees(peer_module, name):
    """SuPar 1.1.4 fails on partial trees, so the reference is its log partition of masked scores."""
    reference_class, parts = getattr(peer_module("supar.structs"), name), make_parts(name, 0)
    heads = torch.tensor([0, -1, 0, 2, -1, -1, -1, -1]).expand(3, -1)
    masked = parts[0].masked_fill((heads[..., None] >= 0) & (heads[..., None] != torch.arange(8)), -1e4)
    scores, constrained, value = parts[0], masked, heads
    if "2o" in name:
        scores, constrained, value = parts, [masked, parts[1]], (heads, None)
    distribution, expected = (
        getattr(adapter, name)(scores, LENGTHS),
        reference_class(constrained, LENGTHS).log_partition,
    )
    torch.testing.assert_close(distribution.score(value, partial=True), expected)
    torch.testing.assert_close(distribution.log_prob(value, partial=True), expected - distribution.log_partition)
    mean = torch.stack([distribution.sample() for _ in range(2000)]).mean(0)
    torch.testing.assert_close(mean, reference_class(scores, LENGTHS).marginals, atol=0.05, rtol=0)


@pytest.mark.parametrize("multiroot", [False, True])
def test_supar_sibling_marginals_are_the_gradient_of_its_log_partition(peer_module, multiroot):
    parts = make_parts("Dependency2oCRF", 0)
    reference = peer_module("supar.structs").Dependency2oCRF(parts, LENGTHS, multiroot)
    expected = torch.autograd.grad(reference.log_partition.sum(), parts)
    torch.testing.assert_close(adapter.PairedDependency2oCRF(parts, LENGTHS, multiroot).marginals, expected)


def test_supar_decodes_scores_whose_marginals_it_cannot_compute(peer_module):
    model = peer_module("supar.models").CRFDependencyModel
    parsers, scores = peer_module("supar.parsers.dep"), 100 * make_parts("MatrixTree", 0)[0].detach()
    assert parsers.MatrixTree(scores, LENGTHS).marginals.isnan().any()
    with compat.install("supar"):
        distribution = parsers.MatrixTree(scores, LENGTHS)
        heads = model.decode(None, distribution.marginals, scores[..., None], distribution.mask, True)[0]
    assert torch.equal(heads * distribution.mask, distribution.argmax)
    assert torch.equal(pickle.loads(pickle.dumps(distribution)).argmax, distribution.argmax)
    assert parsers.MatrixTree.__module__ == "supar.structs.tree"
