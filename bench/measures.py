"""What is measured of both sides, with the same code. Each measure yields titles and their samples."""

import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from bench.report import Comparison, Samples, Target
from bench.sides import Running, Side
from bench.traffic import Meter
from bench.warming import compile_for, level_off
from bench.workloads import WORKLOADS

SHAPES = {"large-partitions": 1_000, "small-partitions": 10}  # Rows in a partition.
MEASURES = ("start", *WORKLOADS, *SHAPES, "cycle")
MODES = ("periodic", "batch")
# The commit log's second mode is tried on only these. The first runs every measure.
IN_EVERY_MODE = ("write", "cycle")
GOSSIP_NOISE_KB = 10

NEARLY = Target("0.8", least=0.8)
NO_WORSE = Target("1", least=1)
TWICE = Target("2", least=2)
TENFOLD = Target("10", least=10)

START = Comparison("Cold start to first `QUORUM` write", "s", Target("50", least=50))
RESIDENT = Comparison("Resident memory, idle", "MB", Target("15", least=15))
PROPORTIONAL = Comparison("The same, with shared pages counted once", "MB", None)

# The client's job and its level, for each query of a whole table.
SCANS = {
    "`GROUP BY` at `ONE`": ("group", "ONE"),
    "`GROUP BY`": ("group", "QUORUM"),
    "Count and sum": ("total", "QUORUM"),
    "Filter": ("filter", "QUORUM"),
}

Figures = Iterator[tuple[Comparison, Samples]]


class Requests(NamedTuple):
    """The figures of one workload."""

    title: str
    median: Comparison
    p99: Comparison
    rate: Comparison


def _cycle(mode: str) -> Comparison:
    return Comparison(f"A test's cycle, `{mode}`", "ms", TENFOLD)


def _requests(name: str, mode: str) -> Requests:
    workload = WORKLOADS[name]
    title = f"{workload.title}, `{mode}`" if name in IN_EVERY_MODE else workload.title
    return Requests(
        title,
        Comparison(f"{title}, one client, median", "ms", TWICE if workload.is_scan else NEARLY),
        Comparison(f"{title}, one client, p99", "ms", None),
        Comparison(f"{title}, under load", "a second", NO_WORSE, more_is_better=True),
    )


@dataclass(frozen=True)
class Plan:
    measures: Collection[str]
    modes: Collection[str]
    runs: int
    seconds: float  # Of one run of repeated operations.
    rows: int  # In a table that is scanned.

    def requests(self) -> list[Requests]:
        """The workloads of a whole run, in the report's order."""
        return [*dict.fromkeys(_requests(name, mode) for name in WORKLOADS for mode in MODES)]

    def comparisons(self) -> list[Comparison]:
        """All else that a whole run gives, in the report's order."""
        return [
            *(START, RESIDENT, PROPORTIONAL),
            *map(_cycle, MODES),
            *(
                each
                for rows in SHAPES.values()
                for each in (*(self._scan(rows, query) for query in SCANS), self._traffic(rows))
            ),
        ]

    def measure(self, side: Side) -> Figures:
        if "start" in self.measures:
            yield from self._start(side)
        for position, mode in enumerate(self.modes):
            if wanted := [
                name for name in (IN_EVERY_MODE if position else MEASURES[1:]) if name in self.measures
            ]:
                with side.start(mode, True) as cluster:
                    cluster.client.run("first")
                    yield from self._under_load(side, cluster, mode, wanted)

    def _scan(self, rows: int, query: str) -> Comparison:
        return Comparison(f"{query}, {self.rows // rows:,} partitions of {rows:,}", "s", TWICE)

    def _traffic(self, rows: int) -> Comparison:
        title = self._scan(rows, "Bytes between nodes for `GROUP BY`").title
        return Comparison(title, "kB", TENFOLD, noise=GOSSIP_NOISE_KB)

    def _start(self, side: Side) -> Figures:
        seconds, resident, proportional = [], [], []
        for _ in range(self.runs):
            with side.start("periodic", False) as cluster:
                seconds.append(cluster.client.run("first")["written_at"] - cluster.launched_at)
                time.sleep(1)
                memory = [process.memory_full_info() for process in cluster.processes()]
                resident.append(sum(each.rss for each in memory) / 1e6)
                proportional.append(sum(each.pss for each in memory) / 1e6)
        yield from ((START, seconds), (RESIDENT, resident), (PROPORTIONAL, proportional))

    def _under_load(self, side: Side, cluster: Running, mode: str, wanted: list[str]) -> Figures:
        for name in wanted:
            if name in WORKLOADS:
                yield from zip(_requests(name, mode)[1:], self._repeat(side, cluster, name), strict=True)
            elif name in SHAPES:
                yield from self._scan_table(cluster, SHAPES[name])
            else:  # The cycle comes last, since changes of schema make a JVM compile again.
                window = partial(cluster.client.run, "cycle", seconds=side.window_seconds)
                compile_for(cluster, window)
                level_off(window)
                yield _cycle(mode), [window(seconds=self.seconds)["median_ms"] for _ in range(self.runs)]

    def _repeat(self, side: Side, cluster: Running, name: str) -> tuple[Samples, Samples, Samples]:
        in_flight = WORKLOADS[name].in_flight
        cluster.client.run("prepare", workload=name, in_flight=32, level="ALL")
        window = partial(cluster.client.run, "request", workload=name, seconds=side.window_seconds)
        compile_for(cluster, window)
        window(in_flight=in_flight)  # Full load takes other paths, which must be compiled too.
        compile_for(cluster, window)
        level_off(partial(window, in_flight=in_flight))
        rates = [window(in_flight=in_flight, seconds=self.seconds)["rate"] for _ in range(self.runs)]
        window()  # The slowest replica catches up.
        compile_for(cluster, window)
        alone = [window(seconds=self.seconds) for _ in range(self.runs)]
        return [run["median_ms"] for run in alone], [run["p99_ms"] for run in alone], rates

    def _scan_table(self, cluster: Running, rows: int) -> Figures:
        table = f"rows_{rows}"
        shape = {"table": table, "partitions": self.rows // rows, "rows": rows}
        cluster.client.run("create", **shape)
        cluster.client.run("load", **shape, level="ALL", in_flight=32)
        cluster.compact(f"bench.{table}")
        meter = Meter(cluster.internode)
        for title, (job, level) in SCANS.items():
            query = partial(cluster.client.run, job, **shape, level=level)
            compile_for(cluster, query)
            seconds, kilobytes = [], []
            for _ in range(self.runs):
                meter.reset()
                seconds.append(query()["seconds"])
                kilobytes.append(meter.bytes() / 1e3)
            yield self._scan(rows, title), seconds
            if (job, level) == ("group", "QUORUM"):
                yield self._traffic(rows), kilobytes
