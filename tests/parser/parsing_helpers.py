"""Shared helpers and sample data for the parser's tests."""

import gzip
import io
import re
import subprocess
import sys
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

from mst_fast.parser import Parser, Sentence, read
from mst_fast.parser.conll.pseudo_projective import LIFT
from mst_fast.parser.model.rules import Rules
from mst_fast.parser.model.schema import read_model

DATA_DIRECTORY = Path(__file__).parent / "data"
MODEL_OPTIONS = [{"order": 1}, {"order": 2}, {"decoder": "eisner"}, {"pseudo_projective": True}, {"features": "paper"}]
UPOS_TO_PENN_TAG = {
    "NOUN": "NN",
    "PROPN": "NNP",
    "VERB": "VB",
    "DET": "DT",
    "ADJ": "JJ",
    "ADP": "IN",
    "PRON": "PRP",
    "PUNCT": ".",
}
SAMPLE_CONLLU = """# newdoc id = a
# text = They don't like the café
1\tThey\tthey\tPRON\t_\tCase=Nom\t_\t_\t_\t_
2-3\tdon't\t_\t_\t_\t_\t_\t_\t_\t_
2\tdo\tdo\tAUX\t_\t_\t_\t_\t_\tNote=a b
3\tn't\tnot\tPART\t_\t_\t_\t_\t_\t_
4\tlike\tlike\tVERB\t_\t_\t_\t_\t_\tA=b
4.1\tlike\tlike\tVERB\t_\t_\t_\t_\t4:conj\t_
5\tthe\tthe\tDET\t_\t_\t_\t_\t_\t_
6\tcafé\tcafé\tNOUN\t_\tNumber=Sing\t_\t_\t_\t_

# a comment on its own

1\t#\t#\tSYM\t_\t_\t_\t_\t_\t_

"""


def parse_bytes(parser, data, **options):
    parser.parse(io.BytesIO(data), output := io.BytesIO(), **options)
    return output.getvalue().decode()


def replace_fields(sentences, change):
    return [Sentence.from_words(word._replace(**change(word)) for word in sentence) for sentence in sentences]


def add_xpos(sentences):
    return replace_fields(sentences, lambda word: {"xpos": UPOS_TO_PENN_TAG.get(word.upos, "RB")})


def load_format_1_parser(name):
    with gzip.open(DATA_DIRECTORY / f"format-1-{name}.model.gz") as stream:
        return Parser(read_model(stream))


def passes_ud_validator(path):
    pytest.importorskip("udtools")
    validate = "import sys; from udtools.cli import main; sys.exit(main())"
    result = subprocess.run([sys.executable, "-c", validate, "--lang=en", "--level=2", path], capture_output=True)
    return b"PASSED" in result.stderr + result.stdout


def get_confidences(sentences, key="Confidence"):
    return np.array([float(re.search(rf"\b{key}=([\d.]+)", word.misc)[1]) for words in sentences for word in words])


def strip_label_confidences(text):
    return re.sub(r"\|LabelConfidence=[01]\.\d{3}", "", text)


def make_random_sentences(path, count, rng):
    """Return `count` sequences of words sampled at random from the treebank at `path`, to provoke unusual parses."""
    words = [word._replace(head=None, deprel="_") for sentence in read(path) for word in sentence]
    return [[words[i] for i in rng.integers(len(words), size=length)] for length in rng.integers(1, 15, count)]


def make_random_rules(model, rng, exempt_label="obl"):
    """Return random label constraints, which are always satisfiable if `exempt_label` is one of the model's labels."""
    labels = [label for label in model.other_labels if label != exempt_label and LIFT not in label]

    def sample_labels(probability):
        return [label for label in labels if rng.random() < probability]

    return Rules(
        {a: sample_labels(0.2) for a in labels},
        {a: sample_labels(0.2) for a in labels},
        sample_labels(0.1),
        sample_labels(0.1),
        sample_labels(0.5),
    )


def has_crossing(heads, word):
    """Return whether the arc of `word` spans a word its head does not dominate, or an arc spans it but not its head."""
    head = heads[word]

    def is_dominated_by_head(other):
        return other == head or (other != 0 and is_dominated_by_head(heads[other]))

    spans = [sorted(arc) for arc in enumerate(heads)][1:]
    is_in_gap = any(left < word < right and not left <= head <= right for left, right in spans)
    return is_in_gap or not all(map(is_dominated_by_head, range(min(word, head) + 1, max(word, head))))


def find_rule_violations(sentence, rules):
    """Return a tuple of one or two word IDs for each violation of `rules` in `sentence`."""
    words = [word for word in sentence if word.head]
    violations = [(w.id,) for w in words if w.deprel in (rules.never_left if w.id < w.head else rules.never_right)]
    violations += [(w.id,) for w in words if w.deprel in rules.uncrossed and has_crossing(sentence.heads, w.id)]
    for first, second in permutations(words, 2):
        table = rules.exclusive if first.head == second.head else rules.unnested if second.head == first.id else {}
        if second.deprel in table.get(first.deprel, ()):
            violations.append((first.id, second.id))
    return violations
