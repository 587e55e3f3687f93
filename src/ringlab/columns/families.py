"""Cassandra's older, schema-less view: column families and super column families.

A family is a table whose clustering key is the column's name, so it replicates, reconciles and shows up in
CQL like any other. Keys, names and values are bytes; text is taken as UTF-8.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, TypeVar

from ringlab.config.arguments import Checked, Timestamp, between, require
from ringlab.config.levels import Level
from ringlab.model.cells import MAX_TTL
from ringlab.model.read_command import NO_LIMIT
from ringlab.model.schema.tables import Table
from ringlab.model.types.names import identifier
from ringlab.util.user_errors import UsageError

Octets = bytes | bytearray | str
Ttl = Annotated[int, between(0, MAX_TTL)]
# Runs CQL with these values at this consistency level, and returns the rows.
RunCql = Callable[[str, Sequence[object], str], Sequence[Any]]

_OPTIONAL_TIMESTAMP, _OPTIONAL_TTL = Timestamp | None, Ttl | None

# A larger insert is split into several batches, and only each batch is atomic.
_MAX_BATCH_COLUMNS = 500
_MAX_BATCH_BYTES = 4 << 20
LONGEST_VALUE = 15 << 20  # The value, with its key and names, must fit in one mutation.


@dataclass(frozen=True)
class Column:
    """A name and a value, with the time of the write and the time left to live."""

    name: bytes
    value: bytes
    timestamp: int | None = None  # Microseconds. None, in a column to be written, means now.
    ttl: int | None = None  # Seconds left.


@dataclass(frozen=True)
class SuperColumn:
    """A named group of columns."""

    name: bytes
    value: dict[bytes, Column]  # In order of name.


Columns = Mapping[Any, Octets] | Iterable[Column]
Member = TypeVar("Member", bound=Column | SuperColumn)


class _Slice(NamedTuple):
    start: Octets | None
    finish: Octets | None
    reverse: bool


def octets(given: Octets) -> bytes:
    if not isinstance(given, str | bytes | bytearray):
        raise UsageError(f"keys, names and values are bytes or text, not {type(given).__name__}")
    # surrogateescape restores the bytes of a command-line argument that was not valid UTF-8.
    try:
        return given.encode(errors="surrogateescape") if isinstance(given, str) else bytes(given)
    except UnicodeEncodeError:
        raise UsageError(f"{given!r:.60} is not valid UTF-8") from None


class Family(Checked, ABC, Generic[Member]):
    """What the two kinds of family share. A *path* is a row's key, followed by names that narrow it down."""

    path_columns: ClassVar[tuple[str, ...]]

    def __init__(self, run: RunCql, table: Table, consistency: str) -> None:
        self._run = run
        self._table = table.cql_name
        self._path = [identifier(column.name) for column in (*table.partition_key, *table.clustering)]
        self._value = identifier(table.compact_value.name) if table.compact_value else "value"
        self.consistency = consistency  # The default for calls that give no level.

    @classmethod
    def definition(cls) -> str:
        columns = ", ".join(f"{name} blob" for name in (*cls.path_columns, "value"))
        return f"({columns}, PRIMARY KEY ({', '.join(cls.path_columns)}))"

    @classmethod
    def fits(cls, table: Table) -> bool:
        """Returns whether the table has the columns and the primary key of this kind of family.

        The columns of a table with COMPACT STORAGE may have any names.
        """
        key = tuple(column.name for column in (*table.partition_key, *table.clustering))
        blobs = {name for name, column in table.columns.items() if column.type.name == "blob"}
        plain = len(table.partition_key) == 1 and not any(column.descending for column in table.clustering)
        if table.compact:
            return plain and len(key) == len(cls.path_columns) and blobs == table.columns.keys()
        return key == cls.path_columns and plain and blobs >= {*key, "value"}

    def slice(
        self,
        key: Octets,
        start: Octets | None = None,
        finish: Octets | None = None,
        *,
        count: int = NO_LIMIT,
        reverse: bool = False,
        consistency: Level | None = None,
    ) -> list[Member]:
        """Returns the row's columns from `start` to `finish`, both included, in the order of reading.

        A super column counts as one towards `count`, and is returned whole.
        """
        return self._slice(key, _Slice(start, finish, reverse), count, consistency)

    def multiget(
        self, keys: Iterable[Octets], *ends: Octets | None, **options: Any
    ) -> dict[bytes, list[Member]]:
        """Returns the same slice of each row, by key."""
        return {key: self.slice(key, *ends, **options) for key in map(octets, keys)}

    @abstractmethod
    def _slice(self, key: Octets, bounds: _Slice, count: int, level: str | None) -> list[Member]: ...

    def _write(
        self,
        path: Sequence[Octets],
        given: Columns,
        timestamp: int | None,
        ttl: int | None,
        level: str | None,
    ) -> None:
        if isinstance(given, Mapping):
            given = [Column(octets(name), octets(value)) for name, value in given.items()]
        prefix = [octets(step) for step in path]
        for batch in _batches(list(given), sum(map(len, prefix))):
            updates, values = [], []
            for column in batch:
                stamp = timestamp if column.timestamp is None else column.timestamp
                using, numbers = _using(TIMESTAMP=stamp, TTL=ttl if column.ttl is None else column.ttl)
                where = self._path_equals(len(prefix) + 1)
                updates.append(f"UPDATE {self._table}{using} SET {self._value} = ? WHERE {where}")
                values += [*numbers, octets(column.value), *prefix, octets(column.name)]
            self._run(
                f"BEGIN UNLOGGED BATCH {'; '.join(updates)} APPLY BATCH", values, level or self.consistency
            )

    def _remove(self, path: Sequence[Octets | None], timestamp: int | None, level: str | None) -> None:
        steps = [octets(step) for step in path if step is not None]
        if not steps or None in path[: len(steps)]:
            raise UsageError("name the row, and the super column, that it is removed from")
        using, numbers = _using(TIMESTAMP=timestamp)
        cql = f"DELETE FROM {self._table}{using} WHERE {self._path_equals(len(steps))}"
        self._run(cql, [*numbers, *steps], level or self.consistency)

    def _read(self, where: str, values: Sequence[object], level: str | None) -> list[tuple[Any, Column]]:
        """Returns each column that `where` selects, with the path of its row or super column."""
        selection = f"{', '.join(self._path)}, {self._value}, writetime({self._value}), ttl({self._value})"
        rows = self._run(f"SELECT {selection} FROM {self._table}{where}", values, level or self.consistency)
        # A write in CQL can leave a row without a value. Such a row is not a column.
        return [(tuple(row[:-4]), Column(*row[-4:])) for row in rows if row[-3] is not None]

    def _get(self, path: Sequence[Octets], level: str | None) -> list[tuple[Any, Column]]:
        return self._read(f" WHERE {self._path_equals(len(path))}", [octets(step) for step in path], level)

    def _slice_clauses(self, key: Octets, bounds: _Slice, group: bool = False) -> tuple[str, list[object]]:
        """Returns the WHERE and later clauses that select a slice of a row, and their values."""
        start, finish, reverse = bounds
        key_name, name, *_ = self._path
        ends = {">=": finish, "<=": start} if reverse else {">=": start, "<=": finish}
        given = {operator: octets(end) for operator, end in ends.items() if end is not None}
        if len(given) == 2 and given[">="] > given["<="]:
            raise UsageError("a slice's finish must not come before its start, in the direction of reading")
        where = f" WHERE {key_name} = ?" + "".join(f" AND {name} {operator} ?" for operator in given)
        where += f" AND {self._value} >= 0x"  # Rows without a value must not count towards the LIMIT.
        where += f" GROUP BY {name}" if group else ""
        where += f" ORDER BY {name} DESC" if reverse else ""
        return where, [octets(key), *given.values()]

    def _path_equals(self, depth: int) -> str:
        return " AND ".join(f"{name} = ?" for name in self._path[:depth])


