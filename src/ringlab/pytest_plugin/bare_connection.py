"""A blocking connection to one node. It has the driver's messages and errors, but none of its threads."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cassandra import ConsistencyLevel
from cassandra.protocol import (
    AuthenticateMessage,
    AuthResponseMessage,
    ErrorMessage,
    ProtocolHandler,
    QueryMessage,
    StartupMessage,
)

from ringlab.host.tls import Tls
from ringlab.model.credentials import Credentials
from ringlab.model.endpoint import Endpoint
from ringlab.native.wire import HEADER, V4
from ringlab.util.user_errors import ClusterError, ConnectionLost

TIMEOUT = 10.0  # Seconds. The driver's sessions wait as long for an answer, and for schemas to agree.


class BareConnection:
    """It speaks protocol 4, since the driver computes the checksums of version 5 in Python."""

    def __init__(self, node: Endpoint, login: Credentials | None, tls: Tls | None) -> None:
        self._node = node
        self._unanswered = 0
        self._socket = socket.socket()
        try:
            self._socket.settimeout(TIMEOUT)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if tls:
                self._socket = tls.client_context().wrap_socket(self._socket, server_hostname=node.address)
            self._socket.connect((node.address, node.port))
            self._send([StartupMessage("3.0.0", {})])
            [answer] = self._answers()
            if isinstance(answer, AuthenticateMessage) and login:
                token = f"\0{login.username}\0{login.password}".encode()
                self._send([AuthResponseMessage(token)])
                [answer] = self._answers()
            if isinstance(answer, ErrorMessage):
                raise ConnectionRefusedError(answer.message)
        except OSError as error:
            self.close()
            raise ClusterError(f"cannot connect to {node.name}: {error}") from None

    def run(self, *statements: str) -> list[Any]:
        """Runs the statements side by side, at ALL. Returns their results, or raises the driver's error."""
        self.start(*statements)
        return self.results()

    def start(self, *statements: str) -> None:
        """Does not wait. Call `results` before anything else is sent."""
        with self._reporting_loss():
            self._send([QueryMessage(cql, ConsistencyLevel.ALL) for cql in statements])

    def results(self) -> list[Any]:
        with self._reporting_loss():
            answers = self._answers()
        for answer in answers:
            if isinstance(answer, ErrorMessage):
                raise answer.to_exception()
        return answers

    def close(self) -> None:
        self._socket.close()

    @contextmanager
    def _reporting_loss(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ConnectionLost(f"{self._node.name} does not answer: {error}") from None

    def _send(self, requests: list[Any]) -> None:
        encode = ProtocolHandler.encode_message
        frames = (encode(request, stream, V4, None, False) for stream, request in enumerate(requests))
        self._socket.sendall(b"".join(frames))
        self._unanswered = len(requests)

    def _answers(self) -> list[Any]:
        answers = [None] * self._unanswered
        while self._unanswered:
            _, flags, stream, opcode, length = HEADER.unpack(self._receive(HEADER.size))
            body = self._receive(length)
            answers[stream] = ProtocolHandler.decode_message(V4, {}, stream, flags, opcode, body, None, None)
            self._unanswered -= 1
        return answers

    def _receive(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (part := self._socket.recv(size - len(data))):
                raise ConnectionResetError("it closed the connection")
            data += part
        return data
