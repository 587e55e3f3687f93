"""Too many connections, requests or bytes: the node's memory is bounded, and other clients carry on."""

import pytest

from ringlab.model.errors import WriteTimeout
from ringlab.native import admission
from ringlab.native.compression import LZ4
from ringlab.native.wire import COMPRESSED, Opcode, nullable_bytes, short, string_list
from ringlab.node import page_budget, statements
from tests.support.native import (
    INVALID,
    OVERLOADED,
    PAGE_SIZE,
    UNPREPARED,
    VALUES,
    integer,
    parameters,
    query,
    request,
)
from tests.support.native_server import Stage, outcomes

KIB, MIB = 1 << 10, 1 << 20
ALL = 5
SHARE = 128  # The requests that one connection runs at once.
TEN_REQUESTS = {"native_transport_max_request_data_in_flight": "40KiB"}


def insert(size=1, consistency=1, version=4):
    values = short(1) + nullable_bytes(bytes(size))
    return query("INSERT INTO ks.t (k, c, v) VALUES (0, 0, ?)", VALUES, values, consistency, version)


def delete(consistency=ALL):
    return query("DELETE FROM ks.t WHERE k = 9", consistency=consistency)


def started(events):
    return sum(event.kind == "coordinated" for event in events)


def fill(stage, rows, size):
    for c in range(rows):
        stage.cluster.execute("INSERT INTO t (k, c, v) VALUES (0, ?, ?)", [c, bytes(size)])


@pytest.mark.parametrize("version", [4, 5])
def test_one_connection_too_many_is_told_why(version):
    with Stage(native_transport_max_concurrent_connections=2) as stage:
        first, second, third = stage.client(), stage.client(), stage.connect(version)
        code, words = third.refusal(Opcode.OPTIONS)
        assert (code, third.closed) == (OVERLOADED, True)
        assert "connection limit of 2" in words
        assert first.is_served()
        second.close()
        stage.settle()
        assert stage.client().is_served()


def test_silent_connections_past_the_limit_do_not_pile_up():
    with Stage(native_transport_max_concurrent_connections=1) as stage:
        _, *others = (stage.connect() for _ in range(300))
        assert sum(not other.closed for other in others) == 128
        stage.settle(11)
        assert all(other.closed for other in others)


@pytest.mark.parametrize("connections", [1, 5])
def test_a_request_that_has_queued_for_twelve_seconds_is_overloaded(connections):
    with Stage(nodes=2, native_transport_max_threads=4, write_request_timeout="7s") as stage:
        clients = [stage.client() for _ in range(connections)]
        stage.cluster.link("n1", "n2", kind="mutation", loss=1)
        for client in clients:  # Each runs one at a time, and these are too heavy for the spare places.
            client.send(Opcode.QUERY, insert(20 * KIB, ALL), streams=range(4))
        stage.settle(10)
        clients[0].send(Opcode.QUERY, insert(), streams=[9])
        stage.settle(20)

        first, *others = (outcomes(client.replies()) for client in clients)
        assert first[-1] == Opcode.RESULT
        codes = [code for each in (first[:-1], *others) for code in each]
        ran = 2 * min(connections, 4)  # They start at 0 s and at 7 s. The next would at 14 s.
        assert sorted(codes) == [OVERLOADED] * (4 * connections - ran) + [WriteTimeout.code] * ran


def test_a_connection_runs_so_many_requests_and_the_rest_wait():
    with Stage(nodes=2) as stage, stage.cluster.events() as events:
        client = stage.client()
        stage.cluster.pause("n2")
        client.send(Opcode.QUERY, delete(), streams=range(SHARE + 100))
        assert client.replies() == []
        assert started(events) == SHARE
        stage.cluster.resume("n2")
        assert outcomes(client.replies(1)) == [Opcode.RESULT] * (SHARE + 100)


def test_a_node_runs_so_many_requests_and_a_quiet_client_is_served():
    with Stage(nodes=2, native_transport_max_threads=20) as stage, stage.cluster.events() as events:
        clients = [stage.client() for _ in range(6)]
        stage.cluster.pause("n2")
        for client in clients:
            client.send(Opcode.QUERY, delete(), streams=range(50))
        stage.settle()
        assert started(events) == 20 + 2  # The last two connections get one each.
        assert stage.client().is_served()
        stage.cluster.resume("n2")
        assert [outcomes(client.replies(1)) for client in clients] == [[Opcode.RESULT] * 50] * 6