class ColumnFamily(Family[Column]):
    """Maps each row's key to columns that are sorted by name. Each row may have different columns."""

    path_columns = ("key", "name")

    def insert(
        self,
        key: Octets,
        columns: Columns,
        *,
        timestamp: Timestamp | None = None,
        ttl: Ttl | None = None,
        consistency: Level | None = None,
    ) -> None:
        self._write([key], columns, timestamp, ttl, consistency)

    def get(self, key: Octets, name: Octets, *, consistency: Level | None = None) -> Column | None:
        return next((column for _, column in self._get([key, name], consistency)), None)

    def remove(
        self,
        key: Octets,
        name: Octets | None = None,
        *,
        timestamp: Timestamp | None = None,
        consistency: Level | None = None,
    ) -> None:
        """Deletes one column or, without a name, the whole row."""
        self._remove([key, name], timestamp, consistency)

    def rows(self, *, consistency: Level | None = None) -> dict[bytes, list[Column]]:
        """Returns every row, in token order."""
        by_key = groupby(self._read("", [], consistency), lambda found: found[0][0])
        return {key: [column for _, column in found] for key, found in by_key}

    def _slice(self, key: Octets, bounds: _Slice, count: int, level: str | None) -> list[Column]:
        where, values = self._slice_clauses(key, bounds)
        return [
            column for _, column in self._read(f"{where} LIMIT ? ALLOW FILTERING", [*values, count], level)
        ]


