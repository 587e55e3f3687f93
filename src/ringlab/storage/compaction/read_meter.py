"""How often an SSTable is read, by which size-tiered compaction chooses among buckets."""

import math
from collections.abc import Callable

_TICK_S = 5.0
_KEPT = math.exp(-_TICK_S / 7200)  # The share of the average that outlasts one tick.


class ReadMeter:
    """A moving average of the reads per second over about two hours. It begins at the first tick's rate."""

    def __init__(self, monotonic: Callable[[], float]) -> None:
        self._monotonic = monotonic
        self._next_tick = monotonic() + _TICK_S
        self._uncounted = 0
        self._rate: float | None = None

    def mark(self) -> None:
        self._tick()
        self._uncounted += 1

    def rate(self) -> float:
        self._tick()
        return self._rate or 0.0

    def _tick(self) -> None:
        if (late := self._monotonic() - self._next_tick) < 0:
            return
        idle_ticks = int(late / _TICK_S)
        latest, self._uncounted = self._uncounted / _TICK_S, 0
        average = latest if self._rate is None else latest + (self._rate - latest) * _KEPT
        self._rate = average * _KEPT**idle_ticks
        self._next_tick += (idle_ticks + 1) * _TICK_S
