"""Column layouts other than CoNLL-U's, and the replacement of existing annotations by a new parse."""

import io
import json
import re
from pathlib import Path

import pytest
from parsing_helpers import SAMPLE_CONLLU, parse_bytes, passes_ud_validator, strip_label_confidences

from mst_fast.parser import Parser, TreebankError, evaluate, read, write
from mst_fast.parser.conll import blocks

CASES_DIRECTORY = Path(__file__).parent / "data" / "cases"
STANDARD_COLUMNS = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]
LAYOUTS = [
    "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC PARSEME:MWE",
    "ID FORM LEMMA UPOS FEATS HEAD DEPREL DEPS MISC MY:NE",
    "ID FORM LEMMA UPOS FEATS HEAD DEPREL MY:NE",
    "MY:NE MISC DEPREL DEPS FEATS HEAD UPOS LEMMA FORM ID",
    "FORM ID LEMMA UPOS FEATS",
    "ID DEPREL FORM LEMMA UPOS FEATS MISC",
]


def convert_to_layout(text, names):
    """Convert CoNLL-U `text` to the columns in `names`. A custom column holds the line index."""
    lines = [f"# global.columns = {' '.join(names)}"]
    for index, line in enumerate(text.split("\n")):
        fields = dict(zip(STANDARD_COLUMNS, line.split("\t")))
        lines.append("\t".join(fields.get(name, f"B-{index}") for name in names) if len(fields) == 10 else line)
    return "\n".join(lines)


def clear_columns(text, *columns):
    return re.sub(
        r"(?m)^\d.*",
        lambda line: "\t".join("_" if n in columns else c for n, c in zip(STANDARD_COLUMNS, line[0].split("\t"))),
        text,
    )


@pytest.mark.parametrize("confidence", [False, True])
@pytest.mark.parametrize("block_bytes", [5, 1 << 18])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_column_layout_gives_the_standard_parse(parser, layout, block_bytes, confidence, monkeypatch):
    names = layout.split()
    standard = SAMPLE_CONLLU if "MISC" in names else clear_columns(SAMPLE_CONLLU, "MISC")
    added = [name for name in ["HEAD", "DEPREL", *["MISC"] * confidence] if name not in names]
    expected = convert_to_layout(parse_bytes(parser, standard.encode(), confidence=confidence), names + added)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    input_text = convert_to_layout(standard, names)
    assert parse_bytes(parser, input_text.encode(), confidence=confidence) == expected
    assert "".join(map(str, parser.parse(read(io.StringIO(input_text)), confidence=confidence))) == expected


def test_file_without_an_id_column_gives_the_same_heads(parser, test_file):
    without_ranges = re.sub(r"(?m)^\d+-.*\n", "", test_file.read_text())
    input_text = convert_to_layout(without_ranges, ["FORM", "LEMMA", "UPOS", "FEATS"])
    assert [s.heads for s in parser.parse(io.StringIO(input_text))] == [s.heads for s in parser.parse(test_file)]


@pytest.mark.parametrize("name", [path.name for path in sorted(CASES_DIRECTORY.glob("plus-*"))])
def test_only_the_named_columns_change(parser_alone, name):
    input_text = (CASES_DIRECTORY / name).read_text()
    assert parse_bytes(parser_alone, input_text.replace("\t3\tobj", "\t1\tx").encode()) == input_text
    with_confidence = strip_label_confidences(parse_bytes(parser_alone, input_text.encode(), confidence=True))
    assert re.sub(r"\|Confidence=[\d.]+", "", re.sub(r"\tConfidence=[\d.]+", "\t_", with_confidence)) == input_text
    assert all("Confidence=" in word.misc for word in next(read(io.StringIO(with_confidence))))


@pytest.mark.parametrize("layout", LAYOUTS[:4])
def test_train_eval_and_show_use_the_declared_layout(command, model_file, train_file, tmp_path, layout):
    plus_path = tmp_path / "plus.conllup"
    plus_path.write_text(convert_to_layout(train_file.read_text(), layout.split()))
    assert command("train", plus_path, "-o", "-").stdout == model_file.read_bytes()
    assert json.loads(command("eval", train_file, plus_path, "--json").stdout)["las"] == 100
    assert command("show", plus_path, "--sentence", 7).stdout == command("show", train_file, "--sentence", 7).stdout


def test_mixed_layouts_are_preserved_by_write_and_parse(parser, test_file):
    standard = list(read(test_file))
    plus = list(read(io.StringIO(convert_to_layout(test_file.read_text(), LAYOUTS[3].split()))))
    assert [sentence.words for sentence in plus] == [sentence.words for sentence in standard]
    mixed = [plus[3], standard[1], plus[0], plus[2], standard[4]]
    write(mixed, text := io.StringIO())
    assert [sentence.words for sentence in read(io.StringIO(text.getvalue()))] == [sentence.words for sentence in mixed]
    assert evaluate(parser.parse([standard[n] for n in (3, 1, 0, 2, 4)]), parser.parse(mixed))["las"] == 100


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ((CASES_DIRECTORY / "conll-2009.conll").read_text(), "line 1: 15 columns.*# global.columns"),
        ("# global.columns = ID FORM\n1\ta\tb\n", "line 2: 3 columns, where `# global.columns` names 2"),
        (f"{SAMPLE_CONLLU}# global.columns = ID HEAD FORM head\n", "line 16: .*names HEAD twice"),
        ("# global.columns =\n", "line 1: .*must name 1 to 256 columns"),
    ],
)
def test_invalid_layout_raises_treebank_error(parser, text, message):
    with pytest.raises(TreebankError, match=message):
        parser.parse(io.StringIO(text))


