"""tensorflow-text's decoder, on one thread. Only the external interpreter imports this module."""

import os

import numpy as np

from support.inputs import Batches
from support.timing import measure_mean_seconds

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # TensorFlow reads this on import.

import tensorflow as tf
import tensorflow_text

tf.config.threading.set_intra_op_parallelism_threads(1)
tf.config.threading.set_inter_op_parallelism_threads(1)
_inputs: list[tuple[tf.Tensor, tf.Tensor]] = []


def load_batches(batches: Batches) -> None:
    """Replace the current input with `batches`, converted to tensors with the root scores on the diagonal."""
    _inputs.clear()
    for padded, lengths in batches:
        scores = padded[:, 1:, 1:].copy()
        diagonal = np.arange(lengths.max())
        scores[:, diagonal, diagonal] = padded[:, 1:, 0]
        _inputs.append((tf.constant(lengths, tf.int32), tf.constant(scores)))


def decode_heads() -> list[list[int]]:
    """Return each sentence's heads in mst_fast's convention."""
    rows = [row for _, sources in _decode_batches() for row in sources.numpy()]
    return [[-1, *np.where(row == np.arange(len(row)), 0, row + 1).tolist()] for row in rows]


def measure_seconds(repeats: int) -> float:
    """Return the mean time to decode the current input, over `repeats` calls."""
    return measure_mean_seconds(_decode_batches, repeats)


def _decode_batches() -> list[tuple[tf.Tensor, tf.Tensor]]:
    return [tensorflow_text.max_spanning_tree(lengths, scores, forest=False) for lengths, scores in _inputs]
