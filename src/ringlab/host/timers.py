"""Timers for a node whose timers nearly all are cancelled: every request sets one, and is answered in time.

A loop's own timers cost several times as much. Here a timer is an entry in a dict, and only those that are
still set when the earliest falls due are ever sorted.
"""

from asyncio import AbstractEventLoop, TimerHandle
from collections.abc import Callable
from heapq import heapify, heappop, heappush
from itertools import count
from math import ceil, inf

from msgspec import Struct

_FEW = 256


class Alarm(Struct, eq=False):
    due: float
    callback: Callable[[], object] | None
    unsorted: "dict[Alarm, None]"

    def cancel(self) -> None:
        self.callback = None
        self.unsorted.pop(self, None)


class Timers:
    def __init__(self, loop: AbstractEventLoop, monotonic: Callable[[], float]) -> None:
        self._loop = loop
        self._monotonic = monotonic
        self._unsorted: dict[Alarm, None] = {}
        self._heap: list[tuple[float, int, Alarm]] = []
        self._crowded = _FEW  # At this many in the heap, the cancelled ones are thrown out.
        self._order = count()
        self._next_due = inf
        self._timer: TimerHandle | None = None

    def set(self, seconds: float, callback: Callable[[], object]) -> Alarm:
        """A signal's handler may set one of no seconds, which touches nothing that it could interrupt."""
        due = self._monotonic() + seconds
        alarm = Alarm(due, callback, self._unsorted)
        if seconds > 0:
            self._unsorted[alarm] = None
            if due < self._next_due:
                self._wake_at(due, seconds)
        else:
            self._loop.call_soon(_fire, alarm)
        return alarm

    def _wake_at(self, due: float, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._next_due = due
        self._timer = self._loop.call_later(ceil(seconds * 1_000) / 1_000, self._ring)  # uvloop would round.

    def _ring(self) -> None:
        heap, now = self._heap, self._monotonic()
        if len(heap) > self._crowded:
            heap[:] = [entry for entry in heap if entry[2].callback is not None]
            heapify(heap)
            self._crowded = 2 * len(heap) + _FEW
        for alarm in self._unsorted:
            heappush(heap, (alarm.due, next(self._order), alarm))
        self._unsorted.clear()
        while heap and (heap[0][0] <= now or heap[0][2].callback is None):
            if (alarm := heappop(heap)[2]).callback is not None:
                self._loop.call_soon(_fire, alarm)
        self._timer, self._next_due = None, inf
        if heap:
            self._wake_at(heap[0][0], heap[0][0] - now)


def _fire(alarm: Alarm) -> None:
    """One that rang just before may have cancelled it."""
    if alarm.callback is not None:
        alarm.callback()
