from collections.abc import Sequence

from mst_fast._kernels.conll.value_set import ValueSet

class UnknownValueDetector:
    def __init__(self, known_values: Sequence[ValueSet], tolerances: Sequence[float]) -> None: ...
