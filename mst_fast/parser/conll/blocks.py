"""Split CoNLL text into blocks of complete sentences, normalizing line endings, BOMs and trailing tabs."""

import codecs
import re
import unicodedata
from collections.abc import Generator, Iterable, Iterator

from mst_fast._errors import TreebankError
from mst_fast._kernels.conll.scanner import Block, has_trailing_tab
from mst_fast.parser.conll.layout import DECLARATION, KEYWORD, STANDARD, Layout
from mst_fast.parser.io.paths import File
from mst_fast.parser.io.readers import DamagedDataError, ReadProgress, open_text_input
from mst_fast.parser.io.signatures import read_available

BLOCK_BYTES = 1 << 18
MAX_SENTENCE_BYTES = 1 << 24
_UP_TO_LAST_BLANK_LINE = re.compile(rb".*\n[ \t]*\n", re.DOTALL)
_SHORT_COLUMN_COUNT = 8


def read_chunks(file: File, read_progress: ReadProgress | None = None) -> Iterator[bytes]:
    """Yield the bytes of `file` as they become available, with every line ending converted to a newline."""
    with open_text_input(file, read_progress) as stream:
        ends_with_cr = False
        while data := read_available(stream, BLOCK_BYTES):
            data = data.encode(errors="surrogatepass") if isinstance(data, str) else data
            rest = data.removeprefix(b"\n") if ends_with_cr else data
            ends_with_cr = data.endswith(b"\r")
            yield rest.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in rest else rest


def split_into_blocks(chunks: Iterable[bytes], name: str) -> Iterator[Block]:
    """Yield blocks of complete sentences, each as soon as its terminating blank line has been read."""
    pending = b""
    line = 1
    layout = STANDARD
    try:
        for chunk in chunks:
            search_start = max(pending.rfind(b"\n"), 0)
            pending += chunk
            if complete := _UP_TO_LAST_BLANK_LINE.match(pending, search_start):
                line, layout = yield from _scan_blocks(pending[: complete.end()], name, line, layout)
                pending = pending[complete.end() :]
            elif len(pending) > MAX_SENTENCE_BYTES:
                list(_scan_blocks(pending[: pending.rfind(b"\n") + 1], name, line, layout))  # may raise a clearer error
                raise TreebankError(name, line, f"this sentence is over {MAX_SENTENCE_BYTES >> 20} MB, the limit")
    except DamagedDataError as error:
        raise TreebankError(name, line + pending.count(b"\n"), str(error)) from None
    if pending:
        yield from _scan_blocks(pending + b"\n", name, line, layout)


def _scan_blocks(data: bytes, name: str, line: int, layout: Layout) -> Generator[Block, None, tuple[int, Layout]]:
    """Yield one block per layout in `data`. Return the next line's number and the layout in effect there."""
    data = _strip_boms(data, name, line)
    start = search_start = 0
    for declaration in DECLARATION.finditer(data) if KEYWORD in data else ():
        # A declaration applies from the start of its sentence, as in concatenated files.
        if preceding := _UP_TO_LAST_BLANK_LINE.match(data, search_start, declaration.start()):
            block = _make_block(data[start : preceding.end()], name, line, layout)
            yield block
            start = preceding.end()
            line += block.line_count
        search_start = declaration.end()
        try:
            layout = Layout.from_declaration(declaration)
        except ValueError as error:
            raise TreebankError(name, line + data.count(b"\n", start, declaration.start()), str(error)) from None
    block = _make_block(data[start:], name, line, layout)
    yield block
    return line + block.line_count, layout


def make_encoding_error(error: UnicodeDecodeError, name: str, first_line: int) -> TreebankError:
    """Build the error for invalid UTF-8. `first_line` is the line number at which the decoded bytes start."""
    line = first_line + error.object.count(b"\n", 0, error.start)
    return TreebankError(name, line, "not UTF-8 text; save it as UTF-8")


def _strip_boms(data: bytes, name: str, line: int) -> bytes:
    """Validate `data` as UTF-8, and remove byte order marks from the start of its lines."""
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        raise make_encoding_error(error, name, line) from None
    if "\ufeff" not in text:
        return data
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")  # `cat` leaves one per file


def _make_block(data: bytes, name: str, line: int, layout: Layout) -> Block:
    if has_trailing_tab(data):
        data = b"\n".join([_strip_trailing_tabs(text, layout) for text in data.split(b"\n")])
    return Block(data, name, line, layout)


def _strip_trailing_tabs(line: bytes, layout: Layout) -> bytes:
    """Remove only the tabs after the last column, since a column itself may be empty."""
    stripped = line.rstrip(b"\t")
    tab_count = line.count(b"\t")
    expected_tab_count = len(layout.names) - 1
    if line.startswith(b"#") and (layout.places[0] == 0 or b"\t" not in stripped):
        return stripped
    if not layout.is_declared and tab_count == _SHORT_COLUMN_COUNT:
        expected_tab_count = _SHORT_COLUMN_COUNT - 1
    return line[: max(len(stripped), len(line) - max(tab_count - expected_tab_count, 0))]


def composed(block: Block) -> Block:
    """Return `block` in Unicode NFC, so that composed and decomposed spellings of a word are equal."""
    if not block.may_need_nfc():
        return block
    text = block.data.decode()
    normalized = unicodedata.normalize("NFC", text)
    return block if normalized is text else Block(normalized.encode(), block.name, block.first_line, block.layout)
