"""A client that breaks the protocol gets a clear error, and harms no one else."""

from contextlib import closing
from random import Random

import pytest

from ringlab import Cluster
from ringlab.native.compression import LZ4, compress
from ringlab.native.wire import (
    COMPRESSED,
    CUSTOM_PAYLOAD,
    TRACED,
    Opcode,
    integer,
    nullable_bytes,
    short,
    short_bytes,
    string,
)
from tests.support.native import (
    INVALID,
    LOCAL,
    NAMES,
    PAGE_SIZE,
    PAGING_STATE,
    PROTOCOL_ERROR,
    SERVER_ERROR,
    TIMESTAMP,
    UNPREPARED,
    VALUES,
    Client,
    mangled,
    parameters,
    query,
    request,
    startup,
)

PAGED = [
    "SELECT * FROM ks.t",
    "SELECT * FROM ks.t WHERE k IN (0, 1, 2)",
    "SELECT k, count(*) FROM ks.t GROUP BY k",
    "SELECT DISTINCT k FROM ks.t",
    "SELECT * FROM system_schema.columns",
    "DESCRIBE TABLES",
]


def resumed(cql, state):
    return query(cql, PAGE_SIZE | PAGING_STATE, integer(2) + nullable_bytes(state))


@pytest.fixture(scope="module")
def cluster():
    with Cluster(nodes=1, settings={"native_transport_max_frame_size": "1MiB"}) as cluster:
        with closing(Client(cluster)) as client:
            client.start()
            for cql in (
                "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
                "CREATE TABLE ks.t (k int, c int, v text, PRIMARY KEY (k, c))",
                *(f"INSERT INTO ks.t (k, c) VALUES ({k}, {c})" for k in range(4) for c in range(3)),
            ):
                assert client.ask(Opcode.QUERY, query(cql))[0] == Opcode.RESULT
        yield cluster


@pytest.fixture
def newcomer(cluster):
    """A client yet to send STARTUP. Whatever it does, a bystander is served and no bug is logged."""
    logged = len(cluster.logs())
    with closing(Client(cluster)) as bystander, closing(Client(cluster)) as client:
        bystander.start()
        yield client
        assert bystander.is_served()
    news = "\n".join(cluster.logs()[logged:])
    assert "Traceback" not in news, news


@pytest.fixture
def client(newcomer):
    newcomer.start()
    return newcomer


@pytest.mark.parametrize("opening", [b"\x42" + bytes(8), b"\x02" + bytes(8), b"GET / HTTP/1.1\r\n\r\n"])
def test_another_protocol_is_told_the_version_and_dropped(newcomer, opening):
    newcomer.socket.sendall(opening)
    stream, opcode, reply = newcomer.receive()
    assert (stream, opcode, reply.integer()) == (int.from_bytes(opening[2:4]), Opcode.ERROR, PROTOCOL_ERROR)
    assert reply.string().endswith("supported versions are (3/v3, 4/v4, 5/v5)")
    assert newcomer.replies.read() == b""


