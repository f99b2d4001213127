"""A sentence in memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from mst_fast._kernels.conll.scanner import Block
from mst_fast.parser.conll.layout import STANDARD, Layout, find_declared_layout
from mst_fast.parser.conll.tree_validation import checked_heads
from mst_fast.parser.conll.word import Word
from mst_fast.parser.sentences.serialization import Token, serialize_sentence


@dataclass(frozen=True)
class Sentence:
    """One sentence's CoNLL lines, comments included, and their source location. `str` formats them as in a file.

    >>> sentence = Sentence.from_words([{"form": "Dogs", "head": 2}, {"form": "bark", "head": 0}])
    >>> sentence.heads, sentence.words[1].form
    ([-1, 2, 0], 'bark')
    """

    lines: str
    source: str = field(default="<sentences>", compare=False)
    line: int = field(default=1, compare=False)
    inherited_layout: Layout = field(default=STANDARD, compare=False, repr=False)  # declared earlier in its file

    @classmethod
    def from_words(cls, words: Iterable[Token]) -> Self:
        """Make a sentence from its words, which are numbered in their order, or from a `conllu.TokenList`.

        A word is a `Word`, just a form, or a mapping from some of "id", "form", "lemma", "upos", "xpos", "feats",
        "head", "deprel", "deps" and "misc" to values. A value is text or a number; a mapping, written as `A=b|C=d`; a
        list, joined with `|`; or None, written as `_`. The items of "deps" may be `(deprel, head)` pairs. A tab or a
        line break in a value raises ValueError.

        An entry whose "id" is a range (`"2-3"`, `(2, "-", 3)`) or an empty node (`"8.1"`, `(8, ".", 1)`) keeps its
        line and is not a word. The `metadata` of a `TokenList` becomes comments.

        >>> Sentence.from_words(["Dogs", {"form": "bark", "feats": {"Tense": "Pres"}}]).words[1].feats
        'Tense=Pres'
        >>> [word.form for word in Sentence.from_words([{"id": "1-2", "form": "don't"}, "do", "n't"])]
        ['do', "n't"]
        """
        return cls(serialize_sentence(words))

    @property
    def layout(self) -> Layout:
        return find_declared_layout(self.lines) or self.inherited_layout

    @cached_property
    def words(self) -> tuple[Word, ...]:
        """The words, without multiword ranges and empty nodes."""
        rows = [[value.strip(" ") or "_" for value in line.split("\t")] for line in self.lines.split("\n")]
        if (layout := self.layout) is not STANDARD:
            rows = list(_reorder_columns(rows if self.lines.endswith("\n") else [*rows, []], layout))
        return tuple(
            Word(int(row[0]), *row[1:6], int(row[6]) if row[6].isdecimal() and len(row[6]) < 10 else None, *row[7:])  # type: ignore[call-arg,arg-type]
            for row in rows
            if row[0].isdecimal()
        )

    @property
    def heads(self) -> list[int]:
        """The heads as `mst_fast.decode` returns them, with -1 for the root, and also for a word with no head."""
        return [-1, *(-1 if word.head is None else word.head for word in self.words)]

    def checked_heads(self) -> list[int]:
        """Return `heads`, but raise TreebankError for a head that is not a number or is out of range."""
        block = Block(self.lines.encode(errors="replace"), self.source, self.line, self.layout)
        return [-1, *checked_heads(block, allow_cycles=True).tolist()]

    def comment(self, key: str) -> str | None:
        """Return the value of the comment `# key = value`, or None if there is none."""
        for line in self.lines.split("\n"):
            name, equals, value = line[1:].partition("=")
            if line.startswith("#") and equals and name.strip() == key:
                return value.strip()
        return None

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[Word]:
        return iter(self.words)

    def __str__(self) -> str:
        return self.lines.rstrip("\n") + "\n\n"

    def _repr_svg_(self) -> str:
        from mst_fast.parser.drawing import svg  # imported lazily to reduce start-up time

        return svg([self])


def _reorder_columns(rows: list[list[str]], layout: Layout) -> Iterator[list[str]]:
    """Yield the non-comment rows, converted from `layout` to the ten standard columns."""
    column_count = len(layout.names)
    tokens = (row for row in rows[:-1] if len(row) >= column_count and not row[0].startswith("# "))
    for word_id, row in enumerate(tokens, 1):
        values = ["_" if index < 0 else row[index] for index in layout.places]
        yield values if layout.places[0] >= 0 else [str(word_id), *values[1:]]
