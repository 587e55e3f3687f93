"""Holds other nodes' logged batches and this node's updates of views, and finishes those that are overdue."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import DecodeError

from ringlab.host.events import BatchLogged, BatchRemoved, BatchReplayed
from ringlab.model.codec import decode_head, decode_update
from ringlab.model.schema.tables import Schema
from ringlab.node.hints.service import Hints
from ringlab.node.replica import acknowledge
from ringlab.node.services import Services
from ringlab.ring.token import token_of
from ringlab.rpc.internode_pb2 import Envelope, LoggedBatch
from ringlab.rpc.messenger import Request, failed
from ringlab.storage.commitlog import MARKER_INTERVAL_S
from ringlab.storage.files.names import BATCHLOG_FILE
from ringlab.storage.files.record_log import RecordLog

_FIRST_REPLAY_S = 30.0  # A node that has just started first waits to learn who is up.
_REPLAY_INTERVAL_S = 10.0
_REPLAYED_AT_ONCE = 128


class Batchlog:
    """The batches that this node holds. One that is not removed in two write timeouts is replayed."""

    def __init__(self, services: Services, hints: Hints) -> None:
        self._services = services
        self._host = host = services.host
        self._hints = hints
        self._log = RecordLog(host.disk, BATCHLOG_FILE)
        self._batches: dict[bytes, LoggedBatch] = {}
        self._has_garbage = False  # The file may hold batches that were removed.
        self._unwritten: set[bytes] = set()  # The ids of the batches that are not in the file yet.
        self._replaying = asyncio.Lock()

    @property
    def count(self) -> int:
        return len(self._batches)

    def open(self) -> None:
        """Reads the stored batches from the disk."""
        log = self._host.log
        for record in self._log.replay(lambda error: log.error("Logged batches are lost: %s", error)):
            self._remember(LoggedBatch.FromString(record))

    def start(self) -> None:
        self._host.call_later(_FIRST_REPLAY_S, self._start_replaying)

    def _start_replaying(self) -> None:
        self._host.every(_REPLAY_INTERVAL_S, self.replay_overdue)
        self.replay_overdue()

    async def replay(self, min_age_s: float = 0.0) -> None:
        """Applies the batches that are at least this old.

        Mutations are idempotent, so it does no harm if the coordinator and both holders all apply them.
        """
        async with self._replaying:
            newest_us = self._host.clock.now_us() - min_age_s * 1e6
            due = [
                batch for batch in self._batches.values() if not min_age_s or batch.created_us <= newest_us
            ]
            for start in range(0, len(due), _REPLAYED_AT_ONCE):
                page = due[start : start + _REPLAYED_AT_ONCE]
                for task in [self._host.spawn(self._finish(batch)) for batch in page]:
                    await task
            if self._has_garbage:
                self._has_garbage = False  # A batch that is removed during the rewrite sets this again.
                try:
                    await self._rewrite()
                except OSError:  # The next round tries again.
                    self._has_garbage = True

    async def _rewrite(self) -> None:
        self._unwritten.clear()
        await self._log.rewrite([batch.SerializeToString() for batch in self._batches.values()])

    def on_schema_change(self, before: Schema, after: Schema) -> None:
        """Removes a dropped table's writes at once, since a CREATE on a cut-off node can reuse its id."""
        if dropped := {table.id for table in after.diff_from(before).dropped}:
            for batch in list(self._batches.values()):
                batch.mutations[:] = [
                    each for each in batch.mutations if decode_head(each).table_id not in dropped
                ]
                self._remember(batch)
                self._has_garbage = True

    def replay_overdue(self) -> None:
        """Starts to replay the batches that their coordinators should have removed by now."""
        if self._services.messenger.is_shut_down:
            return
        if (self._batches or self._has_garbage) and not self._replaying.locked():
            self._host.spawn(self.replay(2 * self._services.config.settings.write_request_timeout))

    def _remember(self, record: LoggedBatch) -> None:
        """Updates the batches in memory from a record. One with no mutations says that its batch is gone."""
        if record.mutations:
            self._batches[record.id] = record
        elif self._batches.pop(record.id, None):
            self._has_garbage = True

    def on_store(self, request: Request) -> Coroutine[Any, Any, None] | None:
        if self._services.config.settings.commitlog_sync != "periodic":
            return self._store_and_acknowledge(request)
        self._store_periodic(request.envelope.batchlog_store)
        self._acknowledge(request)
        return None

    async def _store_and_acknowledge(self, request: Request) -> None:
        batch = request.envelope.batchlog_store
        try:
            self._log.append(batch.SerializeToString())
            self._remember(batch)
            await self._log.sync()
        except OSError as error:
            # Cassandra keeps batches in its commit log, whose failure leaves the writer without an answer.
            self._services.store.failures.commit_failed(error)
        else:
            self._acknowledge(request)

    async def store_own(self, mutations: list[bytes]) -> bytes:
        """Stores a batch of this node's updates of views, and returns its id. Raises OSError."""
        host = self._host
        batch = LoggedBatch(id=host.random.randbytes(16), created_us=host.clock.now_us(), mutations=mutations)
        if self._services.config.settings.commitlog_sync == "periodic":
            self._store_periodic(batch)
            return batch.id
        self._remember(batch)
        try:
            self._log.append(batch.SerializeToString())
            await self._log.sync()
        except OSError as error:
            self._services.store.failures.commit_failed(error)
            raise
        return batch.id

    def _acknowledge(self, request: Request) -> None:
        batch = request.envelope.batchlog_store
        self._host.emit(BatchLogged(batch.trace, len(batch.mutations)))
        acknowledge(self._services, request)

    def _store_periodic(self, batch: LoggedBatch) -> None:
        """Writes and syncs a batch as late as the commit log would. Most are removed before then."""
        if batch.id not in self._batches:
            self._unwritten.add(batch.id)
        self._remember(batch)
        marker_s = min(MARKER_INTERVAL_S, self._services.config.settings.commitlog_sync_period)
        self._host.call_later(marker_s, partial(self._at_marker, batch.id, marker_s))

    def _at_marker(self, batch_id: bytes, marker_s: float) -> None:
        self._unwritten.discard(batch_id)
        if batch := self._batches.get(batch_id):
            self._host.spawn(self._write_and_sync(batch, marker_s))

    async def _write_and_sync(self, batch: LoggedBatch, marker_s: float) -> None:
        try:
            if batch.id in self._batches:
                self._log.append(batch.SerializeToString())
                await self._host.sleep(self._services.config.settings.commitlog_sync_period - marker_s)
            if batch.id in self._batches:
                await self._log.sync()
        except OSError as error:
            self._services.store.failures.commit_failed(error)

    async def sync(self) -> None:
        """Puts every batch on disk, for a clean stop. Raises OSError."""
        if self._batches and self._services.config.settings.commitlog_sync == "periodic":
            await self._rewrite()

    def on_remove(self, request: Request) -> None:
        self._host.emit(BatchRemoved(request.envelope.trace))
        self.remove(request.envelope.batchlog_remove)

    def remove(self, batch_id: bytes) -> None:
        self._remember(removal := LoggedBatch(id=batch_id))
        if batch_id not in self._unwritten:
            with suppress(OSError):  # At worst the batch is replayed after the next start.
                self._log.append(removal.SerializeToString())

    async def _finish(self, batch: LoggedBatch) -> None:
        self._host.emit(BatchReplayed(batch.trace, len(batch.mutations)))
        mutations = [] if self._has_expired(batch) else batch.mutations
        deliveries = [self._host.spawn(self._deliver(batch, mutation)) for mutation in mutations]
        if all([await delivery for delivery in deliveries]):
            with suppress(OSError):
                await self._hints.sync()
                self.remove(batch.id)

    def _has_expired(self, batch: LoggedBatch) -> bool:
        """Past the least gc_grace of its tables, a batch could revive data whose tombstone is gone."""
        tables = self._services.schema.current.replicated_tables
        age_s = self._host.clock.now() - batch.created_us // 1_000_000
        for mutation in batch.mutations:
            with suppress(DecodeError):
                table = tables.get(decode_head(mutation).table_id)
                if table and table.options.gc_grace_seconds <= age_s:
                    return True
        return False

    async def _deliver(self, batch: LoggedBatch, encoded: bytes) -> bool:
        """Sends one update of a batch. Returns whether every replica now has it, or has a hint waiting."""
        services = self._services
        try:
            mutation = decode_update(encoded)
        except DecodeError as error:
            self._host.log.error("Skipping a logged write that no replica could apply: %s", error)
            return True
        table = services.schema.current.replicated_tables.get(mutation.table_id)
        if table is None or services.store.was_truncated(table.id, batch.created_us):
            return True
        replicas = services.replica_plans.write_replicas(table, token_of(mutation.partition.key))
        replies = await services.messenger.ask_all(
            list(filter(services.gossiper.is_up, replicas)),
            Envelope(mutation=encoded, trace=batch.trace),
            services.config.settings.write_request_timeout,
        )
        absent = [name for name in replicas if name not in replies or failed(replies[name])]
        return all(
            self._hints.store_unconditionally(name, table, encoded, batch.created_us, batch.trace)
            for name in absent
        )
