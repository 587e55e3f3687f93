"""Workloads that can be sent both to a real node and to a simulated one."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Final

ROW_BYTES: Final = 100
PARTITIONS: Final = 4096
_ROWS_IN_A_BATCH: Final = 50


@dataclass(frozen=True)
class LoadStatement:
    """A statement in which `{table}` stands for the workload's table, and its values for a partition key."""

    cql: str
    values: Callable[[int], Sequence[int | bytes]] = lambda key: (key,)


@dataclass(frozen=True)
class CalibrationWorkload:
    """Requests to a table of their own. Each is an operation of `mix` on one partition, both drawn evenly."""

    name: str
    mix: Sequence[LoadStatement]
    fill: Sequence[LoadStatement] = ()  # Each runs once on every partition, before any request.
    partitions: int = PARTITIONS
    columns: str = "v blob"
    is_flushed: bool = False  # A flush follows each operation of `fill`. On a real node that takes nodetool.

    def create(self, table: str) -> str:
        # Without `allow_auto_snapshot`, dropping the table would leave a snapshot that CQL cannot remove.
        return (
            f"CREATE TABLE {table} (k int, c int, {self.columns}, PRIMARY KEY (k, c)) "
            "WITH allow_auto_snapshot = false"
        )

    def requests(self, count: int) -> Iterator[tuple[LoadStatement, int]]:
        """Yields operations with their keys. The keys take turns, so that transactions do not contend."""
        rng = random.Random(0)
        keys = rng.sample(range(self.partitions), self.partitions)
        for number in range(count):
            yield rng.choice(self.mix), keys[number % self.partitions]


SELECT: Final = LoadStatement("SELECT c, v FROM {table} WHERE k = ?")


def insert(rows: int = 1, size: int = ROW_BYTES, first: int = 0) -> LoadStatement:
    """Writes so many rows to one partition."""
    value = random.Random(size).randbytes(size)
    inserts = [f"INSERT INTO {{table}} (k, c, v) VALUES (?, {first + row}, ?)" for row in range(rows)]
    return LoadStatement(_batch(inserts), lambda key: (key, value) * rows)


def _batch(statements: Sequence[str]) -> str:
    if len(statements) == 1:
        return statements[0]
    return f"BEGIN UNLOGGED BATCH {'; '.join(statements)}; APPLY BATCH"


def writing(name: str, rows: int = 1, size: int = ROW_BYTES) -> CalibrationWorkload:
    return CalibrationWorkload(name, [insert(rows, size)])


def writing_partitions(name: str, partitions: int) -> CalibrationWorkload:
    one = insert()

    def values(key: int) -> list[int | bytes]:
        return [value for number in range(partitions) for value in one.values(key + number)]

    return CalibrationWorkload(name, [LoadStatement(_batch([one.cql] * partitions), values)])


def reading_partitions(name: str, partitions: int) -> CalibrationWorkload:
    select = LoadStatement(
        f"SELECT c, v FROM {{table}} WHERE k IN ({', '.join('?' * partitions)})",
        lambda key: [(key + number) % PARTITIONS for number in range(partitions)],
    )
    return CalibrationWorkload(name, [select], [insert()])


def reading(name: str, rows: int = 1, size: int = ROW_BYTES, tombstones: int = 0) -> CalibrationWorkload:
    """Reads whole partitions, in each of which the deleted rows come before the live ones."""
    fill = [_delete(count, first) for first, count in _batches(0, tombstones)]
    fill += [insert(count, size, first) for first, count in _batches(tombstones, rows)]
    is_small = rows + tombstones <= 10 and size <= 1024
    return CalibrationWorkload(name, [SELECT], fill, partitions=PARTITIONS if is_small else 64)


def _delete(rows: int, first: int) -> LoadStatement:
    deletes = [f"DELETE FROM {{table}} WHERE k = ? AND c = {first + row}" for row in range(rows)]
    return LoadStatement(_batch(deletes), lambda key: (key,) * rows)


def _batches(first: int, rows: int) -> list[tuple[int, int]]:
    starts = range(0, rows, _ROWS_IN_A_BATCH)
    return [(first + start, min(_ROWS_IN_A_BATCH, rows - start)) for start in starts]


# Each differs from one of the first two in one quantity. Cassandra logs any read of over 1,000 tombstones.
FITTED: Final = (
    writing("write 1 row"),
    reading("read 1 row"),
    writing_partitions("write 10 partitions", 10),
    reading_partitions("read 10 partitions", 10),
    writing("write 20 rows", rows=20),
    writing("write 8 KiB", size=8 * 1024),
    reading("read 100 rows", rows=100),
    reading("read 32 KiB", size=32 * 1024),
    reading("read past 500 tombstones", tombstones=500),
)
