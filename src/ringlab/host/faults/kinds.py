"""The faults that last until they are healed, as values. Their tags and fields are stored in cluster.json."""

from dataclasses import dataclass, field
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

NodeNames = tuple[str, ...]


def kinds_between(source: str, target: str) -> tuple[MessageKind, ...]:
    """The kinds of message that travel from `source` to `target`. Either may be `CLIENT`."""
    if source == CLIENT:
        return "mutation", "read"
    return ("ack", "read_reply") if target == CLIENT else KINDS


class Subject(Struct, frozen=True, gc=False):
    """What a message is about, for the faults that are aimed at some requests. A reply has its request's."""

    trace: int = 0
    tables: tuple[str, ...] = ()  # Each is KEYSPACE.TABLE.
    statements: tuple[str, ...] = ()  # The CQL of a client's request. A batch has several.


NO_SUBJECT: Final = Subject()


@dataclass
class NodeConditions:
    """What all the standing faults add up to on one node. The defaults describe a healthy node.

    A node's code finds these in `host.conditions`.
    """

    node: str
    advanced_us: int = 0
    clock: "ClockFault | None" = None
    disk_is_full: bool = False
    sync_slowness_s: float = 0.0
    partitions: "list[NetworkPartition]" = field(default_factory=list)
    link_faults: "dict[int, LinkFault]" = field(default_factory=dict)  # By the fault's number.


class StandingFault(Struct, frozen=True):
    """The base of the faults that last until they are healed. Each subclass is a member of `Fault`.

    A subclass is declared with `frozen=True` and a `tag`, which is its name in cluster.json.
    """

    def apply(self, conditions: NodeConditions, number: int) -> None:
        """Adds this fault's part to one node's conditions. `number` is the fault's id in the cluster."""
        raise NotImplementedError

    def touches(self, source: str, target: str, kind: MessageKind) -> bool:
        """Whether this fault acts on such a message. Both the network and the lab's explanations ask."""
        return False


class NetworkPartition(StandingFault, frozen=True, tag="partition"):
    """No message passes between the sides. A single side is cut off from all other nodes."""

    sides: tuple[NodeNames, ...]
    one_way: bool = False  # Only what an earlier side sends to a later one is lost.

    def apply(self, conditions: NodeConditions, number: int) -> None:
        conditions.partitions.append(self)

    def touches(self, source: str, target: str, kind: MessageKind) -> bool:
        return self.cuts(source, target)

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
        sides = [",".join(side) for side in self.sides]
        if len(sides) == 1:
            sides.append("the rest")
        return "partition " + (" -/-> " if self.one_way else " | ").join(sides)


class LinkFault(StandingFault, frozen=True, tag="link"):
    """What happens to messages from any of the sources to any of the targets."""

    sources: NodeNames
    targets: NodeNames
    both_ways: bool = False
    kinds: tuple[MessageKind, ...] = ()  # If empty, the fault touches every kind.
    delay: str = ""  # The text of a distribution. Delayed messages keep their order.
    loss: float = 0.0
    duplicate: float = 0.0
    reorder: float = 0.0
    hold: bool = False
    reset: bool = False  # Resets a client's connection in place of delivering the message.
    next: int = 0  # If not zero, only so many messages on each link are touched.
    trace: int = 0  # If not zero, only the messages of the request with this trace id are touched.

    def apply(self, conditions: NodeConditions, number: int) -> None:
        conditions.link_faults[number] = self

    def touches(self, source: str, target: str, kind: MessageKind) -> bool:
        return self.joins(source, target) and (not self.kinds or kind in self.kinds)

    def aims_at(self, subject: Subject) -> bool:
        """Whether a message that this fault `touches` is about what the fault is aimed at, if anything."""
        return not self.trace or self.trace == subject.trace

    def joins(self, source: str, target: str) -> bool:
        if source in self.sources and target in self.targets:
            return True
        return self.both_ways and source in self.targets and target in self.sources

    def links(self) -> list[tuple[str, str]]:
        """Every pair of sender and receiver whose messages this fault acts on."""
        ends = dict.fromkeys(self.sources + self.targets)
        return [(a, b) for a in ends for b in ends if a != b and self.joins(a, b)]

    def __str__(self) -> str:
        shares = {"loss": self.loss, "duplicate": self.duplicate, "reorder": self.reorder}
        effects: dict[str, object] = {f"{name} {value * 100:g}%": value for name, value in shares.items()}
        effects |= {f"delay {self.delay}": self.delay, "hold": self.hold, "reset": self.reset}
        limits = {f"the next {self.next}": self.next, "/".join(self.kinds): self.kinds}
        scope = _listed(limits | {f"of request {self.trace}": self.trace}, " ")
        ends = f"{','.join(self.sources)} {'<->' if self.both_ways else '->'} {','.join(self.targets)}"
        return f"link {ends}: {_listed(effects)}" + (f" ({scope})" if scope else "")


class ClockFault(StandingFault, frozen=True, tag="clock"):
    """Moves the wall clock only, so timeouts and gossip keep their pace."""

    nodes: NodeNames
    skew: float  # Seconds.
    drift: float  # Seconds gained in a second.
    since_us: int  # The true time from which the drift adds up.

    def apply(self, conditions: NodeConditions, number: int) -> None:
        if conditions.node in self.nodes:
            conditions.clock = self

    def __str__(self) -> str:
        effects = _listed({f"skew {spell(self.skew)}": self.skew, f"drift {self.drift * 100:g}%": self.drift})
        return f"clock {','.join(self.nodes)}: {effects}"


class DiskFault(StandingFault, frozen=True, tag="disk"):
    """Makes the disks of some nodes slow to sync, or full."""

    nodes: NodeNames
    slow: float = 0.0  # Seconds added to each sync.
    full: bool = False

    def apply(self, conditions: NodeConditions, number: int) -> None:
        if conditions.node in self.nodes:
            conditions.disk_is_full |= self.full
            conditions.sync_slowness_s += self.slow

    def __str__(self) -> str:
        effects = _listed({f"slow by {spell(self.slow)}": self.slow, "full": self.full})
        return f"disk {','.join(self.nodes)}: {effects}"


Fault = NetworkPartition | LinkFault | ClockFault | DiskFault


class Faults(Struct, frozen=True):
    """All the standing faults of a cluster. Every node is sent the whole set, and applies its own part."""

    active: dict[int, Fault] = {}  # By number.
    last_number: int = 0
    advanced_us: int = 0  # How far every wall clock has been moved on. Healing does not undo it.

    def conditions_of(self, node: str) -> NodeConditions:
        conditions = NodeConditions(node, self.advanced_us)
        for number, fault in self.active.items():
            fault.apply(conditions, number)
        return conditions


def _listed(phrases: dict[str, object], separator: str = ", ") -> str:
    """Joins the phrases whose values are true."""
    return separator.join(phrase for phrase, applies in phrases.items() if applies)
