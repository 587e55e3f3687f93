"""This source beside that of the first release, in turn. Needs git, and a clone that has that commit."""

import argparse
import compileall
import json
import logging
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import ringlab
from bench import command, interfaces, report, seeds
from bench.measures import TWICE
from bench.report import Comparison, Failure, Target, expect
from bench.simulation import create_table, write_and_read
from ringlab import lab

RELEASE = "34dab59"

FIVEFOLD = Target("5", least=5)
OPERATIONS = Comparison("Simulated `QUORUM` operations", "a second", Target("1.5", least=1.5), True)
EXPERIMENT = Comparison("The same in an experiment, with its checkers", "a second", None, True)
TIMED = [
    Comparison(interfaces.ADD, "ms", FIVEFOLD),
    Comparison(interfaces.DECOMMISSION, "ms", FIVEFOLD),
    Comparison(interfaces.TEST, "ms", TWICE),
    Comparison(interfaces.FIRST_TEST, "ms", None),
]
SEEDS = [Comparison(title, "seeds a second", TWICE, True) for title in (*seeds.SHORT, *seeds.EXPLORED)]


def statements() -> float:
    """QUORUM writes and reads, in turn, through `execute`."""
    count = 10_000
    cluster = ringlab.Simulation(nodes=3)
    create_table(cluster)
    started = time.perf_counter()
    for key in range(count // 2):
        write_and_read(cluster, key, "n1", "n1")
    return count / (time.perf_counter() - started)


def experiment() -> float:
    """The same through a whole experiment: script, ten clients, history and every checker."""
    described = lab.Experiment(
        clients={"count": 10, "rate": 100},
        workload={"keys": 100},
        duration=10,
        expect={"stale_reads": "none"},
    )
    started = time.perf_counter()
    outcome = lab.run(described, explain=False)
    expect("whether the experiment passed", outcome.passed, True)
    return len(outcome.history.workload) / (time.perf_counter() - started)


def measure() -> dict[str, float]:
    """Takes one sample of each measure, from whichever source was imported."""
    logging.disable()
    timings = interfaces.Timings()
    interfaces.topology(timings, 1)
    interfaces.under_pytest(timings, 1)
    figures = {title: median(samples) for title, samples in timings.items()}
    figures |= {OPERATIONS.title: statements(), EXPERIMENT.title: experiment()}
    return figures | seeds.rates()


def measured_with(source: Path) -> dict[str, float]:
    script = "import json, bench.release; print(json.dumps(bench.release.measure()))"
    environment = os.environ | {"PYTHONPATH": str(source)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    if done.returncode:
        raise Failure(f"measuring {source} failed: {done.stderr}")
    return dict(json.loads(done.stdout))


def unpack_release(folder: Path) -> Path:
    archive = folder / "release.tar"
    if subprocess.run(["git", "archive", "--output", archive, RELEASE, "src"]).returncode:
        raise Failure(f"this clone lacks the commit {RELEASE}")
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    return folder / "src"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=command.positive, default=3, help="of each side")
    runs = parser.parse_args().runs
    ours, theirs = defaultdict[str, list[float]](list), defaultdict[str, list[float]](list)
    with tempfile.TemporaryDirectory(prefix="ringlab-bench-") as folder:
        sides = [(Path(ringlab.__path__[0]).parent, ours), (unpack_release(Path(folder)), theirs)]
        for source, _ in sides:
            compileall.compile_dir(source, quiet=1)  # As installing it does.
        for source, samples in runs * sides:
            for title, figure in measured_with(source).items():
                samples[title].append(figure)
    # The release cannot explore, so an explored test is held against its experiment with or without faults.
    for explored, experiment in zip(seeds.EXPLORED, seeds.SHORT, strict=True):
        theirs[explored] = theirs[experiment]
    rows = [
        each.row(ours[each.title], theirs[each.title]) for each in (OPERATIONS, EXPERIMENT, *SEEDS, *TIMED)
    ]
    print(
        report.table(("Measure", "Now", "First release", "Times better", "Target", "Verdict"), rows),
        end="\n\n",
    )


if __name__ == "__main__":
    command.run(main)
