"""Comparison of parses: `eval --relations`, `eval --against` and `show --gold`."""

import io
import json
from xml.etree import ElementTree

import numpy as np
import pytest
from parsing_helpers import replace_fields
from scipy import stats

from mst_fast.parser import Sentence, TreebankError, evaluate, read, show, write
from mst_fast.parser.drawing import _svg


def make_sentence(text, name=None):
    """Build a sentence from space-separated `form/head/deprel` triples, such as `Dogs/2/nsubj`."""
    lines = Sentence.from_words(dict(zip(["form", "head", "deprel"], word.split("/"))) for word in text.split()).lines
    return Sentence(f"# sent_id = {name}\n{lines}" if name else lines)


GOLD = [make_sentence("Dogs/2/nsubj chase/0/root old/4/amod cats/2/obj ./2/punct"), make_sentence("Go/0/root home/_/_")]
PREDICTED = [
    make_sentence("Dogs/2/obj chase/0/root old/2/amod cats/2/obj:x ./2/dep"),
    make_sentence("Go/0/root home/1/obj"),
]


def test_relation_scores_match_precomputed_values():
    scores = evaluate(GOLD, PREDICTED, relations=True)
    assert {label: tuple(label_scores.values()) for label, label_scores in scores["relations"].items()} == {
        "root": (100, 100, 100, 2),
        "amod": (0, 0, 0, 1),
        "nsubj": (None, 0, 0, 1),
        "obj": (50, 100, pytest.approx(200 / 3), 1),
        "punct": (None, 0, 0, 1),
        "dep": (0, None, 0, 0),
    }
    assert list(scores["relations"]["obj"]) == ["precision", "recall", "f1", "count"]
    assert scores["confusions"] == [
        {"gold": "nsubj", "system": "obj", "count": 1},
        {"gold": "punct", "system": "dep", "count": 1},
    ]
    assert "relations" not in evaluate(GOLD, PREDICTED)


def test_relation_scores_count_unaligned_words():
    scores = evaluate([make_sentence("ab/2/x c/0/root")], [make_sentence("a/3/x b/3/x c/0/root")], relations=True)
    assert scores["relations"]["x"] == {"precision": 0, "recall": 0, "f1": 0, "count": 1}
    assert scores["confusions"] == []


def corrupt_labels(sentences, error_rate, seed):
    rng = np.random.default_rng(seed)
    return replace_fields(sentences, lambda word: {"deprel": "wrong"} if rng.random() < error_rate else {})


def test_confidence_interval_matches_scipy_paired_bootstrap(train_file):
    gold = list(read(train_file)) * 10
    system, baseline = corrupt_labels(gold, 0.1, 0), corrupt_labels(gold, 0.2, 1)
    scores = evaluate(iter(gold), system, against=baseline)
    error_counts = [
        [sum(word.deprel == "wrong" for word in sentence) for sentence in parse] for parse in (system, baseline)
    ]
    expected = stats.bootstrap(
        (*error_counts, list(map(len, gold))),
        lambda system, baseline, word_counts, axis: 100 * (baseline - system).sum(axis) / word_counts.sum(axis),
        paired=True,
        method="percentile",
        random_state=1,
    )
    baseline_las = evaluate(gold, baseline)["las"]
    assert scores["against"] == {
        "uas": {"other": 100, "difference": 0, "interval": [0, 0]},
        "las": {
            "other": baseline_las,
            "difference": scores["las"] - baseline_las,
            "interval": pytest.approx(list(expected.confidence_interval), abs=0.2),
        },
    }


def test_against_accepts_a_different_tokenization():
    gold = [make_sentence("ab/2/x c/0/root")]
    against = evaluate(gold, gold, against=[make_sentence("a/3/x b/3/x c/0/root")])["against"]["uas"]
    assert against == {"other": 40, "difference": 60, "interval": [60, 60]}


@pytest.fixture
def treebank_paths(tmp_path):
    write(GOLD, tmp_path / "gold")
    write(PREDICTED, tmp_path / "guess")
    return tmp_path / "gold", tmp_path / "guess"


