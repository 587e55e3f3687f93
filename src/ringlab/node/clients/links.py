"""Applies faults to the link between a node and its clients, in processes and in simulations alike."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from ringlab.cql.plans import Truncate, Use
from ringlab.cql.select.statement import Select
from ringlab.cql.write.bound_write import WritePlan
from ringlab.host.events import MessageDropped
from ringlab.host.faults.kinds import CLIENT, MessageKind, Subject
from ringlab.host.faults.packets import Delivery, Route
from ringlab.host.host import Host
from ringlab.model.errors import RequestError
from ringlab.model.schema.tables import TRACES
from ringlab.node.clients.native_stage import in_native_stage
from ringlab.node.services import Services
from ringlab.node.statements import PlannedStatement

T = TypeVar("T")

# The Python driver closes a connection whose heartbeat goes unanswered, which takes at most this long.
_HEARTBEAT_TIMEOUT_S = 60.0


class Lost(Exception):
    """A fault lost the request or its answer. The client hears nothing, unless its connection is reset."""

    def __init__(self, reset: bool) -> None:
        self.reset = reset


async def over_link(
    services: Services,
    statement: PlannedStatement,
    trace: int,
    answer: Callable[[], Awaitable[T]],
    size: int,
    batch: Sequence[PlannedStatement] = (),
    has_socket: bool = True,
) -> T:
    """Calls `answer`, and subjects the request and its reply to the faults on the link to the client.

    With no such fault and no model of capacity, this is just `await answer()`. Raises Lost if a fault loses
    either message. `size` is the request's, in bytes. For the protocol's BATCH request, `batch` has all the
    statements, and `statement` is the first. Lost packets act on a client's socket. For a client without one,
    they are applied here.
    """
    host = services.host
    if host.links.faulty:
        await _cross(host, batch or [statement], trace, has_socket, is_reply=False)
    try:
        capacity = host.capacity
        outcome = await (in_native_stage(services, capacity, answer, size) if capacity else answer())
    except RequestError:
        if host.links.faulty:
            await _cross(host, batch or [statement], trace, has_socket, is_reply=True)
        raise
    if host.links.faulty:
        await _cross(host, batch or [statement], trace, has_socket, is_reply=True)
    return outcome


async def _cross(
    host: Host, statements: Sequence[PlannedStatement], trace: int, has_socket: bool, is_reply: bool
) -> None:
    source, target = (host.name, CLIENT) if is_reply else (CLIENT, host.name)
    kind = _kinds(statements[0])[is_reply]
    delivery = await host.links.cross(source, target, kind, _subject(statements, trace))
    if delivery == "delivered" and not has_socket and host.links.packets.is_active:
        deliveries: asyncio.Queue[Delivery] = asyncio.Queue()
        route = Route(source, target, None, _HEARTBEAT_TIMEOUT_S)
        host.links.packets.send(route, deliveries.put_nowait, lifetime_s=_HEARTBEAT_TIMEOUT_S)
        delivery = await deliveries.get()
    if delivery != "delivered":
        host.emit(MessageDropped(source=source, to=target, message=kind, trace=trace))
        raise Lost(reset=delivery == "reset")


def _kinds(statement: PlannedStatement) -> tuple[MessageKind | None, MessageKind | None]:
    """Returns the kinds of message that the request and its reply count as.

    A driver's own queries of the system tables have no kind, so that they do not use up a fault's `next`.
    """
    match statement.plan:
        case WritePlan():
            return "mutation", "ack"
        case Select(table=table) if not table.is_local:
            return "read", "read_reply"
    return None, None


def _subject(statements: Sequence[PlannedStatement], trace: int) -> Subject:
    parts = dict.fromkeys((table, each.cql) for each in statements for table in _tables(each))
    return Subject(trace, tuple(parts))


def _tables(statement: PlannedStatement) -> list[str]:
    """Returns the statement's tables, or one empty name if it has none, so that a pattern can still match it.

    Drivers send USE and read the system tables by themselves. Those get no name, so nothing is aimed at them.
    """
    plan = statement.plan
    tables = [plan.table] if isinstance(plan, Truncate) else plan.tables
    if isinstance(plan, Use) or any(table.is_local or table.keyspace == TRACES for table in tables):
        return []
    return [f"{table.keyspace}.{table.name}" for table in tables] or [""]
