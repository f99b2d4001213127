"""The O(n²) path for an event in which every head is known."""

import triton
import triton.language as tl

from mst_fast.torch.backends.triton.parts import (
    Gradients,
    HeadArray,
    Sentence,
    add_to_gradient,
    load_event_heads,
    load_scores,
)
from mst_fast.torch.backends.triton.semiring import NEGATIVE_INFINITY, make_mask


@triton.jit
def score_complete_tree(
    sentence: Sentence, heads: HeadArray, node_count: tl.tensor, gradients: Gradients, config: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """Add 1 to the gradient of each part of the tree. Every word must have a head from 0 to `sentence.length`.

    Return the sum of the tree's sibling scores, or -inf if the heads are not an allowed tree, and the sum of those
    scores' absolute values.
    """
    word = tl.arange(0, config.node_capacity)
    is_word = (word >= 1) & (word <= sentence.length)
    head = load_event_heads(sentence, heads, word).to(tl.int32)
    left = tl.minimum(word, head)
    right = tl.maximum(word, head)
    is_crossed = word < 0
    sibling = tl.full(word.shape, 0, tl.int32)
    if config.projective:
        for other in range(1, sentence.length + 1):
            other_head = tl.gather(head, tl.full(word.shape, other, tl.int32), 0)
            is_between = (left < other) & (other < right)
            is_crossed = is_crossed | (is_between & ((other_head < left) | (other_head > right)))
            is_nearest_so_far = (word > head) | (sibling == 0)
            sibling = tl.where(is_between & (other_head == head) & is_nearest_so_far, other, sibling)

    # Pointer doubling reaches the root from every word that is not in or under a cycle.
    ancestor = tl.maximum(head, 0)
    distance = 1
    while distance < sentence.length:
        ancestor = tl.gather(ancestor, ancestor, 0)
        distance *= 2
    is_tree = tl.max((is_word & (is_crossed | (ancestor != 0))).to(tl.int32)) == 0
    is_tree = is_tree & (~sentence.single_root | (tl.sum((head == 0).to(tl.int32)) <= 1))

    arc_offset = word * node_count + head
    ones = tl.full(word.shape, 1, tl.float32)
    add_to_gradient(gradients.arcs + arc_offset, ones, is_word & gradients.is_present)
    scores = tl.full(word.shape, 0, tl.float64)
    if config.has_siblings:
        has_sibling = is_word & make_mask(is_tree) & (sibling > 0)
        add_to_gradient(
            gradients.siblings + arc_offset * node_count + sibling, ones, has_sibling & gradients.is_present
        )
        scores = tl.where(has_sibling, load_scores(sentence.siblings, word, head, sibling, has_sibling), 0.0)
        scores = tl.where(scores == -NEGATIVE_INFINITY, float("nan"), scores)
    tl.debug_barrier()
    return tl.where(is_tree, tl.sum(scores), NEGATIVE_INFINITY), tl.sum(tl.abs(scores))
