"""Counts hashed keys and their values, for building lexicons."""

import numpy as np
from numpy.typing import NDArray


def count_pairs(keys: NDArray[np.uint32], values: NDArray[np.intc]) -> tuple[NDArray[np.int64], ...]:
    """Return the keys, values and counts of the distinct pairs, sorted by key and then by descending count."""
    pairs, counts = np.unique(keys.astype(np.int64) << 31 | values, return_counts=True)
    order = np.lexsort((-counts, pairs >> 31))
    return pairs[order] >> 31, pairs[order] & (1 << 31) - 1, counts[order]


def find_mode_indices(keys: NDArray[np.uint32], values: NDArray[np.intc]) -> NDArray[np.intp]:
    """Return, for each distinct key, an index at which it has its most frequent value."""
    _, indices, counts = np.unique(keys.astype(np.int64) << 31 | values, return_index=True, return_counts=True)
    indices = indices[np.lexsort((-counts, keys[indices]))]
    return indices[np.unique(keys[indices], return_index=True)[1]]


def count_occurrences(keys: NDArray[np.uint32]) -> NDArray[np.intp]:
    """Return, for each element of `keys`, the number of times that it occurs."""
    _, key_indices, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[key_indices]
