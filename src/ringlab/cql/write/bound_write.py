"""What a node runs for a write: one statement or a batch, with its values bound.

A node first fetches `reads`, then asks a conditional update to `check` them, and then for its `mutations`.
Under Paxos the last two may be repeated, each time on a fresh read.
"""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import count

from msgspec.structs import replace

from ringlab.cql.expressions.terms import Term
from ringlab.cql.plans import Binding, Plan
from ringlab.cql.where.bounds import Combinations
from ringlab.cql.write import batches
from ringlab.cql.write.batches import BatchKind
from ringlab.cql.write.cas_request import Transaction, restamped
from ringlab.cql.write.index_limits import check_indexed_values
from ringlab.cql.write.modifications import BoundModification, Current, Modification, merged, timestamp_of
from ringlab.cql.write.write_size import check_written, collect, partition_size
from ringlab.model.cells import Partition, PartitionUpdate, Slice
from ringlab.model.errors import InvalidRequest
from ringlab.model.multi_cell import list_path
from ringlab.model.results import Rows
from ringlab.model.schema.tables import Table

PartitionRead = tuple[Table, bytes, tuple[Slice, ...]]
Parts = list[tuple[Modification, Binding]]


class BoundWrite:
    """One statement without conditions."""

    conditional = False
    is_batch = False
    first_row_only = False  # Whether a read may stop at its first live row.

    def __init__(
        self, kind: BatchKind, changes: list[BoundModification], reads: Sequence[PartitionRead]
    ) -> None:
        self.kind = kind
        self.reads = reads  # At most one for each partition.
        self.warnings: list[str] = []  # For the client. Known once the mutations are.
        self._changes = changes

    def stopped_short(self, current: Current) -> bool:
        """Whether a read that stopped at its first live row has to be made in full after all."""
        return False

    def check(self, current: Current) -> tuple[bool, Rows]:
        """Whether the conditions hold, and the result that says so."""
        raise AssertionError("the update has no conditions")

    def mutations(self, current: Current, timestamp: int | None = None) -> list[PartitionUpdate]:
        """One for each partition that changes. `timestamp` is the ballot's, for a conditional update."""
        change = self._changes[0]
        table_id, partitions = change.statement.table.id, _partitions(change, current)
        return [PartitionUpdate(table_id, each) for each in partitions if each.rows or not each.is_empty()]


def _partitions(change: BoundModification, current: Current) -> list[Partition]:
    statement = change.statement
    timestamp = statement.timestamp(change.binding)
    if len(change.keys) > 1 or len(change.places) > 1:
        _check_repeats(change, timestamp, current)
    partitions = statement.partitions(change, timestamp, current, None)
    for partition in partitions if statement.table.indexes else ():
        check_indexed_values(statement.table, partition)
    return partitions


def _check_repeats(change: BoundModification, timestamp: int, current: Current) -> None:
    """Every row of an IN is given the same, so the first tells what all would take, before they are made."""
    statement, keys, places = change.statement, change.keys, change.places
    first = BoundModification(statement, change.binding, keys[:1], places[:1])
    for partition in statement.partitions(first, timestamp, current, None):
        positions = sum(len(position) for position, _ in places[1:])
        check_written(
            len(keys) * (partition_size(statement.table, partition) * (len(places) or 1) + positions)
        )


def _collected(changes: list[BoundModification], current: Current) -> list[tuple[Table, Partition]]:
    return collect((each.statement.table, made) for each in changes for made in _partitions(each, current))


class _Batch(BoundWrite):
    is_batch = True

    def mutations(self, current: Current, timestamp: int | None = None) -> list[PartitionUpdate]:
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


class _Refused(BoundWrite):
    """A batch up to a statement that names a bad row. A mistake in an earlier one is refused instead."""

    is_batch = True

    def __init__(self, kind: BatchKind, changes: list[BoundModification], refusal: InvalidRequest) -> None:
        super().__init__(kind, changes, _reads(changes))
        self._refusal = refusal

    def mutations(self, current: Current, timestamp: int | None = None) -> list[PartitionUpdate]:
        _collected(self._changes, current)
        raise self._refusal


