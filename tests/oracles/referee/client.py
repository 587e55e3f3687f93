"""A client on cassandra-driver's bare connections, beneath its retries, metadata and decoding.

What it returns is what the server said, with cells still in bytes. Requests go to each node in turn, so a
page is asked of another coordinator than the one before it.
"""

import itertools
import queue
import time
from collections.abc import Callable, Sequence

from cassandra import ConsistencyLevel, type_codes
from cassandra.auth import PlainTextAuthenticator
from cassandra.cluster import DefaultConnection
from cassandra.connection import DefaultEndPoint
from cassandra.protocol import (
    ErrorMessage,
    PrepareMessage,
    QueryMessage,
    ResultMessage,
    _ProtocolHandler,
    read_int,
)

TIMEOUT_S = 60

Response = ResultMessage | ErrorMessage


class RawResult(ResultMessage):
    # Version 4 has no code for duration, which must come as a custom type.
    type_codes = {c: t for c, t in ResultMessage.type_codes.items() if c != type_codes.DurationType}  # noqa: RUF012

    def recv_results_rows(self, f, protocol_version, user_type_map, *_):
        self.recv_results_metadata(f, user_type_map)
        self.rows = [self.recv_row(f, len(self.column_metadata)) for _ in range(read_int(f))]


class RawHandler(_ProtocolHandler):
    message_types_by_opcode = _ProtocolHandler.message_types_by_opcode | {ResultMessage.opcode: RawResult}


class Client:
    def __init__(self, addresses: Sequence[str], port: int, login: Sequence[str] = ()) -> None:
        DefaultConnection.initialize_reactor()
        self._endpoints = [DefaultEndPoint(address, port) for address in addresses]
        self._connections = []
        self._login = login
        self.reconnect()

    def reconnect(self, login: Sequence[str] = ()) -> None:
        """Begin again, with no keyspace in use. If a new login fails, the old connections stay."""
        login = login or self._login
        options = {"authenticator": PlainTextAuthenticator(*login)} if login else {}
        connections = [
            DefaultConnection.factory(
                endpoint, TIMEOUT_S, protocol_version=4, compression=False, user_type_map={}, **options
            )
            for endpoint in self._endpoints
        ]
        self.close()
        self._connections, self._login = connections, login
        self._turns = itertools.cycle(self._connections)

    def close(self) -> None:
        for connection in self._connections:
            connection.close()

    def request(self, message) -> Response:
        """Ask the next node, then bring the others to the same keyspace and schema."""
        if isinstance(message, PrepareMessage):
            return self._ask_all(message)[0]
        response = _ask(next(self._turns), message)
        if hasattr(response, "new_keyspace"):
            if response.new_keyspace:
                self._ask_all(message)
            elif response.schema_change_event:
                wait_until(self._schemas_agree, "the nodes to agree on the schema")
        return response

    def run(self, statement: str) -> RawResult:
        """Run a statement of the harness's own, which has to succeed."""
        response = self.request(QueryMessage(statement, ConsistencyLevel.ONE))
        if isinstance(response, ErrorMessage):
            raise response
        return response

    def _ask_all(self, message) -> list[Response]:
        return [_ask(connection, message) for connection in self._connections]

    def _schemas_agree(self) -> bool:
        query = QueryMessage("SELECT schema_version FROM system.local", ConsistencyLevel.ONE)
        return len({response.rows[0][0] for response in self._ask_all(query)}) == 1


def _ask(connection, message) -> Response:
    responses = queue.SimpleQueue()
    with connection.lock:
        stream = connection.get_request_id()
    connection.send_msg(message, stream, responses.put, decoder=RawHandler.decode_message)
    try:
        response = responses.get(timeout=TIMEOUT_S)
    except queue.Empty:
        raise TimeoutError(f"{connection.endpoint} did not answer {message}") from None
    if not isinstance(response, Response):
        raise response
    return response


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.005)
