"""One run of a user's program: the patches go in, the program runs, and Python is put back as it was."""

import asyncio
import gc
import logging
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import partial
from inspect import iscoroutine
from typing import Any

from ringlab.patching import (
    clock,
    event_loop,
    imports,
    limits,
    locks,
    randomness,
    real_world,
    signals,
    threads,
)
from ringlab.patching.driver.clusters import Drivers
from ringlab.patching.driver.connection import Nodes
from ringlab.patching.driver.requests import RequestLog
from ringlab.patching.patches import Patches
from ringlab.patching.scheduler import RunEnded, Scheduler
from ringlab.sim.loop import VirtualLoop
from ringlab.util.user_errors import UsageError

_one_at_a_time = threading.Lock()  # The threads of a Dask worker may each want to run a program.


class Program:
    """A user's program on a simulation's loop. It is run once, on the thread that built it."""

    def __init__(self, loop: VirtualLoop, seed: str, nodes: Nodes, requests: RequestLog) -> None:
        if Scheduler.active and threading.current_thread() in Scheduler.active.threads:
            raise UsageError("`run` cannot be called inside another `run`; just call the function")
        self.scheduler = Scheduler(loop, seed)
        self._drivers = Drivers(self.scheduler, nodes, requests)

    def run(self, main: Callable[[], Any], limit_s: float, stall_s: float) -> Any:
        scheduler, result = self.scheduler, None
        with _one_at_a_time, Patches() as patches:
            self._install(patches, limit_s, stall_s)
            try:
                with suppress(RunEnded):
                    result = scheduler.call_main(partial(_to_the_end, main))
            except BaseException:
                if scheduler.failure is None:  # Otherwise this only followed from being unwound.
                    raise
            finally:
                self._end_threads()
        if scheduler.failure:
            raise scheduler.failure
        return result

    def start_thread(self, work: Callable[[], object]) -> None:
        """Starts a thread of the program from the simulation's loop."""
        with self.scheduler.inside():
            threading.Thread(target=work, daemon=True).start()

    def expect_action(self, moment: float) -> None:
        """Until then, a silence is no deadlock, since the action may wake a thread."""
        self.scheduler.progress_at = max(self.scheduler.progress_at, moment)

    def outside(self) -> AbstractContextManager[None]:
        """During the block, the calling thread has real time and sockets, and no other thread runs."""
        return self.scheduler.outside()

    def drivers_are_connected(self) -> bool:
        return self._drivers.are_connected()

    def _install(self, patches: Patches, limit_s: float, stall_s: float) -> None:
        scheduler = self.scheduler
        signals.install(patches, scheduler)
        limits.install(patches, scheduler, limit_s, stall_s)
        if gc.isenabled():
            patches.callback(gc.enable)
            gc.disable()
        imports.install(patches)
        locks.install(patches)
        threads.install(patches)
        clock.install(patches)
        randomness.install(patches, scheduler.seed)
        event_loop.install(patches)
        real_world.install(patches)
        self._drivers.install(patches)
        patches.set(scheduler.loop, "wait_for", scheduler.wait_for_future)
        patches.set(Scheduler, "active", scheduler)

    def _end_threads(self) -> None:
        """Logging is off meanwhile, since executors and the driver would report their unwinding as errors."""
        level = logging.root.manager.disable
        logging.disable()
        try:
            self.scheduler.end_threads()
        finally:
            logging.disable(level)


def _to_the_end(main: Callable[[], Any]) -> Any:
    result = main()
    return asyncio.run(result) if iscoroutine(result) else result