def test_past_the_budget_requests_wait_and_a_quiet_client_is_served():
    with Stage(nodes=2, **TEN_REQUESTS) as stage, stage.cluster.events() as events:
        busy, bulky, quiet = stage.client(), stage.client(), stage.client()
        stage.cluster.pause("n2")
        busy.send(Opcode.QUERY, delete(), streams=range(100))
        bulky.send(Opcode.QUERY, insert(MIB))
        assert busy.replies() == bulky.replies() == []
        assert started(events) == 10
        assert quiet.is_served()
        stage.cluster.resume("n2")
        assert outcomes(busy.replies(1) + bulky.replies()) == [Opcode.RESULT] * 101


@pytest.mark.parametrize(
    ("settings", "options"),
    [({"native_transport_throw_on_overload": True}, {}), ({}, {"THROW_ON_OVERLOAD": "1"})],
)
def test_or_they_are_answered_overloaded(settings, options):
    with Stage(nodes=2, **TEN_REQUESTS, **settings) as stage:
        client = stage.client(**options)
        stage.cluster.pause("n2")
        client.send(Opcode.QUERY, delete(), streams=range(100))
        assert outcomes(client.replies()) == [OVERLOADED] * 90
        stage.cluster.resume("n2")
        assert outcomes(client.replies(1)) == [Opcode.RESULT] * 10


def test_requests_that_outlive_their_connections_still_count(monkeypatch):
    monkeypatch.setattr(admission, "SPARE_REQUESTS", 5)
    with Stage(nodes=2, native_transport_max_threads=10) as stage:
        stage.cluster.pause("n2")
        for _ in range(15):
            client = stage.client()
            client.send(Opcode.QUERY, delete())
            assert client.replies() == []
            client.close()
        assert stage.connect().refusal(Opcode.OPTIONS)[0] == OVERLOADED
        stage.settle(2)
        assert stage.client().is_served()


def test_a_compressed_request_weighs_what_it_unpacks_to():
    with Stage(nodes=2, native_transport_max_request_data_in_flight="2MiB") as stage:
        client = stage.client(COMPRESSION="lz4", THROW_ON_OVERLOAD="1")
        stage.cluster.pause("n2")
        client.send(Opcode.QUERY, LZ4.compress(insert(MIB, ALL)), COMPRESSED, streams=range(10))
        assert outcomes(client.replies()) == [OVERLOADED] * 8


@pytest.mark.parametrize("version", [4, 5])
def test_stalled_frames_give_way_to_one_that_moves(version):
    with Stage(native_transport_max_buffered_data="2MiB") as stage:
        modest = stage.client()
        modest.send_bytes(request(Opcode.OPTIONS)[:5])
        stalled = [stage.client(version) for _ in range(10)]
        data = stalled[0].wrapped([request(Opcode.QUERY, insert(MIB, version=version), version=version)])
        for client in stalled:
            client.send_bytes(data[: 600 * KIB])
            stage.settle()
        assert stage.client().ask(Opcode.QUERY, insert(MIB))[0] == Opcode.RESULT
        for client in stalled:
            client.send_bytes(data[600 * KIB :])
            stage.settle()
        assert [outcomes(client.replies()) for client in stalled] == [[OVERLOADED]] * 9 + [[Opcode.RESULT]]
        assert all(client.is_served() for client in stalled)
        assert not modest.closed


@pytest.mark.parametrize("consistency", [1, ALL])
def test_reads_wait_for_a_client_that_does_not_read(consistency):
    with Stage(nodes=2) as stage:
        fill(stage, 1, 100 * KIB)
        client = stage.client()
        client.deaf = True
        client.send(
            Opcode.QUERY, query("SELECT * FROM ks.t WHERE k = 0", consistency=consistency), streams=range(400)
        )
        stage.settle(1)
        assert 1 <= len(client.unread) // (100 * KIB) <= SHARE
        assert stage.client().is_served()
        assert outcomes(client.replies(1)) == [Opcode.RESULT] * 400


