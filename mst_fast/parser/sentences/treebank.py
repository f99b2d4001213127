"""Read and write treebanks, accepting either a file or in-memory sentences."""

from collections.abc import Iterable, Iterator

from mst_fast._kernels.conll.scanner import Block
from mst_fast.parser.conll import blocks as conll_blocks
from mst_fast.parser.conll.layout import STANDARD, find_declared_layout
from mst_fast.parser.io import paths
from mst_fast.parser.io.paths import File
from mst_fast.parser.io.readers import ReadProgress
from mst_fast.parser.io.writers import open_output
from mst_fast.parser.sentences.sentence import Sentence
from mst_fast.parser.sentences.serialization import Token

type SentenceLike = Sentence | Iterable[Token]
type Source = File | Iterable[SentenceLike]


def read(file: File) -> Iterator[Sentence]:
    """Yield the sentences of a CoNLL-U, CoNLL-U Plus or CoNLL-X file: a path or an open stream, plain or compressed."""
    for block in blocks(file):
        yield from extract_sentences(block)


def write(sentences: Iterable[SentenceLike], file: File) -> None:
    """Write sentences to an open stream or a path, compressed if it ends in `.gz`, `.xz`, `.bz2` or `.zst`."""
    with open_output(file) as stream:
        for data in _serialize_in_chunks(sentences):
            stream.write(data)


def extract_sentences(block: Block) -> list[Sentence]:
    return [Sentence(text, block.name, line, block.layout) for line, text in block.sentences()]


def read_parser_output(data: bytes) -> list[Sentence]:
    """Return the sentences of the parser's own output, which needs no validation."""
    sentences = []
    layout = STANDARD
    for lines in data.decode().split("\n\n")[:-1]:
        layout = find_declared_layout(lines) or layout
        sentences.append(Sentence(lines + "\n", inherited_layout=layout))
    return sentences


def get_display_name(source: Source) -> str:
    """Return the name of `source` for error messages."""
    return paths.get_display_name(source) if paths.is_file(source) else "<sentences>"


def blocks(source: Source, read_progress: ReadProgress | None = None) -> Iterator[Block]:
    """Return an iterator over the blocks of complete sentences in `source`."""
    chunks = conll_blocks.read_chunks(source, read_progress) if paths.is_file(source) else _serialize_in_chunks(source)
    return conll_blocks.split_into_blocks(chunks, get_display_name(source))


def _serialize_in_chunks(sentences: Iterable[SentenceLike]) -> Iterator[bytes]:
    """Yield CoNLL text in chunks, with a `# global.columns` line wherever a sentence would be misread without one."""
    buffer = bytearray()
    layout = STANDARD
    for item in sentences:
        sentence = item if isinstance(item, Sentence) else Sentence.from_words(item)
        if declared_layout := find_declared_layout(sentence.lines):
            layout = declared_layout
        elif sentence.inherited_layout.names != layout.names:
            layout = sentence.inherited_layout
            buffer += f"{layout.declaration}\n".encode()
        buffer += str(sentence).encode()
        if len(buffer) > conll_blocks.BLOCK_BYTES:
            yield bytes(buffer)
            buffer.clear()
    yield bytes(buffer)
