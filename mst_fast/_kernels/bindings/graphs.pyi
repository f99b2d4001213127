import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.graphs.dense_arcs import DenseArcs
from mst_fast._kernels.graphs.sparse_arcs import SparseArcs

MAX_DENSE_NODES: int
MAX_SPARSE_NODES: int
MAX_SPARSE_ARCS: int

class BadWeight(Exception): ...
class NotCanonical(Exception): ...

def best_parents(arcs: DenseArcs | SparseArcs) -> NDArray[np.int64]: ...
