"""Merges versions of a partition by last-write-wins. It also clips, compares and purges them.

Every result is in one canonical form: it holds nothing that is shadowed, and adjacent range tombstones with
the same deletion are joined. So replicas that hold the same data have the same bytes, in whatever order the
writes reached them.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from heapq import heappop, heappush
from itertools import pairwise
from operator import attrgetter
from typing import AnyStr

from msgspec.structs import replace

from ringlab.model.cells import (
    AFTER,
    ALL_ROWS,
    COUNTER,
    INCREMENT,
    LIVE,
    TOMBSTONE,
    Cell,
    Deletion,
    Elements,
    Partition,
    RangeTombstone,
    Row,
    Slice,
)
from ringlab.model.counters import merge_shards, wrapped
from ringlab.model.multi_cell import element_at
from ringlab.model.schema.tables import Table

_POSITION = attrgetter("position")
_KIND = attrgetter("kind")
_START = attrgetter("start")
_END = attrgetter("end")

_ANY_TIMESTAMP = 1 << 63  # This is above every real timestamp, so a bound of it leaves nothing out.


def merge(versions: Sequence[Partition]) -> Partition:
    """Merges one or more versions of a partition into one that holds the newest of everything."""
    deletion = static = None
    ranges: list[RangeTombstone] = []
    for version in versions:
        deletion = newer(deletion, version.deletion)
        ranges += version.range_tombstones
    if ranges:
        ranges = merge_ranges(ranges, deletion)
    by_position: dict[bytes, Row] = {}
    for version in versions:
        # Deletions are applied before merging. Otherwise a deleted counter's shards would join a newer cell.
        rows = version.rows
        if ranges or deletion:
            rows = [kept for row in rows if (kept := shadow(row, covering(ranges, row.position) or deletion))]
        for row in rows:
            known = by_position.get(row.position)
            by_position[row.position] = row if known is None else merge_rows(known, row)
        if version.static:
            static = merge_statics((static, version.static), deletion)
    return Partition(versions[0].key, sorted(by_position.values(), key=_POSITION), deletion, ranges, static)


def merge_statics(versions: Iterable[Row | None], deletion: Deletion | None) -> Row | None:
    merged = None
    for version in versions:
        if version and (kept := shadow(version, deletion)):
            merged = kept if merged is None else merge_rows(merged, kept)
    return merged


def newer(one: Deletion | None, other: Deletion | None) -> Deletion | None:
    return other if one is None or (other is not None and other > one) else one


def merge_cells(one: Cell, other: Cell) -> Cell:
    """Returns the later of two cells. Counter cells are combined instead."""
    if one.kind < COUNTER and other.kind < COUNTER:
        return other if other > one else one
    if one.kind != other.kind:
        return one if one.kind < other.kind else other  # A tombstone beats a counter, however old it is.
    if one.kind == INCREMENT:
        delta = int.from_bytes(one.value, signed=True) + int.from_bytes(other.value, signed=True)
        value = wrapped(delta).to_bytes(8, signed=True)
    else:
        value = merge_shards(one.value, other.value)
    return Cell(max(one.timestamp, other.timestamp), one.kind, 0, 0, value)


def merge_rows(one: Row, other: Row) -> Row:
    deletion = newer(one.deletion, other.deletion)
    if deletion is not None:
        one, other = _written_after(deletion, one), _written_after(deletion, other)
    cells = dict(one.cells)
    for name, cell in other.cells.items():
        known = cells.get(name)
        cells[name] = cell if known is None else merge_cells(known, cell)
    collections = one.collections
    if other.collections:
        collections = collections | {
            name: merge_elements(collections[name], elements) if name in collections else elements
            for name, elements in other.collections.items()
        }
    liveness = one.liveness
    if liveness is None or (other.liveness is not None and other.liveness > liveness):
        liveness = other.liveness
    # Values can sort as equal and be spelled differently, as the decimals 1.0 and 1.00 are.
    return Row(one.position, max(one.clustering, other.clustering), cells, liveness, deletion, collections)


def merge_versions_of_row(versions: Sequence[Row]) -> Row:
    """Merges by halves, since one by one would copy a growing collection each time."""
    if not (half := len(versions) // 2):
        return versions[0]
    return merge_rows(merge_versions_of_row(versions[:half]), merge_versions_of_row(versions[half:]))


def replaces(new: Elements, old: Elements) -> bool:
    """Whether the deletion in one version of a collection leaves nothing of another."""
    return new.deletion is not None and _after(new.deletion, old) is None


def merge_elements(one: Elements, other: Elements) -> Elements:
    if replaces(other, one):
        return other
    deletion = newer(one.deletion, other.deletion)
    winners: dict[bytes, tuple[Cell, bytes]] = {}
    for version in one, other:
        for path, cell in version.cells.items():
            if deletion is None or cell.timestamp > deletion.timestamp:
                known = winners.get(element := element_at(path))
                if known is None or (cell, path) > known:
                    winners[element] = cell, path
    return Elements({path: cell for cell, path in winners.values()}, deletion)


def shadow(row: Row, deletion: Deletion | None) -> Row | None:
    """Returns what is left of a row under the deletion of its range or partition, or None if nothing is."""
    if deletion is None or (row.deletion is not None and row.deletion > deletion):
        return row
    left = _written_after(deletion, row)
    return left if left.cells or left.liveness or left.collections else None


def merge_ranges(ranges: Iterable[RangeTombstone], floor: Deletion | None) -> list[RangeTombstone]:
    """Returns disjoint ranges with the newest deletion at each position, where that is newer than `floor`."""
    waiting = sorted(
        (each for each in ranges if floor is None or each.deletion > floor), key=_START, reverse=True
    )
    bounds = sorted({bound for each in waiting for bound in (each.start, each.end)})
    newest_first: list[tuple[int, int, bytes, Deletion]] = []
    merged: list[RangeTombstone] = []
    for start, end in pairwise(bounds):
        while waiting and waiting[-1].start <= start:
            opened = waiting.pop()
            deletion = opened.deletion
            heappush(newest_first, (-deletion.timestamp, -deletion.deleted_at, opened.end, deletion))
        while newest_first and newest_first[0][2] <= start:
            heappop(newest_first)
        if newest_first:
            append_range(merged, RangeTombstone(start, end, newest_first[0][3]))
    return merged


def append_range(ranges: list[RangeTombstone], following: RangeTombstone) -> bool:
    """Adds a range tombstone at the end. Returns False if it only lengthened the last one."""
    if ranges and ranges[-1].end == following.start and ranges[-1].deletion == following.deletion:
        ranges[-1] = RangeTombstone(ranges[-1].start, following.end, following.deletion)
        return False
    ranges.append(following)
    return True


def covering(ranges: Sequence[RangeTombstone], position: bytes) -> Deletion | None:
    """Returns the deletion of the range tombstone that covers a position, if one does."""
    index = bisect_right(ranges, position, key=_END)
    return ranges[index].deletion if index < len(ranges) and ranges[index].start <= position else None


def overlapping(ranges: Sequence[RangeTombstone], start: bytes, end: bytes) -> slice:
    return slice(bisect_right(ranges, start, key=_END), bisect_left(ranges, end, key=_START))


def clip(partition: Partition, slices: Sequence[Slice]) -> Partition:
    """Keeps only the rows and range tombstones within the slices. The deletion and the static row stay."""
    if len(slices) == 1 and slices[0] == ALL_ROWS:
        return partition
    all_rows, all_ranges = partition.rows, partition.range_tombstones
    rows: list[Row] = []
    ranges: list[RangeTombstone] = []
    for each in slices:
        start, end = each.start, each.end
        first = bisect_left(all_rows, start, key=_POSITION)
        rows += all_rows[first : bisect_left(all_rows, end, first, key=_POSITION)]
        if all_ranges and start < end:
            for found in all_ranges[overlapping(all_ranges, start, end)]:
                append_range(
                    ranges, RangeTombstone(max(found.start, start), min(found.end, end), found.deletion)
                )
    return Partition(partition.key, rows, partition.deletion, ranges, partition.static)


def up_to(partition: Partition, cut: bytes | None, backwards: bool) -> Partition:
    """Keeps what a read covers if it stops after the row at `cut`. With no cut, that is everything."""
    if cut is None:
        return partition
    return clip(partition, (Slice(cut, AFTER) if backwards else Slice(b"", cut + AFTER),))


def missing(merged: Partition, version: Partition) -> Partition:
    """Returns what `version` lacks of `merged`, which was made from it. Read repair sends this."""
    held = {row.position: row for row in version.rows}
    rows = [lacked for row in merged.rows if (lacked := _missing_from_row(row, held.get(row.position)))]
    ranges = []
    for wanted in merged.range_tombstones:
        start = wanted.start
        for known in version.range_tombstones[overlapping(version.range_tombstones, start, wanted.end)]:
            if known.deletion == wanted.deletion:
                if start < known.start:
                    ranges.append(RangeTombstone(start, known.start, wanted.deletion))
                start = known.end
        if start < wanted.end:
            ranges.append(RangeTombstone(start, wanted.end, wanted.deletion))
    deletion = None if merged.deletion == version.deletion else merged.deletion
    static = merged.static and _missing_from_row(merged.static, version.static)
    return Partition(merged.key, rows, deletion, ranges, static)


def _missing_from_row(merged: Row, held: Row | None) -> Row | None:
    if held is None:
        return merged
    return _row(
        merged,
        {name: cell for name, cell in merged.cells.items() if held.cells.get(name) != cell},
        None if merged.liveness == held.liveness else merged.liveness,
        None if merged.deletion == held.deletion else merged.deletion,
        {
            name: lacked
            for name, elements in merged.collections.items()
            if (lacked := _missing_elements(elements, held.collections.get(name)))
        },
    )


def _missing_elements(merged: Elements, held: Elements | None) -> Elements | None:
    if held is None:
        return merged
    return _elements(
        {path: cell for path, cell in merged.cells.items() if held.cells.get(path) != cell},
        None if merged.deletion == held.deletion else merged.deletion,
    )


def dead_columns(table: Table) -> dict[str, int]:
    """Returns, by cell name, the timestamp up to which reads must hide a dropped column's cells.

    Until the column is added again, all of its cells are hidden.
    """
    in_use = {*table.columns_by_cell_name, *table.added_again}
    return {name: at if name in in_use else _ANY_TIMESTAMP for name, at in table.dropped.items()}


def without_dropped(
    partition: Partition, dropped: Mapping[str, int], added_again: Mapping[str, str] | None = None
) -> Partition:
    """Removes the cells that were written to each named column up to its timestamp.

    Those that remain move to the cell name that `added_again` gives for theirs, if it gives one.
    """
    if not dropped:
        return partition
    rows = [kept for row in partition.rows if (kept := _without_dropped(row, dropped))]
    static = partition.static and _without_dropped(partition.static, dropped)
    partition = Partition(partition.key, rows, partition.deletion, partition.range_tombstones, static)
    if not added_again:
        return partition
    for old, new in added_again.items():
        rows = [_with_cells_moved(row, old, new) for row in partition.rows]
        static = partition.static and _with_cells_moved(partition.static, old, new)
        partition = Partition(partition.key, rows, partition.deletion, partition.range_tombstones, static)
    return without_dropped(partition, dropped)  # The new column may have been dropped in between, too.


def _with_cells_moved(row: Row, old: str, new: str) -> Row:
    if old not in row.cells and old not in row.collections:
        return row
    cells, collections = dict(row.cells), dict(row.collections)
    moved = replace(
        row,
        cells={new: cells.pop(old)} if old in cells else {},
        collections={new: collections.pop(old)} if old in collections else {},
    )
    return merge_rows(replace(row, cells=cells, collections=collections), moved)


def _without_dropped(row: Row, dropped: Mapping[str, int]) -> Row | None:
    cells = {n: cell for n, cell in row.cells.items() if n not in dropped or cell.timestamp > dropped[n]}
    collections = {
        name: kept
        for name, elements in row.collections.items()
        if (
            kept := _after(Deletion(dropped[name], _ANY_TIMESTAMP), elements) if name in dropped else elements
        )
    }
    return _row(row, cells, row.liveness, row.deletion, collections)


def purge(
    partition: Partition, now: int, gc_grace: int, below: int = _ANY_TIMESTAMP, strict: bool = False
) -> Partition:
    """Turns expired cells into tombstones, and drops the tombstones whose `gc_grace` has passed.

    An expired cell's grace runs from when it was written. A tombstone is dropped only if its timestamp is
    less than `below`, the oldest timestamp of any data elsewhere that it may shadow.

    Under `strict` liveness, a row that is left with neither liveness nor deletion goes with all its cells.
    """
    gc_before = now - gc_grace
    rows = []
    for row in partition.rows:
        if _is_all_live(row):
            rows.append(row)
        elif (kept := _purge_row(row, now, gc_before, below)) and (
            not strict or kept.liveness or kept.deletion or _has_only_live_cells(row, now)
        ):
            rows.append(kept)
    deletion, ranges = partition.deletion, partition.range_tombstones
    if deletion or ranges:
        deletion = _purge_deletion(deletion, gc_before, below)
        ranges = [each for each in ranges if _purge_deletion(each.deletion, gc_before, below)]
    static = partition.static and _purge_row(partition.static, now, gc_before, below)
    return Partition(partition.key, rows, deletion, ranges, static)


def _is_all_live(row: Row) -> bool:
    """Whether the row is live and has nothing that is deleted or will expire, so that purging can skip it."""
    for cell in row.cells.values():
        if cell.kind != LIVE:
            return False
    if row.deletion or row.collections:
        return False
    return row.liveness.kind == LIVE if row.liveness else bool(row.cells)


def _has_only_live_cells(row: Row, now: int) -> bool:
    """Whether the row has nothing to purge. Its liveness may be in another SSTable."""
    if row.liveness or row.deletion or any(each.deletion for each in row.collections.values()):
        return False
    return all(cell.is_live(now) for cell in row.all_cells())


def _purge_row(row: Row, now: int, gc_before: int, below: int) -> Row | None:
    collections = {}
    for name, elements in row.collections.items():
        cells = _purge_cells(elements.cells, now, gc_before, below)
        if kept := _elements(cells, _purge_deletion(elements.deletion, gc_before, below)):
            collections[name] = kept
    liveness = row.liveness
    # As in Cassandra, the grace of an expired row runs from its expiry, unlike that of its cells.
    if liveness and not liveness.is_live(now) and liveness.dies_at < gc_before and liveness.timestamp < below:
        liveness = None
    deletion = _purge_deletion(row.deletion, gc_before, below)
    return _row(row, _purge_cells(row.cells, now, gc_before, below), liveness, deletion, collections)


def _purge_cells(cells: dict[AnyStr, Cell], now: int, gc_before: int, below: int) -> dict[AnyStr, Cell]:
    if not any(map(_KIND, cells.values())):  # They are all LIVE, which is zero.
        return cells
    kept = {}
    for name, cell in cells.items():
        if cell.is_live(now):
            kept[name] = cell
        elif cell.written_at >= gc_before or cell.timestamp >= below:
            kept[name] = Cell(cell.timestamp, TOMBSTONE, cell.written_at, cell.written_at, b"")
    return kept


def _purge_deletion(deletion: Deletion | None, gc_before: int, below: int) -> Deletion | None:
    return None if deletion and deletion.deleted_at < gc_before and deletion.timestamp < below else deletion


def _written_after(deletion: Deletion, row: Row) -> Row:
    """Returns what was written to the row after the deletion. The row's own deletion is left out."""
    timestamp, liveness = deletion.timestamp, row.liveness
    return Row(
        row.position,
        row.clustering,
        {name: cell for name, cell in row.cells.items() if cell.timestamp > timestamp},
        liveness if liveness and liveness.timestamp > timestamp else None,
        None,
        {name: kept for name, elements in row.collections.items() if (kept := _after(deletion, elements))},
    )


def _after(deletion: Deletion, elements: Elements) -> Elements | None:
    if elements.deletion and elements.deletion > deletion:
        return elements
    cells = {path: cell for path, cell in elements.cells.items() if cell.timestamp > deletion.timestamp}
    return _elements(cells, None)


def _elements(cells: dict[bytes, Cell], deletion: Deletion | None) -> Elements | None:
    return Elements(cells, deletion) if cells or deletion else None


def _row(
    like: Row,
    cells: dict[str, Cell],
    liveness: Cell | None,
    deletion: Deletion | None,
    collections: dict[str, Elements],
) -> Row | None:
    if cells or liveness or deletion or collections:
        return Row(like.position, like.clustering, cells, liveness, deletion, collections)
    return None
