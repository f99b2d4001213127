import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.parser.compiled_model import Settings

class LocalKBestDecoder:
    def __init__(self, settings: Settings) -> None: ...
    def rank(
        self,
        words: NDArray[np.uint32],
        first_tree: NDArray[np.intc],
        fixed_labels: NDArray[np.intc],
        arcs: NDArray[np.int64],
        arc_odds: NDArray[np.float32],
        projective: bool,
        k: int,
    ) -> tuple[NDArray[np.intc], NDArray[np.float64]]: ...
