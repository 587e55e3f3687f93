"""Secondary indexes. Each memtable and SSTable indexes its own rows.

An entry is a *term*, followed by the decorated key and position of a row that held the term's value. So a
term's entries are in ring order. A term is a hash of the value or, to answer ranges, the start of its sort
key. A SASI index on text has an entry for the start of each term that its analyzer finds in the value.

An entry only names a candidate, because the row may have changed since: the merged row is checked before it
is returned. A stale entry is dropped when a flush or a compaction drops the cell that it came from.
"""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby, islice, repeat
from operator import itemgetter

from mmh3 import mmh3_x64_128_digest

from ringlab.model.cells import AFTER, TOMBSTONE, Cell, Partition, Row, Slice
from ringlab.model.multi_cell import items_at, pairs_of
from ringlab.model.read_command import (
    COMPARISONS,
    Filter,
    ReadCommand,
    RowTest,
    comparable,
    element_term,
    index_for,
    sought_element,
)
from ringlab.model.reconcile import clip, without_dropped
from ringlab.model.schema.sasi import LIKE_CONTAINS, LIKE_PREFIX, LIKE_SUFFIX
from ringlab.model.schema.tables import Index, Table
from ringlab.model.types import ASCII, BLOB, TEXT, Scalar
from ringlab.ring.ranges import TokenRange
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN, split_key
from ringlab.storage.files.blocks import HASH_SIZE
from ringlab.storage.finding.kept_orders import KeptOrders
from ringlab.storage.merge import (
    WHOLE,
    PartitionVersion,
    SortedTable,
    bounds_of,
    merged_chunks,
    split_decorated_key,
)

_ORDERED_SIZE = 17  # This many bytes hold the whole sort key of every type of a fixed width.
_WHOLE_RING = bounds_of(TokenRange(MIN_TOKEN, MAX_TOKEN))
_HASHED_TYPES = {ASCII.name, BLOB.name, TEXT.name}
_FIRST_SORTED = 48  # About this many of the entries in a range are sorted before the others.
_CANDIDATES_AT_ONCE = 32  # The rows that an index points to are fetched this many at a time.

_FIRST, _SECOND = itemgetter(0), itemgetter(1)


