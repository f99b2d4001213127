from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.conll.predicted_columns import Overlay
from mst_fast._kernels.linear.lexicon import Lexicon
from mst_fast._kernels.tagger.tag_set import Tags

def write_ambiguities(
    overlay: Overlay,
    surfaces: NDArray[np.uint32],
    attributes: NDArray[np.uint32],
    *,
    tags: Tags,
    words: Lexicon,
    suffixes: Lexicon,
    tag_columns: Iterable[int],
) -> None: ...
