"""A model without a tagger rejects input whose tags it cannot use, and accepts ordinary input."""

import io

import numpy as np
import pytest
from parsing_helpers import add_xpos, load_format_1_parser, replace_fields

from mst_fast.parser import Parser, TreebankError, evaluate, read
from mst_fast.parser.conll import blocks


@pytest.fixture(scope="module")
def tagged_sentences(train_file):
    return add_xpos(read(train_file))


@pytest.fixture(scope="module")
def parser_without_tagger(tagged_sentences):
    return Parser.train(tagged_sentences, epochs=2, order=1, parser_only=True)


CORRUPTIONS = {
    "lower-case": (lambda w: {"upos": w.upos.lower()}, "UPOS holds .*'propn'.*other capitals"),
    "swapped": (lambda w: {"upos": w.xpos, "xpos": w.upos}, "UPOS holds .*'NNP'.*another column"),
    "dashes": (lambda w: {"upos": "-", "xpos": "-"}, "UPOS is empty.*'-'.*--columns form,lemma,feats"),
    "untagged": (lambda w: {"upos": "_"}, "UPOS is empty.*tag the input first"),
    "one-unknown-tag": (lambda w: {"upos": "UNK"}, "UPOS holds .*'UNK'"),
    "other-feats": (lambda w: {"feats": w.feats.replace("=", ":")}, "FEATS holds .*'Number:Sing'"),
}


@pytest.mark.parametrize("block_bytes", [50, 1 << 18])
@pytest.mark.parametrize("good", [0, 30])
@pytest.mark.parametrize(("fault", "message"), CORRUPTIONS.values(), ids=CORRUPTIONS)
def test_unusable_tags_are_rejected_at_their_first_line(
    parser_without_tagger, tagged_sentences, fault, message, good, block_bytes, monkeypatch
):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    line = 1 + sum(len(sentence) + 1 for sentence in tagged_sentences[:good])
    with pytest.raises(TreebankError, match=f"line {line}: {message}"):
        parser_without_tagger.parse(tagged_sentences[:good] + replace_fields(tagged_sentences, fault), workers=2)


@pytest.mark.parametrize("name", ["lower-case", "swapped", "dashes", "untagged"])
def test_single_sentence_with_unusable_tags_is_rejected(parser_without_tagger, tagged_sentences, name):
    with pytest.raises(TreebankError, match=CORRUPTIONS[name][1]):
        parser_without_tagger.parse(replace_fields(tagged_sentences[:1], CORRUPTIONS[name][0]))


@pytest.mark.parametrize("name", ["dashes", "untagged"])
def test_format_1_model_rejects_missing_columns(tagged_sentences, name):
    with pytest.raises(TreebankError, match=CORRUPTIONS[name][1][:13]):
        load_format_1_parser("rich").parse(tagged_sentences + replace_fields(tagged_sentences, CORRUPTIONS[name][0]))


@pytest.mark.parametrize("change", [{"xpos": "_"}, {"xpos": "other"}, {"lemma": "-"}], ids=str)
def test_unusable_redundant_column_gives_one_warning(parser_without_tagger, tagged_sentences, change, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 50)
    (column,) = change
    with pytest.warns(UserWarning, match=f"line 1: {column.upper()} is empty or holds") as caught_warnings:
        parsed = parser_without_tagger.parse(replace_fields(tagged_sentences * 3, lambda _: change))
    assert len(caught_warnings) == 1
    assert evaluate(tagged_sentences * 3, parsed)["las"] > 95


@pytest.mark.parametrize("value", ["_", "other"])
def test_xpos_is_required_by_a_model_without_upos(tagged_sentences, value):
    parser = Parser.train(tagged_sentences, epochs=1, order=1, parser_only=True, columns="form,xpos")
    with pytest.raises(TreebankError, match="line 1: XPOS"):
        parser.parse(
            replace_fields(tagged_sentences, lambda word: {"xpos": value if value == "_" else f"{value}{word.id}"})
        )


def test_dash_placeholder_parses_like_underscore(parser_without_tagger, tagged_sentences):
    dashed = replace_fields(tagged_sentences, lambda word: {"feats": "-"} if word.feats == "_" else {})
    for parser in (
        parser_without_tagger,
        load_format_1_parser("rich"),
        Parser.train(dashed, epochs=2, parser_only=True),
    ):
        expected, actual = (parser.parse(sentences, confidence=True) for sentences in (tagged_sentences, dashed))
        assert [[word[6:] for word in sentence] for sentence in actual] == [[word[6:] for word in s] for s in expected]


@pytest.mark.filterwarnings("ignore:.*the model does not know")
def test_infrequent_unseen_tags_are_accepted(parser_without_tagger, tagged_sentences):
    rng = np.random.default_rng(0)
    with_unseen_tags = replace_fields(
        tagged_sentences * 50,
        lambda w: {"upos": f"U{w.id}", "xpos": "_", "feats": "A=b"} if rng.random() < 0.05 else {},
    )
    quotation = [[{"form": "lorem", "upos": "X", "xpos": "FW"}] * 40]
    assert len(parser_without_tagger.parse(with_unseen_tags + quotation + tagged_sentences)) == 1531


