"""The standard columns."""

from collections.abc import Iterable
from typing import NamedTuple

from mst_fast._kernels.conll.misc import get_misc_value


class Word(NamedTuple):
    """The ten columns of a word's line, as a named tuple. An empty one is "_", and a missing head is None."""

    id: int
    form: str = "_"
    lemma: str = "_"
    upos: str = "_"
    xpos: str = "_"
    feats: str = "_"
    head: int | None = None
    deprel: str = "_"
    deps: str = "_"
    misc: str = "_"

    def get_misc(self, key: str) -> str | None:
        """Return the value of `key` in MISC: "" if the key has no value, and None if it is absent.

        >>> word = Word(1, "Dogs", misc="CorrectSpaceAfter=No|Confidence=0.973")
        >>> word.get_misc("Confidence"), word.get_misc("SpaceAfter")
        ('0.973', None)
        """
        return get_misc_value(self.misc, key)


COLUMNS = Word._fields  # the kernels index columns in this order
FORM = COLUMNS.index("form")
LEMMA = COLUMNS.index("lemma")
HEAD = COLUMNS.index("head")
DEPREL = COLUMNS.index("deprel")
MISC = COLUMNS.index("misc")


def get_column_indices(columns: Iterable[str]) -> list[int]:
    return [COLUMNS.index(name) for name in columns]
