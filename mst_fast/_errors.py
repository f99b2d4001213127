"""Exception classes. Kernels raise them too, so this module imports nothing from the package."""


class NoTreeError(ValueError):
    """The allowed arcs form no tree of the requested type."""

    __module__ = "mst_fast"


class TooLargeError(ValueError, MemoryError):
    """The input exceeds a documented size limit."""

    __module__ = "mst_fast"


class TreebankError(ValueError):
    """An error in CoNLL text, with the file name and the line number."""

    __module__ = "mst_fast.parser"

    def __init__(self, name: str, line: int | None, cause: str) -> None:
        super().__init__(name, line, cause)
        self.name = name
        self.line = line
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.name}{'' if self.line is None else f', line {self.line}'}: {self.cause}"


class ModelError(ValueError):
    """A model file is truncated, corrupt, of a newer format, or not a model."""

    __module__ = "mst_fast.parser"
