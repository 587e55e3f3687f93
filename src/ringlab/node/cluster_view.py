"""Gathers what the system tables show from the parts of a node."""

from ringlab.node.services import Services
from ringlab.node.system_tables import ClusterView


def cluster_view(services: Services) -> ClusterView:
    gossiper, topology = services.gossiper, services.topology
    versions = {name: peer.state.schema_version for name, peer in gossiper.peers.items()}
    versions[services.host.name] = gossiper.local.schema_version
    return ClusterView(
        services.config.cluster_name,
        services.schema.current,
        topology.local,
        gossiper.started_at,
        topology.membership.serving().endpoints,
        versions,
        services.metrics.monitor,
        view_builds=services.store.view_builds,
    )
