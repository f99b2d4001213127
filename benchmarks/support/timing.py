"""Interleaved timing, and Markdown tables of the results."""

import gc
import os
import platform
import re
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

Run = Callable[[], object]
_CORES = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set()


@dataclass
class ExternalRun:
    """A run in another process, which measures its own time so that communication is not counted."""

    run: Run
    measure_seconds: Callable[[int], float]  # Maps a repeat count to the mean seconds per call.

    def __call__(self) -> object:
        return self.run()


def interleaved(runs: dict[str, Run], rounds: int = 7, slice_seconds: float = 0.02) -> dict[str, float]:
    """Return the median seconds per call of each run. The runs alternate, so that noise affects them equally.

    Each sample repeats its run for about `slice_seconds`. A run that takes 0.3 s or more gets at most three rounds.
    """
    times: dict[str, list[float]] = {name: [] for name in runs}
    warmup_seconds = {name: measure_mean_seconds(run, 1) for name, run in runs.items()}
    for round_index in range(rounds):
        for name, run in runs.items():
            if round_index < 3 or warmup_seconds[name] < 0.3:
                times[name].append(
                    measure_mean_seconds(
                        run, max(1, round(slice_seconds / (times[name] or [warmup_seconds[name]])[-1]))
                    )
                )
    return {name: statistics.median(samples) for name, samples in times.items()}


def measure_mean_seconds(run: Run, repeat_count: int = 1) -> float:
    """Return the mean wall-clock seconds of `repeat_count` calls, with garbage collection disabled."""
    if isinstance(run, ExternalRun):
        return run.measure_seconds(repeat_count)
    gc.disable()
    start = time.perf_counter()
    for _ in range(repeat_count):
        run()
    elapsed = time.perf_counter() - start
    gc.enable()
    return elapsed / repeat_count


def use_one_core(enabled: bool = True) -> None:
    """Pin this process to one core, or restore its original affinity if `enabled` is false.

    The core is always the same, since the cores of a shared machine differ in speed.
    """
    if _CORES:
        os.sched_setaffinity(0, {max(_CORES)} if enabled else _CORES)


def describe_machine() -> str:
    """Return the processor, the instruction set in use and the Python version."""
    import mst_fast  # The external interpreter imports this module, but cannot import mst_fast.

    cpuinfo = Path("/proc/cpuinfo")
    match = re.search(
        r"family\s*: (.*)\n(?:.*\n)*?model name\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else ""
    )
    processor = f"{match[2]} (family {match[1]})" if match else platform.processor() or platform.machine()
    return f"{processor}, {mst_fast.instruction_set}, Python {platform.python_version()}"


def format_number(value: float | None) -> str:
    """Format `value` with three significant digits, or as an integer from 100. None gives an empty string."""
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def format_table_row(cells: Iterable[object]) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def format_table(header: Sequence[str], rows: Iterable[Iterable[object]] = (), text_columns: int = 1) -> str:
    """Return a Markdown table whose first `text_columns` columns are left-aligned and the rest right-aligned."""
    separator = "|" + "---|" * text_columns + "--:|" * (len(header) - text_columns)
    return "\n".join([format_table_row(header), separator, *map(format_table_row, rows)])


class Report:
    """Prints a Markdown row for each comparison as it is measured."""

    def __init__(self, unit: str = "microseconds a sentence") -> None:
        print(f"{describe_machine()}; {unit}\n")
        print(format_table(["work", "input", "against", "ours", "theirs", "ratio", "target"], text_columns=3))

    def compare(
        self,
        workload: str,
        input_name: str,
        item_count: int,
        measured_run: Run,
        baselines: dict[str, tuple[Run | None, float | None]],
    ) -> None:
        """Time `measured_run` against each baseline, and print the microseconds per call divided by `item_count`.

        `baselines` maps a name to a run (None if not installed) and a target: the minimum ratio of its time to that of
        `measured_run`, or None.
        """
        runs = {name: run for name, (run, _) in baselines.items() if run is not None}
        times = interleaved({"": measured_run, **runs})
        for name in runs:
            ratio, target = times[name] / times[""], baselines[name][1]
            target_text = "" if target is None else f"{target:g}×" + " **missed**" * (ratio < target)
            measured_time, baseline_time = (format_number(times[key] / item_count * 1e6) for key in ("", name))
            print(
                format_table_row(
                    [workload, input_name, name, measured_time, baseline_time, f"{format_number(ratio)}×", target_text]
                ),
                flush=True,
            )
