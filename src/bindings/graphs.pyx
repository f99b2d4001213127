"""The entry point for optimal branchings of graphs that are not sentences."""
import numpy as np

from libc.stdint cimport int64_t

from mst_fast._kernels.core.limits cimport MAX_ARCS, MAX_NODES, MAX_WORDS_QUADRATIC
from mst_fast._kernels.graphs.incoming_arcs cimport INVALID_INDEX, INVALID_WEIGHT, NOT_CANONICAL, IncomingArcs
from mst_fast._kernels.graphs.contraction cimport Contraction

MAX_DENSE_NODES = MAX_WORDS_QUADRATIC
MAX_SPARSE_NODES = MAX_NODES
MAX_SPARSE_ARCS = MAX_ARCS


class BadWeight(Exception):
    """An arc's weight is NaN or an invalid infinity. The arguments are the arc's source and target."""


class NotCanonical(Exception):
    """A sparse matrix has unsorted indices, and so may have duplicate entries."""
    pass


def best_parents(IncomingArcs arcs not None):
    """Return each node's parent in the optimum branching of `arcs`, as int64 of shape (node_count,), -1 for roots."""
    cdef Contraction contraction = Contraction(arcs)
    cdef int status
    result = np.empty(arcs.node_count, np.int64)
    cdef int64_t[::1] parents = result
    try:
        with nogil:
            status = contraction.solve(parents)
    finally:
        contraction.clear_path()
    if status == INVALID_WEIGHT:
        raise BadWeight(arcs.invalid_source, arcs.invalid_target)
    if status == INVALID_INDEX:
        raise ValueError(f"weights is a damaged sparse matrix: it has an index outside 0..{arcs.node_count - 1}")
    if status == NOT_CANONICAL:
        raise NotCanonical
    return result
