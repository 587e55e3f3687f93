"""Seeds a second of short experiments and of an explored test, for `bench.release`."""

import time
from functools import partial
from typing import Any

from bench.report import expect
from ringlab import lab

SHORT: dict[str, tuple[int, dict[str, Any]]] = {  # The seeds of one sweep, and the experiment's keys.
    "An experiment of 1 s, no faults": (50, {"duration": 1}),
    "An experiment of 5 s, random faults": (20, {"duration": 5, "faults": [{"random": {"every": 2}}]}),
}
EXPLORED: dict[str, list[str] | None] = {
    "An explored test, no faults": [],
    "An explored test, with faults": None,
}
EXPLORED_SEEDS, EXPLORED_OPERATIONS = 20, 20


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


def rates() -> dict[str, float]:
    measures = {title: (swept, *each) for title, each in SHORT.items()}
    if hasattr(lab, "explore"):  # The first release cannot explore.
        measures |= {title: (explored, EXPLORED_SEEDS, faults) for title, faults in EXPLORED.items()}
    for measure, _, how in measures.values():
        measure(1, how)  # This imports what is needed.
    return {title: measure(seeds, how) for title, (measure, seeds, how) in measures.items()}
