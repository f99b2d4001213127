"""Open a path or a stream for writing. A file is replaced only when the new contents are complete."""

import errno
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from mst_fast.parser.io import compression
from mst_fast.parser.io.paths import File, Path, get_display_name, is_path, set_error_filename

_DESCRIPTOR_PATH = re.compile(r"(/dev|/proc/\d+)(?:/task/\d+)?/fd/(\d+)")
_MAX_LINKS = 40


@contextmanager
def open_output(file: File) -> Iterator[Any]:
    """Open `file` as a binary stream, compressed according to its suffix. `-` is stdout."""
    if not is_path(file):
        yield _TextStreamAdapter(file) if hasattr(file, "encoding") else file
    elif codec := compression.detect_from_path(file):
        with _open_binary_output(file) as stream, codec.open_writer(stream) as compressed:
            yield compressed
    else:
        with _open_binary_output(file) as stream:
            yield stream


def require_writable(path: Path) -> None:
    """Raise now any error that `open_output(path)` would raise later, after a long computation."""
    compression.detect_from_path(path)
    if not _is_written_in_place(path):
        with suppress(_DryRunAbort), _open_replacement(path):
            raise _DryRunAbort


def is_same_file(source: File, output: File) -> bool:
    """Return whether `source` and `output` are the same regular file, through any name, link or redirection."""
    try:
        source_status, output_status = _stat_file(source, sys.stdin), _stat_file(output, sys.stdout)
    except OSError, ValueError, AttributeError:  # one does not exist, or is only in memory
        return False
    return stat.S_ISREG(source_status.st_mode) and os.path.samestat(source_status, output_status)


def reject_input_overwrite(source: Path, output: Path, output_description: str) -> None:
    if is_same_file(source, output):
        raise ValueError(f"{get_display_name(source)}: {output_description} would overwrite this input file")


def is_output_appended_to_input(source: File, output: File) -> bool:
    """Return whether data written to `output` would be read back from `source`."""
    return is_same_file(source, output) and (not is_path(output) or _is_written_in_place(output))


def _stat_file(file: Any, standard_stream: IO[str]) -> os.stat_result:
    file = standard_stream if file == "-" else file
    return os.stat(file if is_path(file) else file.fileno())


class _DryRunAbort(Exception):  # raised inside `_open_replacement` to discard the temporary file
    pass


class _TextStreamAdapter:
    """An adapter that writes UTF-8 bytes to a text stream."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.flush = stream.flush

    def write(self, data: bytes) -> None:
        self.stream.write(data.decode())


def _match_descriptor_path(path: Path) -> re.Match[str] | None:
    """Return the match of the `/dev/fd/N` or `/proc/PID/fd/N` path to which `path` resolves, or None.

    Symbolic links are resolved one at a time, since the last would lead past the descriptor to its file.
    """
    current_path = os.fspath(path) if os.path.isabs(path) else os.path.join(os.getcwd(), path)
    for _ in range(_MAX_LINKS):
        directory = os.path.realpath(os.path.dirname(current_path))
        if match := _DESCRIPTOR_PATH.fullmatch(os.path.join(directory, os.path.basename(current_path))):
            return match
        if not os.path.islink(current_path):
            break
        current_path = os.path.join(directory, os.readlink(current_path))
    return None


def _is_written_in_place(path: Path) -> bool:
    """Return whether `path` is a device, a pipe or an open descriptor."""
    if path == "-" or _match_descriptor_path(path):
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


@contextmanager
def _open_binary_output(path: Path) -> Iterator[IO[bytes]]:
    if path == "-":
        yield sys.stdout.buffer
        return
    if not _is_written_in_place(path):
        with _open_replacement(path) as stream:
            yield stream
        return
    match = _match_descriptor_path(path)
    # Reopening this process's descriptor would create a second file offset, and the writes would overwrite each other.
    is_own_descriptor = match is not None and match[1] in ("/dev", os.path.realpath("/proc/self"))
    if is_own_descriptor and sys.stdout:
        sys.stdout.flush()
    with (
        set_error_filename(os.fspath(path)),
        open(int(match[2]), "wb", closefd=False) if match and is_own_descriptor else open(path, "ab") as stream,
    ):
        yield stream


@contextmanager
def _open_replacement(path: Path) -> Iterator[IO[bytes]]:
    """Open a temporary file in the directory of `path`, which replaces `path` only if the block raises no exception."""
    if os.fspath(path).endswith(os.sep):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), path)
    target = os.path.realpath(path)
    exists = os.path.exists(target)
    temporary = os.path.join(os.path.dirname(target), f".{os.path.basename(target)[:40]}.{os.urandom(4).hex()}.part")
    permissions = 0o600 if exists else 0o666  # private until the old file's permissions are copied
    try:
        with set_error_filename(os.fspath(path), temporary):
            if exists:
                open(target, "ab").close()  # raises for a read-only file, which must not be replaced
            with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, permissions)) as stream:
                can_rename = not exists or _copy_metadata(target, temporary)
                yield stream
                _flush_to_disk(stream)
            if can_rename:
                os.replace(temporary, target)
            else:
                _overwrite_in_place(temporary, target)
    finally:
        with suppress(OSError):
            os.unlink(temporary)


def _copy_metadata(old: str, new: str) -> bool:
    """Copy the owner, permissions and access control lists of `old` to `new`, and return whether that was permitted."""
    status = os.stat(old)
    if hasattr(os, "chown"):
        try:
            os.chown(new, status.st_uid, status.st_gid)
        except OSError:
            return False
    shutil.copystat(old, new)
    os.utime(new)
    return True


def _overwrite_in_place(source_path: str, target: str) -> None:
    """Copy `source_path` into the existing `target`. Another user's file keeps its owner only if it keeps its inode."""
    size = os.path.getsize(source_path)
    with open(source_path, "rb") as source, open(target, "r+b") as stream:
        old_size = os.path.getsize(target)
        if size > old_size and hasattr(os, "posix_fallocate"):
            try:
                os.posix_fallocate(stream.fileno(), 0, size)  # a full disk must fail before data is overwritten
            except OSError:
                stream.truncate(old_size)
                raise
        shutil.copyfileobj(source, stream)
        stream.truncate()
        _flush_to_disk(stream)


def _flush_to_disk(stream: IO[bytes]) -> None:
    stream.flush()
    os.fsync(stream.fileno())
