"""Run command-line programs in subprocesses and measure them. Requires POSIX."""

import os
import subprocess
import sys
import time

from support import external

COMMAND = [sys.executable, "-m", "mst_fast"]
UDPIPE_COMMAND = [external.get_interpreter(), external.BENCHMARKS / "support" / "udpipe.py"]


def run_command(*command: object) -> tuple[float, float]:
    """Run `command` and return its wall-clock seconds and peak memory in MB. Exit if it fails."""
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(list(map(str, command))).pid, 0)
    if status:
        raise SystemExit(f"failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
