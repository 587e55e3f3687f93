"""Replica filtering protection: keeps a stale row out of the result of a filtered read.

Each replica filters its own version of a row. If a stale version passes and the newer one fails, only the
stale version reaches the coordinator, and merging cannot correct it. So the coordinator reads those rows
again without the filter, and applies the filter after the merge.
"""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from msgspec.structs import replace

from ringlab.host.events import FilterProtected
from ringlab.model.cells import AFTER, Partition, Slice
from ringlab.model.read_command import COMPARISONS, Filter, Fragment, ReadCommand, index_for
from ringlab.model.schema.tables import Table
from ringlab.model.types import COUNTER
from ringlab.node.reads.executor import ReadContext
from ringlab.node.reads.ranges import together

ReadAgain = Callable[[ReadCommand], Awaitable[list[Fragment]]]


class Versions(NamedTuple):
    """What each replica returned of one partition."""

    by_replica: dict[str, Partition]
    cut: bytes | None  # As in a Fragment: the position at which all of them end, if the partition goes on.


async def protect(
    context: ReadContext, command: ReadCommand, partitions: list[Versions], read_again: ReadAgain
) -> list[Fragment]:
    """Returns the reconciled version of every row that passed the filter on any replica."""
    jobs = (_protect_partition(context, command, versions, read_again) for versions in partitions)
    return await together(context.services.host, jobs)


async def _protect_partition(
    context: ReadContext, command: ReadCommand, returned: Versions, read_again: ReadAgain
) -> Fragment:
    table, (versions, cut) = context.table, returned
    first, *others = versions.values()
    if all(other == first for other in others):
        return Fragment(first, cut)
    kinds = {table.columns[each.column].kind for each in command.filters}
    positions = sorted({row.position for version in versions.values() for row in version.rows})
    by_static = "static" in kinds or (command.static_rows and table.has_static)
    if by_static and any(version.rows or version.static for version in versions.values()):
        # A static row matches for all of its partition's rows, or for none, so the whole partition is read.
        after = command.after if command.after and command.after.key == first.key else None
        by_key, cut = replace(command, span=first.key, filters=(), index="", after=after), None
    elif positions:
        slices = tuple(Slice(position, position + AFTER) for position in positions)
        by_key = ReadCommand(
            command.table_id,
            first.key,
            command.now,
            slices,
            command.reversed,
            queried=command.queried,
            queried_paths=command.queried_paths,
        )
    else:
        return Fragment(Partition(first.key), cut)
    context.services.host.emit(FilterProtected(context.trace, len(positions)))
    for fragment in await read_again(by_key):
        return Fragment(fragment.partition, cut if fragment.cut is None else fragment.cut)
    return Fragment(Partition(first.key), cut)


def uses_storage_attached_index(table: Table, command: ReadCommand) -> bool:
    indexes = (index_for(table, each) for each in command.filters if each.column == command.index)
    return any(index and index.sai for index in indexes)


def with_safe_filters(table: Table, command: ReadCommand) -> ReadCommand:
    """Returns the command with only those filters that replicas may apply before their rows are merged.

    The newest versions of two cells may be on different replicas, so a row can match both filters after the
    merge and on no replica before it. Replicas therefore filter by the primary key and by one cell only.
    """
    columns = table.columns
    on_key = [f for f in command.filters if columns[f.column].kind in ("partition_key", "clustering")]
    on_cell = [f for f in command.filters if f not in on_key and _reads_one_cell(table, f)]
    if command.index and columns[command.index].kind == "clustering":
        on_cell = [f for f in on_cell if columns[f.column].kind != "static"]
    if not on_cell:
        return replace(command, filters=tuple(on_key))
    best = max(on_cell, key=lambda f: (f.column == command.index, index_for(table, f) is not None))
    column = columns[best.column]
    kept = [best] if column.type.multi_cell else [f for f in on_cell if f.column == best.column]
    if column.kind == "static":  # The replica whose static row matches may have none of the rows.
        on_key = [f for f in on_key if columns[f.column].kind == "partition_key"]
    return replace(command, filters=(*on_key, *kept))


def _reads_one_cell(table: Table, condition: Filter) -> bool:
    """A counter's total and a collection's whole value are merged, so they may be on no one replica."""
    type = table.columns[condition.column].type
    whole = condition.operator in ("=", "IN", *COMPARISONS)
    return type is not COUNTER and not (type.multi_cell and whole)
