"""Parsing the parser's own output reproduces that output byte for byte."""

import io

import numpy as np
import pytest
from parsing_helpers import make_random_sentences, parse_bytes, replace_fields

from mst_fast.parser import Parser, read

TRAINING_OPTIONS = [{}, {"order": 1}, {"pseudo_projective": True}, {"columns": "form,upos"}, {"columns": "form,lemma"}]
BLANKED_COLUMNS = ["lemma upos xpos feats", "lemma xpos feats", "upos", "feats"]


def parse_twice(parser, sentences, **options):
    """Confidences are included, since they reveal changes in features that leave the tree as it is."""
    parser.parse(sentences, output := io.StringIO(), confidence=True, **options)
    return output.getvalue(), parse_bytes(parser, output.getvalue().encode(), confidence=True)


@pytest.mark.parametrize("options", TRAINING_OPTIONS, ids=str)
def test_reparsing_is_idempotent(train_file, options):
    parser = Parser.train(train_file, epochs=2, **options)
    sentences = make_random_sentences(train_file, 100, np.random.default_rng(0))
    for columns in BLANKED_COLUMNS:
        first, second = parse_twice(
            parser, replace_fields(sentences, lambda _, c=columns: dict.fromkeys(c.split(), "_"))
        )
        assert second == first
    first, second = parse_twice(parser, sentences, retag="all")
    assert second == first
    lines = [" ".join(word.form[::stride] for word in words) for words in sentences for stride in (1, -1)]
    first, second = parse_twice(parser, lines, input="lines")
    assert second == first


def test_reparsing_is_idempotent_when_a_predicted_column_is_empty(train_file):
    """FEATS is random, so it is often predicted as empty for a whole sentence, and then counts as missing."""
    rng = np.random.default_rng(0)
    noisy = replace_fields(list(read(train_file)) * 3, lambda _: {"feats": rng.choice(["_", "A=b"])})
    parser = Parser.train(noisy, epochs=1, order=1)
    lines = [" ".join(word.form[::-1] for word in words[:3]) for words in make_random_sentences(train_file, 500, rng)]
    first, second = parse_twice(parser, lines, input="words")
    assert second == first


def test_reparsing_is_idempotent_when_a_predicted_lemma_is_an_underscore(parser):
    first, second = parse_twice(parser, ["John saw _ in the park"], input="words")
    assert "\n3\t_\t_\t" in first
    assert second == first
