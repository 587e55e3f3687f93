"""One of Cassandra's pools of threads, with the queue in which requests wait for a thread."""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from heapq import heappop, heappush
from math import ceil, inf
from typing import Final

from msgspec import Struct

from ringlab.host.clock import Clock
from ringlab.model.capacity.usage import Work

CallLater = Callable[[float, Callable[[], object]], object]

_WAITING_HEAP: Final = 2 << 10  # About the bytes that a waiting request takes up, apart from its data.
# A scale shrinks a pool too, but not below this. With fewer, one slow request would hold up all the others.
_FEWEST_THREADS: Final = 4
_NEAR_ENOUGH: Final = 1.25  # A pool that stands for so many times its threads still limits as it should.


class Job(Struct, gc=False):
    """A request that has a thread."""

    stage: "Stage | None"  # None once the thread has been given back.
    began_at: float
    done_at: float  # When the work that it has booked will be done.
    work: Work = "coordination"

    def release(self) -> None:
        """Gives the thread back as of `done_at`. Only the first call counts."""
        if stage := self.stage:
            self.stage = None
            stage.held_s += self.done_at - self.began_at
            heappush(stage.free_at, self.done_at)
            if stage.waiting:
                stage.wake_when_free()


class _Waiting(Struct):
    run: Callable[[Job], object]
    drop: Callable[[], object]
    deadline: float
    heap: int


class Stage:
    """As in Cassandra, a request that has waited too long is dropped only when its turn comes."""

    def __init__(self, threads: int, scale: int, clock: Clock, call_later: CallLater) -> None:
        self.threads = threads
        self._simulated_threads = max(ceil(threads / scale), min(threads, _FEWEST_THREADS))
        self._scale = scale
        self._now = clock.monotonic
        self._call_later = call_later
        self.free_at = [0.0] * self._simulated_threads  # A heap. It lacks the threads that jobs still hold.
        self.waiting: deque[_Waiting] = deque()
        self._wake_at = inf
        self.held_s = 0.0  # The total time for which released jobs held their threads.
        self.heap_bytes = 0  # What the waiting requests take up.

    def start(self) -> Job | None:
        """Takes a thread, if one is free and no request waits for it."""
        free_at = self.free_at
        if self.waiting or not free_at or free_at[0] > (now := self._now()):
            return None
        heappop(free_at)
        return Job(self, now, now)

    def enqueue(
        self, run: Callable[[Job], object], drop: Callable[[], object], timeout: float, size: int = 0
    ) -> None:
        """Calls `run` when a thread is free, or `drop` if that is more than `timeout` from now."""
        heap = (_WAITING_HEAP + size) * self._scale
        self.waiting.append(_Waiting(run, drop, self._now() + timeout, heap))
        self.heap_bytes += heap
        self.wake_when_free()

    @property
    def hidden_use_s(self) -> float:
        """The total time for which all its threads would have been in use, if the scale gives it too many."""
        is_too_large = self._simulated_threads * self._scale > _NEAR_ENOUGH * self.threads
        return self.held_s * self._scale / self.threads if is_too_large else 0.0

    @property
    def pending(self) -> int:
        return len(self.waiting) * self._scale

    @property
    def active(self) -> int:
        free = bisect_right(sorted(self.free_at), self._now())
        return min(self.threads, (self._simulated_threads - free) * self._scale)

    def wake_when_free(self) -> None:
        if self.free_at and self.free_at[0] < self._wake_at:
            self._wake_at = self.free_at[0]
            self._call_later(self._wake_at - self._now(), self._serve_waiting)

    def _serve_waiting(self) -> None:
        waiting, free_at, now = self.waiting, self.free_at, self._now()
        self._wake_at = -inf  # The jobs below need set no timer when they are released.
        try:
            # Adding a delay to the clock can round to just short of the moment that was meant.
            while waiting and free_at and free_at[0] <= now + 1e-9:
                heappop(free_at)
                first = waiting.popleft()
                self.heap_bytes -= first.heap
                job = Job(self, now, now)
                if now > first.deadline:
                    job.release()
                    first.drop()
                else:
                    first.run(job)
        finally:
            self._wake_at = inf
            if waiting:
                self.wake_when_free()
