import numpy as np
from numpy.typing import NDArray

def find_words_in_crossings(starts: NDArray[np.intc], heads: NDArray[np.int64]) -> NDArray[np.bool_]: ...
