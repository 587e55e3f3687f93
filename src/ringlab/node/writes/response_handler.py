"""Send a write to every live replica, and wait for as many as the level needs.

A replica that is down, backlogged, fails or stays silent gets a hint.
"""

import asyncio
from collections.abc import Iterable, Mapping

from ringlab.host.events import SESSION, WriteCoordinated
from ringlab.host.host import Timer
from ringlab.model.consistency import Consistency
from ringlab.model.errors import Overloaded, RequestError, WriteFailure, WriteTimeout
from ringlab.node.hints.service import Hints
from ringlab.node.routing.replica_plans import ReplicaPlan
from ringlab.node.services import Services, timeout_message
from ringlab.node.writes.mutations import Mutation
from ringlab.rpc.internode_pb2 import Envelope, Failure, Mutations

WriteOutcome = asyncio.Future[RequestError | None]


class WriteResponseHandler:
    """One bundle on its way. It outlives its outcome, to hint for the replicas that never answer."""

    reached_level = False  # At ANY, success does not imply it.
    _timer: Timer | None = None

    def __init__(
        self,
        services: Services,
        hints: Hints,
        bundle: Mutation,
        level: Consistency,
        write_type: str,
        trace: int,
    ) -> None:
        """Raises Unavailable, and sends nothing yet."""
        route = plan_write(services, bundle, level)
        self._replicas, self._quota = route.replicas, route.requirement
        self._services = services
        self._hints = hints
        self._bundle = bundle
        self._write_type = write_type
        self._trace = trace
        self._acknowledged: list[str] = []
        self._failures: dict[str, Failure] = {}
        self._outcome: WriteOutcome = services.host.loop.create_future()

    def send(
        self, timeout: float, envelope: Envelope | None = None, stored_here: bool = False
    ) -> WriteOutcome:
        """`envelope` goes in place of the plain mutations, which are still what a hint holds."""
        services, host, replicas = self._services, self._services.host, self._replicas
        if self._trace >= SESSION or host.listeners:
            for part in self._bundle:
                key, timestamp = part.partition.key.hex(), max(part.partition.timestamps(), default=None)
                host.emit(WriteCoordinated(self._trace, key, timestamp, replicas))
        if envelope is None:
            envelope = envelope_of(self._bundle)
        if self._trace:
            envelope.trace = self._trace
        self._deadline = host.clock.monotonic() + timeout
        alive = _reachable(services, replicas)
        if stored_here and host.name in alive:
            alive.remove(host.name)
        services.messenger.request(alive, envelope, timeout, self._on_reply)
        if not alive or len(alive) < len(replicas):
            self._expect_timeout()
            for replica in replicas:
                if stored_here and replica == host.name:
                    self._acknowledge(replica)
                elif replica not in alive:
                    self._hint(replica)
        return self._outcome

    def _expect_timeout(self) -> None:
        """Until something goes wrong no timer is needed: each replica answers, or is said to be silent."""
        if self._timer is None and not self._outcome.done():
            services = self._services
            self._timer = services.host.call_later(services.time_until(self._deadline), self._time_out)

    def _on_reply(self, replica: str, reply: Envelope) -> None:
        if not reply.HasField("failure"):
            self._acknowledge(replica)
            return
        self._expect_timeout()
        self._hint(replica)
        quota = self._quota
        if reply.failure.reason == Failure.TIMEOUT or not quota.counts(replica):
            return
        self._failures[replica] = reply.failure
        hopeless = quota.block_for + len(self._failures) > sum(map(quota.counts, self._replicas))
        if hopeless and quota.consistency is not Consistency.ANY:
            self._finish(self._error(self._failures))

    def _hint(self, replica: str) -> None:
        stored = [self._hints.store(replica, part.table, part.encoded, self._trace) for part in self._bundle]
        if all(stored) and self._quota.consistency is Consistency.ANY:
            self._services.host.spawn(self._count_hint(replica))

    async def _count_hint(self, replica: str) -> None:
        await self._hints.sync()
        self._acknowledge(replica)

    def _acknowledge(self, replica: str) -> None:
        if not self._outcome.done():
            self._acknowledged.append(replica)
            if self._quota.is_met_by(self._acknowledged):
                self.reached_level = True
                self._finish(None)

    def _time_out(self) -> None:
        # ANY succeeds, as in Cassandra, even if no hint could be stored.
        self._finish(None if self._quota.consistency is Consistency.ANY else self._error({}))

    def _error(self, failures: Mapping[str, Failure]) -> RequestError:
        quota = self._quota
        # One datacenter's spare acknowledgements count, but must not suggest success.
        received = min(sum(map(quota.counts, self._acknowledged)), quota.block_for - 1)
        return write_error(
            self._services, quota.consistency, received, quota.block_for, self._write_type, failures
        )

    def _finish(self, error: RequestError | None) -> None:
        if self._timer:
            self._timer.cancel()
        if not self._outcome.done():
            self._outcome.set_result(error)


def plan_write(services: Services, bundle: Mutation, level: Consistency) -> ReplicaPlan:
    """Raises Unavailable."""
    route = services.routes.for_write(bundle[0].table, bundle[0].partition.key, level)
    if not route.writable:
        route.requirement.require(route.alive)
    return route


def require_room(services: Services, bundle: Mutation, level: Consistency) -> None:
    """Raises Overloaded if the level cannot be met without a backlogged replica."""
    route = plan_write(services, bundle, level)
    if level is not Consistency.ANY and not route.requirement.is_met_by(_reachable(services, route.replicas)):
        behind = ", ".join(name for name in route.replicas if name in services.messenger.backlogged)
        raise Overloaded(f"Too many in flight writes, which {behind} must answer first")


def _reachable(services: Services, replicas: Iterable[str]) -> list[str]:
    alive = [*filter(services.gossiper.is_up, replicas)]
    backlogged = services.messenger.backlogged
    return [name for name in alive if name not in backlogged] if backlogged else alive


def envelope_of(bundle: Mutation) -> Envelope:
    if len(bundle) == 1:
        return Envelope(mutation=bundle[0].encoded)
    return Envelope(mutations=Mutations(mutations=[part.encoded for part in bundle]))


async def all_succeed(outcomes: Iterable[WriteOutcome]) -> None:
    """Starts them all, and then raises the error of the first that has one."""
    for outcome in list(outcomes):
        if error := await outcome:
            raise error


def write_error(
    services: Services,
    level: Consistency,
    received: int,
    block_for: int,
    write_type: str,
    failures: Mapping[str, Failure],
) -> WriteTimeout | WriteFailure:
    """A timeout, unless some replica did worse than stay silent."""
    failures = {name: failure for name, failure in failures.items() if failure.reason != Failure.TIMEOUT}
    if not failures:
        return WriteTimeout(timeout_message(received), level, received, block_for, write_type)
    message, reasons = services.failure_message(received, failures), services.failure_reasons(failures)
    return WriteFailure(message, level, received, block_for, len(failures), write_type, reasons)
