"""INSERT, UPDATE and DELETE: plans that turn a binding into mutations."""

from abc import ABC, abstractmethod
from typing import Final

from ringlab.cql.bounds import check_combinations, compile_clusterings, compile_keys, compile_slices
from ringlab.cql.keys import MAX_KEY_BYTES, check_length
from ringlab.cql.plans import UNSET, Binding, Plan, Value
from ringlab.cql.restrictions import Restrictions, has_inequality, names
from ringlab.cql.syntax import (
    DeleteStatement,
    Expression,
    InsertStatement,
    Relation,
    UpdateStatement,
    Using,
    WriteStatement,
)
from ringlab.cql.terms import Receiver, Scope, Term
from ringlab.model.cells import Cell, Deletion, Mutation, Partition, RangeTombstone, Row
from ringlab.model.errors import InvalidRequest
from ringlab.model.schema import Column
from ringlab.model.types import BIGINT, INT

MAX_TTL: Final = 20 * 365 * 86_400
LAST_EXPIRY: Final = 2**31 - 2  # Cassandra's files hold an expiry in a signed int.
_NO_TIMESTAMP: Final = -(2**63)

_OPTIONS: Final = {"TIMESTAMP": Receiver("[timestamp]", BIGINT), "TTL": Receiver("[ttl]", INT)}


class Write(Plan, ABC):
    def __init__(self, where: Restrictions, using: dict[str, Term]) -> None:
        self.table = where.table
        self._keys = compile_keys(where)
        self._timestamp = using.get("TIMESTAMP")

    def mutations(self, binding: Binding) -> list[Mutation]:
        """One for each partition that the statement changes."""
        keys = self._keys(binding)
        timestamp = binding.timestamp
        if self._timestamp and (value := self._timestamp(binding)) is not UNSET:
            if not value:
                raise InvalidRequest("Invalid null value of timestamp")
            timestamp = int.from_bytes(value, signed=True)
        if timestamp == _NO_TIMESTAMP:
            raise InvalidRequest(
                f"Out of bound timestamp, must be in [{_NO_TIMESTAMP + 1}, {~_NO_TIMESTAMP}]"
            )
        partitions = self._partitions(keys, timestamp, binding)
        return [Mutation(self.table.id, partition) for partition in partitions if not partition.is_empty()]

    @abstractmethod
    def _partitions(self, keys: list[bytes], timestamp: int, binding: Binding) -> list[Partition]: ...


class _PartitionDeletion(Write):
    def _partitions(self, keys: list[bytes], timestamp: int, binding: Binding) -> list[Partition]:
        return [Partition(key, deletion=Deletion(timestamp, binding.now)) for key in keys]


class _RangeDeletion(Write):
    def __init__(self, where: Restrictions, using: dict[str, Term]) -> None:
        super().__init__(where, using)
        self._slices = compile_slices(where, deleting=True)

    def _partitions(self, keys: list[bytes], timestamp: int, binding: Binding) -> list[Partition]:
        deletion = Deletion(timestamp, binding.now)
        tombstones = [RangeTombstone(each.start, each.end, deletion) for each in self._slices(binding)]
        check_combinations(len(keys) * len(tombstones))
        return [Partition(key, range_tombstones=tombstones) for key in keys]


class _RowWrite(Write):
    def __init__(self, where: Restrictions, using: dict[str, Term]) -> None:
        super().__init__(where, using)
        self._clusterings = compile_clusterings(where.table, where.clustering)

    def _places(self, keys: list[bytes], binding: Binding) -> list[tuple[bytes, tuple[bytes, ...]]]:
        """Each row's position and clustering key."""
        places = []
        for clustering in self._clusterings(binding):
            check_length(sum(map(len, clustering)))
            places.append((self.table.position(clustering), clustering))
        check_combinations(len(keys) * len(places))
        return places


class _RowDeletion(_RowWrite):
    def _partitions(self, keys: list[bytes], timestamp: int, binding: Binding) -> list[Partition]:
        deletion = Deletion(timestamp, binding.now)
        rows = [Row(*place, {}, deletion=deletion) for place in self._places(keys, binding)]
        return [Partition(key, rows) for key in keys]


class _CellWrite(_RowWrite):
    """INSERT, UPDATE, and a DELETE of columns, which sets them to null."""

    def __init__(
        self, where: Restrictions, using: dict[str, Term], cells: dict[str, Term], insert: bool
    ) -> None:
        super().__init__(where, using)
        self._cells = list(cells.items())
        self._insert = insert
        self._ttl = using.get("TTL")

    def _partitions(self, keys: list[bytes], timestamp: int, binding: Binding) -> list[Partition]:
        places = self._places(keys, binding)
        now, ttl = binding.now, self._time_to_live(binding)
        liveness = Cell.written(b"", timestamp, now, ttl) if self._insert else None
        partitions = []
        for key in keys:
            rows = []
            for position, clustering in places:
                # Terms are evaluated for each row, so that each gets a uuid() of its own.
                cells = {
                    name: Cell.written(value, timestamp, now, ttl)
                    for name, term in self._cells
                    if (value := term(binding)) is not UNSET
                }
                if cells or liveness:
                    rows.append(Row(position, clustering, cells, liveness))
            partitions.append(Partition(key, rows))
        return partitions

    def _time_to_live(self, binding: Binding) -> int:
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


