"""Words what a node has heard of each node as Cassandra's application states."""

from uuid import UUID

from ringlab.model.reports.node import GossipReport
from ringlab.model.topology.membership import RingEntry, Status
from ringlab.node.membership.gossiper import EndpointState
from ringlab.node.services import Services
from ringlab.node.system_tables.system import RELEASE_VERSION


def gossip_reports(services: Services) -> dict[str, GossipReport]:
    """ringlab's heartbeats and versions begin at the generation, which is taken off them here."""
    gossiper, entries = services.gossiper, services.topology.membership.entries
    reports = {}
    for name, (state, heartbeat) in gossiper.known_states().items():
        schema_version = UUID(bytes=state.schema_version) if state.schema_version else None
        reports[name] = GossipReport(
            endpoint=entries[name].endpoint,
            up=gossiper.is_up(name),
            generation=state.generation // 1_000_000,
            heartbeat=max(heartbeat - state.generation, 0),
            version=max(state.version - state.generation, 0),
            schema_version=schema_version,
            load=state.load if schema_version else None,
            states=_states(entries[name], state, schema_version, name == services.host.name),
        )
    return reports


def _states(
    entry: RingEntry, state: EndpointState, schema_version: UUID | None, is_own: bool
) -> dict[str, str]:
    """As in Cassandra, the three old states that have no port are shown only for the node itself."""
    endpoint, status = entry.endpoint, "shutdown,true" if state.shutdown else _status(entry)
    states = {
        "STATUS": status if is_own else None,
        "LOAD": schema_version and f"{state.load:.1f}",
        "SCHEMA": schema_version,
        "DC": endpoint.member.datacenter,
        "RACK": endpoint.member.rack,
        "RELEASE_VERSION": RELEASE_VERSION,
        "INTERNAL_IP": endpoint.broadcast_address if is_own else None,
        "RPC_ADDRESS": endpoint.address if is_own else None,
        "HOST_ID": endpoint.host_id,
        "RPC_READY": str(state.serving and not state.shutdown).lower(),
        "INTERNAL_ADDRESS_AND_PORT": f"{endpoint.broadcast_address}:{endpoint.storage_port}",
        "NATIVE_ADDRESS_AND_PORT": f"{endpoint.address}:{endpoint.port}",
        "STATUS_WITH_PORT": status,
    }
    return {name: str(value) for name, value in states.items() if value is not None}


def _status(entry: RingEntry) -> str | None:
    token = next(iter(entry.endpoint.member.tokens), "")
    return {
        Status.JOINING: f"BOOT,{token}",
        Status.NORMAL: f"NORMAL,{token}",
        Status.HIBERNATING: "hibernate,true",
        Status.MOVING: f"MOVING,{entry.moving_to}",
        Status.LEAVING: f"LEAVING,{token}",
        Status.LEFT: f"LEFT,{token}",
        Status.REMOVING: f"removing,{entry.endpoint.host_id}",
        Status.REMOVED: f"removed,{entry.endpoint.host_id}",
    }.get(entry.status)
