"""The paper's two baseline parsers, on synthetic sentences."""

import numpy as np
import pytest
from oracle import enumerate_all_trees, root_modes, run_python
from support.baselines import get_reduced_tag
from support.baselines.collins import LEFT, RIGHT, STOP, BackOff, Collins, compute_derivation
from support.baselines.nivre_nilsson import SHIFT, Configuration, NivreNilsson

from mst_fast import decode, is_projective, is_tree
from mst_fast.parser import Sentence, Word, evaluate

systems = pytest.mark.parametrize("system", [NivreNilsson, Collins])


def make_sentence(text):
    """Build a sentence from space-separated form/UPOS/head/label entries."""
    columns = ("form", "upos", "head", "deprel")
    return Sentence.from_words(dict(zip(columns, word.split("/"))) for word in text.split())


def make_clause(subject, verb, adjective, direct_object):
    return make_sentence(
        f"the/DET/2/det {subject}/NOUN/3/nsubj {verb}/VERB/0/root {adjective}/ADJ/5/amod {direct_object}/NOUN/3/obj"
        " ./PUNCT/3/punct"
    )


CLAUSES = [
    make_clause("cat", "chases", "small", "mice"),
    make_clause("dog", "buries", "old", "bones"),
    make_sentence("birds/NOUN/2/nsubj sing/VERB/0/root ./PUNCT/2/punct"),
] * 5
CROSSING = make_sentence("a/DET/2/det man/NOUN/3/nsubj came/VERB/0/root who/PRON/5/nsubj sang/VERB/2/acl")


def random_sentences(seed, lengths, single_root=True):
    """Generate sentences of random words with random trees, including non-projective trees."""
    rng = np.random.default_rng(seed)
    return [
        Sentence.from_words(
            {
                "form": rng.choice(list("abcdef")),
                "upos": rng.choice(["NOUN", "VERB", "ADJ", "PUNCT"]),
                "feats": rng.choice(["_", "Case=Nom"]),
                "head": head,
                "deprel": rng.choice(["x", "y"]),
            }
            for head in decode(rng.normal(size=(length + 1, length + 1)), single_root=single_root)[1:]
        )
        for length in lengths
    ]


def strip_dependencies(sentences):
    return [Sentence.from_words(word._replace(head=None, deprel="_") for word in words) for words in sentences]


def test_reduced_tag_keeps_case_or_else_verb_form():
    def get_verb_tag(feats):
        return get_reduced_tag(Word(1, upos="VERB", feats=feats))

    assert get_verb_tag("Case=Gen|Number=Sing|VerbForm=Part") == get_verb_tag("Case=Gen") != get_verb_tag("Case=Nom")
    assert get_verb_tag("VerbForm=Inf") != get_verb_tag("_") == get_verb_tag("Number=Sing")


@systems
def test_parses_unseen_words_by_their_tags(system):
    gold = [make_clause("fox", "steals", "fresh", "eggs")]
    scores = evaluate(gold, system(CLAUSES).parse(strip_dependencies(gold)))
    assert scores["uas"] == 100
    assert scores["las"] == (100 if system is NivreNilsson else 0)


@systems
@root_modes
def test_output_is_a_tree_independent_of_input_heads(system, single_root):
    model = system(random_sentences(0, [6] * 40, single_root))
    inputs = [*random_sentences(1, [*range(1, 30), 200]), make_sentence("never/SEEN/0/root before/EITHER/1/dep")]
    parsed = model.parse(inputs)
    assert all(is_tree(output.heads, single_root=single_root) for output in parsed)
    assert any(output.heads.count(0) > 1 for output in parsed) != single_root
    assert strip_dependencies(parsed) == strip_dependencies(inputs)
    assert model.parse(strip_dependencies(inputs)) == parsed


@systems
@pytest.mark.parametrize("text", ["go/VERB/0/root", "go/VERB/0/root home/NOUN/1/obj"])
def test_trains_on_data_missing_an_arc_type(system, text):
    assert is_tree(system([make_sentence(text)]).parse([CROSSING])[0].heads)


@systems
def test_output_is_independent_of_hash_seed(system):
    code = f"""from test_baselines import *
print([s.heads for s in {system.__name__}(random_sentences(0, [6] * 20)).parse(random_sentences(1, [9] * 9))])"""
    assert run_python(code, PYTHONHASHSEED="1") == run_python(code, PYTHONHASHSEED="2")


@root_modes
def test_oracle_builds_every_projective_tree(single_root):
    for heads in enumerate_all_trees(5, single_root, True).tolist():
        state = Configuration(CROSSING)
        while state.buffer:
            state.apply(*state.oracle(heads, ["x"] * 6) if state.stack else [SHIFT])
        assert state.heads[1:] == heads[1:]


def test_only_nivre_nilsson_recovers_a_crossing_arc():
    train = CLAUSES + [CROSSING] * 5
    assert not is_projective(CROSSING.heads)
    assert NivreNilsson(train).parse(strip_dependencies([CROSSING])) == [CROSSING]
    assert Collins(train).parse(strip_dependencies([CROSSING]))[0].heads == [-1, 2, 3, 0, 5, 3]


def test_derivation_is_head_outward_with_stop_on_each_side():
    steps = [step for step in compute_derivation([-1, 3, 3, 0]).T.tolist() if step[1] == 3]
    assert steps == [[2, 3, 3, LEFT], [1, 3, 2, LEFT], [STOP, 3, 1, LEFT], [STOP, 3, 3, RIGHT]]


@pytest.mark.parametrize(("coarse", "fine", "likeliest"), [(0, 10, 1), (0, 11, 2), (0, 99, 1), (1, 12, 3)])
def test_back_off_is_a_distribution_that_follows_the_finest_seen_context(coarse, fine, likeliest):
    events = np.repeat([[1, 0, 10], [2, 0, 11], [3, 1, 12]], [30, 20, 5], axis=0)
    outcomes = np.arange(4)  # 0 represents unseen outcomes
    probabilities = np.exp(BackOff(*events.T).log_probability(outcomes, np.array([coarse]), np.array([fine])))
    assert probabilities.sum() == pytest.approx(1)
    assert probabilities.min() > 0
    assert probabilities.argmax() == likeliest


@root_modes
def test_collins_decodes_its_most_probable_tree(single_root):
    model = Collins(random_sentences(0, [7] * 60, single_root))
    inputs = random_sentences(1, [1, 2, 3, *[4] * 8, *[5] * 8])
    for words, parsed in zip(inputs, model.parse(inputs)):
        trees = enumerate_all_trees(len(words), single_root, True).tolist()
        best = max(model.log_probability(words, heads) for heads in trees)
        assert parsed.heads in trees
        assert model.log_probability(words, parsed.heads) == pytest.approx(best, abs=1e-9)
