"""What `cluster.metrics()` returns for each node. `node.metrics` declares the metrics themselves."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import psutil

from ringlab.node.metrics import NodeFigures, TableMetrics
from ringlab.rpc import admin_pb2 as admin


@dataclass(frozen=True)
class RequestMetrics:
    """The client requests of one kind that a node has coordinated."""

    count: int  # Failed requests are counted too.
    errors: dict[str, int]  # By kind.
    seconds: float  # The sum of their latencies.
    within: dict[float, int]  # How many took at most so many seconds.


@dataclass(kw_only=True)
class NodeMetrics(NodeFigures):
    """One node's metrics at one moment. Counts run from the node's start."""

    requests: dict[str, RequestMetrics]  # By operation: read, write or other.
    tables: dict[str, dict[str, TableMetrics]]  # By keyspace, then by name.


def node_metrics(reply: admin.MetricsReply, pid: int | None = None) -> NodeMetrics:
    """Reads a node's reply. `pid` is the node's process, if that is on this machine."""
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
        tables.setdefault(table.keyspace, {})[table.name] = TableMetrics(**_numbers(table.figures))
    metrics = NodeMetrics(requests=requests, tables=tables, **_numbers(reply.figures))
    if pid is not None:
        with suppress(psutil.Error):  # The process may have died since it answered.
            process = psutil.Process(pid)
            metrics.resident_bytes, metrics.cpu_seconds = (
                process.memory_info().rss,
                sum(process.cpu_times()[:2]),
            )
    return metrics


def _numbers(figures: Mapping[str, float]) -> dict[str, Any]:
    """Turns whole numbers back into ints, because every figure travels as a double."""
    return {name: int(figure) if figure.is_integer() else figure for name, figure in figures.items()}
