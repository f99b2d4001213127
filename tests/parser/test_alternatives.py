"""`parse --k`: several labeled trees for each sentence."""

import io
import math
import re
from dataclasses import replace
from itertools import groupby, product

import numpy as np
import pytest
from parsing_helpers import (
    MODEL_OPTIONS,
    SAMPLE_CONLLU,
    find_rule_violations,
    get_confidences,
    make_random_rules,
    make_random_sentences,
    parse_bytes,
    passes_ud_validator,
)

import mst_fast
from mst_fast.parser import Parser, read
from mst_fast.parser.conll import blocks


def group_by_sentence(trees):
    return [list(group) for _, group in groupby(trees, lambda tree: tree.comment("sent_id").rpartition(".")[0])]


def get_arcs(sentence):
    return tuple((word.head, word.deprel) for word in sentence)


def get_scores(trees):
    return [float(tree.comment("score")) for tree in trees]


@pytest.mark.parametrize("options", MODEL_OPTIONS, ids=str)
def test_k_best_trees_are_distinct_sorted_and_start_with_the_default_parse(train_file, options):
    rng = np.random.default_rng(0)
    model = Parser.train(train_file, parser_only=True, epochs=2, **options).model
    parser = Parser(replace(model, rules=make_random_rules(model, rng, exempt_label=None)))
    sentences = make_random_sentences(train_file, 40, rng)
    actual = group_by_sentence(parser.parse(sentences, k=20, confidence=True))
    assert [trees[0].words for trees in actual] == [
        sentence.words for sentence in parser.parse(sentences, confidence=True)
    ]
    for trees in actual:
        assert [int(tree.comment("rank")) for tree in trees] == list(range(1, len(trees) + 1))
        assert len(set(map(get_arcs, trees))) == len(trees)
        assert len(trees) == 20 or len(trees[0]) < 3
        assert [0, *get_scores(trees)] == sorted([0, *get_scores(trees)], reverse=True)
        assert mst_fast.is_tree([tree.heads for tree in trees]).all()
        assert find_rule_violations(trees[0], parser.model.rules) or not any(
            find_rule_violations(t, parser.model.rules) for t in trees
        )
        assert options.get("decoder") != "eisner" or mst_fast.is_projective([tree.heads for tree in trees]).all()


def test_scores_for_small_k_are_a_prefix_of_those_for_large_k(parser_alone, train_file):
    rng = np.random.default_rng(0)
    parser = Parser(replace(parser_alone.model, rules=make_random_rules(parser_alone.model, rng, exempt_label=None)))
    sentences = make_random_sentences(train_file, 100, rng)
    short, long = (group_by_sentence(parser.parse(sentences, k=k)) for k in (3, 50))
    assert list(map(get_scores, short)) == [get_scores(trees[:3]) for trees in long]


def test_large_k_enumerates_every_labeled_tree(train_file):
    three_label_text = re.sub(r"(?m)^((?:[^\t]*\t){7})(?!root|nsubj\t|det)[^\t]*", r"\1other", train_file.read_text())
    parser = Parser.train(io.StringIO(three_label_text), features="paper", epochs=1)
    words = next(read(train_file)).words[:3]
    trees = [heads for heads in product(range(4), repeat=3) if mst_fast.is_tree([-1, *heads])]
    labels = [[["other", "nsubj", "det"] if head else ["root"] for head in heads] for heads in trees]
    expected = {
        tuple(zip(heads, assignment)) for heads, choices in zip(trees, labels) for assignment in product(*choices)
    }
    actual = parser.parse([words], k=1000)
    assert sorted(map(get_arcs, actual)) == sorted(expected)
    assert list(map(get_arcs, parser.parse([words], k=7))) == list(map(get_arcs, actual[:7]))


def test_scores_are_log_probabilities(parser_alone, train_file):
    """With two words, a tree is one arc and its label."""
    pairs = [words[:2] for words in make_random_sentences(train_file, 30, np.random.default_rng(0)) if len(words) > 1]
    best_trees = [
        [first] for first in parser_alone.parse(pairs, k=1, confidence=True) if get_confidences([first]).min() > 0.5
    ]
    expected = [get_confidences(first).min() * get_confidences(first, "LabelConfidence").prod() for first in best_trees]
    assert len(best_trees) > 10
    assert [math.exp(*get_scores(first)) for first in best_trees] == pytest.approx(expected, abs=0.01)


def test_keep_heads_fixes_input_arcs_in_every_tree(parser, test_file):
    annotated, other = list(read(test_file))[:2]
    partially_annotated = [
        w._replace(head=w.head if w.id % 2 else None, deprel="mine" if w.id == 2 else "_") for w in other
    ]
    first, second = group_by_sentence(parser.parse([annotated, partially_annotated], keep_heads=True, k=30))
    assert (list(map(get_arcs, first)), get_scores(first)) == ([get_arcs(annotated)], [0])
    assert len(second) == 30
    for tree in second:
        assert all(
            old.head in (None, new.head) and old.deprel in ("_", new.deprel)
            for old, new in zip(partially_annotated, tree)
        )
        assert tree.words[1].head != 0


def test_k_best_output_has_sent_id_and_rank_comments(parser):
    text = parse_bytes(
        parser,
        (SAMPLE_CONLLU + "# rank = 1\n# score = mine\n# sent_id = x\n" + SAMPLE_CONLLU.split("\n\n")[2]).encode(),
        k=2,
    )
    assert re.findall(r"(?m)^# (?!score = -?\d).*", text) == [
        "# newdoc id = a", "# sent_id = 1.1", "# rank = 1", "# text = They don't like the café",
        "# sent_id = 1.2", "# rank = 2", "# text = They don't like the café",
        "# a comment on its own",
        "# sent_id = 2.1", "# rank = 1",
        "# rank = 1", "# score = mine", "# sent_id = x-3.1", "# rank = 1",
    ]  # fmt: skip
    assert parse_bytes(parser, text.encode(), k=1).count("# rank = ") == 5


def test_ids_are_unique_across_blocks_and_threads(parser, train_file, monkeypatch):
    sentences = [*read(train_file), *read(train_file), *(sentence.words for sentence in read(train_file))]
    expected = parser.parse(sentences, k=20)
    assert len({tree.comment("sent_id") for tree in expected}) == len(expected) == 20 * len(sentences)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 500)
    assert parser.parse(sentences, k=20, workers=2) == expected


def test_global_columns_comment_is_written_once(parser):
    text = parse_bytes(parser, b"# global.columns = FORM\nBirds\nsing\n\nJohn\nsaw\nMary\n", k=9)
    assert text.startswith("# global.columns = FORM ")
    assert text.count("global.columns") == 1
    assert [len(trees) for trees in group_by_sentence(read(io.StringIO(text)))] == [9, 9]


def test_k_best_command_on_raw_text_passes_the_ud_validator(command, parser, model_file, train_file, tmp_path):
    raw_text_path = train_file.with_name("story.txt")
    assert (
        command("parse", model_file, raw_text_path, "--input", "text", "--k", 3, "-o", tmp_path / "out").returncode == 0
    )
    assert list(read(tmp_path / "out")) == parser.parse_text(raw_text_path.read_text(), k=3)
    assert passes_ud_validator(tmp_path / "out")


@pytest.mark.parametrize("k", [0, -1, 1001])
def test_out_of_range_k_raises_value_error(parser, k):
    with pytest.raises(ValueError, match="k must be from 1 to 1,000"):
        parser.parse([], k=k)
