import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.parser.compiled_model import Settings

def label_scores(
    settings: Settings,
    words: NDArray[np.uint32],
    starts: NDArray[np.intc],
    heads: NDArray[np.intc],
    labels: NDArray[np.intc],
) -> NDArray[np.float32]: ...

class LabeledKBestDecoder:
    def __init__(self, settings: Settings) -> None: ...
    def rank(
        self,
        words: NDArray[np.uint32],
        unlabeled_trees: NDArray[np.intc],
        totals: NDArray[np.float64],
        first_labels: NDArray[np.intc],
        fixed_labels: NDArray[np.intc],
        k: int,
    ) -> tuple[NDArray[np.intc], NDArray[np.float64]]: ...
