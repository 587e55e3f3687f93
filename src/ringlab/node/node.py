"""The parts of a node, and how they are connected. This file is the node's table of contents."""

from collections.abc import Awaitable, Callable
from functools import partial
from operator import attrgetter

from ringlab.host.host import Host
from ringlab.model.errors import ServerError
from ringlab.model.schema.tables import Table
from ringlab.model.topology.membership import Status
from ringlab.node.admin import Admin
from ringlab.node.config import NodeConfig
from ringlab.node.coordinator import Coordinator
from ringlab.node.hints.service import Hints
from ringlab.node.membership.gossiper import Gossiper
from ringlab.node.membership.ring_sync import RingSync
from ringlab.node.membership.token_metadata import TokenMetadata
from ringlab.node.message_tables import tables_of
from ringlab.node.metrics import Metrics
from ringlab.node.monitoring.monitor import Monitor
from ringlab.node.operations.runner import Operations
from ringlab.node.operations.steps import Steps
from ringlab.node.reads.aggregate_scatter import AggregateVerbHandler
from ringlab.node.replica import Replica
from ringlab.node.routing.replica_plans import ReplicaPlans
from ringlab.node.routing.snitch import Snitch
from ringlab.node.routing.speculative_retry import Latencies
from ringlab.node.schema.local import LocalSchema
from ringlab.node.schema.sync import SchemaSync
from ringlab.node.services import Services
from ringlab.node.statements import Statements
from ringlab.node.streaming.repair import Repair
from ringlab.node.streaming.streamer import Streamer
from ringlab.node.switches import Switches
from ringlab.node.tracing.tracer import Tracer
from ringlab.node.views.builder import ViewBuilder
from ringlab.node.views.replication import ViewReplication
from ringlab.node.writes.batchlog import Batchlog
from ringlab.node.writes.counters import Counters
from ringlab.node.writes.dispatch import WriteCoordinator
from ringlab.node.writes.paxos_acceptor import Acceptor
from ringlab.node.writes.paxos_state import paxos_table_for
from ringlab.node.writes.truncation import on_truncate
from ringlab.ring.ranges import TokenRange
from ringlab.rpc.messenger import Messenger, Verb
from ringlab.storage.compaction.local_ranges import PlaceInRing
from ringlab.storage.store import Store


