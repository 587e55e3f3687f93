"""The path of a write: into the commit log, and from there into a memtable."""

import sys
from collections.abc import Callable
from contextlib import suppress

from msgspec import DecodeError

from ringlab.host.events import WriteStored
from ringlab.host.host import Host
from ringlab.model.cells import Partition, PartitionUpdate
from ringlab.model.codec import decode_update, encode, encoded_partition
from ringlab.model.schema.tables import Table
from ringlab.model.settings import Settings
from ringlab.storage.commitlog import CommitLog
from ringlab.storage.errors import (
    Backlogged,
    Inapplicable,
    StorageError,
    UnknownColumn,
    UnknownTable,
)
from ringlab.storage.scheduler import FlushAndCompactScheduler
from ringlab.storage.store.tables import HIDDEN_KEYSPACE, Tables
from ringlab.storage.table import TableStore
from ringlab.storage.views.updates import view_updates

Done = Callable[[Exception | None], None]
Write = tuple[PartitionUpdate, bytes, Done]
# Given a base table, a key of it and the updates of its views, this starts them on their way, or raises
# StorageError. Unless it raises, it calls back once this node has stored or logged them all.
ViewSender = Callable[[Table, bytes, list[PartitionUpdate], Done], None]

# A DROP logs this record, so that a replay forgets the table's earlier writes. A node that missed the DROP
# can bring the table's id back, and the old rows must not come back with it.
_DROPPED = Partition(b"")
_MAX_HELD_BYTES = 32 << 20  # Writes wait while the memtables are full. Beyond this much, they are refused.
MAX_UNLOGGED_BYTES = 256 << 20  # Writes are refused while the commit log is this far behind.


class Countdown:
    """A `Done` for so many writes. After the last, it calls `done` with the first error or with None."""

    __slots__ = ("_done", "_error", "_left")

    def __init__(self, writes: int, done: Done) -> None:
        self._left = writes
        self._done = done
        self._error: Exception | None = None

    def __call__(self, outcome: Exception | None) -> None:
        self._error = self._error or outcome
        self._left -= 1
        if not self._left:
            self._done(self._error)


