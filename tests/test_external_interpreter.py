"""The benchmarks' calls into the external interpreter, with `sys.executable` as that interpreter."""

import os
import sys

import pytest
from support import external, timing


@pytest.fixture(autouse=True)
def use_this_interpreter(monkeypatch):
    monkeypatch.setenv("MST_FAST_EXTERNAL_PYTHON", sys.executable)
    yield
    external.is_installed.cache_clear()
    external._start_server.cache_clear()


def test_calls_share_one_subprocess_and_tolerate_its_stdout():
    process_id = external.call_function("os", "getpid")
    assert external.call_function("os", "write", 1, b"noise\n") == 6
    assert external.call_function("os", "getpid") == process_id != os.getpid()


def test_a_failed_call_stops_the_benchmark():
    with pytest.raises(SystemExit, match=r"math\.sqrt failed"):
        external.call_function("math", "sqrt", -1)


def test_is_installed_checks_the_package_and_the_interpreter(monkeypatch, tmp_path):
    assert external.is_installed("numpy")
    assert not external.is_installed("mst-fast-missing-package")
    monkeypatch.setenv("MST_FAST_EXTERNAL_PYTHON", str(tmp_path / "python"))
    assert not external.is_installed("pytest")


def test_an_external_run_reports_its_own_time():
    run = timing.ExternalRun(run=list, measure_seconds=lambda repeats: 0.125)
    assert timing.interleaved({"external": run}) == {"external": 0.125}
