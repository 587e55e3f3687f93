"""The kinds of checked INSERT, UPDATE and DELETE, and what each writes to the rows that it names."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Final, Literal

from msgspec import Struct

from ringlab.cql.expressions.terms import Term
from ringlab.cql.keys import check_keys, check_length
from ringlab.cql.plans import UNSET, Binding
from ringlab.cql.where.bounds import check_combinations, compile_clusterings, compile_keys, compile_slices
from ringlab.cql.where.restrictions import Restrictions
from ringlab.cql.write.conditions import Conditions
from ringlab.cql.write.operations import Operation
from ringlab.cql.write.row_writer import RowWriter
from ringlab.model.cells import AFTER, MAX_TTL, Cell, Deletion, Partition, RangeTombstone, Row, Slice
from ringlab.model.errors import InvalidRequest
from ringlab.model.reconcile import merge

MAX_LIST_EDITS: Final = 256  # Edits by index or by value in one statement. Each scans the whole list.
LAST_EXPIRY: Final = 2**31 - 2  # Cassandra's files hold an expiry in a signed int.
_NO_TIMESTAMP: Final = -(2**63)
STATIC: Final = b""  # The position of the static row.

StatementType = Literal["INSERT", "UPDATE", "DELETE"]
RowKey = tuple[bytes, tuple[bytes, ...]]  # A row's position and clustering key.
StoredPartitions = Mapping[
    tuple[bytes, bytes], Partition
]  # What was read before writing, by table id and key.
Paths = Iterator[bytes] | None  # Cell paths for elements appended to lists. With None, the clock gives them.


def row_slice(position: bytes) -> Slice:
    return Slice(position, position + AFTER)


def merged(versions: Sequence[Partition]) -> Partition:
    """Merges versions of a partition.

    Many are merged by halves, since one by one would take quadratic time.
    """
    if len(versions) > 8:
        half = len(versions) // 2
        return merge([merged(versions[:half]), merged(versions[half:])])
    return merge(versions) if len(versions) > 1 else versions[0]


def _row_at(partition: Partition, position: bytes) -> Row | None:
    index = bisect_left(rows := partition.rows, position, key=attrgetter("position"))
    return rows[index] if index < len(rows) and rows[index].position == position else None


def timestamp_of(term: Term, binding: Binding) -> int:
    value = term(binding)
    if value is UNSET:
        return binding.timestamp
    if not value:
        raise InvalidRequest("Invalid null value of timestamp")
    return int.from_bytes(value, signed=True)


class BoundModification(Struct):
    """A statement with its keys evaluated. That is done only once, because a key may call `uuid()`."""

    statement: "Modification"
    binding: Binding
    keys: list[bytes]
    row_keys: list[RowKey]

    def rows_read(self) -> list[Slice]:
        return [row_slice(position) for position, _ in self.row_keys] if self.statement.names_rows else []


class WriteClauses(Struct):
    """The checked clauses that INSERT, UPDATE and DELETE have in common."""

    verb: StatementType
    where: Restrictions
    using: dict[str, Term]
    conditions: Conditions | None


class Modification(ABC):
    """One checked INSERT, UPDATE or DELETE, which Cassandra calls a ModificationStatement."""

    writes_static = False
    columns_read: frozenset[str] = frozenset()  # The columns whose new value depends on the old one.

    def __init__(self, clauses: WriteClauses) -> None:
        self.verb, self.where = clauses.verb, clauses.where
        self.using, self.conditions = clauses.using, clauses.conditions
        self.table = table = clauses.where.table
        if self.conditions and table.is_counter:
            raise InvalidRequest("Conditional updates are not supported on counter tables")
        if self.conditions and "TIMESTAMP" in self.using:
            raise InvalidRequest("Cannot provide custom timestamp for conditional updates")
        self.names_rows = bool(self.where.clustering or not table.clustering)
        self._keys = compile_keys(self.where)
        self._clusterings = compile_clusterings(table, self.where.clustering)
        self._timestamp = self.using.get("TIMESTAMP")

    def refuse_counter_options(self) -> None:
        for option, name in ("TIMESTAMP", "timestamp"), ("TTL", "TTL"):
            if self.table.is_counter and option in self.using:
                raise InvalidRequest(f"Cannot provide custom {name} for counter updates")

    def bind(self, binding: Binding, keys: list[bytes]) -> BoundModification:
        row_keys = []
        for clustering in self._clusterings(binding):
            check_length(sum(map(len, clustering)))
            if self.table.compact and clustering == (b"",) and len(self.table.clustering) == 1:
                raise InvalidRequest(
                    f"Invalid empty or null value for column {self.table.clustering[0].name}"
                )
            row_keys.append((self.table.position(clustering), clustering))
        if len(row_keys) > 1:
            check_combinations(len(keys) * len(row_keys))
        return BoundModification(self, binding, keys, row_keys)

    def keys(self, binding: Binding) -> list[bytes]:
        check_keys(keys := self._keys(binding))
        return keys

    def timestamp(self, binding: Binding) -> int:
        timestamp = timestamp_of(self._timestamp, binding) if self._timestamp else binding.timestamp
        if timestamp == _NO_TIMESTAMP:
            raise InvalidRequest(
                f"Out of bound timestamp, must be in [{_NO_TIMESTAMP + 1}, {~_NO_TIMESTAMP}]"
            )
        return timestamp

    @abstractmethod
    def partitions(
        self, change: BoundModification, timestamp: int, current: StoredPartitions, paths: Paths
    ) -> list[Partition]:
        """Returns what the statement writes: one partition for each key, which may be empty."""


class PartitionDeletion(Modification):
    """A DELETE of whole partitions."""

    def partitions(
        self, change: BoundModification, timestamp: int, current: StoredPartitions, paths: Paths
    ) -> list[Partition]:
        return [Partition(key, deletion=Deletion(timestamp, change.binding.now)) for key in change.keys]


class RangeDeletion(Modification):
    """A DELETE of ranges of rows, which writes range tombstones."""

    def __init__(self, clauses: WriteClauses) -> None:
        super().__init__(clauses)
        self._slices = compile_slices(clauses.where, deleting=True)

    def bind(self, binding: Binding, keys: list[bytes]) -> BoundModification:
        return BoundModification(self, binding, keys, [])

    def partitions(
        self, change: BoundModification, timestamp: int, current: StoredPartitions, paths: Paths
    ) -> list[Partition]:
        deletion = Deletion(timestamp, change.binding.now)
        tombstones = [RangeTombstone(each.start, each.end, deletion) for each in self._slices(change.binding)]
        check_combinations(len(change.keys) * len(tombstones))
        return [Partition(key, range_tombstones=tombstones) for key in change.keys]


class ColumnRangeDeletion(RangeDeletion):
    """A DELETE of columns in a range of rows.

    Cassandra prepares it, and refuses it if the range is not empty.
    """

    def partitions(
        self, change: BoundModification, timestamp: int, current: StoredPartitions, paths: Paths
    ) -> list[Partition]:
        partitions = super().partitions(change, timestamp, current, paths)
        if any(each.range_tombstones for each in partitions):
            raise InvalidRequest("Range deletions are not supported for specific columns")
        return partitions


class RowDeletion(Modification):
    """A DELETE of whole rows, each named by its full primary key."""

    def partitions(
        self, change: BoundModification, timestamp: int, current: StoredPartitions, paths: Paths
    ) -> list[Partition]:
        deletion = Deletion(timestamp, change.binding.now)
        rows = [Row(*row_key, {}, deletion=deletion) for row_key in change.row_keys]
        return [Partition(key, rows) for key in change.keys]


class ColumnWrite(Modification):
    """An INSERT, an UPDATE or a DELETE of columns.

    Terms are evaluated again for each row, so that each row gets its own `uuid()`.
    """

    def __init__(self, clauses: WriteClauses, operations: Sequence[Operation]) -> None:
        super().__init__(clauses)
        if sum(each.reads for each in operations) > MAX_LIST_EDITS:
            raise InvalidRequest(
                f"Statement edits lists by index or by value too often: ringlab's limit is {MAX_LIST_EDITS}"
            )
        self.operations = operations
        self._regular = [each for each in operations if each.column.kind == "regular"]
        self._static = [each for each in operations if each.column.kind == "static"]
        self._ttl = self.using.get("TTL")
        self._writes_liveness = self.verb == "INSERT" and not self.table.compact
        self.writes_static = bool(self._static)
        self.columns_read = frozenset(each.column.cell_name for each in operations if each.reads)

    def partitions(
        self, change: BoundModification, timestamp: int, current: StoredPartitions, paths: Paths
    ) -> list[Partition]:
        binding, ttl = change.binding, self.time_to_live(change.binding)
        liveness = Cell.written(b"", timestamp, binding.now, ttl) if self._writes_liveness else None

        def write(
            operations: list[Operation], row_key: RowKey, stored: Row | None, liveness: Cell | None
        ) -> Row | None:
            writer = RowWriter(binding, timestamp, ttl, stored, paths)
            for operation in operations:
                operation.apply(writer)
            return writer.row(*row_key, liveness)

        partitions = []
        for key in change.keys:
            held = current[self.table.id, key] if self.columns_read else Partition(key)
            row_keys = change.row_keys if self.names_rows else []
            rows = [
                row for at in row_keys if (row := write(self._regular, at, _row_at(held, at[0]), liveness))
            ]
            # As in Cassandra, static operations run once for each row named, so an append repeats that often.
            statics = [
                Partition(key, static=write(self._static, (STATIC, ()), held.static, None))
                for _ in (change.row_keys if self._static else ())
            ]
            static = merged(statics).static if statics else None
            partitions.append(Partition(key, rows, static=static))
        return partitions

    def time_to_live(self, binding: Binding) -> int:
        value = self._ttl(binding) if self._ttl else UNSET
        if value is UNSET:
            ttl = self.table.options.default_time_to_live
        else:
            ttl = int.from_bytes(value or b"", signed=True)
        if not ttl:
            return 0
        if ttl < 0:
            raise InvalidRequest(f"A TTL must be greater or equal to 0, but was {ttl}")
        if ttl > MAX_TTL:
            raise InvalidRequest(f"ttl is too large. requested ({ttl}) maximum ({MAX_TTL})")
        if binding.now + ttl > LAST_EXPIRY:
            raise InvalidRequest(
                f"Request on table {self.table.keyspace}.{self.table.name} with "
                f"{'default ' if value is UNSET else ''}ttl of {ttl} seconds exceeds maximum supported "
                "expiration date of 2038-01-19T03:14:06+00:00. In order "
                "to avoid this use a lower TTL, change "
                "the expiration date overflow policy or upgrade to a version where this limitation is fixed. "
                "See CASSANDRA-14092 and CASSANDRA-14227 for more details."
            )
        return ttl


class SimpleCellWrite(ColumnWrite):
    """Fast path for the commonest write, which sets only single-cell regular columns.

    It needs no RowWriter.
    """

    def __init__(self, clauses: WriteClauses, operations: Sequence[Operation]) -> None:
        super().__init__(clauses, operations)
        self._cells = [(each.column.cell_name, each.sets_cell_to) for each in operations if each.sets_cell_to]

    def partitions(
        self, change: BoundModification, timestamp: int, current: StoredPartitions, paths: Paths
    ) -> list[Partition]:
        binding = change.binding
        now, ttl = binding.now, self.time_to_live(binding)
        liveness = Cell.written(b"", timestamp, now, ttl) if self._writes_liveness else None
        partitions = []
        for key in change.keys:
            rows = []
            for position, clustering in change.row_keys:
                cells = {
                    name: Cell.written(value, timestamp, now, ttl)
                    for name, term in self._cells
                    if (value := term(binding)) is not UNSET
                }
                if cells or liveness:
                    rows.append(Row(position, clustering, cells, liveness))
            partitions.append(Partition(key, rows))
        return partitions
