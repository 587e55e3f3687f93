"""The one vocabulary of standing faults. Every face builds these values, and both worlds apply them."""

from typing import Final, Literal, get_args

from msgspec import Struct

from ringlab.util.quantities import spell

CLIENT: Final = "client"  # Stands for every client, where a node's name could.

MessageKind = Literal[
    "mutation",
    "ack",
    "read",
    "read_reply",
    "read_repair",
    "hint",
    "counter",
    "batchlog",
    "paxos",
    "gossip",
    "schema",
    "truncate",
    "repair",
    "stream",
]
KINDS: Final[tuple[MessageKind, ...]] = get_args(MessageKind)
CLIENT_KINDS: Final[tuple[MessageKind, ...]] = ("mutation", "ack", "read", "read_reply")

NodeNames = tuple[str, ...]


class NetworkPartition(Struct, frozen=True, tag="partition"):
    """No message passes between the sides. A single side is cut off from all other nodes."""

    sides: tuple[NodeNames, ...]
    one_way: bool = False  # Only what an earlier side sends to a later one is lost.

    def cuts(self, source: str, target: str) -> bool:
        origin, destination = self._side(source), self._side(target)
        if origin is None or destination is None:
            return False
        return origin < destination if self.one_way else origin != destination

    def _side(self, name: str) -> int | None:
        for number, side in enumerate(self.sides):
            if name in side:
                return number
        return 1 if len(self.sides) == 1 and name != CLIENT else None

    def __str__(self) -> str:
        sides = [",".join(side) for side in self.sides] + ["the rest"] * (len(self.sides) == 1)
        return "partition " + (" -/-> " if self.one_way else " | ").join(sides)


class LinkFault(Struct, frozen=True, tag="link"):
    """What happens to messages from any of the sources to any of the targets."""

    sources: NodeNames
    targets: NodeNames
    both_ways: bool = False
    kinds: tuple[MessageKind, ...] = ()  # Empty for all.
    delay: str = ""  # A distribution. Delayed messages keep their order.
    loss: float = 0.0
    duplicate: float = 0.0
    reorder: float = 0.0
    hold: bool = False
    reset: bool = False  # Of a client's connection.
    next: int = 0  # If not zero, only so many messages on each link are touched.

    def joins(self, source: str, target: str) -> bool:
        if source in self.sources and target in self.targets:
            return True
        return self.both_ways and source in self.targets and target in self.sources

    def links(self) -> list[tuple[str, str]]:
        """Each sender and receiver that it stands between."""
        ends = dict.fromkeys(self.sources + self.targets)
        return [(a, b) for a in ends for b in ends if a != b and self.joins(a, b)]

    def __str__(self) -> str:
        shares = {"loss": self.loss, "duplicate": self.duplicate, "reorder": self.reorder}
        effects = [f"{name} {value * 100:g}%" for name, value in shares.items() if value]
        effects += [f"delay {self.delay}"] * bool(self.delay) + ["hold"] * self.hold + ["reset"] * self.reset
        scope = [f"the next {self.next}"] * bool(self.next) + ["/".join(self.kinds)] * bool(self.kinds)
        ends = f"{','.join(self.sources)} {'<->' if self.both_ways else '->'} {','.join(self.targets)}"
        return f"link {ends}: {', '.join(effects)}" + (f" ({' '.join(scope)})" if scope else "")


class ClockFault(Struct, frozen=True, tag="clock"):
    """Moves the wall clock only, so timeouts and gossip keep their pace."""

    nodes: NodeNames
    skew: float  # Seconds.
    drift: float  # Seconds gained in a second.
    since_us: int  # True time, from which the drift adds up.

    def __str__(self) -> str:
        effects = [f"skew {spell(self.skew)}"] * bool(self.skew)
        effects += [f"drift {self.drift * 100:g}%"] * bool(self.drift)
        return f"clock {','.join(self.nodes)}: {', '.join(effects)}"


class DiskFault(Struct, frozen=True, tag="disk"):
    nodes: NodeNames
    slow: float = 0.0  # Seconds added to each sync.
    full: bool = False

    def __str__(self) -> str:
        effects = [f"slow by {spell(self.slow)}"] * bool(self.slow) + ["full"] * self.full
        return f"disk {','.join(self.nodes)}: {', '.join(effects)}"


Fault = NetworkPartition | LinkFault | ClockFault | DiskFault


class Faults(Struct, frozen=True):
    """All that stands against a cluster. Every node is told the whole of it, and applies its part."""

    active: dict[int, Fault] = {}  # By number.
    last_number: int = 0
    advanced_us: int = 0  # How far every wall clock has been moved on. Healing does not undo it.
