"""The tokenizer, tagger and lemmatizer learn the rules of synthetic languages and apply them to unseen words."""

import io
import re

import numpy as np
import pytest
from parsing_helpers import parse_bytes, replace_fields

from mst_fast.parser import Parser, evaluate, read


def make_stems(seed, count, letters="bdgklmnprst", vowels="aiou"):
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice(list(letters)) + rng.choice(list(vowels)) for _ in range(3)) for _ in range(count)]


def format_conllu(sentences):
    """Format lists of (form, has_space_after, words) tokens as CoNLL-U. Each word is (form, lemma, UPOS, FEATS)."""
    lines = []
    for tokens in sentences:
        word_id = 0
        for form, has_space_after, words in tokens:
            misc = "_" if has_space_after else "SpaceAfter=No"
            if len(words) > 1:
                lines.append(f"{word_id + 1}-{word_id + len(words)}\t{form}" + "\t_" * 7 + f"\t{misc}")
                misc = "_"
            for word, lemma, upos, feats in words:
                arc = f"{word_id}\t{'dep' if word_id else 'root'}"
                word_id += 1
                lines.append(f"{word_id}\t{word}\t{lemma}\t{upos}\t_\t{feats}\t{arc}\t_\t{misc}")
        lines.append("")
    return "\n".join(lines) + "\n"


def make_token(form, upos, lemma=None, feats="_", has_space_after=True):
    return form, has_space_after, [(form, lemma or form, upos, feats)]


def detokenize(sentences):
    return "".join(form + " " * has_space_after for tokens in sentences for form, has_space_after, _ in tokens)


def generate_inflected_sentences(seed, count):
    """Yield sentences with a past-tense circumfix, a clitic that fuses with any noun, and numbers with a space."""
    rng = np.random.default_rng(seed)
    words = iter(make_stems(seed, 3 * count))
    for _ in range(count):
        subject, verb, possessed = next(words), next(words), next(words)
        fused = [(f"{possessed}x", f"{possessed}x", "NOUN", "Number=Sing"), ("hen", "he", "PRON", "Case=Gen")]
        yield [
            make_token(f"{subject}ez".capitalize(), "NOUN", subject, "Number=Plur"),
            make_token(f"ge{verb}t", "VERB", f"{verb}en", "Tense=Past"),
            *[make_token(f"{rng.integers(1, 99)} 000", "NUM")] * rng.integers(2),
            (f"{possessed}xen", False, fused),
            make_token(".", "PUNCT"),
        ]


def generate_unspaced_sentences(seed, count):
    rng = np.random.default_rng(0)
    characters = [chr(0x4E00 + offset) for offset in range(120)]
    vocabulary = ["".join(rng.choice(characters, rng.integers(1, 4))) for _ in range(60)]
    rng = np.random.default_rng(seed)
    for _ in range(count):
        words = [make_token(word, "NOUN", has_space_after=False) for word in rng.choice(vocabulary, rng.integers(3, 9))]
        yield [*words, make_token("。", "PUNCT", has_space_after=False)]


@pytest.mark.parametrize(("language", "least"), [(generate_inflected_sentences, 99), (generate_unspaced_sentences, 96)])
def test_pipeline_reaches_minimum_accuracy_on_unseen_text(language, least):
    parser = Parser.train(io.StringIO(format_conllu(language(1, 400))), epochs=2, order=1)
    unseen = list(language(2, 50))
    scores = evaluate(io.StringIO(format_conllu(unseen)), parser.parse_text(detokenize(unseen)))
    names = "words_f1", "sentences_f1", "upos", "feats", "lemmas"
    assert {name: scores[name] for name in names if scores[name] < least} == {}


def test_curly_apostrophe_is_tokenized_like_ascii_apostrophe():
    def make_contraction_sentence(stem):
        return [
            (f"{stem}'ll", True, [(stem, stem, "PRON", "_"), ("'ll", "will", "AUX", "_")]),
            make_token("go", "VERB"),
        ]

    parser = Parser.train(
        io.StringIO(format_conllu(map(make_contraction_sentence, make_stems(0, 60)))), epochs=1, order=1
    )
    (sentence,) = parser.parse_text("we\u2019ll go", input="lines")
    assert [word[1:3] for word in sentence] == [("we", "we"), ("\u2019ll", "will"), ("go", "go")]


def test_lemmas_are_nfc_normalized_and_non_words_are_unchanged():
    sentences = ([make_token(stem.capitalize(), "VERB", f"{stem}en")] for stem in make_stems(0, 60))
    parser = Parser.train(io.StringIO(format_conllu(sentences)), epochs=1, order=1)
    (sentence,) = parser.parse_text("J\u030cab ? https://a.b/C Dab", input="words")
    assert [word.lemma for word in sentence] == ["\u01f0aben", "?", "https://a.b/C", "daben"]


def test_punctuation_is_split_when_the_treebank_has_no_spacing_annotation(train_file):
    without_spacing = re.sub(r"(?m)^# text.*\n", "", train_file.read_text("utf-8")).replace("SpaceAfter=No", "_")
    parser = Parser.train(io.StringIO(without_spacing), epochs=1, order=1)
    (sentence,) = parser.parse_text('The dog (a "cat"), saw 3.5 birds; why?', input="lines")
    assert " ".join(word.form for word in sentence) == 'The dog ( a " cat " ) , saw 3.5 birds ; why ?'


