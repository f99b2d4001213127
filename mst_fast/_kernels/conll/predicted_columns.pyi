from collections.abc import Iterable

from mst_fast._kernels.conll.scanner import Block

class Overlay:
    block: Block
    def __init__(
        self,
        block: Block,
        dash_is_empty: Iterable[int],
        fillable: Iterable[int] = (),
        replaced: Iterable[int] = (),
        *,
        is_idempotent: bool = True,
    ) -> None: ...
    def is_predicting(self, column: int) -> bool: ...
    def substitute(self, words: Iterable[int], column: int, value: str) -> None: ...
    def list_unknown_words(self, column: int) -> list[int]: ...
    def column(self, column: int) -> list[str]: ...
