"""Which anomalies a report explains, and which of those it draws."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import TypeVar

from ringlab.lab.checks.findings import Anomaly
from ringlab.lab.explain.explainer import Explanation
from ringlab.lab.history import FINAL
from ringlab.lab.running.record import RunRecord

MOST_EXPLAINED = 300  # For each check.
MOST_DRAWN = 6

T = TypeVar("T")


@dataclass(slots=True)
class Case:
    """An anomaly as the report lists it. Only some cases get an explanation, and fewer get a diagram."""

    anomaly: Anomaly
    explanation: Explanation | None = None
    figure: int | None = None  # The number of its diagram.

    @property
    def at(self) -> float:
        """When the anomaly happened. If only a final read shows it, that is when the write began."""
        read = self.anomaly.op
        write = self.anomaly.missed or next(iter(self.explanation.ops if self.explanation else ()), read)
        return write.start if read.client == FINAL else read.start


def gather(outcome: RunRecord) -> dict[str, list[Case]]:
    """Returns the cases by check. Checks with unmet expectations come first, then those with met ones."""
    expectations = [*outcome.unmet, *outcome.experiment.expectations]
    gathered, figures = {}, 0
    for check in dict.fromkeys([*(each.check for each in expectations), *outcome.findings]):
        cases = [Case(anomaly) for anomaly in outcome.findings[check].anomalies]
        by_cause: dict[str, list[Case]] = defaultdict(list)
        for case in _spread(sorted(cases, key=lambda case: case.at), MOST_EXPLAINED):
            case.explanation = outcome.explain(case.anomaly)
            if case.explanation.events:
                by_cause[_cause(case.explanation)].append(case)
        for case in sorted(_varied(list(by_cause.values())), key=lambda case: case.at):
            case.figure = figures = figures + 1
        if cases:
            gathered[check] = sorted(cases, key=lambda case: case.at)
    return gathered


def _cause(explanation: Explanation) -> str:
    """Returns the explanation without its numbers, so that anomalies with the same cause compare equal."""
    return " ".join(sorted({re.sub(r"[\d.,]+( m?s\b)?", "", line) for line in explanation.lines[1:]}))


def _varied(causes: list[list[Case]]) -> list[Case]:
    """Picks the cases to draw: from each cause in turn, the commonest first, and spread over time."""
    causes = sorted(causes, key=len, reverse=True)
    shares = [0] * len(causes)
    wanted = min(MOST_DRAWN, sum(map(len, causes)))
    for turn in cycle(range(len(causes))):
        if sum(shares) == wanted:
            break
        shares[turn] += shares[turn] < len(causes[turn])
    return [case for cases, share in zip(causes, shares, strict=True) for case in _spread(cases, share)]


def _spread(items: Sequence[T], count: int) -> list[T]:
    """Picks `count` of the items, evenly spaced."""
    count = min(count, len(items))
    return [items[(2 * n + 1) * len(items) // (2 * count)] for n in range(count)]
