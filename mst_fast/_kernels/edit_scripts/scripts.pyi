from collections.abc import Sequence
from enum import IntEnum

MAX_AFFIX_LENGTH: int

class CaseMode(IntEnum):
    LOWER = 0
    TITLE = 1
    PRESERVE = 2
    NOTHING = 3

class Scripts:
    def __init__(self, scripts: Sequence[tuple[int, bool, str, str, str, str]]) -> None: ...
    def apply_to_form(self, index: int, form: str) -> str | None: ...

def lowered(text: str) -> str: ...
