"""Makes a node's reports when they are asked for."""

from collections.abc import Callable, Iterable
from typing import Any, Final, get_args

from msgspec.structs import fields

from ringlab.model.reports.node import ClientReport, NodeReport
from ringlab.model.reports.storage import SnapshotReport, TableReport
from ringlab.model.topology.membership import Status
from ringlab.node.hints.service import Hints
from ringlab.node.monitoring import stages
from ringlab.node.monitoring.gossip_states import gossip_reports
from ringlab.node.monitoring.size_estimates import SizeEstimates
from ringlab.node.operations.runner import Operations
from ringlab.node.services import Services
from ringlab.node.streaming.repair import Repair
from ringlab.node.streaming.streamer import Streamer
from ringlab.node.switches import Switches
from ringlab.storage.compaction.progress import recent_compactions

# Cassandra's operation mode for each status. It is NORMAL for the others.
_MODES: Final = {
    Status.GOSSIP_ONLY: "STARTING",
    Status.JOINING: "JOINING",
    Status.HIBERNATING: "JOINING",
    Status.MOVING: "MOVING",
    Status.LEAVING: "LEAVING",
    Status.LEFT: "DECOMMISSIONED",
}
_UNITS: Final = {
    "duration": {"h": 3_600_000, "m": 60_000, "s": 1_000, "ms": 1},
    "size": {"GiB": 1 << 30, "MiB": 1 << 20, "KiB": 1 << 10, "B": 1},
    "throughput": {"MiB/s": 1 << 20, "KiB/s": 1 << 10, "B/s": 1},
}


class Monitor:
    """The NodeMonitor of a running node."""

    def __init__(
        self,
        services: Services,
        switches: Switches,
        hints: Hints,
        operations: Operations,
        streamer: Streamer,
        repair: Repair,
    ) -> None:
        self._services = services
        self._switches = switches
        self._hints = hints
        self._operations = operations
        self._streamer = streamer
        self._repair = repair
        self._started = services.host.clock.monotonic()
        self.estimates = SizeEstimates(services)
        self.size_estimates = self.estimates.of_keyspace
        # The server of the client port sets this.
        self.list_clients: Callable[[], list[ClientReport]] = list

    def node(self) -> NodeReport:
        services, switches, store = self._services, self._switches, self._services.store.reports
        clock, compactions = services.host.clock, store.compactions()
        return NodeReport(
            cluster_name=services.config.cluster_name,
            ring=services.topology.membership.encoded,
            mode=switches.drain_mode or _MODES.get(services.topology.own.status, "NORMAL"),
            is_changing_ring=self._operations.is_busy,
            started_at=services.gossiper.started_at,
            uptime=clock.monotonic() - self._started,
            load=store.load(),
            gossip=gossip_reports(services),
            gossip_is_on=services.gossiper.enabled,
            binary_is_on=switches.binary and self._operations.serves_clients,
            handoff_is_on=self._hints.enabled,
            handoff_disabled_datacenters=sorted(self._hints.disabled_datacenters),
            hints=self._hints.reports(),
            stages=stages.stage_reports(services, len(compactions)),
            dropped=stages.dropped_by_verb(services),
            waits=stages.waits_by_verb(services),
            sent=dict(services.messenger.sent),
            digest_mismatches=services.metrics.digest_mismatches,
            replica_failures=services.metrics.replica_failures,
            streams=self._streamer.reports(),
            repairs=list(self._repair.history.latest),
            compactions=compactions,
            totals=store.totals,
            compactions_in_15_minutes=len(recent_compactions(store.totals, clock)),
        )

    def tables(self) -> list[TableReport]:
        return self._services.store.reports.tables()

    def snapshots(self) -> list[SnapshotReport]:
        return self._services.store.reports.snapshots()

    def clients(self) -> Iterable[ClientReport]:
        return self.list_clients()

    def settings(self) -> dict[str, str]:
        """The settings, and the facts about the node that cassandra.yaml would give, as they stand now."""
        config, local = self._services.config, self._services.topology.local
        values: dict[str, Any] = {
            **{each.name: getattr(config.settings, each.name) for each in fields(config.settings)},
            "cluster_name": config.cluster_name,
            "hinted_handoff_disabled_datacenters": tuple(sorted(self._hints.disabled_datacenters)),
            "hinted_handoff_enabled": self._hints.enabled,
            "listen_address": local.address,
            "native_transport_port": local.port,
            "num_tokens": len(local.member.tokens),
            "partitioner": "org.apache.cassandra.dht.Murmur3Partitioner",
            "rpc_address": local.address,
            "storage_port": local.storage_port,
        }
        notes = {each.name: get_args(each.type) for each in fields(config.settings)}
        return {name: _spelled(name, value, notes.get(name, ())) for name, value in values.items()}


def _spelled(name: str, value: Any, notes: tuple[object, ...]) -> str:
    """Spells a value as cassandra.yaml does. That gives timeouts and periods in milliseconds."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple):
        return f"[{', '.join(map(str, value))}]"
    for kind, units in _UNITS.items():
        if kind in notes and value is not None:
            amount = round(value * 1_000) if kind == "duration" else value
            if kind == "duration" and name.endswith(("timeout", "period", "interval", "delay", "validity")):
                return f"{amount}ms"
            return next(f"{amount // size}{unit}" for unit, size in units.items() if amount % size == 0)
    return str(value)
