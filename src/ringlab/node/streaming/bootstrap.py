"""Plans and runs the streams of a change of topology, and cleans up the ranges that a node has lost.

The sources are those that Cassandra's RangeStreamer picks. As in Cassandra, Paxos state is not streamed.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from ringlab.model.errors import ServerError
from ringlab.model.schema.tables import Table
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


async def stream(
    services: Services, streamer: Streamer, plan: Plan, progress: StreamProgress, done: Done
) -> None:
    """Makes the planned transfers for every table, apart from those in `done`, to which it adds them."""
    # A table may be created meanwhile, or its replication changed, so the plan is made again at the end.
    while sessions := _sessions(services, plan, done):
        progress.totals.total = progress.totals.done + sum(map(len, sessions.values()))
        progress.step()
        for (table_id, source, target), spans in sessions.items():
            if source is None:
                progress.totals.orphaned += len(spans)
            elif table := services.schema.current.user_tables.get(table_id):
                await streamer.copy(table, spans, source, target, progress)
            done.update((table_id, span, target) for span in spans)
            progress.step(done=len(spans))


def _sessions(
    services: Services, plan: Plan, done: Done
) -> dict[tuple[bytes, str | None, str], list[TokenRange]]:
    """Returns the ranges that are still to go, by table, source and target."""
    sessions = defaultdict(list)
    for table in services.schema.current.user_tables.values():
        for span, source, target in plan(services.replica_plans.placement(table).strategy):
            if (table.id, span, target) not in done:
                sessions[table.id, source, target].append(span)
    return sessions


def gained(
    services: Services,
    after: Ring,
    strategy: Strategy,
    *,
    strict: bool = False,
    dead: str | None = None,
    force: bool = False,
) -> Iterator[Transfer]:
    """Plans to fetch the ranges that this node replicates in the ring `after`, and does not yet.

    With `strict`, a range comes from the replica that is losing it, so that every write keeps its number of
    copies. Otherwise it comes from the nearest live replica, which may have missed some writes.
    """
    name = services.host.name
    strict = strict and has_more_nodes_than_replicas(services.topology.ring, strategy)
    for span, now, later in services.topology.moves(strategy, after):
        if name in later and name not in now:
            losing = tuple(each for each in now if each not in later)
            if strict and losing and len(now) == strategy.replication_factor:
                yield Transfer(span, _nearest(services, losing), name)
            else:
                survivors = tuple(each for each in now if each != dead)
                yield Transfer(span, _nearest(services, survivors, force), name)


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
            yield Transfer(span, _nearest(services, allowed), name)


def is_reachable(services: Services, name: str) -> bool:
    """A killed node refuses connections well before gossip convicts it."""
    is_local = name == services.host.name
    return is_local or (services.gossiper.is_up(name) and not services.host.transport.is_refusing(name))


def _nearest(services: Services, replicas: ReplicaNames, force: bool = False) -> str | None:
    live = services.snitch.sort_by_proximity([name for name in replicas if is_reachable(services, name)])
    if replicas and not live and not force:
        raise NoSource(f"{services.host.name} needs data from {', '.join(replicas)}, which it sees as down")
    return live[0] if live else None


def has_more_nodes_than_replicas(ring: Ring, strategy: Strategy) -> bool:
    by_datacenter = isinstance(strategy, NetworkTopologyStrategy)
    counts = [
        count for name, count in ring.node_counts.items() if strategy.factor_in(name) or not by_datacenter
    ]
    return sum(counts) > strategy.replication_factor


async def cleanup(services: Services, table: Table) -> None:
    """Deletes the table's data and Paxos state for the keys that this node no longer replicates."""
    for stored in (paxos_table_for(table), table):
        await services.store.upkeep.cleanup(stored.id, partial(_is_replica, services, table))


def _is_replica(services: Services, table: Table, token: int) -> bool:
    return services.host.name in services.replica_plans.write_replicas(table, token)