def plan_write(statement: WriteStatement, scope: Scope) -> Write:
    using = _using(statement.using, scope)
    match statement:
        case InsertStatement():
            return _insert(statement, scope, using)
        case UpdateStatement():
            return _update(statement, scope, using)
        case DeleteStatement():
            return _delete(statement, scope, using)


def _using(options: list[Using], scope: Scope) -> dict[str, Term]:
    return {each.option: scope.term(each.value, _OPTIONS[each.option]) for each in options}


def _insert(statement: InsertStatement, scope: Scope, using: dict[str, Term]) -> Write:
    if len(statement.columns) != len(statement.values):
        raise InvalidRequest("Unmatched column names/values")
    values = dict(zip(statement.columns, statement.values, strict=True))
    if len(values) < len(statement.columns):
        raise InvalidRequest("The column names contains duplicates")
    cells, relations = {}, []
    for name, value in values.items():
        column = scope.column(name)
        if column.kind == "regular":
            cells[name] = _cell(scope, column, value)
        else:
            relations.append(Relation([name], "=", value))
    return _CellWrite(_where("INSERT", scope, relations), using, cells, insert=True)


def _update(statement: UpdateStatement, scope: Scope, using: dict[str, Term]) -> Write:
    cells = {}
    for name, value in ((each.target.column, each.value) for each in statement.assignments):
        column = scope.column(name)
        if column.kind != "regular":
            raise InvalidRequest(f"PRIMARY KEY part {name} found in SET part")
        cells[name] = _cell(scope, column, value)
    return _CellWrite(_where("UPDATE", scope, statement.where), using, cells, insert=False)


def _delete(statement: DeleteStatement, scope: Scope, using: dict[str, Term]) -> Write:
    columns = [target.column for target in statement.targets]
    for name in columns:
        if scope.column(name).kind != "regular":
            raise InvalidRequest(f"Invalid identifier {name} for deletion (should not be a PRIMARY KEY part)")
    where = _where("DELETE", scope, statement.where)
    names_rows = not where.unrestricted(scope.table.clustering) and not has_inequality(where.clustering)
    if columns:
        if not names_rows:
            raise InvalidRequest("Range deletions are not supported for specific columns")
        return _CellWrite(where, using, dict.fromkeys(columns, lambda _: None), insert=False)
    if not where.clustering:
        return _PartitionDeletion(where, using)
    return _RowDeletion(where, using) if names_rows else _RangeDeletion(where, using)


def _cell(scope: Scope, column: Column, expression: Expression) -> Term:
    table, term = scope.table, scope.term(expression, column)
    index = next((index for index in table.indexes if index.column == column.name), None)
    if index is None:
        return term

    def indexed(binding: Binding) -> Value:
        value = term(binding)
        if isinstance(value, bytes) and len(value) >= MAX_KEY_BYTES:
            raise InvalidRequest(
                f"Cannot index value of size {len(value)} for index {index.name} on "
                f"{table.keyspace}.{table.name}({column.name}) (maximum allowed size={MAX_KEY_BYTES})"
            )
        return value

    return indexed


def _where(verb: str, scope: Scope, relations: list[Relation]) -> Restrictions:
    table, where = scope.table, Restrictions(scope, relations, filtering=False, indexes=False)
    missing = where.unrestricted(table.partition_key)
    if where.token and (missing or has_inequality(where.partition_key)):
        raise InvalidRequest(f"The token function cannot be used in WHERE clauses for {verb} statements")
    if missing:
        raise InvalidRequest(f"Some partition key parts are missing: {names(missing)}")
    if has_inequality(where.partition_key):
        raise InvalidRequest(
            "Only EQ and IN relation are supported on the partition key "
            f"(unless you use the token() function) for {verb} statements"
        )
    if verb == "DELETE":
        where.refuse_clustering_gap()
    elif has_inequality(where.clustering):
        raise InvalidRequest(
            f"Slice restrictions are not supported on the clustering columns in {verb} statements"
        )
    elif missing := where.unrestricted(table.clustering):
        raise InvalidRequest(f"Some clustering keys are missing: {names(missing)}")
    if where.regular:
        columns = names(restriction.columns[0] for restriction in where.regular)
        raise InvalidRequest(f"Non PRIMARY KEY columns found in where clause: {columns} ")
    return where
