"""How the processor's time grows when a simulation is given ten times the work."""

import argparse
import gc
import itertools
import time
from collections.abc import Callable
from functools import partial

import ringlab
from bench import command, report
from bench.report import Target, expect
from ringlab import lab

RUNS = 3
PAGE = 100
MOST = Target("15", most=15)

Work = Callable[[], object]
_DATACENTERS = itertools.count()


def _simulation(nodes: int, columns: str) -> ringlab.Simulation:
    cluster = ringlab.Simulation(nodes=nodes)
    cluster.execute(
        f"CREATE KEYSPACE ks WITH replication = {{'class': 'SimpleStrategy', 'replication_factor': {nodes}}}"
    )
    cluster.execute("USE ks")
    cluster.execute(f"CREATE TABLE t ({columns})")
    return cluster


def _paged(columns: str, query: str, rows: int, values: tuple[object, ...] = (), index: str = "") -> Work:
    """The rows have a = b = 0, 1, 2 and so on, and zero = 0. The query gives one row for each."""
    cluster = _simulation(1, f"zero int, a int, b int, {columns}")
    if index:
        cluster.execute(f"CREATE INDEX ON t ({index}) USING 'sai'")
    for number in range(rows):
        cluster.execute("INSERT INTO t (zero, a, b) VALUES (0, ?, ?)", [number, number])
    return lambda: expect(
        "the number of rows", len(cluster.execute(query, values, page_size=PAGE, timeout="1h")), rows
    )


def clustering_in(rows: int) -> Work:
    return _paged(
        "PRIMARY KEY (zero, a)", "SELECT * FROM t WHERE zero = 0 AND a IN ?", rows, ([*range(rows)],)
    )


def partial_group_by(rows: int) -> Work:
    return _paged("PRIMARY KEY ((a, b))", "SELECT a, count(*) FROM t GROUP BY a", rows)


def index_range(rows: int) -> Work:
    return _paged("PRIMARY KEY (a)", "SELECT * FROM t WHERE b >= 0", rows, index="b")


def set_elements(count: int) -> Work:
    cluster = _simulation(1, "a int PRIMARY KEY, s set<int>")

    def add() -> None:
        for number in range(count):
            cluster.execute("UPDATE t SET s = s + ? WHERE a = 0", [{number}])
        expect("the size of the set", len(cluster.execute("SELECT s FROM t").one().s), count)

    return add


def tables(count: int) -> Work:
    cluster = _simulation(3, "a int PRIMARY KEY")
    return lambda: [cluster.execute(f"CREATE TABLE t{number} (a int PRIMARY KEY)") for number in range(count)]


def set_experiment(seconds: int) -> Work:
    experiment = lab.Experiment(duration=seconds, workload="set")
    return lambda: expect("whether the experiment passed", lab.run(experiment).passed, True)


def nodes(count: int) -> Work:
    """The datacenter's name is new, since a process remembers the tokens of clusters that it has built."""
    return partial(ringlab.Simulation, datacenters={f"dc{next(_DATACENTERS)}": {"rack1": count}})


def wide_repair(rows: int) -> Work:
    """One replica has missed every other row."""
    cluster = _simulation(3, "a int, b int, PRIMARY KEY (a, b)")
    cluster.disable("handoff")
    for first, level in enumerate(("ALL", "QUORUM")):
        if first:
            cluster.stop("n3")
        for number in range(first, rows, 2):
            cluster.execute("INSERT INTO t (a, b) VALUES (0, ?)", [number], consistency=level)
        cluster.flush()
    cluster.start("n3")

    def repair() -> None:
        cluster.repair()
        cluster.stop("n1", "n2")
        expect("the number of rows", cluster.execute("SELECT count(*) FROM t WHERE a = 0").one().count, rows)

    return repair


# Each makes its work ready for a given size, and has the smaller of the two sizes that are timed.
CASES: dict[str, tuple[Callable[[int], Work], int]] = {
    "Paged `IN` of clustering values": (clustering_in, 800),
    "Paged `GROUP BY` on part of the partition key": (partial_group_by, 1_000),
    "Paged indexed range": (index_range, 1_000),
    "Adding elements to a set": (set_elements, 400),
    "`CREATE TABLE`": (tables, 40),
    "Seconds of a `set` experiment": (set_experiment, 15),
    "Starting a few nodes": (nodes, 10),
    "Starting many nodes": (nodes, 100),
    "Rows of a wide partition to repair": (wide_repair, 2_000),
}


def cpu_ms(work: Work) -> float:
    gc.collect()
    started = time.process_time()
    work()
    return 1_000 * (time.process_time() - started)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    rows = []
    for title, (prepare, size) in CASES.items():
        small, large = (min(cpu_ms(prepare(each)) for _ in range(RUNS)) for each in (size, 10 * size))
        times = [f"{report.number(each)} ms" for each in (small, large)]
        rows.append([title, f"{size:,}", *times, report.number(large / small), MOST.verdict(large / small)])
    header = ("Work", "Size", "CPU", "At ten times the size", "Times as much", f"At most {MOST.words}")
    print(report.table(header, rows), end="\n\n")


if __name__ == "__main__":
    command.run(main)
