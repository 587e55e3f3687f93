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
from ringlab.util.user_errors import UsageError

Octets = bytes | bytearray | str
Ttl = Annotated[int, between(0, MAX_TTL)]
RunCql = Callable[[str, Sequence[object], str], Sequence[Any]]  # CQL, its values and a level, to rows.

_OPTIONAL_TIMESTAMP, _OPTIONAL_TTL = Timestamp | None, Ttl | None

# One statement, and so one atomic write, holds at most so many columns and so many bytes.
_AT_ONCE = 500
_BYTES_AT_ONCE = 4 << 20
LONGEST_VALUE = 15 << 20  # With its names, it must fit in a mutation.


@dataclass(frozen=True)
class Column:
    name: bytes
    value: bytes
    timestamp: int | None = None  # Microseconds. None, in a column to be written, means now.
    ttl: int | None = None  # Seconds left.


@dataclass(frozen=True)
class SuperColumn:
    name: bytes
    value: dict[bytes, Column]  # In order of name.


Columns = Mapping[Any, Octets] | Iterable[Column]
Member = TypeVar("Member", bound=Column | SuperColumn)


class _Span(NamedTuple):
    start: Octets | None
    finish: Octets | None
    reverse: bool


def octets(given: Octets) -> bytes:
    if not isinstance(given, str | bytes | bytearray):
        raise UsageError(f"keys, names and values are bytes or text, not {type(given).__name__}")
    # What the command line could not decode comes back as the bytes that were typed.
    try:
        return given.encode(errors="surrogateescape") if isinstance(given, str) else bytes(given)
    except UnicodeEncodeError:
        raise UsageError(f"{given!r:.60} is not valid UTF-8") from None


class Family(Checked, ABC, Generic[Member]):
    """A *path* is a row's key, followed by as many names as narrow it down."""

    path_columns: ClassVar[tuple[str, ...]]

    def __init__(self, run: RunCql, table: str, consistency: str) -> None:
        self._run = run
        self._table = table
        self.consistency = consistency  # For calls that name no level.

    @classmethod
    def definition(cls) -> str:
        columns = ", ".join(f"{name} blob" for name in (*cls.path_columns, "value"))
        return f"({columns}, PRIMARY KEY ({', '.join(cls.path_columns)}))"

    @classmethod
    def fits(cls, table: Table) -> bool:
        key = tuple(column.name for column in (*table.partition_key, *table.clustering))
        blobs = {name for name, column in table.columns.items() if column.type.name == "blob"}
        plain = len(table.partition_key) == 1 and not any(column.descending for column in table.clustering)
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
        """Both ends are included, and `start` is read first. A super column counts once, and comes whole."""
        return self._slice(key, _Span(start, finish, reverse), count, consistency)

    def multiget(
        self, keys: Iterable[Octets], *ends: Octets | None, **options: Any
    ) -> dict[bytes, list[Member]]:
        """The same slice of each row."""
        return {key: self.slice(key, *ends, **options) for key in map(octets, keys)}

    @abstractmethod
    def _slice(self, key: Octets, span: _Span, count: int, level: str | None) -> list[Member]: ...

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
                updates.append(f"UPDATE {self._table}{using} SET value = ? WHERE {self._at(len(prefix) + 1)}")
                values += [*numbers, octets(column.value), *prefix, octets(column.name)]
            self._run(
                f"BEGIN UNLOGGED BATCH {'; '.join(updates)} APPLY BATCH", values, level or self.consistency
            )

    def _remove(self, path: Sequence[Octets | None], timestamp: int | None, level: str | None) -> None:
        steps = [octets(step) for step in path if step is not None]
        if not steps or None in path[: len(steps)]:
            raise UsageError("name the row, and the super column, that it is removed from")
        using, numbers = _using(TIMESTAMP=timestamp)
        cql = f"DELETE FROM {self._table}{using} WHERE {self._at(len(steps))}"
        self._run(cql, [*numbers, *steps], level or self.consistency)

    def _read(self, where: str, values: Sequence[object], level: str | None) -> list[tuple[Any, Column]]:
        """Each column, with the path above it."""
        selection = f"{', '.join(self.path_columns)}, value, writetime(value), ttl(value)"
        rows = self._run(f"SELECT {selection} FROM {self._table}{where}", values, level or self.consistency)
        # CQL can leave a row with no value, which is no column.
        return [(tuple(row[:-4]), Column(*row[-4:])) for row in rows if row[-3] is not None]

    def _get(self, path: Sequence[Octets], level: str | None) -> list[tuple[Any, Column]]:
        return self._read(f" WHERE {self._at(len(path))}", [octets(step) for step in path], level)

    def _between(self, key: Octets, span: _Span, group: bool = False) -> tuple[str, list[object]]:
        """The rest of a SELECT for a slice of a row."""
        start, finish, reverse = span
        name = self.path_columns[1]
        ends = {">=": finish, "<=": start} if reverse else {">=": start, "<=": finish}
        given = {operator: octets(end) for operator, end in ends.items() if end is not None}
        if len(given) == 2 and given[">="] > given["<="]:
            raise UsageError("a slice's finish must not come before its start, in the direction of reading")
        where = " WHERE key = ?" + "".join(f" AND {name} {operator} ?" for operator in given)
        where += " AND value >= 0x"  # CQL can leave a row with no value, which must not count.
        where += f" GROUP BY {name}" * group + f" ORDER BY {name} DESC" * reverse
        return where, [octets(key), *given.values()]

    def _at(self, depth: int) -> str:
        return " AND ".join(f"{name} = ?" for name in self.path_columns[:depth])


