"""A write with its values bound, ready for a node to run: one statement or a batch.

The node first reads the partitions in `reads`. If the write is conditional, it passes them to `check`. Then
it calls `mutations` for what to write. Under Paxos these steps may be repeated, each time with a fresh read.
"""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import count

from msgspec.structs import replace

from ringlab.cql.expressions.terms import Term
from ringlab.cql.permissions import Access, Resource
from ringlab.cql.plans import Binding, Plan
from ringlab.cql.where.bounds import Combinations
from ringlab.cql.write import batches
from ringlab.cql.write.batches import BatchKind
from ringlab.cql.write.cas_request import CasRequest, restamped
from ringlab.cql.write.index_limits import check_indexed_values
from ringlab.cql.write.modifications import (
    BoundModification,
    Modification,
    StoredPartitions,
    merged,
    timestamp_of,
)
from ringlab.cql.write.write_size import check_written, collect, partition_size
from ringlab.model.cells import Partition, PartitionUpdate, Slice
from ringlab.model.errors import InvalidRequest
from ringlab.model.multi_cell import list_path
from ringlab.model.results import Rows
from ringlab.model.schema.tables import Schema, Table

PartitionRead = tuple[Table, bytes, tuple[Slice, ...]]
Parts = list[tuple[Modification, Binding]]


class BoundWrite:
    """A write that is ready to run. This base class is one statement without conditions."""

    conditional = False
    is_batch = False
    first_row_only = False  # Whether a read may stop at its first live row.

    def __init__(
        self, kind: BatchKind, changes: list[BoundModification], reads: Sequence[PartitionRead]
    ) -> None:
        self.kind = kind
        self.reads = reads  # What to read before writing: at most one read for each partition.
        self.warnings: list[str] = []  # Warnings for the client, filled in by `mutations`.
        self._changes = changes

    def queried(self, table: Table) -> tuple[str, ...] | None:
        """Returns the cell names of the columns to read from a table in `reads`, or None for all."""
        if self.conditional:
            return None
        statements = (change.statement for change in self._changes if change.statement.table is table)
        return tuple(sorted({name for statement in statements for name in statement.columns_read}))

    def needs_full_read(self, current: StoredPartitions) -> bool:
        """Returns whether a read that stopped at its first live row must be repeated in full.

        That is so if the row has no live cell among the columns that Cassandra would have read.
        """
        return False

    def check(self, current: StoredPartitions) -> tuple[bool, Rows]:
        """Returns whether the conditions hold, and the `[applied]` result for the client."""
        raise AssertionError("the update has no conditions")

    def mutations(self, current: StoredPartitions, timestamp: int | None = None) -> list[PartitionUpdate]:
        """Returns an update for each partition that changes.

        A conditional write is given its ballot's time.
        """
        change = self._changes[0]
        table_id, partitions = change.statement.table.id, _partitions(change, current)
        return [PartitionUpdate(table_id, each) for each in partitions if each.rows or not each.is_empty()]


def _partitions(change: BoundModification, current: StoredPartitions) -> list[Partition]:
    statement = change.statement
    timestamp = statement.timestamp(change.binding)
    if len(change.keys) > 1 or len(change.row_keys) > 1:
        _check_repeats(change, timestamp, current)
    partitions = statement.partitions(change, timestamp, current, None)
    for partition in partitions if statement.table.indexes else ():
        check_indexed_values(statement.table, partition)
    return partitions


def _check_repeats(change: BoundModification, timestamp: int, current: StoredPartitions) -> None:
    """Refuses an IN that would write too much. Its rows are alike, so the first gives the size of all."""
    statement, keys, row_keys = change.statement, change.keys, change.row_keys
    first = BoundModification(statement, change.binding, keys[:1], row_keys[:1])
    for partition in statement.partitions(first, timestamp, current, None):
        positions = sum(len(position) for position, _ in row_keys[1:])
        check_written(
            len(keys) * (partition_size(statement.table, partition) * (len(row_keys) or 1) + positions)
        )


def _collected(changes: list[BoundModification], current: StoredPartitions) -> list[tuple[Table, Partition]]:
    return collect((each.statement.table, made) for each in changes for made in _partitions(each, current))


class _Batch(BoundWrite):
    """A batch without conditions. Its statements' writes to the same partition are merged."""

    is_batch = True

    def mutations(self, current: StoredPartitions, timestamp: int | None = None) -> list[PartitionUpdate]:
        tables = {change.statement.table.id: change.statement.table for change in self._changes}
        versions: dict[tuple[bytes, bytes], list[Partition]] = {}
        for table, partition in _collected(self._changes, current):
            versions.setdefault((table.id, partition.key), []).append(partition)
        mutations = [
            PartitionUpdate(table_id, merged(partitions)) for (table_id, _), partitions in versions.items()
        ]
        if self._changes:
            self.warnings += batches.review(self.kind, tables, mutations, self._changes[0].binding.settings)
        return [mutation for mutation in mutations if not mutation.partition.is_empty()]


class _RefusedBatch(BoundWrite):
    """A batch in which one statement names an invalid row.

    The error waits until the earlier statements have been evaluated, because a mistake in one of those is
    reported instead.
    """

    is_batch = True

    def __init__(self, kind: BatchKind, changes: list[BoundModification], refusal: InvalidRequest) -> None:
        super().__init__(kind, changes, _reads(changes))
        self._refusal = refusal

    def mutations(self, current: StoredPartitions, timestamp: int | None = None) -> list[PartitionUpdate]:
        _collected(self._changes, current)
        raise self._refusal


