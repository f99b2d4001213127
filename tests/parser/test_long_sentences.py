"""Bounds on the operation count for degenerate sentences, and the k-best lists of long sentences."""

import random
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from mst_fast._kernels.parser._testing import find_crossing_heads
from parser_worst_cases import GENERATORS
from parsing_helpers import MODEL_OPTIONS, find_rule_violations, make_random_rules, make_random_sentences

import mst_fast
from mst_fast._kernels.conll.predicted_columns import Overlay
from mst_fast._kernels.parser.parser import ParserKernel
from mst_fast.parser import Parser, read
from mst_fast.parser.model import kbest
from mst_fast.parser.model.inference import ParseTask, parse_task
from mst_fast.parser.model.rules import Rules
from mst_fast.parser.sentences.treebank import blocks


@pytest.fixture(scope="module")
def prose_words(train_file):
    return [word._replace(head=None, deprel="_") for sentence in read(train_file) for word in sentence] * 5


@pytest.fixture(scope="module")
def constrained_parser(parser):
    return Parser(replace(parser.model, rules=make_random_rules(parser.model, np.random.default_rng(0))))


def get_arcs(sentence):
    return tuple((word.head, word.deprel) for word in sentence)


def get_scores(trees):
    return [float(tree.comment("score")) for tree in trees]


def generate_text(name, prose_words, length):
    return " ".join(GENERATORS[name](random.Random(0), [word.form for word in prose_words[:length]]))


def count_operations(parser, text):
    """Count the operations of hill climbing, rescoring for confidences, labeling and constraint repair."""
    (block,) = blocks(parser.parse([text], input="words"))
    model = parser.model
    kernel = ParserKernel(model.settings)
    parse_task(ParseTask.of(model, model.columns.attributes(Overlay(block, [])), block.sentence_starts), kernel, True)
    return kernel.operation_count


def test_degenerate_sentences_take_under_three_times_the_operations_of_prose(constrained_parser, prose_words):
    length = 400
    prose_count = count_operations(constrained_parser, " ".join(word.form for word in prose_words[:length]))
    counts = {
        name: count_operations(constrained_parser, generate_text(name, prose_words, length)) for name in GENERATORS
    }
    assert [name for name, count in counts.items() if not 0 < count < 3 * prose_count] == []


@pytest.mark.parametrize("name", ["dots", "dashes", "one name", "emoji", "list", "integers"])
def test_a_degenerate_sentence_gets_one_valid_tree_under_any_options(constrained_parser, prose_words, name):
    text = generate_text(name, prose_words, 200)
    (sentence,) = constrained_parser.parse([text], input="words")
    assert mst_fast.is_tree(sentence.heads)
    assert find_rule_violations(sentence, constrained_parser.model.rules) == []
    _, with_confidence = constrained_parser.parse([text[:99], text], input="words", confidence=True)
    assert get_arcs(with_confidence) == get_arcs(sentence)


@pytest.mark.parametrize("name", GENERATORS)
def test_rules_hold_when_the_repair_budget_is_exhausted(parser, prose_words, name):
    """Every label but one allows no children and no crossing, as `punct` does, so most words need a repair."""
    labels = [label for label in parser.model.other_labels if label != "obl"]
    rules = Rules({}, dict.fromkeys(labels, parser.model.other_labels), [], [], labels)
    (sentence,) = Parser(replace(parser.model, rules=rules)).parse(
        [generate_text(name, prose_words, 200)], input="words"
    )
    assert find_rule_violations(sentence, rules) == []


def test_the_sweep_for_crossing_heads_matches_pairwise_comparison():
    rng = np.random.default_rng(0)
    for node_count in rng.integers(2, 14, 200):
        heads = mst_fast.decode(rng.random((node_count, node_count)), projective=node_count % 2, single_root=False)
        spans = [sorted(arc) for arc in enumerate(heads)][1:]
        for word in range(1, node_count):
            new_spans = {head: sorted((head, word)) for head in range(1, node_count)}
            expected = [
                head
                for head, (left, right) in new_spans.items()
                if any(left < start < right < end or start < left < end < right for start, end in spans)
            ]
            assert find_crossing_heads(heads.astype(np.int64), word) == expected


@pytest.mark.parametrize("options", MODEL_OPTIONS, ids=str)
def test_local_ranking_lists_distinct_valid_trees_in_order(train_file, options, monkeypatch):
    monkeypatch.setattr(kbest, "MAX_GLOBAL_RANKING_LENGTH", 8)
    rng = np.random.default_rng(0)
    model = Parser.train(train_file, parser_only=True, epochs=2, **options).model
    parser = Parser(replace(model, rules=make_random_rules(model, rng)))
    sentences = [words for words in make_random_sentences(train_file, 30, rng) if len(words) > 4]
    ranked = parser.parse(sentences, k=20, confidence=True)
    assert len(ranked) == 20 * len(sentences)
    for index, first in enumerate(parser.parse(sentences, confidence=True)):
        trees = ranked[20 * index : 20 * (index + 1)]
        assert trees[0].words == first.words
        assert len(set(map(get_arcs, trees))) == 20
        assert [0, *get_scores(trees)] == sorted([0, *get_scores(trees)], reverse=True)
        assert mst_fast.is_tree([tree.heads for tree in trees]).all()
        assert not any(find_rule_violations(tree, parser.model.rules) for tree in trees)
        assert options.get("decoder") != "eisner" or mst_fast.is_projective([tree.heads for tree in trees]).all()


def test_local_ranking_equals_global_ranking_when_only_heads_are_free(train_file, monkeypatch):
    """With fixed labels, no rules and independent free words, every tree is a set of single edits."""
    parser = Parser.train(train_file, features="paper", epochs=2)
    for sentence in [sentence for sentence in read(train_file) if len(sentence) > 6][:10]:
        leaves = [word.id for word in sentence if word.id not in sentence.heads]
        for free_ids in combinations(leaves[:3], 2):
            words = [word._replace(head=None) if word.id in free_ids else word for word in sentence]
            rankings = []
            for max_length in (100, 0):
                monkeypatch.setattr(kbest, "MAX_GLOBAL_RANKING_LENGTH", max_length)
                trees = parser.parse([words], keep_heads=True, k=500)
                rankings.append(dict(zip(map(get_arcs, trees), get_scores(trees))))
            expected, actual = rankings
            assert len(expected) > 30
            assert actual == pytest.approx(expected, abs=0.002)


def test_a_long_sentence_is_ranked_without_enumerating_unlabeled_trees(parser, prose_words, monkeypatch):
    requested_counts = []

    def record_k_best(scores, k, **options):
        requested_counts.append(k)
        return mst_fast.k_best(scores, k, **options)

    monkeypatch.setattr(kbest, "k_best", record_k_best)
    trees = parser.parse([prose_words[:1000]], k=100)
    assert requested_counts == [1]
    assert len(set(map(get_arcs, trees))) == 100
    assert len({tuple(tree.heads) for tree in trees}) > 1
    assert [tree.words for tree in parser.parse([prose_words[:1000]], k=7)] == [tree.words for tree in trees[:7]]
