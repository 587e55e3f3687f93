"""A node's figures, as plain values."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate

import psutil

from ringlab.rpc import admin_pb2 as admin


@dataclass(frozen=True)
class RequestMetrics:
    count: int  # Those that failed too.
    errors: dict[str, int]  # By kind.
    seconds: float  # The sum of their latencies.
    within: dict[float, int]  # How many took at most so many seconds.


@dataclass(frozen=True)
class TableMetrics:
    sstables: int
    disk_bytes: int
    memtable_bytes: int


@dataclass(frozen=True)
class NodeMetrics:
    """Counts run from the node's start."""

    requests: dict[str, RequestMetrics]  # By operation: read, write or other.
    replica_reads: int
    replica_writes: int
    replica_failures: int
    read_repairs_received: int
    hints_received: int
    hints_pending: int
    peers: int
    live_peers: int
    commit_log_bytes: int
    tables: dict[str, dict[str, TableMetrics]]  # By keyspace, then by name.
    # Known only of a process on this machine.
    resident_bytes: int | None = None
    cpu_seconds: float | None = None


def node_metrics(reply: admin.MetricsReply, pid: int | None = None) -> NodeMetrics:
    """`pid` is the node's process, if it is on this machine."""
    requests = {
        operation: RequestMetrics(
            sum(each.buckets),
            dict(sorted(each.errors.items())),
            each.seconds,
            dict(zip(reply.latency_bounds, accumulate(each.buckets), strict=False)),
        )
        for operation, each in sorted(reply.requests.items())
    }
    tables: dict[str, dict[str, TableMetrics]] = {}
    for table in reply.tables:
        figures = TableMetrics(table.sstables, table.disk_bytes, table.memtable_bytes)
        tables.setdefault(table.keyspace, {})[table.name] = figures
    resident_bytes = cpu_seconds = None
    if pid is not None:
        with suppress(psutil.Error):  # It has died since it answered.
            process = psutil.Process(pid)
            resident_bytes, cpu_seconds = process.memory_info().rss, sum(process.cpu_times()[:2])
    return NodeMetrics(
        requests,
        reply.replica_reads,
        reply.replica_writes,
        reply.replica_failures,
        reply.read_repairs_received,
        reply.hints_received,
        reply.hints_pending,
        reply.peers,
        reply.live_peers,
        reply.commit_log_bytes,
        tables,
        resident_bytes,
        cpu_seconds,
    )
