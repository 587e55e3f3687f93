"""One round of a read: ask as many replicas as the level needs, and one more if they are slow."""

import asyncio
from collections.abc import Iterable, Mapping
from functools import partial

from msgspec import Struct

from ringlab.host.events import ReadSpeculated
from ringlab.host.host import Timer
from ringlab.model.codec import decode_read_result, encode
from ringlab.model.consistency import Consistency
from ringlab.model.errors import ReadFailure, ReadTimeout, RequestError
from ringlab.model.read_command import ReadCommand, ReadResult
from ringlab.model.schema.tables import Table
from ringlab.node.reads.tombstones import Scanned, TombstoneCounter
from ringlab.node.replica import STORAGE_ERRORS, failure, serve_read
from ringlab.node.routing.requirement import ReplicaRequirement
from ringlab.node.services import Services, timeout_message
from ringlab.rpc.internode_pb2 import Envelope, Failure
from ringlab.storage.errors import TombstoneOverwhelming

_EACH_QUORUM = Consistency.EACH_QUORUM  # An enum is slow to look in.


class ReadContext(Struct):
    """What all the rounds of one request share."""

    services: Services
    table: Table
    quota: ReplicaRequirement
    deadline: float
    cql: str
    trace: int
    patience: float | None = None  # How long before speculating; None for never.

    def speculate(self) -> None:
        """For reads by key. Another replica cannot stand in for one datacenter's share of a quorum."""
        if self.quota.consistency is not _EACH_QUORUM:
            self.patience = self.services.latencies.patience(self.table)

    def time_left(self) -> float:
        return max(0.0, self.deadline - self.services.host.clock.monotonic())

    def timed_out(self, received: int, data_present: bool) -> ReadTimeout:
        quota = self.quota
        return ReadTimeout(
            timeout_message(received), quota.consistency, received, quota.block_for, data_present
        )

    def failed(self, received: int, failures: Mapping[str, Failure], data_present: bool) -> ReadFailure:
        services, quota = self.services, self.quota
        message, reasons = services.failure_message(received, failures), services.failure_reasons(failures)
        counts = received, quota.block_for, len(failures)
        return ReadFailure(message, quota.consistency, *counts, data_present, reasons)

    def review(self, scans: Iterable[Scanned]) -> list[str]:
        """The client's warnings about tombstones. Raises ReadFailure if there were too many."""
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


Answers = dict[str, ReadResult | bytes]  # By replica: its data, or a digest of it.


class ReadExecutor:
    """Await `outcome`. With `digests`, only the first contact is asked for data."""

    _timer: Timer | None = None
    _has_data = False
    truncation = 1 << 63  # The last TRUNCATE that all the data in the answers is known to follow.

    def __init__(
        self,
        context: ReadContext,
        command: ReadCommand,
        contacts: list[str],
        spares: list[str],
        tally: TombstoneCounter,
        digests: bool,
    ) -> None:
        services, patience = context.services, context.patience
        if not (time_left := context.time_left()):
            raise context.timed_out(0, data_present=False)
        self._context = context
        self._command = command
        self._tally = tally
        self._digests = digests
        self._answers: Answers = {}
        self._failures: dict[str, Failure] = {}
        self.outcome: asyncio.Future[Answers | RequestError] = services.host.loop.create_future()

        for_data, for_digests = (contacts[:1], contacts[1:]) if digests else (contacts, [])
        if services.config.settings.read_from_all_replicas:
            for_data, for_digests, spares = contacts + spares, [], []
        elif spares and patience == 0:
            for_data = [*for_data, spares[0]]
        self._asked = len(for_data) + len(for_digests)
        if for_digests:
            self._send(for_digests, True, time_left)
        self._send(for_data, False, time_left)
        if spares and patience and not self.outcome.done():
            self._timer = services.host.call_later(patience, partial(self._speculate, spares[0]))

    def _speculate(self, spare: str) -> None:
        if not self.outcome.done():
            self._context.services.host.emit(ReadSpeculated(self._context.trace, spare))
            self._asked += 1
            self._send([spare], self._digests and self._has_data, self._context.time_left())

    def _send(self, replicas: list[str], digest_only: bool, time_left: float) -> None:
        services, trace = self._context.services, self._context.trace
        local = services.host.name
        remote = [*replicas]
        if here := local in remote:
            remote.remove(local)
        if remote:
            envelope = Envelope(trace=trace) if trace else Envelope()
            asked = envelope.read
            asked.command, asked.digest_only = encode(self._command), digest_only
            services.messenger.request(remote, envelope, time_left, self._on_reply)
        if here:
            try:
                read = serve_read(services, self._command, trace)
            except STORAGE_ERRORS as error:
                self._on_failure(local, failure(services, error))
            else:
                if not self._digests:
                    self.truncation = min(self.truncation, services.store.truncation(self._command.table_id))
                self._on_answer(local, read.result, read.live_rows, read.tombstones)

    def _on_reply(self, replica: str, envelope: Envelope) -> None:
        if self.outcome.done():
            return
        if envelope.HasField("failure"):
            self._on_failure(replica, envelope.failure)
            return
        reply = envelope.read_reply
        if not self._digests:
            self.truncation = min(self.truncation, reply.truncation)
        answer = reply.digest or decode_read_result(reply.result)
        self._on_answer(replica, answer, reply.live_rows, reply.tombstones)

    def _on_answer(self, replica: str, answer: ReadResult | bytes, live_rows: int, tombstones: int) -> None:
        threshold = self._context.services.config.settings.tombstone_failure_threshold
        if not self._tally.add(replica, live_rows, tombstones, threshold):
            self._on_failure(replica, _too_many_tombstones(self._context))
            return
        self._answers[replica] = answer
        if not isinstance(answer, bytes):
            self._has_data = True
        if self._has_data and len(self._answers) >= self._context.quota.block_for:
            self._finish(self._answers)
        elif self._failures:
            self._fail_if_hopeless()

    def _on_failure(self, replica: str, reason: Failure) -> None:
        if reason.reason == Failure.TIMEOUT:
            self._finish(self._context.timed_out(len(self._answers), self._has_data))
        else:
            self._failures[replica] = reason
            self._fail_if_hopeless()

    def _fail_if_hopeless(self) -> None:
        quota, received, failures = self._context.quota, len(self._answers), len(self._failures)
        if quota.block_for + failures > self._asked or received + failures == self._asked:
            self._finish(self._context.failed(received, self._failures, self._has_data))

    def _finish(self, outcome: Answers | RequestError) -> None:
        if self._timer:
            self._timer.cancel()
        self.outcome.set_result(outcome)
