"""Timers that are cheap to set and to cancel, for a node process. A simulation has its own, in `sim/loop.py`.

Every request sets a timeout, and nearly always cancels it a moment later. The event loop's own timers cost
several times as much for that, which is why they are not used. Here a new timer is only an entry in a dict.
It moves to the heap only if it is still set when the earliest timer falls due.
"""

from asyncio import AbstractEventLoop, TimerHandle
from collections.abc import Callable
from heapq import heapify, heappop, heappush
from itertools import count
from math import ceil, inf
from typing import Protocol

from msgspec import Struct

_FEW = 256  # A heap of no more timers than this is not worth clearing of the cancelled ones.


class Timer(Protocol):
    """A callback that is waiting for its time."""

    def cancel(self) -> None: ...


class PendingTimer(Struct, eq=False):
    """One timer. Its callback is None once it has been cancelled."""

    due: float
    callback: Callable[[], object] | None
    unsorted: "dict[PendingTimer, None]"

    def cancel(self) -> None:
        self.callback = None
        self.unsorted.pop(self, None)


class Timers:
    """Keeps any number of timers, with one timer of the event loop for the earliest of them."""

    def __init__(self, loop: AbstractEventLoop, monotonic: Callable[[], float]) -> None:
        self._loop = loop
        self._monotonic = monotonic
        self._unsorted: dict[PendingTimer, None] = {}
        self._heap: list[tuple[float, int, PendingTimer]] = []
        self._crowded = _FEW  # At this many in the heap, the cancelled ones are thrown out.
        self._order = count()
        self._next_due = inf
        self._wake_up: TimerHandle | None = None

    def set(self, seconds: float, callback: Callable[[], object]) -> PendingTimer:
        """Calls back after a delay.

        With a delay of 0 this is safe in a signal handler: it goes straight to the loop, and leaves the heap
        alone.
        """
        due = self._monotonic() + seconds
        timer = PendingTimer(due, callback, self._unsorted)
        if seconds > 0:
            self._unsorted[timer] = None
            if due < self._next_due:
                self._wake_at(due, seconds)
        else:
            self._loop.call_soon(_fire, timer)
        return timer

    def _wake_at(self, due: float, seconds: float) -> None:
        if self._wake_up:
            self._wake_up.cancel()
        self._next_due = due
        # The delay is rounded up, because uvloop would round it to the nearest millisecond and wake early.
        self._wake_up = self._loop.call_later(ceil(seconds * 1_000) / 1_000, self._fire_due)

    def _fire_due(self) -> None:
        heap, now = self._heap, self._monotonic()
        if len(heap) > self._crowded:
            heap[:] = [entry for entry in heap if entry[2].callback is not None]
            heapify(heap)
            self._crowded = 2 * len(heap) + _FEW
        for timer in self._unsorted:
            heappush(heap, (timer.due, next(self._order), timer))
        self._unsorted.clear()
        while heap and (heap[0][0] <= now or heap[0][2].callback is None):
            if (timer := heappop(heap)[2]).callback is not None:
                self._loop.call_soon(_fire, timer)
        self._wake_up, self._next_due = None, inf
        if heap:
            self._wake_at(heap[0][0], heap[0][0] - now)


def _fire(timer: PendingTimer) -> None:
    """Checks the timer again, because one that fired just before it may have cancelled it."""
    if timer.callback is not None:
        timer.callback()
