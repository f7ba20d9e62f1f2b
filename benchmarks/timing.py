"""Timing in turns, so that a slow spell of the machine falls on every contender alike."""

import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter

ALL_CORES = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None


@contextmanager
def on_cores(cores: set[int] | None) -> Iterator[None]:
    """Where the system cannot pin a process, this does nothing."""
    if cores is None:
        yield
        return
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def one_core():
    return on_cores(ALL_CORES and {min(ALL_CORES)})


def timed(job: Callable[[], object]) -> tuple[float, object]:
    began = perf_counter()
    result = job()
    return perf_counter() - began, result


def rate(job: Callable[[], int]) -> Callable[[], float]:
    """From a job that returns its count of steps to one that returns its steps a second."""

    def measure() -> float:
        seconds, steps = timed(job)
        return steps / seconds

    return measure


def medians(contenders: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    figures = [{name: measure() for name, measure in contenders.items()} for _ in range(rounds)]
    return {name: statistics.median(each[name] for each in figures) for name in contenders}


# The kernel's count of a child's peak starts at its parent's size, so the child reads its own on the way out.
_REPORT_PEAK = """
import atexit, re, sys
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr))
"""


def process_cost(code: str, **environment: str) -> tuple[float, float, str]:
    """The seconds, the peak megabytes (on Linux) and the output of a new interpreter, run in an empty folder."""
    linux = sys.platform == "linux"
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])} | environment
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", _REPORT_PEAK * linux + code]
        seconds, done = timed(
            lambda: subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return seconds, int(done.stderr.split()[-1]) / 1024 if linux else math.nan, done.stdout


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(f"\n## {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |", flush=True)
