"""Whether time per operation and memory stay flat at ten times the data. Needs Linux and Go."""

import argparse
import re
import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from statistics import median

from bench import command, gocql, report
from bench.report import Samples, Target, expect, number, spread
from bench.sides import NODES, ringlab_up

RUNS = 3
PARTITION_ROWS = 100
# Both sizes are well past this memtable. Without hints, only repair can mend a replica.
SETTINGS = {"memtable_heap_space": "2MiB", "hinted_handoff_enabled": False}
FLAT = {"MB": Target("1.25", most=1.25), "ms": Target("1.5", most=1.5)}


def measure(rows: int) -> Iterator[tuple[str, str, Samples]]:
    """Each figure's title, unit and samples, with two tables of so many rows."""
    narrow = {"table": "narrow", "partitions": rows // PARTITION_ROWS, "rows": PARTITION_ROWS}
    wide = {"table": "wide", "partitions": 1, "rows": rows}
    unused_keys = count(rows // PARTITION_ROWS)
    with ringlab_up(NODES, SETTINGS) as (running, cluster):
        run = running.client.run
        run("first")
        for shape in (narrow, wide):
            run("create", **shape)
            run("load", **shape, level="ALL", in_flight=16)

        def restart() -> float:
            """After a kill, so that the commit log is replayed."""
            cluster.kill("n3")
            started = time.perf_counter()
            cluster.start("n3")
            seconds = time.perf_counter() - started
            run("slice", **narrow, level="ALL", seconds=0.05)
            return seconds * 1e3

        def agree(key: int) -> bool:
            copies = cluster.replicas("bench.narrow", key)
            return copies.agree and bool(copies.items) and not copies.silent

        def repair() -> float:
            """Of both tables, when one replica has missed a partition."""
            key = next(unused_keys)
            cluster.stop("n3")
            run("load", **narrow | {"from": key, "partitions": key + 1})
            cluster.start("n3")
            expect("whether the replicas agree before repair", agree(key), False)
            started = time.perf_counter()
            cluster.repair("bench")
            seconds = time.perf_counter() - started
            expect("whether the replicas agree after repair", agree(key), True)
            return seconds * 1e3 / (2 * rows / 1_000)

        def paging(shape: dict[str, object]) -> float:
            return run("page", **shape)["seconds"] * 1e3 / (rows / 1_000)

        operations: dict[str, tuple[str, Callable[[], float]]] = {
            "Restart": ("time", restart),
            "Point reads": ("median", lambda: run("slice", **narrow)["median_ms"]),
            "Slices of a wide partition": ("median", lambda: run("slice", **wide, width=10)["median_ms"]),
            "Paging a wide partition": ("for 1,000 rows", lambda: paging(wide)),
            "Paging a table": ("for 1,000 rows", lambda: paging(narrow)),
            "Repair": ("for 1,000 rows", repair),
        }
        for title, (what, operation) in operations.items():
            yield f"{title}, {what}", "ms", [operation() for _ in range(RUNS)]
            watched = ["n3"] if operation is restart else cluster.nodes
            peak = max(_peak_mb(cluster.backend.incarnation(node)) for node in watched)
            yield f"{title}, peak memory", "MB", [peak]
            cluster.stop(cluster.nodes)  # New processes, so that the next peak is the next operation's own.
            cluster.start(cluster.nodes)


def _peak_mb(pid: int | None) -> float:
    [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) * 1024 / 1e6


def row(title: str, unit: str, small: Samples, large: Samples) -> list[str]:
    growth, target = median(large) / median(small), FLAT[unit]
    return [
        title,
        spread(small, unit),
        spread(large, unit),
        number(growth),
        target.words,
        target.verdict(growth),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--thousands", type=command.positive, default=30, help="of rows, at the smaller size")
    rows = 1_000 * parser.parse_args().thousands
    gocql.build()
    small, large = list(measure(rows)), list(measure(10 * rows))
    sizes = {rows: small, 10 * rows: large}
    samples = {f"{title}, {size:,} rows": each for size in sizes for title, _, each in sizes[size]}
    report.save(report.RESULTS / "growth.json", samples)
    header = ("Measure", *(f"{size:,} rows" for size in sizes), "Times as much", "At most", "Verdict")
    print(
        report.table(header, (row(*before, after) for before, (*_, after) in zip(small, large, strict=True)))
    )


if __name__ == "__main__":
    command.run(main)
