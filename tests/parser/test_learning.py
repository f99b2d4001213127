"""The MIRA update, the learners and the training options."""

import io
import itertools
from dataclasses import replace

import numpy as np
import pytest
from parsing_helpers import replace_fields
from scipy import optimize

import mst_fast
from mst_fast._kernels.linear.mira import Mira
from mst_fast._kernels.parser.parser import ParserKernel
from mst_fast._kernels.parser.trainer import ParserTrainerKernel
from mst_fast.parser import Parser, TreebankError, evaluate, read
from mst_fast.parser.conll.pseudo_projective import find_non_projective_words, lift, lower
from mst_fast.parser.model.inference import ParseTask, parse_task
from mst_fast.parser.model.schema import write_model
from mst_fast.parser.sentences.treebank import blocks
from mst_fast.parser.training.corpus import Corpus


def serialize_model(parser):
    write_model(parser.model, stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize("count", [1, 2, 5, 12])
def test_updates_match_a_quadratic_program(count):
    rng, mira, history = np.random.default_rng(count), Mira(4, caution=0), [np.zeros(16)]
    for _ in range(4):
        features, margins, before = rng.integers(-2, 3, (count, 16)), rng.integers(1, 4, count), history[-1]
        mira.step([(dict(enumerate(row)), margin) for row, margin in zip(features, margins)], 10_000, 1e-7)
        expected = optimize.minimize(
            lambda w, before=before: ((w - before) ** 2).sum(),
            before,
            constraints=optimize.LinearConstraint(features, margins),
            tol=1e-12,
        ).x
        np.testing.assert_allclose(mira.weights.array[:16], expected, atol=1e-3)
        history.append(expected)
    averaged = mira.averaged()
    np.testing.assert_allclose(averaged.array[:16] * averaged.scale, np.mean(history[1:], axis=0), atol=1e-3)


def compute_scores_around_update(train_file, learner, decoder):
    """Return the gold heads of one sentence, and its arc scores before and after an update on that sentence."""
    model = Parser.train(train_file, features="paper", decoder=decoder, epochs=1).model
    corpus, arcs, labeler = Corpus.of(list(blocks(train_file)), model.columns), Mira(20), Mira(16)
    model = replace(model, arcs=arcs.weights, labeler=labeler.weights)
    trainer = ParserTrainerKernel(model.settings, arc_mira=arcs, label_mira=labeler, learner=learner, k=5, seed=0)
    matrices = []
    for sentence in (0, 14):
        trainer.learn(corpus.words, corpus.starts, corpus.heads, np.zeros_like(corpus.heads), np.array([sentence]))
        matrices.append(
            parse_task(
                ParseTask.of(model, corpus.words, corpus.starts), ParserKernel(model.settings), with_scores=True
            ).scores[14]
        )
    return np.array([-1, *corpus.heads[corpus.spans()[14]]]), *matrices


@pytest.mark.parametrize("decoder", ["tarjan", "eisner"])
@pytest.mark.parametrize(("learner", "k"), [("single-best", 1), ("k-best", 5)])
def test_gold_tree_outscores_competitors_by_their_hamming_loss(train_file, learner, k, decoder):
    gold, before, after = compute_scores_around_update(train_file, learner, decoder)
    competitors = mst_fast.k_best(before, k, projective=decoder == "eisner")[0]
    slack = [mst_fast.tree_score(after, gold) - mst_fast.tree_score(after, r) - (r != gold).sum() for r in competitors]
    assert min(slack) == pytest.approx(0, abs=0.05)


def test_gold_arc_outscores_other_heads_by_a_unit_margin(train_file):
    gold, _, after = compute_scores_around_update(train_file, "factored", "tarjan")
    margins = [after[word, gold[word]] - np.delete(after[word], gold[word]).max() for word in range(1, len(gold))]
    assert min(margins) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("features", ["rich", "paper"])
@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("decoder", ["tarjan", "chu-liu-edmonds", "eisner"])
@pytest.mark.parametrize("learner", ["single-best", "k-best", "factored"])
def test_every_option_combination_reaches_minimum_accuracy(train_file, test_file, features, order, decoder, learner):
    parser = Parser.train(train_file, features=features, order=order, decoder=decoder, learner=learner)
    parsed = parser.parse(train_file)
    assert evaluate(train_file, parsed)["las"] > 93
    assert evaluate(test_file, parser.parse(test_file))["uas"] > 70
    assert mst_fast.is_tree([sentence.heads for sentence in parsed]).all()
    assert mst_fast.is_projective([sentence.heads for sentence in parsed]).all() == (decoder == "eisner")


def test_training_is_deterministic_for_a_seed(train_file, parser):
    assert (
        serialize_model(Parser.train(train_file))
        == serialize_model(Parser.train(list(read(train_file))))
        == serialize_model(parser)
    )
    assert serialize_model(Parser.train(train_file, seed=1)) != serialize_model(parser)


def test_the_best_epoch_on_dev_is_kept(train_file, test_file):
    epochs = []
    parser = Parser.train(train_file, test_file, epochs=6, on_epoch=epochs.append)
    assert [epoch.number for epoch in epochs] == [1, 2, 3, 4, 5, 6]
    assert evaluate(test_file, parser.parse(test_file))["las"] == pytest.approx(max(epoch.las for epoch in epochs))


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("learner", ["single-best", "k-best", "factored"])
def test_training_learns_from_partially_annotated_sentences(train_file, order, learner):
    gold = list(read(train_file))
    halves = [
        replace_fields(gold, lambda w, parity=parity: {"head": None} if w.id % 2 == parity else {}) for parity in (0, 1)
    ]
    assert evaluate(gold, Parser.train(halves[0] + halves[1], order=order, learner=learner).parse(gold))["las"] > 92


def test_root_count_and_labels_match_the_training_data(train_file):
    gold = replace_fields(read(train_file), lambda word: {"head": 0, "deprel": "end"} if word.form == "." else {})
    parsed = Parser.train(gold).parse(gold)
    assert all(sentence.heads.count(0) == 2 for sentence in parsed)
    assert all((word.head == 0) == (word.deprel in ("root", "end")) for sentence in parsed for word in sentence)


def test_mislabeled_words_do_not_make_root_a_non_root_label(train_file):
    gold = replace_fields(read(train_file), lambda word: {"deprel": "root"} if word.form == "Mary" else {})
    assert all((word.head == 0) == (word.deprel == "root") for s in Parser.train(gold).parse(gold) for word in s)


def test_only_the_named_columns_are_used(train_file, test_file):
    parser = Parser.train(train_file, columns="form,upos")
    scrambled = replace_fields(read(test_file), lambda word: {"lemma": "x", "feats": "_", "xpos": word.form})
    assert [s.heads for s in parser.parse(scrambled)] == [s.heads for s in parser.parse(test_file)]
    assert len(Parser.train(train_file, columns=["form"]).parse([["Birds", "sing"]])[0]) == 2


@pytest.mark.parametrize(
    "options", [{"epochs": 0}, {"order": 3}, {"columns": "pos"}, {"columns": []}, {"k": 0}, {"seed": -1}]
)
def test_invalid_options_raise_value_error(train_file, options):
    with pytest.raises(ValueError, match="must be"):
        Parser.train(train_file, **options)


def test_training_without_heads_or_sentences_raises_treebank_error(train_file):
    with pytest.raises(TreebankError, match="no word has a head"):
        Parser.train(replace_fields(read(train_file), lambda word: {"head": None}))
    with pytest.raises(TreebankError, match="no sentences"):
        Parser.train(io.StringIO("# only a comment\n"))


def test_lifting_projectivizes_every_tree_and_single_lifts_are_invertible():
    for choice in itertools.product(range(6), repeat=5):
        if mst_fast.is_tree(heads := [-1, *choice]):
            labels = list(" abcde")
            lifted = lift(heads, labels)
            assert mst_fast.is_projective(lifted[0])
            assert (lifted[0] == heads) == (not find_non_projective_words(heads)) == mst_fast.is_projective(heads)
            lowered = lower(*lifted)
            assert mst_fast.is_tree(lowered[0])
            assert lowered == (heads, labels) or sum(a != b for a, b in zip(lifted[0], heads)) > 1


def test_pseudo_projective_eisner_recovers_crossing_arcs(train_file):
    parser = Parser.train(train_file, decoder="eisner", pseudo_projective=True, parser_only=True)
    parsed = parser.parse(train_file, confidence=True)
    assert evaluate(train_file, parsed)["las_non_projective"] == 100


def test_pseudo_projective_training_needs_labels(train_file):
    with pytest.raises(ValueError, match="needs a HEAD and a DEPREL"):
        Parser.train(replace_fields(read(train_file), lambda word: {"deprel": "_"}), pseudo_projective=True)


def test_one_multi_root_sentence_leaves_the_model_single_rooted(train_file):
    gold = list(read(train_file))
    multi_root = replace_fields(gold[:1], lambda word: {"head": 0})
    assert Parser.train(gold * 4 + multi_root, epochs=1, order=np.int64(1)).parse(multi_root)[0].heads.count(0) == 1


def test_training_learns_from_a_sentence_longer_than_the_pruner_window():
    forms = np.random.default_rng(0).choice(["far", "near"], 700).tolist()
    chain = [{"form": "top", "head": 0}]
    for word_id, form in enumerate(forms, 2):
        chain.append({"form": form, "head": 1 if form == "far" else word_id - 1})
    parser = Parser.train([chain], parser_only=True, order=1)
    assert evaluate([chain], parser.parse([chain]))["uas"] > 95
