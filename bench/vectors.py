"""How long a vector search takes on one node process, through the Python driver."""

import argparse
import time
from typing import Any

import numpy as np
from cassandra.concurrent import execute_concurrent_with_args
from cassandra.cqltypes import BytesType

import ringlab
from bench import command, report
from bench.report import Figure, Target, expect

DIMENSION, LIMIT, SEARCHES, TAGS = 384, 10, 15, 10
WANTED = Target("100 ms", most=100)


class Table:
    """A table of random vectors, and a copy of them against which each answer is checked."""

    def __init__(self, session: Any, count: int) -> None:
        self._session = session
        self._random = np.random.default_rng(0)
        self._vectors = np.zeros((count, DIMENSION), np.float32)
        session.execute(
            "CREATE KEYSPACE bench WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
        )
        session.execute(f"CREATE TABLE bench.t (k int PRIMARY KEY, tag int, v vector<float, {DIMENSION}>)")
        session.execute("CREATE INDEX ON bench.t (v) USING 'sai'")
        session.execute("CREATE INDEX ON bench.t (tag) USING 'sai'")
        # A vector is sent as a blob, because the driver would take minutes to encode so many floats.
        self._insert = session.prepare("INSERT INTO bench.t (k, tag, v) VALUES (?, ?, ?)")
        self._insert.column_metadata[-1] = self._insert.column_metadata[-1]._replace(type=BytesType)
        self.write(np.arange(count))

    def write(self, keys: Any) -> None:
        vectors = self._random.standard_normal((len(keys), DIMENSION), np.float32)
        self._vectors[keys] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        rows = ((key, key % TAGS, self._vectors[key].astype(">f4").tobytes()) for key in keys.tolist())
        execute_concurrent_with_args(self._session, self._insert, rows)

    def search(self, writes: int = 0, is_filtered: bool = False) -> float:
        """Returns the milliseconds that one search takes."""
        self.write(self._random.choice(len(self._vectors), writes, replace=False))
        sought = self._random.standard_normal(DIMENSION, np.float32)
        where, step = ("WHERE tag = 0", TAGS) if is_filtered else ("", 1)
        select = self._session.prepare(f"SELECT k FROM bench.t {where} ORDER BY v ANN OF ? LIMIT {LIMIT}")
        began = time.perf_counter()
        rows = self._session.execute(select, [sought.tolist()], timeout=60).all()
        milliseconds = 1000 * (time.perf_counter() - began)
        nearest = step * np.argsort(-np.einsum("ij,j", self._vectors[::step], sought))[:LIMIT]
        expect("the nearest keys", [row.k for row in rows], nearest.tolist())
        return milliseconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vectors", type=command.positive, default=100_000)
    count = parser.parse_args().vectors
    with ringlab.Cluster(nodes=1) as cluster:
        table = Table(cluster.connect(), count)
        cluster.settle()
        figures = [Figure(f"First search of {count:,} vectors", [table.search()], "ms")]
        for title, options in [
            ("Later searches", {}),
            ("With ten writes before each", {"writes": 10}),
            ("With a filter that a tenth of the rows pass", {"is_filtered": True}),
        ]:
            figures.append(Figure(title, [table.search(**options) for _ in range(SEARCHES)], "ms", WANTED))
    report.publish("vectors", figures)


if __name__ == "__main__":
    command.run(main)
