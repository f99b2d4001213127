"""A file's column layout: the standard columns, or those that a CoNLL-U Plus `# global.columns` line declares."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from mst_fast._kernels.conll.scanner import MAX_COLUMNS
from mst_fast.parser.conll.word import COLUMNS

_KEYWORD_TEXT = "global.columns"
KEYWORD = _KEYWORD_TEXT.encode()
DECLARATION = re.compile(rb"^#[ \t]*global\.columns[ \t]*=(.*)$", re.MULTILINE)
_LEGACY_NAMES = {"cpostag": "upos", "upostag": "upos", "postag": "xpos", "xpostag": "xpos"}


def _normalize_column_name(name: str) -> str:
    return _LEGACY_NAMES.get(name.lower(), name.lower())


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...]
    is_declared: bool = True

    @classmethod
    def from_declaration(cls, declaration: re.Match[bytes]) -> Layout:
        names = tuple(declaration[1].decode().split())
        if not 0 < len(names) <= MAX_COLUMNS:
            raise ValueError(f"`# global.columns` must name 1 to {MAX_COLUMNS} columns")
        normalized_names = list(map(_normalize_column_name, names))
        for name in (name for name in COLUMNS if normalized_names.count(name) > 1):
            raise ValueError(f"`# global.columns` names {name.upper()} twice")
        return cls(names)

    @cached_property
    def places(self) -> list[int]:
        """Return the index of each standard column in a line, or -1 if it is absent."""
        normalized_names = list(map(_normalize_column_name, self.names))
        return [normalized_names.index(column) if column in normalized_names else -1 for column in COLUMNS]

    @property
    def declaration(self) -> str:
        return f"# global.columns = {' '.join(self.names)}"

    def add_missing_columns(self, columns: Iterable[str]) -> Layout:
        """Return this layout with any of the standard `columns` that it lacks appended."""
        added = [column.upper() for column in columns if self.places[COLUMNS.index(column)] < 0]
        return Layout((*self.names, *added)) if added else self


STANDARD = Layout(tuple(column.upper() for column in COLUMNS), is_declared=False)


def find_declared_layout(text: str) -> Layout | None:
    """Return the layout of the last `# global.columns` line in `text`, or None."""
    if _KEYWORD_TEXT not in text:
        return None
    declarations = list(DECLARATION.finditer(text.encode(errors="replace")))
    return Layout.from_declaration(declarations[-1]) if declarations else None
