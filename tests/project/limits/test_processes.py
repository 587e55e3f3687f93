"""The limits of a real node, over its real sockets."""

from contextlib import closing

import grpc
import pytest
from cassandra.concurrent import execute_concurrent_with_args

from ringlab import Cluster
from ringlab.native.wire import Opcode, nullable_bytes, short
from ringlab.rpc.grpc.server import MAX_REQUEST_BYTES, ClusterAccess
from tests.support.native import OVERLOADED, VALUES, Client, query, request
from tests.support.processes import keyspace, until

CONNECTIONS = 20
SETTINGS = {
    "native_transport_max_concurrent_connections": CONNECTIONS,
    "native_transport_max_buffered_data": "4MiB",
}


@pytest.fixture(scope="module")
def cluster():
    with Cluster(nodes=1, settings=SETTINGS) as cluster:
        session = cluster.connect()
        session.execute(keyspace("ks", 1))
        session.execute("CREATE TABLE ks.t (k int PRIMARY KEY, v blob)")
        yield cluster
        assert "Traceback" not in "\n".join(cluster.logs())


def test_thousands_of_concurrent_requests_meet_no_error(cluster):
    session = cluster.connect()
    insert = session.prepare("INSERT INTO ks.t (k) VALUES (?)")
    results = execute_concurrent_with_args(
        session, insert, [(k,) for k in range(1, 3_001)], concurrency=3_000
    )
    assert [result.success for result in results] == [True] * 3_000


def test_a_client_that_never_reads_is_dropped(cluster):
    with closing(Client(cluster)) as deaf, closing(Client(cluster)) as other:
        deaf.start()
        other.start()
        value = short(1) + nullable_bytes(bytes(3 << 20))
        other.ask(Opcode.QUERY, query("INSERT INTO ks.t (k, v) VALUES (0, ?)", VALUES, value))
        deaf.send(request(Opcode.QUERY, query(f"SELECT v{', v' * 9} FROM ks.t WHERE k = 0")) * 100)
        until(lambda: "does not keep up" in "\n".join(cluster.logs()))
        assert other.is_served()


@pytest.mark.parametrize(
    ("size", "compression", "code"),
    [
        (MAX_REQUEST_BYTES + 1, None, grpc.StatusCode.RESOURCE_EXHAUSTED),
        (1 << 20, grpc.Compression.Gzip, grpc.StatusCode.UNIMPLEMENTED),
    ],
)
def test_a_caller_cannot_make_the_grpc_port_take_much(cluster, size, compression, code):
    [node] = cluster.membership.endpoints
    with ClusterAccess("none").channel(f"{node.address}:{node.storage_port}") as channel:
        with pytest.raises(grpc.RpcError) as refusal:
            channel.unary_unary("/ringlab.Admin/Status")(bytes(size), compression=compression)
        assert refusal.value.code() == code


@pytest.mark.parametrize(
    "method",
    [
        "ringlab.Admin/Status",
        "ringlab.Admin/Repair",
        "ringlab.Internode/Subscribe",
        "grpc.health.v1.Health/Check",
        "grpc.health.v1.Health/Watch",
        "grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
    ],
)
def test_a_malformed_grpc_request_is_refused(cluster, method):
    [node] = cluster.membership.endpoints
    with ClusterAccess("none").channel(f"{node.address}:{node.storage_port}") as channel:
        with pytest.raises(grpc.RpcError) as refusal:
            list(channel.unary_stream(f"/{method}")(b"\xff"))
        assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_connections_past_the_limit_are_told_why(cluster):
    clients = [Client(cluster) for _ in range(CONNECTIONS + 1)]
    try:
        assert clients[-1].refusal(Opcode.OPTIONS)[0] == OVERLOADED
        clients[0].start()
        assert clients[0].is_served()
    finally:
        for client in clients:
            client.close()
