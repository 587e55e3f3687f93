"""One round of a read: asks as many replicas as the level needs, and one more if they are slow."""

import asyncio
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from functools import partial
from itertools import filterfalse
from typing import TYPE_CHECKING

from msgspec import Struct

from ringlab.host.events import ReadSpeculated
from ringlab.host.timers import Timer
from ringlab.model.codec import canonical, decode_read_result, encode
from ringlab.model.consistency import Consistency
from ringlab.model.errors import ReadFailure, ReadTimeout, RequestError
from ringlab.model.read_command import ReadCommand, ReadResult, fetched_cells
from ringlab.model.schema.tables import ColumnMetadata, Table
from ringlab.node.page_budget import CachedRows
from ringlab.node.reads.tombstones import ScanCounts, TombstoneCounter
from ringlab.node.replica import STORAGE_ERRORS, digest, failure, serve_read
from ringlab.node.replica_errors import describe_failures, timeout_message
from ringlab.node.routing.replica_plans import ReadPlan
from ringlab.node.routing.requirement import ReplicaRequirement
from ringlab.node.services import Services
from ringlab.ring.ranges import TokenRange
from ringlab.rpc.internode_pb2 import Envelope, Failure
from ringlab.storage.errors import TombstoneOverwhelming
from ringlab.storage.row_encoding import decoded_result
from ringlab.storage.store import LocalRead

if TYPE_CHECKING:
    from ringlab.host.capacity.node import NodeCapacity
    from ringlab.host.capacity.stage import Job

_MANY_ROWS = 20
_EACH_QUORUM = Consistency.EACH_QUORUM  # Looking up a member of an enum is slow.


class ReadContext(Struct):
    """What all the rounds of one client's read share."""

    services: Services
    table: Table
    requirement: ReplicaRequirement
    started: float  # This and the deadline are on the host's monotonic clock.
    deadline: float
    cql: str  # For warnings about tombstones.
    trace: int
    speculative_retry_delay: float | None  # In seconds. With None, the read never speculates.
    is_aggregate: bool = False
    cached_rows: CachedRows | None = None  # Set for a filtered read whose rows this node gathers.
    columns: Sequence[ColumnMetadata] | None = None  # Set if the query can use ColumnRows of these.

    @classmethod
    def begin(
        cls,
        services: Services,
        table: Table,
        level: Consistency,
        *,
        by_key: bool,
        timeout_s: float,
        cql: str,
        trace: int,
        is_aggregate: bool = False,
    ) -> "ReadContext":
        """Starts a read, which has `timeout_s` from now.

        Only a read by key speculates, and not at EACH_QUORUM, where a spare may be in the wrong datacenter.
        """
        requirement = services.replica_plans.read_requirement(table, level)
        speculates = by_key and level is not _EACH_QUORUM
        delay = services.read_latencies.speculation_delay(table) if speculates else None
        now = services.host.clock.monotonic()
        return cls(services, table, requirement, now, now + timeout_s, cql, trace, delay, is_aggregate)

    def plan_for(self, span: bytes | TokenRange) -> ReadPlan:
        """Chooses the replicas to ask. Raises Unavailable if too few are up.

        An aggregate's scan has many leaders, and each would have to learn for itself that a dead replica is
        slow. So with the dynamic snitch, it asks last the replicas that refuse connections.
        """
        services = self.services
        plan = services.replica_plans.for_read(self.table, span, self.requirement)
        if self.is_aggregate and isinstance(span, TokenRange) and services.config.settings.dynamic_snitch:
            return plan.preferring(filterfalse(services.host.is_refusing, plan.candidates))
        return plan

    def timed_out(self, received: int, data_present: bool, block_for: int = 0) -> ReadTimeout:
        level, block_for = self.requirement.consistency, block_for or self.requirement.block_for
        return ReadTimeout(timeout_message(received), level, received, block_for, data_present)

    def failed(self, received: int, failures: Mapping[str, Failure], data_present: bool) -> ReadFailure:
        services, requirement = self.services, self.requirement
        message, reasons = describe_failures(services.topology, received, failures)
        counts = received, requirement.block_for, len(failures)
        return ReadFailure(message, requirement.consistency, *counts, data_present, reasons)

    def tombstone_warnings(self, scans: Iterable[ScanCounts]) -> list[str]:
        """Returns the warnings for the client. Raises ReadFailure if a scan met too many tombstones."""
        settings, warnings = self.services.config.settings, []
        for scanned in scans:
            if scanned.tombstones > settings.tombstone_failure_threshold:
                raise self.failed(0, {scanned.replica: _too_many_tombstones(self)}, data_present=False)
            if scanned.tombstones > settings.tombstone_warn_threshold:
                warnings.append(
                    f"Read {scanned.live_rows} live rows and {scanned.tombstones} tombstone cells for query "
                    f"{self.cql[:512]} (see tombstone_warn_threshold)"
                )
        return list(dict.fromkeys(warnings))


