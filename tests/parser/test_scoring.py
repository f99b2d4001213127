"""Feature template validation, and the parser's fast scoring paths compared with reference scoring."""

from dataclasses import replace

import numpy as np
import pytest
from mst_fast._kernels.parser._testing import ScoringProbe

import mst_fast
from mst_fast._kernels.conll.predicted_columns import Overlay
from mst_fast.parser import Parser, read
from mst_fast.parser.sentences.treebank import blocks


def make_probes(model, file):
    """Yield a `ScoringProbe` and its node count for each sentence in `file`, then for their concatenation."""
    sentences = list(read(file))
    for words in [*sentences, [word for sentence in sentences for word in sentence]]:
        (block,) = blocks([words])
        yield ScoringProbe(model.settings, model.columns.attributes(Overlay(block, []))), len(words) + 1


def test_first_stage_pruner_scores_match_training_scores(parser, test_file):
    for probe, _ in make_probes(parser.model, test_file):
        scores = probe.compute_first_stage_scores()
        assert len(np.unique(scores)) > len(scores)
        np.testing.assert_array_equal(scores, probe.compute_queued_first_stage_scores())


@pytest.mark.parametrize("features", ["rich", "paper"])
def test_hill_climbing_score_deltas_match_full_rescoring(train_file, test_file, features):
    rng = np.random.default_rng(0)
    for probe, node_count in make_probes(
        Parser.train(train_file, features=features, order=2, epochs=2).model, test_file
    ):
        trees, moves = [mst_fast.decode(rng.random((node_count, node_count)))], []
        while len(moves) < 40:
            word, head = rng.integers(1, node_count), rng.integers(node_count)
            new_heads = np.where(np.arange(node_count) == word, head, trees[-1])
            if head != trees[-1][word] and mst_fast.is_tree(new_heads, single_root=False):
                trees.append(new_heads)
                moves.append((word, head))
        expected = np.diff([probe.tree_score(heads) for heads in trees])
        assert abs(expected).max() > 0.01
        np.testing.assert_allclose(probe.gains(trees[0], moves), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("templates", "message"),
    [
        ({"sibling": ["h.upos"]}, "no kind of part 'sibling'"),
        ({"arc": ["h.upos agreement sameness"]}, "one fact only"),
        ({"screen": ["h.upos d.upos agreement"]}, r"screen template .*'agreement' .*\(like_head\)"),
        ({"crossing": ["d.upos item"]}, r"'item' is neither .*\(none\)"),
        ({"arc": ["g.upos"]}, "roles are h, d, not g"),
        ({"arc": ["h.pos"]}, "no attribute 'pos'"),
        ({"arc": ["h+4.upos"]}, "neither an atom"),
        ({"arc": "h.upos"}, "must have a list"),
    ],
)
def test_invalid_template_raises_value_error(parser, templates, message):
    with pytest.raises(ValueError, match=message):
        _ = replace(parser.model, templates=templates).settings
