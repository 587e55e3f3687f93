"""The parts of a node that nearly all its other parts need."""

from msgspec import Struct

from ringlab.host.host import Host
from ringlab.model.schema.tables import AUTH, Keyspace, Table
from ringlab.node.config import NodeConfig
from ringlab.node.membership.gossiper import Gossiper
from ringlab.node.membership.token_metadata import TokenMetadata
from ringlab.node.metrics import Metrics
from ringlab.node.routing.replica_plans import ReplicaPlans
from ringlab.node.routing.snitch import Snitch
from ringlab.node.routing.speculative_retry import Latencies
from ringlab.node.schema.local import LocalSchema
from ringlab.rpc.messenger import Messenger
from ringlab.storage.store import Store


class Services(Struct, frozen=True):
    """Holds the shared parts, so that one argument can pass them all. `Node` builds them."""

    host: Host
    config: NodeConfig
    schema: LocalSchema
    store: Store
    topology: TokenMetadata
    messenger: Messenger
    gossiper: Gossiper
    snitch: Snitch
    replica_plans: ReplicaPlans
    read_latencies: Latencies
    write_latencies: Latencies
    metrics: Metrics

    @property
    def maintained_keyspaces(self) -> tuple[Keyspace, ...]:
        """The keyspaces that follow the ring as it changes, and that upkeep covers unless it names others.

        `system_auth` is among them only if there are roles. It has one replica, which would otherwise make
        changes of topology depend on more nodes for nothing.
        """
        schema = self.schema.current
        return (*schema.user_keyspaces, *([schema.keyspaces[AUTH]] if self.config.settings.has_roles else []))

    @property
    def maintained_tables(self) -> list[Table]:
        return [table for keyspace in self.maintained_keyspaces for table in keyspace.tables.values()]
