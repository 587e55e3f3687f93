"""The memory that a long experiment takes."""

import argparse
import logging
import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from tempfile import TemporaryDirectory
from typing import Any

from bench import command, report
from bench.report import Figure, Target, expect
from ringlab import lab

RATE = 60  # Of the three default clients together.
MILLION = 1_000_000
# Both sizes fill the buffers whose size is fixed, so their difference is what the operations take.
SMALLER, LARGER = 15_000, 30_000
STATEMENTS = [
    {"cql": "UPDATE own SET v = ? WHERE k = ?", "values": ["sequential", "uniform(5)"]},
    {"cql": "SELECT v FROM own WHERE k = ?", "values": ["uniform(5)"]},
]
WORKLOADS: dict[str, dict[str, Any]] = {
    **{
        kind: {"workload": kind}
        for kind in ("register", "pair", "set", "read-modify-write", "time-series", "counter")
    },
    "compare-and-set": {"workload": "compare-and-set"},
    "queue": {"workload": {"kind": "queue", "resume": True}},
    "cql": {
        "workload": {"statements": STATEMENTS},
        "schema": {"cql": "CREATE TABLE own (k int PRIMARY KEY, v int)"},
    },
}


def peak_bytes(workload: str, operations: int) -> int:
    """Runs an experiment and saves its files, as `ringlab run` does. A partition gives it some anomalies."""
    duration = operations // RATE
    experiment = lab.Experiment(
        **WORKLOADS[workload],
        clients={"count": 3, "consistency": "ONE"},
        duration=duration,
        faults=[{"at": duration / 2, "partition": "n3", "for": 2}],
    )
    outcome = lab.run(experiment)
    expect("whether most operations were sent", len(outcome.history.workload) > operations - 1_000, True)
    with TemporaryDirectory() as folder:
        outcome.save(folder)
    for finding in outcome.findings.values():
        for anomaly in finding.anomalies[-1:]:
            expect("whether an anomaly has evidence", bool(outcome.explain(anomaly).events), True)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def peak_of_own_process(workload: str, operations: int) -> int:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(peak_bytes, workload, operations).result()


def memory_figure(workload: str) -> Figure:
    growth = peak_of_own_process(workload, LARGER) - peak_of_own_process(workload, SMALLER)
    target = Target("1,800 bytes", most=1_800)
    return Figure(f"Memory for an operation of `{workload}`", [growth / (LARGER - SMALLER)], "bytes", target)


def million_figure(workload: str) -> Figure:
    gigabytes = peak_of_own_process(workload, MILLION) / 1e9
    return Figure(f"Peak memory, a million of `{workload}`", [gigabytes], "GB", Target("2 GB", most=2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=["register"])
    parser.add_argument("--million", action="store_true", help="run a million operations of each")
    options = parser.parse_args()
    logging.disable()
    figure = million_figure if options.million else memory_figure
    report.publish("memory", list(map(figure, options.workloads)))


if __name__ == "__main__":
    command.run(main)
