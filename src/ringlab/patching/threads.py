"""Puts the threads that a program starts under the scheduler, and makes executors repeatable."""

import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import count
from multiprocessing.pool import Pool, ThreadPool
from queue import SimpleQueue
from types import SimpleNamespace
from typing import Any
from weakref import WeakSet

from ringlab.patching.hashes import hash_by_age, keep_hashes
from ringlab.patching.patches import Patches, for_the_program
from ringlab.patching.scheduler import Scheduler
from ringlab.patching.stacks import is_users, package_of

DRIVER_THREAD = "Driver"  # The names of the driver's unnamed threads begin with this.
_WORKERS = 8  # The default of an executor or a pool. Python's own depends on the machine's cores.


def install(patches: Patches) -> None:
    patches.replace(threading.Thread, "start", _start)
    patches.replace(threading.Thread, "join", _join)
    patches.replace(threading.Thread, "is_alive", _is_alive)
    hash_by_age(patches, threading.Thread, Future)
    keep_hashes(patches, Future)
    # These number the default names of threads.
    patches.set(threading, "_counter", count(1).__next__)
    patches.set(ThreadPoolExecutor, "_counter", count().__next__)
    patches.replace(ThreadPoolExecutor, "__init__", _new_executor)
    patches.replace(ThreadPool, "__init__", partial(_new_pool, patches))
    wait = for_the_program(vars(Pool)["_wait_for_updates"].__func__, _wait_for_change)
    patches.set(Pool, "_wait_for_updates", staticmethod(wait))
    used: WeakSet[Any] = WeakSet()
    patches.callback(_forget_workers, used)

    def submit(scheduler: Scheduler, real: Any, executor: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if executor not in used and executor._threads:
            name = min(worker.name for worker in executor._threads)
            what = f"work for the thread {name!r}, which was started before the run"
            raise scheduler.refuse(what, "create its executor inside `run`")
        used.add(executor)
        _count_idle_workers(scheduler, executor)
        return real(executor, *arguments, **keywords)

    patches.replace(ThreadPoolExecutor, "submit", submit)


def _start(scheduler: Scheduler, real: Any, thread: threading.Thread) -> None:
    if thread.ident is not None:
        real(thread)  # This raises Python's own error.
    is_drivers = type(thread).__module__.startswith("cassandra.") or thread.name.startswith(DRIVER_THREAD)
    scheduler.start(thread, real, is_drivers)
    if is_users(package_of(sys._getframe(2))):
        scheduler.offer_turn()


def _join(scheduler: Scheduler, real: Any, thread: threading.Thread, timeout: float | None = None) -> None:
    known = scheduler.threads.get(thread)
    if known and known is not scheduler.running:
        scheduler.wait_until(lambda: known.has_ended, timeout)
    elif known or not thread.is_alive():
        with scheduler.outside():
            real(thread, timeout)  # This returns at once, or raises Python's own error.
    else:
        what = f"a wait for the thread {thread.name!r}, which was started before the run"
        raise scheduler.refuse(what, "start that thread inside `run`")


def _is_alive(scheduler: Scheduler, real: Any, thread: threading.Thread) -> Any:
    """A loop may poll this, so it counts as one call, in every version of Python."""
    scheduler.count_call()
    with scheduler.outside():
        return real(thread)


def _new_executor(
    scheduler: Scheduler,
    real: Any,
    executor: Any,
    max_workers: int | None = None,
    *rest: Any,
    **keywords: Any,
) -> None:
    real(executor, _WORKERS if max_workers is None else max_workers, *rest, **keywords)


def _count_idle_workers(scheduler: Scheduler, executor: Any) -> None:
    """Decides whether new work gets a new worker. Each version of Python would count a little differently."""
    work = executor._work_queue
    idle = sum(each.waits_for is work for each in scheduler.threads.values())
    executor._idle_semaphore._value = int(idle > work.qsize())


def _forget_workers(executors: WeakSet[Any]) -> None:
    """An executor may outlive the run, as a module's global does. It then starts new workers."""
    for executor in executors:
        executor._threads.clear()
        executor._idle_semaphore._value = 0
        while not executor._work_queue.empty():
            executor._work_queue.get()


class _Changes(SimpleQueue[None]):
    """Stands in for the real pipe on which a ThreadPool of `multiprocessing` waits for changes."""

    _reader = None  # The pool asks for the end of its pipe.


def _new_pool(
    patches: Patches,
    scheduler: Scheduler,
    real: Any,
    pool: Any,
    processes: int | None = None,
    initializer: Any = None,
    initargs: Any = (),
) -> None:
    context: Any = SimpleNamespace(SimpleQueue=_Changes)
    Pool.__init__(pool, _WORKERS if processes is None else processes, initializer, initargs, None, context)
    patches.callback(pool._terminate.cancel)  # Its threads end with the run, so Python need not stop them.


def _wait_for_change(scheduler: Scheduler, real: Any, sentinels: object, changes: _Changes) -> None:
    changes.get()