@pytest.mark.parametrize("last_two", [r"\1\t\2", r"_\t\2", r"_\tATT"])
def test_the_last_columns_of_conll_x_are_kept(parser, test_file, last_two):
    text = re.sub(r"(?m)(\d+)\t(\S+)\t_\t\S+$", rf"\1\t\2\t{last_two}", test_file.read_text())
    assert clear_columns(parse_bytes(parser, text.encode()), "HEAD", "DEPREL") == clear_columns(text, "HEAD", "DEPREL")
    with pytest.raises(TreebankError, match="line 3: .*PDEPREL") as error:
        parse_bytes(parser, text.encode(), confidence=True)
    declared = re.search("`(.*)`", str(error.value))[1] + "\n" + text
    lines = parse_bytes(parser, declared.encode(), confidence=True).split("\n")
    assert lines[0].endswith("PHEAD PDEPREL MISC")
    assert [line.split("\t")[8:10] for line in lines[1:]] == [line.split("\t")[8:] for line in text.split("\n")]


def test_eight_column_input_parses_like_ten_column_input(parser):
    def drop_last_two_columns(text):
        return re.sub(r"(?m)(\t[^\t\n]*){2}$", "", text)

    assert parse_bytes(parser, drop_last_two_columns(SAMPLE_CONLLU).encode()) == drop_last_two_columns(
        parse_bytes(parser, SAMPLE_CONLLU.encode())
    )
    expected = parse_bytes(parser, clear_columns(SAMPLE_CONLLU, "DEPS", "MISC").encode(), confidence=True)
    assert parse_bytes(parser, drop_last_two_columns(SAMPLE_CONLLU).encode(), confidence=True) == expected
    assert (
        parse_bytes(parser, drop_last_two_columns(SAMPLE_CONLLU).replace("\n", "\t\n").encode(), confidence=True)
        == expected
    )


ENHANCED = """# sent_id = 1
# text = Dogs bark and cats
1\tDogs\tdog\tNOUN\t_\tNumber=Plur\t4\tobj\t4:obj\tConfidence=0.100
2\tbark\tbark\tVERB\t_\t_\t4\tcsubj\t4:csubj|4.1:dep\tA=b|Confidence=0.200|C=d
3\tand\tand\tCCONJ\t_\t_\t4\tcc\t4.1:cc\t_
4\tcats\tcat\tNOUN\t_\tNumber=Plur\t0\troot\t0:root\tMyConfidence=1
4.1\tbark\tbark\tVERB\t_\t_\t_\t_\t4:conj\tCopyOf=2

"""


def test_parsing_replaces_existing_deps_and_confidences(parser, tmp_path):
    parsed = parse_bytes(parser, ENHANCED.encode())
    words = next(read(io.StringIO(parsed))).words
    assert [word.deps for word in words] == [f"{word.head}:{word.deprel}" for word in words]
    assert [word.misc for word in words] == ["_", "A=b|C=d", "_", "MyConfidence=1"]
    assert clear_columns(parsed, "HEAD", "DEPREL", "DEPS", "MISC") == clear_columns(
        ENHANCED, "HEAD", "DEPREL", "DEPS", "MISC"
    )
    assert parsed.endswith("4:conj\tCopyOf=2\n\n")
    (tmp_path / "parsed.conllu").write_text(parsed)
    assert passes_ud_validator(tmp_path / "parsed.conllu")


@pytest.mark.parametrize("gap", ["_\tcc", "4\t_"])
def test_keep_heads_preserves_deps_and_confidences_only_in_fully_annotated_sentences(parser, gap):
    parsed = parse_bytes(parser, (ENHANCED + ENHANCED.replace("4\tcc", gap)).encode(), keep_heads=True)
    assert parsed.startswith(ENHANCED)
    assert [word.deps for word in list(read(io.StringIO(parsed)))[1]][:2] == ["4:obj", "4:csubj"]
    assert parsed.count("Confidence=0") == 2


def test_training_reports_or_skips_invalid_trees(command, tmp_path):
    invalid_path = CASES_DIRECTORY / "two-bad-trees.conllu"
    with pytest.raises(TreebankError, match="line 16: word 4 .*; line 25: word 1 .*--skip-invalid leaves out the 2"):
        Parser.train(invalid_path)
    with pytest.raises(TreebankError, match=r"line 16: .*; and 3 more; .* the 8 invalid"):
        Parser.train([invalid_path] * 3, invalid_path)
    write([sentence for index, sentence in enumerate(read(invalid_path)) if index not in (2, 4)], tmp_path / "good")
    result = command("train", invalid_path, "-o", "-", "--skip-invalid")
    assert result.stdout == command("train", tmp_path / "good", "-o", "-").stdout
    assert re.fullmatch(r"mst-fast: skipped 2 invalid sentences: .*line 16.*line 25.*\n", result.stderr.decode())
    with pytest.warns(UserWarning, match="skipped 4"):
        Parser.train(invalid_path, invalid_path, skip_invalid=True, epochs=1)


@pytest.mark.parametrize("gap", [" ", "\t"])
def test_conll_x_column_names_are_accepted(parser, test_file, gap):
    names = gap.join(["ID", "FORM", "LEMMA", "CPOSTAG", "POSTAG", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"])
    parsed = parse_bytes(parser, f"# global.columns = {names}\n".encode() + test_file.read_bytes())
    assert parsed.split("\n", 1)[1] == parse_bytes(parser, test_file.read_bytes())
