"""The NumPy functions give the same results and errors inside `torch.compile` as outside it."""

import numpy as np
import pytest

import mst_fast

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:Dynamo does not know how to trace")
FORMS = {
    "tensor": lambda scores: scores,
    "bfloat16": lambda scores: scores.bfloat16(),
    "uint64": lambda scores: (scores.abs() * 9).long().numpy().astype(np.uint64),
    "list": lambda scores: scores.tolist(),
}
FUNCTIONS = {
    "decode": lambda scores: mst_fast.decode(scores, np.int32(3), known_heads=[-1, 2, -1, -1, -1]),
    "marginals": mst_fast.marginals,
    "k_best": lambda scores: mst_fast.k_best(scores, 2),
    "sample": lambda scores: mst_fast.sample(scores, 2, rng=0),
    "tree_score": lambda scores: mst_fast.tree_score(scores, [-1, 2, 0, 2, 2]),
    "arborescence": mst_fast.arborescence,
}


def compile_function(function):
    torch.compiler.reset()
    return torch.compile(function, backend="eager")


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_results(form):
    def call_all(scores):
        return [function(form(2 * scores)) for function in FUNCTIONS.values()]

    scores = torch.randn(5, 5, generator=torch.Generator().manual_seed(0))
    np.testing.assert_equal(compile_function(call_all)(scores), call_all(scores))


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_errors(function):
    with pytest.raises(ValueError, match=r"\[\d, \d\] is nan"):
        compile_function(lambda scores: function((scores * torch.nan).numpy()))(torch.ones(5, 5))
