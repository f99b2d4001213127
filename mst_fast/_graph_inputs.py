"""Pass dense and sparse weight matrices to the graph kernel with minimal copying."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mst_fast._convert import as_scores, convert_tensors
from mst_fast._error_messages import describe_invalid_value
from mst_fast._errors import TooLargeError
from mst_fast._kernels.bindings import graphs
from mst_fast._kernels.graphs.dense_arcs import DenseArcs
from mst_fast._kernels.graphs.sparse_arcs import SparseArcs
from mst_fast._kernels.graphs.weight_reader import can_read


class Objective(NamedTuple):
    """The optimum branching problem to solve."""

    root: int  # -1 if the root is not fixed
    maximize: bool
    skip_nonimproving_arcs: bool  # if False, the number of roots is minimized first

    @property
    def missing(self) -> float:
        """Return the weight that denotes a missing arc."""
        return -np.inf if self.maximize else np.inf


def get_validated_node_count(weights: Any) -> int:
    shape: tuple[int, ...] = tuple(weights.shape)
    if len(shape) != 2 or shape[0] != shape[1] or not shape[0]:
        raise ValueError(f"weights must be a square matrix with at least one node; got shape {shape}")
    is_sparse = hasattr(weights, "tocoo")
    matrix_type, max_nodes = ("sparse", graphs.MAX_SPARSE_NODES) if is_sparse else ("dense", graphs.MAX_DENSE_NODES)
    if shape[0] > max_nodes:
        raise TooLargeError(f"{shape[0]:,} nodes are too many: a {matrix_type} matrix may have {max_nodes:,}")
    if is_sparse and weights.nnz > graphs.MAX_SPARSE_ARCS:
        raise TooLargeError(f"{weights.nnz:,} arcs are too many: a sparse matrix may have {graphs.MAX_SPARSE_ARCS:,}")
    return shape[0]


def find_optimal_parents(weights: Any, objective: Objective) -> NDArray[np.int64]:
    """Return each node's parent in the optimum branching of a dense or sparse matrix, with -1 for a root."""
    try:
        if not hasattr(weights, "tocoo"):
            weights = convert_tensors(weights)
            return graphs.best_parents(_make_dense_arcs(weights, objective))
        if weights.format in ("csr", "csc"):
            try:
                return graphs.best_parents(_make_sparse_arcs(weights, objective))
            except graphs.NotCanonical:
                pass
        weights = _sum_duplicates(_convert_to_coo(weights))
        return graphs.best_parents(_make_sparse_arcs(weights, objective))
    except graphs.BadWeight as error:
        source, target = error.args
        description = describe_invalid_value(weights[source, target], f"a missing arc is {objective.missing}")
        raise ValueError(f"weights[{source}, {target}] {description}") from None


def find_parents_from_arc_list(
    node_count: int, sources: NDArray[np.intp], targets: NDArray[np.intp], weights: NDArray[Any], objective: Objective
) -> NDArray[np.int64]:
    """Return each node's parent in the optimum branching of an arc list. Weights are finite; arcs may be parallel."""
    order = np.argsort(sources, kind="stable")
    starts = np.searchsorted(sources[order], np.arange(node_count + 1)).astype(np.int64)
    return graphs.best_parents(SparseArcs(starts, targets[order], weights[order], True, True, *objective))


def _convert_for_kernel(weights: NDArray[Any], objective: Objective) -> NDArray[Any]:
    if can_read(weights):
        return weights
    if weights.dtype.kind in "biu":  # only its byte order or alignment is unsupported
        return weights.astype(weights.dtype.newbyteorder("="))
    return as_scores(weights, "weights", missing=objective.missing)


def _make_dense_arcs(weights: NDArray[Any], objective: Objective) -> DenseArcs:
    mask: Any = getattr(weights, "mask", np.False_)
    return DenseArcs(_convert_for_kernel(np.asarray(weights), objective), mask if mask.ndim else None, *objective)


def _make_sparse_arcs(matrix: Any, objective: Objective) -> SparseArcs:
    """Validate a CSR or CSC `matrix` and wrap it for the kernel."""
    starts = matrix.indptr.astype(np.int64)
    entry_count = starts[-1]
    if (
        len(starts) != matrix.shape[0] + 1
        or starts[0] != 0
        or (starts[1:] < starts[:-1]).any()
        or entry_count > min(len(matrix.indices), len(matrix.data))
    ):
        raise ValueError("weights is a damaged sparse matrix: its indptr does not fit its entries")
    indices = np.require(
        matrix.indices[:entry_count], np.int32 if matrix.indices.dtype == np.int32 else np.int64, ["C", "A"]
    )
    weights = np.ascontiguousarray(_convert_for_kernel(matrix.data[:entry_count], objective))
    return SparseArcs(starts, indices, weights, matrix.format == "csr", False, *objective)


def _convert_to_coo(matrix: Any) -> Any:
    entries = matrix.tocoo(copy=matrix.format == "bsr")
    if matrix.format == "bsr" and matrix.blocksize != (1, 1):  # SciPy pads a block with zeros
        entries.eliminate_zeros()
    return entries


def _sum_duplicates(entries: Any) -> Any:
    """Return a CSC copy of a COO matrix, with duplicate entries summed in a dtype that can represent the sum."""

    def make_csc(values: NDArray[Any]) -> Any:
        return type(entries)((values, (entries.row, entries.col)), entries.shape).tocsc()

    values = entries.data
    if values.dtype.kind in "iuf" and values.itemsize < 8:
        values = values.astype(np.float64 if values.dtype.kind == "f" else np.int64)
    summed = make_csc(values)
    if summed.nnz == entries.nnz or values.dtype.kind not in "iuf":
        return summed
    limit = np.finfo(values.dtype).max if values.dtype.kind == "f" else np.iinfo(values.dtype).max
    if max(values.max().item(), -values.min().item()) <= limit // (entries.nnz - summed.nnz + 1):
        return summed
    if values.dtype.kind == "f":
        overflows = np.isinf(summed.data) & (make_csc(np.isinf(values)).data == 0)
    else:
        overflows = abs(make_csc(values.astype(float)).data - summed.data) > 2.0**63
    if overflows.any():
        raise ValueError(f"weights has duplicate entries whose sum does not fit in {entries.dtype}")
    return summed
