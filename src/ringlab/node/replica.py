"""A node as a replica: it applies the writes and answers the reads that coordinators send."""

import asyncio
from collections.abc import Awaitable, Sequence
from functools import partial

import mmh3

from ringlab.host.events import FIRST_TRACED, ReadServed, ReplicaFailed, WriteApplied
from ringlab.model.codec import canonical, decode_read_command, encode
from ringlab.model.read_command import ReadCommand, ReadResult, as_digested
from ringlab.model.schema.tables import ColumnMetadata
from ringlab.node.services import Services
from ringlab.rpc.internode_pb2 import Envelope, Failure
from ringlab.rpc.messenger import Request
from ringlab.storage.errors import StorageError, TombstoneOverwhelming, UnknownTable
from ringlab.storage.store import LocalRead
from ringlab.storage.store.writes import Countdown, Done

STORAGE_ERRORS = (StorageError, OSError)
_WRITES = ("mutation", "mutations", "read_repair", "hint")  # Query tracing reports these verbs as stored.


class Replica:
    """Handles the requests that write to this node's store or read from it."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._store = services.store

    def on_mutation(self, request: Request) -> None:
        mutation = request.envelope.mutation
        if not request.envelope.HasField("relay") or self._relay(request, [mutation]):
            self._apply(request, mutation)

    async def on_mutations(self, request: Request) -> None:
        mutations = request.envelope.mutations.mutations
        if not request.envelope.HasField("relay") or self._relay(request, mutations):
            await self._apply_all(request, mutations)

    def on_read_repair(self, request: Request) -> None:
        self._services.metrics.read_repairs_received += 1
        self._apply(request, request.envelope.read_repair)

    def on_read(self, request: Request) -> None:
        asked = request.envelope.read
        try:
            command = decode_read_command(asked.command)
            if added := asked.added_columns:
                self._store.require_columns(command.table_id, added)
            unasked = (
                self._unasked_columns(command, added) if command.is_wildcard and not asked.digest_only else ()
            )
            needs_rows = unasked or (asked.digest_only and command.queried is not None)
            read = serve_read(self._services, command, request.trace, keep_encoded=not needs_rows)
            if unasked:
                _require_no_cells(read.result, unasked)
        except STORAGE_ERRORS as error:
            acknowledge(self._services, request, error)
            return
        envelope = Envelope()
        reply = envelope.read_reply
        if asked.digest_only:
            reply.digest = digest(read.result, command)
        else:
            # In a scan equal data must have equal bytes, so that the coordinator need decode only one copy.
            reply.result = encode(read.result) if isinstance(command.span, bytes) else canonical(read.result)
        reply.live_rows, reply.tombstones = read.live_rows, read.tombstones
        self._services.messenger.reply(request, envelope)

    def _unasked_columns(self, command: ReadCommand, added: Sequence[str]) -> Sequence[str]:
        """Returns the cell names of this node's columns that the coordinator does not have."""
        table = self._services.schema.current.replicated_tables.get(command.table_id)
        return (
            [name for name in table.added_cells if name not in added] if table and table.added_cells else ()
        )

    def _relay(self, request: Request, mutations: Sequence[bytes]) -> bool:
        """Does this node's part in a write from another datacenter. Returns whether to apply it here too.

        As in Cassandra, a relay whose schema cannot read the write passes nothing on.
        """
        if coordinator := request.envelope.relay.respond_to:
            request.sender = coordinator
            return True
        try:
            for mutation in mutations:
                self._store.require_writable(mutation)
        except STORAGE_ERRORS as error:
            acknowledge(self._services, request, error)
            return False
        self._services.messenger.forward(request)
        return True

    def _apply(self, request: Request, mutation: bytes) -> None:
        self._services.metrics.replica_writes += 1
        self._store.write(mutation, partial(acknowledge, self._services, request))

    async def _apply_all(self, request: Request, mutations: Sequence[bytes]) -> None:
        try:
            await store_all(self._services, mutations)
        except STORAGE_ERRORS as error:
            acknowledge(self._services, request, error)
        else:
            acknowledge(self._services, request)


