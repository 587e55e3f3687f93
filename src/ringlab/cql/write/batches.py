"""The rules of batches: which statements may be combined, and how large a batch may be."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

from ringlab.cql.parse.statements import check_count
from ringlab.cql.write.modifications import Modification
from ringlab.cql.write.write_size import partition_size
from ringlab.model.cells import PartitionUpdate
from ringlab.model.errors import InvalidRequest
from ringlab.model.schema.tables import Table
from ringlab.model.settings import Settings

BatchKind = Literal["single", "logged", "unlogged", "counter"]


def validate(kind: BatchKind, statements: Sequence[Modification], *, has_timestamp: bool) -> None:
    check_count(len(statements))
    conditional = any(statement.conditions for statement in statements)
    counters = sum(statement.table.is_counter for statement in statements)
    if has_timestamp:
        if conditional:
            raise InvalidRequest("Cannot provide custom timestamp for conditional BATCH")
        if kind == "counter":
            raise InvalidRequest("Cannot provide custom timestamp for counter BATCH")
        if any("TIMESTAMP" in statement.using for statement in statements):
            raise InvalidRequest("Timestamp must be set either on BATCH or individual statements")
        if counters:
            raise InvalidRequest("Cannot provide custom timestamp for a BATCH containing counters")
    if kind == "counter" and counters < len(statements):
        raise InvalidRequest("Cannot include non-counter statement in a counter batch")
    if 0 < counters < len(statements):
        raise InvalidRequest("Counter and non-counter mutations cannot exist in the same batch")
    if kind == "logged" and counters:
        raise InvalidRequest("Cannot include a counter statement in a logged batch")
    if conditional and any(statement.table.id != statements[0].table.id for statement in statements):
        raise InvalidRequest("Batch with conditions cannot span multiple tables")


def review(
    kind: BatchKind, tables: Mapping[bytes, Table], mutations: Sequence[PartitionUpdate], settings: Settings
) -> Iterator[str]:
    """Yields Cassandra's warnings about this batch. Raises if the batch is too large."""
    if kind == "logged" and (graceless := [t for t in tables.values() if not t.options.gc_grace_seconds]):
        yield (
            f"Executing a LOGGED BATCH on {_tables(graceless)}, configured with a gc_grace_seconds of 0. "
            "The gc_grace_seconds is used to TTL batchlog entries, so setting gc_grace_seconds too low on "
            "tables involved in an atomic batch might cause batchlog entries to expire before being replayed."
        )
    # In Cassandra, the writes to one key in one keyspace are one mutation, which the batch limits ignore.
    if len({(tables[each.table_id].keyspace, each.partition.key) for each in mutations}) <= 1:
        return
    written = list(dict.fromkeys(tables[each.table_id] for each in mutations))
    size = sum(partition_size(tables[each.table_id], each.partition) for each in mutations)
    if size > settings.batch_size_fail_threshold:
        raise InvalidRequest("Batch too large")
    if size > (threshold := settings.batch_size_warn_threshold):
        yield (
            f"Batch for {_names(written)} is of size {size}, "
            f"exceeding specified threshold of {threshold} by {size - threshold}."
        )
    keys = len({each.partition.key for each in mutations})
    if kind != "logged" and keys > settings.unlogged_batch_across_partitions_warn_threshold:
        yield (
            f"Unlogged batch covering {keys} partitions detected against {_tables(written)}. "
            "You should use a logged batch for atomicity, or asynchronous writes for performance."
        )


def _tables(tables: Sequence[Table]) -> str:
    return f"table{'s' if len(tables) > 1 else ''} {_names(tables)}"


def _names(tables: Iterable[Table]) -> str:
    return f"[{', '.join(table.cql_name for table in tables)}]"
