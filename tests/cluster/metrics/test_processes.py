"""Metrics, health checks and reflection of real nodes."""

import asyncio
import signal
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import grpc
import pytest
from cassandra import ConsistencyLevel, InvalidRequest
from cassandra.query import BatchStatement, BatchType, SimpleStatement
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from ringlab import Cluster
from ringlab.rpc.grpc.health import serve_health_and_reflection
from ringlab.rpc.grpc.server import OPTIONS
from tests.support.metrics import SCHEMA, Scrape, insert, select
from tests.support.processes import Shell

SERVING, NOT_SERVING = HealthCheckResponse.SERVING, HealthCheckResponse.NOT_SERVING


@pytest.fixture(scope="module")
def ringlab(tmp_path_factory):
    with closing(Shell(tmp_path_factory.mktemp("metrics"))) as shell:
        yield shell


@pytest.fixture(scope="module")
def cluster(ringlab):
    """After three writes, two reads and a refused batch, all through n1."""
    with Cluster(nodes=3, port=0, directory=ringlab.state) as cluster:
        session = cluster.connect(node="n1")
        for statement in SCHEMA:
            session.execute(statement)
        for statement in (insert(1), insert(2), select(1), select(2)):
            session.execute(SimpleStatement(statement, consistency_level=ConsistencyLevel.ALL))
        session.execute(BatchStatement(BatchType.UNLOGGED, None, ConsistencyLevel.ALL).add(insert(3)))
        with pytest.raises(InvalidRequest):
            session.execute(BatchStatement().add(select(1)))
        cluster.disconnect()
        yield cluster


@pytest.fixture
def channel(cluster):
    node = cluster.endpoints["n1"]
    with grpc.insecure_channel(f"{node.address}:{node.storage_port}", OPTIONS) as channel:
        yield channel


def test_the_command_prints_the_work_of_a_driver(ringlab, cluster):
    figures = Scrape(ringlab("metrics"))
    assert figures("ringlab_client_requests_total", operation="write") == {"n1": 4, "n2": 0, "n3": 0}
    assert figures("ringlab_client_requests_total", operation="read") == {"n1": 2, "n2": 0, "n3": 0}
    assert figures("ringlab_client_request_errors_total", operation="write", kind="invalid")["n1"] == 1
    assert figures("ringlab_replica_writes_total") == {"n1": 3, "n2": 3, "n3": 3}
    assert figures("process_resident_memory_bytes")["n2"] > 10 << 20
    assert figures("process_cpu_seconds_total")["n2"] > 0
    assert ringlab.json("metrics")["n1"]["requests"]["read"]["count"] == 2


def test_the_command_serves_until_interrupted_and_shows_a_paused_node(ringlab, cluster):
    def up():
        with closing(HTTPConnection(url.netloc)) as connection:
            connection.request("GET", url.path)
            return Scrape(connection.getresponse().read().decode())("ringlab_up")

    server = ringlab.spawn("metrics", "--serve", "--port", "0")
    try:
        url = urlsplit(server.stdout.readline().strip())
        assert url.hostname == "127.0.0.1"
        cluster.pause("n2")
        assert up() == {"n1": 1, "n2": 0, "n3": 1}
        cluster.resume("n2")
        assert up() == {"n1": 1, "n2": 1, "n3": 1}
    finally:
        server.send_signal(signal.SIGINT)
        _, complaints = server.communicate()
    assert (server.returncode, complaints) == (0, "")


def test_a_node_that_hangs_has_no_figures(cluster, monkeypatch):
    cluster.pause("n3")
    try:
        with monkeypatch.context() as patch:
            patch.setattr(cluster.backend, "is_paused", lambda node: False)
            assert cluster.metrics("n3", timeout="100ms") == {"n3": None}
    finally:
        cluster.resume("n3")


def test_options_that_make_no_sense_are_refused(ringlab, cluster):
    assert "add --serve" in ringlab.refusal(2, "metrics", "--port", "0")
    assert "leave out --json" in ringlab.refusal(2, "metrics", "--serve", "--json")
    assert "nowhere" in ringlab.refusal(1, "metrics", "--serve", "--port", "0", "--tls", "nowhere")


def test_a_node_does_not_import_prometheus():
    program = "import sys, ringlab.cluster.processes.node_main; print('prometheus_client' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def test_a_probe_needs_no_secret(channel):
    check = HealthStub(channel).Check
    for service in ("", "ringlab.Admin", "ringlab.Internode"):
        assert check(HealthCheckRequest(service=service)).status == SERVING
    with pytest.raises(grpc.RpcError) as refusal:
        check(HealthCheckRequest(service="ringlab.Nothing"))
    assert refusal.value.code() == grpc.StatusCode.NOT_FOUND


def test_reflection_describes_every_service_and_opens_none(channel):
    database = ProtoReflectionDescriptorDatabase(channel)
    pool = DescriptorPool(database)
    calls = {name: list(pool.FindServiceByName(name).methods_by_name) for name in database.get_services()}
    assert "Metrics" in calls["ringlab.Admin"]
    assert calls["ringlab.Internode"] == ["Subscribe"]
    assert "Check" in calls["grpc.health.v1.Health"]
    with pytest.raises(grpc.RpcError) as refusal:
        channel.unary_unary("/ringlab.Admin/Metrics")(b"")
    assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED


def test_health_starts_as_not_serving_and_tells_its_watchers():
    async def watch():
        server = grpc.aio.server()
        port = server.add_insecure_port("127.0.0.1:0")
        health = await serve_health_and_reflection(server, ["ringlab.Admin"])
        await server.start()
        async with grpc.aio.insecure_channel(f"127.0.0.1:{port}", OPTIONS) as channel:
            watches = [
                HealthStub(channel).Watch(HealthCheckRequest(service=s)) for s in ("", "ringlab.Admin")
            ]
            seen = [[(await each.read()).status for each in watches]]
            for serving in (True, False):
                await health.set(serving)
                seen.append([(await each.read()).status for each in watches])
        await server.stop(None)
        return seen

    assert asyncio.run(watch()) == [[NOT_SERVING] * 2, [SERVING] * 2, [NOT_SERVING] * 2]
