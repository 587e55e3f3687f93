"""Exports the nodes' metrics to Prometheus. It runs outside the nodes, so they never import the library."""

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
from ringlab.node.metrics import NodeFigures, TableMetrics, declared_metrics
from ringlab.util.user_errors import ClusterError

Figures = Mapping[str, NodeMetrics | None]  # By node. None for one that gave no answer.

_NODE_TIMEOUT = 2.0  # Well within the ten seconds that Prometheus gives a scrape.
_CLIENT_TIMEOUT = 10.0

_FAMILIES = {"counter": CounterMetricFamily, "gauge": GaugeMetricFamily}


def gather(cluster: RealCluster) -> Figures:
    """Asks all nodes for their metrics at once, so that several slow nodes cost only one timeout."""
    nodes = cluster.nodes
    with ThreadPoolExecutor(len(nodes)) as pool:
        answers = pool.map(lambda node: cluster.metrics(node, timeout=_NODE_TIMEOUT)[node], nodes)
        return dict(zip(nodes, answers, strict=True))


def exposition(figures: Figures) -> str:
    """Returns the metrics in Prometheus's text format."""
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
        # Each connection does its TLS handshake on its own thread, so a silent client holds up no other.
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
        yield from _families(NodeFigures, ["node"], {(node,): metrics for node, metrics in answered.items()})
        tables = {
            (node, keyspace, name): table
            for node, metrics in answered.items()
            for keyspace, named in metrics.tables.items()
            for name, table in named.items()
        }
        yield from _families(TableMetrics, ["node", "keyspace", "table"], tables)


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


def _families(
    holder: type[NodeFigures | TableMetrics], labels: list[str], sources: Mapping[Any, object]
) -> Iterator[Metric]:
    """Yields each metric that `holder` declares. `sources` has its instances, by the values of `labels`."""
    for field, metric in declared_metrics(holder).items():
        family = _FAMILIES[metric.kind](metric.name, metric.help, labels=labels)
        for values, source in sources.items():
            if (figure := getattr(source, field)) is not None:
                family.add_metric(values, figure)
        yield family
