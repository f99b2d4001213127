"""Measure the annotation aids: tree validity, confidences, audits and k-best lists. Requires `udtools`."""

import argparse
import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
from support.confidence import compute_auc, compute_calibration_error, get_confidences, match_column
from support.timing import format_table
from support.treebanks import find_split
from tqdm import tqdm

import mst_fast
from mst_fast.parser import Parser, Sentence, evaluate, read, write
from mst_fast.parser.model.rules import NO_RULES

ERROR_RATE = 0.02  # the fraction of words that get an injected annotation error
TARGETS = """Targets: no doubles, at most 40% of the errors, and no loss in LAS. For labels, a calibration error of at
most 0.03 and an AUC of at least 0.90. For slips, an AUC of at least 0.95."""
_VALIDATOR_COMMAND = [sys.executable, "-c", "import sys; from udtools.cli import main; sys.exit(main())"]


def run_validator(sentences: list[Sentence]) -> list[str]:
    """Return the names of the UD validator's level-3 errors in `sentences`."""
    with tempfile.TemporaryDirectory() as directory:
        write(sentences, path := Path(directory, "trees.conllu"))
        result = subprocess.run(
            [*_VALIDATOR_COMMAND, "--lang=ud", "--level=3", "--max-err=0", path], capture_output=True
        )
    return re.findall(r"\[L3 (?!WARNING)\w+ ([\w-]+)\]", (result.stdout + result.stderr).decode())


def measure_validity(parser: Parser, gold: list[Sentence]) -> list[str]:
    """Return table cells: the errors in `gold`, then errors, duplicate arguments and LAS without → with label rules."""
    parses = [variant.parse(gold) for variant in (Parser(replace(parser.model, rules=NO_RULES)), parser)]
    errors = list(map(run_validator, parses))
    duplicate_counts = [
        sum(name in ("too-many-subjects", "too-many-objects") for name in error_names) for error_names in errors
    ]
    las = [f"{evaluate(gold, parsed)['las']:.2f}" for parsed in parses]
    changes = [" → ".join(map(str, pair)) for pair in (map(len, errors), duplicate_counts, las)]
    return [str(len(run_validator(gold))), *changes]


def measure_label_confidence(parser: Parser, gold: list[Sentence]) -> list[str]:
    """Return the calibration error and AUC of label confidences, over correctly attached words."""
    parsed = parser.parse(gold, confidence=True)
    is_attached = match_column(gold, parsed, "head")
    samples = get_confidences(parsed, "LabelConfidence")[is_attached], match_column(gold, parsed, "deprel")[is_attached]
    return [f"{compute_calibration_error(*samples):.3f}", f"{compute_auc(*samples):.3f}"]


def inject_errors(gold: list[Sentence], error_type: str) -> list[Sentence]:
    """Return a copy of `gold` with an annotation error in about `ERROR_RATE` of the non-root words.

    `error_type` is "label", "head" (any other head that keeps a valid tree) or "near head" (grandparent or sibling).
    """
    rng = np.random.default_rng(0)
    labels = np.array([word.deprel for sentence in gold for word in sentence if word.head])
    corrupted = []
    for sentence in gold:
        words = list(sentence)
        heads = sentence.heads
        for word in (word for word in sentence if word.head and rng.random() < ERROR_RATE):
            if error_type == "label":
                words[word.id - 1] = word._replace(deprel=rng.choice(labels[labels != word.deprel]))
            elif candidates := _list_alternative_heads(heads, word.id, near=error_type == "near head"):
                heads[word.id] = rng.choice(candidates)
                words[word.id - 1] = word._replace(head=heads[word.id])
        corrupted.append(Sentence.from_words(words))
    return corrupted


def _list_alternative_heads(heads: list[int], word: int, near: bool) -> list[int]:
    current_head = heads[word]
    candidates = [
        head for head in range(1, len(heads)) if not near or current_head == heads[head] or head == heads[current_head]
    ]
    return [
        head
        for head in candidates
        if head != current_head and mst_fast.is_tree([*heads[:word], head, *heads[word + 1 :]])
    ]


def measure_audit_auc(parser: Parser, gold: list[Sentence], error_type: str) -> str:
    """Return the AUC with which confidences detect injected errors of `error_type`."""
    key, column = ("LabelConfidence", "deprel") if error_type == "label" else ("Confidence", "head")
    audited = parser.parse(inject_errors(gold, error_type), keep_heads=True, confidence=True)
    return f"{compute_auc(get_confidences(audited, key), match_column(gold, audited, column)):.3f}"


def measure_kbest_recall(parser: Parser, gold: list[Sentence]) -> list[str]:
    """Return the percentages of sentences whose labeled gold tree ranks first, and in the top 10."""
    word_lists = [sentence.words for sentence in gold]
    kbest_lists = groupby(parser.parse(word_lists, k=10), lambda tree: tree.comment("sent_id").partition(".")[0])
    matches = [
        [_get_labeled_arcs(tree) == _get_labeled_arcs(gold_tree) for tree in trees]
        for gold_tree, (_, trees) in zip(gold, kbest_lists)
    ]
    return [f"{100 * np.mean([any(hits[:k]) for hits in matches]):.1f}" for k in (1, 10)]


def _get_labeled_arcs(sentence: Sentence) -> list[tuple[int | None, str]]:
    return [(word.head, word.deprel) for word in sentence]


def main() -> None:
    argument_parser = argparse.ArgumentParser(description=__doc__)
    argument_parser.add_argument("folders", nargs="+", type=Path, metavar="TREEBANK_FOLDER")
    argument_parser.add_argument("--split", choices=["dev", "test"], default="test")
    argument_parser.add_argument("--parser-only", action="store_true")
    arguments = argument_parser.parse_args()
    error_types = ["head", "near head", "label"]
    validity_rows = []
    confidence_rows = []
    for directory in tqdm(arguments.folders, unit=" treebanks", disable=None):
        parser = Parser.train(find_split(directory, "train"), parser_only=arguments.parser_only)
        gold = [sentence for sentence in read(find_split(directory, arguments.split)) if sentence.words]
        audits = [measure_audit_auc(parser, gold, error_type) for error_type in error_types]
        validity_rows.append([directory.name, *measure_validity(parser, gold)])
        confidence_rows.append(
            [directory.name, *measure_label_confidence(parser, gold), *audits, *measure_kbest_recall(parser, gold)]
        )
    print(
        format_table(["treebank", "errors in gold", "errors", "doubled subjects and objects", "LAS"], validity_rows),
        end="\n\n",
    )
    audit_headers = [f"AUC, {error_type} slips" for error_type in error_types]
    print(
        format_table(
            ["treebank", "label calibration error", "label AUC", *audit_headers, "gold first", "gold in 10"],
            confidence_rows,
        )
    )
    print(f"\n{TARGETS}")


if __name__ == "__main__":
    main()
