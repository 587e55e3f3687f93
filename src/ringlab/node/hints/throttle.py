"""Limits the rate at which hints are replayed, so that they do not swamp a node that has just come back."""

from ringlab.host.host import Host

_MOST_SAVED_S = 1.0  # Time in which nothing was sent can be made up for, but no more than this.


class Throttle:
    """Paces one delivery. A hint goes at once, and the next waits until its bytes are paid for."""

    def __init__(self, host: Host, bytes_per_second: float) -> None:
        self._clock = host.clock
        self._rate = bytes_per_second  # Zero is no limit.
        self._paid_at = host.clock.monotonic()

    def spend(self, size: int) -> None:
        if self._rate:
            self._paid_at = max(self._paid_at, self._clock.monotonic() - _MOST_SAVED_S) + size / self._rate

    def wait_s(self) -> float:
        return self._paid_at - self._clock.monotonic()
