"""Label constraints (`model.rules`): learning them from a treebank and enforcing them in parses."""

import pickle
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from parsing_helpers import (
    MODEL_OPTIONS,
    find_rule_violations,
    has_crossing,
    make_random_rules,
    make_random_sentences,
    replace_fields,
)

import mst_fast
from mst_fast._kernels.parser.label_constraints import find_words_in_crossings
from mst_fast.parser import Parser, Sentence, read
from mst_fast.parser.model.rules import NO_RULES, Rules


def make_random_trees(count, rng):
    return [mst_fast.decode(rng.random((node_count, node_count))).tolist() for node_count in rng.integers(2, 10, count)]


def test_crossing_detection_matches_the_ud_validator_punctuation_check():
    utils = pytest.importorskip("udtools.utils")
    document = pytest.importorskip("udapi.core.document").Document()
    trees = make_random_trees(300, np.random.default_rng(0))
    document.from_conllu_string("".join(str(Sentence.from_words({"head": h} for h in tree[1:])) for tree in trees))
    expected = [bool(utils.get_gap(node) or utils.get_caused_nonprojectivities(node)) for node in document.nodes]
    starts = np.cumsum([0, *(len(tree) - 1 for tree in trees)], dtype=np.intc)
    assert find_words_in_crossings(starts, np.concatenate([tree[1:] for tree in trees])).tolist() == expected
    assert [has_crossing(tree, word) for tree in trees for word in range(1, len(tree))] == expected


@pytest.fixture(scope="module")
def synthetic_treebank():
    """Return random trees in which a head has at most one `one` or `uno` child, `leaf` has no children, and so on."""
    rng = np.random.default_rng(0)
    sentences = []
    for heads in make_random_trees(1500, rng):
        labels = {}
        for word, head in list(enumerate(heads))[1:]:
            has_exclusive_sibling = any(
                labels.get(other) in ("one", "uno") for other in range(word) if heads[other] == head
            )
            choices = ["any", *["one", "uno"] * (not has_exclusive_sibling), *["leaf"] * (word not in heads)]
            choices += ["before"] * (word < head) + ["tidy"] * (not has_crossing(heads, word))
            labels[word] = rng.choice(choices) if head else "top"
        sentences.append([{"form": labels[w], "head": heads[w], "deprel": labels[w]} for w in labels])
    return sentences


def learn_rules(sentences, **options):
    return Parser.train(sentences, parser_only=True, order=1, epochs=1, **options).model.rules


def test_rules_are_learned_despite_an_annotation_error(synthetic_treebank):
    annotation_error = [{"form": "a", "head": 0, "deprel": "top"}, *[{"form": "a", "head": 1, "deprel": "one"}] * 5]
    assert learn_rules([*synthetic_treebank, annotation_error]) == Rules(
        exclusive={"one": ["one", "uno"], "uno": ["uno"]},
        unnested={"leaf": ["any", "before", "leaf", "one", "tidy", "uno"]},
        never_left=[],
        never_right=["before"],
        uncrossed=["tidy"],
    )


def test_small_or_partial_treebanks_and_paper_features_give_no_rules(synthetic_treebank):
    assert learn_rules(synthetic_treebank[:5]) == NO_RULES
    partially_annotated = replace_fields(
        map(Sentence.from_words, synthetic_treebank), lambda word: {"head": None} if word.id == 1 else {}
    )
    assert learn_rules(partially_annotated) == NO_RULES
    assert learn_rules(synthetic_treebank, features="paper") == NO_RULES


def test_rules_are_serialized_and_enforced(synthetic_treebank, tmp_path):
    parser = Parser.train(synthetic_treebank, parser_only=True, epochs=2)
    parser.save(tmp_path / "model")
    rules = parser.model.rules
    assert Parser.load(tmp_path / "model").model.rules == pickle.loads(pickle.dumps(parser)).model.rules == rules
    sentences = np.random.default_rng(0).choice(parser.model.labels, (200, 6)).tolist()
    unconstrained = Parser(replace(parser.model, rules=NO_RULES)).parse(sentences)
    assert sum(bool(find_rule_violations(sentence, rules)) for sentence in unconstrained) > 10
    for before, after in zip(unconstrained, parser.parse(sentences)):
        assert not find_rule_violations(after, rules)
        assert after == before or find_rule_violations(before, rules)


@pytest.mark.parametrize("options", MODEL_OPTIONS, ids=str)
def test_random_rules_are_enforced(train_file, options):
    model = Parser.train(train_file, parser_only=True, epochs=2, **options).model
    rng = np.random.default_rng(0)
    changed_tree_count = 0
    for _ in range(10):
        rules = make_random_rules(model, rng)
        sentences = make_random_sentences(train_file, 20, rng)
        parsed = Parser(replace(model, rules=rules)).parse(sentences)
        for before, after in zip(Parser(model).parse(sentences), parsed):
            assert mst_fast.is_tree(after.heads)
            assert not find_rule_violations(after, rules)
            assert options.get("decoder") != "eisner" or mst_fast.is_projective(after.heads)
            changed_tree_count += before.heads != after.heads
    assert changed_tree_count


@pytest.mark.parametrize("options", MODEL_OPTIONS, ids=str)
def test_only_fixed_labels_may_violate_rules(train_file, options):
    model = Parser.train(train_file, parser_only=True, epochs=2, **options).model
    rng = np.random.default_rng(1)
    rules = make_random_rules(model, rng)
    inputs = []
    for words in make_random_sentences(train_file, 100, rng):
        heads = mst_fast.decode(rng.random((len(words) + 1,) * 2))
        labels = rng.choice(["_", "_", "nsubj", "det", "mine"], len(words))
        inputs.append([w._replace(head=rng.choice([None, h]), deprel=d) for w, h, d in zip(words, heads[1:], labels)])
    violation_count = 0
    for before, after in zip(inputs, Parser(replace(model, rules=rules)).parse(inputs, keep_heads=True)):
        assert mst_fast.is_tree(after.heads)
        assert all(old.head in (None, new.head) and old.deprel in ("_", new.deprel) for old, new in zip(before, after))
        for words in find_rule_violations(after, rules):
            assert all(before[word - 1].deprel != "_" for word in words)
            violation_count += 1
    assert violation_count


def test_unsatisfiable_rules_give_the_unconstrained_parse(parser_alone, train_file):
    labels = parser_alone.model.labels
    all_label_pairs = dict.fromkeys(labels, labels)
    parser = Parser(replace(parser_alone.model, rules=Rules(all_label_pairs, all_label_pairs, labels, labels, labels)))
    parsed = parser.parse(train_file)
    assert parsed == parser_alone.parse(train_file)
    assert len(parser.parse(parsed[:1], k=3)) == 3


def test_rule_violations_are_repaired_at_max_sentence_length(parser_alone, train_file):
    labels = [label for label in parser_alone.model.labels if label != "conj"]
    rules = Rules({label: [label] for label in labels}, {}, [], [], ["punct"])
    words = [word for sentence in read(train_file) for word in sentence]
    (parsed,) = Parser(replace(parser_alone.model, rules=rules)).parse([(words * 20)[:2500]])
    assert mst_fast.is_tree(parsed.heads)
    assert max(Counter((word.head, word.deprel) for word in parsed if word.deprel != "conj").values()) == 1
