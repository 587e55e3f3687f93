"""Fetches the ranges that a node gains when the topology changes, and cleans up those that it loses."""

from functools import partial

from ringlab.model.errors import ServerError
from ringlab.model.schema.tables import Table
from ringlab.node.membership.token_metadata import ReplicaNames
from ringlab.node.services import Services
from ringlab.node.streaming.streamer import Streamer, StreamProgress
from ringlab.node.writes.paxos_state import paxos_table_for, with_paxos_tables
from ringlab.ring.ranges import TokenRange
from ringlab.rpc.admin_pb2 import FetchPendingRequest


async def fetch_pending(
    services: Services, streamer: Streamer, request: FetchPendingRequest, progress: StreamProgress
) -> None:
    """Fetches every range that this node is about to replicate. New writes already reach it."""
    name = services.host.name
    jobs: list[tuple[Table, TokenRange, list[str]]] = [
        (table, span, _sources(services, now, after, request))
        for table in services.schema.current.user_tables.values()
        for span, now, after in services.topology.moves(services.replica_plans.placement(table).strategy)
        if name in after and name not in now
    ]
    progress.totals.total = len(jobs)
    for table, span, sources in jobs:
        if not sources and request.dead:
            progress.totals.orphaned += 1
        for source in sources:
            # The Paxos state is copied first, so every commit that it records is in the data that follows.
            await streamer.copy(paxos_table_for(table), [span], source, name, progress)
            await streamer.copy(table, [span], source, name, progress)
        progress.step(done=1)
    if jobs:
        # The old replicas may now delete this data, so it must be durable whatever the commit log's mode.
        await services.store.flush(with_paxos_tables(services.schema.current).user_tables)


def _sources(
    services: Services, now: ReplicaNames, after: ReplicaNames, request: FetchPendingRequest
) -> list[str]:
    """Chooses where to fetch a range from: the replica that is losing it, so every write keeps its copies.

    If that replica is dead, or there is none, all the running replicas are sources, because any of them may
    hold a write that the rest lack.
    """
    topology = services.topology
    succeeded = [name for name in now if name not in after]
    nearby = [
        name for name in succeeded if topology.member(name).datacenter == topology.local.member.datacenter
    ]
    sources = nearby or succeeded
    if not sources or request.dead in sources:
        sources = [name for name in now if name != request.dead]
        running = [name for name in sources if name not in request.stopped]
        if request.dead and sources and not (running or request.force):
            raise ServerError(
                f"{services.host.name} needs data from {', '.join(sources)}, which must be started; "
                "`remove` with `--force` gives that data up"
            )
        sources = running if request.dead else sources
    if down := [name for name in sources if not services.gossiper.is_up(name)]:
        raise ServerError(f"{services.host.name} needs data from {', '.join(down)}, which it sees as down")
    return sources


async def cleanup(services: Services, table: Table) -> None:
    """Deletes the table's data and Paxos state for the keys that this node no longer replicates."""
    for stored in (paxos_table_for(table), table):
        await services.store.cleanup(stored.id, partial(_is_replica, services, table))


def _is_replica(services: Services, table: Table, token: int) -> bool:
    return services.host.name in services.replica_plans.write_replicas(table, token)
