"""The phi accrual failure detector, with Cassandra's constants.

Suspicion grows with silence, measured in mean intervals between heartbeats. At the default threshold of 8
a peer is convicted after 18.4 of them.
"""

import math
from collections import deque

_WINDOW = 1_000
_FIRST_INTERVAL = 2.0
_LONGEST_INTERVAL = 2.0  # A longer gap was an outage, and would make the detector slow ever after.
_LN_10 = math.log(10)


class ArrivalWindow:
    __slots__ = ("_intervals", "_last", "_total")

    def __init__(self, now: float) -> None:
        self._intervals = deque([_FIRST_INTERVAL])
        self._total = _FIRST_INTERVAL
        self._last = now

    def report(self, now: float) -> None:
        interval, self._last = now - self._last, now
        if interval <= _LONGEST_INTERVAL:
            self._intervals.append(interval)
            self._total += interval
            if len(self._intervals) > _WINDOW:
                self._total -= self._intervals.popleft()

    def phi(self, now: float) -> float:
        return (now - self._last) * len(self._intervals) / self._total / _LN_10
