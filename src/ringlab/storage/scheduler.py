"""Decides when to flush and to compact, and does so in the background."""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from ringlab.host.host import Host
from ringlab.model.settings import Settings
from ringlab.storage.commitlog import CommitLog
from ringlab.storage.compaction import jobs
from ringlab.storage.errors import CorruptionError
from ringlab.storage.failure_policies import FailurePolicies
from ringlab.storage.files.repair_sessions import RepairSessionsFile
from ringlab.storage.table import TableStore

_MAX_SEGMENTS = 32  # With more segments than this, the commit log counts as too long, whatever its size.
_REVIEW_SECONDS = 60.0  # Time alone can make a compaction due, so the strategies are asked this often.
_LEAST_SCALED_HEAP = 256 << 10  # A scale shrinks the memtables, but not below this.
_RETRY_SECONDS = 1.0  # The wait before a failed flush is tried again.


class FlushAndCompactScheduler:
    """Runs at most one flush and one compaction at a time, for all tables.

    `flushed` is called whenever memory may have been freed, or with the error of a flush that failed.
    """

    def __init__(
        self,
        host: Host,
        settings: Settings,
        failures: FailurePolicies,
        tables: Mapping[bytes, TableStore],
        log: CommitLog[Any],
        repairs: RepairSessionsFile,
        flushed: Callable[[OSError | None], None],
    ) -> None:
        self._host = host
        self._failures = failures
        space = settings.memtable_heap_space
        self.heap_limit = max(space // host.scale, min(space, _LEAST_SCALED_HEAP))
        self._tables = tables
        self._log = log
        self._repairs = repairs
        self._flushed = flushed
        self.heap_bytes = 0  # The size of all memtables, including those being flushed.
        self._flushing = asyncio.Lock()
        self._flusher: asyncio.Task[None] | None = None
        self._compactor: asyncio.Task[None] | None = None
        self._may_be_due = False  # Something has changed since the strategies were last asked.
        self._stopped = False

    def start(self) -> None:
        self._host.every(_REVIEW_SECONDS, self.review)
        self._host.on_advance.append(self.review)
        self.review()

    def grew(self, heap_bytes: int) -> None:
        self.heap_bytes += heap_bytes
        if self.heap_bytes > self.heap_limit or self._log_is_long():
            self._start_flusher()

    def review(self) -> None:
        """Starts a flush or a compaction if one is due. Call it after any change other than a write."""
        self.heap_bytes = sum(table.heap_bytes for table in self._tables.values())
        self.review_only(self._tables.values())

    def review_only(self, tables: Collection[TableStore], freed_bytes: int = 0) -> None:
        """Does the same after a change to these tables alone, which may have freed the memory of others."""
        self.heap_bytes -= freed_bytes
        if self.heap_bytes > self.heap_limit or self._log_is_long() or _lacking_index(tables):
            self._start_flusher()
        for table in tables:
            for sstable in table.sstables:
                self._may_be_due, sstable.was_just_purged = True, False
        if self._may_be_due:
            self._host.call_later(0, self._start_compactor)
        self._flushed(None)

    async def flush(self, tables: Sequence[TableStore]) -> None:
        async with self._flushing:
            next_segment = await self._log.roll()
            for table in tables:
                table.freeze(next_segment)
            try:
                for table in tables:
                    await table.flush_frozen()
            except OSError as error:
                self._failures.write_failed(error)
                raise
            self._release()

    async def truncate(self, table: TableStore, time_us: int) -> None:
        async with self._flushing:
            next_segment = await self._log.roll()
            table.freeze(next_segment)
            await table.truncate_frozen(next_segment, time_us)
            self._release()

    async def stop(self) -> None:
        self._stopped = True
        if tasks := [task for task in (self._flusher, self._compactor) if task]:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def _release(self) -> None:
        """Deletes the segments of the commit log that no memtable needs any more."""
        try:
            self._log.discard_before(self._oldest_needed_segment())
        finally:
            self.review()

    def _oldest_needed_segment(self) -> int | None:
        needed = (table.first_segment for table in self._tables.values())
        return min((segment for segment in needed if segment is not None), default=None)

    def _log_is_long(self) -> bool:
        """Overwrites lengthen the log, and so the next start, without filling a memtable."""
        return self._log.size > self.heap_limit or self._log.segment_count > _MAX_SEGMENTS

    def _due_for_flush(self) -> list[TableStore] | None:
        """Returns None if no flush is due, and an empty list if only dropped tables keep the log long."""
        tables = self._tables.values()
        if self.heap_bytes > self.heap_limit:
            return [max(tables, key=lambda table: table.heap_bytes)]
        if self._log_is_long():
            oldest = self._oldest_needed_segment()
            return [table for table in tables if oldest is not None and table.first_segment == oldest]
        return _lacking_index(tables) or None

    def _start_flusher(self) -> None:
        if self._flusher is None and not self._stopped:
            self._flusher = self._host.spawn(self._flush_while_due())

    async def _flush_while_due(self) -> None:
        failing = False
        try:
            while (tables := self._due_for_flush()) is not None:
                try:
                    await self.flush(tables)
                    failing = False
                except OSError as error:
                    if not failing:
                        self._host.log.error("A flush failed, and will be retried until it works: %s", error)
                    failing = True
                    self._flushed(error)
                    await self._host.sleep(_RETRY_SECONDS)
        finally:
            self._flusher = None

    def _start_compactor(self) -> None:
        if self._compactor is None and not self._stopped:
            self._compactor = self._host.spawn(self._compact_while_due())

    async def _compact_while_due(self) -> None:
        try:
            while self._may_be_due:
                self._may_be_due = False
                for table in [each for each in self._tables.values() if each.sstables]:
                    try:
                        if await jobs.compact_in_background(table, self._repairs):
                            self._may_be_due = True
                    except CorruptionError:  # It was reported, and its SSTable is passed over from now on.
                        self._may_be_due = True
        except OSError as error:
            self._host.log.error("A compaction failed, and will be retried: %s", error)
            self._failures.compaction_failed(error)
        finally:
            self._compactor = None


def _lacking_index(tables: Collection[TableStore]) -> list[TableStore]:
    return [table for table in tables if table.memtables_lack_index]
