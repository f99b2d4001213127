import random
import re
from itertools import combinations, product, repeat
from pathlib import Path
from xml.etree import ElementTree

import pytest

from mst_fast import TooLargeError
from mst_fast.parser import Sentence, TreebankError, cli, write
from mst_fast.parser.drawing import svg, text


def make_sentence(heads, **columns):
    columns = {"form": [f"w{word_id}" for word_id in range(1, len(heads) + 1)], "head": heads, **columns}
    return Sentence.from_words(dict(zip(columns, values)) for values in zip(*columns.values()))


NON_PROJECTIVE_SENTENCE = make_sentence(
    [2, 4, 4, 0, 7, 7, 2, 4, 4],
    form=["A", "hearing", "is", "scheduled", "on", "the", "issue", "today", "."],
    upos=["DET", "NOUN", "AUX", "VERB", "ADP", "DET", "NOUN", "NOUN", "PUNCT"],
    deprel=["det", "nsubj:pass", "aux:pass", "root", "case", "det", "nmod", "obl:tmod", "punct"],
)
both_renderers = pytest.mark.parametrize("draw", [text, Sentence._repr_svg_], ids=["text", "svg"])


def find_elements(svg_text, tag):
    return list(ElementTree.fromstring(svg_text).iterfind(f".//{{*}}{tag}"))


def get_text_x_coordinates(svg_text):
    return {element.text: int(element.get("x")) for element in find_elements(svg_text, "text")}


def make_random_heads(length, seed):
    generator = random.Random(seed)
    order = generator.sample(range(1, length + 1), length)
    heads = {word: order[generator.randrange(rank)] if rank else 0 for rank, word in enumerate(order)}
    return [heads[word] for word in sorted(heads)]


def trace_heads(rendered):
    """Recover the heads from a text drawing by following each arc back from its arrowhead."""
    rows = [re.split(r" \d", line)[0] for line in rendered.split("\n")]
    starts = [re.search("[●…╭├╰]", row) if row.endswith("►") else None for row in rows]

    def find_head_in_column(row, column):
        while rows[row][column] not in "╭┬":
            row -= 1
        while rows[row][column] not in ("┬┼┴" if starts[row] else "╭├╰"):
            row += 1
        return row + 1

    return [
        start and ({"●": 0, "…": "…"}[start[0]] if start[0] in "●…" else find_head_in_column(row, start.start()))
        for row, start in enumerate(starts)
    ]


def test_text_shows_comments_columns_and_a_crossing_arc():
    sentence = Sentence(f"# sent_id = s1\n# note = hidden\n# text = A hearing\n{NON_PROJECTIVE_SENTENCE.lines}")
    assert text(sentence).split("\n") == [
        "# sent_id = s1",
        "# text = A hearing",
        "    ╭───► 1  A          DET    2  det",
        "  ╭─┼───► 2  hearing    NOUN   4  nsubj:pass",
        "  ├─│───► 3  is         AUX    4  aux:pass",
        "●─┼─│───► 4  scheduled  VERB   0  root",
        "  │ │ ╭─► 5  on         ADP    7  case",
        "  │ │ ├─► 6  the        DET    7  det",
        "  │ ╰╌┴╌► 7  issue      NOUN   2  nmod",
        "  ├─────► 8  today      NOUN   4  obl:tmod",
        "  ╰─────► 9  .          PUNCT  4  punct",
    ]


@pytest.mark.parametrize("seed", range(20))
def test_text_arcs_connect_dependents_to_their_heads(seed):
    heads = make_random_heads(25, seed)
    assert trace_heads(text(make_sentence(heads))) == heads


def test_cycles_loops_and_missing_heads_are_drawn():
    for heads in product([None, 0, 1, 2, 3, 4], repeat=4):
        sentence = make_sentence(heads)
        assert all(traced in (head, head and "…") for traced, head in zip(trace_heads(text(sentence)), heads)), heads
        assert len(find_elements(svg([sentence]), "path")) == 2 * (4 - heads.count(None))


def test_columns_are_aligned_after_wide_and_combining_characters():
    lines = text(make_sentence([0, 1, 1], form=["我们", "cafe\u0301", "ab"], upos="XXX")).split("\n")
    assert [re.search(r"\d  (.*)X", line)[1] for line in lines] == ["我们  ", "cafe\u0301  ", "ab    "]


def test_right_to_left_forms_are_isolated_in_the_terminal():
    first, second = text(make_sentence([0, 1], form=["שלום", "Dan"])).split("\n")
    assert "\u2068שלום\u2069" in first
    assert "\u2068" not in second


@both_renderers
@pytest.mark.parametrize("character", "\0\x07\x1b\x7f\x9b\u2028\u202e\u2069\ud800\uffff", ids=ascii)
def test_unsafe_characters_are_escaped(draw, character):
    value = [f"a{character}b"]
    rendered = draw(
        Sentence(f"# sent_id = {value[0]}\n" + make_sentence([0], form=value, upos=value, deprel=value).lines)
    )
    assert character not in rendered
    assert rendered.count(ascii(value[0])[1:-1]) == 4