class ColumnFamily(Family[Column]):
    """From a row's key to any columns, sorted by name. No two rows need share any."""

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
        """A column, or the whole row."""
        self._remove([key, name], timestamp, consistency)

    def rows(self, *, consistency: Level | None = None) -> dict[bytes, list[Column]]:
        """Every row, in ring order."""
        by_key = groupby(self._read("", [], consistency), lambda found: found[0][0])
        return {key: [column for _, column in found] for key, found in by_key}

    def _slice(self, key: Octets, span: _Span, count: int, level: str | None) -> list[Column]:
        where, values = self._between(key, span)
        return [
            column for _, column in self._read(f"{where} LIMIT ? ALLOW FILTERING", [*values, count], level)
        ]


class SuperColumnFamily(Family[SuperColumn]):
    """From a row's key to super columns: each a name and a map of columns, with no timestamp of its own."""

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
        """A super column, or one of its columns."""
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
        """A column, a super column, or the whole row."""
        self._remove([key, super_name, name], timestamp, consistency)

    def rows(self, *, consistency: Level | None = None) -> dict[bytes, list[SuperColumn]]:
        """Every row, in ring order."""
        by_key = groupby(self._read("", [], consistency), lambda found: found[0][0])
        return {key: _grouped(found) for key, found in by_key}

    def _slice(self, key: Octets, span: _Span, count: int, level: str | None) -> list[SuperColumn]:
        if count != NO_LIMIT:
            where, values = self._between(key, span, group=True)
            names = self._run(
                f"SELECT super_name FROM {self._table}{where} LIMIT ? ALLOW FILTERING",
                [*values, count],
                level or self.consistency,
            )
            span = span._replace(finish=names[-1][0]) if names else span
        where, values = self._between(key, span)
        return _grouped(self._read(f"{where} ALLOW FILTERING", values, level))[:count]


def _batches(columns: list[Column], path_size: int) -> list[list[Column]]:
    """Nothing is written unless all of it can be."""
    batches: list[list[Column]] = []
    room = 0
    for column in columns:
        require("a column's timestamp", column.timestamp, _OPTIONAL_TIMESTAMP)
        require("a column's ttl", column.ttl, _OPTIONAL_TTL)
        if len(value := octets(column.value)) > LONGEST_VALUE:
            raise UsageError(f"a value is longer than the limit of {LONGEST_VALUE:,} bytes")
        size = path_size + len(octets(column.name)) + len(value)
        if not batches or size > room or len(batches[-1]) == _AT_ONCE:
            batches.append([])
            room = _BYTES_AT_ONCE
        batches[-1].append(column)
        room -= size
    return batches


def _using(**given: int | None) -> tuple[str, list[object]]:
    numbers = {word: number for word, number in given.items() if number is not None}
    return (" USING " + " AND ".join(f"{word} ?" for word in numbers) if numbers else ""), list(
        numbers.values()
    )


def _grouped(found: Iterable[tuple[Any, Column]]) -> list[SuperColumn]:
    return [
        SuperColumn(
            name, {each.name: each for each in sorted((column for _, column in run), key=lambda c: c.name)}
        )
        for name, run in groupby(found, lambda each: each[0][1])
    ]
