"""After `install`, each third-party parser calls `mst_fast.compat` and returns the same trees as before."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from mst_fast import compat

torch = pytest.importorskip("torch")
LENGTHS = [11, 5, 8, 2]
MASK = (torch.arange(12) > 0) & (torch.arange(12) <= torch.tensor(LENGTHS)[:, None])


def make_random_scores(*extra_axes):
    """Return log probabilities with one dominant root child, since most third-party decoders are exact only then."""
    scores = torch.randn(4, 12, 12, *extra_axes, generator=torch.Generator().manual_seed(len(extra_axes)))
    scores[:, :, 0] -= 20
    scores[:, 2, 0] += 40
    scores = scores.log_softmax(2)
    for sentence, word_count in zip(scores, LENGTHS):
        sentence[:, word_count + 1 :] = -1e4
    return scores


def trace_compat_calls(run):
    """Return the result of `run()` and the names of the `mst_fast.compat` functions that it called."""
    called = set()

    def record_call(frame, event, _):
        if event == "call" and frame.f_globals.get("__name__", "").startswith("mst_fast.compat."):
            called.add(frame.f_code.co_name)

    sys.setprofile(record_call)
    try:
        return run(), called
    finally:
        sys.setprofile(None)


def check_install(peer, function, run):
    expected, called = trace_compat_calls(run)
    assert not called
    with compat.install(peer):
        actual, called = trace_compat_calls(run)
    assert function in called
    assert actual == expected
    assert trace_compat_calls(run) == (expected, set())


@pytest.mark.parametrize(("projective", "function"), [(False, "mst"), (True, "eisner")])
def test_diaparser_calls_drop_in_with_same_result(peer_module, projective, function):
    decode = peer_module("diaparser.models.dependency").BiaffineDependencyModel.decode
    check_install(
        "diaparser",
        function,
        lambda: decode(None, make_random_scores(), make_random_scores(3), MASK, True, projective)[0].tolist(),
    )


@pytest.mark.parametrize(("projective", "function"), [(False, "mst"), (True, "eisner")])
def test_hanlp_calls_drop_in_with_same_result(peer_module, projective, function):
    decode = peer_module("hanlp.components.parsers.biaffine.biaffine_dep").BiaffineDependencyParser.decode
    parser = SimpleNamespace(config=peer_module("hanlp_common.structure").SerializableDict(tree=True, proj=projective))
    check_install(
        "hanlp", function, lambda: decode(parser, make_random_scores(), make_random_scores(3), MASK)[0].tolist()
    )


def test_stanza_calls_drop_in_with_same_result(peer_module):
    decode = peer_module("stanza.models.depparse.model").GraphParser.decode_graph_predictions
    predictions, vocabulary = [make_random_scores().numpy(), np.zeros((4, 12, 12), int)], SimpleNamespace(unmap=list)
    check_install(
        "stanza", "chuliu_edmonds_one_root", lambda: decode(vocabulary, 4, predictions, [n + 1 for n in LENGTHS])
    )
    with compat.install("stanza"):
        repair = peer_module("stanza.models.depparse.head_constraints")
        assert repair.chuliu_edmonds_one_root.__module__ == "mst_fast.compat.stanza"


@pytest.mark.parametrize("projective", [False, True])
@pytest.mark.parametrize("second_order", [False, True])
def test_supar_calls_drop_in_with_same_result(peer_module, second_order, projective):
    models = peer_module("supar.models")

    def run():
        if second_order:
            parts = make_random_scores(), make_random_scores(12), make_random_scores(3)
            return models.CRF2oDependencyModel.decode(None, *parts, MASK, True, False, projective)[0][MASK].tolist()
        parts = make_random_scores(), make_random_scores(3)
        return models.CRFDependencyModel.decode(None, *parts, MASK, True, projective)[0][MASK].tolist()

    check_install("supar", "argmax", run)


def test_ufal_calls_drop_in_with_same_result(peer_module):
    """UDPipe 2 is not a package. It calls the function by qualified name, with NaN for all root arcs but one."""
    peer_module("ufal.chu_liu_edmonds")
    ufal, scores = sys.modules["ufal"], make_random_scores()[0].double().numpy()
    scores[np.arange(12) != 2, 0] = np.nan
    check_install("ufal", "chu_liu_edmonds", lambda: ufal.chu_liu_edmonds.chu_liu_edmonds(scores)[0])
