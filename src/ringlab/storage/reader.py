"""Answers a ReadCommand. The answer depends only on the data, never on where the data is kept.

This file finds the partitions that the command asks for, and `gathering` makes the result of them.
"""

import sys
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence

from ringlab.model.cells import AFTER, Partition, Slice
from ringlab.model.errors import InvalidRequest
from ringlab.model.read_command import (
    Fragment,
    ReadCommand,
    ReadResult,
    RowTest,
    row_test,
)
from ringlab.model.reconcile import clip
from ringlab.model.schema.tables import ColumnMetadata, Table
from ringlab.storage.column_decoding import can_decode
from ringlab.storage.errors import StorageError
from ringlab.storage.finding.kept_orders import KeptOrders
from ringlab.storage.finding.key_windows import KeysByPrefix
from ringlab.storage.finding.picker import Picker
from ringlab.storage.finding.sieve import Sieve, SiftedVersion
from ringlab.storage.finding.sifted_sources import sifted, sifted_batches
from ringlab.storage.gathering.in_bulk import BulkGatherer
from ringlab.storage.gathering.row_by_row import Chunks, LocalRead, fits_one_answer
from ringlab.storage.index import lookup_for, read_candidates
from ringlab.storage.merge import (
    WHOLE,
    PartitionVersion,
    SortedTable,
    batches_between,
    bounds_of,
    decorate_key,
    stored_chunks,
    versions_at,
    versions_between,
)
from ringlab.storage.row_encoding import Sifted, StoredChunk, decode_and_measure

_NOTHING = LocalRead(ReadResult([]), 0, 0)


def read_sources(
    table: Table,
    sources: Sequence[SortedTable],
    command: ReadCommand,
    max_tombstones: int,
    keep_encoded: bool,
    gc_grace: Callable[[ReadCommand], int],
    orders: KeptOrders | None = None,
    columns: Sequence[ColumnMetadata] | None = None,
) -> LocalRead:
    """Merges the memtables and SSTables, in ring order, until the command's limits are met."""
    if columns is None and (
        read := _fast_path_one_partition(table, sources, command, max_tombstones, keep_encoded, gc_grace)
    ):
        return read
    try:
        gatherer = BulkGatherer(table, command, max_tombstones, gc_grace(command), keep_encoded)
        finder = _Finder(table, command, gatherer)
        found = finder.look_up(sources, orders) if command.index else None
        if found is None and command.window and not isinstance(command.span, bytes):
            assert orders
            keys = KeysByPrefix(table, sources, command.span, orders).within(command.window)
            found = finder.fetch(sources, keys)
        return gatherer.gather(finder.scan(sources, columns) if found is None else found)
    except InvalidRequest as error:  # A filter met a value with a field that this node has not heard of.
        raise StorageError(f"this node's schema cannot read a filtered value ({error})") from error


def read_partitions(table: Table, partitions: list[Partition], command: ReadCommand) -> ReadResult:
    """Answers the command from a list of whole partitions, in any order. System tables are read so."""
    gatherer = BulkGatherer(table, command, sys.maxsize, table.options.gc_grace_seconds, keep_encoded=False)
    finder = _Finder(table, command, gatherer)
    start, end = finder.bounds()
    by_key = {decorate_key(partition.key): partition for partition in partitions}
    return gatherer.gather(
        [clip(by_key[decorated_key], slices)]
        for decorated_key in sorted(by_key)
        if start <= decorated_key < end and (slices := finder.slices_at(decorated_key)) is not None
    ).result


