"""The drop-in replacements follow the third-party decoders' conventions without reproducing their bugs."""

import importlib
import sys

import numpy as np
import oracle
import pytest
from numpy import inf, nan

import mst_fast
from mst_fast import NoTreeError, compat
from mst_fast.compat import allennlp, stanza, ufal

BOTH_PREFER_ROOT = np.array([[0, 0, 0], [9, 0, 5], [8, 0, 0]], np.float32)
BOTH_PREFER_ROOT.flags.writeable = False
UNREACHABLE_FROM_ROOT = np.array([[0, 0, 0], [-inf, 0, 1], [-inf, 1, 0]])


def test_stanza_conventions():
    assert stanza.chuliu_edmonds_one_root(BOTH_PREFER_ROOT).tolist() == [0, 2, 0]
    assert stanza.chuliu_edmonds(BOTH_PREFER_ROOT).tolist() == [0, 0, 0]


def test_ufal_conventions():
    assert ufal.chu_liu_edmonds(BOTH_PREFER_ROOT) == ([-1, 0, 0], 17)
    with pytest.raises(NoTreeError, match="words 1, 2"):
        ufal.chu_liu_edmonds(np.where(-inf == UNREACHABLE_FROM_ROOT, nan, UNREACHABLE_FROM_ROOT))
    with pytest.raises(ValueError, match=r"scores\[2, 1\] is inf"):
        ufal.chu_liu_edmonds([[0, 0, 0], [1, 0, nan], [1, inf, 0]])


@pytest.mark.parametrize("order", "CF")
def test_ufal_reads_nan_as_no_arc(order):
    rng = np.random.default_rng(0)
    for node_count in (12, 20, 40, 150):
        scores = np.where(
            rng.random((node_count, node_count)) < 0.3,
            -inf,
            oracle.SCORE_GENERATORS["symmetric"](rng, (node_count, node_count)),
        )
        heads = mst_fast.decode(scores, single_root=False)
        with_nan = np.where(scores == -inf, nan, scores).copy(order)
        assert ufal.chu_liu_edmonds(with_nan) == (heads.tolist(), mst_fast.tree_score(scores, heads))


def test_allennlp_conventions():
    energy = np.full((2, 5, 5), 99.0)
    energy[:, :3, :3] = BOTH_PREFER_ROOT.T
    energy[1, 0, 2] += 1
    heads, labels = allennlp.decode_mst(energy, 3)
    assert (heads.tolist(), labels.tolist()) == ([-1, 0, 0, 0, 0], [0, 0, 1, 1, 1])
    assert heads.dtype == labels.dtype == np.int32
    heads, labels = allennlp.decode_mst(np.array([[0, 1, 0], [0, 0, 5], [0, 0, 0]]), 3, has_labels=False)
    assert (heads.tolist(), labels) == ([-1, 0, 1], None)
    with pytest.raises(NoTreeError):
        allennlp.decode_mst(UNREACHABLE_FROM_ROOT.T, 3, has_labels=False)
    with pytest.raises(ValueError, match="has_labels=True"):
        allennlp.decode_mst(energy[0], 3)


@pytest.fixture
def hopsparser(tmp_path, monkeypatch):
    """Create a mock package that binds its decoders as hopsparser does."""
    package_directory = tmp_path / "hopsparser"
    package_directory.mkdir()
    (package_directory / "__init__.py").touch()
    (package_directory / "mst.py").write_text(
        "def chuliu_edmonds(s): return 'many'\ndef chuliu_edmonds_one_root(s): return 'one'"
    )
    (package_directory / "parser.py").write_text("from hopsparser.mst import chuliu_edmonds_one_root as chuliu_edmonds")
    monkeypatch.syspath_prepend(tmp_path)
    yield package_directory
    compat.uninstall("hopsparser")
    for name in [name for name in sys.modules if name.startswith("hopsparser")]:
        del sys.modules[name]


@pytest.mark.parametrize("imported_first", [True, False])
def test_install_replaces_aliases_by_function_identity(hopsparser, imported_first):
    if imported_first:
        importlib.import_module("hopsparser.parser")
    with compat.install("hopsparser"):
        compat.install("hopsparser")
        parser = importlib.import_module("hopsparser.parser")
        assert parser.chuliu_edmonds(BOTH_PREFER_ROOT).tolist() == [0, 2, 0]
        assert sys.modules["hopsparser.mst"].chuliu_edmonds(BOTH_PREFER_ROOT).tolist() == [0, 0, 0]
    assert parser.chuliu_edmonds(BOTH_PREFER_ROOT) == "one"
    assert stanza.chuliu_edmonds_one_root(BOTH_PREFER_ROOT).tolist() == [0, 2, 0]


def test_install_raises_for_missing_function_or_unknown_package(hopsparser):
    (hopsparser / "mst.py").write_text("def chuliu_edmonds_one_root(s): return 'one'")
    with pytest.raises(ImportError, match="hopsparser.mst.*no attribute 'chuliu_edmonds'"):
        compat.install("hopsparser")
    assert sys.modules["hopsparser.mst"].chuliu_edmonds_one_root(None) == "one"
    with pytest.raises(ValueError, match="peer must be one of"):
        compat.install("spacy")
