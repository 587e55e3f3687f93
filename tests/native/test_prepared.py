"""When a prepared statement is evicted, and what a client is told about it."""

from contextlib import closing

import pytest

from ringlab import Cluster
from ringlab.native.wire import HEADER, WARNING, Opcode, Reader, nullable_bytes, short_bytes
from tests.support.native import UNPREPARED, Client, parameters, query, request
from tests.support.processes import keyspace


@pytest.fixture(scope="module")
def cluster():
    with Cluster(nodes=1) as cluster:
        cluster.connect().execute(keyspace("ks", 1))
        yield cluster


@pytest.fixture
def client(cluster):
    with closing(Client(cluster)) as client:
        client.start()
        run(client, "USE ks", "DROP TABLE IF EXISTS t", "CREATE TABLE t (k int PRIMARY KEY, v int)")
        yield client


def run(client, *statements):
    for cql in statements:
        assert client.ask(Opcode.QUERY, query(cql))[0] == Opcode.RESULT


def execution(client, cql):
    """The body of an EXECUTE of this statement."""
    _, reply = client.ask(Opcode.PREPARE, nullable_bytes(cql.encode()))
    reply.integer()
    return short_bytes(reply.short_bytes()) + parameters()


def warnings(client, opcode, body):
    client.send(request(opcode, body))
    _, flags, _, _, length = HEADER.unpack(client.replies.read(HEADER.size))
    reply = Reader(client.replies.read(length))
    return [reply.string() for _ in range(reply.short() if flags & WARNING else 0)]


@pytest.mark.parametrize(
    ("change", "evicts"),
    [
        ("ALTER TABLE t WITH comment = 'new'", False),
        ("ALTER TABLE t WITH read_repair = 'NONE' AND speculative_retry = 'ALWAYS'", False),
        ("ALTER TABLE t WITH default_time_to_live = 5", True),
        ("ALTER TABLE t WITH gc_grace_seconds = 5", True),
        ("ALTER TABLE t ADD w int", True),
        ("CREATE INDEX ON t (v)", True),
        ("DROP TABLE t", True),
    ],
)
def test_only_some_changes_evict(client, change, evicts):
    body = execution(client, "SELECT k FROM t")
    run(client, change)
    if evicts:
        assert client.refusal(Opcode.EXECUTE, body)[0] == UNPREPARED
    else:
        assert client.ask(Opcode.EXECUTE, body)[0] == Opcode.RESULT


def test_a_connection_is_warned_once_of_preparing_without_a_keyspace(client):
    assert not warnings(client, Opcode.PREPARE, nullable_bytes(b"SELECT * FROM ks.t"))
    (warning,) = warnings(client, Opcode.PREPARE, nullable_bytes(b"SELECT * FROM t"))
    assert warning.startswith("`USE <keyspace>`") and "Keyspace used: ks, statement keyspace: ks" in warning
    assert not warnings(client, Opcode.PREPARE, nullable_bytes(b"SELECT k FROM t"))


def test_so_is_one_that_executes_it_in_another_keyspace(cluster, client):
    body = execution(client, "SELECT * FROM t")
    with closing(Client(cluster)) as other:
        other.start()
        (warning,) = warnings(other, Opcode.EXECUTE, body)
        assert "Keyspace used: null, statement keyspace: ks" in warning
        assert not warnings(other, Opcode.EXECUTE, body)
