"""Last-write-wins: merging versions of a partition, and the ways to take part of one.

Every result is canonical: it holds nothing shadowed, and touching range tombstones of one deletion are one.
So replicas that know the same have the same bytes, in whatever order they learnt it.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from heapq import heappop, heappush
from itertools import pairwise
from operator import attrgetter

from ringlab.model.cells import (
    ALL_ROWS,
    LIVE,
    TOMBSTONE,
    Cell,
    Deletion,
    Partition,
    RangeTombstone,
    Row,
    Slice,
)

_POSITION = attrgetter("position")
_START = attrgetter("start")
_END = attrgetter("end")

_ANY_TIMESTAMP = 1 << 63


def merge(versions: Sequence[Partition]) -> Partition:
    """All that one or more versions of a partition know."""
    deletion = None
    ranges: list[RangeTombstone] = []
    by_position: dict[bytes, Row] = {}
    for version in versions:
        deletion = newer(deletion, version.deletion)
        ranges += version.range_tombstones
        for row in version.rows:
            known = by_position.get(row.position)
            by_position[row.position] = row if known is None else merge_rows(known, row)
    rows = sorted(by_position.values(), key=_POSITION)
    if ranges:
        ranges = merge_ranges(ranges, deletion)
    if ranges or deletion:
        rows = [kept for row in rows if (kept := shadow(row, covering(ranges, row.position) or deletion))]
    return Partition(versions[0].key, rows, deletion, ranges)


def newer(one: Deletion | None, other: Deletion | None) -> Deletion | None:
    return other if one is None or (other is not None and other > one) else one


def merge_rows(one: Row, other: Row) -> Row:
    if one == other:
        return one
    cells = dict(one.cells)
    for name, cell in other.cells.items():
        if name not in cells or cell > cells[name]:
            cells[name] = cell
    liveness = one.liveness
    if liveness is None or (other.liveness is not None and other.liveness > liveness):
        liveness = other.liveness
    # Values can sort as equal and be spelled differently, as the decimals 1.0 and 1.00 are.
    clustering = max(one.clustering, other.clustering)
    deletion = newer(one.deletion, other.deletion)
    if deletion is not None:
        cells, liveness = _written_after(deletion, cells, liveness)
    return Row(one.position, clustering, cells, liveness, deletion)


def shadow(row: Row, deletion: Deletion | None) -> Row | None:
    """What a wider deletion leaves of a row."""
    if deletion is None or (row.deletion is not None and row.deletion > deletion):
        return row
    return _row(row, *_written_after(deletion, row.cells, row.liveness), None)


def merge_ranges(ranges: Iterable[RangeTombstone], floor: Deletion | None) -> list[RangeTombstone]:
    """The newest deletion at each position, wherever that is newer than `floor`."""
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
    """Add a range tombstone at the end. False if it only lengthened the last one."""
    if ranges and ranges[-1].end == following.start and ranges[-1].deletion == following.deletion:
        ranges[-1] = RangeTombstone(ranges[-1].start, following.end, following.deletion)
        return False
    ranges.append(following)
    return True


def covering(ranges: Sequence[RangeTombstone], position: bytes) -> Deletion | None:
    index = bisect_right(ranges, position, key=_END)
    return ranges[index].deletion if index < len(ranges) and ranges[index].start <= position else None


def overlapping(ranges: Sequence[RangeTombstone], start: bytes, end: bytes) -> slice:
    return slice(bisect_right(ranges, start, key=_END), bisect_left(ranges, end, key=_START))


def clip(partition: Partition, slices: Sequence[Slice]) -> Partition:
    """The rows and range tombstones within the slices, and the partition's own deletion."""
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
    return Partition(partition.key, rows, partition.deletion, ranges)


def missing(merged: Partition, version: Partition) -> Partition:
    """The least that brings `version` level with `merged`, which it went into."""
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
    return Partition(merged.key, rows, deletion, ranges)


def _missing_from_row(merged: Row, held: Row | None) -> Row | None:
    if held is None:
        return merged
    return _row(
        merged,
        {name: cell for name, cell in merged.cells.items() if held.cells.get(name) != cell},
        None if merged.liveness == held.liveness else merged.liveness,
        None if merged.deletion == held.deletion else merged.deletion,
    )


def purge(partition: Partition, now: int, gc_grace: int, below: int = _ANY_TIMESTAMP) -> Partition:
    """Turn expired cells into tombstones dated at their writing, and drop tombstones past their grace.

    A tombstone stays unless its timestamp is `below` that of any data elsewhere that it may shadow.
    """
    gc_before = now - gc_grace
    rows = []
    for row in partition.rows:
        if _is_plain(row):
            rows.append(row)
        elif kept := _purge_row(row, now, gc_before, below):
            rows.append(kept)
    deletion, ranges = partition.deletion, partition.range_tombstones
    if deletion or ranges:
        deletion = _purge_deletion(deletion, gc_before, below)
        ranges = [each for each in ranges if _purge_deletion(each.deletion, gc_before, below)]
    return Partition(partition.key, rows, deletion, ranges)


def _is_plain(row: Row) -> bool:
    """Live, with nothing in it that is dead or will die."""
    for cell in row.cells.values():
        if cell.kind != LIVE:
            return False
    return row.deletion is None and (row.liveness.kind == LIVE if row.liveness else bool(row.cells))


def _purge_row(row: Row, now: int, gc_before: int, below: int) -> Row | None:
    cells = {}
    for name, cell in row.cells.items():
        if cell.is_live(now):
            cells[name] = cell
        elif cell.written_at >= gc_before or cell.timestamp >= below:
            cells[name] = Cell(cell.timestamp, TOMBSTONE, cell.written_at, cell.written_at, b"")
    liveness = row.liveness
    # As in Cassandra, the grace of an expired row runs from its expiry, unlike that of its cells.
    if liveness and not liveness.is_live(now) and liveness.dies_at < gc_before and liveness.timestamp < below:
        liveness = None
    return _row(row, cells, liveness, _purge_deletion(row.deletion, gc_before, below))


def _purge_deletion(deletion: Deletion | None, gc_before: int, below: int) -> Deletion | None:
    return None if deletion and deletion.deleted_at < gc_before and deletion.timestamp < below else deletion


def _written_after(
    deletion: Deletion, cells: dict[str, Cell], liveness: Cell | None
) -> tuple[dict[str, Cell], Cell | None]:
    return (
        {name: cell for name, cell in cells.items() if cell.timestamp > deletion.timestamp},
        liveness if liveness and liveness.timestamp > deletion.timestamp else None,
    )


def _row(like: Row, cells: dict[str, Cell], liveness: Cell | None, deletion: Deletion | None) -> Row | None:
    if cells or liveness or deletion:
        return Row(like.position, like.clustering, cells, liveness, deletion)
    return None
