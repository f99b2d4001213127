"""The NumPy drop-ins match the third-party decoder functions, and `install` replaces those functions."""

import contextlib
import inspect

import numpy as np
import pytest
from support.decoder_modules import DECODER_MODULES, import_decoder_module

from mst_fast import compat
from mst_fast.compat import allennlp, stanza, ufal

IMPORTABLE_MODULES = {"stanza": "stanza.models.common.chuliu_edmonds", "ufal": "ufal.chu_liu_edmonds"}
NODE_COUNTS = range(2, 30)
STANZA_FUNCTIONS = [stanza.chuliu_edmonds, stanza.chuliu_edmonds_one_root]
DROP_INS = {"allennlp": [allennlp.decode_mst], "hopsparser": STANZA_FUNCTIONS, "trankit": STANZA_FUNCTIONS}


@pytest.fixture
def decoder_module(peer, peer_module, require_peer):
    if peer in IMPORTABLE_MODULES:
        context = contextlib.nullcontext(peer_module(IMPORTABLE_MODULES[peer]))
    else:
        require_peer(peer)
        context = import_decoder_module(peer)
    with context as module:
        yield module


@pytest.mark.parametrize("peer", ["hopsparser", "stanza", "trankit"])
@pytest.mark.parametrize("drop_in", STANZA_FUNCTIONS)
def test_heads_match(peer, decoder_module, drop_in):
    for node_count in NODE_COUNTS:
        scores = np.random.default_rng(node_count).normal(size=(node_count, node_count)) - 5
        expected = getattr(decoder_module, drop_in.__name__)(scores.copy())
        np.testing.assert_array_equal(drop_in(scores), expected, strict=True)


@pytest.mark.parametrize("peer", ["ufal"])
def test_heads_and_score_match(peer, decoder_module):
    for node_count in NODE_COUNTS:
        scores = np.random.default_rng(node_count).normal(size=(node_count, node_count))
        expected_heads, expected_score = decoder_module.chu_liu_edmonds(scores.copy())
        assert ufal.chu_liu_edmonds(scores) == (expected_heads, pytest.approx(expected_score))


@pytest.mark.parametrize("peer", ["allennlp"])
@pytest.mark.parametrize("has_labels", [False, True])
def test_padded_heads_and_labels_match(peer, decoder_module, has_labels):
    for node_count in NODE_COUNTS:
        energy = np.random.default_rng(node_count).random((3, 32, 32) if has_labels else (32, 32))
        expected = decoder_module.decode_mst(energy.copy(), node_count, has_labels)
        np.testing.assert_equal(allennlp.decode_mst(energy, node_count, has_labels), expected, strict=True)


@pytest.mark.parametrize("peer", DECODER_MODULES)
def test_install_replaces_and_restores_the_functions(peer, decoder_module):
    for drop_in in DROP_INS[peer]:
        original = getattr(decoder_module, drop_in.__name__)
        assert list(inspect.signature(drop_in).parameters) == list(inspect.signature(original).parameters)
        with compat.install(peer):
            assert inspect.unwrap(getattr(decoder_module, drop_in.__name__)) is drop_in
        assert getattr(decoder_module, drop_in.__name__) is original
