"""Raw text parses to valid CoNLL-U with every character preserved, for any file variant, chunking or worker count."""

import gzip
import io
import re
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from parsing_helpers import load_format_1_parser, parse_bytes, passes_ud_validator

import mst_fast
from mst_fast.parser import TreebankError, read
from mst_fast.parser.conll import blocks

TEXT = "John saw Mary. The dog chased a cat near the café.\n\nBirds sing in the morning.\n"
EDGE_CASE_TEXT = "# not a comment\tbut _ text | 1-2 "
EDGE_CASE_TEXT += "👩‍👩‍👧 🇨🇿🇩🇪 a=b\x0b\x1c\u2028 \xa0x 漢字。 \u0301accent \x07 ١٢ don't\n\n_\n\n#\n"


def iter_tokens(sentence):
    """Yield the FORM and MISC of each surface token."""
    last_covered_id = 0
    for columns in (line.split("\t") for line in str(sentence).split("\n") if line[:1].isdigit()):
        last_id = int(columns[0].split("-")[-1])
        if last_id > last_covered_id:
            yield columns[1], columns[9]
        last_covered_id = max(last_covered_id, last_id)


def assert_text_is_preserved(text, sentences):
    expected = "".join(unicodedata.normalize("NFC", text).split())
    assert "".join(form for sentence in sentences for form, _ in iter_tokens(sentence)).replace(" ", "") == expected
    for sentence in sentences:
        detokenized = "".join(form + " " * ("SpaceAfter=No" not in misc) for form, misc in iter_tokens(sentence))
        assert sentence.comment("text") == detokenized.rstrip(" ")
        assert mst_fast.is_tree(sentence.heads)


def test_parse_text_segments_sentences_and_paragraphs_and_fills_columns(parser):
    sentences = parser.parse_text(TEXT)
    assert [sentence.comment("sent_id") for sentence in sentences] == ["1", "2", "3"]
    assert ["# newpar" in str(sentence) for sentence in sentences] == [True, False, True]
    assert [" ".join(map(str, word[1:])) for word in sentences[0]] == [
        "John John PROPN _ Number=Sing 2 nsubj _ _",
        "saw see VERB _ _ 0 root _ _",
        "Mary Mary PROPN _ Number=Sing 2 obj _ SpaceAfter=No",
        ". . PUNCT _ _ 2 punct _ _",
    ]


def test_lines_and_words_modes_preserve_input_segmentation(parser):
    text = "John saw Mary. Birds sing.\n\nThe dog-cat , too."
    assert [len(sentence) for sentence in parser.parse_text(text, input="lines")][0] == 7
    forms = [[word.form for word in sentence] for sentence in parser.parse_text(text, input="words")]
    assert forms == [line.split() for line in text.split("\n\n")]
    assert parser.parse(text.split("\n"), input="lines") == parser.parse_text(text, input="lines")


@pytest.mark.parametrize("kind", ["text", "lines", "words"])
def test_edge_case_text_passes_the_ud_validator(parser, kind, tmp_path):
    parser.parse(io.StringIO(TEXT + EDGE_CASE_TEXT), tmp_path / "out.conllu", input=kind)
    assert_text_is_preserved(TEXT + EDGE_CASE_TEXT, list(read(tmp_path / "out.conllu")))
    assert passes_ud_validator(tmp_path / "out.conllu")


CHARACTERS = st.characters(codec="utf-8", exclude_characters="\0\ufeff") | st.sampled_from(" \n\r\t.#_aB'\u0301")


@given(st.text(CHARACTERS, max_size=60), st.sampled_from(["text", "lines", "words"]))
def test_arbitrary_text_preserves_its_characters(parser, text, input_mode):
    assert_text_is_preserved(text, parser.parse_text(text, input=input_mode))


