"""Reports on a node as a whole, and on what it knows of its peers."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol
from uuid import UUID

from msgspec import Struct

from ringlab.model.endpoint import Endpoint
from ringlab.model.reports.histogram import Histogram
from ringlab.model.reports.storage import CompactionReport, SnapshotReport, StorageTotals, TableReport
from ringlab.ring.ranges import TokenRange


class GossipReport(Struct, frozen=True):
    """What a node has heard of one node, which may be itself."""

    endpoint: Endpoint
    up: bool
    generation: int  # In seconds. A founder's is 0 until it restarts.
    heartbeat: int
    version: int  # One number covers all of `states`.
    schema_version: UUID | None
    load: int | None  # The bytes in its SSTables when its state last changed.
    states: dict[str, str]  # By the names of Cassandra's application states.


class StageReport(Struct, frozen=True):
    """The work that one of Cassandra's thread pools would have done."""

    completed: int
    active: int = 0
    pending: int = 0
    threads: int | None = None  # Only a model of capacity has them.


class StreamReport(Struct, frozen=True):
    """A stream that is under way, at either of its ends."""

    id: UUID
    operation: str  # As Cassandra names it.
    peer: str
    is_sending: bool
    sstables: int
    size: int  # The bytes of those SSTables. Only the parts in the stream's ranges are sent.
    sstables_done: int
    bytes_done: int


class RepairReport(Struct, frozen=True):
    """A repair of one keyspace that this node has coordinated."""

    number: int
    id: UUID
    keyspace: str
    sessions: dict[UUID, list[TokenRange]]  # The ranges that have the same replicas make one session.


class HintsReport(Struct, frozen=True):
    """The files of hints that a node keeps for one other."""

    target: str
    files: int
    oldest_us: int
    newest_us: int


class ClientReport(Struct, frozen=True):
    """One client's connection."""

    address: str
    port: int
    stage: str
    protocol_version: int
    options: dict[str, str]  # Those of its STARTUP.
    username: str | None
    keyspace: str | None
    requests: int
    cipher: tuple[str, str] | None  # Under TLS, the cipher suite and the protocol.


class SizeEstimate(NamedTuple):
    """How much of a table a node's SSTables hold in one of its primary ranges."""

    table: str
    range_type: str  # `primary`, or `local_primary` if only the node's datacenter is counted.
    span: TokenRange
    partitions: int
    mean_partition_size: int


class NodeReport(Struct, frozen=True, kw_only=True):
    """One node's state at one moment."""

    cluster_name: str
    ring: bytes  # An encoded Membership.
    mode: str  # Cassandra's operation mode, such as NORMAL or DRAINED.
    is_changing_ring: bool
    started_at: int
    uptime: float
    load: int
    gossip: dict[str, GossipReport]  # By node name.
    gossip_is_on: bool
    binary_is_on: bool
    handoff_is_on: bool
    handoff_disabled_datacenters: list[str]
    hints: list[HintsReport]
    stages: dict[str, StageReport]
    dropped: dict[str, int]  # The requests that expired on their way or in a stage, by Cassandra's verb.
    waits: dict[str, Histogram]  # The microseconds that requests waited in a stage, by Cassandra's verb.
    sent: dict[str, int]  # The messages sent, by their kind. The large ones are all under `large`.
    digest_mismatches: int
    replica_failures: int
    streams: list[StreamReport]
    repairs: list[RepairReport]  # The latest few.
    compactions: list[CompactionReport]
    totals: StorageTotals
    compactions_in_15_minutes: int


class NodeMonitor(Protocol):
    """Makes a node's reports when they are asked for."""

    def node(self) -> NodeReport: ...

    def tables(self) -> list[TableReport]: ...

    def snapshots(self) -> list[SnapshotReport]: ...

    def clients(self) -> Iterable[ClientReport]: ...

    def settings(self) -> dict[str, str]: ...

    def size_estimates(self, keyspace: str) -> Iterable[SizeEstimate]: ...
