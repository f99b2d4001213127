import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.linear.mira import Mira
from mst_fast._kernels.parser.compiled_model import Settings
from mst_fast._kernels.parser.parser import ParserKernel

LEARNERS: dict[str, int]

class ParserTrainerKernel(ParserKernel):
    def __init__(
        self,
        settings: Settings,
        *,
        arc_mira: Mira,
        label_mira: Mira,
        learner: str,
        k: int,
        seed: int,
        cost: float = 0,
        blur: float = 0,
    ) -> None: ...
    def learn(
        self,
        words: NDArray[np.uint32],
        starts: NDArray[np.intc],
        heads: NDArray[np.intc],
        labels: NDArray[np.intc],
        sentences: NDArray[np.int64],
    ) -> None: ...
