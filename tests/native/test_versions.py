"""Each version, with and without compression, and what only some versions have."""

from contextlib import closing
from random import Random

import cassandra
import pytest
from cassandra import ConsistencyLevel
from cassandra.concurrent import execute_concurrent_with_args
from cassandra.query import BatchStatement, BatchType, SimpleStatement
from cassandra.util import Date, Duration, Time

from ringlab import Cluster
from ringlab.model import errors
from ringlab.model.consistency import Consistency
from ringlab.native import responses
from ringlab.native.wire import (
    COMPRESSED,
    CUSTOM_PAYLOAD,
    Opcode,
    integer,
    nullable_bytes,
    short,
    short_bytes,
    string,
)
from tests.support.native import NOW, SKIP_METADATA, VALUES, Client, parameters, query, startup
from tests.support.processes import keyspace

ONE_TABLE, NO_METADATA, METADATA_CHANGED = 0x01, 0x04, 0x08
ROWS = 2
LATE = "Operation timed out - received only 1 responses."
WITH_SNAPPY = startup(CQL_VERSION="3.0.0", COMPRESSION="snappy")


@pytest.fixture(scope="module")
def cluster():
    with Cluster(nodes=1) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def admin(cluster):
    session = cluster.connect()
    session.execute(keyspace("ks", 1))
    session.set_keyspace("ks")
    session.execute("CREATE TABLE t (k int PRIMARY KEY, b blob, d duration, ds list<duration>)")
    session.execute("CREATE TABLE u (name text PRIMARY KEY)")
    session.execute("CREATE TABLE hits (k int PRIMARY KEY, n counter)")
    return session


@pytest.fixture(
    scope="module",
    params=[(3, False), (3, "snappy"), (4, "lz4"), (4, "snappy"), (5, False), (5, "lz4")],
    ids=str,
)
def session(cluster, admin, request):
    version, compression = request.param
    for table in ("t", "u", "hits"):
        admin.execute(f"TRUNCATE {table}")
    return cluster.connect("ks", protocol_version=version, compression=compression)


@pytest.fixture
def client(cluster, admin):
    with closing(Client(cluster, version=5)) as client:
        client.start()
        yield client


@pytest.mark.parametrize("blob", [Random(1).randbytes(400_000), bytes(400_000)], ids=["noise", "zeros"])
def test_a_large_value_round_trips(session, blob):
    session.execute(session.prepare("INSERT INTO t (k, b) VALUES (1, ?)"), [blob])
    assert session.execute("SELECT b FROM t WHERE k = 1").one().b == blob


def test_many_requests_at_once(session):
    rows = [(key, bytes([key]) * key * 20) for key in range(100, 200)]
    execute_concurrent_with_args(session, session.prepare("INSERT INTO t (k, b) VALUES (?, ?)"), rows)
    select = session.prepare("SELECT k, b FROM t WHERE k = ?")
    results = execute_concurrent_with_args(session, select, [(key,) for key, _ in rows])
    assert [result.one() for _, result in results] == rows


def test_durations(session):
    duration = Duration(1, 2, 3)
    session.execute(session.prepare("INSERT INTO t (k, d, ds) VALUES (2, ?, ?)"), [duration, [duration]])
    assert session.execute("SELECT d, ds FROM t WHERE k = 2").one() == (duration, [duration])


@pytest.mark.parametrize("kind", [BatchType.LOGGED, BatchType.UNLOGGED], ids=str)
def test_a_batch_of_prepared_and_plain_statements(session, kind):
    batch = BatchStatement(kind).add(session.prepare("INSERT INTO u (name) VALUES (?)"), [kind.name])
    session.execute(batch.add("INSERT INTO t (k, b) VALUES (3, %s)", [kind.name.encode()]))
    assert (kind.name,) in session.execute("SELECT name FROM u").all()
    assert session.execute("SELECT b FROM t WHERE k = 3").one().b == kind.name.encode()


def test_a_counter_batch(session):
    add = session.prepare("UPDATE hits SET n = n + ? WHERE k = 1")
    batch = BatchStatement(BatchType.COUNTER)
    session.execute(batch.add(add, [2]).add(add, [3]))
    assert session.execute("SELECT n FROM hits").all() == [(5,)]


def test_the_markers_of_a_prepared_batch_name_their_own_tables(session):
    both = "BEGIN BATCH INSERT INTO t (k) VALUES (?); INSERT INTO u (name) VALUES (?); APPLY BATCH"
    markers = session.prepare(both).column_metadata
    assert [(marker.table_name, marker.name) for marker in markers] == [("t", "k"), ("u", "name")]


def test_a_conditional_write_has_the_columns_of_its_outcome(session):
    update = session.prepare("UPDATE t SET b = 0x01 WHERE k = 4 IF b = ?")
    update.serial_consistency_level = ConsistencyLevel.LOCAL_SERIAL
    assert [session.execute(update, [None]).one() for _ in range(2)] == [(True,), (False, b"\1")]


def test_the_types_that_version_3_knows_only_as_custom_types(admin, session):
    admin.execute("CREATE TABLE IF NOT EXISTS young (k tinyint PRIMARY KEY, s set<smallint>, d date, t time)")
    row = 1, {2}, Date(3), Time(4)
    session.execute(session.prepare("INSERT INTO young (k, s, d, t) VALUES (?, ?, ?, ?)"), row)
    assert session.execute("SELECT k, s, d, t FROM young").one() == row


