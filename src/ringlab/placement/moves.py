"""Computes how much data moves, and between which nodes, when one layout becomes another."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from math import gcd, lcm

from ringlab.config.arguments import checked
from ringlab.placement.layout import Layout
from ringlab.ring.ranges import TokenRange
from ringlab.ring.replication import SimpleStrategy
from ringlab.util.display import html_table
from ringlab.util.terminal_table import percent


@dataclass(frozen=True)
class Flow:
    """The data that moves from one node to another."""

    source: str | None  # The node that gives the data up. None for a new copy, which any replica can send.
    target: str | None  # None for a copy that is dropped.
    share: float  # A share of the ring.

    def cells(self) -> list[str]:
        return [self.source or "(a replica)", self.target or "(dropped)", percent(self.share)]


@dataclass(frozen=True)
class Movement:
    """The data that a change of layout moves, compared with what placement by `hash mod N` would move."""

    moved: float  # The share of the new layout's copies that are on a node that did not hold them.
    moved_by_modulo: float  # The same share if each key were kept on node `hash mod N` and the next ones.
    flows: tuple[Flow, ...] = field(repr=False)  # Largest first.

    def _repr_html_(self) -> str:
        moved, by_modulo = percent(self.moved), percent(self.moved_by_modulo)
        caption = f"{moved} of the copies move. Under hash mod N, {by_modulo} would."
        return html_table(
            caption, ["From", "To", "Of the ring"], (flow.cells() for flow in self.flows), len(self.flows)
        )


@checked
def movement(before: Layout, after: Layout) -> Movement:
    """Compares two layouts, and returns what would have to be streamed to get from one to the other."""
    old, new = before.placement, after.placement
    datacenter_of = {member.name: member.datacenter for member in before.members + after.members}
    tokens = sorted({*old.ring.tokens, *new.ring.tokens})
    shares: defaultdict[tuple[str | None, str | None], float] = defaultdict(float)
    for index, token in enumerate(tokens):
        if (was := old.replicas(token)) != (now := new.replicas(token)):
            for pair in _handovers(was, now, datacenter_of):
                shares[pair] += TokenRange(tokens[index - 1], token).fraction
    flows = sorted((Flow(*pair, share) for pair, share in shares.items()), key=lambda flow: -flow.share)
    copies = len(new.replicas(tokens[0]))
    if not copies:
        return Movement(0.0, 0.0, tuple(flows))
    moved = sum(flow.share for flow in flows if flow.target)
    return Movement(moved / copies, 1 - _kept_by_modulo(before, after) / copies, tuple(flows))


def _handovers(
    was: Sequence[str], now: Sequence[str], datacenter_of: dict[str, str]
) -> Iterator[tuple[str | None, str | None]]:
    """Pairs each node that gains a range with one that loses it, in its own datacenter if there is one."""
    losers = [name for name in was if name not in now]
    unpaired = []
    for gainer in (name for name in now if name not in was):
        if near := [name for name in losers if datacenter_of[name] == datacenter_of[gainer]]:
            losers.remove(near[0])
            yield near[0], gainer
        else:
            unpaired.append(gainer)
    yield from zip_longest(losers, unpaired)


def _kept_by_modulo(before: Layout, after: Layout) -> float:
    """Returns how many of a key's copies `hash mod N` would leave in place, on average over all hashes."""
    old_by_node = _residues_by_node(before)
    kept = 0.0
    for name, (new_residues, new_size) in _residues_by_node(after).items():
        if name in old_by_node:
            # By the Chinese remainder theorem, one hash in every lcm(N, M) has a given residue mod N and a
            # given residue mod M if the two agree modulo gcd(N, M). Otherwise no hash has both.
            old_residues, old_size = old_by_node[name]
            common = gcd(old_size, new_size)
            classes = Counter(residue % common for residue in old_residues)
            kept += sum(classes[residue % common] for residue in new_residues) / lcm(old_size, new_size)
    return kept


def _residues_by_node(layout: Layout) -> dict[str, tuple[range, int]]:
    """For each node, the values of `hash mod N` that it would hold, and N."""
    groups = defaultdict(list)
    for member in layout.members:
        groups["" if isinstance(layout.strategy, SimpleStrategy) else member.datacenter].append(member.name)
    return {
        name: (range(index, index - min(layout.strategy.factor_in(datacenter), len(names)), -1), len(names))
        for datacenter, names in groups.items()
        for index, name in enumerate(names)
    }