class _Finder:
    """Finds one read's partitions, by `scan`, `fetch` or `look_up`.

    They are yielded as the gatherer asks for them, except those that it can take at once, in a fast path.
    """

    def __init__(self, table: Table, command: ReadCommand, gatherer: BulkGatherer) -> None:
        self._table = table
        self._command = command
        self._gatherer = gatherer
        self._cursor_key = decorate_key(command.after.key) if command.after else None

    def bounds(self) -> tuple[bytes, bytes]:
        """Returns the first decorated key that is left to read, and the first beyond the span."""
        span = self._command.span
        if isinstance(span, bytes):
            start = decorate_key(span)
            end = start + AFTER
        else:
            start, end = bounds_of(span)
        return max(start, self._cursor_key or start), end

    def slices_at(self, decorated_key: bytes) -> Sequence[Slice] | None:
        """Returns what is left to read of a partition, or None. No slices means only its static row."""
        command, cursor = self._command, self._command.after
        if cursor is None or decorated_key != self._cursor_key:
            return command.slices
        if cursor.position is None or cursor.counted >= command.partition_limit:
            return None
        start, end = (b"", cursor.position) if command.reversed else (cursor.position + AFTER, AFTER)
        narrowed = (Slice(max(each.start, start), min(each.end, end)) for each in command.slices)
        return [each for each in narrowed if each.start < each.end] or None

    def scan(
        self, sources: Sequence[SortedTable], columns: Sequence[ColumnMetadata] | None
    ) -> Iterator[Chunks]:
        """Yields the merged chunks of each partition in the span."""
        command = self._command
        start, end = self.bounds()
        sieve: Sieve | Picker | None = self._gatherer.use_sieve()
        if columns is not None and not command.filters and self._gatherer.trusts_stored_rows:
            sieve = Picker(columns, self._gatherer.keeps_encoded) if all(map(can_decode, columns)) else None
        if sieve and self._gatherer.can_take_long_chunks:
            return self._sift(sources, sieve, start, end)
        if isinstance(command.span, bytes):
            return self._merged([(start, versions_at(sources, start))] if start < end else [])
        if self._gatherer.can_take_runs and not command.filters:
            return self._merged(
                self._gatherer.take_runs(batches_between(sources, start, end), self._cursor_key)
            )
        return self._merged(versions_between(sources, start, end))

    def _sift(
        self, sources: Sequence[SortedTable], sieve: Sieve | Picker, start: bytes, end: bytes
    ) -> Iterator[Chunks]:
        """Does the work of `scan` with the help of the sources' column values."""
        gatherer, views = self._gatherer, [sifted(source, sieve) for source in sources]
        found: Iterable[tuple[bytes, Sequence[SiftedVersion]]]
        if isinstance(self._command.span, bytes):
            found = [(start, versions_at(sources, start))] if start < end else []
        elif gatherer.can_take_runs:
            take = gatherer.take_sifted if isinstance(sieve, Sieve) else gatherer.take_columns
            found = take(sifted_batches(views, sources, start, end), self._cursor_key)
        else:
            found = versions_between(sources, start, end)
        for decorated_key, held in found:
            if not held or (slices := self.slices_at(decorated_key)) is None:
                continue
            only = held[0] if len(held) == 1 else None
            if isinstance(only, bytes):
                yield stored_chunks([only], slices)
                continue
            if isinstance(only, Sifted) and slices == WHOLE:
                yield [only]
                continue
            versions = [each for each in held if not isinstance(each, int | Sifted)]
            if len(versions) < len(held):
                versions = [version for view in views if (version := view.get(decorated_key)) is not None]
            if len(versions) == 1 and not isinstance(version := versions[0], bytes):
                view = next(view for view in views if view.owns(decorated_key, version))
                yield view.chunks(decorated_key, version, slices, gatherer.wanted)
            else:
                yield stored_chunks(versions, slices, wanted=gatherer.wanted)

    def fetch(self, sources: Sequence[SortedTable], keys: list[bytes]) -> Iterator[Iterable[StoredChunk]]:
        """Yields the merged chunks of the partitions with these decorated keys, which are in the span."""
        unread = keys[bisect_left(keys, self.bounds()[0]) :]
        return self._merged((decorated_key, versions_at(sources, decorated_key)) for decorated_key in unread)

    def _merged(
        self, found: Iterable[tuple[bytes, list[PartitionVersion]]]
    ) -> Iterator[Iterable[StoredChunk]]:
        command = self._command
        for decorated_key, versions in found:
            slices = self.slices_at(decorated_key) if decorated_key == self._cursor_key else command.slices
            if versions and slices is not None:
                yield stored_chunks(
                    versions, slices, command.reversed, min(self._gatherer.wanted, command.partition_limit)
                )

    def look_up(
        self, sources: Sequence[SortedTable], orders: KeptOrders | None
    ) -> Iterator[Iterable[StoredChunk]] | None:
        """Finds the partitions through an index. Returns None if it is not built, or the read is reversed."""
        table, command, cursor = self._table, self._command, self._command.after
        if command.reversed:
            return None
        if (lookup := lookup_for(table, sources, command)) is None:
            return None
        indexer, conditions = lookup
        start, end = self.bounds()
        kept = orders if cursor else None  # Most first pages have no second, so they keep no order.
        if indexer.by_partition:
            return (
                stored_chunks(versions_at(sources, decorated_key), slices)
                for decorated_key, _ in indexer.candidates(sources, conditions, start, end, kept)
                if (slices := self.slices_at(decorated_key)) is not None
            )
        holds = self._gatherer.passes
        if holds is None or len(conditions) < len(command.filters):
            holds = row_test(table, conditions, command.now)
        if cursor and start == self._cursor_key:
            start += (cursor.position or b"") + AFTER
        return self._candidates(sources, indexer.candidates(sources, conditions, start, end, kept), holds)

    def _candidates(
        self, sources: Sequence[SortedTable], found: Iterable[tuple[bytes, Iterable[bytes]]], holds: RowTest
    ) -> Iterator[Iterable[StoredChunk]]:
        """Yields, for each partition, the chunks of its candidate rows whose indexed column `holds`."""
        is_plain = holds is self._gatherer.passes and self._gatherer.trusts_stored_rows
        for decorated_key, positions in found:
            if slices := self.slices_at(decorated_key):
                versions = versions_at(sources, decorated_key)
                if (
                    is_plain
                    and slices == WHOLE
                    and len(versions) == 1
                    and self._gatherer.take_matches(versions[0], holds)
                ):
                    continue
                yield read_candidates(versions, positions, slices, holds, self._table)


def _fast_path_one_partition(
    table: Table,
    sources: Sequence[SortedTable],
    command: ReadCommand,
    max_tombstones: int,
    keep_encoded: bool,
    gc_grace: Callable[[ReadCommand], int],
) -> LocalRead | None:
    """Answers a read by key that has no cursor and no filter. Returns None for any other read.

    Most such reads find a few live rows and reach no limit, and then no `Gatherer` is needed.
    """
    if not isinstance(key := command.span, bytes) or command.after or command.filters or table.dropped:
        return None
    if table.has_strict_liveness:
        return None
    versions = versions_at(sources, decorate_key(key))
    if not versions:
        return _NOTHING
    wanted = command.limit if command.limit < command.partition_limit else command.partition_limit
    chunks = stored_chunks(versions, command.slices, command.reversed, wanted)
    if isinstance(chunks, tuple):  # The partition is small, and came as one chunk.
        whole, live_bytes = decode_and_measure(chunks[0], command.now, keep_encoded)
        count = len(whole.rows)
        if count < wanted and live_bytes and fits_one_answer(count, live_bytes + len(key)):
            return LocalRead(ReadResult([Fragment(whole)]), count, 0)
        chunks = (chunks[0] if keep_encoded and live_bytes else whole,)
    return BulkGatherer(table, command, max_tombstones, gc_grace(command), keep_encoded).gather([chunks])
