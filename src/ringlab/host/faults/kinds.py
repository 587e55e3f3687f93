"""The faults that last until they are healed, as values. Their tags and fields are stored in cluster.json."""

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
    "digest",
    "paxos_prepare",
    "paxos_propose",
    "paxos_commit",
]
KINDS: Final[tuple[MessageKind, ...]] = get_args(MessageKind)
KINDS_WITHOUT_TABLE: Final[tuple[MessageKind, ...]] = "gossip", "schema"
# A subkind is a part of what other kinds cover. Faults can name one, but events give the wider kind.
SUBKINDS: Final[dict[MessageKind, tuple[MessageKind, ...]]] = {
    "digest": ("read", "read_reply"),
    "paxos_prepare": ("paxos",),
    "paxos_propose": ("paxos",),
    "paxos_commit": ("paxos",),
}

NodeNames = tuple[str, ...]


def kinds_between(source: str, target: str) -> tuple[MessageKind, ...]:
    """The kinds of message that travel from `source` to `target`. Either may be `CLIENT`."""
    if source == CLIENT:
        return "mutation", "read"
    return ("ack", "read_reply") if target == CLIENT else KINDS


class Subject(Struct, frozen=True, gc=False):
    """What a message is about, for the faults that are aimed at some requests. A reply has its request's."""

    trace: int = 0
    # A table as KEYSPACE.TABLE, and the CQL that a client sent. Either may be empty. A batch has many pairs.
    parts: tuple[tuple[str, str], ...] = ()
    subkind: MessageKind | None = None


class NodeConditions(Struct):
    """What all the standing faults add up to on one node. The defaults describe a healthy node.

    A node's code finds these in `host.conditions`.
    """

    node: str
    advanced_us: int = 0
    clock: "ClockFault | None" = None
    disk_is_full: bool = False
    sync_slowness_s: float = 0.0
    partitions: "list[NetworkPartition]" = []
    link_faults: "dict[int, LinkFault]" = {}  # By the fault's number.
    packet_faults: "dict[int, StandingFault]" = {}  # Likewise.


class StandingFault(Struct, frozen=True):
    """The base of the faults that last until they are healed. Each subclass is a member of `Fault`.

    A subclass is declared with `frozen=True` and a `tag`, which is its name in cluster.json.
    """

    def apply(self, conditions: NodeConditions, number: int) -> None:
        """Adds this fault's part to one node's conditions. `number` is the fault's id in the cluster."""
        raise NotImplementedError

    def touches(self, source: str, target: str, kind: MessageKind) -> bool:
        """Whether this fault may act on such a message. The lab's explanations ask this."""
        return False

    def packets_lost(self, source: str, target: str) -> float:
        """The share of the packets from `source` to `target` that this fault loses."""
        return 0.0


class NetworkPartition(StandingFault, frozen=True, tag="partition"):
    """No message passes between the sides. A single side is cut off from all other nodes."""

    sides: tuple[NodeNames, ...]
    one_way: bool = False  # Only what an earlier side sends to a later one is lost.
    black_hole: bool = False  # It loses packets, which TCP sends again, in place of whole messages.

    def apply(self, conditions: NodeConditions, number: int) -> None:
        if self.black_hole:
            conditions.packet_faults[number] = self
        else:
            conditions.partitions.append(self)

    def touches(self, source: str, target: str, kind: MessageKind) -> bool:
        return self.cuts(source, target) or (self.black_hole and self.cuts(target, source))

    def packets_lost(self, source: str, target: str) -> float:
        return float(self.black_hole and self.cuts(source, target))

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
        ends = (" -/-> " if self.one_way else " | ").join(sides)
        return f"partition {ends}" + (": black hole" if self.black_hole else "")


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
    table: str = ""  # KEYSPACE.TABLE, or TABLE for the tables of that name in every keyspace.
    statement: str = ""  # A pattern for `has_pattern`. Only a client's link carries statements.
    skip: int = 0  # So many matching messages on each link pass untouched, before `next` begins to count.
    packet_loss: float = 0.0  # A fault that loses packets has no other effect, and cannot be aimed.
    black_hole: bool = False  # Loses every packet.

    @property
    def loses_packets(self) -> bool:
        return self.black_hole or self.packet_loss > 0

    def apply(self, conditions: NodeConditions, number: int) -> None:
        if self.loses_packets:
            conditions.packet_faults[number] = self
        else:
            conditions.link_faults[number] = self

    def packets_lost(self, source: str, target: str) -> float:
        return (1.0 if self.black_hole else self.packet_loss) if self.joins(source, target) else 0.0

    def touches(self, source: str, target: str, kind: MessageKind) -> bool:
        if self.packets_lost(target, source) == 1:  # TCP stops sending when it hears no acknowledgements.
            return True
        if kind in KINDS_WITHOUT_TABLE and (self.trace or self.table):
            return False
        if not self.joins(source, target):
            return False
        if not self.kinds or kind in self.kinds:
            return True
        return CLIENT not in (source, target) and any(kind in SUBKINDS.get(each, ()) for each in self.kinds)

    def matches(self, source: str, target: str, kind: MessageKind | None, subject: Subject) -> bool:
        """Whether this fault is aimed at the message. Its `skip` and `next` may still let the message pass.

        A client's schema change has no kind, so only a statement pattern can match it.
        """
        if kind is None:
            is_on_link = bool(self.statement) and not self.kinds and self.joins(source, target)
        else:
            is_on_link = self.touches(source, target, kind)
        if not is_on_link or self.trace not in (0, subject.trace):
            return False
        if self.kinds and kind not in self.kinds and subject.subkind not in self.kinds:
            return False
        return not (self.table or self.statement) or any(
            self.table in ("", table, table.partition(".")[2])
            and (not self.statement or has_pattern(cql, self.statement))
            for table, cql in subject.parts
        )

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
        shares["packet loss"] = self.packet_loss
        effects: dict[str, object] = {f"{name} {value * 100:g}%": value for name, value in shares.items()}
        effects |= {f"delay {self.delay}": self.delay, "hold": self.hold, "reset": self.reset}
        effects["black hole"] = self.black_hole
        limits: dict[str, object] = {
            f"the next {self.next}": self.next,
            "/".join(self.kinds): self.kinds,
            f"of request {self.trace}": self.trace,
            f"on table {self.table}": self.table,
            f"matching {self.statement!r}": self.statement,
            f"after skipping {self.skip}": self.skip,
        }
        scope = _listed(limits, " ")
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


def has_pattern(cql: str, pattern: str) -> bool:
    """Whether the pattern occurs in the text. `*` stands for anything, and case and spacing do not matter.

    The pieces between the stars are found in one pass, where a regular expression could backtrack for hours.
    """
    text, position = _plain(cql), 0
    for piece in map(_plain, pattern.split("*")):
        if (found := text.find(piece, position)) < 0:
            return False
        position = found + len(piece)
    return True


def _plain(text: str) -> str:
    return " ".join(text.split()).casefold()


def _listed(phrases: dict[str, object], separator: str = ", ") -> str:
    """Joins the phrases whose values are true."""
    return separator.join(phrase for phrase, applies in phrases.items() if applies)
