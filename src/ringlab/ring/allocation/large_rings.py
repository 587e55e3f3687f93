"""The fast path of `replicated`, which has numpy weigh all of a ring's candidates at once.

Each number comes from the same operations in the same order as in `loads`, and so agrees to the last bit.
"""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from ringlab.ring.allocation.loads import Loads, TokenOwner, Vnode, linked, rise

_Integers = NDArray[np.int64]
_Floats = NDArray[np.float64]


class LargeRing(Loads):
    """Keeps the `_effect` of every candidate in arrays, in ring order."""

    def choose(self) -> list[int] | None:
        """Returns the tokens that the queue of `balance_replicas` would give, or None if a tie decides them.

        That queue recomputes stale costs, lowest first, until the least new cost is below the next stale one.
        """
        count, tokens = self._newcomer.token_count, list(self.candidates)
        queued = np.append(self.costs(1 / count), np.inf)
        chosen = []
        for number in range(1, count + 1):
            order = queued.argsort()
            stale, fresh = queued[order], self.costs(number / count).take(order, mode="clip")
            seen = int((np.minimum.accumulate(fresh[:-1]) <= stale[1:]).argmax()) + 1
            stale, fresh = stale[: seen + 1], fresh[:seen]
            best = fresh.argmin()
            if len({*stale.tolist()}) <= seen or [*fresh.tolist(), stale[-1]].count(fresh[best]) > 1:
                return None
            queued[order[:seen]] = fresh
            queued[order[best]] = np.inf
            chosen.append(tokens[order[best]])
            self.insert(chosen[-1])
        return chosen

    def costs(self, progress: float) -> _Floats:
        """The `cost` of every candidate."""
        ideal, newcomer = self._ideal, self._newcomer
        loads = np.array([node.load for node in self._numbers])[self._donors]
        among_nodes = sum(rise(loads, loads + self._changes, self._donors_counts, ideal)[::-1])
        own = rise(
            newcomer.load, newcomer.load + self._gained + self._own_change, newcomer.token_count, ideal
        )
        costs: _Floats = self._among_tokens + (among_nodes + own * progress)
        return costs

    def insert(self, token: int) -> None:
        super().insert(token)
        for vnode in self._near(self.candidates[token]):
            if (place := self._places.get(vnode.token)) is not None:
                self._renew(place)

    def _near(self, successor: Vnode) -> Iterator[Vnode]:
        """Yields the end of each range whose candidate is affected by a new token before `successor`."""
        vnode, groups = successor.before, set[str]()
        while len(groups) < self._factor:
            vnode = vnode.before
            groups.add(vnode.node.group)
        *_, last = self._affected(successor)
        while (vnode := vnode.after) is not successor:
            yield vnode
        yield vnode
        while vnode is not last:
            yield (vnode := vnode.after)

    def _renew(self, place: int) -> None:
        self._among_tokens[place], self._gained[place], changes = self._effect(self._midpoints[place])
        self._own_change[place] = changes.pop(self._newcomer, 0.0)
        self._changes[-1, place] = 0.0  # The new node may have left one row without a donor.
        for row, (node, change) in enumerate(changes.items()):
            at = row, place
            self._donors[at], self._donors_counts[at] = self._numbers[node], node.token_count
            self._changes[at] = change

    def _build(self, owners: Mapping[int, str], nodes: dict[str, TokenOwner]) -> dict[int, Vnode]:
        numbers = {name: number for number, name in enumerate(nodes)}
        tokens = np.fromiter(owners, np.int64)
        node_at = np.fromiter(map(numbers.__getitem__, owners.values()), np.int64)
        order = tokens.argsort()
        tokens, node_at = tokens[order], node_at[order]
        groups = {self._newcomer.group: 0}
        group_at = np.array([groups.setdefault(node.group, len(groups)) for node in nodes.values()])[node_at]
        places, ideal, count = np.arange(len(tokens)), self._ideal, self._newcomer.token_count

        behind = _nearest_of_each_group(group_at, (places - 1) % len(places), -1, self._factor)
        loads, least_loads, new_starts = _loads(tokens, group_at, behind)
        token_counts = np.bincount(node_at)
        for node, *its in zip(
            nodes.values(), token_counts.tolist(), np.bincount(node_at, loads).tolist(), strict=True
        ):
            node.token_count, node.load = its

        # These arrays have a column for each candidate, and a row for each token that it takes from.
        affected = _nearest_of_each_group(group_at, places, 1, self._factor)
        midpoints = _midpoints(tokens[places - 1], tokens)
        left = np.maximum(_sizes(midpoints, tokens[affected]), least_loads[affected])
        self._donors = node_at[affected]
        self._donors_counts = counts = token_counts[self._donors].astype(float)
        self._changes = left - loads[affected]
        self._own_change = np.zeros(len(tokens))
        self._gained = gained = _sizes(new_starts, midpoints) - ideal
        among_donors = rise(loads[affected], left, 1, ideal) / (counts * counts)
        self._among_tokens = sum(among_donors, gained * gained / (count * count))

        self._numbers = {node: number for number, node in enumerate(nodes.values())}
        self._midpoints, ends = midpoints.tolist(), tokens.tolist()
        self._places = dict(zip(ends, range(len(ends)), strict=True))
        its_nodes = map(list(self._numbers).__getitem__, node_at.tolist())
        vnodes = linked(list(map(Vnode, ends, its_nodes, loads.tolist(), least_loads.tolist())))
        return dict(zip(self._midpoints, vnodes, strict=True))


def _loads(tokens: _Integers, group_at: _Integers, behind: _Integers) -> tuple[_Floats, _Floats, _Integers]:
    """Returns each token's load and least load, and where the range of a new token before it would start.

    A replicated range starts at the nearest token of its own group, or else of the RF-th other group. The
    new node's group is number 0.
    """
    starts = new_starts = tokens[behind[-1]]
    for nearer in behind[:-1]:
        starts = np.where(group_at[nearer] == group_at, tokens[nearer], starts)
        new_starts = np.where(group_at[nearer] == 0, tokens[nearer], new_starts)
    passed = group_at[behind[:-1]]
    latest_starts = np.where(((passed == group_at) | (passed == 0)).any(axis=0), starts, tokens[behind[-2]])
    least_loads = np.where((group_at == 0) | (latest_starts == tokens), 0.0, _sizes(latest_starts, tokens))
    return _sizes(starts, tokens), least_loads, new_starts


def _nearest_of_each_group(group_at: _Integers, starts: _Integers, step: int, count: int) -> _Integers:
    """Walks the ring from each start. Row n has the places where the walks meet their n-th group."""
    found = [starts]
    while len(found) < count:
        places, walking = found[-1].copy(), np.arange(len(starts))
        while len(walking):
            places[walking] = reached = (places[walking] + step) % len(starts)
            walking = walking[
                np.any([group_at[each[walking]] == group_at[reached] for each in found], axis=0)
            ]
        found.append(places)
    return np.array(found)


def _sizes(left: _Integers, right: _Integers) -> _Floats:
    """`arithmetic.size`. The subtraction wraps around as Java's does."""
    signed = (right - left) * 2.0**-64
    return np.where(signed > 0, signed, signed + 1)


def _midpoints(left: _Integers, right: _Integers) -> _Integers:
    """`arithmetic.midpoint`, whose lap of the ring is one shorter than that of 64-bit arithmetic."""
    lengths = (right - left - (left >= right)).view(np.uint64)
    middles = left + (lengths >> 1).astype(np.int64)
    return np.where(middles < left, middles + 1, middles)