def test_missing_feats_are_rejected_only_when_statistically_significant(parser_without_tagger, tagged_sentences):
    without_feats = replace_fields(tagged_sentences, lambda word: {"feats": "_"})
    assert len(parser_without_tagger.parse(without_feats[:3])) == 3
    with pytest.raises(TreebankError, match="line 1: FEATS is empty"):
        parser_without_tagger.parse(without_feats)
    with pytest.raises(TreebankError, match="line 1: FEATS is empty"):
        Parser.train(tagged_sentences, without_feats, parser_only=True)


@pytest.mark.parametrize("column", ["xpos", "lemma", "feats", "upos"])
@pytest.mark.parametrize(("first", "second"), [(30, 30), (3000, 14), (14, 3000)])
@pytest.mark.parametrize("parser_only", [False, True])
@pytest.mark.filterwarnings("error::UserWarning")
def test_model_accepts_each_of_its_training_files(tagged_sentences, column, first, second, parser_only):
    with_column = (tagged_sentences * 100)[:first]
    without_column = replace_fields((tagged_sentences * 100)[:second], lambda word: {column: "_"})
    parser = Parser.train(with_column + without_column, epochs=1, order=1, parser_only=parser_only)
    assert [len(parser.parse(sentences)) for sentences in (with_column, without_column)] == [first, second]


def test_tags_that_are_nearly_unique_are_not_checked(train_file, test_file):
    def make_xpos_unique(sentences):
        return replace_fields(sentences, lambda word: {"xpos": f"{word.form}{word.id}"})

    assert (
        len(
            Parser.train(make_xpos_unique(read(train_file)), epochs=1, parser_only=True).parse(
                make_xpos_unique(read(test_file))
            )
        )
        == 10
    )


def test_column_checks_persist_after_save_and_load(parser_without_tagger, tagged_sentences, tmp_path):
    parser_without_tagger.save(tmp_path / "model")
    loaded = Parser.load(tmp_path / "model")
    assert loaded.model.columns == parser_without_tagger.model.columns
    with pytest.raises(TreebankError, match="UPOS holds"):
        loaded.parse(io.StringIO(str(tagged_sentences[1]).lower()))


def test_renamed_frequent_tag_is_rejected(tagged_sentences):
    parser = Parser.train(tagged_sentences * 100, epochs=1, order=1, parser_only=True)
    renamed = replace_fields(tagged_sentences * 100, lambda word: {"upos": "N"} if word.upos == "NOUN" else {})
    with pytest.raises(TreebankError, match="UPOS holds .*'N'"):
        parser.parse(renamed)


def test_feats_sparser_than_in_training_are_accepted(parser_without_tagger, tagged_sentences):
    rng = np.random.default_rng(0)
    assert (
        len(
            parser_without_tagger.parse(
                replace_fields(tagged_sentences * 50, lambda word: {"feats": "_"} if rng.random() < 0.7 else {})
            )
        )
        == 1500
    )


@pytest.mark.filterwarnings("ignore:.*the model does not know")
@pytest.mark.parametrize(
    "tags", [{"xpos": "PUNCT"}, {"upos": "."}, {"upos": "_"}, {"upos": "PU", "xpos": "_"}], ids=str
)
def test_punctuation_tags_are_never_rejected(tagged_sentences, tags):
    parser = Parser.train(tagged_sentences * 50, epochs=1, order=1, parser_only=True)
    only_punctuation = [{"form": form, "lemma": form, "upos": "PUNCT", "xpos": "."} | tags for form in "!?.;" * 5]
    renamed = replace_fields(tagged_sentences, lambda word: tags if word.upos == "PUNCT" else {})
    _, *parsed = parser.parse([only_punctuation, *renamed * 100])
    assert [sentence.heads for sentence in parsed] == [sentence.heads for sentence in tagged_sentences * 100]
    assert [[word[:6] for word in words] for words in parsed[:30]] == [[word[:6] for word in s] for s in renamed]


def test_rare_tag_from_another_column_is_accepted(parser_without_tagger, tagged_sentences):
    renamed = replace_fields(tagged_sentences, lambda word: {"xpos": "PROPN"} if word.upos == "PROPN" else {})
    assert len(parser_without_tagger.parse(renamed * 20)) == 600


def test_default_upos_is_rejected(parser_without_tagger, tagged_sentences):
    with pytest.raises(TreebankError, match="line 1: UPOS holds .*'X'"):
        parser_without_tagger.parse(replace_fields(tagged_sentences, lambda _: {"upos": "X"}))


def test_model_with_a_tagger_rejects_input_without_forms(parser, tagged_sentences):
    with pytest.raises(TreebankError, match="line 1: FORM is empty"):
        parser.parse(replace_fields(tagged_sentences, lambda _: {"form": "_"}))
