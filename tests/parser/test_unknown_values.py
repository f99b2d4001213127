"""A model with a tagger parses from its own predictions where a tag is unknown, and keeps the tag in the output."""

import io
import re
import warnings

import numpy as np
import pytest
from parsing_helpers import DATA_DIRECTORY, add_xpos, make_random_sentences, parse_bytes, replace_fields

from mst_fast.parser import Parser, evaluate, read, write
from mst_fast.parser.conll import blocks

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

# Each change, and the columns in which it makes every value unknown.
CHANGES = {
    "lower-case": (lambda word: {"upos": word.upos.lower()}, "upos"),
    "default-upos": (lambda word: {"upos": "X"}, "upos"),
    "other-xpos": (lambda word: {"xpos": f"{word.upos[:2]}--"}, "xpos"),
    "other-feats": (lambda word: {"feats": "Other=Yes"}, "feats"),
    "shifted-columns": (lambda word: {"upos": word.xpos, "xpos": word.upos, "feats": word.lemma}, "upos,xpos,feats"),
}


@pytest.fixture(scope="module")
def train_sentences(train_file):
    return add_xpos(read(train_file))


@pytest.fixture(scope="module")
def dev_sentences(test_file):
    return add_xpos(read(test_file))


@pytest.fixture(scope="module")
def xpos_parser(train_sentences):
    return Parser.train(train_sentences, epochs=2, order=1)


def get_columns(sentences, columns):
    return [[word[columns] for word in sentence] for sentence in sentences]


def get_input_columns(sentences):
    return get_columns(sentences, slice(6))


def get_analyses(sentences):
    return get_columns(sentences, slice(6, None))


def rename_punctuation(sentences):
    """As in UD Vietnamese-VTB, whose dev set has the XPOS `PUNCT` where its training set has `.` and `,`."""
    return replace_fields(sentences, lambda word: {"xpos": "PUNCT"} if word.upos == "PUNCT" else {})


@pytest.mark.parametrize("is_format_2", [False, True])
@pytest.mark.parametrize(("change", "columns"), CHANGES.values(), ids=CHANGES)
def test_unknown_tags_give_the_same_parse_as_retagging(xpos_parser, dev_sentences, change, columns, is_format_2):
    parser = Parser.load(DATA_DIRECTORY / "format-2-default.model.gz") if is_format_2 else xpos_parser
    changed = replace_fields(dev_sentences, change)
    with pytest.warns(UserWarning, match="does not know") as caught_warnings:
        parsed = parser.parse(changed, confidence=True)
    assert len(caught_warnings) == 1
    assert get_input_columns(parsed) == get_input_columns(changed)
    assert get_analyses(parsed) == get_analyses(parser.parse(dev_sentences, retag=columns, confidence=True))
    assert parser.parse(changed, retag="all") == parser.parse(dev_sentences, retag="all")


@pytest.mark.parametrize("column", ["lemma", "upos", "xpos", "feats"])
def test_empty_column_is_predicted_without_a_warning(xpos_parser, train_sentences, column):
    parsed = xpos_parser.parse(replace_fields(train_sentences, lambda _: {column: "_"}))
    assert get_input_columns(parsed) == get_input_columns(train_sentences)


@pytest.mark.parametrize("block_bytes", [50, 1 << 18])
def test_warning_reports_the_count_and_the_first_location(xpos_parser, dev_sentences, block_bytes, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    sentences = dev_sentences + rename_punctuation(dev_sentences)
    write(sentences, text := io.StringIO())
    lines = [
        line_number for line_number, line in enumerate(text.getvalue().split("\n"), 1) if "\tPUNCT\tPUNCT\t" in line
    ]
    with pytest.warns(UserWarning) as caught_warnings:
        parsed = xpos_parser.parse(sentences, confidence=True, workers=2)
    (warning,) = caught_warnings
    assert f"{len(lines)} in XPOS (first 'PUNCT', line {lines[0]})" in str(warning.message)
    assert warning.filename == __file__
    assert get_analyses(parsed) == get_analyses(xpos_parser.parse(dev_sentences * 2, confidence=True))


def test_reparsing_with_unknown_tags_is_idempotent(xpos_parser, train_file):
    rng = np.random.default_rng(0)
    choices = {"lemma": ["_"], "upos": ["_", "X", "new", "NOUN"], "xpos": ["_", "_", "new"], "feats": ["_", "_", "A=b"]}
    sentences = replace_fields(
        make_random_sentences(train_file, 400, rng),
        lambda _: {name: rng.choice(values) for name, values in choices.items()},
    )
    with pytest.warns(UserWarning, match="does not know"):
        xpos_parser.parse(sentences, first := io.StringIO(), confidence=True)
        assert parse_bytes(xpos_parser, first.getvalue().encode(), confidence=True) == first.getvalue()


def test_format_2_model_uses_isolated_values_of_an_open_tag_set_as_given():
    parser = Parser.load(DATA_DIRECTORY / "format-2-open-xpos.model.gz")
    expected = DATA_DIRECTORY / "format-2-open-xpos.conllu"
    assert parse_bytes(parser, expected.read_bytes(), confidence=True) == expected.read_text("utf-8")
    with pytest.warns(UserWarning, match="in XPOS"):
        parser.parse(replace_fields(read(expected), CHANGES["other-xpos"][0]))


def test_column_that_the_tagger_cannot_learn_may_be_missing(train_sentences):
    counter = iter(range(10**6))
    unique = replace_fields(train_sentences * 3, lambda _: {"xpos": f"tag{next(counter)}"})
    parser = Parser.train(unique, epochs=1, order=1)
    parsed = parser.parse_text("John saw Mary.")
    assert parsed[0].words[0].xpos == "_"
    assert parser.parse(parsed) == parsed


@pytest.mark.parametrize("parser_only", [False, True])
def test_dev_set_may_have_other_punctuation_tags(train_sentences, dev_sentences, parser_only):
    epochs = []
    with warnings.catch_warnings(record=True, action="always") as caught_warnings:
        dev = rename_punctuation(dev_sentences)
        parser = Parser.train(train_sentences, dev, epochs=2, parser_only=parser_only, on_epoch=epochs.append)
        assert [warning.filename for warning in caught_warnings] == ([] if parser_only else [__file__])
        assert max(epoch.las for epoch in epochs) == pytest.approx(evaluate(dev, parser.parse(dev))["las"])


def test_dev_set_may_be_untagged(train_sentences, dev_sentences):
    untagged = replace_fields(dev_sentences, lambda _: dict.fromkeys(["lemma", "upos", "xpos", "feats"], "_"))
    epochs, steps = [], []
    parser = Parser.train(train_sentences, untagged, epochs=2, on_epoch=epochs.append, on_step=steps.append)
    assert max(epoch.las for epoch in epochs) == pytest.approx(evaluate(untagged, parser.parse(untagged))["las"])
    assert [step.name for step in steps] == ["tokenizer", "parser on predicted tags", "parser on raw text"]


def test_command_prints_one_warning(command, xpos_parser, dev_sentences, tmp_path):
    xpos_parser.save(tmp_path / "model")
    write(rename_punctuation(dev_sentences), tmp_path / "input")
    result = command("parse", tmp_path / "model", tmp_path / "input")
    assert result.returncode == 0
    assert re.fullmatch(
        r"mst-fast: \S*input: tags that the model does not know: .*'PUNCT'.*\r?\n", result.stderr.decode()
    )
