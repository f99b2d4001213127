"""A paired bootstrap over sentences, to test whether one parse is significantly better than another."""

from typing import Any

import numpy as np

from mst_fast.parser.evaluation.match_counts import MatchCounts

RESAMPLE_COUNT = 2000
_MAX_DRAWS_PER_BATCH = 1 << 20


def differences(system: MatchCounts, other: MatchCounts) -> dict[str, dict[str, Any]] | None:
    """Return the UAS and LAS of `system` minus those of `other`, or None if no word is scored.

    Each has the 95% interval of a paired bootstrap, in which both parses are scored on the same resampled sentences.
    """
    scored_sentences = np.flatnonzero(system.words)
    if not len(scored_sentences):
        return None
    counts = np.array(
        [
            [match_counts.attached, match_counts.labeled, match_counts.words + match_counts.predicted]
            for match_counts in (system, other)
        ]
    )
    rng = np.random.default_rng(0)
    batch_size = max(_MAX_DRAWS_PER_BATCH // len(scored_sentences), 1)
    score_deltas = []
    for batch_start in range(0, RESAMPLE_COUNT, batch_size):
        resampled = rng.choice(scored_sentences, (min(batch_size, RESAMPLE_COUNT - batch_start), len(scored_sentences)))
        sums = np.array([[row[resampled].sum(axis=1) for row in parse_counts] for parse_counts in counts])
        # F1, which is accuracy where the words are the same.
        system_scores, other_scores = 200 * sums[:, :2] / sums[:, 2:]
        score_deltas.append(system_scores - other_scores)
    intervals = np.percentile(np.hstack(score_deltas), [2.5, 97.5], axis=1).T.tolist()
    system_scores, other_scores = system.scores(), other.scores()
    return {
        key: {"other": other_scores[key], "difference": system_scores[key] - other_scores[key], "interval": interval}
        for key, interval in zip(("uas", "las"), intervals)
    }
