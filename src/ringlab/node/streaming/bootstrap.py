"""Taking on ranges when the topology changes, and letting go of them afterwards."""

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
    services: Services, streamer: Streamer, request: FetchPendingRequest, tally: StreamProgress
) -> None:
    """Copy in every range that this node is about to replicate. New writes already reach it."""
    name = services.host.name
    jobs: list[tuple[Table, TokenRange, list[str]]] = [
        (table, span, _sources(services, now, after, request))
        for table in services.schema.current.user_tables.values()
        for span, now, after in services.topology.moves(services.placement(table).strategy)
        if name in after and name not in now
    ]
    tally.progress.total = len(jobs)
    for table, span, sources in jobs:
        if not sources and request.dead:
            tally.progress.orphaned += 1
        for source in sources:
            # Paxos state first: a commit that it remembers is then sure to be among the data.
            await streamer.copy(paxos_table_for(table), [span], source, name, tally)
            await streamer.copy(table, [span], source, name, tally)
        tally.step(done=1)
    if jobs:
        # Whatever the commit log's mode, the old replicas may now forget this data.
        await services.store.flush(with_paxos_tables(services.schema.current).user_tables)


def _sources(
    services: Services, now: ReplicaNames, after: ReplicaNames, request: FetchPendingRequest
) -> list[str]:
    """The replica that this node succeeds, so that every write keeps its number of copies.

    If that one is dead, or there is none, any of the others may hold a write that the rest lack, so all that
    run are sources.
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
    for stored in (paxos_table_for(table), table):
        await services.store.cleanup(stored.id, partial(_is_replica, services, table))


def _is_replica(services: Services, table: Table, token: int) -> bool:
    return services.host.name in services.topology.write_replicas(services.placement(table).strategy, token)
