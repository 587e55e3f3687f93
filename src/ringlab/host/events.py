"""The one stream of events in which nodes report what they do."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

EventKind = Literal[
    "sent",
    "dropped",
    "marked_up",
    "marked_down",
    "speculated",
    "digest_mismatch",
    "read_repaired",
    "short_read",
    "filter_protected",
    "folded",
    "hint_stored",
    "hints_delivered",
    "streamed",
    "flushed",
    "compacted",
    "corruption",
]


@dataclass(frozen=True)
class Event:
    time_us: int  # By the node's own wall clock.
    node: str
    kind: EventKind
    details: Mapping[str, object]

    def __str__(self) -> str:
        details = "".join(f" {name}={value}" for name, value in self.details.items())
        return f"{self.node} {self.kind}{details}"


Listener = Callable[[Event], None]
