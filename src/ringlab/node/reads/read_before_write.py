"""The read that some writes need first: those with conditions, and those that change a list by index."""

from collections.abc import Sequence

from msgspec.structs import replace

from ringlab.model.cells import Partition, Slice
from ringlab.model.consistency import Consistency
from ringlab.model.read_command import NO_LIMIT, Cursor, ReadCommand
from ringlab.model.reconcile import merge
from ringlab.model.schema.tables import Table
from ringlab.node.reads.executor import ReadContext
from ringlab.node.reads.resolver import Resolver
from ringlab.node.reads.tombstones import TombstoneCounter
from ringlab.node.services import Services


async def read_current(
    services: Services,
    table: Table,
    key: bytes,
    slices: Sequence[Slice],
    consistency: Consistency,
    trace: int,
    *,
    first_row_only: bool,
    queried: tuple[str, ...] | None,
) -> Partition:
    """Returns the static row and the rows within the slices, reconciled. Deleted rows may be among them."""
    timeout_s, name = services.config.settings.read_timeout_s, f"{table.keyspace}.{table.name}"
    context = ReadContext.begin(
        services, table, consistency, by_key=True, timeout_s=timeout_s, cql=name, trace=trace
    )
    resolver, now = Resolver(context), services.host.clock.now()
    command = ReadCommand(
        table.id, key, now, tuple(slices), limit=1 if first_row_only else NO_LIMIT, queried=queried
    )
    parts, tombstones = [Partition(key)], TombstoneCounter()
    while fragments := (await resolver.resolve(command, tombstones)).fragments:
        parts.append(fragments[0].partition)
        enough = first_row_only and any(row.is_live(command.now) for row in parts[-1].rows)
        if enough or fragments[0].is_whole(command.reversed):
            break
        command = replace(command, after=Cursor(key, fragments[0].cut), static_counted=True)
    return merge(parts)
