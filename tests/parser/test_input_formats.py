"""Compressed input from any stream, and the errors for input of the wrong format or type."""

import bz2
import gzip
import io
import lzma
import zipfile
from compression import zstd

import pytest

from mst_fast.parser import Parser, TreebankError, evaluate, read, show, write
from mst_fast.parser.io.readers import open_text_input

all_codecs = pytest.mark.parametrize("codec", [gzip, lzma, bz2, zstd], ids=lambda codec: codec.__name__)


class ShortReadStream(io.RawIOBase):
    """A pipe whose writer sends `chunk_size` bytes at a time."""

    def __init__(self, data, chunk_size):
        self.data = io.BytesIO(data)
        self.chunk_size = chunk_size

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.data.readinto(memoryview(buffer)[: self.chunk_size])


class MinimalStream:
    """A stream with no method but `read`."""

    def __init__(self, data):
        self.read = io.BytesIO(data).read


@all_codecs
@pytest.mark.parametrize("chunk_size", [1, 2, 3, 5, 9])
@pytest.mark.parametrize("wrap", [io.BufferedReader, lambda stream: stream], ids=["buffered", "raw"])
def test_compressed_input_with_short_reads(test_file, codec, chunk_size, wrap):
    stream = wrap(ShortReadStream(codec.compress(test_file.read_bytes()) * 2, chunk_size))
    assert list(read(stream)) == list(read(test_file)) * 2
    assert not stream.closed


@all_codecs
def test_compressed_input_from_a_minimal_stream(test_file, codec):
    assert list(read(MinimalStream(codec.compress(test_file.read_bytes())))) == list(read(test_file))


@all_codecs
def test_empty_compressed_input_has_no_sentences(codec):
    assert list(read(ShortReadStream(codec.compress(b""), 1))) == []


@pytest.mark.parametrize(
    "text", ["(", "(µ) is small", "P*M", "PK", "BZh91AY", "MSTFAST\n", "%PDF-1.4 is old", "\ufeffa"]
)
def test_text_with_a_binary_signature_prefix_is_read_as_text(parser, text):
    (sentence,) = parser.parse(ShortReadStream(text.encode(), 1), input="words")
    assert [word.form for word in sentence] == text.removeprefix("\ufeff").split()


def test_format_detection_does_not_wait_for_more_than_the_first_line():
    stream = ShortReadStream(b"B\nmore text, which has not been typed yet", 1)
    with open_text_input(stream):
        assert stream.data.tell() <= len(b"B\n")


def test_zstandard_with_skippable_frames_and_a_large_window(test_file):
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    frame = compressor.compress(test_file.read_bytes()) + compressor.flush()
    skippable_frame = b"\x50\x2a\x4d\x18\x04\0\0\0size"
    assert list(read(io.BytesIO((skippable_frame + frame) * 2))) == list(read(test_file)) * 2


def test_empty_zstandard_output_is_a_frame(tmp_path):
    write([], tmp_path / "empty.zst")
    assert zstd.decompress((tmp_path / "empty.zst").read_bytes()) == b""


@pytest.mark.parametrize("name", ["my.model", "my.model.zst"])
def test_model_passed_as_input_is_identified_in_the_error(parser, test_file, tmp_path, name):
    parser.save(path := tmp_path / name)
    for call in [
        lambda: show(path),
        lambda: evaluate(test_file, path),
        lambda: Parser.train(path),
        lambda: parser.parse(path),
        lambda: parser.parse(path, input="text"),
        lambda: parser.parse(ShortReadStream(path.read_bytes(), 3)),
    ]:
        with pytest.raises(TreebankError, match="this is an mst-fast model, but CoNLL or raw text is expected"):
            call()


def test_other_binary_formats_are_identified(test_file):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as zip_file:
        zip_file.write(test_file, "test.conllu")
    for data, message in [
        (archive.getvalue(), "a zip archive"),
        (b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n", "a PDF document"),
        (gzip.compress(bz2.compress(test_file.read_bytes())), "bzip2 data that was compressed again"),
    ]:
        with pytest.raises(TreebankError, match=f"this is {message}"):
            list(read(io.BytesIO(data)))


@pytest.mark.parametrize(
    "text",
    ["Dogs bark.", "Dogs", "", "狗叫。", "Cats and/or dogs", "Dogs bark. " * 999, "1\tDogs\t_\n2\tbark\t_\n"],
    ids=lambda text: ascii(text[:12]),
)
@pytest.mark.parametrize("input_kind", ["text", "conll"])
def test_text_passed_as_a_path_suggests_parse_text(parser, text, input_kind):
    with pytest.raises(FileNotFoundError, match=r"read as a path.*parse_text") as error:
        parser.parse(text, input=input_kind)
    assert len(str(error.value)) < 300
    assert error.value.filename.isprintable()


@pytest.mark.parametrize("path", ["absent.conllu", "data/absent", "my story.txt"])
def test_missing_file_raises_standard_file_not_found_error(parser, path):
    with pytest.raises(FileNotFoundError) as error:
        parser.parse(path, input="text")
    assert (error.value.strerror, error.value.filename) == ("No such file or directory", path)


def test_type_errors_suggest_the_correct_usage(parser, test_file):
    for text, input_kind, message in [
        (b"Dogs bark.", "text", "io.BytesIO"),
        (test_file.read_bytes(), "conll", "io.BytesIO"),
        (["Dogs bark."], "conll", "input='text'"),
        (next(read(test_file)), "conll", r"\[sentence\]"),
        ([test_file], "conll", "a file outside any list"),
    ]:
        with pytest.raises(TypeError, match=message):
            parser.parse(text, input=input_kind)
