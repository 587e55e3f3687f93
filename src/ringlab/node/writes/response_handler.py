"""Sends a mutation to every live replica, and waits for as many as the consistency level needs.

The coordinator stores a hint for a replica that is down, is backlogged, fails or stays silent. A write to
another datacenter goes to one replica there, the *relay*, which forwards it to the others.
"""

import asyncio
from collections.abc import Mapping

from ringlab.host.events import FIRST_TRACED, RelayChosen, WriteCoordinated
from ringlab.host.timers import Timer
from ringlab.model.consistency import Consistency
from ringlab.model.errors import RequestError, WriteFailure, WriteTimeout
from ringlab.node.hints.service import Hints
from ringlab.node.replica_errors import describe_failures, timeout_message
from ringlab.node.routing.replica_plans import ReplicaPlan
from ringlab.node.services import Services
from ringlab.node.writes.mutations import Mutation
from ringlab.rpc.internode_pb2 import Envelope, Failure, Mutations


async def perform_write(
    services: Services, hints: Hints, mutation: Mutation, level: Consistency, trace: int
) -> None:
    """Writes one mutation to all its replicas. The level decides only how many of them to wait for."""
    plan = plan_write(services, mutation, level)  # Raises Unavailable, before anything is sent.
    handler = WriteResponseHandler(services, hints, plan, mutation, "SIMPLE", trace)
    unreachable = handler.send(services.config.settings.write_timeout_s)
    for replica in unreachable:
        handler.hint(replica)
    await handler.wait()  # Raises WriteTimeout or WriteFailure. The write may take effect even so.


def plan_write(services: Services, mutation: Mutation, level: Consistency) -> ReplicaPlan:
    """Finds the mutation's replicas. Raises Unavailable if too few of them are up."""
    plan = services.replica_plans.for_write(mutation[0].table, mutation[0].partition.key, level)
    if not plan.writable:
        plan.requirement.require(plan.alive)
    return plan


