"""Call third-party libraries that have no build for this Python in a separate interpreter.

`scripts/install-external-peers` creates that interpreter, and `MST_FAST_EXTERNAL_PYTHON` selects another. Run as a
module, this file is the server: it reads pickled calls from stdin and writes their results to stdout.
"""

import atexit
import functools
import importlib
import os
import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any

BENCHMARKS = Path(__file__).resolve().parents[1]


def get_interpreter() -> str:
    """Return the absolute path of the external interpreter, which may not exist."""
    default = BENCHMARKS.parent / ".venv-external" / "bin" / "python"
    return os.path.abspath(os.environ.get("MST_FAST_EXTERNAL_PYTHON", default))


@functools.cache
def is_installed(distribution: str) -> bool:
    """Return whether the external interpreter exists and has the PyPI package `distribution`."""
    if not Path(get_interpreter()).exists():
        return False
    program = f"import importlib.metadata; importlib.metadata.version({distribution!r})"
    return subprocess.run([get_interpreter(), "-c", program], capture_output=True).returncode == 0


def call_function(module: str, function: str, *arguments: object) -> Any:
    """Return `module.function(*arguments)` from the external interpreter. This process sleeps during the call."""
    server = _start_server()
    pickle.dump((module, function, arguments), server.stdin)
    server.stdin.flush()
    try:
        return pickle.load(server.stdout)
    except EOFError:
        raise SystemExit(f"{module}.{function} failed in {get_interpreter()}") from None


@functools.cache
def _start_server() -> Any:
    environment = os.environ | {"PYTHONPATH": str(BENCHMARKS)}
    command = [get_interpreter(), "-m", "support.external"]
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
    atexit.register(server.communicate)
    return server


def _serve_calls() -> None:
    results = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Library output must not corrupt the result stream.
    while sys.stdin.buffer.peek(1):
        module, function, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(getattr(importlib.import_module(module), function)(*arguments), results)
        results.flush()


if __name__ == "__main__":
    _serve_calls()
