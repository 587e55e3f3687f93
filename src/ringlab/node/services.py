"""The parts of a node that coordinating a request draws on."""

from collections.abc import Mapping

from msgspec import Struct

from ringlab.host.host import Host
from ringlab.model.schema.tables import Table
from ringlab.node.config import NodeConfig
from ringlab.node.membership.gossiper import Gossiper
from ringlab.node.membership.token_metadata import TokenMetadata
from ringlab.node.metrics import Metrics
from ringlab.node.routing.replica_plans import ReplicaPlans
from ringlab.node.routing.snitch import Snitch
from ringlab.node.routing.speculative_retry import Latencies
from ringlab.node.schema.local import LocalSchema
from ringlab.node.system_tables import ClusterView
from ringlab.ring.replication import Placement
from ringlab.rpc.internode_pb2 import Failure
from ringlab.rpc.messenger import Messenger
from ringlab.storage.store import Store


class Services(Struct, frozen=True):
    host: Host
    config: NodeConfig
    schema: LocalSchema
    store: Store
    topology: TokenMetadata
    messenger: Messenger
    gossiper: Gossiper
    snitch: Snitch
    routes: ReplicaPlans
    latencies: Latencies
    metrics: Metrics

    def view(self) -> ClusterView:
        """What the system tables show."""
        versions = {name: peer.state.schema_version for name, peer in self.gossiper.peers.items()}
        versions[self.host.name] = self.gossiper.local.schema_version
        return ClusterView(
            self.config.cluster_name,
            self.schema.current,
            self.topology.local,
            self.gossiper.started_at,
            self.topology.membership.serving().endpoints,
            versions,
        )

    def placement(self, table: Table) -> Placement:
        return self.routes.placement(table)

    def time_until(self, deadline: float) -> float:
        return max(0.0, deadline - self.host.clock.monotonic())

    def failure_message(self, received: int, failures: Mapping[str, Failure]) -> str:
        endpoint = self.topology.endpoint
        causes = ", ".join(
            f"{Failure.Reason.Name(failure.reason)} from "
            f"/{endpoint(name).broadcast_address}:{endpoint(name).storage_port}"
            for name, failure in failures.items()
        )
        return f"Operation failed - received {received} responses and {len(failures)} failures: {causes}"

    def failure_reasons(self, failures: Mapping[str, Failure]) -> dict[str, int]:
        endpoint = self.topology.endpoint
        return {endpoint(name).broadcast_address: failure.reason for name, failure in failures.items()}


def timeout_message(received: int) -> str:
    return f"Operation timed out - received only {received} responses."
