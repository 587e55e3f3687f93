"""A thread whose work no request waits for: compaction, a repair's validation, or a stream."""

from typing import Final

from ringlab.host.capacity.resources import MachineResources
from ringlab.host.capacity.stage import CallLater
from ringlab.host.clock import Clock
from ringlab.model.capacity.description import Capacity
from ringlab.model.capacity.usage import Work

_TURN_S: Final = 0.000_25  # After this much work, the thread queues again behind the requests.


class BackgroundThread:
    """Works off what it was given in short turns on one core and the disk, between those of requests."""

    def __init__(
        self, work: Work, model: Capacity, machine: MachineResources, clock: Clock, call_later: CallLater
    ) -> None:
        self._work = work
        self._model = model
        self._machine = machine
        self._now = clock.monotonic
        self._call_later = call_later
        self._core_s = self._disk_s = 0.0  # What has yet to be booked, before it is scaled.
        self._turn_ends_at: float | None = None  # None while the thread is idle.

    def add(self, rows: int, disk_bytes: int) -> None:
        self._core_s += rows * self._model.costs.merged_row
        self._disk_s += disk_bytes / self._machine.hardware.disk_bandwidth
        if self._turn_ends_at is None:
            self._take_turn()

    def time_left(self) -> float:
        """Returns the least that the rest can take."""
        if self._turn_ends_at is None:
            return 0.0
        return self._turn_ends_at - self._now() + max(self._core_s, self._disk_s) * self._model.scale

    def _take_turn(self) -> None:
        """The disk reads ahead and writes behind, so it works at the same time as the core."""
        if not (longer := max(self._core_s, self._disk_s)):
            self._turn_ends_at = None
            return
        machine, scale, now = self._machine, self._model.scale, self._now()
        share = min(1.0, _TURN_S / longer)
        core_s, disk_s = self._core_s * share, self._disk_s * share
        self._core_s -= core_s
        self._disk_s -= disk_s
        machine.work[self._work] += core_s
        self._turn_ends_at = max(
            machine.cores.occupy(now, core_s * scale), machine.disk.occupy(now, disk_s * scale)
        )
        self._call_later(self._turn_ends_at - now, self._take_turn)
