"""A node's metrics. They are only reported: no decision of a node depends on them.

Each metric that is one number is declared once, as a field of `NodeFigures` or `TableMetrics`. The reply of
the Metrics call, `cluster.metrics()` and the Prometheus exporter all follow from those fields.
"""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Literal, NamedTuple, get_args

from ringlab.model import errors
from ringlab.model.reports.node import NodeMonitor
from ringlab.model.schema.tables import Table
from ringlab.rpc.admin_pb2 import MetricsReply

# The upper bounds of the latency buckets, in seconds. A request that timed out lands just past one of them.
LATENCY_BOUNDS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10)

# An error is counted under the first kind that it fits.
_ERRORS = (
    ("unavailable", errors.Unavailable),
    ("timeout", (errors.ReadTimeout, errors.WriteTimeout, errors.CasWriteUnknown)),
    ("overloaded", errors.Overloaded),
    ("failure", (errors.ReplicaError, errors.TruncateError, errors.ServerError)),
    ("invalid", errors.RequestError),
    ("failure", Exception),
)


class MetricInfo(NamedTuple):
    """How Prometheus shows a metric. A counter only rises, and its name must end in _total."""

    kind: Literal["counter", "gauge"]
    name: str
    help: str


@dataclass
class NodeFigures:
    """The metrics that are one number for each node."""

    # The node counts these as they happen.
    replica_reads: Annotated[
        int,
        MetricInfo(
            "counter", "ringlab_replica_reads_total", "Reads of data or of a digest served as a replica."
        ),
    ] = 0
    replica_writes: Annotated[
        int, MetricInfo("counter", "ringlab_replica_writes_total", "Mutations given to storage, hints aside.")
    ] = 0
    replica_failures: Annotated[
        int, MetricInfo("counter", "ringlab_replica_failures_total", "Reads and writes that storage refused.")
    ] = 0
    read_repairs_received: Annotated[
        int,
        MetricInfo("counter", "ringlab_read_repairs_received_total", "Read repairs sent to this replica."),
    ] = 0
    hints_received: Annotated[
        int, MetricInfo("counter", "ringlab_hints_received_total", "Hints that other nodes sent to this one.")
    ] = 0
    requests_shed: Annotated[
        int,
        MetricInfo(
            "counter", "ringlab_requests_shed_total", "Client requests that waited too long for a thread."
        ),
    ] = 0

    # The node measures these when it is asked.
    messages_dropped: Annotated[
        int,
        MetricInfo("counter", "ringlab_messages_dropped_total", "Requests to a replica that had expired."),
    ] = 0
    pending_client_requests: Annotated[
        int,
        MetricInfo("gauge", "ringlab_pending_client_requests", "Those waiting in Native-Transport-Requests."),
    ] = 0
    pending_reads: Annotated[
        int, MetricInfo("gauge", "ringlab_pending_reads", "Those waiting in ReadStage.")
    ] = 0
    pending_mutations: Annotated[
        int, MetricInfo("gauge", "ringlab_pending_mutations", "Those waiting in MutationStage.")
    ] = 0
    pending_counter_mutations: Annotated[
        int,
        MetricInfo("gauge", "ringlab_pending_counter_mutations", "Those waiting in CounterMutationStage."),
    ] = 0
    hints_pending: Annotated[
        int, MetricInfo("gauge", "ringlab_hints_pending", "Hints kept here for other nodes.")
    ] = 0
    peers: Annotated[int, MetricInfo("gauge", "ringlab_peers", "Other nodes that this one knows.")] = 0
    live_peers: Annotated[
        int, MetricInfo("gauge", "ringlab_live_peers", "Other nodes that this one holds to be up.")
    ] = 0
    commit_log_bytes: Annotated[
        int, MetricInfo("gauge", "ringlab_commit_log_bytes", "Size of the commit log's segments.")
    ] = 0

    # The client measures these, and only of a process on its own machine.
    resident_bytes: Annotated[
        int | None,
        MetricInfo("gauge", "process_resident_memory_bytes", "Resident memory of the node's process."),
    ] = None
    cpu_seconds: Annotated[
        float | None,
        MetricInfo("counter", "process_cpu_seconds_total", "User and system time of the node's process."),
    ] = None


@dataclass(frozen=True)
class TableMetrics:
    """What one table takes up on one node."""

    sstables: Annotated[int, MetricInfo("gauge", "ringlab_table_sstables", "Live SSTables.")]
    disk_bytes: Annotated[int, MetricInfo("gauge", "ringlab_table_disk_bytes", "Size of the live SSTables.")]
    memtable_bytes: Annotated[
        int, MetricInfo("gauge", "ringlab_table_memtable_bytes", "Estimated size of the memtables.")
    ]


def declared_metrics(holder: type[NodeFigures | TableMetrics]) -> dict[str, MetricInfo]:
    """Returns the metrics that a class declares, by field name."""
    return {each.name: get_args(each.type)[1] for each in fields(holder)}


class RequestCounter:
    """Counts and times the client requests of one kind, such as reads, that this node has coordinated."""

    def __init__(self, monotonic: Callable[[], float]) -> None:
        self._monotonic = monotonic
        self._buckets = [0] * (len(LATENCY_BOUNDS) + 1)
        self._seconds = 0.0
        self._errors = {kind: 0 for kind, _ in _ERRORS}

    @property
    def count(self) -> int:
        return sum(self._buckets)

    def failed(self, error: Exception) -> None:
        self._errors[next(kind for kind, types in _ERRORS if isinstance(error, types))] += 1

    def ended(self, began: float) -> None:
        """Records the latency of a request, whether it failed or not."""
        elapsed = self._monotonic() - began
        self._buckets[bisect_left(LATENCY_BOUNDS, elapsed)] += 1
        self._seconds += elapsed

    def reply(self) -> MetricsReply.Requests:
        return MetricsReply.Requests(buckets=self._buckets, seconds=self._seconds, errors=self._errors)


class Metrics(NodeFigures):
    """The running counts of one node."""

    def __init__(self, monotonic: Callable[[], float]) -> None:
        super().__init__()
        self.reads = RequestCounter(monotonic)
        self.writes = RequestCounter(monotonic)
        self.others = RequestCounter(monotonic)
        self.digest_mismatches = 0
        self.monitor: NodeMonitor  # The node sets this, so that its system tables can show its reports.

    def reply(self, tables: Mapping[Table, TableMetrics]) -> MetricsReply:
        operations = {"read": self.reads, "write": self.writes, "other": self.others}
        figures = {name: getattr(self, name) for name in declared_metrics(NodeFigures)}
        return MetricsReply(
            latency_bounds=LATENCY_BOUNDS,
            requests={operation: requests.reply() for operation, requests in operations.items()},
            figures={name: figure for name, figure in figures.items() if figure is not None},
            tables=[
                MetricsReply.Table(keyspace=table.keyspace, name=table.name, figures=vars(of_table))
                for table, of_table in tables.items()
            ],
        )
