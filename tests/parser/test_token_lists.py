"""In-memory sentences with ranges and empty nodes, and MISC lookups. The `conllu` package is the reference."""

import io
import json

import pytest
from parsing_helpers import SAMPLE_CONLLU

from mst_fast.parser import Parser, Sentence, Word, evaluate, read
from mst_fast.parser.conll.word import COLUMNS
from mst_fast.parser.training.data import read_blocks
from mst_fast.parser.training.detokenization import extract_tokens

conllu = pytest.importorskip("conllu")

ANNOTATED = """# newpar
# sent_id = a-1
# text = I don't like it
0.1\tso\tso\tADV\t_\t_\t_\t_\t4:advmod\t_
1\tI\tI\tPRON\t_\tCase=Acc,Nom|Person=1\t4\tnsubj\t4:nsubj|4.1:nsubj:xsubj\tFlag|Gloss=a=b|Empty=_
2-3\tdon't\t_\t_\t_\t_\t_\t_\t_\tCorrectSpaceAfter=No
2\tdo\tdo\tAUX\t_\t_\t4\taux\t4:aux\t_
3\tn't\tnot\tPART\t_\t_\t4\tadvmod\t4:advmod\t_
4\tlike\tlike\tVERB\t_\t_\t0\troot\t0:root\t_
4.1\tlike\tlike\tVERB\t_\t_\t_\t_\t4:conj\tCopyOf=4
4.2\tit\tit\tPRON\t_\t_\t_\t_\t4.1:obj\t_
5\tit\tit\tPRON\t_\t_\t4\tobj\t4:obj\tSpaceAfter=No

"""
TOKEN_LINES = ANNOTATED[ANNOTATED.index("0.1\t") :]


def test_token_list_round_trips_to_conllu():
    (tokens,) = conllu.parse(ANNOTATED)
    sentence = Sentence.from_words(tokens)
    assert str(sentence) == tokens.serialize() == ANNOTATED
    assert [word.form for word in sentence] == ["I", "do", "n't", "like", "it"]


def test_ranges_and_empty_nodes_are_preserved_for_every_id_representation():
    rows = [dict(zip(COLUMNS, line.split("\t"))) for line in TOKEN_LINES.strip().split("\n")]
    pairs = {"0.1": (0, 1), "2-3": (2, 3), "4.1": (4, 1), "4.2": (4, 2)}
    for tokens in [
        rows,
        [Word(**row) for row in rows],
        [row | {"id": row["id"] if "-" in row["id"] else float(row["id"])} for row in rows],
        [row | {"id": pairs.get(row["id"], (row["id"],))} for row in rows],
        json.loads(json.dumps(conllu.parse(ANNOTATED)[0])),
    ]:
        assert str(Sentence.from_words(tokens)) == TOKEN_LINES


def test_token_lists_train_parse_and_evaluate_like_their_file(train_file):
    text = train_file.read_text("utf-8") + ANNOTATED
    from_file = Parser.train(io.StringIO(text), epochs=1)
    from_token_lists = Parser.train(conllu.parse(text), epochs=1)
    sample = SAMPLE_CONLLU.partition("\n\n")[0]
    expected = from_file.parse(io.StringIO(sample), confidence=True)
    assert from_token_lists.parse(conllu.parse(sample), confidence=True) == expected
    assert evaluate(conllu.parse(text), io.StringIO(text))["las"] == 100


def test_a_token_list_with_other_columns_is_written_with_the_standard_ones():
    (tokens,) = conllu.parse("# global.columns = ID UPOS FORM\n1\tNOUN\tDogs\n")
    assert Sentence.from_words(tokens).words == (Word(1, "Dogs", upos="NOUN"),)


@pytest.mark.parametrize(
    ("tokens", "message"),
    [
        (["a", {"id": "1-2"}, "b"], "range 1-2 comes before word 2"),
        (["a", {"id": "2-1"}, "b"], "range 2-1 comes before word 2"),
        ([{"id": "1-3"}, "a", "b"], "ends at word 3, but the last word of the sentence is 2"),
        (["a", {"id": "2.1"}, "b"], "empty node 2.1 comes after word 1"),
        ([{"id": "0.1"}], "at least one word"),
        ([{"id": "1-2", "form": "a\tb"}, "a", "b"], "range 1-2 holds a tab"),
    ],
)
def test_invalid_ranges_and_empty_nodes_raise_value_error(tokens, message):
    with pytest.raises(ValueError, match=message):
        Sentence.from_words(tokens)


@pytest.mark.parametrize(
    "misc",
    [
        "_",
        "SpaceAfter=No",
        "CorrectSpaceAfter=No",
        "SpaceAfter=Not",
        "SpaceAfterward=No",
        "Note=SpaceAfter=No",
        "SpaceAfter",
        "CorrectSpaceAfter=Yes|SpaceAfter=No|Gloss=café",
    ],
)
def test_misc_is_read_by_key(misc):
    text = (
        f"1\ta\t_\t_\t_\t_\t_\t_\t_\t{misc}\n2\tb\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No\n3\tc\t_\t_\t_\t_\t_\t_\t_\t_\n"
    )
    expected = conllu.parse(text)[0][0]["misc"] or {}
    word = next(read(io.StringIO(text))).words[0]
    for key in ["SpaceAfter", "CorrectSpaceAfter", "Space", "After", "Note", "Gloss"]:
        assert word.get_misc(key) == expected.get(key)
    running_text = extract_tokens(read_blocks(io.StringIO(text)), varied=False).text
    assert running_text == ("abc " if expected.get("SpaceAfter") == "No" else "a bc ")


def test_similar_misc_keys_and_comments_do_not_affect_spacing():
    words = [{"form": "Dogs", "misc": "CorrectSpaceAfter=No"}, "bark", "."]
    sentence = "# text = SpaceAfter=No # newpar\n" + str(Sentence.from_words(words))
    assert extract_tokens(read_blocks(io.StringIO(sentence * 2)), varied=False).text == "Dogs bark. Dogs bark. "
