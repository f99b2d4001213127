"""Evaluation metrics, compared with the official scorer and with precomputed values."""

import io

import numpy as np
import pytest

import mst_fast
from mst_fast.parser import Sentence, TreebankError, evaluate, read, write


def test_attachment_scores_match_the_official_scorer(train_file, tmp_path):
    udeval, rng, predictions = pytest.importorskip("udtools.udeval"), np.random.default_rng(0), []
    for sentence in read(train_file):
        node_count = len(sentence) + 1
        heads = mst_fast.decode(rng.random((node_count, node_count)) + 0.5 * np.eye(node_count)[sentence.heads])
        labels = [rng.choice([word.deprel, word.deprel + ":x", "dep"]) for word in sentence]
        predictions.append(Sentence.from_words(w._replace(head=heads[w.id], deprel=labels[w.id - 1]) for w in sentence))
    write(predictions, tmp_path / "system")
    official = udeval.evaluate(
        udeval.load_conllu_file(str(train_file)), udeval.load_conllu_file(str(tmp_path / "system"))
    )
    scores = evaluate(train_file, tmp_path / "system")
    assert 0 < scores["las"] < scores["uas"] < 100
    assert [scores["uas"], scores["las"]] == pytest.approx([100 * official[key].f1 for key in ("UAS", "LAS")])


FEATS = ["_", "Case=Nom", "Case=Nom|Odd=Yes", "Number=Sing|Case=Nom", "Case=Nom|Number=Sing"]
OFFICIAL_NAMES = {
    "words_f1": "Words", "sentences_f1": "Sentences", "upos": "UPOS", "xpos": "XPOS", "feats": "UFeats",
    "lemmas": "Lemmas", "uas": "UAS", "las": "LAS",
}  # fmt: skip


def make_random_conllu(text, rng):
    """Return CoNLL-U for `text` with random sentence, token and multiword-token boundaries and random annotations."""
    lines = []
    for sentence_characters in np.split(list(text), np.flatnonzero(rng.random(len(text) - 1) < 0.1) + 1):
        rows = []
        word_id = 0
        for token in map(
            "".join, np.split(sentence_characters, np.flatnonzero(rng.random(len(sentence_characters) - 1) < 0.7) + 1)
        ):
            forms = [token] if rng.random() < 0.75 else rng.choice(["a", "b", "A", token], rng.integers(2, 4))
            if len(forms) > 1:
                rows.append([f"{word_id + 1}-{word_id + len(forms)}", token, *"________"])
            for word_id, form in enumerate(forms, word_id + 1):  # noqa: B020
                tags = [rng.choice(values) for values in (["x", "y", "_"], ["N", "V"], ["n", "_"], FEATS)]
                head = rng.integers(max(word_id - 2, 1), word_id) if word_id > 1 else 0
                rows.append([word_id, form, *tags, head, rng.choice(["obj", "obj:x", "det"]), "_", "_"])
        lines += [*("\t".join(map(str, row)) for row in rows), ""]
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("seed", range(40))
def test_scores_match_the_official_scorer_for_different_segmentations(seed):
    udeval = pytest.importorskip("udtools.udeval")
    rng = np.random.default_rng(seed)
    text = "".join(rng.choice(list("abAé漢"), 80))
    gold, system = make_random_conllu(text, rng), make_random_conllu(text, rng)
    official = udeval.evaluate(
        *(udeval.load_conllu(io.StringIO(conllu_text), "", {}) for conllu_text in (gold, system))
    )
    scores = evaluate(io.StringIO(gold), io.StringIO(system))
    expected = {name: 100 * official[official_name].f1 for name, official_name in OFFICIAL_NAMES.items()}
    assert {name: scores[name] for name in OFFICIAL_NAMES} == pytest.approx(expected)


def make_sentence(*heads):
    return [{"form": form, "head": head, "deprel": "dep"} for form, head in zip("ab!d", heads)]


def test_punctuation_and_non_projective_subset_scores():
    scores = evaluate(
        [make_sentence(2, 0, 2), make_sentence(3, 0, 2, 2)], [make_sentence(2, 0, 1), make_sentence(2, 0, 2, 2)]
    )
    assert (scores["uas"], scores["complete"]) == (pytest.approx(500 / 7), 0)
    assert (scores["uas_no_punctuation"], scores["complete_no_punctuation"]) == (80, 50)
    assert (scores["uas_non_projective"], scores["sentences_non_projective"]) == (75, 1)
    assert evaluate([make_sentence(None, 0)], [make_sentence(2, 0)])["words"] == 1
    assert evaluate([make_sentence(0)], [make_sentence(0)])["uas_non_projective"] is None


@pytest.mark.parametrize(
    ("system", "message"),
    [
        ([make_sentence(0)], "line 3: the system file ends before this word"),
        ([make_sentence(0), make_sentence(0, 1), make_sentence(0)], "line 6: the gold file ends before this word"),
        ([make_sentence(0), [{"form": "x", "head": 0}]], "line 3: .*'x"),
        ([make_sentence(0), make_sentence(0, None)], "line 4: this word has no head"),
    ],
)
def test_misaligned_files_raise_treebank_error(system, message):
    with pytest.raises(TreebankError, match=message):
        evaluate([make_sentence(0), make_sentence(0, 1)], system)