class _Conditional(BoundWrite):
    """A statement or a batch that changes one partition, if what it holds meets the conditions."""

    conditional = True

    def __init__(self, kind: BatchKind, parts: Parts, *, in_batch: bool) -> None:
        self._transaction = transaction = Transaction(parts, in_batch=in_batch)
        super().__init__(
            kind, transaction.changes, [(transaction.table, transaction.key, transaction.slices)]
        )
        self.first_row_only = transaction.first_row_only
        self._place = transaction.table.id, transaction.key

    def stopped_short(self, current: Current) -> bool:
        read = current[self._place]
        return self.first_row_only and bool(read.rows) and not self._transaction.seen(read).rows

    def check(self, current: Current) -> tuple[bool, Rows]:
        return self._transaction.check(current[self._place])

    def mutations(self, current: Current, timestamp: int | None = None) -> list[PartitionUpdate]:
        assert timestamp is not None
        table = self._transaction.table
        seen = {self._place: self._transaction.seen(current[self._place])}
        # Appends take their order from the ballots, whatever the clocks of the coordinators say.
        appended = (list_path(timestamp, sequence) for sequence in count())
        versions = collect(
            (table, partition)
            for change in self._changes
            for partition in change.statement.partitions(change, timestamp, seen, appended)
        )
        partition = restamped([version for _, version in versions], timestamp)
        check_indexed_values(table, partition)
        return [] if partition.is_empty() else [PartitionUpdate(table.id, partition)]


class WritePlan(Plan):
    """INSERT, UPDATE, DELETE or BATCH."""

    @abstractmethod
    def bind(self, binding: Binding) -> BoundWrite: ...


class SingleWrite(WritePlan):
    def __init__(self, statement: Modification) -> None:
        statement.refuse_counter_options()
        self.statement = statement
        self._kind: BatchKind = "counter" if statement.table.is_counter else "single"

    def bind(self, binding: Binding) -> BoundWrite:
        if self.statement.conditions:
            return _Conditional(self._kind, [(self.statement, binding)], in_batch=False)
        changes = [self.statement.bind(binding, self.statement.keys(binding))]
        return BoundWrite(self._kind, changes, _reads(changes) if self.statement.columns_read else ())


class BatchWrite(WritePlan):
    def __init__(self, kind: BatchKind, statements: list[Modification], timestamp: Term | None) -> None:
        batches.validate(kind, statements, has_timestamp=timestamp is not None)
        for statement in statements:
            statement.refuse_counter_options()
        self._kind = kind
        self._statements = statements
        self._timestamp = timestamp

    def bind(self, binding: Binding) -> BoundWrite:
        if self._timestamp and self._statements:
            binding = replace(binding, timestamp=timestamp_of(self._timestamp, binding))
        return _batch(self._kind, [(statement, binding) for statement in self._statements])


def batch_of(kind: BatchKind, parts: Sequence[tuple[Plan, Binding]]) -> BoundWrite:
    """The protocol's BATCH, whose statements each come with their own values."""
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
    for statement, binding in parts:  # A bad key is refused first.
        keyed.append((statement, binding, keys := statement.keys(binding)))
        named.add(len(keys), sum(map(len, keys)))
    changes: list[BoundModification] = []
    rows = Combinations()
    for statement, binding, keys in keyed:
        try:
            changes.append(change := statement.bind(binding, keys))
        except InvalidRequest as refusal:
            return _Refused(kind, changes, refusal)
        rows.add((len(keys) or 1) * len(change.places), sum(len(position) for position, _ in change.places))
    return _Batch(kind, changes, _reads(changes))


def _reads(changes: list[BoundModification]) -> list[PartitionRead]:
    wanted: dict[tuple[Table, bytes], list[Slice]] = {}
    for change in changes:
        for key in change.keys if change.statement.columns_read else ():
            wanted.setdefault((change.statement.table, key), []).extend(change.rows_read())
    return [(table, key, tuple(sorted(set(slices)))) for (table, key), slices in wanted.items()]