FILE_VARIANTS = {
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "bom": TEXT.encode("utf-8-sig"),
    "wrapped": TEXT.replace(" chased ", "\nchased  \n  ").encode(),
    "decomposed": unicodedata.normalize("NFD", TEXT).encode(),
    "blank-lines": ("\n \n" + TEXT.replace("\n\n", "\n\t\n\n")).rstrip().encode(),
    "gzip": gzip.compress(TEXT.encode(), mtime=0),
}


@pytest.mark.parametrize("data", FILE_VARIANTS.values(), ids=FILE_VARIANTS)
def test_newline_bom_normalization_and_gzip_variants_give_the_same_output(parser, data):
    assert parse_bytes(parser, data, input="text") == parse_bytes(parser, TEXT.encode(), input="text")


class ShortReadStream(io.RawIOBase):
    def __init__(self, data, size_limit):
        self.data = io.BytesIO(data)
        self.rng = np.random.default_rng(size_limit)
        self.size_limit = size_limit

    def readable(self):
        return True

    def readinto(self, buffer):
        chunk = self.data.read(min(len(buffer), self.rng.integers(1, self.size_limit)))
        buffer[: len(chunk)] = chunk
        return len(chunk)


@pytest.mark.parametrize("kind", ["text", "lines", "words"])
@pytest.mark.parametrize(("most", "workers"), [(7, 1), (3000, 3)])
def test_output_is_independent_of_chunk_size_and_worker_count(parser, kind, most, workers, monkeypatch):
    long_paragraph = TEXT.replace("\n", " ") * (1200 if kind == "text" else 20)  # for text, more than one window
    data = (
        unicodedata.normalize("NFD", TEXT + EDGE_CASE_TEXT + long_paragraph + "\n\n한국어 " + TEXT)
        .replace("\n", "\r\n")
        .encode()
    )
    expected = parse_bytes(parser, data, input=kind)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", most)
    parser.parse(ShortReadStream(data, most), output := io.BytesIO(), input=kind, workers=workers)
    assert output.getvalue().decode() == expected


@pytest.mark.parametrize("kind", ["text", "lines", "words"])
@pytest.mark.parametrize("unit", ["dog ", "x", "漢", "\u0301", "."])
def test_long_text_without_sentence_boundaries_is_split_losslessly(parser, kind, unit):
    text = unit * 6000
    assert_text_is_preserved(text, parser.parse_text(text, input=kind))


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-16-le"])
def test_non_utf8_input_reports_an_encoding_error(command, model_file, encoding):
    result = command("parse", model_file, "--input", "text", input=TEXT.encode(encoding))
    assert result.returncode == 1
    assert re.fullmatch(r".*line 1: .*UTF-8.*\n", result.stderr.decode())


@pytest.mark.parametrize("text", ["B", "BZ", "BZh is a gene"])
def test_text_with_a_bzip2_signature_prefix_is_read_as_text(parser, text):
    (sentence,) = parser.parse(io.BytesIO(text.encode()), input="words")
    assert [word.form for word in sentence] == text.split()


def test_error_messages_suggest_the_correct_usage(parser, parser_alone):
    with pytest.raises(TreebankError, match=r"line 1: .*raw text.*--input text"):
        parse_bytes(parser, TEXT.encode())
    for parser_without_tokenizer in (parser_alone, load_format_1_parser("rich")):
        with pytest.raises(ValueError, match=r"no tokenizer.*without --parser-only"):
            parser_without_tokenizer.parse_text(TEXT)
        with pytest.raises(ValueError, match="no tagger"):
            parser_without_tokenizer.parse([], retag="all")
    with pytest.raises(ValueError, match=r"can retag lemma, upos, feats or all; got 'xpos'"):
        parser.parse([], retag="xpos")
    with pytest.raises(TypeError, match="takes a string"):
        parser.parse_text(b"bytes")


def test_command_output_matches_the_python_api(command, model_file, parser):
    result = command("parse", model_file, "--input", "text", input=TEXT.encode())
    assert (result.stdout.decode(), result.stderr) == (parse_bytes(parser, TEXT.encode(), input="text"), b"")
