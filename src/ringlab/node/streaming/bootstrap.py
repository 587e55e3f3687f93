"""Plans and runs the streams of a change of topology, and cleans up the ranges that a node has lost.

The sources are those that Cassandra's RangeStreamer picks. As in Cassandra, Paxos state is not streamed.
"""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Container, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ringlab.model.errors import ServerError
from ringlab.model.schema.system_keyspaces import SYSTEM_DISTRIBUTED
from ringlab.model.schema.tables import Table
from ringlab.model.topology.membership import Status
from ringlab.node.membership.token_metadata import ReplicaNames
from ringlab.node.services import Services
from ringlab.node.streaming.streamer import Streamer, StreamProgress
from ringlab.node.writes.paxos_state import paxos_table_for
from ringlab.ring.ranges import TokenRange
from ringlab.ring.replication import NetworkTopologyStrategy, Strategy
from ringlab.ring.ring import Ring


class Transfer(NamedTuple):
    """One range that goes from one node to another. It has no source if no replica can supply it."""

    span: TokenRange
    source: str | None
    target: str


class NoSource(ServerError):
    """A range cannot be streamed, because the replicas that could supply it are down."""


Plan = Callable[[Strategy], Iterator[Transfer]]
Done = set[tuple[bytes, TokenRange, str]]  # Each is a table's id, a range, and the node that has it now.
KeyspaceRange = tuple[str, TokenRange]


class Sessions:
    """Makes the transfers of a plan, in one session for each peer. If one fails, the others go on."""

    def __init__(
        self, services: Services, streamer: Streamer, done: Done, available: Container[KeyspaceRange]
    ) -> None:
        """It leaves out what is `available`, and what is `done`, to which it adds."""
        self._services = services
        self._streamer = streamer
        self._done = done
        self._available = available
        self._ranges: dict[str, set[KeyspaceRange]] = {}  # By peer.
        self.failures: dict[str, ServerError] = {}  # By peer.
        self._holding_history: set[str] = set()

    @property
    def completed(self) -> set[KeyspaceRange]:
        """The ranges of the sessions that have not failed."""
        return {each for peer, ranges in self._ranges.items() if peer not in self.failures for each in ranges}

    async def run(self, plan: Plan, progress: StreamProgress) -> None:
        # A table may be created meanwhile, or its replication changed, so the plan is made again at the end.
        while not self.failures and (remaining := self._remaining(plan, progress)):
            progress.totals.total = progress.totals.done + sum(map(len, remaining.values()))
            progress.step()
            peers = (self._peer(source, target) for _, source, target in remaining if source)
            for peer in dict.fromkeys(peer for peer in peers if peer not in self._ranges):
                self._ranges[peer] = set()
                await self._attempt(peer, partial(self._connect, peer))
            for (table_id, source, target), spans in remaining.items():
                if source is None:
                    progress.totals.orphaned += len(spans)
                elif table := self._services.schema.current.replicated_tables.get(table_id):
                    peer = self._peer(source, target)
                    self._ranges[peer].update((table.keyspace, span) for span in spans)
                    await self._attempt(
                        peer, partial(self._streamer.copy, table, spans, source, target, progress)
                    )
                    if peer in self.failures:
                        progress.totals.failed += len(spans)
                        progress.step(done=len(spans))
                        continue
                self._done.update((table_id, span, target) for span in spans)
                progress.step(done=len(spans))
        if not self.failures:
            with suppress(ServerError):
                await self._copy_history(plan)

    async def _connect(self, peer: str) -> None:
        if await self._streamer.connect(peer):
            self._holding_history.add(peer)

    async def _copy_history(self, plan: Plan) -> None:
        """Streams `system_distributed`, but only with the peers that have just taken part in a session.

        So it never makes a change of topology wait for another node, and its failure fails nothing.
        """
        if self._streamer.holds_history:
            self._holding_history.add(self._services.host.name)
        if not (self._holding_history and self._ranges):
            return
        tables, spans = list(SYSTEM_DISTRIBUTED.tables.values()), defaultdict(list)
        for span, source, target in plan(self._services.replica_plans.placement(tables[0]).strategy):
            if source and source in self._holding_history and self._peer(source, target) in self._ranges:
                spans[source, target].append(span)
        for (source, target), some in spans.items():
            for table in tables:
                await self._streamer.copy(table, some, source, target, StreamProgress(lambda _: None))

    def raise_failure(self) -> None:
        for error in self.failures.values():
            raise error

    def _peer(self, source: str, target: str) -> str:
        return target if source == self._services.host.name else source

    async def _attempt(self, peer: str, step: Callable[[], Awaitable[None]]) -> None:
        if peer not in self.failures:
            try:
                await step()
            except ServerError as error:
                self.failures[peer] = error

    def _remaining(
        self, plan: Plan, progress: StreamProgress
    ) -> dict[tuple[bytes, str | None, str], list[TokenRange]]:
        """Returns the ranges that are still to go, by table, source and target."""
        remaining = defaultdict(list)
        for table in self._services.maintained_tables:
            for span, source, target in plan(self._services.replica_plans.placement(table).strategy):
                if (table.id, span, target) in self._done:
                    continue
                if (table.keyspace, span) in self._available:
                    progress.totals.skipped += 1
                    self._done.add((table.id, span, target))
                else:
                    remaining[table.id, source, target].append(span)
        return remaining


