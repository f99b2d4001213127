import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.parser.compiled_model import Settings

class ParserKernel:
    def __init__(self, settings: Settings) -> None: ...
    @property
    def operation_count(self) -> int: ...
    def parse(
        self,
        words: NDArray[np.uint32],
        starts: NDArray[np.intc],
        fixed: NDArray[np.intc],
        trees: NDArray[np.intc],
        scores: NDArray[np.float32] | None,
    ) -> None: ...
    def repair_constraints(
        self, words: NDArray[np.uint32], starts: NDArray[np.intc], fixed: NDArray[np.intc], trees: NDArray[np.intc]
    ) -> None: ...
