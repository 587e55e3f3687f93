"""The parts of a node that nearly all its other parts need."""

from msgspec import Struct

from ringlab.host.host import Host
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
