"""The binary part of a model file. SAVED MODELS DEPEND ON THIS FILE. The header gives each table's offset and size."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.linear.lexicon import Lexicon
from mst_fast._kernels.linear.weights import Weights

TABLE_TYPES = (Weights, Lexicon, np.ndarray)


class TableWriter:
    def __init__(self) -> None:
        self.chunks: list[Any] = []
        self.byte_count = 0

    def add(self, table: Weights | Lexicon | NDArray[np.uint32]) -> dict[str, Any]:
        """Append `table` in little-endian order, and return its header entry."""
        if isinstance(table, Weights):
            return self._append_array(table.array.astype("<i2", copy=False)) | {"scale": table.scale}
        array = np.concatenate([table.keys, table.values]) if isinstance(table, Lexicon) else table
        return self._append_array(array.astype("<u4", copy=False))

    def _append_array(self, array: NDArray[Any]) -> dict[str, Any]:
        self.chunks.append(array.view(np.uint8).data)
        self.byte_count += array.nbytes
        return {"start": self.byte_count - array.nbytes, "bytes": array.nbytes}


def read_table(table_type: type, entry: dict[str, Any], data: NDArray[np.uint8]) -> Any:
    """Return the table of `table_type` that the header `entry` locates in `data`."""
    start = entry["start"]
    if start % 4 or not 0 <= start <= start + entry["bytes"] <= len(data):
        raise ValueError("a table lies outside it")
    chunk = data[start : start + entry["bytes"]]
    if table_type is Weights:
        if not 0 < entry["scale"] < 1e6:
            raise ValueError("a table's scale is out of range")
        return Weights(chunk.view("<i2").astype(np.int16, copy=False), entry["scale"])
    array = chunk.view("<u4").astype(np.uint32, copy=False)
    return Lexicon(*array.reshape(2, -1)) if table_type is Lexicon else array
