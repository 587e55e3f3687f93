"""Identical servers that take work first come, first served: a node's cores, its disk, or a link.

Work is booked when it arrives, and so needs no timer: the queue only keeps when each server will be free.

Under a `scale`, one piece of work stands for that many, so it keeps a server for that many times as long. The
utilisation is then that of the full-size cluster, and so is a backlog that overload builds. But the waits
that come from chance, when a few pieces happen to arrive together, are `scale` times too long. So the part of
a backlog that chance can explain is divided by the scale, and the rest is waited in full.
"""

from heapq import heapreplace
from typing import Final

# Chance explains a backlog of up to so many typical pieces of work. It rarely makes more below 90% load.
_BY_CHANCE: Final = 40
_NEW_WEIGHT: Final = 1 / 256  # The weight of the latest piece in the means that say what is typical.


class Queue:
    """All times are in seconds, on the simulation's clock."""

    __slots__ = ("_free_at", "_is_shared", "_mean", "_mean_square", "_scale", "booked")

    def __init__(self, servers: int, scale: int, is_shared: bool = False) -> None:
        """Shared servers switch between their work, as cores do, so a short piece passes the long ones."""
        self._is_shared = is_shared
        self._free_at = [0.0] * servers  # A heap.
        self._scale = scale
        self._mean = self._mean_square = 0.0
        self.booked = 0.0  # The total time of all servers, including what lies in the future.

    def serve(self, now: float, seconds: float) -> float:
        """Books work that takes one server so long. Returns its wait and its own time together."""
        free_at, scale = self._free_at, self._scale
        self.booked += (occupied := seconds * scale)
        self._mean += (seconds - self._mean) * _NEW_WEIGHT
        if scale > 1:
            self._mean_square += (seconds * seconds - self._mean_square) * _NEW_WEIGHT
        if (backlog := free_at[0] - now) <= 0:
            heapreplace(free_at, now + occupied)
            return seconds
        heapreplace(free_at, free_at[0] + occupied)
        if not seconds:
            return 0.0
        mean = self._mean
        if scale > 1:
            # An arrival is likelier to meet a long piece than a short one, so each is weighed by its length.
            typical = self._mean_square / mean
            backlog = max(backlog / scale, backlog - _BY_CHANCE * scale * typical / len(free_at))
        return seconds + (backlog * seconds / mean if self._is_shared and seconds < mean else backlog)

    def occupy(self, now: float, seconds: float) -> float:
        """Books a server for work that no request waits for, already scaled. Returns when it ends."""
        self.booked += seconds
        heapreplace(self._free_at, end := max(now, self._free_at[0]) + seconds)
        return end

    def busy(self, now: float) -> float:
        """Returns the seconds for which the whole queue has been in use so far."""
        return max(0.0, self.booked - self._ahead(now)) / len(self._free_at)

    def clear(self, now: float) -> None:
        """Forgets the work that has yet to be done."""
        self.booked -= self._ahead(now)
        self._free_at = [0.0] * len(self._free_at)

    def _ahead(self, now: float) -> float:
        return sum(moment - now for moment in self._free_at if moment > now)