@pytest.mark.parametrize(
    ("opcode", "body", "words"),
    [
        (Opcode.QUERY, query(LOCAL), "expecting STARTUP"),
        (Opcode.STARTUP, startup(), "CQL_VERSION"),
        (
            Opcode.STARTUP,
            startup(CQL_VERSION="3.0.0", COMPRESSION="zip"),
            "Unknown compression algorithm: zip",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_opening_can_be_tried_again(newcomer, opcode, body, words):
    code, message = newcomer.refusal(opcode, body)
    assert code == PROTOCOL_ERROR and words in message
    newcomer.start()


def batch(*statements, kind=0):
    return bytes([kind]) + short(len(statements)) + b"".join(statements) + parameters()


def in_batch(cql, *values):
    return b"\0" + nullable_bytes(cql.encode()) + short(len(values)) + b"".join(map(nullable_bytes, values))


REFUSED = {
    "BATCH message type 3": (PROTOCOL_ERROR, Opcode.BATCH, batch(kind=3)),
    "Must be 0 or 1 but got 2": (PROTOCOL_ERROR, Opcode.BATCH, batch(b"\2")),
    "ID 09 not found": (UNPREPARED, Opcode.BATCH, batch(b"\1" + short_bytes(b"\x09") + short(0))),
    "only UPDATE, INSERT and DELETE": (INVALID, Opcode.BATCH, batch(in_batch(LOCAL))),
    "1 markers(?) in CQL but 0": (INVALID, Opcode.BATCH, batch(in_batch("DELETE FROM ks.t WHERE k = ?"))),
    "page size cannot be 0": (PROTOCOL_ERROR, Opcode.QUERY, query(LOCAL, PAGE_SIZE, integer(0))),
    "Not enough bytes": (PROTOCOL_ERROR, Opcode.QUERY, b"", TRACED),
    "compressed frame": (PROTOCOL_ERROR, Opcode.QUERY, query(LOCAL), COMPRESSED),
    "Unknown opcode 99": (PROTOCOL_ERROR, 99),
    "already initialized": (PROTOCOL_ERROR, Opcode.STARTUP, startup(CQL_VERSION="3.0.0")),
    "Invalid value 'WEATHER'": (PROTOCOL_ERROR, Opcode.REGISTER, short(1) + string("WEATHER")),
    "Unknown code 77": (PROTOCOL_ERROR, Opcode.QUERY, query(LOCAL, consistency=77)),
    "UTF8": (PROTOCOL_ERROR, Opcode.PREPARE, nullable_bytes(b"\xff")),
    "ID 0102 not found": (UNPREPARED, Opcode.EXECUTE, short_bytes(b"\1\2") + short(1) + b"\0"),
    "Request is too big": (INVALID, Opcode.QUERY, bytes(2 << 20)),
    "Invalid amount of bind variables": (INVALID, Opcode.QUERY, query("SELECT * FROM ks.t WHERE k = ?")),
    "marker a": (INVALID, Opcode.QUERY, query("SELECT * FROM ks.t WHERE k = :a", VALUES | NAMES, short(0))),
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_bad_request_is_refused_by_name(client, words):
    expected, *frame = REFUSED[words]
    code, message = client.refusal(*frame)
    assert code == expected and words in message
    assert client.is_served()


INSERT = query(
    "INSERT INTO ks.t (k, c, v) VALUES (?, 0, ?)",
    VALUES | PAGE_SIZE | TIMESTAMP,
    short(2) + nullable_bytes(integer(1)) + nullable_bytes(b"plum") + integer(10) + (5).to_bytes(8),
)


BATCH = batch(in_batch("INSERT INTO ks.t (k, c, v) VALUES (?, 0, ?)", integer(1), b"plum"))


@pytest.mark.parametrize(
    ("opcode", "body"),
    [(Opcode.QUERY, INSERT), (Opcode.BATCH, BATCH), (Opcode.BATCH, batch())],
    ids=["query", "batch", "empty"],
)
def test_a_body_cut_anywhere_is_a_protocol_error(client, opcode, body):
    for size in range(len(body)):
        assert client.refusal(opcode, body[:size])[0] == PROTOCOL_ERROR
    assert client.ask(opcode, body)[0] == Opcode.RESULT


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (LZ4.compress(bytes(2 << 20)), "Request is too big"),
        (integer(10) + compress(bytes(2 << 20)), "Cannot decompress"),
        (integer(10) + compress(bytes(9)), "holds 9 bytes, but claims 10"),
        (b"", "Cannot decompress"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_compressed_body_cannot_outgrow_its_claim_or_the_limit(newcomer, body, words):
    newcomer.start(COMPRESSION="lz4")
    assert words in newcomer.refusal(Opcode.QUERY, body, COMPRESSED)[1]
    assert newcomer.ask(Opcode.QUERY, LZ4.compress(INSERT), COMPRESSED)[0] == Opcode.RESULT


@pytest.mark.parametrize("options", [{}, {"COMPRESSION": "lz4"}], ids=["plain", "lz4"])
def test_an_oversized_frame_in_segments_is_refused_and_skipped(newcomer, options):
    newcomer.version = 5
    newcomer.start(**options)
    assert "Request is too big" in newcomer.refusal(Opcode.QUERY, bytes(2 << 20))[1]
    assert newcomer.is_served()


@pytest.mark.parametrize(("offset", "part"), [(0, "header"), (8, "payload")])
def test_a_damaged_segment_ends_the_connection(newcomer, offset, part):
    newcomer.version = 5
    newcomer.start()
    segment = bytearray(*newcomer.segments.wrap([request(Opcode.OPTIONS, version=5)]))
    segment[offset] ^= 1
    newcomer.socket.sendall(segment)
    _, opcode, reply = newcomer.receive()
    assert (opcode, reply.integer()) == (Opcode.ERROR, PROTOCOL_ERROR)
    assert reply.string() == f"CRC mismatch in the {part} of a segment"
    assert newcomer.replies.read() == b""


def test_a_custom_payload_is_skipped(client):
    payload = short(1) + string("key") + nullable_bytes(b"value")
    assert client.ask(Opcode.QUERY, payload + query(LOCAL), CUSTOM_PAYLOAD)[0] == Opcode.RESULT


@pytest.mark.parametrize("cql", PAGED)
def test_a_made_up_paging_state_is_refused(client, cql):
    assert client.refusal(Opcode.QUERY, resumed(cql, b"nonsense")) == (
        PROTOCOL_ERROR,
        "Invalid value for the paging state",
    )


def first_state(client, cql):
    _, page = client.ask(Opcode.QUERY, query(cql, PAGE_SIZE, integer(2)))
    _kind, _flags, _columns = page.integer(), page.integer(), page.integer()
    return page.nullable_bytes()


@pytest.mark.parametrize("cql", PAGED)
def test_a_damaged_paging_state_is_refused(client, cql):
    state, random = first_state(client, cql), Random(cql)
    assert client.ask(Opcode.QUERY, resumed(cql, state))[0] == Opcode.RESULT
    for damaged in {b"", state[:-1], *(mangled(state, random) for _ in range(30))} - {state}:
        assert client.refusal(Opcode.QUERY, resumed(cql, damaged))[0] == PROTOCOL_ERROR


@pytest.mark.parametrize("cql", PAGED)
def test_the_paging_state_of_another_query_is_refused(client, cql):
    state = first_state(client, cql)
    unpaged = ["SELECT count(*) FROM ks.t", "SELECT * FROM ks.t LIMIT 1", "DESCRIBE KEYSPACES", LOCAL]
    for other in {*PAGED, *unpaged} - {cql}:
        assert client.refusal(Opcode.QUERY, resumed(other, state))[0] == PROTOCOL_ERROR, other


def test_junk_meets_no_bug(client):
    random = Random(1)
    for _ in range(1_000):
        junk = random.choice(list(Opcode)), random.randbytes(random.randrange(40)), random.randrange(32)
        for frame in (junk, (Opcode.QUERY, mangled(INSERT, random)), (Opcode.BATCH, mangled(BATCH, random))):
            opcode, reply = client.ask(*frame)
            assert opcode != Opcode.ERROR or reply.integer() != SERVER_ERROR, (frame, reply.string())


@pytest.mark.parametrize("version", [4, 5])
def test_a_flood_is_answered_in_full(newcomer, version):
    newcomer.version = version
    newcomer.start()
    streams = range(3_000)  # More than a connection runs at once.
    newcomer.send(*(request(Opcode.OPTIONS, stream=stream, version=version) for stream in streams))
    assert sorted(newcomer.receive()[0] for _ in streams) == list(streams)


def test_a_client_may_vanish_in_mid_request(client):
    client.socket.sendall(request(Opcode.QUERY, INSERT) * 100 + request(Opcode.QUERY, INSERT)[:20])
    assert client.receive()[1] == Opcode.RESULT
    client.close()