def _too_many_tombstones(context: ReadContext) -> Failure:
    table, services = context.table, context.services
    threshold = services.config.settings.tombstone_failure_threshold
    return failure(services, TombstoneOverwhelming(f"{table.keyspace}.{table.name}", threshold))


class Replies(Struct):
    """What the replicas have answered in one round."""

    replicas: list[str]  # In the order of their answers.
    data: dict[str, ReadResult]
    digests: list[bytes]
    encoded: tuple[ReadResult, ReadResult] | None = None  # This node's result, and what it was decoded from.

    def data_if_digests_match(self, command: ReadCommand) -> ReadResult | None:
        """Returns the data if all the answers agree. A round never succeeds without one reply of data."""
        digests = {*self.digests}
        for result in self.data.values():
            if len(self.replicas) > 1:
                digests.add(digest(self._to_hash(result, command), command))
        return result if len(digests) <= 1 else None

    def _to_hash(self, result: ReadResult, command: ReadCommand) -> ReadResult:
        if self.encoded is None or self.encoded[0] is not result:
            return result
        return self.encoded[1] if command.queried is None else decoded_result(self.encoded[1])

    def data_if_identical(self) -> ReadResult | None:
        """Returns the data if every replica sent the very same bytes in a scan."""
        first, *others = self.data.values()
        return first if all(other is first for other in others) else None


def ask(
    context: ReadContext, plan: ReadPlan, command: ReadCommand, tombstones: TombstoneCounter, *, digests: bool
) -> Awaitable[Replies]:
    """Sends the command to the plan's contacts, and waits until enough have answered.

    With `digests`, only the nearest contact is asked for data. Raises ReadTimeout or ReadFailure.
    """
    return ReadExecutor(context, command, tombstones, digests).execute(plan)


