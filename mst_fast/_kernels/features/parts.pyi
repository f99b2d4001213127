from typing import NamedTuple

class Kind(NamedTuple):
    name: str
    roles: str
    facts: list[str]
    order: int

KINDS: list[Kind]
