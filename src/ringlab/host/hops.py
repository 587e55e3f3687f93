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
    requests: dict[tuple[str, int], MessageSent] = {}  # By receiver and id.
    origins: dict[int, str] = {}
    for event in events:
        if isinstance(event, MessageSent):
            # A relayed write comes from one node, and is acknowledged to another: the first to send its id.
            asked = requests.get((event.node, event.id))
            is_reply = asked is not None and event.to in (asked.node, origins[event.id])
            found[event.node, event.to, event.id] = Hop(event, asked if is_reply else None)
            if not is_reply:
                requests[event.to, event.id] = event
                origins.setdefault(event.id, event.node)
        elif isinstance(event, MessageReceived | MessageExpired):
            if hop := found.get((event.source, event.node, event.id)):
                hop.arrival = hop.arrival or event
        elif isinstance(event, MessageDropped) and (hop := found.get((event.node, event.to, event.id))):
            hop.drop = hop.drop or event
    return list(found.values())
