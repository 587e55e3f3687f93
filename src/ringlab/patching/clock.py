"""Gives a program the simulation's clock, through `time` and `datetime`."""

import operator
import sys
import time
from functools import partial
from typing import Any

import time_machine

from ringlab.patching.patches import Patches, Replacement
from ringlab.patching.scheduler import Scheduler, current
from ringlab.patching.stacks import INCIDENTAL, package_of
from ringlab.sim.host import EPOCH_US

# A monotonic clock starts here. At zero, a program's `last_refresh = 0` would look recent.
_UPTIME_S = 100_000
_UPTIME_CLOCKS = {
    number for name, number in vars(time).items() if name.startswith(("CLOCK_MONOTONIC", "CLOCK_BOOTTIME"))
}


def install(patches: Patches) -> None:
    traveller = patches.enter_context(time_machine.travel(EPOCH_US // 1_000_000, tick=False))
    # time-machine asks this for every reading of the wall clock, such as `time.time` and `datetime.now`.
    patches.set(traveller, "time_ns", _wall_ns)
    for name in ("monotonic", "perf_counter"):
        patches.replace(time, name, _uptime_s)
        patches.replace(time, f"{name}_ns", _uptime_ns)
    patches.replace(time, "clock_gettime", partial(_read_clock, _uptime_s))
    patches.replace(time, "clock_gettime_ns", partial(_read_clock, _uptime_ns))
    patches.replace(time, "sleep", _sleep)
    # A program's own `time_machine.travel` ticks by this.
    patches.replace(vars(time_machine)["_time_machine"], "original_time_ns", lambda *_: _wall_ns())


def _wall_ns() -> int:
    scheduler = current()
    if scheduler is None:
        return time_machine.escape_hatch.time.time_ns()
    if package_of(sys._getframe(1)) not in INCIDENTAL:
        scheduler.count_call()
    return (EPOCH_US + int(scheduler.loop.now * 1e6)) * 1_000


def _uptime_s(scheduler: Scheduler, real: Any) -> float:
    scheduler.count_call()
    return _UPTIME_S + scheduler.loop.now


def _uptime_ns(scheduler: Scheduler, real: Any) -> int:
    return round(_uptime_s(scheduler, real) * 1e9)


def _read_clock(uptime: Replacement, scheduler: Scheduler, real: Any, clock: int, /) -> Any:
    return uptime(scheduler, real) if clock in _UPTIME_CLOCKS else real(clock)


def _sleep(scheduler: Scheduler, real: Any, seconds: float, /) -> None:
    if not (seconds if isinstance(seconds, float) else operator.index(seconds)) >= 0:
        real(seconds)  # This raises Python's own error.
    scheduler.count_call()
    scheduler.wait(seconds)
