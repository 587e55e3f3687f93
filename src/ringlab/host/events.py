"""The one stream of events in which nodes report what they do."""

from collections.abc import Callable
from typing import Any, Final, Literal

from msgspec import Struct

SESSION: Final = 1 << 63  # In a trace number: the client asked for query tracing.

# Those that serve a client's request have its `trace` among their details, if the client gave one.
EventKind = Literal[
    "sent",
    "received",
    "dropped",
    "expired",
    "marked_up",
    "marked_down",
    "coordinated",
    "stored",
    "applied",
    "failed",
    "served",
    "speculated",
    "digest_mismatch",
    "read_repaired",
    "short_read",
    "filter_protected",
    "folded",
    "hint_stored",
    "hint_skipped",
    "hint_expired",
    "hints_delivered",
    "counter_led",
    "batch_logged",
    "batch_removed",
    "batch_replayed",
    "paxos_promised",
    "paxos_accepted",
    "paxos_refused",
    "paxos_committed",
    "paxos_contended",
    "paxos_repaired",
    "streamed",
    "flushed",
    "compacted",
    "corruption",
]


class Event(Struct, frozen=True, gc=False):
    time_us: int  # True time, whatever the node's clock says.
    node: str
    kind: EventKind
    details: dict[str, Any]

    def __str__(self) -> str:
        details = "".join(f" {name}={value}" for name, value in self.details.items())
        return f"{self.node} {self.kind}{details}"


Listener = Callable[[Event], None]


def listener_to(keep: Listener, gossip: bool) -> Listener:
    """Gossip never stops, so most listeners do without its messages."""
    return keep if gossip else lambda event: None if event.details.get("message") == "gossip" else keep(event)
