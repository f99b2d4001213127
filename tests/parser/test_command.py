"""The `mst-fast` command, run as a subprocess."""

import gzip
import json
import os
import select
import signal
import subprocess
import sys
import time
from functools import partial
from xml.etree import ElementTree

import pytest

requires_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def start_command(*arguments, **options):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-m", "mst_fast", *map(str, arguments)], **pipes, **options)


def assert_one_line_error(result, text):
    assert result.returncode == 1
    assert result.stderr.decode().count("\n") == 1
    assert text in result.stderr.decode()


def test_train_parse_eval_and_show_run_end_to_end(command, train_file, test_file, tmp_path):
    trained = command("train", train_file, test_file, "-o", tmp_path / "m", "--dev", test_file, "--epochs", 3)
    assert [line.split(": dev ")[0] for line in trained.stderr.decode().splitlines()] == [
        *(f"epoch {n}" for n in (1, 2, 3)),
        *("tokenizer", "tagger", "lemmatizer", "parser on predicted tags", "parser on raw text"),
    ]
    parsed = command("parse", tmp_path / "m", input=gzip.compress(test_file.read_bytes())).stdout
    assert json.loads(command("eval", test_file, "-", "--json", input=parsed).stdout)["las"] > 90
    assert b"without punctuation" in command("eval", test_file, test_file).stdout
    assert b"nsubj" in command("show", test_file, "--sentence", 2).stdout
    command("show", test_file, "-o", tmp_path / "trees.svg")
    assert "museum" in "".join(ElementTree.parse(tmp_path / "trees.svg").getroot().itertext())


@requires_linux
def test_in_place_parse_through_a_symlink_preserves_file_mode(command, model_file, test_file, tmp_path):
    (tmp_path / "text").write_bytes(test_file.read_bytes() * 200)
    (tmp_path / "text").chmod(0o600)
    (tmp_path / "link").symlink_to("text")
    command("parse", model_file, tmp_path / "text", "-o", tmp_path / "link")
    assert (tmp_path / "text").read_bytes() == command("parse", model_file, test_file).stdout * 200
    assert (tmp_path / "text").stat().st_mode & 0o777 == 0o600


def test_errors_print_one_line_and_create_no_files(command, model_file, train_file, tmp_path):
    (tmp_path / "mine").write_bytes(train_file.read_bytes())
    assert_one_line_error(command("parse", model_file, input=b"Raw text.\n"), "<stdin>, line 1")
    assert_one_line_error(
        command("parse", model_file, tmp_path / "absent", "-o", tmp_path / "out"), "absent: No such file"
    )
    assert_one_line_error(command("parse", train_file, train_file), "not an mst-fast model")
    assert_one_line_error(command("train", train_file, "-o", tmp_path / "absent" / "m"), "absent")
    assert_one_line_error(command("train", tmp_path / "mine", "-o", tmp_path / "mine"), "would overwrite")
    assert_one_line_error(command("show", tmp_path / "mine", "-o", tmp_path / "mine"), "would overwrite")
    assert_one_line_error(command("show", train_file, "--sentence", 99), "no sentence 99")
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]


@requires_linux
def test_write_failure_is_reported_and_preserves_existing_output(command, model_file, train_file, tmp_path):
    import resource

    (tmp_path / "old").write_text("precious")
    size_limit_options = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))}
    assert_one_line_error(
        command("parse", model_file, train_file, "-o", tmp_path / "old", **size_limit_options), "old: File too large"
    )
    assert_one_line_error(
        command("train", train_file, "-o", tmp_path / "old", **size_limit_options), "old: File too large"
    )
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]
    with open("/dev/full", "wb") as full_device:
        assert_one_line_error(command("parse", model_file, train_file, stdout=full_device), "No space left")


@requires_linux
@pytest.mark.parametrize("workers", [1, 2])
def test_piped_output_is_flushed_and_broken_pipe_exits_silently(model_file, test_file, workers):
    with start_command("parse", model_file, "--workers", workers) as process:
        process.stdin.write(test_file.read_bytes())
        process.stdin.flush()
        assert process.stdout.readline() == b"# sent_id = 31\n"
        process.stdout.close()
        process.stdin.write(test_file.read_bytes())
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@requires_linux
@pytest.mark.parametrize("workers", [1, 2])
def test_piped_sentence_without_feats_is_parsed_before_eof(model_file, workers):
    with start_command("parse", model_file, "--workers", workers) as process:
        for _ in range(5):
            process.stdin.write(b"1\tGo\tgo\tVERB\t_\t_\t_\t_\t_\t_\n\n")
            process.stdin.flush()
            assert select.select([process.stdout], [], [], 60)[0]
            assert os.read(process.stdout.fileno(), 999) == b"1\tGo\tgo\tVERB\t_\t_\t0\troot\t_\t_\n\n"


@requires_linux
def test_invalid_piped_input_fails_before_eof(model_file, test_file):
    with start_command("parse", model_file, "--workers", 2, "--keep-heads") as process:
        for data in (test_file.read_bytes(), test_file.read_bytes().replace(b"\t2\tnsubj", b"\t99\tnsubj")):
            process.stdin.write(data)
            process.stdin.flush()
            assert select.select([process.stdout], [], [], 60)[0]
            process.stdout.read1()
        assert process.wait(60) == 1


@requires_linux
def test_piped_paragraph_is_parsed_before_eof(model_file):
    with start_command("parse", model_file, "--input", "text") as process:
        process.stdin.write(b"John saw Mary.\n\n")
        process.stdin.flush()
        assert select.select([process.stdout], [], [], 60)[0]
        assert b"# text = John saw Mary.\n" in process.stdout.read1()


@requires_linux
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_termination_signal_preserves_existing_output(model_file, test_file, tmp_path, name):
    (tmp_path / "out").write_text("precious")
    restore_default_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # Background jobs ignore SIGINT.
    with start_command("parse", model_file, "-o", tmp_path / "out", preexec_fn=restore_default_sigint) as process:
        process.stdin.write(test_file.read_bytes() * 300)
        process.stdin.flush()  # Blocks until the subprocess has read most of the input.
        time.sleep(0.05)
        process.send_signal(getattr(signal, name))
        assert process.wait() != 0
        assert process.stderr.read() == b""
    assert (tmp_path / "out").read_text() == "precious"
    assert name == "SIGKILL" or os.listdir(tmp_path) == ["out"]


@requires_linux
def test_interleaved_options_and_special_output_paths(command, model_file, train_file, tmp_path):
    (tmp_path / "log").write_bytes(b"keep\n")
    with open(tmp_path / "log", "ab") as log:
        command("parse", model_file, "-o", "/dev/stdout", train_file, stdout=log)
    assert (tmp_path / "log").read_bytes() == b"keep\n" + command("parse", model_file, train_file).stdout
    assert command("train", train_file, "-o", "-").stdout == model_file.read_bytes()
    closed = command("parse", model_file, train_file, "-o", tmp_path / "out", preexec_fn=lambda: os.close(1))
    assert (closed.returncode, closed.stderr) == (0, b"")
    assert_one_line_error(command("parse", model_file, train_file, "-o", f"{tmp_path}/new/"), "Is a directory")
