"""A record of each statement that a program's driver sends: what it was, who sent it, and how it ended."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from cassandra import ConsistencyLevel
from cassandra.connection import ConnectionException
from cassandra.query import BatchStatement, BoundStatement

from ringlab.native.wire import TRACE_KEY, V5
from ringlab.patching.stacks import Place, users_lines
from ringlab.sim.loop import VirtualLoop

_MOST_CALLERS = 4
_UNKNOWN = "(a statement that was prepared before the run)"

# A bound value's type, as the driver names it, and its bytes. A null or unset value has no bytes.
BoundValue = tuple[Any, object]


@dataclass(eq=False)
class DriverRequest:
    """One sending of a statement to a node. A retry, a speculative attempt or a later page is another."""

    trace: int  # The nodes' events for this request carry it.
    statement: int  # The requests of one call of `execute` share it.
    cql: str
    bound: Sequence[BoundValue] = field(repr=False)
    consistency: str
    node: str
    thread: str
    # The user's line that called the driver, and those that led there: many programs send all from a helper.
    callers: Sequence[Place]
    sent_at: float
    ended_at: float | None = None  # It stays None if no answer comes.
    outcome: str = ""  # "ok", "not applied", or the name of the error.

    @property
    def values(self) -> str:
        """The values of the statement's markers, as Python shows them."""
        return ", ".join(_shown(kind, data) for kind, data in self.bound)


RequestObserver = Callable[[DriverRequest], object]


class _Execution(NamedTuple):
    """One call of `execute`. It travels on the driver's message, which every attempt sends again."""

    number: int
    cql: str
    bound: Sequence[BoundValue]
    thread: str
    callers: Sequence[Place]


class RequestLog:
    """Tells the observers of each request. `numbers` gives trace ids, which a simulation must not repeat."""

    def __init__(self, loop: VirtualLoop, observers: list[RequestObserver], numbers: Iterator[int]) -> None:
        self._loop = loop
        self._observers = observers
        self._numbers = numbers
        self._callers: dict[str, list[Place]] = {}  # Where each statement last came from.
        self._prepared: dict[bytes, tuple[str, Sequence[Any]]] = {}

    def on_prepared(self, statement_id: bytes, prepared: Any) -> None:
        """A batch keeps only the ids of its statements, and the driver may have forgotten their text."""
        self._prepared[statement_id] = prepared.query_string, prepared.column_metadata or ()

    def on_execute(self, future: Any) -> None:
        if self._observers:
            cql, bound = self._text_and_values(future.query, future.message)
            # `execute_concurrent` sends most statements from the driver's thread, with no user's frame below.
            callers = users_lines(sys._getframe(1))[:_MOST_CALLERS] or self._callers.get(cql, [])
            self._callers[cql] = callers
            name = threading.current_thread().name
            future.message.execution = _Execution(next(self._numbers), cql, bound, name, callers)

    def on_send(self, connection: Any, message: Any, callback: Callable[[Any], None]) -> Any:
        """Returns the callback that is to get the response."""
        execution: _Execution | None = getattr(message, "execution", None)
        if execution is None:
            return callback
        number, cql, bound, thread, callers = execution
        level, node = ConsistencyLevel.value_to_name[message.consistency_level], connection.socket.node
        request = DriverRequest(
            next(self._numbers), number, cql, bound, level, node, thread, callers, self._loop.now
        )
        message.update_custom_payload({TRACE_KEY: request.trace.to_bytes(8)})
        for observer in self._observers:
            observer(request)
        return partial(self._on_response, request, callback)

    def _text_and_values(self, statement: Any, message: Any) -> tuple[str, list[BoundValue]]:
        if isinstance(statement, BoundStatement):
            prepared = statement.prepared_statement
            return prepared.query_string, _bound(prepared.column_metadata or (), statement.values)
        if not isinstance(statement, BatchStatement):
            return message.query, []
        parts, bound = [], []
        for is_prepared, sent, values in message.queries:
            cql, markers = self._prepared.get(sent, (_UNKNOWN, ())) if is_prepared else (sent, ())
            parts.append(cql)
            bound += _bound(markers, values)
        kind = "" if statement.batch_type.name == "LOGGED" else f"{statement.batch_type.name} "
        return f"BEGIN {kind}BATCH {'; '.join(parts)}; APPLY BATCH", bound

    def _on_response(self, request: DriverRequest, callback: Callable[[Any], None], response: Any) -> None:
        request.ended_at, request.outcome = self._loop.now, _outcome(response)
        callback(response)


def _bound(markers: Sequence[Any], values: Sequence[object]) -> list[BoundValue]:
    return [(marker.type, value) for marker, value in zip(markers, values, strict=False)]


def _shown(kind: Any, data: object) -> str:
    if isinstance(data, bytes):
        return repr(kind.from_binary(data, V5))
    return "None" if data is None else "unset"


def _outcome(response: Any) -> str:
    if isinstance(response, ConnectionException):
        return "ConnectionLost"
    if isinstance(response, Exception):
        return type(response.to_exception() if hasattr(response, "to_exception") else response).__name__
    names, rows = getattr(response, "column_names", None), getattr(response, "parsed_rows", None)
    is_refused = names and names[0] == "[applied]" and isinstance(rows, list) and not rows[0][0]
    return "not applied" if is_refused else "ok"
