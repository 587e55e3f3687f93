"""A run's load over time, in intervals of equal length."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from math import ceil, floor
from statistics import fmean
from typing import Any, NamedTuple

from ringlab.lab.history import Op
from ringlab.model.capacity.usage import RESOURCES, STAGES, NodeUsage, Resource, StageName, Work
from ringlab.util.rounding import Bounds, per_second, percentage
from ringlab.util.user_errors import ClientTimeout

Sample = Mapping[str, NodeUsage]  # Every node at one moment, by name.

_FEWEST_INTERVALS, _MOST_INTERVALS = 4, 100
_DIGITS = 9  # Of a utilisation. Beyond them are only the errors of subtracting samples.
_MOST_READINGS = 20_000  # A large cluster is sampled less often, so that nodes times samples stay below this.


def interval_count(duration: float, nodes: int) -> int:
    """An interval is a second or more where it can be, since chance alone fills a node for shorter ones."""
    return max(_FEWEST_INTERVALS, min(floor(duration), _MOST_INTERVALS, _MOST_READINGS // nodes))


class NodeInterval(NamedTuple):
    """One node during one interval."""

    is_running: bool  # At the interval's end, as are `pending` and `hints`.
    utilisation: dict[Resource, float]  # From 0 to 1.
    work: dict[Work, float]  # The seconds of all cores that each kind of work was given.
    pending: dict[StageName, int]
    dropped: int  # Requests to it as a replica that had expired.
    shed: int  # Clients' requests that it refused, as they had waited too long for a thread.
    hints: int
    hints_throttled: float  # The share of the interval in which hints waited for their throttle.
    too_few_threads: tuple[StageName, ...] = ()  # At full size, though the scale kept that from showing.

    @classmethod
    def between(cls, before: NodeUsage | None, after: NodeUsage | None, seconds: float) -> "NodeInterval":
        """A node is missing from the samples before it is added, and after it is removed."""
        if after is None:
            return cls(False, dict.fromkeys(RESOURCES, 0.0), {}, dict.fromkeys(STAGES, 0), 0, 0, 0, 0.0)
        busy, work = (before.busy, before.work) if before else ({}, {})

        def share(growth: float) -> float:
            return min(1.0, max(0.0, growth / seconds))

        return cls(
            after.is_running,
            {name: share(after.busy.get(name, 0.0) - busy.get(name, 0.0)) for name in RESOURCES},
            {name: total - work.get(name, 0.0) for name, total in after.work.items()},
            {name: after.pending.get(name, 0) for name in STAGES},
            max(0, after.dropped - (before.dropped if before else 0)),
            max(0, after.shed - (before.shed if before else 0)),
            after.hints,
            share(after.hints_throttled - (before.hints_throttled if before else 0.0)),
            tuple(
                name
                for name, used in after.hidden_use.items()
                if before and used - before.hidden_use.get(name, used) > seconds
            ),
        )

    @property
    def busiest(self) -> Resource:
        return max(RESOURCES, key=self.utilisation.__getitem__)

    @property
    def fullness(self) -> float:
        """The utilisation of the busiest resource."""
        return max(self.utilisation.values())

    @property
    def queued(self) -> int:
        return sum(self.pending.values())


class NodeTotals(NamedTuple):
    """One node over many intervals."""

    node: str
    resource: Resource  # The one that reached the peak.
    peak: float
    mean: float  # Of the resource whose mean is the highest.
    queued: int  # The most at any sample.
    dropped: int
    shed: int
    most_hints: int
    hints: int  # At the end.

    @classmethod
    def of(cls, node: str, intervals: Sequence[NodeInterval]) -> "NodeTotals":
        fullest = max(intervals, key=lambda each: each.fullness)
        return cls(
            node,
            fullest.busiest,
            round(fullest.fullness, _DIGITS),
            round(max(fmean([each.utilisation[name] for each in intervals]) for name in RESOURCES), _DIGITS),
            max(each.queued for each in intervals),
            sum(each.dropped for each in intervals),
            sum(each.shed for each in intervals),
            max(each.hints for each in intervals),
            intervals[-1].hints,
        )


@dataclass(frozen=True)
class Load:
    """Each list has an item for each interval. The clients' lists count operations."""

    start: float
    interval: float  # In seconds.
    offered: list[int]  # Those that fell due, whether they were sent or skipped.
    skipped: list[int]
    retries: list[int]  # The attempts after the first. They are not part of `offered`.
    served: list[int]  # Those that ended well. What ends after the run's duration is left out.
    nodes: dict[str, list[NodeInterval]]  # It is empty without a model of capacity.
    # By coordinator: the operations that were skipped while a client waited for an answer that never came.
    unanswered: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(
        cls, ops: Sequence[Op], samples: Sequence[Sample], duration: float, count: int, scale: int
    ) -> "Load":
        """There is a sample at each end of each of the `count` intervals, or there are none.

        The history has no times for skipped operations and retries, so each operation's are spread over it.
        """
        interval = duration / count
        offered, skipped, retries, served = ([0] * count for _ in range(4))

        def add(into: list[int], at: float) -> None:
            if at <= duration:
                into[min(int(at / interval), count - 1)] += scale

        unanswered: Counter[str] = Counter()
        for op in ops:
            if op.skipped and op.error == ClientTimeout.__name__:
                unanswered[op.node] += op.skipped * scale
            add(offered, min(op.start, duration))
            for position in range(1, op.skipped + 1):
                add(skipped, op.start + (min(op.end, duration) - op.start) * position / (op.skipped + 1))
            for position in range(1, op.attempts):
                add(retries, op.start + (op.end - op.start) * position / op.attempts)
            if op.status == "ok":
                add(served, op.end)
        nodes = {
            node: [NodeInterval.between(a.get(node), b.get(node), interval) for a, b in pairwise(samples)]
            for node in dict.fromkeys(node for sample in samples for node in sample)
        }
        offered = [sent + unsent for sent, unsent in zip(offered, skipped, strict=True)]
        return cls(0.0, interval, offered, skipped, retries, served, nodes, unanswered)

    def time(self, position: int) -> float:
        """Returns when the interval at this position begins."""
        return round(self.start + position * self.interval, 6)

    def rate(self, counts: Sequence[int]) -> float:
        """Returns the mean, for each second, of one of the clients' lists."""
        return sum(counts) / (len(counts) * self.interval)

    @property
    def served_share(self) -> float | None:
        return sum(self.served) / sum(self.offered) if any(self.offered) else None

    def totals(self) -> list[NodeTotals]:
        return [NodeTotals.of(node, intervals) for node, intervals in self.nodes.items()]

    def part(self, start: float, end: float, node: str = "") -> "Load":
        """Returns the intervals that overlap this period, of one node or of all."""
        first = min(floor((start - self.start) / self.interval + 1e-9), len(self.offered) - 1)
        kept = slice(first, max(first + 1, ceil((end - self.start) / self.interval - 1e-9)))
        return replace(
            self,
            start=self.time(first),
            offered=self.offered[kept],
            skipped=self.skipped[kept],
            retries=self.retries[kept],
            served=self.served[kept],
            nodes={name: each[kept] for name, each in self.nodes.items() if node in ("", name)},
        )

    def summary(self) -> dict[str, Any]:
        """Returns the part of verdict.json that is about load."""
        clients = {name: getattr(self, name) for name in ("offered", "served", "skipped", "retries")}
        return {
            **{name: round(self.rate(counts), 3) for name, counts in clients.items()},
            "served_share": self.served_share,
            "interval": self.interval,
            "over_time": {
                name: [round(count / self.interval, 3) for count in counts]
                for name, counts in clients.items()
            },
            "nodes": {
                totals.node: {
                    "resource": totals.resource,
                    "peak_utilisation": totals.peak,
                    "mean_utilisation": totals.mean,
                    "most_queued": totals.queued,
                    "dropped": totals.dropped,
                    "shed": totals.shed,
                    "most_hints": totals.most_hints,
                    "pending_hints": totals.hints,
                    "over_time": _over_time(self.nodes[totals.node]),
                }
                for totals in self.totals()
            },
        }

    def __str__(self) -> str:
        return self.described()

    def described(self, bounds: Bounds = ()) -> str:
        """`bounds` are those that the served share is held against."""
        words = f"{per_second(self.rate(self.offered))} offered, {per_second(self.rate(self.served))} served"
        if self.served_share is not None:
            words += f" ({percentage(self.served_share, bounds)})"
        if any(self.skipped):
            words += f", {per_second(self.rate(self.skipped))} never sent"
        return words + (f", and {per_second(self.rate(self.retries))} retries" if any(self.retries) else "")


def fullest(totals: list[NodeTotals], most: int) -> list[NodeTotals]:
    """Keeps the nodes with the highest peaks, in their order."""
    kept = {each.node for each in sorted(totals, key=lambda each: (-each.peak, -each.mean))[:most]}
    return [each for each in totals if each.node in kept]


def _over_time(intervals: Sequence[NodeInterval]) -> dict[str, list[float]]:
    """Series that are zero throughout are left out."""
    series: dict[str, list[float]] = {
        **{name: [round(each.utilisation[name], 4) for each in intervals] for name in RESOURCES},
        **{name: [each.pending[name] for each in intervals] for name in STAGES},
        "dropped": [each.dropped for each in intervals],
        "shed": [each.shed for each in intervals],
        "hints": [each.hints for each in intervals],
    }
    return {name: values for name, values in series.items() if any(values)}
