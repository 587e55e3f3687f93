"""A client that speaks the protocol by hand."""

import socket

from ringlab.native.compression import LZ4
from ringlab.native.segments import Segments
from ringlab.native.wire import (
    COMPRESSED,
    HEADER,
    TRACED,
    WARNING,
    Opcode,
    Reader,
    integer,
    nullable_bytes,
    short,
    string,
)

SERVER_ERROR, PROTOCOL_ERROR, INVALID, UNPREPARED = 0x0000, 0x000A, 0x2200, 0x2500
BAD_CREDENTIALS, OVERLOADED, SYNTAX_ERROR = 0x0100, 0x1001, 0x2000
VALUES, SKIP_METADATA, PAGE_SIZE, PAGING_STATE, SERIAL, TIMESTAMP, NAMES, KEYSPACE, NOW = (
    1 << bit for bit in range(9)
)
LOCAL = "SELECT key FROM system.local"


class Client:
    def __init__(self, cluster, version=4):
        self.socket = socket.create_connection(("127.0.0.1", cluster.port), timeout=30)
        self.replies = self.socket.makefile("rb")
        self.version = version
        self.segments = None
        self._unwrapped = b""

    def close(self):
        self.replies.close()
        self.socket.close()

    def send(self, *frames):
        self.socket.sendall(b"".join(self.segments.wrap(frames) if self.segments else frames))

    def receive(self):
        _, flags, stream, opcode, length = HEADER.unpack(self._read(HEADER.size))
        data = LZ4.decompress(self._read(length), 1 << 28) if flags & COMPRESSED else self._read(length)
        body = Reader(data[16:] if flags & TRACED else data)
        for _ in range(body.short() if flags & WARNING else 0):
            body.string()
        return stream, opcode, body

    def ask(self, opcode, body=b"", flags=0):
        self.send(request(opcode, body, flags, version=self.version))
        stream, *reply = self.receive()
        assert stream == 7
        return reply

    def refusal(self, opcode, body=b"", flags=0):
        opcode, reply = self.ask(opcode, body, flags)
        assert opcode == Opcode.ERROR
        return reply.integer(), reply.string()

    def start(self, expected=Opcode.READY, **options):
        opcode, reply = self.ask(Opcode.STARTUP, startup(CQL_VERSION="3.0.0", **options))
        assert opcode == expected
        if self.version == 5:
            self.segments = Segments("COMPRESSION" in options)
        return reply

    def is_served(self):
        return self.ask(Opcode.QUERY, query(LOCAL, version=self.version))[0] == Opcode.RESULT

    def _read(self, size):
        if self.segments is None:
            return self.replies.read(size)
        while len(self._unwrapped) < size:
            if (payload := self.segments.take()) is None:
                data = self.replies.read1()
                assert data, "the connection was closed"
                self.segments.feed(data)
            else:
                self._unwrapped += payload
        data, self._unwrapped = self._unwrapped[:size], self._unwrapped[size:]
        return data


def request(opcode, body=b"", flags=0, stream=7, version=4):
    return HEADER.pack(version, flags, stream, opcode, len(body)) + body


def startup(**options):
    return short(len(options)) + b"".join(string(key) + string(value) for key, value in options.items())


def parameters(flags=0, rest=b"", consistency=1, version=4):
    return short(consistency) + (integer(flags) if version == 5 else bytes([flags])) + rest


def query(cql, flags=0, rest=b"", consistency=1, version=4):
    return nullable_bytes(cql.encode()) + parameters(flags, rest, consistency, version)


def mangled(data, random):
    data = bytearray(data)
    for _ in range(random.randint(1, 3)):
        data[random.randrange(len(data))] = random.choice([0, 0x7F, 0x80, 0xFF, random.randrange(256)])
    return bytes(data)
