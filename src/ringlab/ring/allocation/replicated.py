"""Token allocation for several replicas: greedily take the midpoints that best even out the load.

Nodes are divided into groups: racks, or one group for each node. No group holds two replicas of a key. So a
token makes its node a replica for everything back to the nearest token of its own group, or of the RF-th
other group: the size of that range is the token's load. A candidate's cost is how much it raises the variance
of the loads, summed over both tokens and nodes.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ringlab.ring.allocation.arithmetic import midpoint, size
from ringlab.ring.allocation.java import TokenQueue


@dataclass(eq=False, slots=True)
class _Node:
    group: str
    token_count: int = 0
    load: float = 0.0


@dataclass(eq=False, slots=True)
class _Vnode:
    token: int
    node: _Node
    load: float = 0.0
    least_load: float = 0.0  # What would be left of its load, if the new node put a token just before it.
    before: "_Vnode" = field(init=False)
    after: "_Vnode" = field(init=False)


def balance_replicas(
    owners: Mapping[int, str], groups: Mapping[str, str], group: str, count: int, replication_factor: int
) -> list[int]:
    """Chooses `count` tokens for a newcomer to `group`, given each token's node and each node's group.

    The ring must have at least `count` tokens and `replication_factor` groups.
    """
    ring = _Loads(owners, groups, group, count, replication_factor)
    candidates = {midpoint(vnode.before.token, vnode.token): vnode for vnode in ring.vnodes}
    queue = TokenQueue()
    for token, successor in candidates.items():
        queue.push(ring.cost(token, successor, 1 / count), token)

    chosen: list[int] = []
    while queue and len(chosen) < count:
        token = queue.pop()
        # Earlier choices have made the queued costs stale. Only the best candidate's is recomputed.
        cost = ring.cost(token, candidates[token], (len(chosen) + 1) / count)
        if queue and cost > queue.least_cost:
            queue.push(cost, token)
        else:
            ring.insert(token, candidates[token])
            chosen.append(token)
    return chosen


class _Loads:
    """The ring as a linked list that knows the load of every token and node."""

    def __init__(
        self, owners: Mapping[int, str], groups: Mapping[str, str], group: str, count: int, factor: int
    ) -> None:
        self._factor = factor
        self._ideal = factor / (len(owners) + count)  # The load of each token on a perfect ring.
        # Tokens that are still to be placed are assumed to turn out ideal.
        self._newcomer = _Node(group, count, count * self._ideal)

        nodes = {name: _Node(its_group) for name, its_group in groups.items()}
        self.vnodes = [_Vnode(token, nodes[owners[token]]) for token in sorted(owners)]
        for index, vnode in enumerate(self.vnodes):
            vnode.node.token_count += 1
            _link(self.vnodes[index - 1], vnode)
        for vnode in self.vnodes:
            self._update_load(vnode)

    def cost(self, token: int, successor: _Vnode, progress: float) -> float:
        """Returns how much the variance would rise if the new node took this token.

        The new node's own total is weighted by `progress`, the fraction of its tokens that would then be
        placed.
        """
        ideal, newcomer = self._ideal, self._newcomer
        start, _ = self._range_starts(token, newcomer.group, successor.before)
        load = size(start, token)
        among_tokens = (load - ideal) * (load - ideal) / (newcomer.token_count * newcomer.token_count)
        loads = {newcomer: newcomer.load + (load - ideal)}
        for vnode in self._affected(successor):
            node, load = vnode.node, size(token, vnode.token)
            if load < vnode.least_load:
                load = vnode.least_load
            old, new = vnode.load - ideal, load - ideal
            among_tokens += (new * new - old * old) / (node.token_count * node.token_count)
            loads[node] = loads.get(node, node.load) + (load - vnode.load)

        among_nodes = 0.0
        for node, load in reversed(loads.items()):
            old, new = node.load / node.token_count - ideal, load / node.token_count - ideal
            among_nodes += (new * new - old * old) * (progress if node is newcomer else 1.0)
        return among_tokens + among_nodes

    def insert(self, token: int, successor: _Vnode) -> None:
        vnode = _Vnode(token, self._newcomer, self._ideal)
        _link(successor.before, vnode)
        _link(vnode, successor)
        for changed in (vnode, *self._affected(successor)):
            self._update_load(changed)

    def _update_load(self, vnode: _Vnode) -> None:
        start, latest_start = self._range_starts(vnode.token, vnode.node.group, vnode.before)
        vnode.least_load = 0.0 if latest_start == vnode.token else size(latest_start, vnode.token)
        load = size(start, vnode.token)
        vnode.node.load += load - vnode.load
        vnode.load = load

    def _range_starts(self, token: int, group: str, behind: _Vnode) -> tuple[int, int]:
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

    def _affected(self, vnode: _Vnode) -> Iterable[_Vnode]:
        """Returns the tokens, from `vnode` onwards, that may replicate the range that ends at `vnode`."""
        nearest: dict[str, _Vnode] = {}  # Of each group.
        while len(nearest) < self._factor:
            nearest.setdefault(vnode.node.group, vnode)
            vnode = vnode.after
        return nearest.values()


def _link(before: _Vnode, after: _Vnode) -> None:
    before.after, after.before = after, before
