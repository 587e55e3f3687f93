"""The read before a write: for conditions, and for operations on a list by index."""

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
) -> Partition:
    """The rows within the slices and the static row, reconciled and repaired. Some of it may be dead."""
    clock = services.host.clock
    quota = services.routes.read_requirement(table, consistency)
    deadline = clock.monotonic() + services.config.settings.read_request_timeout
    context = ReadContext(services, table, quota, deadline, f"{table.keyspace}.{table.name}", trace)
    context.speculate()
    resolver = Resolver(context)
    command = ReadCommand(table.id, key, clock.now(), tuple(slices), limit=1 if first_row_only else NO_LIMIT)
    parts, tally = [Partition(key)], TombstoneCounter()
    while fragments := (await resolver.resolve(command, tally)).fragments:
        parts.append(fragments[0].partition)
        enough = first_row_only and any(row.is_live(command.now) for row in parts[-1].rows)
        if enough or fragments[0].is_whole(command.reversed):
            break
        command = replace(command, after=Cursor(key, fragments[0].cut), static_counted=True)
    return merge(parts)
