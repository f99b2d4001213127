"""The columns that parsing modifies or preserves, and the input that it rejects."""

import gzip
import io
import pickle
import re
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from parsing_helpers import SAMPLE_CONLLU, parse_bytes, passes_ud_validator

import mst_fast
from mst_fast.parser import Parser, TreebankError, read, write
from mst_fast.parser.conll import blocks


def replace_arcs(text, arcs):
    return re.sub(r"(?m)^(\d+(?:\t[^\t]*){5}\t)[^\t]*\t[^\t\n]*", lambda match: match[1] + arcs, text)


def test_only_head_and_deprel_change(parser):
    parsed = parse_bytes(parser, SAMPLE_CONLLU.encode())
    assert replace_arcs(parsed, "_\t_") == SAMPLE_CONLLU
    assert next(read(io.StringIO(parsed))).heads == [-1, 4, 4, 4, 0, 6, 4]


@pytest.mark.parametrize("arcs", ["0\troot", "99\tjunk", "x\t_", "1\tnsubj"])
def test_input_arcs_do_not_affect_the_parse(parser, arcs):
    assert parse_bytes(parser, replace_arcs(SAMPLE_CONLLU, arcs).encode()) == parse_bytes(
        parser, SAMPLE_CONLLU.encode()
    )


@pytest.mark.parametrize("block_bytes", [1, 7, 1 << 18])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("# a comment", "\ufeff# a comment").encode(),
        lambda text: ("\n \n" + text.replace("\n\n", "\n \t\n\n\n")).encode(),
        lambda text: text.rstrip().encode(),
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\t\n").encode(),
        lambda text: text.replace("\n", "\t\t\t\r\n").encode(),
    ],
    ids=["crlf", "cr", "bom", "joined-bom", "blank-lines", "no-last-newline", "gzip", "tab", "tabs"],
)
def test_newline_bom_whitespace_and_gzip_variants_give_the_same_output(parser, save, block_bytes, monkeypatch):
    expected = parse_bytes(parser, SAMPLE_CONLLU.encode())
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    assert parse_bytes(parser, save(SAMPLE_CONLLU), workers=2) == expected


def test_nfd_input_gives_the_same_parse_and_is_not_normalized(parser):
    expected = parse_bytes(parser, SAMPLE_CONLLU.encode(), confidence=True)
    decomposed = unicodedata.normalize("NFD", SAMPLE_CONLLU).encode()
    assert parse_bytes(parser, decomposed, confidence=True) == unicodedata.normalize("NFD", expected)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (SAMPLE_CONLLU.encode("latin-1"), "line 2: not UTF-8"),
        (SAMPLE_CONLLU.encode("utf-16"), "line 1: not UTF-8"),
        (b"Just a sentence.\nAnd another.\n", "line 1: .*raw text"),
        (SAMPLE_CONLLU.replace("\t", "  ").encode(), "line 3: .*tabs, not spaces"),
        (SAMPLE_CONLLU.replace("the\tthe\tDET", "the the DET").encode(), "line 9: 8 columns, unlike"),
        (SAMPLE_CONLLU.replace("\tNote", "\t\tNote").encode(), "line 5: 11 columns"),
        (SAMPLE_CONLLU.replace("5\tthe", "7\tthe").encode(), "line 9: bad id '7' where 5"),
        (SAMPLE_CONLLU.replace("4.1", "4.x").encode(), "line 8: bad id"),
        (SAMPLE_CONLLU.replace("2-3", "2-9").encode(), "line 4: the range 2-9 runs past"),
        (SAMPLE_CONLLU.replace("2-3", "2-9" + "\t_" * 9 + "\n2-3").encode(), "line 4: the range 2-9 runs past the end"),
        (SAMPLE_CONLLU.replace("\n\n", "\n").encode(), "line 12: .*blank line missing"),
        (gzip.compress(SAMPLE_CONLLU.encode())[:-20], "gzip data is cut"),
        (
            re.sub("\t[A-Z]+\t", "\t_\t", SAMPLE_CONLLU).encode(),
            "line 3: UPOS is empty throughout.*--columns form,lemma,feats",
        ),
        (
            "".join(f"{i}\tx\tx\tX\t_\t_\t_\t_\t_\t_\n" for i in range(1, 2502)).encode(),
            "line 1: .*more than 2,500 words",
        ),
        (b"#" * (1 << 25), "line 1: .*over 16 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_file_is_reported_by_name_and_existing_output_is_preserved(parser_alone, tmp_path, data, message):
    (tmp_path / "in.conllu").write_bytes(data)
    (tmp_path / "out.conllu").write_text("precious")
    with pytest.raises(TreebankError, match=f"in.conllu, .*{message}"):
        parser_alone.parse(tmp_path / "in.conllu", tmp_path / "out.conllu", workers=2)
    assert (tmp_path / "out.conllu").read_text() == "precious"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("arcs", "message"),
    [("7\tdep", "line 3: head '7' is out of range"), ("-1\tdep", "line 3: head '-1'"), ("2\tdep", "line 5: .*cycle")],
)
def test_invalid_heads_are_rejected_by_training_and_keep_heads(parser, arcs, message):
    text = replace_arcs(SAMPLE_CONLLU.split("\n\n")[0], arcs)
    with pytest.raises(TreebankError, match=message):
        Parser.train(io.StringIO(text))
    with pytest.raises(TreebankError, match=message):
        parser.parse(io.StringIO(text), keep_heads=True)


