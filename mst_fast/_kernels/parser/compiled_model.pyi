import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.linear.weights import Weights

DECODERS: dict[str, type]
MAX_LABELS: int

class Settings:
    def __init__(
        self,
        *,
        templates: dict[str, list[str]],
        between: str,
        plain_has_direction: bool,
        arcs: Weights,
        labeler: Weights,
        pruner: Weights | None,
        allowed_labels: NDArray[np.uint8],
        exclusive_labels: NDArray[np.uint8],
        unnested_labels: NDArray[np.uint8],
        one_sided_labels: NDArray[np.uint8],
        uncrossed_labels: NDArray[np.uint8],
        decoder: str,
        single_root: bool,
        order: int,
        candidates: int,
        screen_beam: float,
        beam: float,
        reach: float,
        temperature: float,
        pruner_temperature: float,
        label_temperature: float,
    ) -> None: ...
