"""A simulated node's client port, reached without sockets: so a test decides every byte and every moment."""

import logging

from ringlab.native.compression import LZ4
from ringlab.native.segments import Segments
from ringlab.native.server import NativeServer
from ringlab.native.wire import COMPRESSED, HEADER, TRACED, WARNING, Opcode, Reader
from tests.support.native import LOCAL, query, request, startup
from tests.support.simulated import launch

HIGH_WATER = 64 << 10
ONE_READ = 256 << 10


class Stage(logging.Handler):
    """Keyspace ks has one table, t. Leaving the block fails if the node logged a traceback."""

    def __init__(self, credentials=None, nodes=1, **settings):
        super().__init__()
        self.cluster = launch(
            nodes, "(k int, c int, v blob, PRIMARY KEY (k, c))", settings, nodes=nodes, capacity="unlimited"
        )
        self.node = self.cluster.backend.machines["n1"].node
        self.server = NativeServer(self.node, credentials)
        self.server.subscribe()
        self.tracebacks = []
        self.node.services.host.log.addHandler(self)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.cluster.down()
        assert not self.tracebacks

    def emit(self, record):
        if record.exc_info:
            self.tracebacks.append(self.format(record))

    def settle(self, seconds=0.01):
        self.cluster.sleep(seconds)

    def connect(self, version=4, address="127.0.0.9"):
        return Socket(self, version, address)

    def client(self, version=4, **options):
        client = self.connect(version)
        assert client.start(**options)[0] == Opcode.READY
        return client


class Socket:
    """To the node it is a transport, and to a test a client."""

    def __init__(self, stage, version, address):
        self.version = version
        self.segments = None
        self.closed = False
        self.unsent = bytearray()  # The node has not read it.
        self.unread = bytearray()
        self.deaf = False  # Leaves responses in the node's memory.
        self._stage = stage
        self._address = address
        self._reading = self._writing = True
        self._unwrapped = bytearray()
        self._soon = stage.cluster.loop.call_soon
        stage.server.receive(self)

    def send_bytes(self, data):
        self.unsent += data
        self._soon(self._deliver)

    def send(self, opcode, body=b"", flags=0, streams=(7,)):
        self.send_bytes(self.wrapped([request(opcode, body, flags, n, self.version) for n in streams]))

    def wrapped(self, frames):
        return b"".join(self.segments.wrap(frames) if self.segments else frames)

    def replies(self, seconds=0.01):
        """Each as its stream, its opcode and its body."""
        self.deaf = False
        if not self._writing and not self.closed:
            self._writing = True
            self._soon(self._protocol.resume_writing)
        self._stage.settle(seconds)
        data, found = self._unwrapped, []
        if self.segments:
            self.segments.feed(self.unread)
            while (payload := self.segments.take()) is not None:
                data += payload
        else:
            data += self.unread
        self.unread.clear()
        while data:
            _, flags, stream, opcode, length = HEADER.unpack_from(data)
            raw = bytes(data[HEADER.size : HEADER.size + length])
            del data[: HEADER.size + length]
            raw = LZ4.decompress(raw, 1 << 28) if flags & COMPRESSED else raw
            body = Reader(raw[16:] if flags & TRACED else raw)
            for _ in range(body.short() if flags & WARNING else 0):
                body.string()
            found.append((stream, opcode, body))
        return found

    def ask(self, opcode, body=b"", flags=0):
        self.send(opcode, body, flags)
        [(stream, *reply)] = self.replies()
        assert stream == 7
        return reply

    def refusal(self, opcode, body=b"", flags=0):
        opcode, reply = self.ask(opcode, body, flags)
        assert opcode == Opcode.ERROR
        return reply.integer(), reply.string()

    def start(self, **options):
        reply = self.ask(Opcode.STARTUP, startup(CQL_VERSION="3.0.0", **options))
        if self.version == 5:
            self.segments = Segments("COMPRESSION" in options)
        return reply

    def is_served(self):
        return self.ask(Opcode.QUERY, query(LOCAL, version=self.version))[0] == Opcode.RESULT

    def _deliver(self):
        if self.unsent and self._reading and not self.closed:
            data = bytes(self.unsent[:ONE_READ])
            del self.unsent[:ONE_READ]
            self._protocol.data_received(data)
            self._soon(self._deliver)

    # What follows is asyncio.Transport.

    def set_protocol(self, protocol):
        self._protocol = protocol

    def get_extra_info(self, name):
        return {"peername": (self._address, 50_000)}[name]

    def pause_reading(self):
        self._reading = False

    def resume_reading(self):
        self._reading = True
        self._soon(self._deliver)

    def write(self, data):
        self.unread += data
        if self.deaf and self._writing and len(self.unread) > HIGH_WATER:
            self._writing = False
            self._protocol.pause_writing()

    def get_write_buffer_size(self):
        return len(self.unread)

    def is_closing(self):
        return self.closed

    def close(self):
        if not self.closed and hasattr(self, "_protocol"):
            self._soon(self._protocol.connection_lost, None)
        self.closed = True

    abort = close


def outcomes(replies):
    """The code of each error, and the opcode of anything else."""
    return [body.integer() if opcode == Opcode.ERROR else Opcode(opcode) for _, opcode, body in replies]
