import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.linear.mira import Mira
from mst_fast._kernels.parser.compiled_model import Settings

class PrunerTrainerKernel:
    def __init__(self, settings: Settings, mira: Mira) -> None: ...
    def learn(
        self,
        words: NDArray[np.uint32],
        starts: NDArray[np.intc],
        heads: NDArray[np.intc],
        sentences: NDArray[np.int64],
    ) -> None: ...