class Writes:
    """Admits, logs and applies the writes of all tables."""

    send_to_views: ViewSender  # The node sets this.

    def __init__(
        self,
        host: Host,
        settings: Settings,
        tables: Tables,
        log: CommitLog[Write | None],
        scheduler: FlushAndCompactScheduler,
    ) -> None:
        self._host = host
        self._tables = tables
        self._log = log
        self._scheduler = scheduler
        # Writes go on during a flush until the memtables pass this size. Then they are held until it ends.
        self._heap_ceiling = scheduler.heap_limit * 3 // 2
        self._held: list[tuple[bytes, Done]] = []
        self._held_bytes = 0
        self.replayed_view_updates: list[PartitionUpdate] = []  # The node takes these when it starts.

    def write(self, encoded: bytes, done: Done) -> None:
        """Logs an encoded PartitionUpdate, and then applies it to its table's memtable.

        `done` is called exactly once, with None or the error, and perhaps before this returns.
        """
        if self._scheduler.heap_bytes > self._heap_ceiling:
            self._hold(encoded, done)
            return
        if self._log.backlog > MAX_UNLOGGED_BYTES:
            done(Backlogged())
            return
        try:
            mutation = decode_update(encoded)
        except DecodeError as error:
            done(Inapplicable(error))
            return
        table = self._tables.get(mutation.table_id)
        if table and (unknown := _unknown_column(table.table, mutation.partition)):
            done(unknown)
            return
        if capacity := self._host.capacity:
            capacity.write(len(mutation.partition.rows), len(encoded))
        write = mutation, encoded, done
        if table and table.durable_writes:
            self._log.add(encoded, write)
            return
        if table:
            table.took_unlogged_write = True
        self.apply([write], None, None)

    def require_writable(self, encoded: bytes) -> None:
        """Raises UnknownTable or UnknownColumn unless this node's schema has all that an update names."""
        update = decode_update(encoded)
        if unknown := _unknown_column(self._tables.get_known(update.table_id).table, update.partition):
            raise unknown

    def apply(self, logged: list[Write | None], segment: int | None, failure: OSError | None) -> None:
        # All the writes are applied before any is acknowledged, so that no callback finds a batch half done.
        outcomes: list[tuple[Done, Exception | None]] = []
        growth, monotonic = 0, self._host.clock.monotonic
        for update, encoded, done in filter(None, logged):
            table = self._tables.get(update.table_id)
            if table is None or failure:
                outcomes.append((done, failure if table else UnknownTable(update.table_id)))
                continue
            began = monotonic()
            try:
                if table.views:
                    done = self._update_views(table, update.partition, done)
                growth += table.apply(update.partition, encoded_partition(update, encoded), segment)
            except (StorageError, OSError) as error:
                outcomes.append((done, error))
                continue
            except Exception as error:  # A bug must fail this write alone, and not the others of its batch.
                outcomes.append((done, Inapplicable(error)))
                continue
            table.activity.local_writes.add((monotonic() - began) * 1e6)
            outcomes.append((done, None))
            if self._host.listeners and table.table.keyspace != HIDDEN_KEYSPACE and not table.table.view:
                self._host.emit(WriteStored(update.partition.key.hex(), update.partition.timestamps()))
        self._scheduler.grew(growth)
        for done, outcome in outcomes:
            done(outcome)

    def _update_views(self, base: TableStore, update: Partition, done: Done) -> Done:
        """Runs between the commit log and the memtable, as in Cassandra, which locks the partition for it.

        No lock is needed here, because nothing else runs between this read and the write to the memtable.
        Returns what to call in place of `done`, which also has to wait for the views.
        """
        if updates := self._view_updates(base, update):
            self.send_to_views(base.table, update.key, updates, done := Countdown(2, done))
        return done

    def _view_updates(self, base: TableStore, update: Partition) -> list[PartitionUpdate]:
        return view_updates(base.table, base.views, base.sources, update, self._host.clock.now())

    def _hold(self, encoded: bytes, done: Done) -> None:
        if self._held_bytes > _MAX_HELD_BYTES:
            done(Backlogged())
        else:
            self._held.append((encoded, done))
            self._held_bytes += len(encoded)

    def admit_held(self, failure: OSError | None) -> None:
        held, self._held, self._held_bytes = self._held, [], 0
        for encoded, done in held:
            if failure:
                done(failure)
            else:
                self.write(encoded, done)

    def replay(self, record: bytes, segment: int) -> None:
        """No record may keep the node from starting, so one that cannot be applied is skipped."""
        try:
            mutation = decode_update(record)
            table = self._tables.get(mutation.table_id)
            if table and segment >= table.manifest.replay_from:
                if mutation.partition == _DROPPED:
                    table.forget_memtable()
                    self.replayed_view_updates = [
                        each for each in self.replayed_view_updates if each.table_id != mutation.table_id
                    ]
                else:
                    if table.views:
                        with suppress(StorageError):  # The base keeps a write that its views cannot take.
                            self.replayed_view_updates += self._view_updates(table, mutation.partition)
                    table.apply(mutation.partition, encoded_partition(mutation, record), segment)
        except Exception as error:
            self._tables.met_damage = True
            self._host.log.error("Skipping a record of commit log segment %d: %r", segment, error)

    def log_drop(self, table_id: bytes) -> None:
        self._log.add(encode(PartitionUpdate(table_id, _DROPPED)), None)

    async def close(self) -> None:
        """Logs the writes that are held, and syncs the log."""
        self._heap_ceiling = sys.maxsize
        self.admit_held(None)
        await self._log.close()


def _unknown_column(table: Table, partition: Partition) -> UnknownColumn | None:
    for row in partition.all_rows():
        if name := table.unknown_column([*row.cells, *row.collections] if row.collections else row.cells):
            return UnknownColumn(f"{table.keyspace}.{table.name}", name)
    return None
