"""The load of each token and node, and what a new token would do to it.

Nodes are divided into groups: racks, or one group for each node. No group holds two replicas of a key. So a
token makes its node a replica for everything back to the nearest token of its own group, or of the RF-th
other group: the size of that range is the token's load. A candidate's cost is how much it raises the variance
of the loads, summed over both tokens and nodes.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct

from ringlab.ring.allocation.arithmetic import midpoint, size


class TokenOwner(Struct, eq=False):
    """A node, with the sum of its tokens' loads."""

    group: str
    token_count: int = 0
    load: float = 0.0


class Vnode(Struct, eq=False):
    """One token of a node."""

    token: int
    node: TokenOwner
    load: float = 0.0
    least_load: float = 0.0  # What would be left of its load, if the new node put a token just before it.
    before: Any = None  # Its neighbours on the ring, once it is linked.
    after: Any = None


class Loads:
    """The ring as a linked list that knows the load of every token and node."""

    def __init__(
        self, owners: Mapping[int, str], groups: Mapping[str, str], group: str, count: int, factor: int
    ) -> None:
        self._factor = factor
        self._ideal = factor / (len(owners) + count)  # The load of each token on a perfect ring.
        # Tokens that are still to be placed are assumed to turn out ideal.
        self._newcomer = TokenOwner(group, count, count * self._ideal)
        self.candidates = self._build(
            owners, {name: TokenOwner(its_group) for name, its_group in groups.items()}
        )

    def _build(self, owners: Mapping[int, str], nodes: dict[str, TokenOwner]) -> dict[int, Vnode]:
        """Works out the loads. Returns the midpoint of each range, with the token that ends the range."""
        vnodes = linked([Vnode(token, nodes[owners[token]]) for token in sorted(owners)])
        for vnode in vnodes:
            vnode.node.token_count += 1
            self._update_load(vnode)
        return {midpoint(vnode.before.token, vnode.token): vnode for vnode in vnodes}

    def cost(self, token: int, progress: float) -> float:
        """Returns how much the variance would rise if the new node took this candidate.

        The new node's own total is weighted by `progress`, the fraction of its tokens that would then be
        placed.
        """
        ideal, newcomer = self._ideal, self._newcomer
        among_tokens, gained, changes = self._effect(token)
        own_load = newcomer.load + gained + changes.pop(newcomer, 0.0)
        among_nodes = 0.0
        for node, change in reversed(changes.items()):
            among_nodes += rise(node.load, node.load + change, node.token_count, ideal)
        own: float = rise(newcomer.load, own_load, newcomer.token_count, ideal)
        return among_tokens + (among_nodes + own * progress)

    def _effect(self, token: int) -> tuple[float, float, dict[TokenOwner, float]]:
        """Returns the part of a candidate's cost that only its surroundings decide.

        That is the rise of the variance among tokens, the candidate's load beyond the ideal, and the change
        of load for each node that it takes from.
        """
        ideal, newcomer, successor = self._ideal, self._newcomer, self.candidates[token]
        start, _ = self._range_starts(token, newcomer.group, successor.before)
        gained = size(start, token) - ideal
        among_tokens = gained * gained / (newcomer.token_count * newcomer.token_count)
        changes = {}
        for vnode in self._affected(successor):
            node, load = vnode.node, size(token, vnode.token)
            if load < vnode.least_load:
                load = vnode.least_load
            old, new = vnode.load - ideal, load - ideal
            among_tokens += (new * new - old * old) / (node.token_count * node.token_count)
            changes[node] = load - vnode.load
        return among_tokens, gained, changes

    def insert(self, token: int) -> None:
        successor = self.candidates[token]
        vnode = Vnode(token, self._newcomer, self._ideal, before=successor.before, after=successor)
        vnode.before.after = successor.before = vnode
        for changed in (vnode, *self._affected(successor)):
            self._update_load(changed)

    def _update_load(self, vnode: Vnode) -> None:
        start, latest_start = self._range_starts(vnode.token, vnode.node.group, vnode.before)
        vnode.least_load = 0.0 if latest_start == vnode.token else size(latest_start, vnode.token)
        load = size(start, vnode.token)
        vnode.node.load += load - vnode.load
        vnode.load = load

    def _range_starts(self, token: int, group: str, behind: Vnode) -> tuple[int, int]:
        """Returns the start of a token's replicated range, and the latest that a new token could make it."""
        passed: dict[str, int] = {}  # The nearest token of each other group.
        while behind.node.group != group:
            if behind.node.group not in passed:
                if len(passed) == self._factor - 1:
                    break
                passed[behind.node.group] = behind.token
            behind = behind.before
        if self._newcomer.group == group:
            return behind.token, token
        if self._newcomer.group in passed or len(passed) < self._factor - 1:
            return behind.token, behind.token
        return behind.token, next(reversed(passed.values()))

    def _affected(self, vnode: Vnode) -> Iterable[Vnode]:
        """Returns the tokens, from `vnode` onwards, that may replicate the range that ends at `vnode`."""
        nearest: dict[str, Vnode] = {}  # Of each group.
        while len(nearest) < self._factor:
            nearest.setdefault(vnode.node.group, vnode)
            vnode = vnode.after
        return nearest.values()


def rise(before: Any, after: Any, token_count: Any, ideal: float) -> Any:
    """The rise of the variance among nodes when a node's load changes. It takes numbers or numpy's arrays."""
    old, new = before / token_count - ideal, after / token_count - ideal
    return new * new - old * old


def linked(vnodes: list[Vnode]) -> list[Vnode]:
    before = vnodes[-1]
    for vnode in vnodes:
        before.after = vnode
        vnode.before = before
        before = vnode
    return vnodes
