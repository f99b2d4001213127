"""Labeled decoding and second-order (sibling) decoding."""

import itertools

import numpy as np
import oracle
import pytest
from oracle import projectivity_modes, root_modes
from support import inputs

from mst_fast import NoTreeError, decode_labeled, eisner, eisner_siblings


@projectivity_modes
@root_modes
@pytest.mark.parametrize("root_label", [None, 0, 2])
def test_labeled_trees_match_enumeration(root_label, single_root, projective):
    rng = np.random.default_rng(0)
    options = {"root_label": root_label, "single_root": single_root, "projective": projective}
    for node_count, label_count in itertools.product(range(1, 7), [3, 17, 70]):
        scores = rng.normal(size=(node_count, node_count, label_count)).astype(np.float32)
        allowed = scores.copy()
        if root_label is not None:
            allowed[:, 1:, root_label] = allowed[:, 0, np.arange(label_count) != root_label] = -np.inf
        best = (
            oracle.get_arc_scores(
                allowed.max(axis=2), oracle.enumerate_all_trees(node_count - 1, single_root, projective)
            )
            .sum(axis=1)
            .max()
        )
        for axes in itertools.permutations(range(3)):
            heads, labels = decode_labeled(scores.transpose(axes).copy().transpose(np.argsort(axes)), **options)
            assert heads[0] == labels[0] == -1
            assert allowed[np.arange(1, node_count), heads[1:], labels[1:]].sum(dtype=float) == pytest.approx(best)


def test_labeled_decoding_of_batches_and_invalid_input():
    scores = np.random.default_rng(1).normal(size=(2, 5, 5, 3))
    scores[0, 3:] = scores[0, :, 3:] = scores[:, 0] = scores[:, 1, 1] = scores[:, 2, 1, 0] = np.nan
    heads, labels = decode_labeled(scores, [2, 4], root_label=0, known_heads=[[-1] * 5, [-1, 4, -1, -1, -1]])
    assert ((heads == 0) == (labels == 0)).all()
    assert heads[1, 1] == 4
    assert heads[0, 3:].tolist() == labels[0, 3:].tolist() == [-1, -1]
    assert decode_labeled([scores[0, :3, :3], scores[1]], root_label=0)[1][0].tolist() == labels[0, :3].tolist()
    with pytest.raises(ValueError, match=r"sentence 0: scores\[2, 1, 0\] is nan"):
        decode_labeled(scores, [2, 4])
    with pytest.raises(ValueError, match="root_label is 3"):
        decode_labeled(scores, root_label=3)
    with pytest.raises(NoTreeError):
        decode_labeled(np.zeros((3, 3, 1)), root_label=0)


def compute_second_order_score(scores, siblings, heads):
    return oracle.get_arc_scores(scores, heads).sum() + sum(siblings[part] for part in oracle.sibling_parts(heads))


@root_modes
@pytest.mark.parametrize("kind", ["normal", "ties", "forbidden", "mask-1e30", "root-loving"])
def test_siblings_match_enumeration(kind, single_root):
    rng = np.random.default_rng(2)
    for scores in oracle.generate_score_matrices(kind, 25):
        siblings = oracle.SCORE_GENERATORS[kind](rng, (len(scores),) * 3)
        word, head, sibling = np.indices(siblings.shape)
        siblings[((sibling - head) * (word - sibling) <= 0) | (word == 0)] = np.nan
        trees = oracle.enumerate_all_trees(len(scores) - 1, single_root, True).tolist()
        best = max(compute_second_order_score(scores, siblings, heads) for heads in trees)
        if best == -np.inf:
            with pytest.raises(NoTreeError):
                eisner_siblings(scores, siblings, single_root=single_root)
        else:
            heads = eisner_siblings(scores, siblings, single_root=single_root).tolist()
            assert heads in trees
            assert compute_second_order_score(scores, siblings, heads) == pytest.approx(best)


def test_second_order_decoding_of_batches_and_invalid_input():
    matrices = [*inputs.uniform(70, 1), *inputs.uniform(3, 1)]
    padded, lengths = inputs.pad(matrices)
    siblings = np.zeros((2, 71, 71, 71), np.float32)
    assert (eisner_siblings(padded, siblings, lengths) == eisner(padded, lengths)).all()
    assert eisner_siblings(matrices, [siblings[0], siblings[1, :4, :4, :4]])[1].tolist() == eisner(matrices[1]).tolist()
    siblings[1, 1, 3, 2] = np.inf
    with pytest.raises(ValueError, match=r"sentence 1: siblings\[1, 3, 2\] is inf"):
        eisner_siblings(padded, siblings, lengths)
    with pytest.raises(ValueError, match="siblings must have shape"):
        eisner_siblings(padded, siblings[..., 1:], lengths)
