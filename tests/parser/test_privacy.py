"""A saved model holds no text from an address, a number or an identifier, and none attested by only one proper name."""

import io
import json
import struct

import pytest
from parsing_helpers import replace_fields

from mst_fast.parser import Parser, read

# (form, lemma, UPOS, the text that must not be stored). All are synthetic.
PRIVATE_WORDS = [
    ("Zelda", "ZeldaQuorn@VEXCO", "PROPN", "quorn"),
    ("Yorick", "YorickQuorn@VEXCO", "PROPN", "vexco"),
    ("mail", "mailwumpus@example.org", "NOUN", "wumpus"),
    ("www.grulp.example", "site", "NOUN", "grulp"),
    ("https://a.b/snerk", "link", "SYM", "snerk"),
    ("C:\\blivet", "path", "NOUN", "blivet"),
    ("/home/frobz/notes", "path", "NOUN", "frobz"),
    ("user_krelb", "user", "NOUN", "krelb"),
    ("@thrunk", "handle", "NOUN", "thrunk"),
    ("#plonq", "hashtag", "NOUN", "plonq"),
    ("77,31,QZ", "7731QZ", "NUM", "77,"),
    ("5550", "5550-ZX-19", "NUM", "-zx-"),
    ("Xanth", "Xanthippou", "PROPN", "ippou"),
    ("Vrbq", "Oswaldine", "PROPN", "oswald"),
    ("Gl", "Glaxomere", "X", "axomere"),
]


def make_sentence(*words):
    return [{"head": index, "deprel": "dep" if index else "root", **word} for index, word in enumerate(words)]


def make_one_word_sentences(rows):
    return [make_sentence({"form": form, "lemma": lemma, "upos": upos}) for form, lemma, upos, *_ in rows]


def list_strings(value):
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return [text for item in value for text in list_strings(item)]
    return [value] if isinstance(value, str) else []


def read_stored_text(parser, tmp_path):
    """Return every string in the file's header, in lower case. The rest of the file holds only integers."""
    parser.save(tmp_path / "model")
    data = (tmp_path / "model").read_bytes()
    (header_size,) = struct.unpack_from("<Q", data, 16)
    return "\n".join(list_strings(json.loads(data[32 : 32 + header_size]))).lower()


@pytest.mark.parametrize("variant", ["tagged", "upos unused", "upos empty"])
def test_lemma_scripts_hold_no_private_text(train_file, tmp_path, variant):
    sentences = [*read(train_file), *make_one_word_sentences(PRIVATE_WORDS) * 3]
    if variant == "upos empty":
        sentences = replace_fields(read(train_file), lambda _: {"upos": "_"})
        sentences += make_one_word_sentences([(form, lemma, "_") for form, lemma, *_ in PRIVATE_WORDS]) * 3
    parser = Parser.train(sentences, epochs=1, order=1, columns="form,lemma" if variant == "upos unused" else None)
    stored_text = read_stored_text(parser, tmp_path)
    assert [text for *_, text in PRIVATE_WORDS if text in stored_text] == []
    assert parser.parse_text("John saw Mary.")[0].words[1].lemma == "see"


def test_scripts_shared_with_ordinary_words_or_other_names_are_kept(train_file):
    rows = [
        ("Praze", "Praha", "PROPN"),
        ("Volze", "Volha", "PROPN"),
        ("1990s", "1990", "NOUN"),
        ("be'n", "been", "AUX"),
    ]
    rows += [("beharko", "behar_izan", "VERB"), ("talojen", "ta#lo", "NOUN"), ("est", "sum1", "AUX")]
    rows += [("were", "be", "AUX")] * 2 + [("were", "be", "X")]
    parser = Parser.train([*read(train_file), *make_one_word_sentences(rows)], epochs=1, order=1)
    parsed = parser.parse([[{"form": form, "upos": upos}] for form, _, upos in rows])
    assert [sentence.words[0].lemma for sentence in parsed[:-1]] == [lemma for _, lemma, _ in rows[:-1]]


def test_lemma_of_one_split_token_is_not_stored(train_file, tmp_path):
    sentences = [
        make_sentence(
            {"form": first_part, "lemma": first_part + second_part, "upos": "NOUN"},
            {"form": second_part, "upos": "X", "deprel": "goeswith"},
        )
        for first_part, second_part in [("q", "uornco"), ("some", "where"), ("any", "where")]
    ]
    parser = Parser.train([*read(train_file), *sentences], epochs=1, order=1)
    assert "uornco" not in read_stored_text(parser, tmp_path)
    assert parser.parse(sentences[1:], retag="lemma")[0].words[0].lemma == "somewhere"


def test_multiword_scripts_hold_no_private_text(train_file, tmp_path):
    tokens = [
        ("zq@vexco", "zq", "@vexco", "NOUN"),
        ("of4417", "of", "4417x", "NUM"),
        ("dQuorn", "de", "Quornia", "PROPN"),
    ]
    tokens += [("du", "de", "le", "DET")]
    lines = "".join(
        f"1-2\t{token}\t_\t_\t_\t_\t_\t_\t_\t_\n"
        f"1\t{first}\t{first}\tADP\t_\t_\t2\tcase\t_\t_\n"
        f"2\t{second}\t{second}\t{upos}\t_\t_\t0\troot\t_\t_\n\n"
        for token, first, second, upos in tokens * 5
    )
    parser = Parser.train(io.StringIO(train_file.read_text("utf-8") + lines), epochs=1, order=1)
    stored_text = read_stored_text(parser, tmp_path)
    assert [text for text in ("zq", "vexco", "4417", "quorn") if text in stored_text] == []
    assert [word.form for word in parser.parse_text("du")[0]] == ["de", "le"]


@pytest.mark.parametrize("parser_only", [False, True])
def test_tags_and_labels_contain_no_private_text(train_file, tmp_path, parser_only):
    words = [("wumpus@vexco", "NOUN"), ("4417", "NUM"), ("Quorn", "PROPN"), ("upon", "ADP")]
    sentences = [
        make_sentence(
            {"form": "see", "upos": "VERB"},
            {"form": form, "upos": upos, "xpos": f"T-{form}", "feats": f"Kept=Yes|Lex={form}", "deprel": f"via:{form}"},
        )
        for form, upos in words
    ]
    parser = Parser.train([*read(train_file), *sentences], epochs=1, order=1, parser_only=parser_only)
    stored_text = read_stored_text(parser, tmp_path)
    assert [text for text in ("wumpus", "4417", "quorn") if text in stored_text] == []
    assert {"via", "via:upon"} <= set(parser.model.labels)
    assert ("kept=yes|lex=upon" in stored_text) == (not parser_only)