def test_clients_that_do_not_read_keep_no_places():
    with Stage(native_transport_max_threads=20) as stage:
        fill(stage, 1, 100 * KIB)
        for client in [stage.client() for _ in range(20)]:
            client.deaf = True
            client.send(Opcode.QUERY, query("SELECT * FROM ks.t WHERE k = 0"), streams=range(50))
        stage.settle()
        assert stage.client().ask(Opcode.QUERY, insert(MIB))[0] == Opcode.RESULT


def test_clients_that_never_read_are_dropped_when_their_responses_fill_the_buffers():
    with Stage(native_transport_max_buffered_data="2MiB") as stage:
        fill(stage, 1, 400 * KIB)
        clients = [stage.client() for _ in range(10)]
        for client in clients:
            client.deaf = True
            client.send(Opcode.QUERY, query("SELECT * FROM ks.t WHERE k = 0"), streams=range(50))
            stage.settle()
        assert [client.closed for client in clients] == [True] * 7 + [False] * 3
        assert outcomes(clients[-1].replies(1)) == [Opcode.RESULT] * 50


def test_so_is_one_that_never_reads_its_events():
    with Stage(native_transport_max_buffered_data="1MiB") as stage:
        deaf, attentive = stage.client(), stage.client()
        for client in (deaf, attentive):
            client.ask(Opcode.REGISTER, string_list(["SCHEMA_CHANGE"]))
        deaf.deaf = True
        for _ in range(1_100):
            stage.server._push("SCHEMA_CHANGE", bytes(KIB))
        assert (len(attentive.replies()), deaf.closed) == (1_100, True)


@pytest.mark.parametrize(
    "cql",
    [
        "SELECT * FROM ks.t",
        "SELECT * FROM ks.t WHERE k = 0",
        "SELECT max(v) FROM ks.t GROUP BY k, c",
        f"SELECT v{', v' * 5} FROM ks.t WHERE k = 0 LIMIT 5",
    ],
)
def test_a_result_that_is_too_big_must_be_paged(monkeypatch, cql):
    monkeypatch.setattr(page_budget, "MAX_PAGE_BYTES", MIB)
    with Stage() as stage:
        fill(stage, 20, 100 * KIB)
        client = stage.client()
        words = "The result takes more than 1048576 bytes; ask for smaller pages"
        assert client.refusal(Opcode.QUERY, query(cql)) == (INVALID, words)
        assert client.ask(Opcode.QUERY, query(cql, PAGE_SIZE, integer(1)))[0] == Opcode.RESULT


def test_pages_share_their_memory(monkeypatch):
    monkeypatch.setattr(page_budget, "MAX_PAGE_BYTES", MIB)
    with Stage(nodes=2) as stage:
        fill(stage, 3, 100 * KIB)
        client = stage.client()
        scan = query("SELECT * FROM ks.t WHERE k IN (0, 1)", consistency=ALL)
        client.send(Opcode.QUERY, scan, streams=range(10))
        assert sorted(outcomes(client.replies(1))) == [Opcode.RESULT] * 3 + [OVERLOADED] * 7
        assert client.ask(Opcode.QUERY, scan)[0] == Opcode.RESULT


def test_prepared_statements_are_kept_by_the_size_of_their_plans(monkeypatch):
    monkeypatch.setattr(statements, "PREPARED_BUDGET", MIB)
    with Stage() as stage:
        client = stage.client()

        def prepare(cql):
            _, reply = client.ask(Opcode.PREPARE, nullable_bytes(cql.encode()))
            reply.integer()
            id = reply.short_bytes()
            return short(len(id)) + id + parameters()

        def results(executions):
            for execution in executions:
                client.send(Opcode.EXECUTE, execution)
            return sorted(outcomes(client.replies()))

        short_ones = [prepare(f"SELECT v FROM ks.t WHERE k = {k}") for k in range(100)]
        assert results(short_ones) == [Opcode.RESULT] * 100
        long_ones = [prepare(f"SELECT v FROM ks.t WHERE k IN ({k}{',1' * 900})") for k in range(5)]
        assert results(long_ones) == [Opcode.RESULT] * 2 + [UNPREPARED] * 3
