"""Diagnose a kernel failure and build the exception that describes it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mst_fast._errors import NoTreeError
from mst_fast._untraced import untraced

PRECISION_LOSS_CAUSE = (
    "the best trees cannot avoid vast scores of so many sizes that float64 would lose the others; "
    "use -inf to forbid an arc, or fewer sizes of mask"
)


@untraced
def make_invalid_score_error(sentence_index: int, scores: NDArray[Any], original: Any, nan_forbids: bool) -> ValueError:
    """Build the error for the first NaN or +inf outside row 0 and the diagonal.

    `original` is the scores before conversion. If `nan_forbids`, NaN is valid and marks a forbidden arc.
    """
    for word in range(1, len(scores)):
        is_invalid = scores[word] == np.inf if nan_forbids else ~(scores[word] < np.inf)
        is_invalid[word] = False
        if is_invalid.any():
            return make_invalid_element_error(sentence_index, "scores", original, _find_first_index(word, is_invalid))
    return ValueError(f"sentence {sentence_index}: the scores changed during the call")


@untraced
def make_invalid_sibling_error(
    sentence_index: int, siblings: NDArray[Any], original: Any, single_root: bool
) -> ValueError:
    """Build the error for the first NaN or +inf whose sibling lies between its dependent and head."""
    head, sibling = np.ogrid[: len(siblings), : len(siblings)]
    for word in range(1, len(siblings)):
        is_used = ((sibling - head) * (word - sibling) > 0) & (head >= (1 if single_root else 0))
        if (is_invalid := is_used & ~(siblings[word] < np.inf)).any():
            return make_invalid_element_error(sentence_index, "siblings", original, _find_first_index(word, is_invalid))
    return ValueError(f"sentence {sentence_index}: the siblings changed during the call")


def _find_first_index(word: int, is_invalid: NDArray[np.bool_]) -> tuple[int, ...]:
    return word, *map(int, np.unravel_index(is_invalid.argmax(), is_invalid.shape))


@untraced
def make_invalid_element_error(
    sentence_index: int, name: str, original: Any, element_index: tuple[int, ...]
) -> ValueError:
    return ValueError(
        f"sentence {sentence_index}: {name}{list(element_index)} "
        f"{describe_invalid_value(original[element_index], 'use -inf to forbid an arc')}"
    )


def describe_invalid_value(value: Any, advice: str) -> str:
    """Describe why the caller's `value` is invalid. A finite value was rejected during conversion to float64."""
    if -np.inf < value < np.inf:
        return f"is {value!s}, which float64 cannot hold exactly; {advice}, or round the numbers with astype(float)"
    return f"is {float(value.detach() if hasattr(value, 'detach') else value)}; {advice}"


@untraced
def make_precision_loss_error(sentence_index: int, scores: NDArray[Any]) -> ValueError:
    magnitudes = np.abs(scores[1:][np.isfinite(scores[1:])])
    magnitudes = magnitudes[magnitudes > 0]
    range_text = f" (their sizes run from {magnitudes.min():.3g} to {magnitudes.max():.3g})" if magnitudes.size else ""
    return ValueError(f"sentence {sentence_index}: the scores are too far apart{range_text}: {PRECISION_LOSS_CAUSE}")


@untraced
def make_no_tree_error(
    sentence_index: int,
    scores: NDArray[Any],
    known_heads: NDArray[np.int64] | None,
    single_root: bool,
    projective: bool,
    with_siblings: bool,
) -> NoTreeError:
    """Build the error that explains why the arcs allowed by `scores` and `known_heads` form no tree."""
    allowed = scores > -np.inf if scores.ndim == 2 else np.fmax.reduce(scores, axis=2) > -np.inf
    np.fill_diagonal(allowed, False)
    part_names = "arcs and siblings" if with_siblings else "arcs"
    return NoTreeError(
        f"sentence {sentence_index}: {_explain_no_tree(allowed, known_heads, single_root, projective, part_names)}"
    )


def _explain_no_tree(
    allowed: NDArray[np.bool_],
    known_heads: NDArray[np.int64] | None,
    single_root: bool,
    projective: bool,
    part_names: str,
) -> str:
    if known_heads is not None:
        for word in np.flatnonzero(known_heads[1:] >= 0) + 1:
            if not allowed[word, known_heads[word]]:
                return f"the known arc from {known_heads[word]} to word {word} is forbidden"
            allowed[word] = np.arange(len(allowed)) == known_heads[word]
    condition = "" if known_heads is None else ", given known_heads"
    if (headless := np.flatnonzero(~allowed[1:].any(axis=1)) + 1).size:
        return f"every head is forbidden for {format_index_list('word', headless)}"
    if (unreachable_words := find_unreachable_nodes(allowed, 0)).size:
        return f"no allowed arcs lead from the root to {format_index_list('word', unreachable_words)}{condition}"
    if single_root and (root_only_words := np.flatnonzero(~allowed[1:, 1:].any(axis=1)) + 1).size > 1:
        return (
            f"{format_index_list('word', root_only_words)} can attach only to the root{condition}, "
            f"and single_root allows one"
        )
    if projective:
        return f"the allowed {part_names} make no {'single-root ' if single_root else ''}projective tree{condition}"
    return f"every tree needs more than one root arc{condition}, and single_root allows one"


def find_unreachable_nodes(allowed: NDArray[np.bool_], root: int) -> NDArray[np.intp]:
    """Return the nodes to which no path of `allowed[dependent, head]` arcs leads from `root`."""
    is_unvisited = np.arange(len(allowed)) != root
    frontier = [root]
    while frontier:
        reached = np.flatnonzero(allowed[:, frontier.pop()] & is_unvisited)
        is_unvisited[reached] = False
        frontier.extend(reached.tolist())
    return np.flatnonzero(is_unvisited)


def format_index_list(noun: str, indices: NDArray[np.intp]) -> str:
    """Format up to eight `indices` after `noun`, as in "words 1, 2"."""
    more = f" and {len(indices) - 8} more" if len(indices) > 8 else ""
    plural = "s" if len(indices) > 1 else ""
    return f"{noun}{plural} {', '.join(map(str, indices[:8]))}{more}"