def test_eval_command_reports_relations_and_baseline_difference(command, treebank_paths):
    gold, predicted = treebank_paths
    write([GOLD[0], PREDICTED[1]], baseline_path := gold.with_name("other"))
    arguments = ["eval", "-", predicted, "--relations", "--against", baseline_path]
    expected = evaluate(gold, predicted, relations=True, against=baseline_path)
    assert json.loads(command(*arguments, "--json", input=gold.read_bytes()).stdout) == expected
    rows = [line.split() for line in command(*arguments, input=gold.read_bytes()).stdout.decode().splitlines()]
    assert ["obj", "50.00", "100.00", "66.67", "1"] in rows
    assert ["nsubj", "obj", "1"] in rows
    assert ["LAS", "50.00", "100.00", "-50.00", "-60.00", "to", "+0.00"] in rows
    assert b"only one" in command("eval", "-", predicted, "--against", "-").stderr


def test_text_drawing_marks_differences_from_gold(command, treebank_paths):
    gold, predicted = treebank_paths
    assert command("show", predicted, "--gold", gold).stdout.decode().split("\n") == [
        "# gold on the right: 4 of 5 differ",
        "  ╭─► 1  Dogs   _  2  obj    ≠  2  nsubj ◄───╮",
        "●─┼─► 2  chase  _  0  root      0  root  ◄───┼─●",
        "  ├─► 3  old    _  2  amod   ≠  4  amod  ◄─╮ │",
        "  ├─► 4  cats   _  2  obj:x  ≠  2  obj   ◄─┴─┤",
        "  ╰─► 5  .      _  2  dep    ≠  2  punct ◄───╯",
        "",
        "# gold on the right: none of 2 differs",
        "●─┬─► 1  Go    _  0  root     0  root ◄─●",
        "  ╰─► 2  home  _  1  obj      _  _",
        "",
        "",
    ]


def test_show_aligns_gold_with_a_different_segmentation(capfd):
    show(
        [make_sentence("Do/2/x gs/0/root"), make_sentence("chase/0/root oldcats/1/obj ./1/punct"), PREDICTED[1]],
        gold=GOLD,
        sentence="1-2",
    )
    rows = [line.split() for line in capfd.readouterr().out.splitlines() if "►" in line]
    assert [" ".join(row[6:-1]) for row in rows] == ["≠ ? ?", "≠ ? ?", "0 root", "≠ ? ?", "1 punct"]
    with pytest.raises(TreebankError, match="the text differs"):
        show([make_sentence("Cats/0/root")], gold=GOLD)


def test_svg_highlights_differences_from_gold():
    show(
        [make_sentence("a/2/<x> b/0/root c/2/same")],
        output := io.StringIO(),
        gold=[make_sentence("a/3/<y> b/0/root c/2/same")],
    )
    texts = list(ElementTree.fromstring(output.getvalue()).iterfind(".//{*}text"))
    assert [text.text for text in texts if text.get("fill") == _svg.ERROR_COLOR] == ["<x>", "a"]
    assert [text.text for text in texts if text.get("fill") == _svg.GOLD] == ["<y>"]
    y_coordinates = {text.text: int(text.get("y")) for text in texts}
    assert y_coordinates["<x>"] < y_coordinates["a"] < y_coordinates["<y>"]


SENTENCE_IDS = ["first", "77", "1", "1-2", "last one"]
POSITION_SELECTORS = {2: [2], "1": [1], "2-3": [2, 3], "4-99": [4, 5]}
ID_SELECTORS = {"last one": [5], "77": [2], "1-2": [4], "sent_id=1": [3]}


@pytest.mark.parametrize(("choice", "places"), (POSITION_SELECTORS | ID_SELECTORS).items())
def test_show_selects_sentences_by_position_or_id(capfd, choice, places):
    show([make_sentence("a/0/root", name) for name in SENTENCE_IDS], sentence=choice)
    drawn_ids = [line.removeprefix("# sent_id = ") for line in capfd.readouterr().out.splitlines() if "#" in line]
    assert drawn_ids == [SENTENCE_IDS[position - 1] for position in places]


@pytest.mark.parametrize("choice", [0, -1, 6, "6-7", "3-2", "other", "", "9" * 5000])
def test_unmatched_sentence_selector_raises_value_error(choice):
    with pytest.raises(ValueError, match="there is no sentence"):
        show([make_sentence("a/0/root", name) for name in SENTENCE_IDS], sentence=choice)


def test_show_rejects_the_gold_file_as_output(treebank_paths):
    gold, predicted = treebank_paths
    with pytest.raises(ValueError, match="would overwrite"):
        show(predicted, gold, gold=gold)
    assert list(read(gold)) == GOLD
