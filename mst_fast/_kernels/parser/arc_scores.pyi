import numpy as np
from numpy.typing import NDArray

def compute_arc_log_odds(
    scores: NDArray[np.float32], temperature: float, pruner_temperature: float
) -> NDArray[np.float32]: ...
