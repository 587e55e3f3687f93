"""A node's two clocks."""

from collections.abc import Callable


class Clock:
    def __init__(self, wall_us: Callable[[], int], monotonic: Callable[[], float]) -> None:
        self._wall_us = wall_us
        self._last_unique_us = 0
        self.monotonic = monotonic  # Seconds, for timeouts and failure detection.

    def now_us(self) -> int:
        """The wall clock, for write timestamps, TTLs and gc_grace."""
        return self._wall_us()

    def now(self) -> int:
        return self.now_us() // 1_000_000

    def unique_us(self) -> int:
        """The wall clock, nudged so that it always rises: two writes in a row must not tie."""
        self._last_unique_us = max(self.now_us(), self._last_unique_us + 1)
        return self._last_unique_us
