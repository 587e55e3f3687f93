"""Commands that cut the network, or tamper with the messages on some links."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from random import Random
from typing import Annotated, Self, cast

from ringlab.cluster.backend import Backend
from ringlab.cluster.commands.base import Command
from ringlab.cluster.commands.draws import Draw, Fields, split
from ringlab.cluster.commands.effects import Effect
from ringlab.cluster.commands.faults.healing import ActiveFault, HealCommand, inject
from ringlab.cluster.commands.parameters import DURATION, SHARE, Syntax, argument, flag, joined_names, option
from ringlab.cluster.commands.schema_agreement import whole_schema
from ringlab.cluster.targets import Targets, nodes_named, text_of, words_of
from ringlab.config.arguments import between
from ringlab.config.section import each, integer, text
from ringlab.cql.parse.parser import parse_name
from ringlab.host.faults.kinds import (
    CLIENT,
    KINDS,
    KINDS_WITHOUT_TABLE,
    LinkFault,
    MessageKind,
    NetworkPartition,
    NodeNames,
    kinds_between,
)
from ringlab.util.quantities import Share, distribution, is_instant, seconds, share, spell
from ringlab.util.text import suggestion
from ringlab.util.user_errors import ClusterError, UsageError


def _distribution_text(delay: float | str) -> str:
    """The delay as a `LinkFault` stores it. Raises ValueError unless it is a distribution that delays."""
    written = " ".join(delay.split()) if isinstance(delay, str) else spell(seconds(delay))
    distribution(written)
    if is_instant(written):
        raise ValueError(f"a delay of {written} delays nothing")
    return written


_MOST_MESSAGES = 10**9
_LONGEST_PATTERN = 1_000
_SYSTEM_READ = re.compile(r"\bsystem(_schema|_virtual_schema|_traces)?\.[a-z*]", re.IGNORECASE)
Delay = Annotated[float | str, _distribution_text]  # A duration, or a distribution of durations.
MessageCount = Annotated[int, between(1, _MOST_MESSAGES)]
SkippedCount = Annotated[int, between(0, _MOST_MESSAGES)]

_SIDE, _FROM, _TO = (Syntax(metavar, joined_names, completes="ends") for metavar in ("SIDE", "FROM", "TO"))
_END_HELP = "Nodes, racks or datacenters joined by commas; `all`; or `client`."


def _two_sides(random: Random, nodes: list[str], chosen: list[str]) -> Fields:
    return {"sides": split(random, nodes, chosen)}


def _two_sides_in_any_order(random: Random, nodes: list[str], chosen: list[str]) -> Fields:
    return {"sides": split(random, nodes, chosen)[:: random.choice([1, -1])]}


def _two_ends(random: Random, nodes: list[str], chosen: list[str]) -> Fields:
    source, target = split(random, nodes, chosen)
    return {"source": source, "target": target}


def _node_to_client(random: Random, nodes: list[str], chosen: list[str]) -> Fields:
    return {"source": random.choice(chosen), "target": CLIENT}


def _between_nodes(**options: object) -> Draw:
    return Draw(_two_ends, needs_two_nodes=True, **options, both_ways=[True, False])


class PartitionCommand(Command[ActiveFault]):
    """Cut the network between sides, or between one side and the rest."""

    name = button = "partition"
    examples = ("partition n1 n2,n3", "partition n3")
    effect = Effect.CUTS_NETWORK
    leaves = "standing"
    separator = " | "
    draws = {
        "partition": Draw(_two_sides, needs_two_nodes=True),
        "one_way": Draw(_two_sides_in_any_order, needs_two_nodes=True, one_way=True),
        "black_hole": Draw(_two_sides, needs_two_nodes=True, black_hole=True),
    }

    sides: Sequence[Targets] = argument(_SIDE, _END_HELP, many=True)
    one_way: bool = flag("Lose only what an earlier side sends to a later one.")
    black_hole: bool = flag("Lose packets, which TCP sends again, not whole messages.", Effect.LOSES_PACKETS)

    def run(self, backend: Backend) -> ActiveFault:
        sides = tuple(_resolve(backend, side) for side in self.sides or [()])
        everyone = [name for side in sides for name in side]
        if repeated := [name for name in everyone if everyone.count(name) > 1]:
            raise UsageError(f"{repeated[0]} is on two sides of the partition")
        if len(sides) == 1 and set(everyone) >= set(backend.nodes):
            raise UsageError("a partition needs nodes on its other side")
        return inject(backend, NetworkPartition(sides, self.one_way, self.black_hole))

    def describe(self, result: ActiveFault) -> str:
        return result.announcement

    @classmethod
    def of_button(cls, backend: Backend, chosen: list[str], amount: str) -> Self:
        return cls(sides=[chosen])


class LinkCommand(Command[ActiveFault]):
    """Delay, lose, repeat, reorder or hold the messages from one end to another, or lose its packets."""

    name = "link"
    button = "delay"
    examples = (
        "link n1 all --delay 10ms..50ms --both-ways",
        "link n2 n1 --kind ack --loss 1 --next 1",
        "link all client --statement 'UPDATE * stock' --loss 1 --skip 2 --next 1",
    )
    leaves = "standing"
    separator = " -> "
    draws = {
        "loss": _between_nodes(loss=["5%", "30%", "80%"]),
        "delay": _between_nodes(delay=["exp(5ms)", "10ms..200ms", "pareto(20ms, 1.2)"]),
        "duplicate": _between_nodes(duplicate=["20%", "100%"]),
        "reorder": _between_nodes(reorder=["20%", "80%"]),
        "hold": _between_nodes(hold=True),
        "lost_reply": Draw(_node_to_client, loss="100%", next=1),
        "packet_loss": _between_nodes(packet_loss=["1%", "10%", "50%"]),
    }

    source: Targets = argument(_FROM, _END_HELP)
    target: Targets = argument(_TO, "Likewise.")
    delay: Delay | None = option(
        replace(DURATION, metavar="DELAY"),
        "20ms, 10ms..50ms, exp(20ms), normal(20ms,5ms), pareto(1ms,1.5), or a mixture: '90% 1ms + 10% 1s'.",
        effect=Effect.DELAYS_MESSAGES,
    )
    loss: Share = option(SHARE, "Lose this share: 0.3, 30%, or 1 for all.", 0, effect=Effect.LOSES_MESSAGES)
    duplicate: Share = option(SHARE, "Deliver this share twice.", 0, effect=Effect.REPEATS_MESSAGES)
    reorder: Share = option(
        SHARE, "Let the next message overtake this share.", 0, effect=Effect.DELAYS_MESSAGES
    )
    kind: str | Iterable[str] = option(
        Syntax("KIND", each(text), list[str]), f"Only these: {', '.join(KINDS)}.", ()
    )
    table: str | None = option(Syntax("[KEYSPACE.]TABLE"), "Only the messages about this table.")
    statement: str | None = option(
        Syntax("PATTERN"), "Only a client's statements that contain this, or their replies. * is any text."
    )
    hold: bool = flag("Keep the messages until they are released.", Effect.HOLDS_MESSAGES)
    reset: bool = flag("Reset the client's connection in place of a message.", Effect.LOSES_MESSAGES)
    packet_loss: Share = option(
        SHARE, "Lose this share of packets, which TCP sends again.", 0, effect=Effect.LOSES_PACKETS
    )
    black_hole: bool = flag("Lose every packet.", Effect.LOSES_PACKETS)
    skip: SkippedCount = option(
        Syntax("N", integer(0, _MOST_MESSAGES), int), "Let the first N messages on each link pass.", 0
    )
    next: MessageCount | None = option(
        Syntax("N", integer(1, _MOST_MESSAGES), int), "Touch only the next N messages on each link."
    )
    both_ways: bool = flag("In the other direction too.")

    def run(self, backend: Backend) -> ActiveFault:
        ends = _resolve(backend, self.source), _resolve(backend, self.target)
        delay = "" if self.delay is None else _distribution_text(self.delay)
        chances = share(self.loss), share(self.duplicate), share(self.reorder)
        packet_loss = share(self.packet_loss)
        if not (delay or any(chances) or self.hold or self.reset or packet_loss or self.black_hole):
            raise UsageError(
                "say what happens to the messages: delay, loss, duplicate, reorder, hold or reset; "
                "or to the packets: packet loss or a black hole"
            )
        fault = LinkFault(
            *ends,
            self.both_ways,
            _message_kinds(self.kind),
            delay,
            *chances,
            hold=self.hold,
            reset=self.reset,
            next=self.next or 0,
            table="" if self.table is None else _table_name(backend, self.table),
            statement="" if self.statement is None else _pattern(self.statement),
            skip=self.skip,
            packet_loss=packet_loss,
            black_hole=self.black_hole,
        )
        _check_effects(fault)
        _check_links(fault)
        return inject(backend, fault)

    def describe(self, result: ActiveFault) -> str:
        return result.announcement

    @classmethod
    def of_button(cls, backend: Backend, chosen: list[str], amount: str) -> Self:
        return cls(source=chosen, target="all", delay=amount, both_ways=True)


class ReleaseCommand(Command[list[ActiveFault]]):
    """End a hold, and deliver what it kept."""

    name = "release"

    source: Targets = argument(_FROM, _END_HELP, "all,client")
    target: Targets = argument(_TO, "Likewise.", "all,client")

    def run(self, backend: Backend) -> list[ActiveFault]:
        sources, targets = _resolve(backend, self.source), _resolve(backend, self.target)
        holds = [
            number
            for number, fault in backend.faults.active.items()
            if isinstance(fault, LinkFault) and fault.hold
            if any(source in sources and target in targets for source, target in fault.links())
        ]
        if not holds:
            raise ClusterError("no messages are being held there")
        return HealCommand(faults=holds).run(backend)

    def describe(self, result: list[ActiveFault]) -> str:
        return HealCommand().describe(result)


def _resolve(backend: Backend, end: Targets) -> NodeNames:
    return tuple(nodes_named(backend, end, clients=True))


def _message_kinds(written: str | Iterable[str]) -> tuple[MessageKind, ...]:
    kinds = tuple(dict.fromkeys(word.lower().replace("-", "_") for word in words_of(written)))
    if unknown := [kind for kind in kinds if kind not in KINDS]:
        raise UsageError(f"{unknown[0]!r} is no kind of message; use {', '.join(KINDS)}")
    return cast(tuple[MessageKind, ...], kinds)


def _table_name(backend: Backend, written: str) -> str:
    """The name as a `LinkFault` stores it. The table must exist, so that a misspelt one is not ignored."""
    name = ".".join(filter(None, parse_name(text_of(written))))
    tables = whole_schema(backend).user_tables.values()
    known = sorted({f"{table.keyspace}.{table.name}" if "." in name else table.name for table in tables})
    if name not in known:
        advice = suggestion(name, known) if known else "create it first"
        raise UsageError(f"no table of yours is named {name!r:.100}; {advice}")
    return name


def _pattern(written: str) -> str:
    pattern = " ".join(text_of(written).split())
    if not 0 < len(pattern) <= _LONGEST_PATTERN:
        raise UsageError(f"a statement pattern has from 1 to {_LONGEST_PATTERN:,} characters")
    if _SYSTEM_READ.search(pattern):
        raise UsageError("no statement pattern matches a read of the system tables")
    return pattern


def _check_effects(fault: LinkFault) -> None:
    """Refuses an effect that another would leave no message for."""
    on_survivors = fault.delay or fault.duplicate or fault.reorder or fault.hold
    if fault.black_hole and fault.packet_loss:
        raise UsageError("a black hole loses every packet, so it goes with no packet loss")
    if fault.loses_packets and (on_survivors or fault.loss or fault.reset):
        raise UsageError("a fault acts on packets or on whole messages; for both, make two faults")
    if fault.loses_packets and (fault.kinds or fault.table or fault.statement or fault.skip or fault.next):
        raise UsageError("lost packets stall a whole connection, so take no kind, table, statement or count")
    if fault.reset and (on_survivors or fault.loss):
        raise UsageError("a reset takes the place of the message, so it goes with no other effect")
    if fault.loss == 1 and on_survivors:
        raise UsageError("with every message lost, none is left to delay, duplicate, reorder or hold")


def _check_links(fault: LinkFault) -> None:
    """Refuses a fault that could never touch a message."""
    links = fault.links()
    if not links:
        raise UsageError("a link has two different ends: a node's messages to itself cross no network")
    with_clients = [link for link in links if CLIENT in link]
    if fault.reset and len(with_clients) < len(links):
        raise UsageError("only a link with `client` at one end can be reset")
    if fault.statement and len(with_clients) < len(links):
        raise UsageError(
            "only a link with `client` at one end carries statements; between nodes, use a table"
        )
    if fault.table and (tableless := [kind for kind in fault.kinds if kind in KINDS_WITHOUT_TABLE]):
        raise UsageError(f"no {tableless[0]} message is about one table; leave out the table or that kind")
    if with_clients and (fault.duplicate or fault.reorder):
        raise UsageError("a client's link cannot duplicate or reorder")
    carried = dict.fromkeys(kind for link in links for kind in kinds_between(*link))
    if absent := [kind for kind in fault.kinds if kind not in carried]:
        raise UsageError(f"no {absent[0]} crosses this link, only {' and '.join(carried)}")