class _Conditional(BoundWrite):
    """A statement or a batch that changes one partition, if that partition meets the conditions."""

    conditional = True

    def __init__(self, kind: BatchKind, parts: Parts, *, in_batch: bool) -> None:
        self._request = request = CasRequest(parts, in_batch=in_batch)
        super().__init__(kind, request.changes, [(request.table, request.key, request.slices)])
        self.first_row_only = request.first_row_only
        self._partition_id = request.table.id, request.key
        _, binding = parts[0]
        self._coordinator = binding.coordinator

    def needs_full_read(self, current: StoredPartitions) -> bool:
        read = current[self._partition_id]
        return self.first_row_only and bool(read.rows) and not self._request.seen(read).rows

    def check(self, current: StoredPartitions) -> tuple[bool, Rows]:
        return self._request.check(current[self._partition_id])

    def mutations(self, current: StoredPartitions, timestamp: int | None = None) -> list[PartitionUpdate]:
        assert timestamp is not None
        table = self._request.table
        seen = {self._partition_id: self._request.seen(current[self._partition_id])}
        # List appends are ordered by the Paxos ballot, not by the coordinators' clocks, which may disagree.
        appended = (list_path(timestamp, sequence, self._coordinator) for sequence in count())
        versions = collect(
            (table, partition)
            for change in self._changes
            for partition in change.statement.partitions(change, timestamp, seen, appended)
        )
        partition = restamped([version for _, version in versions], timestamp)
        check_indexed_values(table, partition)
        return [] if partition.is_empty() else [PartitionUpdate(table.id, partition)]


class WritePlan(Plan):
    """The plan of an INSERT, UPDATE, DELETE or BATCH."""

    is_conditional = False

    @abstractmethod
    def bind(self, binding: Binding) -> BoundWrite: ...


class SingleWrite(WritePlan):
    """The plan of one INSERT, UPDATE or DELETE."""

    def __init__(self, statement: Modification) -> None:
        statement.refuse_counter_options()
        self.statement = statement
        self.is_conditional = bool(statement.conditions)
        self._kind: BatchKind = "counter" if statement.table.is_counter else "single"

    def required(self, schema: Schema) -> list[Access] | None:
        return _required([self.statement], schema)

    def bind(self, binding: Binding) -> BoundWrite:
        if self.statement.conditions:
            return _Conditional(self._kind, [(self.statement, binding)], in_batch=False)
        changes = [self.statement.bind(binding, self.statement.keys(binding))]
        return BoundWrite(self._kind, changes, _reads(changes) if self.statement.columns_read else ())


class BatchWrite(WritePlan):
    """The plan of BEGIN BATCH ... APPLY BATCH."""

    def __init__(self, kind: BatchKind, statements: list[Modification], timestamp: Term | None) -> None:
        batches.validate(kind, statements, has_timestamp=timestamp is not None)
        for statement in statements:
            statement.refuse_counter_options()
        self._kind = kind
        self.statements = statements
        self._timestamp = timestamp
        self.is_conditional = any(statement.conditions for statement in statements)

    def required(self, schema: Schema) -> list[Access] | None:
        return _required(self.statements, schema)

    def bind(self, binding: Binding) -> BoundWrite:
        if self._timestamp and self.statements:
            binding = replace(binding, timestamp=timestamp_of(self._timestamp, binding))
        return _batch(self._kind, [(statement, binding) for statement in self.statements])


def _required(statements: Sequence[Modification], schema: Schema) -> list[Access]:
    """A condition reveals what is stored, so it takes SELECT too. So does the update of a view."""
    needed = []
    for table, conditional in dict.fromkeys((each.table, bool(each.conditions)) for each in statements):
        resource = Resource.table(table.keyspace, table.name)
        needed.append(Access("MODIFY", resource))
        views = schema.views.get(table.id, ())
        if conditional or views:
            needed.append(Access("SELECT", resource))
        needed += [Access("MODIFY", Resource.table(view.keyspace, view.name)) for view in views]
    return needed


def batch_of(kind: BatchKind, parts: Sequence[tuple[Plan, Binding]]) -> BoundWrite:
    """Binds the protocol's BATCH request, in which each statement comes with its own values."""
    statements = []
    for plan, _ in parts:
        if not isinstance(plan, SingleWrite):
            raise InvalidRequest(
                "Invalid statement in batch: only UPDATE, INSERT and DELETE statements are allowed."
            )
        statements.append(plan.statement)
    batches.validate(kind, statements, has_timestamp=False)
    return _batch(kind, [(each, binding) for each, (_, binding) in zip(statements, parts, strict=True)])


def _batch(kind: BatchKind, parts: Parts) -> BoundWrite:
    if any(statement.conditions for statement, _ in parts):
        return _Conditional(kind, parts, in_batch=True)
    if parts and parts[0][0].table.is_counter:
        kind = "counter"  # An unlogged batch may hold counters too.
    keyed, named = [], Combinations()
    for statement, binding in parts:  # Every partition key is checked before any clustering key.
        keyed.append((statement, binding, keys := statement.keys(binding)))
        named.add(len(keys), sum(map(len, keys)))
    changes: list[BoundModification] = []
    rows = Combinations()
    for statement, binding, keys in keyed:
        try:
            changes.append(change := statement.bind(binding, keys))
        except InvalidRequest as refusal:
            return _RefusedBatch(kind, changes, refusal)
        rows.add(
            (len(keys) or 1) * len(change.row_keys), sum(len(position) for position, _ in change.row_keys)
        )
    return _Batch(kind, changes, _reads(changes))


def _reads(changes: list[BoundModification]) -> list[PartitionRead]:
    wanted: dict[tuple[Table, bytes], list[Slice]] = {}
    for change in changes:
        for key in change.keys if change.statement.columns_read else ():
            wanted.setdefault((change.statement.table, key), []).extend(change.rows_read())
    return [(table, key, tuple(sorted(set(slices)))) for (table, key), slices in wanted.items()]
