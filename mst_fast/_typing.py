"""Type aliases for inputs and results."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

type Arrays = ArrayLike | Sequence[ArrayLike]
type Lengths = ArrayLike | None

# A result takes the form of its input, which nested lists hide from a type checker. A union would only make
# every caller narrow it.
type Heads = Any  # an int64 array, or a list of them
type PerSentence = Any  # one value for one sentence; for a batch, an array or list of them
