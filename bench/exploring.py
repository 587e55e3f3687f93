"""The CPU that one explored seed costs, beside a built-in experiment with as many operations."""

import logging
import time
from contextlib import suppress
from functools import partial
from itertools import count
from random import randrange
from statistics import fmean
from typing import Any

from cassandra import ConsistencyLevel

from bench import command, report
from bench.report import Figure, Target, expect
from ringlab import lab
from ringlab.cluster.real.driver_client import DRIVER_ERRORS

RUNS = 3
SEEDS = {20: 30, 200: 15, 2_000: 5}  # By the number of operations.
KEYS = 5
CLIENTS = 5


def program(operations: int, played: list[tuple[float, int]], cluster: Any) -> None:
    with cluster.calm():
        session = cluster.connect()
        session.execute(
            "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}"
        )
        session.execute("CREATE TABLE ks.t (k int PRIMARY KEY, v int)")
        write = session.prepare("UPDATE ks.t SET v = ? WHERE k = ?")
        read = session.prepare("SELECT v FROM ks.t WHERE k = ?")
    write.consistency_level = read.consistency_level = ConsistencyLevel.QUORUM
    for value in range(operations // 2):
        for statement, values in ((write, [value, randrange(KEYS)]), (read, [randrange(KEYS)])):
            with suppress(*DRIVER_ERRORS):
                session.execute(statement, values)
    played.append((cluster.time, len(cluster.strikes)))


def costs(operations: int, with_faults: bool) -> tuple[float, float]:
    """The CPU seconds of a seed, and of an experiment that lasts as long and meets as many faults."""
    seeds, started = SEEDS[operations], time.process_time()
    played: list[tuple[float, int]] = []
    result = lab.explore(
        partial(program, operations, played), seeds, faults=None if with_faults else [], jobs=1
    )
    explored = time.process_time() - started
    expect("the failures of the program", result.failures, [])

    duration, faults = map(fmean, zip(*played, strict=True))
    experiment = lab.Experiment(
        clients={"count": CLIENTS, "rate": operations / duration / CLIENTS},
        workload={"keys": KEYS},
        duration=duration,
        faults=[{"random": {"every": duration / faults}}] if with_faults else [],
    )
    started = time.process_time()
    # An experiment's client skips the operations that fall due while it waits, so those done are counted.
    done = 0
    for seed in count():
        done += len(lab.run(experiment, seed=seed, explain=False).history.workload)
        if done >= operations * seeds:
            break
    return explored / seeds, (time.process_time() - started) / done * operations


def main() -> None:
    logging.disable()
    costs(20, True)  # This imports what is needed.
    figures = []
    for with_faults in (False, True):
        for operations in SEEDS:
            pairs = [costs(operations, with_faults) for _ in range(RUNS)]
            name = f"{operations:,} operations, {'with' if with_faults else 'no'} faults"
            figures += [
                Figure(f"{name}: a seed", [seed * 1e3 for seed, _ in pairs], "ms"),
                Figure("Against the experiment", [a / b for a, b in pairs], "times", Target("3", most=3)),
            ]
    report.publish("exploring", figures)


if __name__ == "__main__":
    command.run(main)
