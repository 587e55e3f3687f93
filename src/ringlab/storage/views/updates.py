"""Reads the rows that a write to a base table touches, and collects the updates of its views."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from ringlab.model.cells import AFTER, ALL_ROWS, Partition, PartitionUpdate, Row, Slice
from ringlab.model.errors import InvalidRequest
from ringlab.model.reconcile import covering, dead_columns, merge, merge_rows, purge, without_dropped
from ringlab.model.schema.tables import Table
from ringlab.storage.errors import StorageError
from ringlab.storage.merge import SortedTable, decorate_key, merged_chunks, versions_at
from ringlab.storage.views.generator import generator_for


def view_updates(
    base: Table, views: Iterable[Table], sources: Sequence[SortedTable], update: Partition, now: int
) -> list[PartitionUpdate]:
    """Returns what the views need when `update` is applied to the `sources`. Raises StorageError.

    The build of a view gives no sources, so that all of the update counts as new.
    """
    dropped = dead_columns(base) if base.dropped else {}
    update = without_dropped(update, dropped, base.added_again)
    existing = Partition(update.key)
    if (slices := _touched(update)) and (versions := versions_at(sources, decorate_key(update.key))):
        existing = _joined([*merged_chunks(versions, slices)] or [existing])
        existing = without_dropped(existing, dropped, base.added_again)
        existing = purge(existing, now, base.options.gc_grace_seconds)
    changes = list(_changed_rows(existing, update))
    updates: list[PartitionUpdate] = []
    for view in views:
        generator = generator_for(base, view)
        by_key: dict[bytes, list[Partition]] = {}
        try:
            for before, after in changes:
                for key, row in generator.entries(update.key, before, after, now):
                    by_key.setdefault(key, []).append(Partition(key, [row]))
        except InvalidRequest as error:  # A value has a field that this node has not heard of.
            raise StorageError(
                f"this node's schema cannot read a key of {view.cql_name} ({error})"
            ) from error
        updates += [PartitionUpdate(view.id, _joined(entries)) for entries in by_key.values()]
    return updates


def _joined(parts: list[Partition]) -> Partition:
    return merge(parts) if len(parts) > 1 else parts[0]


def _touched(update: Partition) -> list[Slice]:
    """Returns the slices that the update writes or deletes. A view has no static columns."""
    if update.deletion:
        return [ALL_ROWS]
    ranges = update.range_tombstones
    rows = [row.position for row in update.rows if not (ranges and covering(ranges, row.position))]
    slices = [Slice(at, at + AFTER) for at in rows]
    return sorted(slices + [Slice(each.start, each.end) for each in ranges]) if ranges else slices


def _changed_rows(existing: Partition, update: Partition) -> Iterator[tuple[Row | None, Row]]:
    """Yields each row as it was, and as it will be."""
    old, written = {row.position: row for row in existing.rows}, {row.position: row for row in update.rows}
    for position, either in (old | written).items():
        before = _with_deletion(old.get(position), either, existing)
        if change := _with_deletion(written.get(position), either, update):
            yield before, change if before is None else merge_rows(before, change)


def _with_deletion(row: Row | None, like: Row, partition: Partition) -> Row | None:
    """Gives a row the deletion of its range or partition, since its entry lies elsewhere in the view."""
    ranges = partition.range_tombstones
    deletion = (covering(ranges, like.position) if ranges else None) or partition.deletion
    if deletion is None or (row and row.deletion):
        return row
    return replace(row or Row(like.position, like.clustering, {}), deletion=deletion)
