"""The CPU that one explored seed costs, beside a built-in experiment with as many operations."""

import logging
import time
from contextlib import suppress
from functools import partial
from random import randrange

from cassandra import ConsistencyLevel

import ringlab
from bench import command, report
from bench.report import Figure, Target, expect
from ringlab import lab
from ringlab.cluster.real.driver_client import DRIVER_ERRORS

RUNS = 3
SEEDS = {20: 30, 200: 15, 2_000: 3}  # By the number of operations.
KEYS = 5
RATE = 100  # The experiment's operations in a virtual second.


def program(operations: int, cluster: ringlab.Simulation) -> None:
    with cluster.calm():
        session = cluster.connect()
        session.execute("CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}")
        session.execute("CREATE TABLE ks.t (k int PRIMARY KEY, v int)")
        write = session.prepare("UPDATE ks.t SET v = ? WHERE k = ?")
        read = session.prepare("SELECT v FROM ks.t WHERE k = ?")
    write.consistency_level = read.consistency_level = ConsistencyLevel.QUORUM
    for value in range(operations // 2):
        for statement, values in ((write, [value, randrange(KEYS)]), (read, [randrange(KEYS)])):
            with suppress(*DRIVER_ERRORS):
                session.execute(statement, values)


def explored(operations: int, with_faults: bool) -> float:
    seeds, started = SEEDS[operations], time.process_time()
    result = lab.explore(partial(program, operations), seeds, faults=None if with_faults else [], jobs=1)
    expect("the failures of the program", result.failures, [])
    return (time.process_time() - started) / seeds


def built_in(operations: int, with_faults: bool) -> float:
    duration = operations / RATE
    experiment = lab.Experiment(
        clients={"count": 1, "rate": RATE},
        workload={"keys": KEYS},
        duration=duration,
        faults=[{"random": {"every": duration / 3}}] if with_faults else [],
    )
    seeds, started = SEEDS[operations], time.process_time()
    for seed in range(seeds):
        lab.run(experiment, seed=seed, explain=False)
    return (time.process_time() - started) / seeds


def main() -> None:
    logging.disable()
    explored(20, True), built_in(20, True)  # These import what is needed.
    figures = []
    for with_faults in (False, True):
        for operations in SEEDS:
            pairs = [(explored(operations, with_faults), built_in(operations, with_faults)) for _ in range(RUNS)]
            name = f"{operations:,} operations, {'with' if with_faults else 'no'} faults"
            figures += [
                Figure(f"{name}: a seed", [seed * 1e3 for seed, _ in pairs], "ms"),
                Figure("Against the experiment", [a / b for a, b in pairs], "times", Target("3", most=3)),
            ]
    report.publish("exploring", figures)


if __name__ == "__main__":
    command.run(main)
