"""Third-party decoders, each with its input converted to its native format before timing starts."""

import functools
import importlib
import importlib.util
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

import mst_fast
from support import external
from support.inputs import Matrices, make_batches
from support.timing import ExternalRun


class ScoreMismatchError(SystemExit):
    pass  # A decoder returned an invalid tree, or one whose score differs from the optimum.


@dataclass
class DecoderRun:
    """A decoder bound to its input, with the constraints that its trees satisfy."""

    run: Callable[[], Any]
    extract_heads: Callable[[Any], list[Any]] = list  # Maps the result of `run` to one head array per sentence.
    single_root: bool = True
    projective: bool = False

    def verify_scores(self, name: str, matrices: Matrices) -> None:
        """Raise `ScoreMismatchError` unless the trees are valid and score the same as `mst_fast.decode`'s."""
        trees = [
            np.array([-1, *heads[1 : len(matrix)]]) for heads, matrix in zip(self.extract_heads(self.run()), matrices)
        ]
        best_trees = mst_fast.decode(matrices, single_root=self.single_root, projective=self.projective)
        actual, expected = mst_fast.tree_score(matrices, trees), mst_fast.tree_score(matrices, best_trees)
        if not (
            np.allclose(actual, expected, rtol=1e-5, atol=1e-3) and mst_fast.is_tree(trees, single_root=False).all()
        ):
            raise ScoreMismatchError(f"{name}'s trees score up to {(expected - actual).max():g} less than the best")


@functools.cache
def import_optional(module: str) -> ModuleType | None:
    """Import `module`, or return None if its package is not installed."""
    if importlib.util.find_spec(module.split(".")[0]) is None:
        return None
    return importlib.import_module(module)


def flatten_batches(results: list[Any]) -> list[Any]:
    return [heads for batch in results for heads in batch]


def prepare_mst_fast(function: Callable[..., Any], matrices: Matrices, **options: Any) -> DecoderRun:
    """Bind the mst_fast `function` to padded batches of `matrices`."""
    padded = make_batches(matrices)
    return DecoderRun(
        lambda: [function(scores, lengths, **options) for scores, lengths in padded],
        flatten_batches,
        projective=function is mst_fast.eisner or options.get("projective", False),
    )


def tensorflow_text(matrices: Matrices) -> DecoderRun | None:
    """Bind tensorflow-text's decoder to `matrices`, or return None if it is not installed.

    The external interpreter holds one input at a time, so each call invalidates the previous `DecoderRun`.
    """
    if not external.is_installed("tensorflow-text"):
        return None
    call = functools.partial(external.call_function, "support.tensorflow_decoder")
    call("load_batches", make_batches(matrices))
    return DecoderRun(ExternalRun(functools.partial(call, "decode_heads"), functools.partial(call, "measure_seconds")))


def ufal(matrices: Matrices) -> DecoderRun | None:
    """Bind ufal.chu_liu_edmonds to `matrices`, or return None if it is not installed."""
    if (module := import_optional("ufal.chu_liu_edmonds")) is None:
        return None
    decode, inputs = module.chu_liu_edmonds, [matrix.astype(np.float64) for matrix in matrices]
    return DecoderRun(
        lambda: [decode(scores) for scores in inputs],
        lambda results: [result[0] for result in results],
        single_root=False,
    )


def ltp_extension(matrices: Matrices) -> DecoderRun | None:
    """Bind ltp-extension's Eisner decoder to `matrices`, or return None if it is not installed."""
    if (module := import_optional("ltp_extension")) is None:
        return None
    eisner, inputs = module.algorithms.eisner, [(matrix.ravel().tolist(), [len(matrix)]) for matrix in matrices]
    return DecoderRun(
        lambda: [eisner(flat_scores, node_counts, False) for flat_scores, node_counts in inputs],
        lambda results: [result[0] for result in results],
        projective=True,
    )


def prepare_verified_run(
    prepare_decoder: Callable[[Matrices], DecoderRun | None], matrices: Matrices
) -> Callable[[], Any] | None:
    """Return a callable that decodes `matrices`, after verifying its trees. Return None if it is not installed."""
    if (decoder_run := prepare_decoder(matrices)) is None:
        return None
    decoder_run.verify_scores(prepare_decoder.__name__, matrices)
    return decoder_run.run
