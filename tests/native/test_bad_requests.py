"""A client that breaks the protocol gets a clear error, and harms no one else."""

import socket
from contextlib import closing
from random import Random

import pytest

from ringlab import Cluster
from ringlab.native.wire import (
    COMPRESSED,
    CUSTOM_PAYLOAD,
    HEADER,
    TRACED,
    WARNING,
    Opcode,
    Reader,
    integer,
    nullable_bytes,
    short,
    short_bytes,
    string,
)

SERVER_ERROR, PROTOCOL_ERROR, INVALID, UNPREPARED = 0x0000, 0x000A, 0x2200, 0x2500
VALUES, PAGE_SIZE, PAGING_STATE, TIMESTAMP, NAMES = 0x01, 0x04, 0x08, 0x20, 0x40
LOCAL = "SELECT key FROM system.local"
PAGED = [
    "SELECT * FROM ks.t",
    "SELECT * FROM ks.t WHERE k IN (0, 1, 2)",
    "SELECT k, count(*) FROM ks.t GROUP BY k",
    "SELECT DISTINCT k FROM ks.t",
    "SELECT * FROM system_schema.columns",
    "DESCRIBE TABLES",
]


class Client:
    def __init__(self, cluster):
        self.socket = socket.create_connection(("127.0.0.1", cluster.port), timeout=30)
        self.replies = self.socket.makefile("rb")

    def close(self):
        self.replies.close()
        self.socket.close()

    def receive(self):
        _, flags, stream, opcode, length = HEADER.unpack(self.replies.read(HEADER.size))
        body = Reader(self.replies.read(length))
        for _ in range(body.short() if flags & WARNING else 0):
            body.string()
        return stream, opcode, body

    def ask(self, opcode, body=b"", flags=0):
        self.socket.sendall(request(opcode, body, flags))
        stream, *reply = self.receive()
        assert stream == 7
        return reply

    def refusal(self, opcode, body=b"", flags=0):
        opcode, reply = self.ask(opcode, body, flags)
        assert opcode == Opcode.ERROR
        return reply.integer(), reply.string()

    def start(self):
        assert self.ask(Opcode.STARTUP, startup(CQL_VERSION="3.0.0"))[0] == Opcode.READY

    def is_served(self):
        return self.ask(Opcode.QUERY, query(LOCAL))[0] == Opcode.RESULT


def request(opcode, body=b"", flags=0, stream=7):
    return HEADER.pack(4, flags, stream, opcode, len(body)) + body


def startup(**options):
    return short(len(options)) + b"".join(string(key) + string(value) for key, value in options.items())


def query(cql, flags=0, rest=b"", consistency=1):
    return nullable_bytes(cql.encode()) + short(consistency) + bytes([flags]) + rest


def resumed(cql, state):
    return query(cql, PAGE_SIZE | PAGING_STATE, integer(2) + nullable_bytes(state))


def mangled(data, random):
    data = bytearray(data)
    for _ in range(random.randint(1, 3)):
        data[random.randrange(len(data))] = random.choice([0, 0x7F, 0x80, 0xFF, random.randrange(256)])
    return bytes(data)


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


@pytest.mark.parametrize("opening", [b"\x42" + bytes(8), b"\x05" + bytes(8), b"GET / HTTP/1.1\r\n\r\n"])
def test_another_protocol_is_told_the_version_and_dropped(newcomer, opening):
    newcomer.socket.sendall(opening)
    stream, opcode, reply = newcomer.receive()
    assert (stream, opcode, reply.integer()) == (0, Opcode.ERROR, PROTOCOL_ERROR)
    assert reply.string().endswith("supported versions are (4/v4)")
    assert newcomer.replies.read() == b""


@pytest.mark.parametrize(
    ("opcode", "body", "words"),
    [
        (Opcode.QUERY, query(LOCAL), "expecting STARTUP"),
        (Opcode.STARTUP, startup(), "CQL_VERSION"),
        (Opcode.STARTUP, startup(CQL_VERSION="3.0.0", COMPRESSION="lz4"), "does not support lz4 compression"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_opening_can_be_tried_again(newcomer, opcode, body, words):
    code, message = newcomer.refusal(opcode, body)
    assert code == PROTOCOL_ERROR and words in message
    newcomer.start()


REFUSED = {
    "does not support batches": (INVALID, Opcode.BATCH, bytes(6)),
    "does not support query tracing": (INVALID, Opcode.QUERY, query(LOCAL), TRACED),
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


def test_a_body_cut_anywhere_is_a_protocol_error(client):
    for size in range(len(INSERT)):
        assert client.refusal(Opcode.QUERY, INSERT[:size])[0] == PROTOCOL_ERROR
    assert client.ask(Opcode.QUERY, INSERT)[0] == Opcode.RESULT


def test_a_custom_payload_is_skipped(client):
    payload = short(1) + string("key") + nullable_bytes(b"value")
    assert client.ask(Opcode.QUERY, payload + query(LOCAL), CUSTOM_PAYLOAD)[0] == Opcode.RESULT


@pytest.mark.parametrize("cql", PAGED)
def test_a_made_up_paging_state_is_refused(client, cql):
    assert client.refusal(Opcode.QUERY, resumed(cql, b"nonsense")) == (
        PROTOCOL_ERROR,
        "Invalid value for the paging state",
    )


@pytest.mark.parametrize("cql", PAGED)
def test_a_damaged_or_borrowed_paging_state_meets_no_bug(client, cql):
    _, page = client.ask(Opcode.QUERY, query(cql, PAGE_SIZE, integer(2)))
    _kind, _flags, _columns = page.integer(), page.integer(), page.integer()
    state, random = page.nullable_bytes(), Random(cql)
    damaged = [resumed(cql, mangled(state, random)) for _ in range(150)]
    for body in damaged + [resumed(other, state) for other in PAGED]:
        opcode, reply = client.ask(Opcode.QUERY, body)
        assert opcode == Opcode.RESULT or reply.integer() in (PROTOCOL_ERROR, INVALID), reply.string()


def test_junk_meets_no_bug(client):
    random = Random(1)
    for _ in range(1_500):
        junk = random.choice(list(Opcode)), random.randbytes(random.randrange(40)), random.randrange(32)
        for frame in (junk, (Opcode.QUERY, mangled(INSERT, random))):
            opcode, reply = client.ask(*frame)
            assert opcode != Opcode.ERROR or reply.integer() != SERVER_ERROR, (frame, reply.string())


def test_a_flood_is_answered_in_full(client):
    streams = range(3_000)  # More than a connection runs at once.
    client.socket.sendall(b"".join(request(Opcode.OPTIONS, stream=stream) for stream in streams))
    assert sorted(client.receive()[0] for _ in streams) == list(streams)


def test_a_client_may_vanish_in_mid_request(client):
    client.socket.sendall(request(Opcode.QUERY, INSERT) * 100 + request(Opcode.QUERY, INSERT)[:20])
    assert client.receive()[1] == Opcode.RESULT
    client.close()
