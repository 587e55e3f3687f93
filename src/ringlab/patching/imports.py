"""Keeps an import from steering a run, since only the first run of a process does that work."""

import importlib
from typing import Any

from ringlab.patching.patches import Patches
from ringlab.patching.scheduler import Scheduler

_ImportLock: Any = vars(importlib)["_bootstrap"]._ModuleLockManager  # Python holds it while a module loads.


def install(patches: Patches) -> None:
    patches.replace(_ImportLock, "__enter__", _begin)
    patches.replace(_ImportLock, "__exit__", _end)


def _begin(scheduler: Scheduler, real: Any, lock: Any) -> None:
    real(lock)
    scheduler.running.incidental_depth += 1
    lock.calls_before = scheduler.calls


def _end(scheduler: Scheduler, real: Any, lock: Any, *exception: object) -> None:
    scheduler.calls = lock.calls_before
    scheduler.running.incidental_depth -= 1
    real(lock, *exception)
