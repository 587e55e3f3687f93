"""The node's side of the Admin service in proto/, which does not depend on how a call arrives.

A call that streams is also given a function to report its progress to, and returns its final progress.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec import json, msgpack

from ringlab.cql.parse.parser import parse_name
from ringlab.host.faults.kinds import Faults
from ringlab.model.cells import Partition
from ringlab.model.codec import encode
from ringlab.model.errors import InvalidRequest, ServerError
from ringlab.model.reconcile import merge
from ringlab.model.reports.storage import StorageReport
from ringlab.model.schema.tables import Keyspace, Table
from ringlab.node.hints.service import Hints
from ringlab.node.metrics import TableMetrics
from ringlab.node.monitoring import stages
from ringlab.node.monitoring.monitor import Monitor
from ringlab.node.operations.runner import Operations
from ringlab.node.replica import STORAGE_ERRORS
from ringlab.node.services import Services
from ringlab.node.streaming.bootstrap import cleanup
from ringlab.node.streaming.repair import Repair
from ringlab.node.streaming.snapshots import find_snapshots, reply_of, restore_snapshot, take_snapshot
from ringlab.node.streaming.streamer import StreamProgress
from ringlab.node.switches import Switches
from ringlab.node.writes.batchlog import Batchlog
from ringlab.node.writes.paxos_state import paxos_table_for
from ringlab.ring.ranges import TokenRange
from ringlab.ring.replication import SimpleStrategy, Strategy
from ringlab.ring.token import token_of
from ringlab.rpc import admin_pb2 as pb
from ringlab.storage.files.names import COMMIT_LOG_PREFIX
from ringlab.storage.scan import NOTHING_PURGED

Report = Callable[[pb.Progress], None]

_INSPECTED_ROWS = 1_000  # An inspection stops reading a partition once it has more rows than this.


class Admin:
    """Carries out operators' commands on this node. Each public method is one call of the service."""

    def __init__(
        self,
        services: Services,
        switches: Switches,
        hints: Hints,
        batchlog: Batchlog,
        operations: Operations,
        repair: Repair,
        monitor: Monitor,
    ) -> None:
        self._monitor = monitor
        self._services = services
        self._store = services.store
        self._switches = switches
        self._hints = hints
        self._batchlog = batchlog
        self._operations = operations
        self._repair = repair

    async def status(self, request: pb.StatusRequest) -> pb.StatusReply:
        services = self._services
        shares = services.topology.placement(self._strategy(request.keyspace)).ownership()
        return pb.StatusReply(
            nodes=[
                pb.StatusReply.Node(name=name, up=services.gossiper.is_up(name), owns=shares.get(name, 0.0))
                for name in services.topology.endpoints
            ],
            ring=services.topology.membership.encoded,
        )

    async def load(self, request: pb.Nothing) -> pb.LoadReply:
        stats = self._store.upkeep.stats().values()
        return pb.LoadReply(
            size=sum(table.disk_bytes + table.memtable_bytes for table in stats),
            sstables=sum(table.sstables for table in stats),
            hints=self._hints.count,
            batches=self._batchlog.count,
            recovering_connections=self._services.host.links.packets.recovering,
        )

    async def metrics(self, request: pb.Nothing) -> pb.MetricsReply:
        services, disk = self._services, self._services.host.disk
        metrics = services.metrics
        metrics.hints_pending = self._hints.undelivered * services.host.scale
        metrics.messages_dropped = sum(stages.dropped_by_verb(services).values())
        if capacity := services.host.capacity:
            metrics.pending_client_requests = capacity.stages["Native-Transport-Requests"].pending
            metrics.pending_reads = capacity.stages["ReadStage"].pending
            metrics.pending_mutations = capacity.stages["MutationStage"].pending
            metrics.pending_counter_mutations = capacity.stages["CounterMutationStage"].pending
        metrics.peers, metrics.live_peers = len(services.gossiper.peers), len(services.gossiper.live())
        with self._storage():
            metrics.commit_log_bytes = sum(
                disk.size(name) for name in disk.names() if name.startswith(COMMIT_LOG_PREFIX)
            )
        stats = self._store.upkeep.stats()
        tables = {}
        for table in sorted(
            services.schema.current.replicated_tables.values(), key=lambda t: (t.keyspace, t.name)
        ):
            held = stats[table.id]
            tables[table] = TableMetrics(held.sstables, held.disk_bytes, held.memtable_bytes)
        return metrics.reply(tables)

    async def locate(self, request: pb.LocateRequest) -> pb.LocateReply:
        table = self._table(request.table)
        token = token_of(table.parse_key(request.key))
        replicas = self._services.replica_plans.placement(table).replicas(token)
        return pb.LocateReply(token=token, replicas=replicas)

    async def schema(self, request: pb.Nothing) -> pb.SchemaReply:
        return pb.SchemaReply(entries=msgpack.encode(self._services.schema.catalog.entries()))

    async def inspect(self, request: pb.LocateRequest) -> pb.InspectReply:
        table = self._table(request.table)
        key = table.parse_key(request.key)
        token = token_of(key)
        chunks, resume = [Partition(key)], b""
        with self._storage():
            while True:
                batch, resume = self._store.scan(
                    table.id, TokenRange(token - 1, token), NOTHING_PURGED, resume
                )
                chunks += [chunk for _, chunk in batch if chunk.key == key]
                more = sum(len(chunk.rows) for chunk in chunks) > _INSPECTED_ROWS
                if more or not resume:
                    break
        now = self._services.host.clock.now()
        return pb.InspectReply(partition=encode(merge(chunks)), more=more, now=now, table_id=table.id)

    async def report_node(self, request: pb.Nothing) -> pb.Document:
        return pb.Document(json=json.encode(self._monitor.node()))

    async def report_storage(self, request: pb.Nothing) -> pb.Document:
        return pb.Document(json=json.encode(StorageReport(self._monitor.tables(), self._monitor.snapshots())))

    async def refresh_size_estimates(self, request: pb.Nothing) -> pb.Nothing:
        self._monitor.estimates.refresh()
        return pb.Nothing()

    async def drain(self, request: pb.Nothing) -> pb.Nothing:
        with self._storage():
            await self._switches.drain()
        return pb.Nothing()

    async def set_faults(self, request: pb.Document) -> pb.Nothing:
        self._services.host.apply(json.decode(request.json, type=Faults))
        return pb.Nothing()

    async def switch(self, request: pb.SwitchRequest) -> pb.Nothing:
        match request.what:
            case "handoff":
                self._switches.set_handoff(request.on, request.scope)
            case "gossip":
                await self._switches.set_gossip(request.on)
            case "binary":
                self._switches.set_binary(request.on)
            case "autocompaction":
                self._switches.set_autocompaction(request.on, self._tables(pb.Tables(name=request.scope)))
            case _:
                raise InvalidRequest(f"there is no switch named {request.what}")
        return pb.Nothing()

    async def corrupt(self, request: pb.Tables) -> pb.Corruption:
        with self._storage():
            await self._store.flush(self._ids(request))
            file = self._store.upkeep.corrupt(self._ids(request))
        if file is None:
            raise ServerError(f"{self._services.host.name} holds no sound block of data to corrupt")
        return pb.Corruption(blocks=1, file=file)

    async def flush(self, request: pb.Tables) -> pb.Nothing:
        """With no name it flushes the system keyspaces too, so that the commit log can be let go."""
        others = [] if request.name else list(self._services.schema.current.replicated_tables)
        with self._storage():
            await self._store.flush(dict.fromkeys([*self._ids_with_paxos(request), *others]))
        return pb.Nothing()

    async def compact(self, request: pb.Tables) -> pb.Nothing:
        await self.flush(request)
        with self._storage():
            await self._store.upkeep.compact(self._ids_with_paxos(request))
        return pb.Nothing()

    async def cleanup(self, request: pb.Tables) -> pb.Nothing:
        with self._storage():
            for table in self._tables(request):
                await cleanup(self._services, table)
        return pb.Nothing()

    async def scrub(self, request: pb.Tables) -> pb.Corruption:
        with self._storage():
            return pb.Corruption(blocks=await self._store.upkeep.scrub(self._ids_with_paxos(request)))

    async def repair(self, request: pb.RepairRequest, report: Report) -> pb.Progress:
        progress = StreamProgress(report)
        await self._repair.run(
            self._tables(request.tables), request.primary_only, request.incremental, progress
        )
        return progress.totals

    async def cancel_repair(self, request: pb.Nothing) -> pb.Cancelled:
        with self._storage():
            return pb.Cancelled(sessions=await self._repair.sessions.cancel())

    async def replay_batchlog(self, request: pb.Nothing) -> pb.Nothing:
        self._batchlog.replay_overdue()
        return pb.Nothing()

    async def list_sstables(self, request: pb.Tables) -> pb.Document:
        listed = [each for table_id in self._ids(request) for each in self._store.upkeep.sstables(table_id)]
        return pb.Document(json=json.encode(listed))

    async def snapshot(self, request: pb.SnapshotRequest) -> pb.Snapshots:
        with self._storage():
            return reply_of(await take_snapshot(self._services, request.tag, self._tables(request.tables)))

    async def list_snapshots(self, request: pb.SnapshotRequest) -> pb.Snapshots:
        return reply_of(await find_snapshots(self._services, request))

    async def clear_snapshot(self, request: pb.SnapshotRequest) -> pb.Snapshots:
        with self._storage():
            self._store.snapshots.clear(found := await find_snapshots(self._services, request))
        return reply_of(found)

    async def restore(self, request: pb.SnapshotRequest) -> pb.Snapshots:
        with self._storage():
            for snapshot in (found := await find_snapshots(self._services, request)):
                await restore_snapshot(self._services, snapshot)
        return reply_of(found)

    async def change_ring(self, request: pb.RingRequest, report: Report) -> pb.Progress:
        return await self._operations.perform(request, report)

    @contextmanager
    def _storage(self) -> Iterator[None]:
        try:
            yield
        except STORAGE_ERRORS as error:
            raise ServerError(f"{self._services.host.name}: {error}") from None

    def _strategy(self, keyspace: str) -> Strategy:
        """Returns the keyspace's strategy.

        If no keyspace is named, it returns the strategy that all share, or else one with a single replica.
        """
        keyspaces = [self._keyspace(keyspace)] if keyspace else self._services.schema.current.user_keyspaces
        distinct = {each.strategy for each in keyspaces if each.strategy}
        return distinct.pop() if len(distinct) == 1 else SimpleStrategy(1)

    def _ids(self, request: pb.Tables) -> list[bytes]:
        return [table.id for table in self._tables(request)]

    def _ids_with_paxos(self, request: pb.Tables) -> list[bytes]:
        user_tables = self._services.schema.current.user_tables
        paxos_ids = [paxos_table_for(table).id for table in self._tables(request) if table.id in user_tables]
        return self._ids(request) + paxos_ids

    def _tables(self, request: pb.Tables) -> list[Table]:
        if not request.name:
            return self._services.maintained_tables
        if parse_name(request.name).keyspace:
            return [self._table(request.name)]
        return list(self._keyspace(request.name).tables.values())

    def _keyspace(self, written: str) -> Keyspace:
        qualifier, name = parse_name(written)
        keyspace = self._services.schema.current.keyspaces.get(name)
        if qualifier or keyspace is None or keyspace.strategy is None:
            raise InvalidRequest(f"no keyspace of yours is named {written}")
        return keyspace

    def _table(self, written: str) -> Table:
        keyspace, name = parse_name(written)
        if keyspace is None:
            raise InvalidRequest(f"name the table as KEYSPACE.TABLE, not as {written}")
        schema = self._services.schema.current
        table = schema.table(keyspace, name)
        if table.id not in schema.replicated_tables:
            raise InvalidRequest(f"{written} is not replicated: each node has its own")
        return table
