"""The commit log: every table's mutations, in numbered segments that are deleted once they are flushed."""

import asyncio
from collections.abc import Callable, Iterator
from functools import partial
from typing import Generic, TypeVar

from msgspec import Struct

from ringlab.host.host import Host
from ringlab.model.settings import Settings
from ringlab.storage.errors import CorruptionError, StorageError
from ringlab.storage.failure_policies import FailurePolicies
from ringlab.storage.files.names import COMMIT_LOG_PREFIX
from ringlab.storage.files.record_log import OnDamage, RecordLog

_WRITE_HEAP = 2 << 10  # About the bytes of memory that a waiting write takes, apart from its record.
# Under periodic sync, Cassandra marks this often how far its log may be replayed. `kill -9` loses the rest.
MARKER_INTERVAL_S = 0.1
_LAG_PERIODS = 1.5  # Writers wait when the last periodic sync began more than so many periods ago.

T = TypeVar("T")


class _Segment(Struct):
    log: RecordLog
    size: int = 0
    unmarked: list[bytes] = []  # These records are not in the file yet.


class CommitLog(Generic[T]):
    """Appends writes to the log in batches, so that many share one sync.

    A batch is what arrived in one turn of the event loop, or during the sync of the batch before. `logged` is
    called with each batch once it may be acknowledged, or with the error that lost it.
    """

    def __init__(
        self,
        host: Host,
        settings: Settings,
        failures: FailurePolicies,
        logged: Callable[[list[T], int, OSError | None], None],
    ) -> None:
        self._host = host
        self._settings = settings
        self._is_periodic = settings.commitlog_sync == "periodic"
        self._failures = failures
        self._logged = logged
        self._stopped_by: OSError | None = None  # Once this is set, the log takes no more writes.
        self._segments: dict[int, _Segment] = {}  # By number, oldest first.
        self._active = 0  # The number of the segment that takes writes. The first write makes its file.
        self.size = 0

        self._records: list[bytes] = []
        self._writes: list[T] = []
        self.backlog = 0  # The bytes of memory taken by the writes that wait for the next batch.
        self._syncing = False  # Whether a batch is being synced.
        self._waiting: list[asyncio.Event] = []  # Each is set when that sync ends.

        self._unsynced: dict[int, _Segment] = {}
        self._syncer: asyncio.Task[None] | None = None
        self._synced_at = 0.0  # When the last finished sync began, or when the log stopped being idle.
        # A batch that waits for a lagging periodic sync, and the `_synced_at` that it needs.
        self._blocked: tuple[list[T], float] | None = None

    def replay(self, first_free: int, on_damage: OnDamage) -> Iterator[tuple[int, bytes]]:
        """Yields each record with its segment's number. New segments are numbered `first_free` or higher.

        Damage in the last segment is reported and skipped, since a crash may have caused it. Damage in an
        earlier one raises StorageError. As in Cassandra, that is so under every `commit_failure_policy`.
        """
        disk = self._host.disk
        self._active = first_free
        names = [
            name
            for name in disk.names()
            if name.startswith(COMMIT_LOG_PREFIX) and name.removeprefix(COMMIT_LOG_PREFIX).isdecimal()
        ]
        last = next((name for name in reversed(names) if disk.size(name)), None)
        for name in names:
            number = int(name.removeprefix(COMMIT_LOG_PREFIX))
            segment = self._segments[number] = _Segment(RecordLog(disk, name), disk.size(name))
            self._active = max(self._active, number + 1)
            self.size += segment.size
            damage: list[CorruptionError] = []
            for record in segment.log.replay(damage.append if name == last else _refuse_start):
                yield number, record
            for error in damage:
                on_damage(error)
            if damage:
                self._syncing = True
                self._host.spawn(self._drop_damage(segment))

    async def _drop_damage(self, segment: _Segment) -> None:
        """Rewrites the last segment before a later one begins, or its damage would stop the next start."""
        try:
            await segment.log.rewrite(segment.log.replay(lambda _: None))
        except OSError as error:
            self._synced([], error)
        else:
            self._synced([], None)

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
        """Returns once every write that was added before the call is logged, or is known to be lost."""
        await self._until_idle()
        self._commit()
        await self._until_idle()

    async def sync(self) -> None:
        """Puts every write on disk now, without waiting for the periodic sync. Raises OSError."""
        await self.drain()
        self._mark_segments()
        for segment in list(self._unsynced.values()):
            await segment.log.sync()

    async def close(self) -> None:
        await self.drain()
        self._is_periodic = False  # Writes that still arrive are synced at once.
        if self._syncer:
            self._syncer.cancel()
        self._mark_segments()
        await self._sync_segments()

    def _active_segment(self) -> _Segment:
        segment = self._segments.get(self._active)
        if segment and segment.size >= self._settings.commitlog_segment_size:
            self._active += 1
            segment = None
        if segment is None:
            segment = _Segment(RecordLog(self._host.disk, f"{COMMIT_LOG_PREFIX}{self._active:010}"))
            self._segments[self._active] = segment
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
        if self._stopped_by:
            self._lose(writes, self._stopped_by)
            return
        segment = self._active_segment()
        if not self._is_periodic:
            try:
                segment.log.append(*records)
            except OSError as error:
                self._fail(error)
                self._lose(writes, error)
                return
        size = sum(map(len, records))
        segment.size += size
        self.size += size
        if self._is_periodic:
            segment.unmarked += records
            self._commit_periodic(writes, segment)
        else:
            self._syncing = True
            self._host.disk.sync(segment.log.name, partial(self._synced, writes))

    def _synced(self, writes: list[T], failure: OSError | None) -> None:
        if failure:  # A failed sync can leave a hole that later syncs do not fill.
            self._active += 1
        self._syncing = False
        while self._waiting:  # These come first, so that a waiting `roll` runs before the next batch.
            self._waiting.pop(0).set()
        if self._records:
            self._host.call_soon(self._commit)
        if failure:
            self._fail(failure)
            self._lose(writes, failure)
        else:
            self._logged(writes, self._active, None)

    def _fail(self, error: OSError) -> None:
        if not self._stopped_by and not self._failures.commit_failed(error):
            self._stopped_by = error

    def _lose(self, writes: list[T], error: OSError) -> None:
        """Cassandra's writers wait for a broken log without end, so their coordinators time out.

        These are failed only once no coordinator can be waiting, to free what they hold.
        """
        settings = self._settings
        wait_s = max(
            settings.request_timeout, settings.write_request_timeout, settings.counter_write_request_timeout
        )
        self._host.call_later(wait_s, partial(self._logged, writes, self._active, error))

    # The rest serves `commitlog_sync: periodic`.

    def _commit_periodic(self, writes: list[T], segment: _Segment) -> None:
        """Acknowledges the writes at once, unless the syncs have fallen too far behind."""
        now = self._host.clock.monotonic()
        self._unsynced[self._active] = segment
        if self._syncer is None:
            self._synced_at = now
            self._syncer = self._host.spawn(self._sync_periodically())
        needed = now - _LAG_PERIODS * self._settings.commitlog_sync_period
        if self._synced_at >= needed:
            self._logged(writes, self._active, None)
        else:
            self._syncing, self._blocked = True, (writes, needed)

    async def _sync_periodically(self) -> None:
        """One task marks and syncs, as one thread does in Cassandra, so a stalled sync holds up the marks."""
        host, period = self._host, self._settings.commitlog_sync_period
        interval = min(MARKER_INTERVAL_S, period)
        started = host.clock.monotonic()
        while self._unsynced and not self._stopped_by:
            await host.sleep(max(0.0, started + interval - host.clock.monotonic()))
            started, failure = host.clock.monotonic(), None
            try:
                self._mark_segments()
                if started + interval / 2 >= self._synced_at + period:
                    await self._sync_segments()
                    self._synced_at = started
            except OSError as error:
                self._fail(failure := error)
            self._release_blocked(failure)
        self._syncer = None

    def _release_blocked(self, failure: OSError | None) -> None:
        if self._blocked and (failure or not self._unsynced or self._synced_at >= self._blocked[1]):
            (writes, _), self._blocked = self._blocked, None
            self._synced(writes, failure)

    def _mark_segments(self) -> None:
        for segment in self._unsynced.values():
            if segment.unmarked:
                segment.log.append(*segment.unmarked)
                segment.unmarked = []

    async def _sync_segments(self) -> None:
        for number, segment in list(self._unsynced.items()):
            await segment.log.sync()
            if not segment.unmarked:  # Otherwise it took more writes during the sync.
                self._unsynced.pop(number, None)


def _refuse_start(error: CorruptionError) -> None:
    raise StorageError(
        f"{error.file} is corrupt at byte {error.offset}: delete that file, start the node, and repair it"
    )
