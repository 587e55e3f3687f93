"""Takes, clears and restores a node's snapshots, for the calls of the Admin service."""

from collections.abc import Sequence

from ringlab.cql.parse.parser import parse_name
from ringlab.model.errors import ServerError
from ringlab.model.schema.tables import Table
from ringlab.node.services import Services
from ringlab.rpc import admin_pb2 as pb
from ringlab.storage.files.snapshots import Snapshot


async def find_snapshots(services: Services, request: pb.SnapshotRequest) -> list[Snapshot]:
    """An empty tag or name matches all. Tables are matched by name, so they need not exist any more."""
    wanted = tuple(filter(None, parse_name(request.tables.name))) if request.tables.name else ()
    return [
        each
        for each in await services.store.snapshots.all()
        if request.tag in ("", each.tag) and (each.keyspace, each.table)[: len(wanted)] == wanted
    ]


def reply_of(snapshots: Sequence[Snapshot]) -> pb.Snapshots:
    reply = pb.Snapshots()
    for each in snapshots:
        table, count = f"{each.keyspace}.{each.table}", len(each.sstables)
        reply.snapshots.add(
            tag=each.tag, table=table, sstables=count, size=each.size, created_us=each.created_us
        )
    return reply


async def take_snapshot(services: Services, tag: str, tables: Sequence[Table]) -> list[Snapshot]:
    """Takes the snapshot of all the tables or, if one fails, of none."""

    async def taken() -> list[Snapshot]:
        names = {(table.keyspace, table.name) for table in tables}
        return [
            each
            for each in await find_snapshots(services, pb.SnapshotRequest(tag=tag))
            if (each.keyspace, each.table) in names
        ]

    if await taken():
        raise ServerError(f"{services.host.name} already has a snapshot {tag}")
    try:
        for table in tables:
            await services.store.snapshot(tag, table.id)
    except OSError:
        services.store.snapshots.clear(await taken())
        raise
    return await taken()


async def restore_snapshot(services: Services, snapshot: Snapshot) -> None:
    """Adds the snapshot's data to the table that now has its name."""
    keyspace = services.schema.current.keyspaces.get(snapshot.keyspace)
    table = keyspace.tables.get(snapshot.table) if keyspace else None
    if table is None:
        raise ServerError(f"create the table {snapshot.keyspace}.{snapshot.table} again before restoring it")
    plans, name = services.replica_plans, services.host.name
    await services.store.restore(snapshot, table.id, lambda token: name in plans.write_replicas(table, token))
