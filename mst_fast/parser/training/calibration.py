"""Calibrates confidences by temperature scaling."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.parser.parser import ParserKernel
from mst_fast.parser.model.confidence import compute_head_confidences, compute_label_confidences, compute_label_scores
from mst_fast.parser.model.inference import HEADS, LABELS, ParseResult, ParseTask, parse_task
from mst_fast.parser.model.model import Model
from mst_fast.parser.training.corpus import Corpus

# Longer or more sentences would add much time and no accuracy.
MAX_SENTENCE_LENGTH = 100
MAX_WORDS = 25_000
_MIN_PROBABILITY = 1e-4
# Each search step multiplies and divides the first temperature, and any second one, by these factors.
_SEARCH_FACTORS = [(2.5, 1), (1.7, 1), (1.3, 1), (1.14, 1), (0.87, 1.2), (1.07, 1), (0.93, 1.1), (1, 1.05), (1.03, 1)]


def fit_temperatures(model: Model, corpus: Corpus) -> dict[str, Any]:
    """Return the model's temperature fields, by name, fitted to the gold trees of `corpus`."""
    lengths = np.diff(corpus.starts)
    is_usable = (lengths <= MAX_SENTENCE_LENGTH) & (corpus.count_per_sentence(corpus.heads >= 0) > 0)
    corpus = corpus.select_sentences(np.flatnonzero(is_usable & (np.cumsum(lengths * is_usable) <= MAX_WORDS)))
    task = ParseTask.of(model, corpus.words, corpus.starts)
    parse = parse_task(task, ParserKernel(model.settings), with_scores=True)
    return _fit_head_temperatures(task, parse, corpus) | _fit_label_temperature(task, parse, corpus)


def _fit_head_temperatures(task: ParseTask, parse: ParseResult, corpus: Corpus) -> dict[str, float]:
    """Fit the arc and pruner temperatures by minimizing the Brier score of the head confidences."""
    is_scored = corpus.heads >= 0
    is_correct = (parse.trees[HEADS] == corpus.heads)[is_scored]

    def compute_squared_error(trial: ParseTask) -> float:
        return float(
            ((compute_head_confidences(trial, parse, parse.search_trees[HEADS])[is_scored] - is_correct) ** 2).sum()
        )

    return _minimize_loss(task, ["temperature", "pruner_temperature"], compute_squared_error, is_correct)


def _fit_label_temperature(task: ParseTask, parse: ParseResult, corpus: Corpus) -> dict[str, float]:
    """Fit the label temperature on the words with a correct head, since label confidences are conditional on it."""
    gold_labels = np.array(corpus.labels, object)
    is_scored = (parse.trees[HEADS] == corpus.heads) & (gold_labels != "")
    scores = compute_label_scores(task, parse.search_trees)[is_scored]
    labels = parse.trees[LABELS, is_scored]
    is_correct = np.array(task.names, object)[labels] == gold_labels[is_scored]

    def compute_log_loss(trial: ParseTask) -> float:
        """Return the log loss. Most confidences are near 1, where squared error barely distinguishes them."""
        confidences = compute_label_confidences(trial, scores, labels)
        return -float(np.log(np.where(is_correct, confidences, 1 - confidences) + _MIN_PROBABILITY).sum())

    return _minimize_loss(task, ["label_temperature"], compute_log_loss, is_correct)


def _minimize_loss(
    task: ParseTask, field_names: list[str], loss: Callable[[ParseTask], float], is_correct: NDArray[np.bool_]
) -> dict[str, float]:
    """Return the values of one or two model fields that minimize `loss`, by pattern search with decreasing steps."""
    if is_correct.all():  # with no errors, the optimal temperature would be zero
        return {}

    def evaluate_values(values: list[float]) -> tuple[float, list[float]]:
        fields: dict[str, Any] = dict(zip(field_names, values))
        return loss(replace(task, model=replace(task.model, **fields))), values

    best = evaluate_values([getattr(task.model, name) for name in field_names])
    for factors in _SEARCH_FACTORS:
        increased, decreased = ([value * factor**sign for value, factor in zip(best[1], factors)] for sign in (1, -1))
        best = min(best, evaluate_values(increased), evaluate_values(decreased))
    return dict(zip(field_names, best[1]))
