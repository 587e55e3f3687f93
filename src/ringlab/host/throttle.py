"""Paces work in the background, so that it leaves room for requests."""

from math import inf
from typing import Final

from ringlab.host.host import Host
from ringlab.model.capacity.usage import Work

_MOST_SAVED_S: Final = 1.0  # Time in which nothing was done can be made up for, but no more than this.
_LEAST_PAUSE_S: Final = 0.001


class Throttle:
    """A piece of work is done at once, and the next waits until its bytes are paid for.

    Under a model of capacity, the next also waits until the cores and the disk have done that `work`.
    """

    def __init__(self, host: Host, bytes_per_second: float = 0, work: Work | None = None) -> None:
        self._host = host
        self._rate = bytes_per_second / host.scale  # Zero is no limit.
        self._paid_at = host.clock.monotonic()
        self._thread = host.capacity.background(work) if host.capacity and work else None

    def spend(self, size: int, rows: int = 0, written: int = 0) -> None:
        """`size` bytes were read, and count towards the rate. `written` ones only load the disk."""
        if self._rate:
            earliest = self._host.clock.monotonic() - _MOST_SAVED_S
            self._paid_at = max(self._paid_at, earliest) + size / self._rate
        if self._thread:
            self._thread.add(rows, size + written)

    def wait_s(self) -> float:
        wait_s = self._paid_at - self._host.clock.monotonic()
        return max(wait_s, self._thread.time_left()) if self._thread else wait_s

    @property
    def is_ready(self) -> bool:
        return self.wait_s() <= _LEAST_PAUSE_S

    async def wait(self, longest_s: float = inf) -> None:
        clock = self._host.clock
        deadline = clock.monotonic() + longest_s
        while (seconds := min(self.wait_s(), clock.time_until(deadline))) > _LEAST_PAUSE_S:
            await self._host.sleep(seconds)
