"""One round of a read: ask as many replicas as the level needs, and one more if they are slow."""

import asyncio
from dataclasses import dataclass, field

from ringlab.host.events import EventKind
from ringlab.model.codec import decode_read_result, encode
from ringlab.model.consistency import Consistency
from ringlab.model.errors import ReadFailure, ReadTimeout, RequestError
from ringlab.model.reads import ReadCommand, ReadResult
from ringlab.model.schema import Table
from ringlab.node.quota import Quota
from ringlab.node.replica import STORAGE_ERRORS, failure, serve_read
from ringlab.node.services import Services, timeout_message
from ringlab.rpc.internode_pb2 import Envelope, Failure, Read
from ringlab.rpc.messenger import failed


@dataclass
class ReadContext:
    """What all the rounds of one request share."""

    services: Services
    table: Table
    quota: Quota
    deadline: float
    cql: str
    trace: int
    patience: float | None = None  # How long before speculating; None for never.
    warnings: list[str] = field(default_factory=list)

    def speculate(self) -> None:
        """For reads by key. Another replica cannot stand in for one datacenter's share of a quorum."""
        if self.quota.consistency is not Consistency.EACH_QUORUM:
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


async def ask(context: ReadContext, command: ReadCommand, candidates: list[str], digests: bool) -> Answers:
    """`candidates` come nearest first. With `digests`, only the first is asked for data."""
    if not context.time_left():
        raise context.timed_out(0, data_present=False)
    outcome = await _Round(context, command, candidates, digests).outcome
    if isinstance(outcome, RequestError):
        raise outcome
    return outcome


class _Round:
    def __init__(
        self, context: ReadContext, command: ReadCommand, candidates: list[str], digests: bool
    ) -> None:
        self._context = context
        self._command = command
        self._digests = digests
        self._answers: Answers = {}
        self._failures: dict[str, Failure] = {}
        self._contacts = contacts = context.quota.choose(candidates)
        host = context.services.host
        self.outcome: asyncio.Future[Answers | RequestError] = host.loop.create_future()

        spares = [name for name in candidates if name not in contacts]
        for_data = contacts[:1] if digests else list(contacts)
        if context.services.config.settings.read_from_all_replicas:
            contacts += spares
            for_data, spares = list(contacts), []
        elif spares and context.patience == 0:
            contacts.append(spares[0])
            for_data.append(spares.pop(0))
        self._send([name for name in contacts if name not in for_data], digest_only=True)
        self._send(for_data, digest_only=False)
        if spares and context.patience and not self.outcome.done():
            timer = host.call_later(context.patience, lambda: self._speculate(spares[0]))
            self.outcome.add_done_callback(lambda _: timer.cancel())

    def _speculate(self, spare: str) -> None:
        if not self.outcome.done():
            self._context.emit("speculated", replica=spare)
            self._contacts.append(spare)
            self._send([spare], digest_only=self._digests and self._has_data())

    def _send(self, replicas: list[str], digest_only: bool) -> None:
        services = self._context.services
        local = services.host.name
        if remote := [name for name in replicas if name != local]:
            envelope = Envelope(
                read=Read(command=encode(self._command), digest_only=digest_only), trace=self._context.trace
            )
            services.messenger.request(remote, envelope, self._context.time_left(), self._on_reply)
        if local in replicas:
            try:
                read = serve_read(services, self._command, self._context.trace)
            except STORAGE_ERRORS as error:
                self._on_failure(local, failure(services, error))
            else:
                self._on_answer(local, read.result, read.live_rows, read.tombstones)

    def _on_reply(self, replica: str, envelope: Envelope) -> None:
        if self.outcome.done():
            return
        if failed(envelope):
            self._on_failure(replica, envelope.failure)
        else:
            reply = envelope.read_reply
            answer = reply.digest or decode_read_result(reply.result)
            self._on_answer(replica, answer, reply.live_rows, reply.tombstones)

    def _on_answer(self, replica: str, answer: ReadResult | bytes, live_rows: int, tombstones: int) -> None:
        context = self._context
        self._answers[replica] = answer
        if tombstones > context.services.config.settings.tombstone_warn_threshold:
            context.warnings.append(
                f"Read {live_rows} live rows and {tombstones} tombstone cells for query {context.cql[:512]} "
                "(see tombstone_warn_threshold)"
            )
        self._decide()

    def _on_failure(self, replica: str, reason: Failure) -> None:
        if reason.reason == Failure.TIMEOUT:
            self.outcome.set_result(self._context.timed_out(len(self._answers), self._has_data()))
        else:
            self._failures[replica] = reason
            self._decide()

    def _decide(self) -> None:
        quota, received, failures = self._context.quota, len(self._answers), len(self._failures)
        if received >= quota.block_for and self._has_data():
            self.outcome.set_result(self._answers)
        elif quota.block_for + failures > len(self._contacts) or received + failures == len(self._contacts):
            message = self._context.services.failure_message(received, self._failures)
            reasons = self._context.services.failure_reasons(self._failures)
            self.outcome.set_result(
                ReadFailure(
                    message, quota.consistency, received, quota.block_for, failures, self._has_data(), reasons
                )
            )

    def _has_data(self) -> bool:
        return any(isinstance(answer, ReadResult) for answer in self._answers.values())
