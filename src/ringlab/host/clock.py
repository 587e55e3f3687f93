"""A node's two clocks."""

from collections.abc import Callable

from ringlab.host.faults import ClockFault


class Clock:
    def __init__(self, wall_us: Callable[[], int], monotonic: Callable[[], float]) -> None:
        self._true_us = wall_us
        self._offset_us = 0
        self._drift, self._drifting_since_us = 0.0, 0
        self._last_unique_us = 0
        self.monotonic = monotonic  # Seconds, for timeouts and failure detection.

    def distort(self, advanced_us: int, fault: ClockFault | None) -> None:
        self._offset_us = advanced_us + (round(fault.skew * 1e6) if fault else 0)
        self._drift, self._drifting_since_us = (fault.drift, fault.since_us) if fault else (0.0, 0)

    def now_us(self) -> int:
        """The wall clock, for write timestamps, TTLs and gc_grace."""
        true_us = self._true_us()
        return true_us + self._offset_us + int((true_us - self._drifting_since_us) * self._drift)

    def now(self) -> int:
        return self.now_us() // 1_000_000

    def unique_us(self) -> int:
        """The wall clock, nudged so that it always rises: two writes in a row must not tie."""
        self._last_unique_us = max(self.now_us(), self._last_unique_us + 1)
        return self._last_unique_us
