"""Pairs each sent message with what became of it. The report and the web page draw these as arrows."""

from collections.abc import Iterable
from dataclasses import dataclass

from ringlab.host.events import Event, MessageDropped, MessageExpired, MessageReceived, MessageSent


@dataclass
class Hop:
    """One message from one node to another."""

    sent: MessageSent
    request: MessageSent | None  # If this message is a reply, the request that it answers.
    # The first copy to reach the other node, whether in time or not. A fault can make several copies.
    arrival: MessageReceived | MessageExpired | None = None
    drop: MessageDropped | None = None


def hops(events: Iterable[Event]) -> list[Hop]:
    """Returns the messages among these events, which must be in order of time."""
    found: dict[tuple[str, str, object], Hop] = {}  # By sender, receiver and the message's id.
    for event in events:
        if isinstance(event, MessageSent):
            answered = found.get((event.to, event.node, event.id))
            found[event.node, event.to, event.id] = Hop(event, answered.sent if answered else None)
        elif isinstance(event, MessageReceived | MessageExpired):
            if hop := found.get((event.source, event.node, event.id)):
                hop.arrival = hop.arrival or event
        elif isinstance(event, MessageDropped) and (hop := found.get((event.node, event.to, event.id))):
            hop.drop = hop.drop or event
    return list(found.values())
