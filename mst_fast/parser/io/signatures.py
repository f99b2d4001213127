"""Identify a file's format by its first bytes, however few of them each read returns."""

import io
from collections.abc import Buffer, Mapping
from typing import Any

MODEL_MAGIC = b"MSTFAST\n"
_MAX_READ_SIZE = 1 << 18  # bytes, so that the intermediate copy stays in the cache

# Each signature is long enough that no ordinary text starts with it.
BINARY_FORMATS = {
    **{MODEL_MAGIC + version.to_bytes(4, "little"): "an mst-fast model" for version in range(1, 32)},
    b"PK\x03\x04": "a zip archive or an office document",
    b"7z\xbc\xaf\x27\x1c": "a 7z archive",
    b"Rar!\x1a\x07": "a RAR archive",
    b"\x04\x22\x4d\x18": "LZ4-compressed data",
    b"LZIP\x01": "lzip-compressed data",
    b"\x1f\x9d": "LZW-compressed (.Z) data",
    b"PAR1\x15": "a Parquet file",
    b"\x89PNG": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
    **{
        b"%PDF-" + version + line_end: "a PDF document"
        for version in (b"1.0", b"1.1", b"1.2", b"1.3", b"1.4", b"1.5", b"1.6", b"1.7", b"2.0")
        for line_end in (b"\n", b"\r")
    },
}


class _PrefixedStream(io.RawIOBase):
    """A stream of `prefix` and then the rest of `source`, which stays open when this stream is closed."""

    def __init__(self, prefix: bytes, source: Any) -> None:
        self.prefix = prefix
        self.source = source

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer)[:_MAX_READ_SIZE]
        data = self.prefix[: len(view)] or read_available(self.source, len(view))
        self.prefix = self.prefix[len(view) :]
        view[: len(data)] = data
        return len(data)


def read_available(stream: Any, max_size: int) -> Any:
    """Read up to `max_size` bytes or characters, blocking only until the first ones arrive."""
    return getattr(stream, "read1", stream.read)(max_size)


def identify_format[Format](stream: Any, formats: Mapping[bytes, Format]) -> tuple[Format | None, Any]:
    """Return the format whose signature starts `stream`, or None, and a stream that still has all the data.

    Reading stops as soon as no signature can match, so interactive input is not delayed. A text stream has no format.
    """
    if isinstance(stream.read(0), str):
        return None, stream
    prefix = b""
    candidates = list(formats)
    while candidates and prefix not in formats:
        data = read_available(stream, min(map(len, candidates)) - len(prefix))
        if not data:
            break
        prefix += data
        candidates = [signature for signature in candidates if signature.startswith(prefix)]
    return formats.get(prefix), io.BufferedReader(_PrefixedStream(prefix, stream))
