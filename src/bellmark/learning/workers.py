"""Independent jobs on threads, in a way that Ctrl-C or one job's error stops at once."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from time import monotonic
from typing import TypeVar

from bellmark.errors import check_count

T = TypeVar("T")

_MAX_WORKERS = 1024
_TICK_SECONDS = 0.1


class _Stopped(Exception):
    """Unwinds a job that is no longer wanted."""


def worker_count(workers: int | None) -> int:
    """`workers`, or for None the number of cores that this process may use."""
    if workers is not None:
        return check_count("workers", workers, 1, _MAX_WORKERS)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def work_through(
    jobs: Sequence[T], do: Callable[[T, Callable[[], None]], None], workers: int, tick: Callable[[], None]
) -> None:
    """Call `do(job, pulse)` for each job. A job calls `pulse` often, and is stopped from inside it.

    `tick` is called often too, always on the calling thread.
    """
    if workers == 1:
        due = 0.0

        def tick_when_due() -> None:
            nonlocal due
            if monotonic() >= due:
                due = monotonic() + _TICK_SECONDS
                tick()

        for job in jobs:
            do(job, tick_when_due)
        tick()
        return
    stop = threading.Event()

    def pulse() -> None:
        if stop.is_set():
            raise _Stopped

    pool = ThreadPoolExecutor(workers, thread_name_prefix="bellmark")
    try:
        waiting = {pool.submit(do, job, pulse) for job in jobs}
        while waiting:
            done, waiting = wait(waiting, _TICK_SECONDS, FIRST_EXCEPTION)
            for future in done:
                future.result()
            tick()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
