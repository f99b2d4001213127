"""Fast, exact dependency-tree decoding.

Scores are `scores[dependent, head]`, with the root at index 0:

>>> import mst_fast
>>> mst_fast.decode([[0, 0, 0, 0], [9, 0, 30, 11], [10, 20, 0, 0], [9, 3, 30, 0]])
array([-1,  2,  0,  2])
"""

try:
    from mst_fast._kernels.simd.dispatch import instruction_set
except ModuleNotFoundError as error:
    if error.name != "mst_fast._kernels.simd.dispatch":
        raise
    raise ImportError(
        f"mst_fast was imported from {__path__[0]}, where it has not been compiled. "
        "Start Python outside the source folder, or build it there with `pip install -e .`"
    ) from None

from mst_fast._decoding import chu_liu_edmonds, decode_labeled, eisner, eisner_siblings, tarjan
from mst_fast._errors import NoTreeError, TooLargeError
from mst_fast._graphs import arborescence, branching
from mst_fast._inference import entropy, log_partition, marginals
from mst_fast._kernels.bindings.decoding import decode
from mst_fast._tree_lists import k_best, sample
from mst_fast._tree_metrics import is_projective, is_tree, tree_score

__version__ = "0.2.0"
__all__ = [
    "NoTreeError",
    "TooLargeError",
    "arborescence",
    "branching",
    "chu_liu_edmonds",
    "decode",
    "decode_labeled",
    "eisner",
    "eisner_siblings",
    "entropy",
    "instruction_set",
    "is_projective",
    "is_tree",
    "k_best",
    "log_partition",
    "marginals",
    "sample",
    "tarjan",
    "tree_score",
]
