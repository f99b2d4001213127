"""Every decoder finds the optimum."""

from fractions import Fraction
from functools import partial

import networkx as nx
import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from oracle import projectivity_modes, root_modes
from support import inputs

import mst_fast
from mst_fast import NoTreeError, decode, tree_score

DECODERS = {
    "decode": (decode, False),
    "tarjan": (mst_fast.tarjan, False),
    "chu_liu_edmonds": (mst_fast.chu_liu_edmonds, False),
    "eisner": (mst_fast.eisner, True),
    "decode-projective": (partial(decode, projective=True), True),
}
decoders = pytest.mark.parametrize(("decoder", "projective"), DECODERS.values(), ids=DECODERS)


def assert_optimal(decoder, scores, single_root, projective, **options):
    trees = oracle.enumerate_allowed_trees(scores, single_root, projective, options.get("known_heads"))
    if not len(trees):
        with pytest.raises(NoTreeError, match="sentence 0: "):
            decoder(scores, single_root=single_root, **options)
        return
    heads = decoder(scores, single_root=single_root, **options)
    assert (trees == heads).all(axis=1).any()
    best = max(
        trees[oracle.find_approximate_best_indices(scores, trees)], key=partial(oracle.compute_exact_score, scores)
    )
    tolerance = Fraction(abs(oracle.get_arc_scores(scores, best)).max(initial=0)) / 10**13
    assert oracle.compute_exact_score(scores, best) - oracle.compute_exact_score(scores, heads) <= tolerance


@decoders
@root_modes
@pytest.mark.parametrize("kind", oracle.SCORE_GENERATORS)
def test_matches_enumeration(decoder, projective, single_root, kind):
    for scores in oracle.generate_score_matrices(kind):
        assert_optimal(decoder, scores, single_root, projective)


@decoders
@given(
    scores=st.integers(1, 6).flatmap(
        lambda node_count: arrays(
            np.float32, (node_count, node_count), elements=st.floats(-64, 64, width=16) | st.just(-np.inf)
        )
    ),
    single_root=st.booleans(),
)
def test_matches_enumeration_on_generated_scores(decoder, projective, scores, single_root):
    assert_optimal(decoder, scores, single_root, projective)


@projectivity_modes
@root_modes
@pytest.mark.parametrize("kind", ["normal", "ties", "forbidden", "root-loving", "mask-1e30"])
def test_decoding_with_known_heads_is_optimal(projective, single_root, kind):
    rng = np.random.default_rng(0)
    for scores in oracle.generate_score_matrices(kind, 80):
        known_heads = oracle.make_random_known_heads(rng, len(scores))
        assert_optimal(partial(decode, projective=projective), scores, single_root, projective, known_heads=known_heads)


@decoders
@root_modes
@pytest.mark.parametrize("path", sorted(inputs.SAMPLE_SCORES.glob("*.npz")), ids=lambda p: p.stem)
def test_real_scores_match_stored_optimum(decoder, projective, single_root, path):
    matrices = inputs.load_score_matrices(path)
    best = np.load(path)[f"best_{'projective_' * projective}{'single' if single_root else 'multi'}_root"]
    heads = decoder(matrices, single_root=single_root)
    assert mst_fast.is_tree(heads, single_root=single_root).all()
    assert not projective or mst_fast.is_projective(heads).all()
    np.testing.assert_allclose(tree_score(matrices, heads), best, rtol=1e-12)


@pytest.mark.parametrize("kind", ["normal", "ties", "symmetric", "root-shy", "forbidden"])
def test_matches_networkx(kind):
    scores = oracle.SCORE_GENERATORS[kind](np.random.default_rng(1), (40, 40)).astype(np.float64)
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(
        (h, d, s + 1000) for (d, h), s in np.ndenumerate(scores) if 0 < d != h and s > -np.inf
    )
    best = nx.maximum_spanning_arborescence(graph).size("weight") - 39_000
    assert tree_score(scores, decode(scores, single_root=False)) == pytest.approx(best)


@root_modes
@pytest.mark.parametrize("kind", ["normal", "ties", "symmetric", "root-loving", "root-shy", "mask-1e30", "shifted"])
def test_tarjan_and_chu_liu_edmonds_agree_on_long_sentences(kind, single_root):
    rng = np.random.default_rng(2)
    matrices = [
        oracle.SCORE_GENERATORS[kind](rng, (node_count, node_count))
        for node_count in [*range(8, 70), 127, 128, 129, 300]
    ]
    fast, naive = (f(matrices, single_root=single_root) for f in (mst_fast.tarjan, mst_fast.chu_liu_edmonds))
    assert mst_fast.is_tree(fast, single_root=single_root).all()
    np.testing.assert_allclose(tree_score(matrices, fast), tree_score(matrices, naive), rtol=1e-12)


def test_single_root_is_the_best_of_every_root_choice():
    scores = oracle.SCORE_GENERATORS["root-loving"](np.random.default_rng(3), (60, 60))
    choices = np.repeat(scores[None], 59, axis=0)
    choices[:, 1:, 0] = np.where(np.eye(59), scores[1:, 0], -np.inf)
    for decoder in (mst_fast.tarjan, mst_fast.eisner):
        best = tree_score(choices, decoder(choices, single_root=False)).max()
        assert tree_score(scores, decoder(scores)) == pytest.approx(best)


@pytest.mark.parametrize("size", [31, 32, 33, 65, 130])
def test_eisner_matches_reference_implementation(size):
    scores = np.random.default_rng(size).normal(size=(size, size))
    complete, incomplete = np.zeros((2, size, size))  # [head, other end]
    for width in range(1, size):
        for s, t in zip(range(size), range(width, size)):
            best_split = (complete[s, s:t] + complete[t, s + 1 : t + 1]).max()
            incomplete[s, t], incomplete[t, s] = best_split + scores[t, s], best_split + scores[s, t]
            complete[s, t] = (incomplete[s, s + 1 : t + 1] + complete[s + 1 : t + 1, t]).max()
            complete[t, s] = (incomplete[t, s:t] + complete[s:t, s]).max()
    assert tree_score(scores, mst_fast.eisner(scores, single_root=False)) == pytest.approx(complete[0, -1])


@decoders
def test_constant_shift_loses_no_precision(decoder, projective):
    scores = np.random.default_rng(4).integers(0, 64, (300, 300)).astype(np.float32) / 16
    assert tree_score(scores, decoder(scores + np.float32(1e6))) == tree_score(scores, decoder(scores))


@decoders
def test_root_constraint_when_both_words_prefer_the_root(decoder, projective):
    scores = [[0, 0, 0], [9, 0, 5], [8, 0, 0]]
    assert decoder(scores).tolist() == [-1, 2, 0]
    assert decoder(scores, single_root=False).tolist() == [-1, 0, 0]


@decoders
def test_decodes_1000_nested_cycles(decoder, projective):
    (scores,) = inputs.nested(1000)
    assert decoder(scores).tolist() == list(range(-1, 1000))
