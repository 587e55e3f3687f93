"""Makes locks wait in virtual time. Events, semaphores, queues and futures are all built on locks."""

import _thread
import queue
import sys
import threading
from collections import Counter
from collections.abc import Callable
from typing import Any

from ringlab.patching.patches import Patches
from ringlab.patching.scheduler import Scheduler, current
from ringlab.patching.stacks import INCIDENTAL, LIBRARIES, PACKAGES, is_incidental

_Lock: Any = _thread.LockType
_RLock: Any = _thread.RLock
_really_restore = _RLock._acquire_restore
_REAL_PATIENCE = 2.0  # Real seconds for which a thread outside the run may keep a lock from the program.
_REAL_MOMENT = 0.25
_ADVICE = "start that thread inside `run`"

_taken_outside: set[int] = set()  # The ids of the locks that a thread outside the run took last.
_wanted_outside: list[int] = []  # The ids of those that such threads are trying to take now.


class _RealLock:
    """A lock that the patches do not reach, because its methods were taken before them."""

    def __init__(self, lock: Any) -> None:
        self.acquire, self.release = lock.acquire, lock.release

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *exception: object) -> None:
        self.release()


def install(patches: Patches) -> None:
    # coverage.py takes a lock from C at each call, which would look like the program's own doing.
    collector = getattr(sys.modules.get("coverage.collector"), "Collector", None)
    for each in getattr(collector, "_collectors", ()):
        if lock := getattr(each, "data_lock", None):
            patches.set(each, "data_lock", _RealLock(lock))
    for kind, acquire in _ACQUIRES.items():
        patches.set(kind, "acquire", acquire)
        patches.set(kind, "__enter__", acquire)
    patches.callback(_taken_outside.clear)
    patches.set(_RLock, "_acquire_restore", _acquire_restore)
    patches.replace(queue.SimpleQueue, "get", _get)
    for name in ("acquire", "_acquire_restore"):
        patches.set(threading.Condition, name, _of_its_lock(name))
    _watch_conditions(patches)


def _acquiring(real: Callable[..., bool], is_free: Callable[[Any], bool]) -> Callable[..., bool]:
    """Builds the `acquire` of one kind of lock. It is the most frequent patch, so it has no wrapper."""

    def acquire(lock: Any, blocking: bool = True, timeout: float = -1) -> bool:
        scheduler = current()
        if scheduler is None:
            return _take_outside(real, lock, blocking, timeout)
        if timeout != -1 and (timeout < 0 or not blocking):
            return real(lock, blocking, timeout)  # This raises Python's own error.
        caller = PACKAGES[sys._getframe(1).f_globals.get("__name__")]
        if caller not in INCIDENTAL:
            scheduler.count_call()
            if caller not in LIBRARIES:
                scheduler.offer_turn()
        if not real(lock, False):
            if not blocking:
                return False
            deadline = None if timeout == -1 else scheduler.loop.now + timeout
            while not _take_from_outside(scheduler, real, lock):
                patience = None if deadline is None else deadline - scheduler.loop.now
                if not scheduler.wait_until(lambda: is_free(lock), patience):
                    return False
        if _taken_outside:
            _taken_outside.discard(id(lock))
        return True

    return acquire


def _take_outside(real: Callable[..., bool], lock: Any, *arguments: object) -> bool:
    """Takes a lock for a thread that is no part of the run, and notes that."""
    _wanted_outside.append(id(lock))
    try:
        is_taken = real(lock, *arguments)
        if is_taken is not False and Scheduler.active:
            _taken_outside.add(id(lock))
        return is_taken
    finally:
        _wanted_outside.remove(id(lock))


def _take_from_outside(scheduler: Scheduler, real: Callable[..., bool], lock: Any) -> bool:
    """Waits in real time if a thread outside the run has the lock, so that the run does not notice.

    A thread that only wanted the lock may have got it just now, and not yet have noted that.
    """
    if real(lock, True, _REAL_MOMENT if id(lock) in _wanted_outside else 0):
        return True
    if id(lock) not in _taken_outside:
        return False
    if not real(lock, True, _REAL_PATIENCE):
        raise scheduler.refuse("a wait for a lock that was taken outside the run", _ADVICE)
    return True


def _is_free_rlock(lock: Any) -> bool:
    return repr(lock).startswith("<unlocked")  # An RLock has no `locked` before Python 3.14.


_ACQUIRES = {
    _Lock: _acquiring(_Lock.acquire, lambda lock: not lock.locked()),
    _RLock: _acquiring(_RLock.acquire, _is_free_rlock),
}


def _acquire_restore(lock: Any, state: object) -> None:
    """A Condition takes its RLock back with this after a wait."""
    if scheduler := current():
        scheduler.wait_until(lambda: _is_free_rlock(lock), None)
        _really_restore(lock, state)
    else:
        _take_outside(_really_restore, lock, state)


def _get(
    scheduler: Scheduler, real: Any, items: Any, block: bool = True, timeout: float | None = None
) -> object:
    scheduler.count_call()
    if block and timeout is not None and timeout < 0:
        return real(items, block, timeout)  # This raises Python's own error.
    if block:
        scheduler.wait_until(items.qsize, timeout, on=items)
    return real(items, False)


def _of_its_lock(name: str) -> property:
    """A Condition copies its lock's methods, so one that was made earlier would keep the real ones."""
    default = getattr(threading.Condition, name, None)

    def get(condition: Any) -> Any:
        return getattr(condition._lock, name, None) or default.__get__(condition)  # type: ignore[union-attr]

    return property(get, lambda condition, method: vars(condition).update({name: method}))


def _watch_conditions(patches: Patches) -> None:
    """Names a signal that passes between the program and a thread that was started earlier."""
    waiting: Counter[threading.Condition] = Counter()  # How many of the program's threads wait on each.
    real_notify = threading.Condition.notify

    def wait(scheduler: Scheduler, real: Any, condition: Any, timeout: float | None = None) -> Any:
        waiting[condition] += 1
        try:
            return real(condition, timeout)
        finally:
            waiting[condition] -= 1
            if not waiting[condition]:
                del waiting[condition]

    def notify(condition: Any, n: int = 1) -> None:
        if scheduler := current():
            # Logging through a queue only sends, so it cannot change the run.
            if len(condition._waiters) > waiting[condition] and not is_incidental(sys._getframe()):
                raise scheduler.refuse("a signal to a thread that was started before the run", _ADVICE)
        elif condition in waiting and (scheduler := Scheduler.active):
            name = threading.current_thread().name
            scheduler.refuse(f"a signal from the thread {name!r}, which was started before the run", _ADVICE)
        real_notify(condition, n)

    patches.replace(threading.Condition, "wait", wait)
    patches.set(threading.Condition, "notify", notify)
