"""The parts of a node, put together."""

from ringlab.host.host import Host
from ringlab.node.admin import Admin
from ringlab.node.config import NodeConfig
from ringlab.node.coordinator import Coordinator
from ringlab.node.hints.service import Hints
from ringlab.node.membership.gossiper import Gossiper
from ringlab.node.membership.token_metadata import TokenMetadata
from ringlab.node.metrics import Metrics
from ringlab.node.reads.aggregate_scatter import AggregateVerbHandler
from ringlab.node.replica import Replica
from ringlab.node.routing.replica_plans import ReplicaPlans
from ringlab.node.routing.speculative_retry import Latencies
from ringlab.node.schema.local import LocalSchema
from ringlab.node.schema.sync import SchemaSync
from ringlab.node.services import Services
from ringlab.node.statements import Statements
from ringlab.node.tracing.tracer import Tracer
from ringlab.node.writes.batchlog import Batchlog
from ringlab.node.writes.paxos_acceptor import Acceptor
from ringlab.node.writes.paxos_state import with_paxos_tables
from ringlab.node.writes.truncation import on_truncate
from ringlab.rpc.messenger import Messenger
from ringlab.storage.store import Store


class Node:
    def __init__(self, host: Host, config: NodeConfig) -> None:
        """Reads the disk, and raises StorageError if what is there cannot be trusted."""
        schema = LocalSchema(host)
        store = Store(host, config.settings)
        store.open(with_paxos_tables(schema.current))
        schema.observers.append(lambda _, after: store.set_schema(with_paxos_tables(after)))

        topology = TokenMetadata(config.local, config.membership)
        messenger = Messenger(host)
        gossiper = Gossiper(host, config, topology, messenger, schema.catalog.version)
        latencies = Latencies(host, config.settings.read_request_timeout)
        self.services = services = Services(
            host,
            config,
            schema,
            store,
            topology,
            messenger,
            gossiper,
            ReplicaPlans(schema, topology, gossiper),
            latencies,
            Metrics(host.clock.monotonic),
        )

        self._schema_sync = SchemaSync(host, schema, topology, messenger, gossiper)
        self._hints = Hints(services)
        self.statements = Statements(schema, config.strict)
        self.coordinator = Coordinator(services, self._schema_sync, self._hints)
        self.admin = Admin(services, self._hints, Batchlog(services, self._hints))
        self.tracer = Tracer(services)
        Replica(services)
        Acceptor(services)
        messenger.serve("truncate", lambda request: host.spawn(on_truncate(services, request)))
        AggregateVerbHandler(services, self.statements)

    async def start(self) -> None:
        """Returns once the node knows who is up and has their schema, and so can take clients."""
        await self.services.messenger.listen()
        await self.services.gossiper.start()
        await self._schema_sync.start()

    def announce_serving(self) -> None:
        """Drivers connect the moment they hear of this, so the client port must be open."""
        gossiper = self.services.gossiper
        if not gossiper.local.serving:
            gossiper.local.serving = True
            gossiper.publish()

    async def stop(self) -> None:
        """Tell the peers, who mark this node down at once, and leave nothing unsynced."""
        services = self.services
        await services.gossiper.announce_shutdown()
        try:
            await self._hints.sync()
            await services.store.close()
        except OSError as error:
            services.host.log.error("Stopping with writes that are not on disk: %s", error)
        await services.host.transport.close()
