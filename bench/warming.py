"""Running a job until a cluster is as fast at it as it will get.

A level rate alone proves nothing on a small machine. Under full load a JVM's compiler gets so little of the
processor that the rate stands still for minutes, far below its best. So a light load comes first, and goes
on until the compilers have little left to do.
"""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from bench.report import levelled_off, number
from bench.sides import Running

MOST_SECONDS = 150
QUIET = 0.2  # Of a core, for all compilers together.

Job = Callable[[], dict[str, float]]


def compile_for(cluster: Running, job: Job) -> None:
    """Does nothing where there is no compiler."""
    shares: list[float] = []
    deadline = time.monotonic() + MOST_SECONDS
    while (before := compiler_seconds(cluster.processes())) and (started := time.monotonic()) < deadline:
        job()
        shares.append((compiler_seconds(cluster.processes()) - before) / (time.monotonic() - started))
        if shares[-1] < QUIET:
            break
    if shares:
        _tell("cores compiling", shares, shares[-1] < QUIET)


def level_off(job: Job) -> None:
    rates: list[float] = []
    deadline = time.monotonic() + MOST_SECONDS
    while not levelled_off(rates) and time.monotonic() < deadline:
        rates.append(job()["rate"])
    _tell("operations a second", rates, levelled_off(rates))


def compiler_seconds(processes: Iterable[psutil.Process]) -> float:
    total = 0.0
    for process in processes:
        for thread in process.threads():
            with suppress(FileNotFoundError, ProcessLookupError):
                if "CompilerThre" in Path(f"/proc/{process.pid}/task/{thread.id}/comm").read_text():
                    total += thread.user_time + thread.system_time
    return total


def _tell(what: str, figures: list[float], warm: bool) -> None:
    print(f"  warming up, {what}: {' '.join(map(number, figures))}{'' if warm else '; NOT WARM'}", flush=True)
