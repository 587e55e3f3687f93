"""The order in which a coordinator prefers replicas: by where they are, and by how fast they answer reads."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import accumulate

from ringlab.host.host import Host
from ringlab.model.settings import Settings
from ringlab.node.membership.token_metadata import TokenMetadata

_DECAY = 0.75  # A latency's weight shrinks by a factor of e to this power each second, as in Cassandra.
_MERGING_PREFERENCE = 1.5  # One read of two ranges may score this many times as much as two reads together.
_NEGLIGIBLE = 1e-4  # Latencies with less weight than this are forgotten. A new one has a weight of 1.


class _RecentLatencies:
    """One node's read latencies, in whole milliseconds. Newer ones weigh more."""

    def __init__(self) -> None:
        self._weights: dict[int, float] = {}
        self._second = 0

    def add(self, milliseconds: int, second: int) -> None:
        if second != self._second:
            factor, self._second = math.exp(-_DECAY * (second - self._second)), second
            decayed = ((latency, weight * factor) for latency, weight in self._weights.items())
            self._weights = {latency: weight for latency, weight in decayed if weight > _NEGLIGIBLE}
        self._weights[milliseconds] = self._weights.get(milliseconds, 0) + 1

    def median(self) -> int:
        latencies = sorted(self._weights)
        totals = list(accumulate(self._weights[latency] for latency in latencies))
        return next(each for each, total in zip(latencies, totals, strict=True) if total > totals[-1] / 2)


class Snitch:
    """Sorts the live nodes by how near they are to this one, unless that order has become too slow.

    A node's *score* is the median latency of its recent reads, and this node has one too. A node that has not
    been read from scores 0, the best. One that is avoided gets no new score until all are reset.
    """

    def __init__(
        self, host: Host, topology: TokenMetadata, is_up: Callable[[str], bool], settings: Settings
    ) -> None:
        self._host = host
        self._topology = topology
        self._is_up = is_up
        self._settings = settings
        self._latencies: defaultdict[str, _RecentLatencies] = defaultdict(_RecentLatencies)
        self._scores: dict[str, int] = {}  # Scores of 0 are left out.
        self._update_is_due = False
        self.observers: list[Callable[[], None]] = []  # These are called when a score has changed.

    def start(self) -> None:
        if self._settings.dynamic_snitch:
            self._host.every(self._settings.dynamic_snitch_reset_interval, self._reset)

    def record(self, peer: str, sent_at: float) -> None:
        """Notes that a read, sent at this monotonic time, has just been answered or has timed out."""
        if self._settings.dynamic_snitch:
            now = self._host.clock.monotonic()
            milliseconds = int((now - sent_at) * 1000)
            self._latencies[peer].add(milliseconds, int(now))
            if milliseconds != self._scores.get(peer, 0):
                self._schedule_update()

    def sort_by_proximity(self, nodes: Iterable[str]) -> list[str]:
        """Returns the nodes that are up: this node first, then its rack, its datacenter and the rest.

        If a node in that order scores too much worse than the one that deserves its place, scores decide.
        """
        local = self._topology.local.member

        def distance(name: str) -> tuple[bool, ...]:
            member = self._topology.member(name)
            return name != local.name, member.datacenter != local.datacenter, member.rack != local.rack

        nearest = sorted(filter(self._is_up, nodes), key=distance)
        if not self._scores:
            return nearest
        fastest = sorted(nearest, key=self._score)
        tolerance = 1 + self._settings.dynamic_snitch_badness_threshold
        pairs = zip(map(self._score, nearest), map(self._score, fastest), strict=True)
        return fastest if any(near > fast * tolerance for near, fast in pairs) else nearest

    def is_worth_merging(self, merged: list[str], left: list[str], right: list[str]) -> bool:
        """Whether a scan should read two ranges from `merged`, and not each from its own contacts."""
        local = self._topology.local.member.datacenter
        remote = {name for name in merged + left + right if self._topology.member(name).datacenter != local}
        if remote and remote.isdisjoint(left + right):
            return False
        scores = [[self._score(n) for n in each if n in self._latencies] for each in (merged, left, right)]
        return not all(scores) or max(scores[0]) <= _MERGING_PREFERENCE * (max(scores[1]) + max(scores[2]))

    def _score(self, name: str) -> int:
        return self._scores.get(name, 0)

    def _reset(self) -> None:
        self._latencies.clear()
        if self._scores:
            self._schedule_update()

    def _schedule_update(self) -> None:
        """Scores change only at multiples of the update interval. No timer runs while none would change."""
        if not self._update_is_due:
            self._update_is_due = True
            interval = self._settings.dynamic_snitch_update_interval
            self._host.call_later(interval - self._host.clock.monotonic() % interval, self._update)

    def _update(self) -> None:
        self._update_is_due = False
        scores = {peer: score for peer, recent in self._latencies.items() if (score := recent.median())}
        if scores != self._scores:
            self._scores = scores
            for observer in self.observers:
                observer()
