"""The commit log: every table's mutations, in numbered segments that are deleted once they are flushed."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from ringlab.host.host import Host, Timer
from ringlab.model.settings import Settings
from ringlab.storage.files.names import COMMIT_LOG_PREFIX
from ringlab.storage.files.record_log import OnDamage, RecordLog

_WRITE_HEAP = 2 << 10  # About the bytes of memory that a waiting write takes, apart from its record.

T = TypeVar("T")


@dataclass
class _Segment:
    log: RecordLog
    size: int = 0


class CommitLog(Generic[T]):
    """Appends writes to the log in batches, so that many share one sync.

    A batch is what arrived in one turn of the event loop, or during the sync of the batch before. `logged` is
    called with each batch once it may be acknowledged, or with the error that lost it.
    """

    def __init__(
        self, host: Host, settings: Settings, logged: Callable[[list[T], int, OSError | None], None]
    ) -> None:
        self._host = host
        self._settings = settings
        self._logged = logged
        self._segments: dict[int, _Segment] = {}  # By number, oldest first.
        self._active = 0  # The number of the segment that takes writes. The first write makes its file.
        self.size = 0

        self._records: list[bytes] = []
        self._writes: list[T] = []
        self.backlog = 0  # The bytes of memory taken by the writes that wait for the next batch.
        self._syncing = False  # Whether a batch is being synced.
        self._waiting: list[asyncio.Event] = []  # Each is set when that sync ends.

        self._unsynced: dict[int, _Segment] = {}
        self._sync_timer: Timer | None = None

    def replay(self, first_free: int, on_damage: OnDamage) -> Iterator[tuple[int, bytes]]:
        """Yields each record with its segment's number. New segments are numbered `first_free` or higher."""
        disk = self._host.disk
        self._active = first_free
        for name in disk.names():
            if name.startswith(COMMIT_LOG_PREFIX) and name.removeprefix(COMMIT_LOG_PREFIX).isdecimal():
                number = int(name.removeprefix(COMMIT_LOG_PREFIX))
                segment = self._segments[number] = _Segment(RecordLog(disk, name), disk.size(name))
                self._active = max(self._active, number + 1)
                self.size += segment.size
                for record in segment.log.replay(on_damage):
                    yield number, record

    def add(self, record: bytes, write: T) -> None:
        if not self._records and not self._syncing:
            self._host.call_soon(self._commit)
        self._records.append(record)
        self._writes.append(write)
        self.backlog += _WRITE_HEAP + 2 * len(record)

    async def roll(self) -> int:
        """Starts a new segment, and returns its number.

        Until the caller next awaits, `logged` has seen exactly the records of the earlier segments.
        """
        await self._until_idle()
        if self._active in self._segments:
            self._active += 1
        return self._active

    @property
    def segment_count(self) -> int:
        return len(self._segments)

    def discard_before(self, number: int | None) -> None:
        """Deletes the segments before this one or, given None, all but the active one."""
        # A batch in flight is safe: it is in the active segment, which changes only between batches.
        end = self._active if number is None else min(number, self._active)
        for old in [old for old in self._segments if old < end]:
            self._segments[old].log.delete()
            self.size -= self._segments.pop(old).size
            self._unsynced.pop(old, None)

    async def drain(self) -> None:
        """Returns once `logged` has seen every write that was added before the call."""
        await self._until_idle()
        self._commit()
        await self._until_idle()

    async def close(self) -> None:
        await self.drain()
        if self._sync_timer:
            self._sync_timer.cancel()
        await self._sync_segments()

    def _append(self, records: list[bytes]) -> _Segment:
        segment = self._segments.get(self._active)
        if segment and segment.size >= self._settings.commitlog_segment_size:
            self._active += 1
            segment = None
        if segment is None:
            segment = _Segment(RecordLog(self._host.disk, f"{COMMIT_LOG_PREFIX}{self._active:010}"))
            self._segments[self._active] = segment
        segment.log.append(*records)
        size = sum(map(len, records))
        segment.size += size
        self.size += size
        return segment

    async def _until_idle(self) -> None:
        while self._syncing:
            self._waiting.append(synced := asyncio.Event())
            await synced.wait()

    def _commit(self) -> None:
        records, writes = self._records, self._writes
        if not records or self._syncing:  # `drain` has already committed them.
            return
        self._records, self._writes, self.backlog = [], [], 0
        try:
            segment = self._append(records)
        except OSError as error:
            self._logged(writes, self._active, error)
            return
        if self._settings.commitlog_sync == "batch":
            self._syncing = True
            self._host.disk.sync(segment.log.name, partial(self._synced, writes))
            return
        self._unsynced[self._active] = segment
        if self._sync_timer is None:
            self._sync_timer = self._host.call_later(
                self._settings.commitlog_sync_period, lambda: self._host.spawn(self._sync_periodically())
            )
        self._logged(writes, self._active, None)

    def _synced(self, writes: list[T], failure: OSError | None) -> None:
        if failure:  # A failed sync can leave a hole that later syncs do not fill.
            self._active += 1
        self._syncing = False
        while self._waiting:  # These come first, so that a waiting `roll` runs before the next batch.
            self._waiting.pop(0).set()
        if self._records:
            self._host.call_soon(self._commit)
        self._logged(writes, self._active, failure)

    async def _sync_periodically(self) -> None:
        self._sync_timer = None
        try:
            await self._sync_segments()
        except OSError as error:
            self._host.log.error("The commit log could not be synced: %s", error)

    async def _sync_segments(self) -> None:
        segments, self._unsynced = self._unsynced, {}
        for segment in segments.values():
            await segment.log.sync()
