"""Metrics for the quality of a parser's confidence estimates."""

import numpy as np
from numpy.typing import NDArray

from mst_fast.parser import Sentence


def get_confidences(parsed: list[Sentence], key: str) -> NDArray[np.float64]:
    """Return the value of the MISC attribute `key` for each word."""
    return np.array([float(word.get_misc(key)) for sentence in parsed for word in sentence])


def match_column(gold: list[Sentence], parsed: list[Sentence], column: str) -> NDArray[np.bool_]:
    """Return whether each word has the same value of `column` in `gold` and `parsed`."""
    pairs = (pair for expected, actual in zip(gold, parsed) for pair in zip(expected, actual))
    return np.array([getattr(expected, column) == getattr(actual, column) for expected, actual in pairs])


def compute_calibration_error(confidence: NDArray[np.float64], is_correct: NDArray[np.bool_]) -> float:
    """Return the expected calibration error over ten equal-width bins."""
    return abs(np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - is_correct)).sum() / len(is_correct)


def compute_auc(confidence: NDArray[np.float64], is_correct: NDArray[np.bool_]) -> float:
    """Return the probability that an incorrect word has lower confidence than a correct one. A tie counts half."""
    error_confidences = np.sort(confidence[~is_correct])
    rank_sum = sum(
        np.searchsorted(error_confidences, confidence[is_correct], side).mean() for side in ("left", "right")
    )
    return rank_sum / 2 / len(error_confidences) if len(error_confidences) else np.nan