def gained(
    services: Services,
    after: Ring,
    strategy: Strategy,
    *,
    strict: bool = False,
    dead: str | None = None,
    best_effort: bool = False,
) -> Iterator[Transfer]:
    """Plans to fetch the ranges that this node replicates in the ring `after`, and does not yet.

    With `strict`, a range comes from the replica that is losing it, so that every write keeps its number of
    copies. Otherwise it comes from the nearest live replica, which may have missed some writes.

    If no source is up, this raises NoSource. As in Cassandra, it goes on without the range if that has a
    single replica and `strict` does not apply, or with `best_effort`.
    """
    name = services.host.name
    strict = strict and has_more_nodes_than_replicas(services.topology.ring, strategy)
    for span, now, later in services.topology.moves(strategy, after):
        if name in later and name not in now:
            losing = tuple(each for each in now if each not in later)
            if strict and losing and len(now) == strategy.replication_factor:
                yield Transfer(span, _nearest(services, losing, is_needed=True), name)
            else:
                survivors = tuple(each for each in now if each != dead)
                is_needed = bool(now) and strategy.replication_factor > 1 and not best_effort
                yield Transfer(span, _nearest(services, survivors, is_needed), name)


def lost(services: Services, after: Ring, strategy: Strategy) -> Iterator[Transfer]:
    """Plans to send each range that this node gives up in the ring `after` to its new replicas."""
    name = services.host.name
    for span, now, later in services.topology.moves(strategy, after):
        if name in now and name not in later:
            yield from (Transfer(span, name, heir) for heir in later if heir not in now)


def owned(services: Services, datacenter: str | None, strategy: Strategy) -> Iterator[Transfer]:
    """Plans to fetch every range that this node replicates from another replica, in `datacenter` if given."""
    name, topology = services.host.name, services.topology
    for span, replicas, _ in topology.moves(strategy, topology.ring):
        if name in replicas:
            others = (each for each in replicas if each != name)
            allowed = tuple(each for each in others if datacenter in (None, topology.member(each).datacenter))
            # `heal` must be able to bring back a node that has lost the only copy.
            is_needed = strategy.replication_factor > 1 and (
                bool(allowed) or topology.own.status is not Status.HIBERNATING
            )
            yield Transfer(span, _nearest(services, allowed, is_needed, datacenter), name)


def is_reachable(services: Services, name: str) -> bool:
    """A killed node refuses connections well before gossip convicts it."""
    return services.gossiper.is_up(name) and not services.host.is_refusing(name)


def _nearest(
    services: Services, replicas: ReplicaNames, is_needed: bool, datacenter: str | None = None
) -> str | None:
    live = services.snitch.sort_by_proximity([name for name in replicas if is_reachable(services, name)])
    if live or not is_needed:
        return live[0] if live else None
    name, where = services.host.name, f" in {datacenter}" if datacenter else ""
    if replicas:
        raise NoSource(f"{name} needs data from {', '.join(replicas)}, which it sees as down")
    raise NoSource(f"some ranges of {name} have no other replica{where}")


def has_more_nodes_than_replicas(ring: Ring, strategy: Strategy) -> bool:
    by_datacenter = isinstance(strategy, NetworkTopologyStrategy)
    counts = [
        count for name, count in ring.node_counts.items() if strategy.factor_in(name) or not by_datacenter
    ]
    return sum(counts) > strategy.replication_factor


async def cleanup(services: Services, table: Table) -> None:
    """Deletes the table's data and Paxos state for the keys that this node no longer replicates."""
    has_paxos = table.id in services.schema.current.user_tables
    for stored in (paxos_table_for(table), table) if has_paxos else (table,):
        await services.store.upkeep.cleanup(stored.id, partial(_is_replica, services, table))


def _is_replica(services: Services, table: Table, token: int) -> bool:
    return services.host.name in services.replica_plans.write_replicas(table, token)
