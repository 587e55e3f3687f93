"""Nodes' figures as Prometheus metrics. This runs outside the nodes, which never import its library."""

import ssl
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http import HTTPStatus
from socketserver import ThreadingTCPServer
from threading import Thread
from typing import Any

from prometheus_client import CollectorRegistry, MetricsHandler, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from ringlab.cluster.commands.metrics import NodeMetrics
from ringlab.cluster.real.base import RealCluster
from ringlab.host.tls import Tls
from ringlab.util.user_errors import ClusterError

Figures = Mapping[str, NodeMetrics | None]  # By node. None for one that gave no answer.

_NODE_TIMEOUT = 2.0  # Well within the ten seconds that Prometheus gives a scrape.
_CLIENT_TIMEOUT = 10.0

# A field, and its metric's name and help. By Prometheus's rule, a name that ends in _total is a counter's.
_OF_A_NODE = {
    "replica_reads": ("ringlab_replica_reads_total", "Reads of data or of a digest served as a replica."),
    "replica_writes": ("ringlab_replica_writes_total", "Mutations given to storage, hints aside."),
    "replica_failures": ("ringlab_replica_failures_total", "Reads and writes that storage refused."),
    "read_repairs_received": ("ringlab_read_repairs_received_total", "Read repairs sent to this replica."),
    "hints_received": ("ringlab_hints_received_total", "Hints that other nodes sent to this one."),
    "hints_pending": ("ringlab_hints_pending", "Hints kept here for other nodes."),
    "peers": ("ringlab_peers", "Other nodes that this one knows."),
    "live_peers": ("ringlab_live_peers", "Other nodes that this one holds to be up."),
    "commit_log_bytes": ("ringlab_commit_log_bytes", "Size of the commit log's segments."),
    "resident_bytes": ("process_resident_memory_bytes", "Resident memory of the node's process."),
    "cpu_seconds": ("process_cpu_seconds_total", "User and system time of the node's process."),
}
_OF_A_TABLE = {
    "sstables": ("ringlab_table_sstables", "Live SSTables."),
    "disk_bytes": ("ringlab_table_disk_bytes", "Size of the live SSTables."),
    "memtable_bytes": ("ringlab_table_memtable_bytes", "Estimated size of the memtables."),
}


def gather(cluster: RealCluster) -> Figures:
    """Asks all nodes at once, so that slow ones cost one timeout between them."""
    nodes = cluster.nodes
    with ThreadPoolExecutor(len(nodes)) as pool:
        answers = pool.map(lambda node: cluster.metrics(node, timeout=_NODE_TIMEOUT)[node], nodes)
        return dict(zip(nodes, answers, strict=True))


def exposition(figures: Figures) -> str:
    """Prometheus's text format."""
    return generate_latest(_Nodes(lambda: figures)).decode()


def serve(collect: Callable[[], Figures], address: str, port: int, tls: Tls | None) -> ThreadingTCPServer:
    """Serves in the background, and calls `collect` on a new thread for each scrape.

    A scrape for which `collect` raises ClusterError is answered 503.
    """
    registry = CollectorRegistry()
    registry.register(_Nodes(collect))
    context = tls.server_context() if tls else None
    try:
        server = _Server((address, port), _Scrape.factory(registry))
    except OSError as error:
        raise ClusterError(f"cannot serve metrics on {address}:{port}: {error.strerror}") from None
    if context:
        # Each connection's own thread shakes hands, or one silent client would hold up the rest.
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    Thread(target=server.serve_forever, daemon=True).start()
    return server


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64


class _Scrape(MetricsHandler):
    timeout = _CLIENT_TIMEOUT

    def handle(self) -> None:
        with suppress(ConnectionError, ssl.SSLError):  # The client left, or does not speak our TLS.
            super().handle()

    def do_GET(self) -> None:
        try:
            super().do_GET()
        except ClusterError as error:
            self.send_error(HTTPStatus.SERVICE_UNAVAILABLE, explain=str(error))


class _Nodes(Collector):
    def __init__(self, collect: Callable[[], Figures]) -> None:
        self._collect = collect

    def collect(self) -> Iterator[Metric]:
        figures = self._collect()
        up = GaugeMetricFamily("ringlab_up", "Whether the node answered.", labels=["node"])
        for node, metrics in figures.items():
            up.add_metric([node], metrics is not None)
        yield up
        answered = {node: metrics for node, metrics in figures.items() if metrics}
        yield from _client_requests(answered)
        yield from _fields(_OF_A_NODE, ["node"], {(node,): metrics for node, metrics in answered.items()})
        tables = {
            (node, keyspace, name): table
            for node, metrics in answered.items()
            for keyspace, named in metrics.tables.items()
            for name, table in named.items()
        }
        yield from _fields(_OF_A_TABLE, ["node", "keyspace", "table"], tables)


def _client_requests(nodes: Mapping[str, NodeMetrics]) -> tuple[Metric, ...]:
    labels = ["node", "operation"]
    count = CounterMetricFamily(
        "ringlab_client_requests_total", "Requests coordinated, failed ones included.", labels=labels
    )
    errors = CounterMetricFamily(
        "ringlab_client_request_errors_total", "Requests that ended in an error.", labels=[*labels, "kind"]
    )
    latency = HistogramMetricFamily(
        "ringlab_client_request_duration_seconds",
        "Time that a request spent in its coordinator.",
        labels=labels,
    )
    for node, metrics in nodes.items():
        for operation, requests in metrics.requests.items():
            count.add_metric([node, operation], requests.count)
            for kind, failed in requests.errors.items():
                errors.add_metric([node, operation, kind], failed)
            buckets = [(str(bound), within) for bound, within in requests.within.items()]
            latency.add_metric([node, operation], [*buckets, ("+Inf", requests.count)], requests.seconds)
    return count, errors, latency


def _fields(
    metrics: Mapping[str, tuple[str, str]], labels: list[str], sources: Mapping[Any, object]
) -> Iterator[Metric]:
    """`sources` have the fields, and are keyed by the values of their labels."""
    for field, (name, meaning) in metrics.items():
        family = (CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily)(
            name, meaning, labels=labels
        )
        for values, source in sources.items():
            if (figure := getattr(source, field)) is not None:
                family.add_metric(values, figure)
        yield family
