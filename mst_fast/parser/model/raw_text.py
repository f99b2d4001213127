"""Reads raw text, and segments it into blocks of sentences."""

import codecs
import unicodedata
from collections.abc import Iterable, Iterator

from mst_fast._errors import TreebankError
from mst_fast._kernels.conll.scanner import Block
from mst_fast._kernels.tokenizer.segmenter import Segmenter
from mst_fast.parser.conll import blocks
from mst_fast.parser.conll.layout import STANDARD
from mst_fast.parser.io.readers import DamagedDataError
from mst_fast.parser.model.components import Tokenizer

RAW_INPUTS = ("text", "lines", "words")
_NORMALIZATION_CHUNK_LENGTH = 2048  # characters; sorting a longer run of combining marks would take quadratic time
_NON_INITIAL_JAMO = range(0x1160, 0x1200)  # the vowels and final consonants of a Korean syllable


def read_raw_blocks(
    chunks: Iterable[bytes], file_name: str, input_format: str, tokenizer: Tokenizer | None
) -> Iterator[Block]:
    """Segment UTF-8 `chunks` into blocks, yielding each paragraph or line as soon as it is complete.

    `input_format` is one of `RAW_INPUTS`. `tokenizer` may be None for "words".
    """
    if tokenizer is None or input_format == "words":
        segmenter = Segmenter(None, None, None, by_line=True)
    else:
        multiwords = tokenizer.multiwords.settings if tokenizer.multiwords else None
        segmenter = Segmenter(
            tokenizer.tokens.settings, tokenizer.sentences.settings, multiwords, by_line=input_format == "lines"
        )

    def drain_blocks(at_end: bool) -> Iterator[Block]:
        while data := segmenter.take(blocks.BLOCK_BYTES, at_end):
            yield Block(data, file_name, 1, STANDARD)

    for text in _normalize_chunks(_decode_chunks(chunks, file_name)):
        segmenter.buffer.feed(text)
        yield from drain_blocks(False)
    yield from drain_blocks(True)


def _decode_chunks(chunks: Iterable[bytes], file_name: str) -> Iterator[str]:
    """Decode UTF-8 incrementally, and remove byte order marks. Raise TreebankError for invalid data."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    line_number = 1
    at_line_start = True
    try:
        for chunk in chunks:
            text = decoder.decode(chunk)
            if "\0" in text:  # as in UTF-16 without a BOM
                line_number += text.count("\n", 0, text.index("\0"))
                raise TreebankError(file_name, line_number, "not UTF-8 text (it holds NUL bytes); save it as UTF-8")
            line_number += text.count("\n")
            # Files joined with `cat` have a BOM at each join.
            yield (text.removeprefix("\ufeff") if at_line_start else text).replace("\n\ufeff", "\n")
            at_line_start = text.endswith("\n") if text else at_line_start
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        raise blocks.make_encoding_error(error, file_name, line_number) from None
    except DamagedDataError as error:
        raise TreebankError(file_name, line_number, str(error)) from None


def _normalize_chunks(texts: Iterable[str]) -> Iterator[str]:
    """Normalize `texts` to NFC, as CoNLL-U requires. A final letter is buffered, since combining marks may follow."""
    pending = ""
    for text in texts:
        text = pending + text
        start = 0
        normalized_chunks = []
        while len(text) - start > _NORMALIZATION_CHUNK_LENGTH:
            stop = _find_last_base_character(text, start, start + _NORMALIZATION_CHUNK_LENGTH)
            stop = stop if stop > start else start + _NORMALIZATION_CHUNK_LENGTH
            normalized_chunks.append(unicodedata.normalize("NFC", text[start:stop]))
            start = stop
        stop = len(text) if text[-1:].isspace() else _find_last_base_character(text, start, len(text) - 1)
        pending = text[stop:]
        yield "".join([*normalized_chunks, unicodedata.normalize("NFC", text[start:stop])])
    yield unicodedata.normalize("NFC", pending)


def _find_last_base_character(text: str, start: int, index: int) -> int:
    """Return the last position up to `index` whose character cannot combine with the previous one, or else `start`."""
    while index > start and (unicodedata.category(text[index])[0] == "M" or ord(text[index]) in _NON_INITIAL_JAMO):
        index -= 1
    return max(index, start)