class Node:
    """One Cassandra node. Its owner builds it, calls `open` and `start`, and in the end calls `stop`."""

    def __init__(self, host: Host, config: NodeConfig) -> None:
        """Builds every part. No constructor reads the disk, sends a message or sets a timer."""
        schema = LocalSchema(host, config.settings.use_deterministic_table_id)
        topology = TokenMetadata(config.local)
        messenger = Messenger(host, config.settings, partial(tables_of, schema))
        gossiper = Gossiper(host, config, topology, messenger)
        snitch = Snitch(host, topology, gossiper.is_up, config.settings)
        self.services = services = Services(
            host=host,
            config=config,
            schema=schema,
            store=Store(host, config.settings, _place_in_ring(schema, topology), paxos_table_for),
            topology=topology,
            messenger=messenger,
            gossiper=gossiper,
            snitch=snitch,
            replica_plans=ReplicaPlans(schema, topology, gossiper, snitch),
            read_latencies=Latencies(config.settings.read_request_timeout, attrgetter("speculative_retry")),
            write_latencies=Latencies(
                config.settings.write_request_timeout, attrgetter("additional_write_policy")
            ),
            metrics=Metrics(host.clock.monotonic),
        )
        self.statements = Statements(schema, config.strict)

        # These parts keep the replicas in step, mostly in the background.
        self.schema_sync = SchemaSync(host, schema, topology, messenger, gossiper)
        self.hints = Hints(services)
        self.batchlog = Batchlog(services, self.hints)
        self.views = ViewReplication(services, self.hints, self.batchlog)
        self.view_builder = ViewBuilder(services, self.hints, self.views)
        self.streamer = Streamer(services)
        self.repair = Repair(services, self.streamer)

        # These parts keep this node's view of the ring, and change its place in it.
        self.ring_sync = RingSync(host, config, topology, messenger, gossiper, self.hints.deliver_now)
        self.operations = Operations(
            Steps(services, self.ring_sync, self.streamer), self.hints, self.batchlog
        )

        # These parts answer the requests of coordinators.
        self.replica = Replica(services)
        self.acceptor = Acceptor(services)
        self.counters = Counters(services, self.hints)
        self.aggregates = AggregateVerbHandler(services, self.statements)

        # These parts answer clients and operators.
        self.writes = WriteCoordinator(services, self.hints, self.counters)
        self.coordinator = Coordinator(services, self.statements, self.schema_sync, self.writes)
        self.tracer = Tracer(services)
        self.switches = Switches(services, self.hints)
        self.monitor = Monitor(
            services, self.switches, self.hints, self.operations, self.streamer, self.repair
        )
        self.admin = Admin(
            services, self.switches, self.hints, self.batchlog, self.operations, self.repair, self.monitor
        )

    def verbs(self) -> dict[str, Verb]:
        """Every request that one node can send to another, by the name of its field in Envelope.

        Each verb has its handler, the kind of its request and the kind of its reply. Kinds are the coarser
        names by which users know messages, as in `ringlab link --kind ack`.
        """
        gossiper = self.services.gossiper
        replica, acceptor = self.replica, self.acceptor
        write = partial(Verb, stage="MutationStage")
        logged_write = partial(write, waits_for_log=True)
        return {
            "read": Verb(replica.on_read, "read", "read_reply", "ReadStage", "reads"),
            "fold": Verb(self.aggregates.on_fold, "read", "read_reply"),
            "read_repair": logged_write(replica.on_read_repair, "read_repair", "read_repair"),
            "mutation": logged_write(replica.on_mutation, "mutation", "ack"),
            "mutations": logged_write(replica.on_mutations, "mutation", "ack"),
            "hint": write(self.hints.on_hint, "hint", "hint", work="hints"),
            "counter": Verb(self.counters.on_counter, "counter", "counter", once=True),
            "batchlog_store": write(self.batchlog.on_store, "batchlog", "batchlog"),
            "batchlog_remove": write(self.batchlog.on_remove, "batchlog", "batchlog"),
            "paxos_prepare": logged_write(acceptor.on_prepare, "paxos", "paxos"),
            # A late second copy would be refused, and the proposer would think that nothing was accepted.
            "paxos_propose": logged_write(acceptor.on_propose, "paxos", "paxos", once=True),
            "paxos_commit": logged_write(acceptor.on_commit, "paxos", "paxos"),
            "truncate": Verb(partial(on_truncate, self.services), "truncate", "truncate", once=True),
            "gossip_syn": Verb(gossiper.on_syn, "gossip", "gossip"),
            "gossip_ack": Verb(gossiper.on_ack, "gossip", "gossip"),
            "gossip_news": Verb(gossiper.on_ack2, "gossip", "gossip"),
            "echo": Verb(gossiper.on_echo, "gossip", "gossip"),
            "ring_exchange": Verb(self.ring_sync.on_exchange, "gossip", "gossip"),
            "schema_push": Verb(self.schema_sync.on_push, "schema", "schema"),
            "schema_pull": Verb(self.schema_sync.on_pull, "schema", "schema"),
            "validate": Verb(self.repair.on_validate, "repair", "repair"),
            "repair_step": Verb(self.repair.sessions.on_step, "repair", "repair"),
            "stream_init": Verb(self.streamer.on_init, "stream", "stream"),
            "stream_prepare": Verb(self.streamer.on_prepare, "stream", "stream"),
            "stream_receive": Verb(self.streamer.on_receive, "stream", "stream"),
            "fetch": Verb(self.streamer.on_fetch, "stream", "stream"),
            "stream_complete": Verb(self.streamer.on_complete, "stream", "stream"),
            "restore_replicas": Verb(self.operations.removal.on_restore_replicas, "gossip", "gossip"),
        }

    def open(self) -> None:
        """Reads the disk, and connects the observers. Raises StorageError if the files cannot be trusted."""
        services = self.services
        services.schema.open()
        services.store.open(services.schema.current)
        self.ring_sync.open()
        services.gossiper.open(services.schema.catalog.version)
        self.operations.available_ranges.open()
        self.hints.open()
        self.batchlog.open()
        self._subscribe()

    async def start(self, open_port: Callable[[], Awaitable[None]], close_port: Callable[[], None]) -> None:
        """Returns once the node knows who is up and has their schema. Raises ServerError if it may not start.

        A member of the ring has opened its port for clients by then. A new node opens it when it has joined.
        """
        services = self.services
        if contradiction := services.config.settings.contradiction:
            raise ServerError(contradiction)
        self.operations.open_port, self.operations.close_port = open_port, close_port
        services.host.every(services.config.settings.read_request_timeout, self._refresh_latencies)
        services.snitch.start()
        self.hints.start()
        self.batchlog.start()
        self.repair.sessions.start()
        self.monitor.estimates.start()
        await self.views.start()
        await services.messenger.listen(self.verbs())
        await self.operations.enter_gossip()
        await services.gossiper.start()
        await self.ring_sync.catch_up()
        await self.schema_sync.start()
        await self.operations.start()
        self.view_builder.start()

    def _refresh_latencies(self) -> None:
        services = self.services
        for latencies in services.read_latencies, services.write_latencies:
            latencies.refresh(services.schema.current.replicated_tables)

    def _subscribe(self) -> None:
        """Observers are called in the order of these lists.

        The cached replica plans are forgotten first, because the later observers may send requests.
        """
        services = self.services
        services.schema.observers.extend(
            [
                services.replica_plans.forget,
                lambda _, after: services.store.set_schema(after),
                self.schema_sync.publish_version,
                self.hints.on_schema_change,
                self.statements.evict_stale,
                self.batchlog.on_schema_change,
                self.view_builder.on_schema_change,
                self.switches.on_schema_change,
            ]
        )
        services.topology.observers.extend(
            [
                services.replica_plans.forget,
                services.gossiper.on_membership_change,
                self.hints.on_membership_change,
                self.ring_sync.watch_outsiders,
                self.operations.on_membership_change,
            ]
        )
        services.gossiper.observers.append(services.replica_plans.forget)
        services.snitch.observers.append(services.replica_plans.forget_read_plans)
        services.gossiper.observers.append(self.ring_sync.watch_outsiders)
        services.schema.on_write_failure = services.store.failures.schema_write_failed
        services.gossiper.on_other_ring = self.ring_sync.on_gossip
        services.gossiper.measure_load = services.store.reports.load
        services.metrics.monitor = self.monitor
        services.host.tracer = self.tracer.on_event

    @property
    def takes_clients(self) -> bool:
        return self.switches.binary and self.operations.serves_clients

    def announce_serving(self) -> None:
        """Tells the peers that this node takes clients. Drivers connect at once, so open the port first."""
        gossiper = self.services.gossiper
        if not gossiper.local.serving:
            gossiper.local.serving = True
            gossiper.publish()

    async def stop(self) -> None:
        """Tells the peers, which mark this node down at once, and syncs everything to the disk."""
        services = self.services
        is_outside = services.topology.own.status in (Status.GOSSIP_ONLY, Status.JOINING)
        if not (is_outside or services.messenger.is_shut_down):  # These go in silence.
            await services.gossiper.announce_shutdown()
        try:
            self.hints.are_buffered = False
            await self.hints.sync()
            await self.batchlog.sync()
            await services.store.close()
        except OSError as error:
            services.host.log.error("Stopping with writes that are not on disk: %s", error)
        await services.host.transport.close()


def _place_in_ring(schema: LocalSchema, topology: TokenMetadata) -> PlaceInRing:
    def replicated(table: Table) -> list[TokenRange]:
        keyspace = schema.current.keyspaces.get(table.keyspace)
        return topology.final_ranges(keyspace.strategy) if keyspace and keyspace.strategy else []

    return PlaceInRing(replicated, lambda: topology.membership.status(topology.local.name) == Status.JOINING)
