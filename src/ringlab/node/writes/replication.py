"""Send a write to every live replica, and wait for as many as the level needs.

A replica that is down, backlogged, fails or stays silent gets a hint.
"""

import asyncio
from collections.abc import Iterable, Mapping

from ringlab.model.consistency import Consistency
from ringlab.model.errors import Overloaded, RequestError, WriteFailure, WriteTimeout
from ringlab.node.hints import Hints
from ringlab.node.quota import Quota
from ringlab.node.services import Services, timeout_message
from ringlab.node.writes.bundles import Bundle
from ringlab.ring.token import token_of
from ringlab.rpc.internode_pb2 import Envelope, Failure, Mutations
from ringlab.rpc.messenger import failed

Outcome = asyncio.Future[RequestError | None]


class Write:
    """One bundle on its way. It outlives its outcome, to hint for the replicas that never answer."""

    def __init__(
        self,
        services: Services,
        hints: Hints,
        bundle: Bundle,
        level: Consistency,
        write_type: str,
        trace: int,
    ) -> None:
        """Raises Unavailable, and sends nothing yet."""
        self._replicas, self._quota = plan_write(services, bundle, level)
        self._services = services
        self._hints = hints
        self._bundle = bundle
        self._write_type = write_type
        self._trace = trace
        self._acknowledged: list[str] = []
        self._failures: dict[str, Failure] = {}
        self._outcome: Outcome = services.host.loop.create_future()
        self.reached_level = False  # At ANY, success does not imply it.

    def send(self, timeout: float, envelope: Envelope | None = None, stored_here: bool = False) -> Outcome:
        """`envelope` goes in place of the plain mutations, which are still what a hint holds."""
        services, host, replicas = self._services, self._services.host, self._replicas
        if self._trace or host.listeners:
            for _, partition, _ in self._bundle:
                key, timestamp = partition.key.hex(), max(partition.timestamps(), default=None)
                host.emit("coordinated", trace=self._trace, key=key, timestamp=timestamp, replicas=replicas)
        envelope = envelope or envelope_of(self._bundle)
        envelope.trace = self._trace
        others = [name for name in replicas if not (stored_here and name == host.name)]
        alive = _reachable(services, others)
        services.messenger.request(alive, envelope, timeout, self._on_reply)
        self._timer = host.call_later(timeout, self._time_out)
        for replica in replicas:
            if replica not in others:
                self._acknowledge(replica)
            elif replica not in alive:
                self._hint(replica)
        return self._outcome

    def _on_reply(self, replica: str, reply: Envelope) -> None:
        if not failed(reply):
            self._acknowledge(replica)
            return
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
            if len(self._quota.choose(self._acknowledged)) == self._quota.block_for:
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
        self._timer.cancel()
        if not self._outcome.done():
            self._outcome.set_result(error)


def plan_write(services: Services, bundle: Bundle, level: Consistency) -> tuple[tuple[str, ...], Quota]:
    """The replicas, pending ones too, and how many must acknowledge. Raises Unavailable."""
    placement, token = services.placement(bundle[0].table), token_of(bundle[0].partition.key)
    pending = services.topology.pending(placement.strategy, token)
    replicas = placement.replicas(token) + pending
    quota = Quota(level, placement.strategy, services.topology, pending)
    if level is not Consistency.ANY:
        quota.require(list(filter(services.gossiper.is_up, replicas)))
    return replicas, quota


def require_room(services: Services, bundle: Bundle, level: Consistency) -> None:
    """Raises Overloaded if the level cannot be met without a backlogged replica."""
    replicas, quota = plan_write(services, bundle, level)
    reachable = _reachable(services, replicas)
    if level is not Consistency.ANY and len(quota.choose(reachable)) < quota.block_for:
        behind = ", ".join(name for name in replicas if name in services.messenger.backlogged)
        raise Overloaded(f"Too many in flight writes, which {behind} must answer first")


def _reachable(services: Services, replicas: Iterable[str]) -> list[str]:
    backlogged, is_up = services.messenger.backlogged, services.gossiper.is_up
    return [name for name in replicas if is_up(name) and name not in backlogged]


def envelope_of(bundle: Bundle) -> Envelope:
    if len(bundle) == 1:
        return Envelope(mutation=bundle[0].encoded)
    return Envelope(mutations=Mutations(mutations=[part.encoded for part in bundle]))


async def all_succeed(outcomes: Iterable[Outcome]) -> None:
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
