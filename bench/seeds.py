"""Seeds a second of short experiments and of an explored test, and the memory that a long experiment takes.

The experiments use only what the first release had, so `PYTHONPATH` can point this at an older checkout.
"""

import argparse
import logging
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from tempfile import TemporaryDirectory
from typing import Any

from bench import command, report
from bench.report import Figure, Target, expect
from ringlab import lab

RUNS = 3
SHORT: dict[str, tuple[int, dict[str, Any]]] = {  # The seeds of one sweep, and the experiment's keys.
    "1 s, no faults": (50, {"duration": 1}),
    "5 s, random faults": (20, {"duration": 5, "faults": [{"random": {"every": 2}}]}),
}
EXPLORED_SEEDS, EXPLORED_OPERATIONS = 20, 20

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


def swept(seeds: int, keys: dict[str, Any]) -> float:
    experiment = lab.Experiment(**keys, expect={"phantom_reads": "none"})
    started = time.process_time()
    result = lab.sweep(experiment, seeds, jobs=1)
    rate = seeds / (time.process_time() - started)
    expect("whether the sweep passed", result.passed, True)
    return rate


def explored(seeds: int, faults: list[str] | None) -> float:
    from bench.exploring import program

    started = time.process_time()
    result = lab.explore(partial(program, EXPLORED_OPERATIONS, []), seeds, faults=faults, jobs=1)
    rate = seeds / (time.process_time() - started)
    expect("the failures of the program", result.failures, [])
    return rate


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


def seed_figures() -> list[Figure]:
    measures = {f"An experiment of {name}": (swept, *each) for name, each in SHORT.items()}
    if hasattr(lab, "explore"):
        for name, faults in ("no faults", []), ("with faults", None):
            measures[f"An explored test, {name}"] = explored, EXPLORED_SEEDS, faults
    for measure, _, how in measures.values():
        measure(1, how)  # This imports what is needed.
    return [
        Figure(title, [measure(seeds, how) for _ in range(RUNS)], "seeds a second")
        for title, (measure, seeds, how) in measures.items()
    ]


def memory_figure(workload: str) -> Figure:
    growth = peak_of_own_process(workload, LARGER) - peak_of_own_process(workload, SMALLER)
    target = Target("1,800 bytes", most=1_800)
    return Figure(f"Memory for an operation of `{workload}`", [growth / (LARGER - SMALLER)], "bytes", target)


def million_figure(workload: str) -> Figure:
    gigabytes = peak_of_own_process(workload, MILLION) / 1e9
    return Figure(f"Peak memory, a million of `{workload}`", [gigabytes], "GB", Target("2 GB", most=2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["seeds", "memory"])
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=["register"], help="for memory")
    parser.add_argument("--million", action="store_true", help="only run a million operations of each")
    options = parser.parse_args()
    logging.disable()
    if options.million:
        report.publish("million", list(map(million_figure, options.workloads)))
        return
    figures = [] if options.only == "memory" else seed_figures()
    figures += [] if options.only == "seeds" else map(memory_figure, options.workloads)
    report.publish("seeds", figures)


if __name__ == "__main__":
    command.run(main)
