"""Secondary indexes. Each memtable and SSTable indexes its own rows.

An entry is a *term*, the hash of a value, then the place and position of a row that held the value. So a
term's entries stand in ring order. An entry is only a lead: the merged row is checked before it is served.
A stale one goes when the cell that it came from is overwritten in a flush or a compaction.
"""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter

from mmh3 import mmh3_x64_128_digest

from ringlab.model.cells import AFTER, TOMBSTONE, Partition, Slice
from ringlab.model.reads import Filter, RowTest
from ringlab.model.reconcile import clip
from ringlab.model.schema import Column, Index, Table
from ringlab.ring.token import split_key
from ringlab.storage.pieces import Source, Version, merged_pieces, split_place, versions_at

TERM_SIZE = 8
_LEADS_AT_ONCE = 32


def term_of(column: Column, value: bytes) -> bytes:
    return mmh3_x64_128_digest(column.type.sort_key(value))[:TERM_SIZE]


def entries_for(table: Table, index: Index, place: bytes, partition: Partition) -> list[bytes]:
    column = table.columns[index.column]
    if column.kind == "regular":
        return [
            term_of(column, cell.value) + place + row.position
            for row in partition.rows
            if (cell := row.cells.get(column.name)) and cell.kind != TOMBSTONE
        ]
    rows = [row for row in partition.rows if row.liveness or row.cells]
    if column.kind == "clustering":
        return [term_of(column, row.clustering[column.position]) + place + row.position for row in rows]
    term = term_of(column, split_key(partition.key, len(table.partition_key))[column.position])
    return [term + place + row.position for row in rows]


def leads(
    sources: Sequence[Source], table: Table, index: Index, condition: Filter, start: bytes, end: bytes
) -> Iterator[tuple[bytes, Iterator[bytes]]]:
    """The places between the bounds where the condition may hold, each with its rows' positions."""
    term = term_of(table.columns[index.column], condition.values[0])
    entries = heapq.merge(*(source.index_entries(index.id, term + start, term + end) for source in sources))
    rows = (split_place(entry[TERM_SIZE:]) for entry, _ in groupby(entries))
    for place, found in groupby(rows, key=itemgetter(0)):
        yield place, map(itemgetter(1), found)


def follow(
    sources: Sequence[Source],
    place: bytes,
    positions: Iterable[bytes],
    slices: Sequence[Slice],
    holds: RowTest,
) -> Iterator[Partition]:
    """Pieces of one partition, with just those rows of the leads that are not stale."""
    versions: list[Version] = versions_at(sources, place)
    wanted = (Slice(position, position + AFTER) for position in positions)
    while some := list(islice(wanted, _LEADS_AT_ONCE)):
        for whole in merged_pieces(versions, some):
            piece = clip(whole, slices)
            if rows := [row for row in piece.rows if holds(piece.key, row)]:
                yield Partition(piece.key, rows, piece.deletion, piece.range_tombstones)
