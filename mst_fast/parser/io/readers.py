"""Open a path or a stream for reading, compressed or not."""

import errno
import io
import os
import re
import reprlib
import select
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from mst_fast._errors import TreebankError
from mst_fast.parser.io import compression
from mst_fast.parser.io.paths import File, get_display_name, is_path, set_error_filename
from mst_fast.parser.io.signatures import BINARY_FORMATS, identify_format

_NON_TEXT_FORMATS = BINARY_FORMATS | {
    signature: f"{codec.name} data that was compressed again" for signature, codec in compression.BY_SIGNATURE.items()
}
_TYPICAL_PATH = re.compile(r"\S*(/\S*|\.\w+)|.*\.(conll\w*|txt)(\.\w+)?", re.ASCII)
_BAD_PATH_ERRORS = (errno.ENOENT, errno.ENAMETOOLONG, errno.EINVAL)  # Windows gives EINVAL for characters such as `?`
_MAX_DISPLAYED_LENGTH = 255
_TEXT_AS_PATH_HINT = (
    "this string is read as a path; if it is the text itself, pipe it to the command's stdin, "
    "or in Python use Parser.parse_text(text) or io.StringIO(text)"
)


class DamagedDataError(ValueError):
    """Compressed data is truncated or corrupt. The caller adds the location."""


class ReadProgress:
    """The read position and readiness of one input."""

    def __init__(self) -> None:
        self.descriptor: int | None = None  # while a file or a pipe is being read
        self.size: int | None = None  # in bytes, for a regular file

    def attach(self, stream: Any) -> None:
        with suppress(OSError, AttributeError):  # a stream in memory
            self.descriptor = stream.fileno()
            status = os.fstat(stream.fileno())
            self.size = status.st_size if stat.S_ISREG(status.st_mode) else None

    def detach(self) -> None:
        self.descriptor = None

    def get_bytes_read(self) -> int:
        """Return the read offset in a regular file, or its size once it is detached."""
        return (self.size or 0) if self.descriptor is None else os.lseek(self.descriptor, 0, os.SEEK_CUR)

    def may_block(self) -> bool:
        """Return whether the input is a pipe or similar with no data ready."""
        if self.descriptor is None or self.size is not None:
            return False
        try:
            return not select.select([self.descriptor], [], [], 0)[0]
        except OSError, ValueError:  # `select` does not support this descriptor
            return False


@contextmanager
def reading(file: File, read_progress: ReadProgress | None = None) -> Iterator[Any]:
    """Open `file` as a stream of decompressed bytes. A text stream is yielded unchanged, and `-` is stdin."""
    with set_error_filename(get_display_name(file)), ExitStack() as stack:
        stream: Any = file
        if is_path(file):
            stream = sys.stdin.buffer if file == "-" else stack.enter_context(open(file, "rb"))
        if read_progress:
            read_progress.attach(stream)
            stack.callback(read_progress.detach)
        codec, stream = identify_format(stream, compression.BY_SIGNATURE)
        try:
            yield stack.enter_context(codec.open_reader(stream)) if codec else stream
        except compression.DECOMPRESSION_ERRORS as error:
            if getattr(error, "errno", None) or isinstance(error, io.UnsupportedOperation):
                raise
            raise DamagedDataError(f"the {codec.name + ' ' if codec else ''}data is cut or damaged: {error}") from None


@contextmanager
def open_text_input(file: File, read_progress: ReadProgress | None = None) -> Iterator[Any]:
    """Open CoNLL or raw text, decompressing it, and reject input that is recognizably something else."""
    with _add_text_as_path_hint(file), reading(file, read_progress) as stream:
        binary_format, stream = identify_format(stream, _NON_TEXT_FORMATS)
        if binary_format:
            raise TreebankError(
                get_display_name(file), None, f"this is {binary_format}, but CoNLL or raw text is expected here"
            )
        yield stream


@contextmanager
def _add_text_as_path_hint(file: File) -> Iterator[None]:
    """Add a hint to the error for a string that names no file and does not look like a path."""
    try:
        yield
    except OSError as error:
        if not isinstance(file, str) or error.errno not in _BAD_PATH_ERRORS or error.filename != file:
            raise
        is_short_line = file.isprintable() and 0 < len(file) <= _MAX_DISPLAYED_LENGTH
        if is_short_line and _TYPICAL_PATH.fullmatch(file):
            raise
        displayed_path = file if is_short_line else reprlib.repr(file)
        message = f"{os.strerror(errno.ENOENT)} ({_TEXT_AS_PATH_HINT})"
        raise FileNotFoundError(errno.ENOENT, message, displayed_path) from None
