"""Finds the knee of a sweep over a rate: the load beyond which the cluster no longer keeps up."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Final, NamedTuple

from ringlab.lab.load.bottleneck import SATURATED, utilisation
from ringlab.lab.sweeps.combination import Combination
from ringlab.util.rounding import per_second, percentage, span

_LEAST_SERVED = 0.95
_MOST_SLOWING = 3
RULE: Final = (
    f"A rate is past the knee if under {_LEAST_SERVED:.0%} of it is served, if a resource of some node is "
    f"{SATURATED:.0%} busy over the whole run, or if median latency is over {_MOST_SLOWING} times that "
    "at the lowest rate."
)


class CurvePoint(NamedTuple):
    """The means over the seeds at one rate. Load is in operations a second, for all clients together."""

    value: str  # As the grid gives it.
    offered: float
    served: float
    p50: float | None  # There is no latency if nothing succeeded.
    p99: float | None
    utilisation: float | None  # The highest mean of any node's resource. It needs a model of capacity.
    bottleneck: str | None  # The words of the first run among those with the commonest kind.

    @classmethod
    def of(cls, value: str, combination: Combination) -> "CurvePoint | None":
        """Returns None if every run crashed."""
        loads = [trial.load for trial in combination.trials if trial.load]
        if not loads:
            return None

        def mean(field: str) -> float | None:
            known = [value for each in loads if (value := getattr(each, field)) is not None]
            return fmean(known) if known else None

        ((kind, _),) = Counter(each.bottleneck for each in loads).most_common(1)
        words = next(each.bottleneck_words for each in loads if each.bottleneck == kind)
        offered, served = mean("offered") or 0.0, mean("served") or 0.0
        return cls(value, offered, served, mean("p50"), mean("p99"), mean("mean_utilisation"), words)

    def strain(self, lowest: "CurvePoint") -> str | None:
        """Says why this rate is past the knee, if it is."""
        if self.served < _LEAST_SERVED * self.offered:
            return f"only {percentage(self.served / self.offered, [_LEAST_SERVED], decimals=0)} is served"
        if self.utilisation is not None and self.utilisation >= SATURATED:
            return f"a node is {utilisation(self.utilisation)} busy"
        if self.p50 and lowest.p50 and self.p50 > _MOST_SLOWING * lowest.p50:
            # Each is rounded on its own side of this, so the two as written still keep to the rule.
            between = (self.p50 + _MOST_SLOWING * lowest.p50) / 2
            before, now = span(lowest.p50, [between / _MOST_SLOWING]), span(self.p50, [between])
            return f"median latency has risen from {before} to {now}"
        return None


@dataclass(frozen=True)
class Curve:
    """The rates of a sweep, at one value of each other path of its grid."""

    path: str
    values: dict[str, str]  # Those other values.
    points: list[CurvePoint]  # In order of offered load.

    @property
    def label(self) -> str:
        return ", ".join(f"{path}={value}" for path, value in self.values.items())

    @property
    def past(self) -> CurvePoint | None:
        """The lowest rate that is past the knee."""
        return next((point for point in self.points if point.strain(self.points[0])), None)

    @property
    def knee(self) -> CurvePoint | None:
        """The rate before that one. There is none unless the rates lie on both sides of the knee."""
        position = self.points.index(self.past) if self.past else 0
        return self.points[position - 1] if position else None

    @property
    def words(self) -> str:
        lowest, past, knee = self.points[0], self.past, self.knee
        if past is None:
            return f"not reached: the cluster keeps up with {self._named(self.points[-1])}. Try higher rates."
        cause = f" Bottleneck there: {past.bottleneck}." if past.bottleneck else ""
        if knee is None:
            return (
                f"not bracketed: already at {self._named(past)}, {past.strain(lowest)}. "
                f"Try lower rates.{cause}"
            )
        return f"after {self._named(knee)}. At {self._named(past)}, {past.strain(lowest)}.{cause}"

    def summary(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "values": self.values,
            "knee": self.knee and self.knee.offered,
            "past_knee": self.past and self.past.offered,
            "summary": self.words,
            "rule": RULE,
            "points": [point._asdict() for point in self.points],
        }

    def _named(self, point: CurvePoint) -> str:
        return f"{per_second(point.offered)} offered ({self.path}={point.value})"


def curves_of(paths: list[str], combinations: list[Combination]) -> list[Curve]:
    """Returns no curves unless the grid has several values of a rate. The first such path is followed."""
    rates = [path for path in paths if path.startswith("clients.") and "rate" in path.split(".")]
    path = next((path for path in rates if len({each.values[path] for each in combinations}) > 1), None)
    if path is None:
        return []
    points = defaultdict(list)
    for each in combinations:
        if point := CurvePoint.of(each.values[path], each):
            points[tuple(item for item in each.values.items() if item[0] != path)].append(point)
    return [
        Curve(path, dict(others), sorted(some, key=lambda point: point.offered))
        for others, some in points.items()
    ]
