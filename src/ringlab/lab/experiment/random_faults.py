"""The `random` entry among an experiment's faults. Each command declares the ways to draw it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from ringlab.cluster.commands.parameters import joined_names
from ringlab.cluster.commands.registry import COMMANDS
from ringlab.cluster.targets import members_named
from ringlab.config.section import Section, duration, duration_range, each, one_of
from ringlab.config.values import KeyPath
from ringlab.lab.experiment.timeline import MOST_STEPS, TimelineStep
from ringlab.ring.ring import Member
from ringlab.util.user_errors import UsageError

# The kinds that are drawn unless a file lists its own. Under these, Cassandra still keeps every write that
# was acknowledged at QUORUM. Adding to this list, or reordering it, changes the faults of every seed.
DEFAULT_KINDS = (
    *("kill", "stop", "pause", "power_loss", "partition", "one_way", "loss", "delay", "duplicate", "reorder"),
    *("hold", "lost_reply", "slow_disk", "full_disk", "flush", "compact", "repair"),
)
_DECLARED = {kind: command for command in COMMANDS.values() for kind in command.draws}
KINDS = {kind: _DECLARED[kind] for kind in (*DEFAULT_KINDS, *_DECLARED)}  # The command of each kind.


def needs_two_nodes(kind: str) -> bool:
    return KINDS[kind].draws[kind].needs_two_nodes


def can_be_undone(kind: str) -> bool:
    """All the commands of one kind agree on this, so one is drawn as a sample and asked."""
    return KINDS[kind](**KINDS[kind].draws[kind].fields(Random(0), ["n1", "n2"])).can_be_undone


@dataclass(frozen=True)
class RandomFaults:
    """Which kinds of fault to draw, how often, and for how long. The times are in seconds."""

    kinds: list[str]
    every: float  # The mean gap between two faults.
    lasts: tuple[float, float]
    start: float
    until: float
    nodes: list[str] | None = None  # The only nodes to strike. None means any.

    @classmethod
    def parse(cls, written: object, key: KeyPath, members: Sequence[Member], end: float) -> "RandomFaults":
        names = "kinds", "nodes", "every", "for", "from", "until"
        section, node_count = Section({} if written is None else written, key, names), len(members)
        possible = [kind for kind in DEFAULT_KINDS if node_count > 1 or not needs_two_nodes(kind)]
        kinds = section.get("kinds", each(one_of(KINDS)), possible)
        if not kinds or (node_count == 1 and any(map(needs_two_nodes, kinds))):
            raise section.error(
                "kinds", "list at least one kind, and network faults only for two nodes or more"
            )
        every = section.get("every", duration, 5.0)
        if every * MOST_STEPS < end:
            raise section.error("every", f"this makes more than the limit of {MOST_STEPS:,} faults")
        lasts = section.get("for", duration_range, (1.0, 10.0))
        if "for" in section and not any(map(can_be_undone, kinds)):
            raise section.error("for", "these kinds happen once, and cannot be undone")
        start, until = section.get("from", duration, 0.0), min(end, section.get("until", duration, end))
        if start >= until:
            raise section.error("from", f"this leaves no time: the faults end at {until:g}s")
        try:
            nodes = (
                members_named(members, section.need("nodes", joined_names)) if "nodes" in section else None
            )
        except UsageError as error:
            raise section.error("nodes", str(error)) from None
        if nodes and "add" in kinds:
            raise section.error("nodes", "`add` strikes no node that exists; give it an entry of its own")
        return cls(kinds, every, lasts, start, until, nodes)

    def draw(self, random: Random, nodes: list[str]) -> Iterator[TimelineStep]:
        chosen = [node for node in nodes if node in (self.nodes or nodes)]
        at = self.start
        while (at := round(at + random.uniform(0, 2 * self.every), 3)) < self.until:
            kind = random.choice(self.kinds)
            lasts = round(random.uniform(*self.lasts), 3) if can_be_undone(kind) else None
            fields = KINDS[kind].draws[kind].fields(random, nodes, chosen)
            yield TimelineStep(at, KINDS[kind](**fields), frozenset(fields), lasts)
