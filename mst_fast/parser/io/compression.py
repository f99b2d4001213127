"""Compression formats. The format of an input is detected from its signature, and that of an output from its suffix."""

import bz2
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable
from compression import zstd
from typing import IO, Any, NamedTuple

from mst_fast.parser.io.paths import Path


class Compression(NamedTuple):
    name: str
    signatures: tuple[bytes, ...]  # the data starts with one of these
    suffixes: tuple[str, ...]
    open_reader: Callable[[IO[bytes]], Any]
    open_writer: Callable[[IO[bytes]], Any]  # at a compression level as fast as the parser


class _MultiStreamReader(io.RawIOBase):
    """A reader of concatenated compressed streams. `lzma.open` and `bz2.open` stop silently at a corrupt one."""

    def __init__(self, make_decompressor: Callable[[], Any], source: Any) -> None:
        self.make_decompressor = make_decompressor
        self.source = source
        self.decompressor = make_decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            compressed = b""
            if self.decompressor.eof:
                compressed = self.decompressor.unused_data
                while not (compressed := compressed.lstrip(b"\0")):  # padding between streams
                    if not (compressed := self.source.read1()):
                        return 0
                self.decompressor = self.make_decompressor()
            elif self.decompressor.needs_input and not (compressed := self.source.read1()):
                raise EOFError("it ends too soon")
            if data := self.decompressor.decompress(compressed, len(buffer)):
                buffer[: len(data)] = data
                return len(data)


def _make_reader_factory(make_decompressor: Callable[[], Any]) -> Callable[[IO[bytes]], Any]:
    return lambda source: io.BufferedReader(_MultiStreamReader(make_decompressor, source))


def _open_xz_writer(destination: IO[bytes]) -> Any:
    return lzma.open(destination, "wb", preset=1)


def _open_gzip_writer(destination: IO[bytes]) -> Any:
    return gzip.GzipFile("", "wb", 4, destination, mtime=0)


def _open_bzip2_writer(destination: IO[bytes]) -> Any:
    return bz2.BZ2File(destination, "wb")


def _make_zstd_decompressor() -> zstd.ZstdDecompressor:
    """Make a decompressor for any window size: large corpora are often compressed with `zstd --long=31`."""
    parameter = zstd.DecompressionParameter.window_log_max
    return zstd.ZstdDecompressor(options={parameter: parameter.bounds()[1]})


def _open_zstd_writer(destination: IO[bytes]) -> Any:
    stream = zstd.ZstdFile(destination, "wb", options={zstd.CompressionParameter.checksum_flag: True})
    stream.write(b"")  # Starts a frame. A file without one is not valid Zstandard data.
    return stream


# "BZh" and the block size could start a text, so the magic number of the first block or of the end must follow.
_BZIP2_SIGNATURES = tuple(b"BZh%d%s" % (size, magic) for size in range(1, 10) for magic in (b"1AY&SY", b"\x17rE8P\x90"))
# A data frame, or one of the 16 types of skippable frame, with which `pzstd` starts its output.
_ZSTD_SIGNATURES = (b"\x28\xb5\x2f\xfd", *(b"%c\x2a\x4d\x18" % first_byte for first_byte in range(0x50, 0x60)))

COMPRESSIONS = (
    Compression("gzip", (b"\x1f\x8b",), (".gz", ".gzip", ".svgz"), gzip.open, _open_gzip_writer),
    Compression("xz", (b"\xfd7z",), (".xz",), _make_reader_factory(lzma.LZMADecompressor), _open_xz_writer),
    Compression(
        "bzip2", _BZIP2_SIGNATURES, (".bz2", ".bzip2"), _make_reader_factory(bz2.BZ2Decompressor), _open_bzip2_writer
    ),
    Compression(
        "Zstandard",
        _ZSTD_SIGNATURES,
        (".zst", ".zstd"),
        _make_reader_factory(_make_zstd_decompressor),
        _open_zstd_writer,
    ),
)
BY_SIGNATURE = {signature: codec for codec in COMPRESSIONS for signature in codec.signatures}
PRIMARY_SUFFIXES = ", ".join(codec.suffixes[0] for codec in COMPRESSIONS)
# An OSError indicates corrupt data only if it has no errno.
DECOMPRESSION_ERRORS = (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError)
_UNSUPPORTED_SUFFIX = re.compile(r"\.(7z|bgz|br|bz|lz|lz4|lzma|lzo|rar|sz|tar(\.\w+)?|tbz2?|tgz|txz|tzst|z|zip)$")


def detect_from_path(path: Path) -> Compression | None:
    """Return the compression format for the suffix of `path`, or None. Raise ValueError for an unsupported format."""
    name = os.fspath(path).lower()
    if _UNSUPPORTED_SUFFIX.search(name):
        raise ValueError(f"{os.fspath(path)}: this format cannot be written; end the name in one of {PRIMARY_SUFFIXES}")
    return next((codec for codec in COMPRESSIONS if name.endswith(codec.suffixes)), None)
