"""`install("supar")` follows the installed SuPar, whose second-order `marginals` is a tensor or a pair."""

import contextlib
import importlib
import pickle
import sys
from types import ModuleType

import pytest

from mst_fast import compat

torch = pytest.importorskip("torch")
adapter = pytest.importorskip("mst_fast.compat.supar")
LENGTHS = [4, 3]
GRAD_MODES = [contextlib.nullcontext, torch.no_grad, torch.inference_mode]


def make_scores(dtype=torch.float32):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, generator=generator).to(dtype) for shape in [(2, 5, 5), (2, 5, 5, 5)]]


def make_mock_distribution(is_paired):
    class MockDistribution:
        def __init__(self, scores):
            self.scores = [part.requires_grad_() for part in scores]

        @property
        def marginals(self):
            gradients = torch.autograd.grad(sum(part.sum() for part in self.scores), self.scores)
            return gradients if is_paired else gradients[0]

    return MockDistribution


@pytest.fixture
def mock_supar(monkeypatch):
    """Return a function that registers a mock SuPar and returns its module that imports `Dependency2oCRF`."""

    def register_modules(is_paired):
        distribution = make_mock_distribution(is_paired)
        caller = "supar.models.dep.crf2o.model" if is_paired else "supar.models.dep"
        attributes_by_module = {
            "supar.structs.fn": {"mst": object()},
            "supar.structs.tree": {"MatrixTree": object(), "DependencyCRF": object(), "Dependency2oCRF": distribution},
            caller: {"Dependency2oCRF": distribution},
        }
        for name, attributes in attributes_by_module.items():
            monkeypatch.setitem(sys.modules, name, ModuleType(name))
            vars(sys.modules[name]).update(attributes)
        return importlib.import_module(caller)

    return register_modules


def compute_expected_marginals(scores):
    """Return the central differences of the float64 log partition with respect to every score."""
    scores = [part.detach().double().clone() for part in scores]
    marginals = [torch.zeros_like(part) for part in scores]
    for part, marginal in zip(scores, marginals):
        for column, result in zip(part.view(2, -1).unbind(1), marginal.view(2, -1).unbind(1)):
            for step, sign in [(1e-5, 1), (-2e-5, -1)]:
                column += step
                result += sign * adapter.Dependency2oCRF(scores, torch.tensor(LENGTHS)).log_partition / 2e-5
            column += 1e-5
    return [marginal.float() for marginal in marginals]


@pytest.fixture(scope="module")
def expected_marginals():
    return compute_expected_marginals(make_scores())


@pytest.mark.parametrize("grad_mode", GRAD_MODES)
def test_main_branch_marginals_are_a_pair(mock_supar, expected_marginals, grad_mode):
    model = mock_supar(is_paired=True)
    original = model.Dependency2oCRF
    with grad_mode(), compat.install("supar"):
        scores = make_scores()
        distribution = model.Dependency2oCRF(scores, torch.tensor(LENGTHS))
        arcs, siblings = distribution.marginals
    torch.testing.assert_close([arcs, siblings], expected_marginals)
    assert not any(tensor.requires_grad for tensor in [*scores, arcs, siblings])
    torch.testing.assert_close(pickle.loads(pickle.dumps(distribution)).marginals, expected_marginals)
    assert model.Dependency2oCRF is original


@pytest.mark.parametrize("grad_mode", GRAD_MODES)
def test_release_marginals_are_arc_marginals(mock_supar, expected_marginals, grad_mode):
    model = mock_supar(is_paired=False)
    with grad_mode(), compat.install("supar"):
        marginals = model.Dependency2oCRF(make_scores(), torch.tensor(LENGTHS)).marginals
    torch.testing.assert_close(marginals, expected_marginals[0])


def test_paired_marginals_are_differentiable():
    def compute_marginals(*scores):
        return adapter.PairedDependency2oCRF(scores, torch.tensor(LENGTHS)).marginals

    scores = [part.requires_grad_() for part in make_scores(torch.float64)]
    assert torch.autograd.gradcheck(compute_marginals, scores, fast_mode=True)


def test_paired_marginals_when_sibling_scores_depend_on_arc_scores(expected_marginals):
    arcs, siblings = make_scores()
    arcs.requires_grad_()
    siblings = siblings + (arcs - arcs.detach()).unsqueeze(-1)
    marginals = adapter.PairedDependency2oCRF((arcs, siblings), torch.tensor(LENGTHS)).marginals
    torch.testing.assert_close(marginals, expected_marginals)


def test_paired_marginals_of_half_precision_scores_are_float32():
    marginals = adapter.PairedDependency2oCRF(make_scores(torch.bfloat16)).marginals
    assert [part.dtype for part in marginals] == [torch.float32, torch.float32]


@pytest.mark.parametrize("grad_mode", GRAD_MODES)
def test_paired_samples_average_to_the_marginals(expected_marginals, grad_mode):
    torch.manual_seed(0)
    with grad_mode():
        scores = [part.repeat_interleave(2000, 0) for part in make_scores()]
        samples = adapter.PairedDependency2oCRF(scores, torch.tensor(LENGTHS).repeat_interleave(2000)).sample()
    assert [part.unique().tolist() for part in samples] == [[0, 1], [0, 1]]
    means = [part.unflatten(0, (2, 2000)).mean(1) for part in samples]
    torch.testing.assert_close(means, expected_marginals, atol=0.05, rtol=0)
