"""Applies faults to the link between a node and its clients, in processes and in simulations alike."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from ringlab.cql.select.statement import Select
from ringlab.cql.write.bound_write import WritePlan
from ringlab.host.events import MessageDropped
from ringlab.host.faults.kinds import CLIENT, MessageKind, Subject
from ringlab.host.host import Host
from ringlab.model.errors import RequestError
from ringlab.node.services import Services
from ringlab.node.statements import PlannedStatement

T = TypeVar("T")


class Lost(Exception):
    """A fault lost the request or its answer. The client hears nothing, unless its connection is reset."""

    def __init__(self, reset: bool) -> None:
        self.reset = reset


async def over_link(
    services: Services, statement: PlannedStatement, trace: int, answer: Callable[[], Awaitable[T]]
) -> T:
    """Calls `answer`, and subjects the request and its reply to the faults on the link to the client.

    With no such fault, this is just `await answer()`. Raises Lost if a fault loses either message.
    """
    host = services.host
    if host.links.faulty:
        await _cross(host, CLIENT, host.name, _kinds(statement)[0], trace)
    try:
        outcome = await answer()
    except RequestError:
        await _cross(host, host.name, CLIENT, _kinds(statement)[1], trace)
        raise
    if host.links.faulty:
        await _cross(host, host.name, CLIENT, _kinds(statement)[1], trace)
    return outcome


async def _cross(host: Host, source: str, target: str, kind: MessageKind | None, trace: int) -> None:
    if (delivery := await host.links.cross(source, target, kind, Subject(trace))) != "delivered":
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
