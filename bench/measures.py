"""What is measured of both sides, with the same code. Each measure yields titles and their samples."""

import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial

from bench.report import Comparison, Samples, Target
from bench.sides import Running, Side
from bench.traffic import Meter
from bench.warming import compile_for, level_off

MEASURES = ("start", "write", "read", "cycle", "group", "small-groups")
MODES = ("periodic", "batch")
SHAPES = {"group": 1_000, "small-groups": 10}  # Rows in a partition.
LEVELS = ("ONE", "QUORUM")
IN_FLIGHT = 128
GOSSIP_NOISE_KB = 10

NO_WORSE = Target("1", least=1)
TENFOLD = Target("10", least=10)

START = Comparison("Cold start to first `QUORUM` write", "s", Target("30", least=30))
RESIDENT = Comparison("Resident memory, idle", "MB", TENFOLD)
PROPORTIONAL = Comparison("The same, with shared pages counted once", "MB", None)

Figures = Iterator[tuple[Comparison, Samples]]


def _cycle(mode: str) -> Comparison:
    return Comparison(f"A test's cycle, `{mode}`", "ms", TENFOLD)


def _requests(what: str) -> tuple[Comparison, Comparison, Comparison]:
    return (
        Comparison(f"{what}, one client, median", "ms", NO_WORSE),
        Comparison(f"{what}, one client, p99", "ms", NO_WORSE),
        Comparison(f"{what}, {IN_FLIGHT} in flight", "a second", NO_WORSE, more_is_better=True),
    )


def _writes(mode: str) -> tuple[Comparison, Comparison, Comparison]:
    return _requests(f"Writes, `{mode}`")


READS = _requests("Reads")


def _grouping(total: int, rows: int, level: str) -> tuple[Comparison, Comparison]:
    title = f"`GROUP BY`, {total // rows:,} partitions of {rows:,}, `{level}`"
    return (
        Comparison(title, "s", NO_WORSE),
        Comparison(f"{title}, between nodes", "kB", TENFOLD, noise=GOSSIP_NOISE_KB),
    )


@dataclass(frozen=True)
class Plan:
    measures: Collection[str]
    modes: Collection[str]
    runs: int
    seconds: float  # Of one run of repeated operations.
    rows: int  # To group.

    def comparisons(self) -> list[Comparison]:
        """All that a whole run gives, in the report's order."""
        return [
            *(START, RESIDENT, PROPORTIONAL),
            *map(_cycle, MODES),
            *READS,
            *(each for mode in MODES for each in _writes(mode)),
            *(
                each
                for rows in SHAPES.values()
                for level in LEVELS
                for each in _grouping(self.rows, rows, level)
            ),
        ]

    def measure(self, side: Side) -> Figures:
        if "start" in self.measures:
            yield from self._start(side)
        for mode in self.modes:
            # Reads do not touch the commit log, so one mode does for them.
            wanted = {"write", "cycle"} if mode != next(iter(self.modes)) else set(MEASURES) - {"start"}
            if wanted := wanted.intersection(self.measures):
                with side.start(mode, True) as cluster:
                    cluster.client.run("first")
                    yield from self._under_load(side, cluster, mode, wanted)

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

    def _under_load(self, side: Side, cluster: Running, mode: str, wanted: set[str]) -> Figures:
        if "write" in wanted:
            yield from zip(_writes(mode), self._requests(side, cluster, "write"), strict=True)
        if "read" in wanted:
            cluster.client.run("fill", in_flight=IN_FLIGHT)
            yield from zip(READS, self._requests(side, cluster, "read"), strict=True)
        for name, rows in SHAPES.items():
            if name in wanted:
                yield from self._group(cluster, rows)
        if "cycle" in wanted:  # Last, since changes of schema make a JVM compile again.
            window = partial(cluster.client.run, "cycle", seconds=side.window_seconds)
            compile_for(cluster, window)
            level_off(window)
            yield _cycle(mode), [run["median_ms"] for run in self._runs(cluster, "cycle", in_flight=1)]

    def _requests(self, side: Side, cluster: Running, job: str) -> tuple[Samples, Samples, Samples]:
        window = partial(cluster.client.run, job, seconds=side.window_seconds)
        for _ in range(2):  # Full load takes other paths, which are compiled in the second round.
            compile_for(cluster, window)
            level_off(partial(window, in_flight=IN_FLIGHT))
        rates = [run["rate"] for run in self._runs(cluster, job, IN_FLIGHT)]
        window()  # The slowest replica catches up.
        compile_for(cluster, window)
        alone = self._runs(cluster, job, in_flight=1)
        return [run["median_ms"] for run in alone], [run["p99_ms"] for run in alone], rates

    def _runs(self, cluster: Running, job: str, in_flight: int) -> list[dict[str, float]]:
        return [cluster.client.run(job, in_flight=in_flight, seconds=self.seconds) for _ in range(self.runs)]

    def _group(self, cluster: Running, rows: int) -> Figures:
        table = f"rows_{rows}"
        shape = {"table": table, "partitions": self.rows // rows, "rows": rows}
        cluster.client.run("create", **shape)
        cluster.client.run("load", **shape, level="ALL", in_flight=32)
        cluster.compact(f"bench.{table}")
        meter = Meter(cluster.internode)
        for level in LEVELS:
            query = partial(cluster.client.run, "group", **shape, level=level)
            compile_for(cluster, query)
            seconds, kilobytes = [], []
            for _ in range(self.runs):
                meter.reset()
                seconds.append(query()["seconds"])
                kilobytes.append(meter.bytes() / 1e3)
            yield from zip(_grouping(self.rows, rows, level), (seconds, kilobytes), strict=True)
