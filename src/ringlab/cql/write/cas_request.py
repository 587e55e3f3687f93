"""Evaluates a conditional statement or batch: what it reads, whether it applies, and its result."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from ringlab.cql.plans import Binding
from ringlab.cql.where.relations import has_in
from ringlab.cql.write.conditions import EXISTS, NOT_EXISTS, Existence, Test
from ringlab.cql.write.modifications import STATIC, BoundModification, Modification, merged, row_slice
from ringlab.model.cells import ALL_ROWS, Deletion, Elements, Partition, Row
from ringlab.model.errors import InvalidRequest, Unsupported
from ringlab.model.multi_cell import value_of
from ringlab.model.reconcile import merge
from ringlab.model.results import ColumnSpec, Rows, Values
from ringlab.model.schema.tables import REPLICATED_SYSTEM_KEYSPACES, ColumnMetadata, Table
from ringlab.model.types import BOOLEAN
from ringlab.ring.token import split_key


class CasRequest:
    """The compare-and-set that one Paxos round decides: conditions on one partition, and changes to it."""

    def __init__(self, parts: Sequence[tuple[Modification, Binding]], *, in_batch: bool) -> None:
        self.table = table = parts[0][0].table
        require_paxos(table)
        self._now = parts[0][1].now
        self._conditions: dict[bytes, Existence | list[Test]] = {}  # Keyed by the row's position.
        changes: list[BoundModification] = []
        for statement, binding in parts:
            keys = statement.keys(binding)
            _check_one_row(statement, keys, changes[0].keys if changes else keys, in_batch)
            changes.append(statement.bind(binding, keys))
            self._add(changes[-1])
        self.changes = changes
        self.key = changes[0].keys[0]
        # If all conditions are static, the first row is read too, to tell whether the partition exists.
        positions = sorted(position for position in self._conditions if not self._is_static(position))
        self.slices = tuple(map(row_slice, positions)) or (ALL_ROWS,)
        self.first_row_only = not positions

        statements = [change.statement for change in changes]
        conditional = [statement for statement in statements if statement.conditions]
        tested = [column for each in conditional if each.conditions for column in each.conditions.columns]
        self._columns_read = {column.cell_name for column in tested}.union(
            *(each.columns_read for each in conditional)
        )
        if any(statement.names_rows for statement in statements):
            self._columns_read.update(
                column.cell_name for column in table.columns.values() if column.kind == "regular"
            )
        if any(statement.writes_static for statement in conditional):
            self._columns_read.update(
                column.cell_name for column in table.columns.values() if column.kind == "static"
            )

        self._shown: Iterable[ColumnMetadata] = table.visible_columns.values()
        if all(isinstance(condition, list) for condition in self._conditions.values()):
            primary_key = table.partition_key + table.clustering if in_batch else ()
            self._shown = dict.fromkeys([*primary_key, *tested])

    def seen(self, partition: Partition) -> Partition:
        """Returns only the live rows and the columns that Cassandra would have read.

        The rest show as null.
        """
        rows = (kept for row in partition.rows if (kept := self._visible_row(row)))
        first = [row] if self.first_row_only and (row := next(rows, None)) else None
        static = partition.static and self._visible_row(partition.static)
        return Partition(partition.key, first or list(rows), static=static)

    def check(self, current: Partition) -> tuple[bool, Rows]:
        seen = self.seen(current)
        by_position: dict[bytes, Row | None] = {row.position: row for row in seen.rows}
        if self.table.clustering:
            by_position[STATIC] = seen.static
        applies = all(
            self._holds(self._conditions[position], by_position.get(position))
            for position in sorted(self._conditions)
        )
        applied = ColumnSpec(self.table.keyspace, self.table.name, "[applied]", BOOLEAN)
        if applies or not (seen.rows or seen.static):
            return applies, Rows((applied,), [[BOOLEAN.encode(applies)]])
        shown = [ColumnSpec(applied.keyspace, applied.table, each.name, each.type) for each in self._shown]
        rows = [self._values(row, seen.static) for row in seen.rows] or [self._values(None, seen.static)]
        return False, Rows((applied, *shown), rows)

    def _is_static(self, position: bytes) -> bool:
        return position == STATIC and bool(self.table.clustering)

    def _add(self, change: BoundModification) -> None:
        conditions = change.statement.conditions
        if not conditions:
            return
        position = change.row_keys[0][0]
        if conditions.existence:
            known = self._conditions.setdefault(position, conditions.existence)
            if isinstance(known, list):
                raise InvalidRequest(
                    f"Cannot mix IF conditions and IF {conditions.existence} for the same row"
                )
            if known != conditions.existence:
                raise InvalidRequest(
                    f"Cannot mix IF {EXISTS} and IF {NOT_EXISTS} conditions for the same row"
                )
        for condition in conditions.on_columns:
            tests = self._conditions.setdefault(STATIC if condition.column.kind == "static" else position, [])
            if not isinstance(tests, list):
                raise InvalidRequest("Cannot mix IF conditions and IF NOT EXISTS for the same row")
            tests.append(condition.bind(change.binding))

    def _holds(self, condition: Existence | list[Test], row: Row | None) -> bool:
        if isinstance(condition, list):
            return all(test(row) for test in condition)
        return (row is not None) == (condition == EXISTS)

    def _visible_row(self, row: Row) -> Row | None:
        cells = {name: cell for name, cell in row.cells.items() if name in self._columns_read}
        collections = {name: each for name, each in row.collections.items() if name in self._columns_read}
        seen = replace(row, cells=cells, collections=collections)
        return seen if seen.is_live(self._now) else None

    def _values(self, row: Row | None, static: Row | None) -> Values:
        key = split_key(self.key, len(self.table.partition_key))
        values: Values = [BOOLEAN.encode(False)]
        for column in self._shown:
            source = static if column.kind == "static" else row
            if column.kind == "partition_key":
                values.append(key[column.position])
            elif source is None:
                values.append(None)
            elif column.kind == "clustering":
                values.append(source.clustering[column.position])
            else:
                values.append(value_of(column, source, self._now))
        return values


def require_paxos(table: Table) -> None:
    """Nodes keep Paxos state only for the tables of users."""
    if table.keyspace in REPLICATED_SYSTEM_KEYSPACES:
        raise Unsupported("lightweight transactions in system keyspaces")


def _check_one_row(
    statement: Modification, keys: list[bytes], first_keys: list[bytes], in_batch: bool
) -> None:
    where = statement.where
    noun = "updates" if statement.verb == "UPDATE" else "deletions"
    if has_in(where.partition_key):
        raise InvalidRequest(
            "Batch with conditions cannot span multiple partitions (you cannot use IN on the partition key)"
            if in_batch
            else f"IN on the partition key is not supported with conditional {noun}"
        )
    if not keys:
        raise InvalidRequest("The token restrictions of a conditional statement exclude its partition key")
    if keys != first_keys:
        raise InvalidRequest("Batch with conditions cannot span multiple partitions")
    if has_in(where.clustering):
        raise InvalidRequest(f"IN on the clustering key columns is not supported with conditional {noun}")


def restamped(versions: Sequence[Partition], timestamp: int) -> Partition:
    """Merges a transaction's writes, and dates every deletion one microsecond before its cells.

    Cassandra does the same. So a written row survives a range or partition deletion in the same batch, but
    not a deletion of that row itself.
    """

    def earlier(deletion: Deletion) -> Deletion:
        return Deletion(timestamp - 1, deletion.deleted_at)

    def row_of(row: Row) -> Row:
        collections = {
            name: Elements(each.cells, each.deletion and earlier(each.deletion))
            for name, each in row.collections.items()
        }
        return replace(row, deletion=row.deletion and earlier(row.deletion), collections=collections)

    key = versions[0].key
    rows = merged([Partition(key, each.rows, static=each.static) for each in versions])
    wider = [
        Partition(
            key,
            deletion=each.deletion and earlier(each.deletion),
            range_tombstones=[replace(one, deletion=earlier(one.deletion)) for one in each.range_tombstones],
        )
        for each in versions
    ]
    return merge(
        [Partition(key, list(map(row_of, rows.rows)), static=rows.static and row_of(rows.static)), *wider]
    )
