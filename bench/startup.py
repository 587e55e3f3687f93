"""How long `ringlab up` takes for three nodes, and how much memory an idle node holds."""

import argparse
import compileall
import os
import resource
import subprocess
import sys
import tempfile
import time
from statistics import median
from typing import NamedTuple

import psutil

import ringlab


class Run(NamedTuple):
    wall_seconds: float
    cpu_seconds: float  # Of the command and the nodes together, which a busy machine disturbs less.
    resident_mb: list[float]  # Of each node, after a driver has connected and read the schema.


def measure() -> Run:
    with tempfile.TemporaryDirectory() as home:
        state = f"{home}/state"
        command = [sys.executable, "-m", "ringlab", "up", "--nodes", "3", "--port", "0"]
        cpu_before, started = _cpu_of_children(), time.perf_counter()
        subprocess.run(
            command, cwd=home, env=os.environ | {"RINGLAB_DIR": state}, stdout=subprocess.DEVNULL, check=True
        )
        wall, cpu = time.perf_counter() - started, _cpu_of_children() - cpu_before

        cluster = ringlab.Cluster.attach(state)
        try:
            nodes = [psutil.Process(cluster.folder.node(name).pid()) for name in cluster.nodes]
            cpu += sum(sum(node.cpu_times()[:2]) for node in nodes)
            cluster.connect()
            return Run(wall, cpu, [node.memory_info().rss / 1e6 for node in nodes])
        finally:
            cluster.down(wipe=True)


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _report(what: str, figures: list[float], unit: str) -> None:
    print(f"{what:<28} median {median(figures):5.2f} {unit:<2}  ({min(figures):.2f} to {max(figures):.2f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    count = parser.parse_args().runs
    if count < 1:
        parser.error("--runs must be at least 1")
    compileall.compile_dir(ringlab.__path__[0], quiet=1)  # As installing it does.
    measure()  # Warms the file cache.
    runs = [measure() for _ in range(count)]
    print(f"{count} runs on {os.cpu_count()} cores, with a load average of {os.getloadavg()[0]:.1f}")
    _report("ringlab up, wall time", [run.wall_seconds for run in runs], "s")
    _report("ringlab up, CPU time", [run.cpu_seconds for run in runs], "s")
    for number, figures in enumerate(zip(*(run.resident_mb for run in runs), strict=True), start=1):
        _report(f"n{number} idle, resident memory", list(figures), "MB")


if __name__ == "__main__":
    main()