def test_version_3_has_no_warnings_no_unset_values_and_no_payloads(cluster, admin):
    admin.execute("INSERT INTO t (k, b) VALUES (5, 0x05)")
    assert admin.execute("SELECT count(*) FROM t").response_future.warnings
    with closing(Client(cluster, version=3)) as client:
        client.start()
        _, reply = client.ask(Opcode.QUERY, query("SELECT count(*) FROM ks.t"))
        assert reply.integer() == ROWS  # Warnings would come first.
        client.ask(Opcode.QUERY, query("UPDATE ks.t SET b = ? WHERE k = 5", VALUES, short(1) + integer(-2)))
        assert admin.execute("SELECT b FROM t WHERE k = 5").one() == (None,)
        assert "version < 4" in client.refusal(Opcode.QUERY, short(0) + query("USE ks"), CUSTOM_PAYLOAD)[1]


@pytest.mark.parametrize(
    ("failure", "older"),
    [
        (
            errors.ReadFailure("", Consistency.ALL, 1, 3, 2, True),
            errors.ReadTimeout(LATE, Consistency.ALL, 1, 3, True),
        ),
        (
            errors.WriteFailure("", Consistency.ALL, 1, 3, 2, "BATCH"),
            errors.WriteTimeout(LATE, Consistency.ALL, 1, 3, "BATCH"),
        ),
        (
            errors.FunctionFailure("by zero", "system", "_divide", []),
            errors.InvalidRequest("ERROR FUNCTION_FAILURE: by zero"),
        ),
    ],
)
def test_version_3_gets_older_errors_for_failures(failure, older):
    assert responses.error(failure, 3) == responses.error(older, 4) != responses.error(failure, 4)


def test_snappy_is_refused_in_version_5_and_its_bodies_are_checked(cluster):
    with closing(Client(cluster, version=5)) as client:
        assert "not supported in protocol V5" in client.refusal(Opcode.STARTUP, WITH_SNAPPY)[1]
    with closing(Client(cluster, version=4)) as client:
        assert client.ask(Opcode.STARTUP, WITH_SNAPPY)[0] == Opcode.READY
        assert "Snappy" in client.refusal(Opcode.QUERY, b"\x05\xff", COMPRESSED)[1]
        assert "too big" in client.refusal(Opcode.QUERY, b"\xff\xff\xff\xff\x07", COMPRESSED)[1]


def test_a_request_may_name_its_own_keyspace(cluster, admin):
    session = cluster.connect()
    session.execute(SimpleStatement("INSERT INTO u (name) VALUES ('query')", keyspace="ks"))
    batch = BatchStatement().add("INSERT INTO u (name) VALUES ('batch')")
    batch.keyspace = "ks"
    session.execute(batch)
    assert {("query",), ("batch",)} <= set(session.execute(session.prepare("SELECT * FROM u", keyspace="ks")))
    with pytest.raises(cassandra.InvalidRequest, match="No keyspace has been specified"):
        session.execute("SELECT * FROM u")


def test_a_request_may_say_what_time_it_is(client):
    def rows_at(now, cql):
        opcode, reply = client.ask(Opcode.QUERY, query(cql, NOW | SKIP_METADATA, integer(now), version=5))
        assert opcode == Opcode.RESULT
        return reply

    start = 2_000_000_000
    rows_at(start, "INSERT INTO ks.u (name) VALUES ('brief') USING TTL 10")
    for age, count in ((9, 1), (10, 0)):
        reply = rows_at(start + age, "SELECT name FROM ks.u WHERE name = 'brief'")
        assert [reply.integer() for _ in range(4)][-1] == count


def test_metadata_is_sent_again_to_a_client_whose_id_is_stale(admin, client):
    def prepare():
        _, reply = client.ask(
            Opcode.PREPARE, nullable_bytes(b"SELECT * FROM grows") + integer(1) + string("ks")
        )
        reply.integer()
        return reply.short_bytes(), reply.short_bytes()

    def execute(*ids):
        body = b"".join(map(short_bytes, ids)) + parameters(SKIP_METADATA, version=5)
        _, reply = client.ask(Opcode.EXECUTE, body)
        _kind, flags, columns = reply.integer(), reply.integer(), reply.integer()
        return flags, columns, reply.short_bytes() if flags & METADATA_CHANGED else None

    admin.execute("CREATE TABLE grows (k int PRIMARY KEY)")
    statement, old = prepare()
    assert execute(statement, old) == (ONE_TABLE | NO_METADATA, 1, None)
    admin.execute("ALTER TABLE grows ADD v int")
    same, new = prepare()
    assert same == statement
    assert execute(statement, old) == (ONE_TABLE | METADATA_CHANGED, 2, new)
    assert execute(statement, new) == (ONE_TABLE | NO_METADATA, 2, None)


def test_a_type_has_its_events(admin, client):
    assert client.ask(Opcode.REGISTER, short(1) + string("SCHEMA_CHANGE"))[0] == Opcode.READY
    for change, cql in (
        ("CREATED", "CREATE TYPE point (x int)"),
        ("UPDATED", "ALTER TYPE point ADD y int"),
        ("DROPPED", "DROP TYPE point"),
    ):
        admin.execute(cql)
        stream, opcode, event = client.receive()
        assert (stream, opcode) == (-1, Opcode.EVENT)
        assert [event.string() for _ in range(5)] == ["SCHEMA_CHANGE", change, "TYPE", "ks", "point"]
