"""Types of file arguments, and their names in error messages."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, TypeIs

type Path = str | os.PathLike[str]
type File = Path | IO[Any]


def is_path(file: object) -> TypeIs[Path]:
    return isinstance(file, str | os.PathLike)


def is_file(source: object) -> TypeIs[File]:
    """Return whether `source` is a path or a stream, as opposed to a collection of sentences or strings."""
    if isinstance(source, bytes | bytearray):
        raise TypeError("got bytes, but expected a path, a stream or a list; wrap the data in io.BytesIO")
    return is_path(source) or hasattr(source, "read")


def get_display_name(file: File) -> str:
    """Return the name of `file` for error messages."""
    if is_path(file):
        return "<stdin>" if file == "-" else os.fspath(file)
    return str(getattr(file, "name", "<input>"))


@contextmanager
def set_error_filename(name: str, temporary_path: str | None = None) -> Iterator[None]:
    """Set the filename of an OSError to `name`, if it has none or has `temporary_path`."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename in (None, temporary_path):
            raise OSError(error.errno, error.strerror, name) from None
        raise