@pytest.mark.parametrize("options", [{"order": 1}, {"order": 2}, {"decoder": "eisner"}, {"pseudo_projective": True}])
def test_keep_heads_preserves_input_heads_and_labels(train_file, options):
    parser, rng, inputs = Parser.train(train_file, epochs=3, **options), np.random.default_rng(0), []
    for sentence in read(train_file):
        tree = mst_fast.decode(rng.random((len(sentence) + 1,) * 2))
        inputs.append(
            [w._replace(head=rng.choice([None, tree[w.id]]), deprel=rng.choice(["_", "mine"])) for w in sentence]
        )
    for before, after in zip(inputs, parser.parse(inputs, keep_heads=True, confidence=True)):
        assert mst_fast.is_tree(after.heads)
        for old, new in zip(before, after):
            assert old.head in (None, new.head)
            assert new.deprel == "mine" if old.deprel == "mine" else (new.deprel == "root") == (new.head == 0)


def test_keep_heads_with_two_roots_or_only_a_root_label(parser, test_file):
    words = next(read(test_file)).words
    two_roots = [word._replace(head=0 if word.id < 3 else None, deprel="_") for word in words]
    only_label = [word._replace(head=None, deprel="root" if word.id == 1 else "_") for word in words]
    first, second = parser.parse([two_roots, only_label], keep_heads=True, confidence=True)
    assert [np.flatnonzero(np.equal(s.heads, 0)).tolist() for s in (first, second)] == [[1, 2], [1]]


def test_max_length_sentence_parses_to_a_tree(parser, test_file):
    words = [word for sentence in read(test_file) for word in sentence]
    assert mst_fast.is_tree(parser.parse([(words * 40)[:2500]])[0].heads)


def test_threads_workers_and_pickling_give_the_same_parse(parser, train_file, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2000)
    sentences = list(read(train_file)) * 10
    expected = parser.parse(sentences)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda workers: parser.parse(sentences, workers=workers), [1, 1, 3, -1])) == [expected] * 4
    assert pickle.loads(pickle.dumps(parser)).parse(sentences) == expected


def test_in_memory_sentences_are_parsed_written_and_validated(parser, tmp_path):
    words = [{"form": "Birds", "lemma": "bird", "upos": "NOUN", "feats": {"Number": "Plur"}}]
    parsed = parser.parse([[*words, {"form": "sing", "lemma": "sing", "upos": "VERB"}]])
    assert [(word.head, word.deprel) for word in parsed[0]] == [(2, "nsubj"), (0, "root")]
    write(parsed, tmp_path / "out.gz")
    assert list(read(tmp_path / "out.gz")) == parsed
    assert parser.parse([]) == []
    write([sentence.words for sentence in parsed], text := io.StringIO())
    assert text.getvalue() == str(parsed[0])
    for invalid_input, message in [
        (["Birds sing"], "list of words"),
        ([[{"pos": "X"}]], "unknown column"),
        ([["a\tb"]], "a tab"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            parser.parse(invalid_input)


def test_output_passes_the_ud_validator(parser, train_file, tmp_path):
    parser.parse(train_file, tmp_path / "out.conllu", confidence=True)
    assert passes_ud_validator(tmp_path / "out.conllu")