def test_xml_markup_is_escaped():
    value = "</text><b a='1'>&amp;]]>"
    svg_text = svg(
        [Sentence(f"# sent_id = {value}\n" + make_sentence([0], form=[value], upos=[value], deprel=[value]).lines)]
    )
    assert [element.text for element in find_elements(svg_text, "text")] == [value] * 4


@both_renderers
@pytest.mark.parametrize("head", ["3", "-1", "x", "1.5", "9" * 20])
def test_invalid_head_error_reports_the_line_number(draw, head):
    lines = "# sent_id = 1\n1-2\tw1w2" + "\t_" * 8 + "\n" + make_sentence([0, head]).lines
    with pytest.raises(TreebankError, match=r"^bad\.conllu, line 13: head"):
        draw(Sentence(lines, "bad.conllu", 10))


@both_renderers
def test_only_low_confidence_arcs_show_their_confidence(draw):
    misc = ["SpaceAfter=No|Confidence=0.420", "Confidence=0.990", "Confidence=low", "MyConfidence=0.1"]
    assert re.findall(r"\w \d+%", draw(make_sentence([0, 1, 1, 1], deprel="abcd", misc=misc))) == ["a 42%"]


def test_svg_has_an_opaque_background_and_no_ids_or_stylesheets():
    root = ElementTree.fromstring(svg([NON_PROJECTIVE_SENTENCE, NON_PROJECTIVE_SENTENCE]))
    assert root[0].attrib == {"width": root.get("width"), "height": root.get("height"), "fill": "#fff"}
    assert not any("id" in element.attrib or element.tag.endswith("style") for element in root.iter())
    assert len({group.get("transform") for group in root[1:]}) == 2


def test_arrowheads_are_at_dependents_and_the_non_projective_arc_is_dashed():
    svg_text = svg([NON_PROJECTIVE_SENTENCE])
    x, paths = get_text_x_coordinates(svg_text), find_elements(svg_text, "path")
    arrowhead_xs = [int(path.get("d")[1:].split()[0]) for path in paths[1::2]]
    assert sorted(arrowhead_xs) == [x[word.form] for word in NON_PROJECTIVE_SENTENCE]
    assert [arrowhead_x for arrowhead_x, line in zip(arrowhead_xs, paths[::2]) if line.get("stroke-dasharray")] == [
        x["issue"]
    ]


@pytest.mark.parametrize("form", ["a", "א"])
@pytest.mark.parametrize("seed", range(10))
def test_label_boxes_are_disjoint_and_inside_the_canvas(form, seed):
    generator = random.Random(seed)
    heads, labels = generator.choices(range(13), k=12), ["m" * generator.randint(1, 30) for _ in range(12)]
    canvas, *boxes = (
        [int(box.get(name, 0)) for name in ("x", "y", "width", "height")]
        for box in find_elements(svg([make_sentence(heads, form=form * 12, deprel=labels)]), "rect")
    )
    assert len(boxes) == 12
    assert all(0 <= x <= canvas[2] - width and 0 <= y <= canvas[3] - height for x, y, width, height in boxes)
    for a, b in combinations(boxes, 2):
        assert any(a[axis] + a[axis + 2] <= b[axis] or b[axis] + b[axis + 2] <= a[axis] for axis in (0, 1))


@pytest.mark.parametrize(
    ("words", "is_reversed"),
    [("קניתי Chromebook חדש", True), ("قرأ الولد .", True), ("say שלום now", False), ("1 + 2", False)],
)
def test_text_direction_follows_the_majority_script(words, is_reversed):
    x = get_text_x_coordinates(svg([Sentence.from_words(words.split())]))
    assert sorted(x, key=x.get, reverse=is_reversed) == words.split()


@both_renderers
@pytest.mark.parametrize(
    "heads",
    [[0] + [1] * 2499, range(2500), [*range(2, 2501), 1], make_random_heads(2500, 0)],
    ids=["flat", "chain", "cycle", "tangled"],
)
def test_output_size_is_bounded_at_max_sentence_length(draw, heads):
    rendered = draw(make_sentence(heads, form=["x" * 10_000, *["w"] * 2498, "last"]))
    assert "last" in rendered
    assert len(rendered) < 500 * 2500


def test_unbounded_input_raises_too_large_error():
    with pytest.raises(TooLargeError, match="50,000 words.*--sentence"):
        svg(repeat(NON_PROJECTIVE_SENTENCE))


@pytest.mark.parametrize("sentences", [[], [Sentence("# only a comment\n")]])
def test_empty_input_raises_value_error(sentences):
    with pytest.raises(ValueError, match="no sentences"):
        svg(iter(sentences))


def test_show_reproduces_the_svg_in_the_docs(tmp_path):
    write([NON_PROJECTIVE_SENTENCE], tmp_path / "in.conllu")
    assert cli.main(["show", str(tmp_path / "in.conllu"), "-o", str(tmp_path / "tree.svg")]) == 0
    assert (tmp_path / "tree.svg").read_text() == (Path(__file__).parents[2] / "docs/tree.svg").read_text()
