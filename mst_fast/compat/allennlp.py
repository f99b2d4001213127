"""A replacement decoder for AllenNLP and for code that copies its decoder."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mst_fast import decode, decode_labeled


def decode_mst(
    energy: NDArray[Any], length: int, has_labels: bool = True
) -> tuple[NDArray[np.int32], NDArray[np.int32] | None]:
    """Return the heads and labels of the best tree.

    `energy` is `[label, head, dependent]` or `[head, dependent]`, and `length` counts the root.
    Any number of words may attach to the root. Heads are -1 at the root and 0 in padding; labels are 1 in padding.
    """
    energy, length = np.asarray(energy), int(length)
    if energy.ndim != 2 + has_labels or not 0 < length <= energy.shape[-1]:
        raise ValueError(f"energy of shape {energy.shape} does not suit length={length} and has_labels={has_labels}")
    scores, heads = energy[..., :length, :length].T, np.zeros(energy.shape[-1], np.int32)
    if not has_labels:
        heads[:length] = decode(scores, single_root=False)
        return heads, None
    labels = np.ones_like(heads)
    heads[:length], labels[:length] = decode_labeled(scores, single_root=False)
    labels[0] = scores[0, -1].argmax()  # meaningless, but a valid label and what AllenNLP leaves there
    return heads, labels
