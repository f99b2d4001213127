"""The probabilities of heads and labels, for predicted arcs and for arcs fixed by `keep_heads`."""

import io
import re
from pathlib import Path

import numpy as np
import pytest
from parsing_helpers import MODEL_OPTIONS, SAMPLE_CONLLU, get_confidences, make_random_sentences, replace_fields

from mst_fast.parser import Parser, evaluate, read, write


@pytest.mark.parametrize("options", [{}, {"decoder": "eisner"}, {"features": "paper", "epochs": 1}])
def test_mean_confidence_matches_uas(train_file, options):
    rng = np.random.default_rng(0)
    gold = []
    for sentence in list(read(train_file)) * 20:  # The period gets a random, unlearnable head.
        period_head = rng.choice([sentence.heads.index(0), len(sentence) - 1])
        gold += replace_fields(
            [sentence], lambda word, period_head=period_head: {"head": period_head} if word.form == "." else {}
        )
    parsed = Parser.train(gold, **options).parse(gold, confidence=True)
    assert get_confidences(parsed).mean() == pytest.approx(evaluate(gold, parsed)["uas"] / 100, abs=0.05)


def test_random_label_has_high_head_confidence_and_low_label_confidence(train_file):
    rng = np.random.default_rng(0)
    gold = list(read(train_file)) * 20
    gold = replace_fields(gold, lambda word: {"deprel": rng.choice(["this", "that"])} if word.deprel == "det" else {})
    parsed = Parser.train(gold, parser_only=True).parse(gold, confidence=True)
    has_random_label = np.array([word.deprel in ("this", "that") for sentence in gold for word in sentence])
    assert get_confidences(parsed)[has_random_label].mean() > 0.9
    assert 0.45 < get_confidences(parsed, "LabelConfidence")[has_random_label].mean() < 0.75
    assert get_confidences(parsed, "LabelConfidence")[~has_random_label].mean() > 0.9


def test_confidences_replace_existing_values_and_preserve_the_tree(parser):
    input_text = SAMPLE_CONLLU.replace("A=b", "Confidence=7|A=b|LabelConfidence=8|OtherConfidence=9")
    without_confidence, with_confidence = (
        parser.parse(io.StringIO(input_text), confidence=flag)[0] for flag in (False, True)
    )
    assert with_confidence.heads == without_confidence.heads
    assert without_confidence.words[3].misc == "A=b|OtherConfidence=9"
    assert re.fullmatch(
        r"A=b\|OtherConfidence=9\|Confidence=[01]\.\d{3}\|LabelConfidence=[01]\.\d{3}", with_confidence.words[3].misc
    )


@pytest.mark.parametrize("options", MODEL_OPTIONS, ids=str)
def test_rescoring_a_parse_with_keep_heads_reproduces_its_confidences(train_file, options):
    parser = Parser.train(train_file, parser_only=True, epochs=2, **options)
    parsed = parser.parse(make_random_sentences(train_file, 50, np.random.default_rng(0)), confidence=True)
    rescored = parser.parse(parsed, keep_heads=True, confidence=True)
    assert get_confidences(parsed).min() < 0.5
    assert get_confidences(rescored).tolist() == get_confidences(parsed).tolist()
    assert rescored == parsed or "pseudo_projective" in options  # Its labeler is trained on lifted trees.


@pytest.mark.parametrize("options", MODEL_OPTIONS[:3], ids=str)
def test_keep_heads_probabilities_sum_to_one(train_file, options):
    parser = Parser.train(train_file, parser_only=True, epochs=1, **options)
    for words in make_random_sentences(train_file, 10, np.random.default_rng(1)):
        head_variants = [[words[0]._replace(head=head), *words[1:]] for head in range(len(words) + 1) if head != 1]
        first_words = [sentence.words[:1] for sentence in parser.parse(head_variants, keep_heads=True, confidence=True)]
        assert get_confidences(first_words).sum() == pytest.approx(1, abs=0.01)
        *rest, last = parser.parse([words])[0]
        label_variants = [[*rest, last._replace(deprel=label)] for label in [*parser.model.labels, "unseen"]]
        last_words = [
            sentence.words[-1:] for sentence in parser.parse(label_variants, keep_heads=True, confidence=True)
        ]
        assert get_confidences(last_words, "LabelConfidence").sum() == pytest.approx(1, abs=0.015)
        assert get_confidences(last_words, "LabelConfidence")[-1] == 0


@pytest.mark.parametrize(
    ("slip", "key"), [({"head": 2}, "Confidence"), ({"deprel": "obj"}, "LabelConfidence")], ids=["head", "label"]
)
def test_annotation_error_has_the_lowest_confidence(parser, slip, key):
    (correct,) = parser.parse_text("John saw a dog.")
    assert (correct.words[2].head, correct.words[2].deprel) == (4, "det")
    corrupted = replace_fields([correct], lambda word: slip if word.id == 3 else {})
    probabilities = get_confidences(parser.parse(corrupted, keep_heads=True, confidence=True), key)
    assert probabilities[2] < 0.1 < np.delete(probabilities, 2).min()


def test_confidence_of_a_missing_head_is_conditioned_on_fixed_heads(parser):
    (correct,) = parser.parse_text("John saw a dog.")
    chain = replace_fields(
        [correct], lambda word: {"head": word.id - 1 or None, "deprel": "_"}
    )  # Only the root arc is free.
    (filled,) = parser.parse(chain, keep_heads=True, confidence=True)
    assert (filled.heads[1], get_confidences([filled])[0]) == (0, 1)


def test_documented_audit_recipe_finds_injected_errors(train_file, tmp_path, monkeypatch):
    sentences = list(read(train_file)) * 3
    sentences[40:41] = replace_fields(sentences[40:41], lambda word: {"deprel": "obj"} if word.id == 1 else {})
    sentences[70:71] = replace_fields(sentences[70:71], lambda word: {"head": 1} if word.form == "." else {})
    monkeypatch.chdir(tmp_path)
    write(sentences, "train.conllu")
    documentation = (Path(__file__).parents[2] / "docs" / "correcting.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)\nfor probability", documentation, re.DOTALL)[1], recipe := {})
    lines = [sentence.line for sentence in read("train.conllu")]
    likeliest_errors = recipe["find_likely_errors"]("train.conllu", fold_count=4)[:2]
    assert {(line, word_id) for _, line, word_id, _ in likeliest_errors} == {
        (lines[40], 1),
        (lines[70], len(sentences[70])),
    }