def _require_no_cells(result: ReadResult, cell_names: Sequence[str]) -> None:
    """Cassandra cannot serialise a cell whose column is not among those that the coordinator asked for."""
    for fragment in result.fragments:
        for row in fragment.partition.all_rows():
            if any(name in row.cells or name in row.collections for name in cell_names):
                raise StorageError("a row has a column that the coordinator lacks: wait for schema agreement")


async def store_all(services: Services, mutations: Sequence[bytes]) -> None:
    """Applies several updates, which share one sync of the commit log. Raises STORAGE_ERRORS."""
    services.metrics.replica_writes += len(mutations)
    stored, done = awaitable_outcome(services)
    if capacity := services.host.capacity:
        with capacity.timing() as job:
            start_storing(services, mutations, done)
        error = await stored
        if left_s := services.host.clock.time_until(job.done_at):
            await services.host.sleep(left_s)
    else:
        start_storing(services, mutations, done)
        error = await stored
    if error:
        raise error


def awaitable_outcome(services: Services) -> tuple[Awaitable[Exception | None], Done]:
    """Returns a callback, and what to await for the outcome that it is given."""
    future: asyncio.Future[Exception | None] = services.host.loop.create_future()
    return future, lambda outcome: None if future.cancelled() else future.set_result(outcome)


def start_storing(services: Services, mutations: Sequence[bytes], done: Done) -> None:
    """Gives the updates to the store. `done` is called when all have ended, with the first error or None."""
    if not mutations:
        done(None)
    each_done = done if len(mutations) == 1 else Countdown(len(mutations), done)
    for mutation in mutations:
        services.store.write(mutation, each_done)


def serve_read(
    services: Services,
    command: ReadCommand,
    trace: int,
    keep_encoded: bool = False,
    columns: Sequence[ColumnMetadata] | None = None,
) -> LocalRead:
    """Reads this node's store, for another coordinator or for a read that this node coordinates."""
    services.metrics.replica_reads += 1
    is_watched = trace >= FIRST_TRACED or services.host.listeners
    read = services.store.read(command, keep_encoded and not is_watched, None if is_watched else columns)
    if is_watched:
        stamps = [stamp for fragment in read.result.fragments for stamp in fragment.partition.timestamps()]
        services.host.emit(ReadServed(trace, read.live_rows, timestamp=max(stamps, default=None)))
    return read


def acknowledge(services: Services, request: Request, error: Exception | None = None) -> None:
    """Replies that the request is done or, given an error, that it failed."""
    if request.verb == "hint":
        services.metrics.hints_received += 1
    if error is not None:
        services.host.emit(ReplicaFailed(request.trace, str(error)))
        services.messenger.reply(request, Envelope(failure=failure(services, error)))
        return
    if request.trace >= FIRST_TRACED and request.verb in _WRITES:
        services.host.emit(WriteApplied(request.trace))
    services.messenger.acknowledge(request)


def digest(result: ReadResult, command: ReadCommand) -> bytes:
    """Hashes a result, so that replicas can be compared without sending their data."""
    if command.queried is not None:
        result = as_digested(result, command)
    return mmh3.mmh3_x64_128_digest(canonical(result))


def failure(services: Services, error: Exception) -> Failure:
    """Turns an error into a reply. That carries only a reason code, so the details go to this node's log."""
    services.metrics.replica_failures += 1
    services.host.log.warning("A request failed: %s", error)
    if isinstance(error, UnknownTable):
        return Failure(reason=Failure.INCOMPATIBLE_SCHEMA)
    if isinstance(error, TombstoneOverwhelming):
        return Failure(reason=Failure.READ_TOO_MANY_TOMBSTONES)
    return Failure(reason=Failure.UNKNOWN)
