"""The fast paths of gathering. They count all-live rows many at a time, and leave them encoded if they may.

Each takes only rows that reach no limit. So the row at which a read stops, and everything that is not
all-live, is still left to `row_by_row`, and the result and its counts are the same.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from typing import cast

from ringlab.model.cells import ColumnRows, Partition, Row
from ringlab.model.read_command import (
    NO_LIMIT,
    Fragment,
    ReadCommand,
    RowTest,
)
from ringlab.model.reconcile import purge
from ringlab.model.schema.tables import Table
from ringlab.storage.finding.sieve import MergedBatch, Sieve, SiftedVersion
from ringlab.storage.gathering.row_by_row import Chunks, Gatherer, LocalRead
from ringlab.storage.merge import (
    WHOLE,
    PartitionVersion,
    Versions,
    listed,
    live_chunks_among,
)
from ringlab.storage.row_encoding import (
    EncodedRows,
    Sifted,
    StoredChunk,
    all_live_bytes,
    decode_and_measure,
    decode_each,
    decoded,
    decoded_key,
    decoded_rows,
    has_live_header,
    is_live_chunk,
    live_bytes_of,
    live_size,
    packed_rows,
    padded,
    row_count,
)

_FEWEST_FILTERED = 8  # Fewer decoded rows are filtered sooner one by one.
_MOST_SIFTED = 4 << 20  # In bytes.


class BulkGatherer(Gatherer):
    """A Gatherer with fast paths. With `keep_encoded`, its result can only be sent or digested."""

    def __init__(
        self, table: Table, command: ReadCommand, max_tombstones: int, gc_grace: int, keep_encoded: bool
    ) -> None:
        super().__init__(table, command, max_tombstones, gc_grace)
        # Under strict liveness a row of live cells may be dead, so no fast path may count it.
        self.keeps_encoded = keep_encoded and not command.filters and not self._strict
        # Whether an all-live row is in the result just if it passes the filters on its own columns.
        self._filters_at_once = not (self._strict or self._static_passes)
        self._sieve: Sieve | None = None
        # A partition may give at least this many rows. The cursor's has given some already.
        self._allowed = command.partition_limit - (command.after.counted if command.after else 0)

    @property
    def trusts_stored_rows(self) -> bool:
        """Whether an all-live row that `passes` goes into the result just as it is stored."""
        return self._filters_at_once and not self._dead_columns

    @property
    def can_take_runs(self) -> bool:
        """Whether `take_runs` may be used or, with a sieve, `take_sifted`."""
        takes_whole = self._command.slices == WHOLE and self._command.partition_limit == NO_LIMIT
        return takes_whole and self.trusts_stored_rows and (self._sieve is not None or self.passes is None)

    def use_sieve(self) -> Sieve | None:
        """Filters rows while they are encoded, if it can. That pays in a scan, where most rows fail."""
        if self.passes and self.trusts_stored_rows:
            self._sieve = Sieve.of(self._table, self._command.filters, self.passes)
        return self._sieve

    @property
    def can_take_long_chunks(self) -> bool:
        """Whether the read goes forward, and will not leave a partition before it has all that it wants."""
        return not self._command.reversed and self._allowed >= self.wanted

    def gather(self, partitions: Iterable[Chunks]) -> LocalRead:
        if not (self.passes or self._strict or self._dead_columns) and self._allowed > 1:
            partitions = self._take_small(partitions)
        return super().gather(partitions)

    def _take_small(self, partitions: Iterable[Chunks]) -> Iterator[Chunks]:
        """Adds small, all-live partitions whole, one by one. Yields the rest for `_add_partition`."""
        for chunks in partitions:
            if isinstance(chunks, tuple):
                whole, live_bytes = decode_and_measure(chunks[0], self._command.now, self.keeps_encoded)
                count = len(whole.rows)
                if live_bytes and self._count(count, count, live_bytes + len(whole.key), self._allowed):
                    self._fragments.append(Fragment(whole))
                    continue
                chunks = (chunks[0] if self.keeps_encoded and live_bytes else whole,)
            yield chunks

    def take_runs(
        self, batches: Iterable[tuple[list[bytes], Sequence[Versions]]], cursor_key: bytes | None
    ) -> Iterator[tuple[bytes, list[PartitionVersion]]]:
        """Adds runs of small, all-live partitions to the result together, and yields the others."""
        for decorated_keys, held in batches:
            chunks = live_chunks_among(held)
            if decorated_keys[0] == cursor_key:
                chunks[0] = b""
            end = 0
            for are_live, members in groupby(chunks, bool):
                run = list(members)
                start, end = end, end + len(run)
                if are_live:
                    start += self._add_whole(run)
                for index in range(start, end):
                    yield decorated_keys[index], listed(held[index])

    def _add_whole(self, chunks: list[bytes]) -> int:
        """Adds the first of these all-live partitions, up to one that reaches a limit. Returns how many."""
        sizes = list(accumulate(live_bytes_of(chunks[: self.wanted]), initial=0))
        partitions = decode_each(chunks[: bisect_left(sizes, self._room) - 1], self.keeps_encoded)
        counts = list(accumulate([len(each.rows) for each in partitions], initial=0))
        del partitions[max(bisect_left(counts, min(self.wanted, self._examinable)) - 1, 0) :]
        count, size = counts[len(partitions)], sizes[len(partitions)]
        if not self._count(count, count, size + sum([len(each.key) for each in partitions])):
            return 0
        self._fragments += map(Fragment, partitions)
        return len(partitions)

    def take_sifted(
        self, batches: Iterable[MergedBatch], cursor_key: bytes | None
    ) -> Iterator[tuple[bytes, list[SiftedVersion]]]:
        """Does the work of `take_runs` for a filtered read. It yields any partition that reaches a limit."""
        sieve, now = self._sieve, self._command.now
        assert sieve
        examinable = self._examinable
        for decorated_keys, held in batches:
            for decorated_key, version, stored in zip(
                decorated_keys, self._all_sifted(sieve, decorated_keys, held), held, strict=True
            ):
                if decorated_key == cursor_key:
                    pass
                elif type(version) is int:
                    if 0 < version < examinable:
                        examinable -= version
                        self._live_rows += version
                        continue
                elif type(version) is Sifted and (count := version.beyond - version.first) < examinable:
                    partition = Partition(version.key, sieve.matches(version, self.wanted)[1])
                    size = len(partition.key) + all_live_bytes(partition, now) if partition.rows else 0
                    if self._count(count, len(partition.rows), size):
                        if partition.rows:
                            self._fragments.append(Fragment(partition))
                        examinable -= count
                        continue
                yield decorated_key, listed(stored)
                examinable = self._examinable

    def _all_sifted(
        self, sieve: Sieve, decorated_keys: list[bytes], held: Sequence[SiftedVersion | list[SiftedVersion]]
    ) -> Sequence[object]:
        """Sifts the small, all-live partitions that their source could not."""
        if bytes not in map(type, held):
            return held
        chunks = [each if type(each) is bytes and has_live_header(each) else b"" for each in held]
        if not 0 < sum(map(len, chunks)) <= _MOST_SIFTED:  # Sifting copies them all.
            return held
        return [new or old for new, old in zip(sieve.sift(decorated_keys, chunks), held, strict=True)]

    def take_columns(
        self, batches: Iterable[MergedBatch], cursor_key: bytes | None
    ) -> Iterator[tuple[bytes, Sequence[SiftedVersion]]]:
        """Does the work of `take_runs` for a read that a Picker helps."""
        for decorated_keys, held in batches:
            if {Sifted, int}.isdisjoint(map(type, held)):
                yield from self.take_runs([(decorated_keys, cast("list[Versions]", held))], cursor_key)
                continue
            for decorated_key, version in zip(decorated_keys, held, strict=True):
                if type(version) is Sifted and decorated_key != cursor_key:
                    count, before = version.beyond - version.first, version.run.bytes_before
                    if self._count(
                        count, count, before[version.beyond] - before[version.first] + len(version.key)
                    ):
                        self._fragments.append(
                            Fragment(Partition(version.key, self._as_columns(version, count)))
                        )
                        continue
                yield decorated_key, listed(version)

    def _as_columns(self, chunk: Sifted, count: int) -> list[Row]:
        """Returns the chunk's first rows as ColumnRows."""
        run, first = chunk.run, chunk.first
        if self.keeps_encoded:
            return padded(
                ColumnRows(run.by_column, first, first + count, run.encoded(first, first + count)), count
            )
        return [ColumnRows(run.by_column, first, first + count)]  # type: ignore[list-item]

    def _left_after_columns(self, chunk: Sifted, rows: list[Row]) -> Partition:
        """Does the work of `_left_to_visit` for a chunk that a Picker has seen."""
        run, total = chunk.run, chunk.beyond - chunk.first
        count = max(min(total, self.wanted - 1, self._examinable - 1), 0)
        if not (
            count
            and self._count(count, count, run.bytes_before[chunk.beyond] - run.bytes_before[chunk.first])
        ):
            return decoded(chunk)
        rows += self._as_columns(chunk, count)
        return Partition(chunk.key, run.rows([chunk.first + count]) if count < total else [])

    def take_matches(self, version: PartitionVersion, passes: RowTest) -> bool:
        """Adds the matching rows of a small, all-live partition that an index names. Returns whether it did.

        Each of its rows that matches is a candidate, since the index has an entry for every live value.
        """
        if not (isinstance(version, bytes) and has_live_header(version)):
            return False
        partition, size = decode_and_measure(version, self._command.now, keep_encoded=False)
        key = partition.key
        if not (rows := [row for row in partition.rows if passes(key, row)]):
            return True
        if len(rows) < len(partition.rows):
            size = all_live_bytes(partition := Partition(key, rows), self._command.now)
        if is_added := self._count(len(rows), len(rows), size + len(key), self._allowed):
            self._fragments.append(Fragment(partition))
        return is_added

    def _left_to_visit(self, stored: StoredChunk | Sifted, rows: list[Row], given: int) -> Partition:
        """Appends to `rows` those of an all-live chunk that come before any limit, without visiting each.

        Returns what `_add_rows` must still see, decoded and purged: no row, the one row at which the read
        will stop, or all the rows that it may need.
        """
        allowed = self._allowed - given
        command = self._command
        if (sieve := self._sieve) and (isinstance(stored, Sifted) or is_live_chunk(stored)):
            sifted = stored if isinstance(stored, Sifted) else sieve.sift_chunk(stored)
            matches = sieve.matches(sifted, NO_LIMIT if command.reversed else self.wanted)
            numbers = range(sifted.first, sifted.beyond)
            return self._left_after_filter(sifted.key, numbers, sifted.run.rows, matches, rows, allowed)
        if isinstance(stored, Sifted):
            return self._left_after_columns(stored, rows)
        is_plain = not (self.passes or self._strict)
        if is_plain and not command.reversed and is_live_chunk(stored):
            count = row_count(stored)
            if count < self.wanted and self._count(count, count, live_size(stored), allowed):
                rows += packed_rows(stored, count) if self.keeps_encoded else decoded(stored).rows
                return Partition(decoded_key(stored))
        keep_encoded = is_plain and (self.keeps_encoded or isinstance(stored, EncodedRows) or allowed <= 1)
        chunk, live_bytes = decode_and_measure(stored, command.now, keep_encoded)
        if not live_bytes:
            return purge(chunk, command.now, self._gc_grace, strict=self._strict)
        if (passes := self.passes) and self._filters_at_once and len(chunk.rows) >= _FEWEST_FILTERED:
            key, held = chunk.key, chunk.rows
            indexes = [index for index, row in enumerate(held) if passes(key, row)]
            matches = indexes, [held[index] for index in indexes]
            return self._left_after_filter(
                key, range(len(held)), lambda some: [held[each] for each in some], matches, rows, allowed
            )
        in_order = chunk.rows[::-1] if command.reversed else chunk.rows
        if (count := len(in_order)) >= self.wanted or count >= self._examinable:
            count = max(min(self.wanted, self._examinable) - 1, 0)
        # If the read stops in this chunk, it does no harm to count the bytes of all its rows.
        if not (is_plain and self._count(count, count, live_bytes, allowed)):
            # Without a filter every row counts, so the read gets no further than the partition's limit.
            needed = decoded_rows(in_order[: command.partition_limit] if is_plain else in_order)
            return Partition(chunk.key, needed[::-1] if command.reversed else needed)
        rows += in_order[:count] if self.keeps_encoded else decoded_rows(in_order[:count])
        return Partition(chunk.key, decoded_rows(in_order[count : count + 1]))

    def _left_after_filter(
        self,
        key: bytes,
        numbers: range,
        read: Callable[[Sequence[int]], list[Row]],
        matches: tuple[list[int], list[Row]],
        rows: list[Row],
        allowed: int,
    ) -> Partition:
        """Does the work of `_left_to_visit` for a filtered chunk, whose rows can be read by these numbers."""
        in_order, (found, passing) = numbers, matches
        if self._command.reversed:
            in_order, found, passing = numbers[::-1], found[::-1], passing[::-1]
        indexes = list(map(in_order.index, found))
        count = max(min(len(numbers), self._examinable - 1, *indexes[self.wanted - 1 : self.wanted]), 0)
        passing = passing[: bisect_left(indexes, count)]
        size = all_live_bytes(Partition(key, passing), self._command.now) if passing else 0
        if not self._count(count, len(passing), size, allowed):
            return Partition(key, read(numbers))
        rows += passing
        return Partition(key, read(in_order[count : count + 1]))

    def _count(self, examined: int, returned: int, size: int, allowed: int = NO_LIMIT) -> bool:
        """Counts live rows all at once, unless they would reach a limit. Returns whether it did."""
        if (
            returned >= allowed
            or returned >= self.wanted
            or size >= self._room
            or examined >= self._examinable
        ):
            return False
        self._live_rows += examined
        self.wanted -= returned
        self._room -= size
        return True
