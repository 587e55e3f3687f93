"""A node's two clocks."""

from collections.abc import Callable

from ringlab.host.faults.kinds import ClockFault

_NO_ERROR = (0, 0.0, 0)  # Skew in microseconds, drift, and the true time since which it has drifted.


class Clock:
    """A wall clock, which faults can make wrong, and a monotonic clock, which they cannot."""

    def __init__(self, wall_us: Callable[[], int], monotonic: Callable[[], float]) -> None:
        self.true_us = wall_us  # The wall clock without any fault.
        self._advanced_us = 0
        self._error = _NO_ERROR
        self._last_unique_us = 0
        self.monotonic = monotonic  # Seconds, for timeouts and failure detection.

    def distort(self, advanced_us: int, fault: ClockFault | None) -> None:
        """Sets how far `advance` has moved every wall clock on, and the fault of this one."""
        error = (round(fault.skew * 1e6), fault.drift, fault.since_us) if fault else _NO_ERROR
        if error != self._error:
            self._last_unique_us = 0  # Otherwise `unique_us` would hide a clock that was set back.
        self._advanced_us, self._error = advanced_us, error

    def now_us(self) -> int:
        """Returns the wall clock, which is used for write timestamps, TTLs and gc_grace."""
        true_us = self.true_us()
        if self._error is _NO_ERROR:
            return true_us + self._advanced_us
        skew_us, drift, since_us = self._error
        return true_us + self._advanced_us + skew_us + int((true_us - since_us) * drift)

    def skewed_us(self) -> int:
        """Returns the wall clock without `advance`, which moves all clocks alike and so ages no message."""
        return self.true_us() if self._error is _NO_ERROR else self.now_us() - self._advanced_us

    def now(self) -> int:
        """Returns the wall clock in whole seconds."""
        return self.now_us() // 1_000_000

    def time_until(self, deadline: float) -> float:
        """Returns the seconds left until a time on the monotonic clock, or zero if it has passed."""
        return max(0.0, deadline - self.monotonic())

    def unique_us(self) -> int:
        """Returns the wall clock, but always more than last time, so that two writes in a row never tie."""
        self._last_unique_us = max(self.now_us(), self._last_unique_us + 1)
        return self._last_unique_us
