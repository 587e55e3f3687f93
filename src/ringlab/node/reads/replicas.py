"""One round of a read: ask as many replicas as the level needs, and one more if they are slow."""

import asyncio
from functools import partial

from msgspec import Struct

from ringlab.host.events import EventKind
from ringlab.host.host import Timer
from ringlab.model.codec import decode_read_result, encode
from ringlab.model.consistency import Consistency
from ringlab.model.errors import ReadFailure, ReadTimeout, RequestError
from ringlab.model.reads import ReadCommand, ReadResult
from ringlab.model.schema import Table
from ringlab.node.quota import Quota
from ringlab.node.replica import STORAGE_ERRORS, failure, serve_read
from ringlab.node.services import Services, timeout_message
from ringlab.rpc.internode_pb2 import Envelope, Failure

_EACH_QUORUM = Consistency.EACH_QUORUM  # An enum is slow to look in.


class ReadContext(Struct):
    """What all the rounds of one request share."""

    services: Services
    table: Table
    quota: Quota
    deadline: float
    cql: str
    trace: int
    patience: float | None = None  # How long before speculating; None for never.
    warnings: list[str] = []

    def speculate(self) -> None:
        """For reads by key. Another replica cannot stand in for one datacenter's share of a quorum."""
        if self.quota.consistency is not _EACH_QUORUM:
            self.patience = self.services.latencies.patience(self.table)

    def emit(self, kind: EventKind, **details: object) -> None:
        self.services.host.emit(kind, trace=self.trace, **details)

    def time_left(self) -> float:
        return max(0.0, self.deadline - self.services.host.clock.monotonic())

    def timed_out(self, received: int, data_present: bool) -> ReadTimeout:
        quota = self.quota
        return ReadTimeout(
            timeout_message(received), quota.consistency, received, quota.block_for, data_present
        )


Answers = dict[str, ReadResult | bytes]  # By replica: its data, or a digest of it.


class Round:
    """Await `outcome`. With `digests`, only the first contact is asked for data."""

    _timer: Timer | None = None
    _has_data = False

    def __init__(
        self,
        context: ReadContext,
        command: ReadCommand,
        contacts: list[str],
        spares: list[str],
        digests: bool,
    ) -> None:
        services, patience = context.services, context.patience
        if not (time_left := context.time_left()):
            raise context.timed_out(0, data_present=False)
        self._context = context
        self._command = command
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
            self._context.emit("speculated", replica=spare)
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
                if read.tombstones:
                    self._warn_of(read.tombstones, read.live_rows)
                self._on_answer(local, read.result)

    def _on_reply(self, replica: str, envelope: Envelope) -> None:
        if self.outcome.done():
            return
        if envelope.HasField("failure"):
            self._on_failure(replica, envelope.failure)
            return
        reply = envelope.read_reply
        if tombstones := reply.tombstones:
            self._warn_of(tombstones, reply.live_rows)
        self._on_answer(replica, reply.digest or decode_read_result(reply.result))

    def _warn_of(self, tombstones: int, live_rows: int) -> None:
        context = self._context
        if tombstones > context.services.config.settings.tombstone_warn_threshold:
            context.warnings.append(
                f"Read {live_rows} live rows and {tombstones} tombstone cells for query {context.cql[:512]} "
                "(see tombstone_warn_threshold)"
            )

    def _on_answer(self, replica: str, answer: ReadResult | bytes) -> None:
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
            message = self._context.services.failure_message(received, self._failures)
            reasons = self._context.services.failure_reasons(self._failures)
            counts = received, quota.block_for, failures
            self._finish(ReadFailure(message, quota.consistency, *counts, self._has_data, reasons))

    def _finish(self, outcome: Answers | RequestError) -> None:
        if self._timer:
            self._timer.cancel()
        self.outcome.set_result(outcome)