class WriteResponseHandler:
    """Sends one mutation, and counts the replies.

    It goes on listening after the client has its answer, to store hints for replicas that never reply.
    """

    hints_on_failure = True  # Whether a replica that fails the write, or stays silent, gets a hint.
    _timer: Timer | None = None

    def __init__(
        self,
        services: Services,
        hints: Hints,
        plan: ReplicaPlan,
        mutation: Mutation,
        write_type: str,
        trace: int,
    ) -> None:
        self._services = services
        self._hints = hints
        self._plan = plan
        self._replicas, self._requirement = plan.replicas, plan.requirement
        self._mutation = mutation
        self._write_type = write_type
        self._trace = trace
        self._acknowledged: list[str] = []
        self._failures: dict[str, Failure] = {}
        # An error is the future's result, since asyncio would log an exception that nobody waits for.
        self._outcome: asyncio.Future[RequestError | None] = services.host.loop.create_future()

    def send(self, timeout: float, envelope: Envelope | None = None, stored_here: bool = False) -> list[str]:
        """Sends the mutation to the replicas that can be reached, and returns the others.

        Paxos gives an `envelope` to send in place of the plain mutation, and that is never relayed. A
        counter's leader sets `stored_here`, because it has already applied the mutation to its own store.
        """
        services, host, replicas = self._services, self._services.host, self._replicas
        if self._trace >= FIRST_TRACED or host.listeners:
            for part in self._mutation:
                key, timestamp = part.partition.key.hex(), max(part.partition.timestamps(), default=None)
                host.emit(WriteCoordinated(self._trace, key, timestamp, replicas))
        is_relayed = envelope is None and self._plan.remote
        if envelope is None:
            envelope = _envelope_of(self._mutation)
        if self._trace:
            envelope.trace = self._trace
        self._deadline = host.clock.monotonic() + timeout
        targets = [*filter(services.gossiper.is_up, replicas)]
        if backlogged := services.messenger.backlogged:
            targets = [name for name in targets if name not in backlogged]
        reaches_all = len(targets) == len(replicas)
        if stored_here and host.name in targets:
            targets.remove(host.name)
            self._acknowledge(host.name)
        relays = _choose_relays(services, self._plan, targets, self._trace) if is_relayed else None
        services.messenger.request(targets, envelope, timeout, self._on_reply, relays)
        if targets and reaches_all:
            return []
        self._start_timer()
        return [name for name in replicas if name not in targets and name not in self._acknowledged]

    def hint(self, replica: str) -> None:
        """Stores a hint for the replica. At ANY, that counts as an acknowledgement.

        In a logged batch it counts only if the replica is down.
        """
        stored = [
            self._hints.store(replica, part.table, part.encoded, self._trace) for part in self._mutation
        ]
        is_any = self._requirement.consistency is Consistency.ANY
        if is_any and all(stored) and (self._cannot_fail() or not self._services.gossiper.is_up(replica)):
            self._services.host.spawn(self._count_hint(replica))

    def _cannot_fail(self) -> bool:
        """As in Cassandra, ANY succeeds even if no hint could be stored, except in a logged batch."""
        return self._requirement.consistency is Consistency.ANY and self._write_type != "BATCH"

    def send_or_hint(
        self, timeout: float, envelope: Envelope | None = None, stored_here: bool = False
    ) -> None:
        for replica in self.send(timeout, envelope, stored_here):
            self.hint(replica)

    async def wait(self) -> None:
        """Returns once enough replicas have acknowledged. Raises WriteTimeout or WriteFailure."""
        if error := await self._outcome:
            raise error

    def too_many_failed(self) -> bool:
        """Whether the replicas that were up and did not acknowledge were alone enough to fail the write."""
        counted = filter(self._requirement.counts, self._replicas)
        others = [name for name in counted if name in self._acknowledged or name not in self._plan.alive]
        return len(others) < self._requirement.block_for

    def _on_reply(self, replica: str, reply: Envelope) -> None:
        if not reply.HasField("failure"):
            self._acknowledge(replica)
            return
        self._start_timer()
        if self.hints_on_failure:
            self.hint(replica)
        requirement = self._requirement
        if reply.failure.reason == Failure.TIMEOUT or not requirement.counts(replica):
            return
        self._failures[replica] = reply.failure
        hopeless = requirement.block_for + len(self._failures) > sum(map(requirement.counts, self._replicas))
        if hopeless and not self._cannot_fail():
            self._finish(self._error(self._failures))

    async def _count_hint(self, replica: str) -> None:
        if not self._hints.are_buffered:
            await self._hints.sync()
        self._acknowledge(replica)

    def _acknowledge(self, replica: str) -> None:
        if not self._outcome.done():
            self._acknowledged.append(replica)
            if self._requirement.is_met_by(self._acknowledged):
                self._finish(None)

    def _start_timer(self) -> None:
        """Starts the write's own timeout.

        While every replica is asked and none has failed, the messenger's timeout is enough.
        """
        if self._timer is None and not self._outcome.done():
            services = self._services
            self._timer = services.host.call_later(
                services.host.clock.time_until(self._deadline), self._time_out
            )

    def _time_out(self) -> None:
        self._finish(None if self._cannot_fail() else self._error({}))

    def _error(self, failures: Mapping[str, Failure]) -> RequestError:
        level, block_for = self._requirement.consistency, self._requirement.block_for
        # At EACH_QUORUM one datacenter may have spare acknowledgements, which must not suggest success.
        received = min(sum(map(self._requirement.counts, self._acknowledged)), block_for - 1)
        return write_error(self._services, level, received, block_for, self._write_type, failures)

    def _finish(self, error: RequestError | None) -> None:
        if self._timer:
            self._timer.cancel()
        if not self._outcome.done():
            self._outcome.set_result(error)


def _choose_relays(
    services: Services, plan: ReplicaPlan, targets: list[str], trace: int
) -> dict[str, list[str]]:
    """Picks a replica at random in each other datacenter. Returns each with those that it must forward to."""
    relays = {}
    for replicas in plan.remote:
        if len(others := [name for name in replicas if name in targets]) > 1:
            relay = others.pop(services.host.random.randrange(len(others)))
            relays[relay] = others
            if trace >= FIRST_TRACED or services.host.listeners:
                services.host.emit(RelayChosen(trace, relay, others))
    return relays


def _envelope_of(mutation: Mutation) -> Envelope:
    if len(mutation) == 1:
        return Envelope(mutation=mutation[0].encoded)
    return Envelope(mutations=Mutations(mutations=[part.encoded for part in mutation]))


def write_error(
    services: Services,
    level: Consistency,
    received: int,
    block_for: int,
    write_type: str,
    failures: Mapping[str, Failure],
) -> WriteTimeout | WriteFailure:
    """Returns a WriteFailure if any replica reported a failure, and otherwise a WriteTimeout."""
    failures = {name: failure for name, failure in failures.items() if failure.reason != Failure.TIMEOUT}
    if not failures:
        return WriteTimeout(timeout_message(received), level, received, block_for, write_type)
    message, reasons = describe_failures(services.topology, received, failures)
    return WriteFailure(message, level, received, block_for, len(failures), write_type, reasons)
