"""The recipes in docs/pytorch.md compute what they say, by enumeration."""

import functools
import itertools
import re
from pathlib import Path

import oracle
import pytest

torch = pytest.importorskip("torch")
functions = pytest.importorskip("mst_fast.torch")
PAGE = Path(__file__).parents[2] / "docs" / "pytorch.md"
RECIPES = "\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8").split("## Recipes")[1], re.DOTALL))


def run_recipes(first_gold_tree, projective):
    variables = {
        "torch": torch,
        "TreeCRF": functools.partial(functions.TreeCRF, projective=projective),
        "decode": functools.partial(functions.decode, projective=projective),
        "scores": torch.randn(2, 4, 4, requires_grad=True),
        "lengths": torch.tensor([3, 2]),
        "gold": torch.tensor([first_gold_tree, [-1, 0, 1, -1]]),
    }
    variables["crf"] = variables["TreeCRF"](variables["scores"], variables["lengths"])
    exec(RECIPES, variables)
    return variables


def enumerate_losses(variables, index, projective):
    word_count = int(variables["lengths"][index])
    trees = torch.tensor(oracle.enumerate_all_trees(word_count, True, projective)[:, 1:])
    words = range(1, word_count + 1)
    gold, labels = (variables[name][index, 1 : word_count + 1] for name in ("gold", "labels"))
    totals, teacher = (variables[name][index, words, trees].sum(1) for name in ("scores", "teacher_scores"))
    error_counts, logs = (trees != gold).sum(1), totals.log_softmax(0)
    risks = (trees[:, None] != trees).sum(2).float() @ logs.exp()
    assert variables["min_risk_heads"][index, 1 : word_count + 1].tolist() == trees[risks.argmin()].tolist()

    teacher, student = (teacher / 2).log_softmax(0), (totals / 2).log_softmax(0)
    losses = {"distillation_loss": 4 * (teacher.exp() * (teacher - student)).sum()}
    if not (error_counts == 0).any():
        return losses
    labelings = itertools.product(range(3), repeat=word_count)
    labeled = torch.cat([variables["labeled"][index, words, trees, list(each)].sum(1) for each in labelings])
    return losses | {
        "labeled_loss": labeled.logsumexp(0) - variables["labeled"][index, words, gold, labels].sum(),
        "margin_loss": (totals + error_counts).max() - totals[error_counts == 0].sum(),
        "regularised_loss": -0.1 * (logs.exp() * logs).sum() - logs[error_counts == 0].sum(),
        "risk": (logs.exp() * error_counts).sum(),
    }


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("first_gold_tree", "projective"),
    [
        pytest.param([-1, 2, 0, 2], False, id="possible"),
        pytest.param([-1, 0, 0, 2], False, id="two roots"),
        pytest.param([-1, 2, 1, 0], False, id="cycle"),
        pytest.param([-1, 9, 0, 2], False, id="head out of range"),
        pytest.param([-1, 3, 0, 2], True, id="crossing"),
    ],
)
def test_values_and_gradients(seed, first_gold_tree, projective):
    torch.manual_seed(seed)
    variables = run_recipes(first_gold_tree, projective)
    first, second = (enumerate_losses(variables, index, projective) for index in range(2))
    assert len(second) == 5
    for name in second:
        actual, expected = variables[name].float(), first.get(name, 0) + second[name]
        scores = variables["labeled" if name == "labeled_loss" else "scores"]
        gradients = [torch.autograd.grad(loss, scores, retain_graph=True) for loss in (actual, expected)]
        torch.testing.assert_close((actual, gradients[0]), (expected, gradients[1]), msg=name)
