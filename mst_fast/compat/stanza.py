"""Replacement decoders for Stanza, Trankit and hopsparser, which use 0 as the root's own head."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mst_fast import decode


def chuliu_edmonds_one_root(scores: ArrayLike) -> NDArray[np.int64]:
    """Return the heads of the best single-root tree for `scores[dependent, head]`. The root's own head is 0."""
    return _set_root_head_to_zero(decode(scores))


def chuliu_edmonds(scores: ArrayLike) -> NDArray[np.int64]:
    """Return the heads of the best multi-root tree for `scores[dependent, head]`. The root's own head is 0."""
    return _set_root_head_to_zero(decode(scores, single_root=False))


def _set_root_head_to_zero(heads: NDArray[np.int64]) -> NDArray[np.int64]:
    heads[..., 0] = 0
    return heads
