"""The phi accrual failure detector, with Cassandra's constants.

Suspicion grows with silence, measured in mean intervals between heartbeats. At the default threshold of 8
a peer is convicted after 18.4 of them.
"""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable

_WINDOW = 1_000
_FIRST_INTERVAL = 2.0
_LONGEST_INTERVAL = 2.0  # A longer gap was an outage, and would make the detector slow ever after.
_LN_10 = math.log(10)


class FailureDetector:
    """Knows nodes by their place in the roster. A thousand nodes watch a million pairs, hence columns."""

    def __init__(self) -> None:
        self._last: list[float] = []  # When the latest heartbeat came.
        self._counts: list[int] = []  # Of intervals, even those that have left the window.
        self._totals = array("d")  # Of those within it.
        # A node's nth interval is in column n, modulo the window, until a later one overwrites it.
        self._intervals: defaultdict[int, array[float]] = defaultdict(
            lambda: array("f", [0]) * len(self._last)
        )

    def extend(self, count: int, now: float) -> None:
        """Add places at the end."""
        self._intervals[0].extend([_FIRST_INTERVAL] * count)
        for number in range(1, len(self._intervals)):
            self._intervals[number].extend([0] * count)
        self._last += [now] * count
        self._counts += [1] * count
        self._totals.extend([_FIRST_INTERVAL] * count)

    def remove(self, place: int) -> None:
        del self._last[place], self._counts[place], self._totals[place]
        for column in self._intervals.values():
            del column[place]

    def forget(self, place: int, now: float) -> None:
        """The node has begun a new life."""
        for number, column in self._intervals.items():
            column[place] = 0 if number else _FIRST_INTERVAL
        self._last[place], self._counts[place], self._totals[place] = now, 1, _FIRST_INTERVAL

    def report(self, places: Iterable[int], now: float) -> None:
        last, counts, totals, intervals = self._last, self._counts, self._totals, self._intervals
        for place in places:
            interval = now - last[place]
            last[place] = now
            if interval <= _LONGEST_INTERVAL:
                column = intervals[counts[place] % _WINDOW]
                totals[place] += interval - column[place]
                column[place] = interval
                counts[place] += 1

    def suspects(self, now: float, threshold: float) -> list[int]:
        """The places whose phi is above the threshold."""
        patience = threshold * _LN_10
        columns = zip(range(len(self._last)), self._last, self._counts, self._totals, strict=True)
        return [
            place
            for place, last, count, total in columns
            if (now - last) * (count if count < _WINDOW else _WINDOW) > patience * total
        ]