class ReadExecutor:
    """Sends the requests of one round, and counts the replies as the messenger calls back with them."""

    _speculation_timer: Timer | None = None
    _local_timer: Timer | None = None  # The timeout of this node's own read, if that may come too late.

    def __init__(
        self, context: ReadContext, command: ReadCommand, tombstones: TombstoneCounter, digests: bool
    ) -> None:
        self._context = context
        self._command = command
        self._tombstones = tombstones
        self._digests = digests
        self._asked = 0
        self._decoded: dict[bytes, ReadResult] = {}  # Replicas that agree in a scan share one decoded result.
        self._replies = Replies([], {}, [])
        self._failures: dict[str, Failure] = {}
        self._outcome: asyncio.Future[Replies] = context.services.host.loop.create_future()

    async def execute(self, plan: ReadPlan) -> Replies:
        context, services, delay = (
            self._context,
            self._context.services,
            self._context.speculative_retry_delay,
        )
        if not isinstance(self._command.span, bytes):  # The span is a token range.
            await services.host.sleep(0)  # A scan may hold up the node, so each begins by letting others run.
        if not (time_left := services.host.clock.time_until(context.deadline)):
            raise context.timed_out(0, data_present=False)

        contacts, extras = plan.contacts, plan.speculation_candidates
        for_data, for_digests = (contacts[:1], contacts[1:]) if self._digests else (contacts, [])
        if services.config.settings.read_from_all_replicas:
            for_data, for_digests, extras = contacts + extras, [], []
        elif extras and delay == 0:  # The table's `speculative_retry` is ALWAYS.
            for_data = [*for_data, extras[0]]
        self._asked = len(for_data) + len(for_digests)
        if for_digests:
            self._send(for_digests, time_left, digest_only=True)
        self._send(for_data, time_left, digest_only=False)
        if (local := services.host.name) in for_data or local in for_digests:
            # This node reads its own store last, so that the other replicas read at the same time.
            if self._asked > 1 and (leaving := services.host.let_messages_leave()):
                await leaving
            self._start_local(time_left, has_remote=self._asked > 1)
        if extras and delay and not self._outcome.done():
            self._speculation_timer = services.host.call_later(delay, partial(self._speculate, extras[0]))
        return await self._outcome

    def _speculate(self, replica: str) -> None:
        """Asks a spare replica, since a contact is slow. A digest will do if the data has already come."""
        if not self._outcome.done():
            self._context.services.host.emit(ReadSpeculated(self._context.trace, replica))
            self._context.services.store.reports.activity(self._command.table_id).speculative_retries += 1
            self._asked += 1
            digest_only = self._digests and bool(self._replies.data)
            time_left = self._context.services.host.clock.time_until(self._context.deadline)
            if replica == self._context.services.host.name:
                self._start_local(time_left, has_remote=False)
            else:
                self._send([replica], time_left, digest_only)

    def _send(self, replicas: list[str], time_left: float, digest_only: bool) -> None:
        """Sends the request to those of the replicas that are other nodes."""
        services, trace = self._context.services, self._context.trace
        remote = [*replicas]
        if (local := services.host.name) in remote:
            remote.remove(local)
        if remote:
            envelope = Envelope(trace=trace) if trace else Envelope()
            asked = envelope.read
            asked.command, asked.digest_only = encode(self._command), digest_only
            if (table := self._context.table).added_cells:
                fetched = fetched_cells(table, self._command)
                asked.added_columns.extend(name for name in table.added_cells if name in fetched)
            on_reply = partial(self._on_reply, services.host.clock.monotonic())
            services.messenger.request(remote, envelope, time_left, on_reply)

    def _start_local(self, time_left: float, has_remote: bool) -> None:
        host = self._context.services.host
        capacity = host.capacity
        if not capacity:
            self._take_local(has_remote, self._read_locally())
        elif job := (stage := capacity.stages["ReadStage"]).start():
            self._read_as(capacity, has_remote, job)
        else:
            read = partial(self._read_as, capacity, has_remote)
            capacity.enqueue(stage, "read", read, self._drop_local, time_left)
            self._local_timer = host.call_later(time_left, self._time_out_local)

    def _read_locally(self) -> LocalRead | Failure:
        context, command = self._context, self._command
        columns, keeps_encoded = context.columns if self._digests else None, self._keeps_encoded()
        try:
            stored_columns = columns if context.is_aggregate else None
            read = serve_read(context.services, command, context.trace, keeps_encoded, stored_columns)
        except STORAGE_ERRORS as error:
            return failure(context.services, error)
        if not keeps_encoded:
            return read
        self._replies.encoded = (result := decoded_result(read.result, columns)), read.result
        return LocalRead(result, read.live_rows, read.tombstones)

    def _keeps_encoded(self) -> bool:
        """Whether this node should read its rows encoded, and hold on to them for their digest.

        That spares encoding many rows again. ColumnRows need it, if a spare replica may yet be asked.
        """
        context, command = self._context, self._command
        is_many = context.is_aggregate or (command.limit >= _MANY_ROWS and context.table.clustering)
        if not (is_many and self._digests):
            return False
        if self._asked > 1:
            return command.queried is None
        return context.columns is not None and isinstance(command.span, bytes)

    def _read_as(self, capacity: "NodeCapacity", has_remote: bool, job: "Job") -> None:
        """Reads on a thread of ReadStage, and takes the answer when the work's time has passed."""
        capacity.job = job
        try:
            read = self._read_locally()
        finally:
            capacity.job = None
        deadline, host = self._context.deadline, self._context.services.host
        if job.done_at > deadline and not self._local_timer:
            self._local_timer = host.call_later(host.clock.time_until(deadline), self._time_out_local)
        host.call_later(capacity.finish(job), partial(self._take_local, has_remote, read))

    def _drop_local(self) -> None:
        self._context.services.messenger.expired["read"] += 1
        self._score_local_read()

    def _time_out_local(self) -> None:
        if not self._outcome.done():
            self._on_failure(self._context.services.host.name, Failure(reason=Failure.TIMEOUT))

    def _take_local(self, has_remote: bool, read: LocalRead | Failure) -> None:
        local = self._context.services.host.name
        if self._local_timer:
            self._local_timer.cancel()
        self._score_local_read()
        if self._outcome.done():
            return
        if isinstance(read, Failure):
            self._on_failure(local, read)
            return
        if has_remote and not self._digests and not isinstance(self._command.span, bytes):
            self._decoded[canonical(read.result)] = read.result
        self._on_answer(local, read.result, read.live_rows, read.tombstones)

    def _score_local_read(self) -> None:
        """Cassandra times its own reads from the request's start.

        A process does so only while messages are delayed. Otherwise Cassandra would take under a millisecond,
        where the interpreter can take several.
        """
        context, host = self._context, self._context.services.host
        if not context.is_aggregate:
            started = context.started if host.capacity or host.links.is_slowed else host.clock.monotonic()
            context.services.snitch.record(host.name, started)

    def _on_reply(self, sent_at: float, replica: str, envelope: Envelope) -> None:
        """The snitch hears of answers and timeouts even after the read has ended, but not of failures."""
        has_failed = envelope.HasField("failure")
        if not has_failed or envelope.failure.reason == Failure.TIMEOUT:
            self._context.services.snitch.record(replica, sent_at)
        if self._outcome.done():
            return
        if has_failed:
            self._on_failure(replica, envelope.failure)
            return
        reply = envelope.read_reply
        answer = reply.digest or self._decode(reply.result)
        self._on_answer(replica, answer, reply.live_rows, reply.tombstones)

    def _decode(self, encoded: bytes) -> ReadResult:
        if self._digests:
            return decode_read_result(encoded)
        if encoded not in self._decoded:
            self._decoded[encoded] = decode_read_result(encoded)
        return self._decoded[encoded]

    def _on_answer(self, replica: str, answer: ReadResult | bytes, live_rows: int, tombstones: int) -> None:
        threshold = self._context.services.config.settings.tombstone_failure_threshold
        if not self._tombstones.add(replica, live_rows, tombstones, threshold):
            self._on_failure(replica, _too_many_tombstones(self._context))
            return
        replies = self._replies
        replies.replicas.append(replica)
        if isinstance(answer, bytes):
            replies.digests.append(answer)
        else:
            replies.data[replica] = answer
        if replies.data and len(replies.replicas) >= self._context.requirement.block_for:
            self._finish()
        elif self._failures:
            self._fail_if_hopeless()

    def _on_failure(self, replica: str, reason: Failure) -> None:
        if reason.reason == Failure.TIMEOUT:
            self._finish(self._context.timed_out(len(self._replies.replicas), bool(self._replies.data)))
        else:
            self._failures[replica] = reason
            self._fail_if_hopeless()

    def _fail_if_hopeless(self) -> None:
        """Fails the read as soon as the replicas that are yet to answer cannot meet the level."""
        received, failures = len(self._replies.replicas), len(self._failures)
        if self._context.requirement.block_for + failures > self._asked or received + failures == self._asked:
            self._finish(self._context.failed(received, self._failures, bool(self._replies.data)))

    def _finish(self, error: RequestError | None = None) -> None:
        if self._speculation_timer:
            self._speculation_timer.cancel()
        if error:
            self._outcome.set_exception(error)
        else:
            self._outcome.set_result(self._replies)