class SuperColumnFamily(Family[SuperColumn]):
    """Maps each row's key to super columns. A super column has no timestamp of its own."""

    path_columns = ("key", "super_name", "name")

    def insert(
        self,
        key: Octets,
        super_name: Octets,
        columns: Columns,
        *,
        timestamp: Timestamp | None = None,
        ttl: Ttl | None = None,
        consistency: Level | None = None,
    ) -> None:
        self._write([key, super_name], columns, timestamp, ttl, consistency)

    def get(
        self, key: Octets, super_name: Octets, name: Octets | None = None, *, consistency: Level | None = None
    ) -> SuperColumn | Column | None:
        """Returns a super column or, given `name`, one of its columns."""
        if name is None:
            return next(iter(_grouped(self._get([key, super_name], consistency))), None)
        return next((column for _, column in self._get([key, super_name, name], consistency)), None)

    def remove(
        self,
        key: Octets,
        super_name: Octets | None = None,
        name: Octets | None = None,
        *,
        timestamp: Timestamp | None = None,
        consistency: Level | None = None,
    ) -> None:
        """Deletes a column, a super column or the whole row, according to how many names are given."""
        self._remove([key, super_name, name], timestamp, consistency)

    def rows(self, *, consistency: Level | None = None) -> dict[bytes, list[SuperColumn]]:
        """Returns every row, in token order."""
        by_key = groupby(self._read("", [], consistency), lambda found: found[0][0])
        return {key: _grouped(found) for key, found in by_key}

    def _slice(self, key: Octets, bounds: _Slice, count: int, level: str | None) -> list[SuperColumn]:
        if count != NO_LIMIT:
            where, values = self._slice_clauses(key, bounds, group=True)
            names = self._run(
                f"SELECT {self._path[1]} FROM {self._table}{where} LIMIT ? ALLOW FILTERING",
                [*values, count],
                level or self.consistency,
            )
            bounds = bounds._replace(finish=names[-1][0]) if names else bounds
        where, values = self._slice_clauses(key, bounds)
        return _grouped(self._read(f"{where} ALLOW FILTERING", values, level))[:count]


def _batches(columns: list[Column], path_size: int) -> list[list[Column]]:
    """Splits the columns into batches. All are checked first, so that a bad one stops the whole insert."""
    batches: list[list[Column]] = []
    room = 0
    for column in columns:
        require("a column's timestamp", column.timestamp, _OPTIONAL_TIMESTAMP)
        require("a column's ttl", column.ttl, _OPTIONAL_TTL)
        if len(value := octets(column.value)) > LONGEST_VALUE:
            raise UsageError(f"a value is longer than the limit of {LONGEST_VALUE:,} bytes")
        size = path_size + len(octets(column.name)) + len(value)
        if not batches or size > room or len(batches[-1]) == _MAX_BATCH_COLUMNS:
            batches.append([])
            room = _MAX_BATCH_BYTES
        batches[-1].append(column)
        room -= size
    return batches


def _using(**given: int | None) -> tuple[str, list[object]]:
    numbers = {word: number for word, number in given.items() if number is not None}
    clause = " AND ".join(f"{word} ?" for word in numbers)
    return f" USING {clause}" if numbers else "", list(numbers.values())


def _grouped(found: Iterable[tuple[Any, Column]]) -> list[SuperColumn]:
    return [
        SuperColumn(
            name, {each.name: each for each in sorted((column for _, column in run), key=lambda c: c.name)}
        )
        for name, run in groupby(found, lambda each: each[0][1])
    ]
