"""Shared fixtures. Only those that need the parser import it, so that this file also loads on Python 3.12."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

TREEBANK = Path(__file__).parents[1] / "examples" / "treebank"

# Triton reads this when it is first imported. Without an NVIDIA GPU, its kernels are tested in its interpreter.
if not Path("/dev/nvidiactl").exists():
    os.environ.setdefault("TRITON_INTERPRET", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def train_file():
    return TREEBANK / "train.conllu"


@pytest.fixture(scope="session")
def test_file():
    return TREEBANK / "test.conllu"


@pytest.fixture(scope="session")
def parser(train_file):
    from mst_fast.parser import Parser

    return Parser.train(train_file)


@pytest.fixture(scope="session")
def parser_alone(train_file):
    from mst_fast.parser import Parser

    return Parser.train(train_file, parser_only=True)


@pytest.fixture(scope="session")
def model_file(parser, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "tiny.model"
    parser.save(path)
    return path


@pytest.fixture(scope="session")
def command():
    def run(*arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        program = [sys.executable, "-W", "error::DeprecationWarning", "-m", "mst_fast"]
        return subprocess.run([*program, *map(str, arguments)], timeout=120, **options)

    return run