def test_missing_columns_are_predicted_and_input_columns_are_preserved(parser):
    words = [{"form": "John"}, {"form": "saw"}, {"form": "Mary"}]
    (predicted,) = parser.parse([words])
    assert [(word.lemma, word.upos) for word in predicted] == [("John", "PROPN"), ("see", "VERB"), ("Mary", "PROPN")]
    tagged = [word | {"upos": upos} for word, upos in zip(words, ["PROPN", "NOUN", "PROPN"])]
    (preserved,) = parser.parse([tagged])
    assert (preserved.words[1].upos, preserved.words[1].feats[:7]) == ("NOUN", "Number=")
    assert parser.parse([tagged], retag="upos") == [predicted]
    (mixed,) = parser.parse([[word | {"lemma": "mine"} for word in tagged]], retag=["upos"])
    assert [(word.lemma, word.upos) for word in mixed] == [("mine", word.upos) for word in predicted]


def test_feats_are_not_predicted_for_an_unknown_upos(parser):
    words = [{"form": "John", "upos": "PROPN"}, {"form": "Mary", "upos": "SYM"}]
    with pytest.warns(UserWarning, match="1 in UPOS"):
        assert [word.feats for word in parser.parse([words])[0]] == ["Number=Sing", "_"]


def test_predicted_columns_are_added_to_global_columns(parser):
    parsed = parse_bytes(parser, b"# global.columns = ID FORM\n1\tBirds\n2\tsing\n\n")
    assert parsed.startswith("# global.columns = ID FORM LEMMA UPOS FEATS HEAD DEPREL\n1\tBirds\tbird\tNOUN\t")


@pytest.mark.parametrize("absent", ["lemma", "upos", "feats", "upos feats", "lemma upos feats"])
def test_only_the_treebanks_columns_are_learned(train_file, absent):
    without_columns = replace_fields(read(train_file), lambda word: dict.fromkeys(absent.split(), "_"))
    (sentence,) = Parser.train(without_columns, epochs=1, order=1).parse_text("John saw Mary.")
    filled = {name for name in ("lemma", "upos", "xpos", "feats") if getattr(sentence.words[0], name) != "_"}
    assert filled == {"lemma", "upos", "feats"} - set(absent.split())


@pytest.mark.parametrize("words", [1, 2])
def test_training_succeeds_on_one_minimal_sentence(words):
    sentence = [{"form": "a", "lemma": "b", "upos": "X", "head": head, "deprel": "dep"} for head in range(words)]
    assert Parser.train([sentence]).parse_text("a")[0].words[0][1:4] == ("a", "b", "X")


def test_saved_model_contains_no_training_sentences_and_round_trips(parser, model_file, train_file):
    data = model_file.read_bytes()
    sentences = list(read(train_file))
    pairs = {f"{a.form} {b.form}" for s in sentences for a, b in zip(s.words, s.words[1:]) if len(a.form + b.form) > 5}
    assert [pair for pair in pairs for encoding in ("utf-8", "utf-32-le") if pair.encode(encoding) in data] == []
    assert b"museum" not in data
    text = " ".join(sentence.comment("text") for sentence in sentences)
    assert Parser.load(model_file).parse_text(text, confidence=True) == parser.parse_text(text, confidence=True)


def test_on_step_scores_match_evaluate(train_file, test_file):
    steps = []
    parser = Parser.train(train_file, test_file, epochs=2, on_step=steps.append)
    scores = {step.name: step.scores for step in steps}
    expected = evaluate(test_file, parser.parse(test_file, retag="all"))
    assert scores["tagger"] == {"UPOS": expected["upos"], "FEATS": expected["feats"]}
    assert scores["parser on predicted tags"]["LAS"] == expected["las"]


@pytest.fixture(scope="module")
def gerund_parser():
    lemmas = [*make_stems(0, 80), *(stem + ending for stem in make_stems(1, 20) for ending in ("st", "ow", "rf")), "go"]
    lemmas += ["argue", "value"]
    gerunds = [make_token(f"{lemma.removesuffix('e')}ing", "VERB", lemma, "VerbForm=Ger") for lemma in lemmas]
    gerunds += [make_token(f"{stem}king", "VERB", f"{stem}ke", "VerbForm=Ger") for stem in make_stems(2, 30)]
    # The stems `tr` and `pr` occur, but only before the `y` that the script adds.
    participles = [make_token(f"{stem}ied", "VERB", f"{stem}y", "VerbForm=Part") for stem in ("tr", "pr")]
    infinitives = [make_token(lemma, "VERB", feats="VerbForm=Inf") for lemma in [*make_stems(3, 30), "do", "sue"]]
    words = gerunds + participles + infinitives
    return Parser.train(io.StringIO(format_conllu([word] for word in words)), epochs=1, order=1)


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        *((form, form.lower()) for form in ["sing", "swing", "sting", "cling", "string", "spring", "Swing"]),
        ("doing", "do"),  # attested lemmas
        ("suing", "sue"),
        ("mowing", "mow"),  # a stem of three letters that ends as a stem in training does
        ("blorfing", "blorf"),  # a long stem
    ],
)
def test_unattested_short_stem_is_not_a_lemma(gerund_parser, form, expected):
    (sentence,) = gerund_parser.parse([[{"form": form, "upos": "VERB", "feats": "VerbForm=Ger"}]])
    assert sentence.words[0].lemma == expected


def test_short_stems_in_a_caseless_script_are_lemmatized():
    verbs = [
        [make_token(f"{stem}ました", "VERB", f"{stem}る")] for stem in make_stems(0, 30, "日月火水木金", "きしちにり")
    ]
    parser = Parser.train(io.StringIO(format_conllu(verbs)), epochs=1, order=1)
    assert parser.parse_text("見ました", input="words")[0].words[0].lemma == "見る"
