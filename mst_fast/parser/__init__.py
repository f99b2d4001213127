"""The MST parser of McDonald et al. (2005), trained with MIRA."""

from typing import TYPE_CHECKING

from mst_fast._errors import ModelError, TreebankError
from mst_fast.parser.conll.word import Word
from mst_fast.parser.evaluation.metrics import evaluate
from mst_fast.parser.parser import Parser
from mst_fast.parser.sentences.sentence import Sentence
from mst_fast.parser.sentences.treebank import read, write
from mst_fast.parser.training.reports import Epoch, Step

if TYPE_CHECKING:
    from mst_fast.parser.tree_selection import show

__all__ = [
    "Epoch",
    "ModelError",
    "Parser",
    "Sentence",
    "Step",
    "TreebankError",
    "Word",
    "evaluate",
    "read",
    "show",
    "write",
]


def __getattr__(name: str) -> object:
    """Import `show` on first use, to reduce start-up time."""
    if name != "show":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from mst_fast.parser.tree_selection import show

    return show
