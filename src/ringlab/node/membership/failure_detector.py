"""The phi accrual failure detector, with Cassandra's constants.

Suspicion grows with silence, measured in mean intervals between heartbeats. At the default threshold of 8
a peer is convicted after 18.4 of them.
"""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable

_WINDOW = 1_000  # A peer's mean interval between heartbeats is taken over this many of the latest.
_FIRST_INTERVAL = 2.0  # Seconds. A new peer starts with this one interval, so that it has a mean.
_LONGEST_INTERVAL = 2.0  # A longer gap was an outage, and would make the detector slow ever after.
_LN_10 = math.log(10)


class FailureDetector:
    """Tracks the intervals between each node's heartbeats, and says which nodes have been silent too long.

    A node is known by its index in GossipDigests. The figures are kept in arrays, since a simulation of a
    thousand nodes tracks a million pairs.
    """

    def __init__(self) -> None:
        self._last: list[float] = []  # When the latest heartbeat came.
        self._counts: list[int] = []  # How many intervals there have been, inside the window or not.
        self._totals = array("d")  # The sum of the intervals inside the window.
        # A node's nth interval is in column n, modulo the window, until a later one overwrites it.
        self._intervals: defaultdict[int, array[float]] = defaultdict(
            lambda: array("f", [0]) * len(self._last)
        )

    def extend(self, count: int, now: float) -> None:
        """Adds this many nodes, at the next indexes."""
        self._intervals[0].extend([_FIRST_INTERVAL] * count)
        for number in range(1, len(self._intervals)):
            self._intervals[number].extend([0] * count)
        self._last += [now] * count
        self._counts += [1] * count
        self._totals.extend([_FIRST_INTERVAL] * count)

    def remove(self, index: int) -> None:
        del self._last[index], self._counts[index], self._totals[index]
        for column in self._intervals.values():
            del column[index]

    def forget(self, index: int, now: float) -> None:
        """Forgets a node's intervals, because it has restarted."""
        for number, column in self._intervals.items():
            column[index] = 0 if number else _FIRST_INTERVAL
        self._last[index], self._counts[index], self._totals[index] = now, 1, _FIRST_INTERVAL

    def report(self, indexes: Iterable[int], now: float) -> None:
        """Records a new heartbeat from each of these nodes."""
        last, counts, totals, intervals = self._last, self._counts, self._totals, self._intervals
        for index in indexes:
            interval = now - last[index]
            last[index] = now
            if interval <= _LONGEST_INTERVAL:
                column = intervals[counts[index] % _WINDOW]
                totals[index] += interval - column[index]
                column[index] = interval
                counts[index] += 1

    def suspects(self, now: float, threshold: float) -> list[int]:
        """Returns the indexes of the nodes whose phi is above the threshold."""
        # Phi is silence / (mean interval * ln 10), and the mean is total / count. The test avoids dividing.
        longest_silence = threshold * _LN_10
        columns = zip(range(len(self._last)), self._last, self._counts, self._totals, strict=True)
        return [
            index
            for index, last, count, total in columns
            if (now - last) * (count if count < _WINDOW else _WINDOW) > longest_silence * total
        ]
