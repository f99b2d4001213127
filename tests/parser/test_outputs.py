"""Output destinations, compression, and the preservation of existing files."""

import bz2
import gzip
import io
import lzma
import os
import subprocess
import sys
from compression import zstd

import pytest

from mst_fast.parser import ModelError, Parser, TreebankError, read
from mst_fast.parser.io import progress

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
all_codecs = pytest.mark.parametrize(
    ("suffix", "packer"), [("gz", gzip), ("xz", lzma), ("bz2", bz2), ("zst", zstd), ("GZ", gzip)]
)


def run_shell(script, work_directory):
    script = script.replace("mst-fast", f"{sys.executable} -m mst_fast")
    return subprocess.run(["sh", "-c", script], cwd=work_directory, capture_output=True, text=True, timeout=60)


@pytest.fixture
def work_directory(model_file, test_file, tmp_path):
    (tmp_path / "model").write_bytes(model_file.read_bytes())
    (tmp_path / "text").write_bytes(test_file.read_bytes())
    (tmp_path / "link").symlink_to("/dev/stdout")
    (tmp_path / "link-to-link").symlink_to("link")
    return tmp_path


@pytest.mark.parametrize("output", ["/dev/stdout", "link", "link-to-link", "/dev/fd/1", "/proc/self/fd/3 3>&1"])
def test_file_descriptor_output_is_written_at_its_current_offset(parser, work_directory, output):
    run_shell(f"(echo before; mst-fast parse model text -o {output}; echo after) > log", work_directory)
    assert (work_directory / "log").read_text() == "before\n" + "".join(
        map(str, parser.parse(work_directory / "text"))
    ) + "after\n"


@pytest.mark.parametrize(
    "arguments",
    [
        "parse model text >> text",
        "parse model < text >> text",
        "parse model text -o link >> text",
        "parse model text >> model",
        "show text >> text",
        "train - -o text < text",
    ],
)
def test_command_rejects_output_that_aliases_an_input(work_directory, arguments):
    before = [(work_directory / name).read_bytes() for name in ("text", "model")]
    result = run_shell(f"ulimit -f 9000; mst-fast {arguments}", work_directory)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert [(work_directory / name).read_bytes() for name in ("text", "model")] == before


def test_parse_rejects_an_output_stream_that_aliases_the_input(parser, work_directory):
    with open(work_directory / "text", "a") as output, pytest.raises(ValueError, match="also the output"):
        parser.parse(work_directory / "text", output)


@pytest.mark.parametrize("arguments", ["parse model text", "train text --epochs 1", "show text"])
def test_write_error_reports_the_filename(work_directory, arguments):
    assert (
        run_shell(f"mst-fast {arguments} -o /dev/full", work_directory).stderr
        == "mst-fast: /dev/full: No space left on device\n"
    )


@pytest.mark.skipif(sys.platform == "linux" and os.geteuid() != 0, reason="only root can give files away")
def test_a_replaced_file_keeps_its_owner(parser, work_directory):
    os.chown(work_directory / "text", 1234, 5678)
    (work_directory / "text").chmod(0o640)
    parser.parse(work_directory / "text", work_directory / "text")
    status = (work_directory / "text").stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (1234, 5678, 0o640)


@pytest.mark.parametrize("old", ["short", "long" * 9999])
def test_file_is_overwritten_in_place_when_chown_fails(parser, work_directory, old, monkeypatch):
    def raise_permission_error(*arguments):
        raise PermissionError

    monkeypatch.setattr(os, "chown", raise_permission_error)
    (work_directory / "theirs").write_text(old)
    inode = (work_directory / "theirs").stat().st_ino
    with pytest.raises(TreebankError):
        parser.parse(io.StringIO("raw text"), work_directory / "theirs")
    assert (work_directory / "theirs").read_text() == old
    parser.parse(work_directory / "text", work_directory / "theirs")
    assert list(read(work_directory / "theirs")) == parser.parse(work_directory / "text")
    assert (work_directory / "theirs").stat().st_ino == inode
    assert not list(work_directory.glob(".*"))


@all_codecs
def test_compressed_files_are_read_and_written(parser, work_directory, suffix, packer):
    compressed = packer.compress((work_directory / "text").read_bytes())
    parser.parse(io.BytesIO(compressed * 2), work_directory / f"out.{suffix}")
    expected = "".join(map(str, parser.parse(work_directory / "text")))
    assert packer.decompress((work_directory / f"out.{suffix}").read_bytes()).decode() == expected * 2
    corrupted = compressed[:20] + bytes(20) + compressed[40:]
    for damaged in (
        compressed[:-20],
        corrupted,
        compressed + corrupted,
        compressed + compressed[:1] + b"?" + compressed[2:],
    ):
        with pytest.raises(TreebankError, match="data is cut or damaged"):
            parser.parse(io.BytesIO(damaged))


@all_codecs
def test_compressed_models_are_saved_and_loaded(parser, work_directory, suffix, packer):
    path = work_directory / f"model.{suffix}"
    parser.save(path)
    assert packer.decompress(path.read_bytes()) == (work_directory / "model").read_bytes()
    assert Parser.load(path).parse(work_directory / "text") == parser.parse(work_directory / "text")
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ModelError, match=f"model.{suffix}: .*cut or damaged"):
        Parser.load(path)


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ("parse model text", "o.lz4"),
        ("parse model text", "o.tar.gz"),
        ("train text", "o.zip"),
        ("show text", "o.png"),
        ("show text", "o.png.zst"),
        ("show text", "o.PDF"),
    ],
)
def test_unsupported_output_extension_is_rejected(work_directory, arguments, name):
    result = run_shell(f"mst-fast {arguments} -o {name}", work_directory)
    assert result.returncode == 1
    assert result.stderr.startswith(f"mst-fast: {name}: ")
    assert not (work_directory / name).exists()


def test_command_runs_in_a_deleted_working_directory(work_directory):
    assert (
        run_shell(
            f"mkdir gone; cd gone; rmdir ../gone; "
            f"mst-fast parse {work_directory}/model {work_directory}/text -o {work_directory}/out",
            work_directory,
        ).stderr
        == ""
    )
    assert len(list(read(work_directory / "out"))) == 10


def test_progress_is_shown_only_on_a_terminal(parser, work_directory, monkeypatch):
    class FakeTerminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(progress, "DELAY", 0)
    for stream, is_shown in ((FakeTerminal(), True), (io.StringIO(), False)):
        monkeypatch.setattr(sys, "stderr", stream)
        parser.parse(work_directory / "text", work_directory / "out", progress=True)
        assert ("parsing" in stream.getvalue()) == is_shown
