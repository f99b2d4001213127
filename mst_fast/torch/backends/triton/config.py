"""The compile-time parameters of the kernel, and the layout of a sentence's workspace."""

from typing import NamedTuple

import triton.language as tl

# Semirings.
LOG = tl.constexpr(0)  # log-sum-exp
EXPECTATION = tl.constexpr(1)  # log-sum-exp, with its derivative along a direction in the scores
VITERBI = tl.constexpr(2)  # maximum, with a backpointer

# Quantities.
LOG_PROBABILITY = tl.constexpr(0)  # also the log partition, as the case without events
ENTROPY = tl.constexpr(1)
KL_DIVERGENCE = tl.constexpr(2)
HESSIAN_PRODUCT = tl.constexpr(3)
BEST_TREE = tl.constexpr(4)

# The workspace is a stack of N x N planes. Both algorithms share the first two, and number their own from there.
ARCS = tl.constexpr(0)  # [dependent, head]: the scores, minus the maximum of their row
OTHER_ARCS = tl.constexpr(1)  # the same for the second distribution of a KL divergence
SHARED_PLANE_COUNT = 2


class Config(NamedTuple):
    """Each distinct value compiles to its own kernel."""

    quantity: int
    semiring: int
    arc_plane: int
    projective: bool
    has_siblings: bool
    has_other_siblings: bool  # whether the second input, a direction or a distribution, has siblings
    is_double: bool  # whether exponentials, logarithms and probabilities are float64 rather than float32
    row_count: int  # of a tile: the number of sums that are accumulated together
    lane_count: int  # of a tile: the number of terms of each sum that one iteration adds
    node_capacity: int  # a power of two that is at least N