class Indexer:
    """Makes one index's entries, and finds them again."""

    def __init__(self, table: Table, index: Index) -> None:
        self._id = index.id
        self._table = table
        self._key_width = len(table.partition_key)
        self._column = column = table.columns[index.column]
        self._dropped_at = table.dropped.get(column.cell_name)
        self._of_value = comparable(column.type, index)
        self._of_element = None
        if index.target not in ("simple", "full"):
            self._of_element = element_term(column.type, index.target, index)
        self._text_terms = index.sasi.terms if index.sasi and index.sasi.is_text else None
        self._ordered = bool(index.sasi) or (
            index.sai and isinstance(column.type, Scalar) and column.type.name not in _HASHED_TYPES
        )
        self._unreadable = AFTER * (_ORDERED_SIZE if self._ordered else HASH_SIZE)
        # If this is set, an entry stands for its whole partition, which may have only a static row.
        self.by_partition = column.kind == "static" or (column.kind == "partition_key" and table.has_static)

    def entries(self, decorated_key: bytes, partition: Partition) -> list[bytes]:
        """Returns the partition's entries. It must not fail, as the write is already in the commit log.

        A value may be one that this node's schema cannot read yet. Its row then gets a term that every
        lookup follows, so no query misses it later.
        """
        if added_again := self._table.added_again:
            partition = without_dropped(partition, self._table.dropped, added_again)
        entries = []
        for row in partition.all_rows():
            try:
                terms = [*dict.fromkeys(map(self._term, self._values(partition.key, row)))]
            except Exception:
                terms = [self._unreadable]
            entries += [term + decorated_key + row.position for term in terms]
        return entries

    def can_find(self, condition: Filter) -> bool:
        """Entries are sorted by how their terms start, so a suffix or a substring is found by a scan."""
        if condition.operator in (LIKE_SUFFIX, LIKE_CONTAINS):
            return False
        return self._ordered or condition.operator not in COMPARISONS

    def candidates(
        self,
        sources: Sequence[SortedTable],
        conditions: Sequence[Filter],
        start: bytes,
        end: bytes,
        orders: KeptOrders | None = None,
    ) -> Iterator[tuple[bytes, Iterable[bytes]]]:
        """Gives each partition between the bounds that may match, with its candidate rows' positions.

        A read that goes on from an earlier one passes `orders`, since more pages are then likely to follow.
        """
        exact = next((each for each in conditions if each.operator not in COMPARISONS), None)
        if exact is None:
            found = self._in_range(sources, *self._range_of(conditions), start, end, orders)
        elif self._text_terms:
            text = max(self._text_terms(exact.values[0]), key=len, default=b"")
            if exact.operator == LIKE_PREFIX:
                last = text[:_ORDERED_SIZE].ljust(_ORDERED_SIZE, AFTER)
                found = self._in_range(sources, self._term(text), last, start, end, orders)
            else:
                found = self._of_term(sources, self._term(text), start, end)
        else:
            of_element = self._of_element
            term = self._term(
                of_element(sought_element(exact)) if of_element else self._of_value(exact.values[0])
            )
            found = self._of_term(sources, term, start, end)
        unreadable = self._of_term(sources, self._unreadable, start, end)
        if first := next(unreadable, None):
            found = heapq.merge(found, [first], unreadable)
        distinct = map(_FIRST, groupby(found))
        if not self._table.clustering:  # Every position is empty.
            return zip(distinct, repeat((b"",)))
        by_key = groupby(map(split_decorated_key, distinct), _FIRST)
        return ((decorated_key, map(_SECOND, rows)) for decorated_key, rows in by_key)

    def _of_term(
        self, sources: Sequence[SortedTable], term: bytes, start: bytes, end: bytes
    ) -> Iterator[bytes]:
        first, beyond = term + start, term + end
        runs = [source.index_entries(self._id, first, beyond) for source in sources]
        return map(itemgetter(slice(len(term), None)), runs[0] if len(runs) == 1 else heapq.merge(*runs))

    def _range_of(self, conditions: Sequence[Filter]) -> tuple[bytes, bytes]:
        low, high = bytes(_ORDERED_SIZE), AFTER * _ORDERED_SIZE
        for condition in conditions:
            term = self._term(self._of_value(condition.values[0]))
            if condition.operator in (">", ">="):
                low = max(low, term)
            else:
                high = min(high, term)
        return low, high

    def _in_range(
        self,
        sources: Sequence[SortedTable],
        low: bytes,
        high: bytes,
        start: bytes,
        end: bytes,
        orders: KeptOrders | None,
    ) -> Iterator[bytes]:
        """Entries are sorted by term first, so all in the range must be read to put them in ring order."""

        def find(source: SortedTable, first: bytes) -> list[bytes]:
            entries = source.index_entries(self._id, low + first, high + end)
            rows = list(map(itemgetter(slice(_ORDERED_SIZE, None)), entries))
            return rows if (first, end) == _WHOLE_RING else [row for row in rows if first <= row < end]

        if orders:
            name = self._id, low, high, end
            yield from heapq.merge(
                *(orders.items_from(each, name, start, partial(find, each)) for each in sources)
            )
            return
        # Most first pages need few rows. So those of a short stretch of the ring are put in order first.
        entries: list[bytes] = []
        for source in sources:
            entries += source.index_entries(self._id, low + start, high + end)
        cut = start[0] + 1 + 256 * _FIRST_SORTED // (len(entries) + 1)
        near = [entry[_ORDERED_SIZE:] for entry in entries if entry[_ORDERED_SIZE] < cut]
        yield from sorted([row for row in near if start <= row < end])
        far = [entry[_ORDERED_SIZE:] for entry in entries if entry[_ORDERED_SIZE] >= cut]
        heapq.heapify(far)
        while far and (row := heapq.heappop(far)) < end:
            yield row

    def _term(self, value: bytes) -> bytes:
        if self._ordered:
            return value[:_ORDERED_SIZE].ljust(_ORDERED_SIZE, b"\0")
        return mmh3_x64_128_digest(value)[:HASH_SIZE]

    def _values(self, key: bytes, row: Row) -> Iterable[bytes]:
        """Returns the values, as comparable bytes, under which the row is indexed."""
        column, of_element = self._column, self._of_element
        if column.kind in ("regular", "static"):
            if of_element and (elements := row.collections.get(column.cell_name)):
                indexed = [path for path, cell in elements.cells.items() if self._is_indexed(cell)]
                items = items_at(column.type, elements.cells, indexed)
                return dict.fromkeys(of_element((item.key, item.value)) for item in items)
            cell = row.cells.get(column.cell_name)
            if cell is None or not self._is_indexed(cell):
                return ()
            value = cell.value
        elif not (row.liveness or row.cells or row.collections):
            return ()
        elif column.kind == "partition_key":
            value = split_key(key, self._key_width)[column.position]
        elif row.clustering:
            value = row.clustering[column.position]
        else:
            return ()
        if of_element:
            return dict.fromkeys(map(of_element, pairs_of(column.type, value)))
        return self._text_terms(value) if self._text_terms else (self._of_value(value),)

    def _is_indexed(self, cell: Cell) -> bool:
        """Whether to index the cell. One from before its column was dropped may be of another type."""
        return cell.kind != TOMBSTONE and (self._dropped_at is None or cell.timestamp > self._dropped_at)


def lookup_for(
    table: Table, sources: Sequence[SortedTable], command: ReadCommand
) -> tuple[Indexer, list[Filter]] | None:
    """Returns the read's index and the filters to look up in it. Returns None if there is none to use."""
    able = [(index_for(table, each), each) for each in command.filters if each.column == command.index]
    index = next((index for index, _ in able if index), None)
    if index is None or not all(index.id in source.indexes for source in sources):
        return None
    indexer = Indexer(table, index)
    conditions = [each for its, each in able if its is index and indexer.can_find(each)]
    return (indexer, conditions) if conditions else None


def read_candidates(
    versions: Sequence[PartitionVersion],
    positions: Iterable[bytes],
    slices: Sequence[Slice],
    holds: RowTest,
    table: Table,
) -> Iterator[Partition]:
    """Reads the candidate rows of one partition, and yields chunks with those that still match."""
    positions, static = iter(positions), None
    while some := [Slice(at, at + AFTER) for at in islice(positions, _CANDIDATES_AT_ONCE)]:
        for chunk in merged_chunks(versions, some if table.clustering else WHOLE):
            static = static or chunk.static
            if slices != WHOLE or table.dropped:
                chunk = without_dropped(clip(chunk, slices), table.dropped, table.added_again)
            if rows := [row for row in chunk.rows if holds(chunk.key, row)]:
                yield Partition(chunk.key, rows, chunk.deletion, chunk.range_tombstones, static)
