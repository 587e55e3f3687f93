"""Lets a program's threads run one at a time, in an order that the seed decides.

The threads are real, so thread-local data, debuggers and coverage work as always. Only the thread that has
the *turn* runs. When it must wait, it chooses a thread that is ready and hands the turn over. If none is
ready, it runs the simulation's loop until one is, and only then does virtual time pass.
"""

import _thread
import asyncio
import ctypes
import gc
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from random import Random
from typing import Any, TypeVar

from ringlab.patching.stacks import is_called_by_debugger, raise_at_next_line, stack_of
from ringlab.sim.loop import VirtualLoop
from ringlab.util.user_errors import NotDeterministic

T = TypeVar("T")

_SHORTEST_WAIT = 1e-6
# A thread that polls and never waits would stop the clock. So after this many calls of locks and clocks
# within a millisecond, the caller sleeps: for a millisecond at first, and longer as the polling goes on.
_CALLS_PER_PAUSE = 5_000
_SHORTEST_PAUSE, _PAUSE_GROWTH, _LONGEST_PAUSE = 0.001, 1.02, 5.0
_TURNS_PER_COLLECTION = 5_000
_COLLECTIONS_PER_FULL_ONE = 20
_MOST_REFUSALS_TO_END = 100
_REAL_GRACE = 1.0  # Real seconds that a thread gets to end, before it is interrupted.
_REAL_POLL = 20e-6
_REAL_SIGNAL_POLL = 0.1

_really_acquire = _thread.LockType.acquire


class RunEnded(BaseException):
    """Unwinds a thread when its run is over. It is no Exception, so that the program does not catch it."""


class ProgramThread:
    """What the scheduler knows of one thread."""

    def __init__(self, thread: threading.Thread, is_drivers: bool = False) -> None:
        self.thread = thread
        self.is_drivers = (
            is_drivers  # Such a thread's heartbeats do not show that the program makes progress.
        )
        self.turn = _thread.allocate_lock()  # It is released to give this thread the turn.
        _really_acquire(self.turn)
        self.is_waiting = False
        self.waits_for: object = None
        self.has_deadline = False
        self.has_ended = False
        self.refusals_to_end = 0
        # Above 0 while it imports or collects garbage. That work depends on what the process did before.
        self.incidental_depth = 0


class Scheduler:
    """Hands the turn from thread to thread. The thread that builds it is the program's main thread."""

    active: "Scheduler | None" = None  # Patches are global, so a process runs one program at a time.

    def __init__(self, loop: VirtualLoop, seed: str) -> None:
        self.loop = loop
        self.seed = seed
        self._random = Random(f"{seed}/threads")
        self.main = self.running = ProgramThread(threading.current_thread())
        self.threads = {self.main.thread: self.main}
        # The id of the thread that is running the program's code. It is 0 while nodes or this class run.
        self.ident = 0
        self.failure: BaseException | None = None
        self.is_ending = False
        self.progress_at = loop.now  # When a thread of the program's own last ran, or is next expected to.
        self.turns = 0
        self.calls = 0
        self._ready: list[ProgramThread] = []
        self._conditions: dict[ProgramThread, Callable[[], object]] = {}
        self._counting_since = loop.now
        self._pause = _SHORTEST_PAUSE
        self._next_collection = _TURNS_PER_COLLECTION

    # The thread that has the turn calls these.

    def wait(
        self, timeout: float | None, until: Callable[[], object] | None = None, on: object = None
    ) -> None:
        """Gives up the turn until the time is up, `until` is true, or `wake` is called.

        `until` is tested whenever a thread gives up the turn, so nothing has to announce a change. Another
        thread may make it false again before this one runs. `on` is the object that is waited for.
        """
        me = self.running
        me.is_waiting, me.waits_for, me.has_deadline = True, on, timeout is not None
        if until:
            self._conditions[me] = until
        timer = None if timeout is None else self.loop.call_later(max(timeout, _SHORTEST_WAIT), self.wake, me)
        try:
            self._switch()
        finally:
            me.waits_for = None
            if timer:
                timer.cancel()

    def wait_until(self, until: Callable[[], object], timeout: float | None, on: object = None) -> bool:
        """Returns True as soon as `until` is true, and False if the time is up first."""
        deadline = None if timeout is None else self.loop.now + timeout
        while not until():
            if deadline is not None and self.loop.now >= deadline:
                return False
            self.wait(None if deadline is None else deadline - self.loop.now, until, on)
        return True

    def wait_for_future(self, future: asyncio.Future[Any]) -> None:
        """Waits for work on the simulation's loop, such as a command."""
        self.require_turn()
        me = self.running
        future.add_done_callback(lambda _: self.wake(me))
        while not future.done():
            self.wait(None, on=future)

    def offer_turn(self) -> None:
        """Lets the seed choose again among the threads that are ready, this one included."""
        if not (self.is_ending or self.running.incidental_depth):
            self._ready.append(self.running)
            self._switch()

    def count_call(self) -> None:
        self.calls += 1
        if self.calls >= _CALLS_PER_PAUSE:
            pause = self._pause
            self._counting_since, self.calls = self.loop.now + pause, 0
            self._pause = min(pause * _PAUSE_GROWTH, _LONGEST_PAUSE)
            self.wait(pause)

    def stop_counting(self) -> None:
        """Notes that the program is not just polling: it has waited, or sent a request."""
        self._counting_since, self.calls, self._pause = self.loop.now, 0, _SHORTEST_PAUSE

    def outside(self) -> AbstractContextManager[None]:
        """The thread keeps the turn, but has real locks, clocks and sockets."""
        return self._with_ident(0)

    def inside(self) -> AbstractContextManager[None]:
        """Lets a callback of the loop use the patches as the program would. It must not wait."""
        return self._with_ident(_thread.get_ident())

    @contextmanager
    def _with_ident(self, during: int) -> Iterator[None]:
        ident, self.ident = self.ident, during
        try:
            yield
        finally:
            self.ident = ident

    # The loop calls these too.

    def wake(self, thread: ProgramThread) -> None:
        if thread.is_waiting:
            thread.is_waiting = False
            self._conditions.pop(thread, None)
            self._ready.append(thread)

    def start(self, thread: threading.Thread, really_start: Callable[[Any], None], is_drivers: bool) -> None:
        """Starts a real thread, which waits for its first turn."""
        if self.is_ending:
            raise RunEnded
        started, work, is_daemon = ProgramThread(thread, is_drivers), thread.run, thread.daemon
        attributes = vars(thread)
        # It starts as a daemon, so that a thread which refuses to end cannot keep Python from exiting.
        attributes.update(run=lambda: self._serve(started, work), _daemonic=True)
        try:
            with self.outside():
                really_start(thread)
        finally:
            attributes["_daemonic"] = is_daemon
        self.threads[thread] = started
        self._ready.append(started)

    # Any thread may call these.

    def fail(self, error: BaseException) -> None:
        """Ends the run at the next wait. Only the first failure is reported."""
        if self.failure is None and not self.is_ending:
            self.failure = error

    def refuse(self, what: str, advice: str) -> BaseException:
        """Fails the run, even if the program catches the exception that this returns."""
        where = stack_of(_thread.get_ident()).rstrip()
        error = NotDeterministic(f"no seed can replay {what}; {advice}\n{where}")
        self.fail(error)
        return RunEnded() if current() else error

    def require_turn(self) -> None:
        if not current():
            what = f"a call of the simulation from outside the run, in {threading.current_thread().name!r}"
            raise self.refuse(what, "start that thread inside `run`")

    def interrupt(self, thread: ProgramThread) -> None:
        """Raises RunEnded in a thread that is computing, and so would not notice a failure."""
        ident = ctypes.c_ulong(thread.thread.ident or 0)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(RunEnded))

    def take_turn_back(self) -> None:
        """Lets the main thread end the run, when a thread is blocked in C code and ignores `interrupt`."""
        if self.running is not self.main and not self.is_ending:
            self.is_ending, self.running = True, self.main
            self.main.turn.release()

    # The main thread calls these.

    def call_main(self, main: Callable[[], T]) -> T:
        tracer = sys.gettrace()
        try:
            self.ident = _thread.get_ident()
            if self.failure:  # Ctrl-C came while the patches went in.
                raise RunEnded
            return _call_program(main)
        finally:
            self.ident = 0
            if self.main.refusals_to_end >= _MOST_REFUSALS_TO_END:
                sys.settrace(tracer)

    def end_threads(self) -> None:
        """Unwinds the other threads, one after another."""
        self.is_ending = True
        for each in list(self.threads.values())[1:]:
            self.running = each
            if each.turn.locked():
                each.turn.release()
            join = partial(threading.Thread.join, each.thread, _REAL_GRACE)  # A subclass may have its own.
            join()
            if each.thread.is_alive() and each.refusals_to_end < _MOST_REFUSALS_TO_END:
                self.interrupt(each)
                join()
        self.ident = 0

    def _switch(self) -> None:
        me = self.running
        if self.is_ending:
            self._unwind(me)
        try:
            self.ident = 0
            if self._pass_turn() is not me:
                # A signal that comes just before the wait does not end it, so the main thread looks often.
                while not _really_acquire(me.turn, True, _REAL_SIGNAL_POLL if me is self.main else -1):
                    pass
        except BaseException as error:  # Ctrl-C, or a signal handler's exception, came to the main thread.
            self.fail(error)
            if self.running is not me and not _really_acquire(me.turn, True, _REAL_GRACE):
                self.interrupt(self.running)
                _really_acquire(me.turn, True, _REAL_GRACE)
            self.running = me
        self.ident = _thread.get_ident()
        # Another thread goes on after a late failure, since its next wait gives the main thread the turn.
        if self.is_ending or (self.failure and me is self.main):
            self.is_ending = True
            raise RunEnded
        if self.turns >= self._next_collection:
            self._collect_garbage()

    def _pass_turn(self) -> ProgramThread:
        """Chooses the next thread, and lets it run."""
        giver = self.running
        if (chosen := self._choose_next()) is not giver:
            chosen.turn.release()
        return chosen

    def _choose_next(self) -> ProgramThread:
        """Runs the loop until a thread is ready. After a failure, it chooses the main thread."""
        loop, ready = self.loop, self._ready
        for thread in [thread for thread, is_met in self._conditions.items() if is_met()]:
            self.wake(thread)
        if not ready:
            try:
                loop.run_until(lambda: (ready or self.failure) and not loop.has_due_timer())
            except BaseException as error:
                self.fail(error)
            if loop.now - self._counting_since >= _SHORTEST_PAUSE:
                self.stop_counting()
        if self.failure:
            chosen = self.main
        else:
            chosen = ready.pop(self._random.randrange(len(ready)) if len(ready) > 1 else 0)
        if not chosen.is_drivers and loop.now > self.progress_at:
            self.progress_at = loop.now
        self.turns += 1
        self.running = chosen
        return chosen

    def _serve(self, me: ProgramThread, work: Callable[[], object]) -> None:
        del me.thread.run
        _really_acquire(me.turn)
        try:
            self.ident = _thread.get_ident()
            if not self.is_ending:
                _call_program(work)
        except (RunEnded, SystemExit):
            pass
        except BaseException as error:
            error.add_note(f"This was raised in the thread {me.thread.name!r}.")
            self.fail(error)
        if not self.is_ending:
            with self.outside():
                _thread.start_new_thread(self._pass_turn_after, (me,))

    def _pass_turn_after(self, ending: ProgramThread) -> None:
        """A thread keeps the turn until it is gone, because freeing its local data may run any code."""
        while ending.thread.is_alive() and not self.is_ending:
            time.sleep(_REAL_POLL)
        if not self.is_ending:
            self.ident, ending.has_ended = 0, True
            del self.threads[ending.thread]
            chosen = self._choose_next()
            # Logging in the loop makes `threading` list this helper, which the program must not see.
            vars(threading)["_active"].pop(_thread.get_ident(), None)
            chosen.turn.release()

    def _unwind(self, me: ProgramThread) -> None:
        me.refusals_to_end += 1
        if me.refusals_to_end >= _MOST_REFUSALS_TO_END:  # It catches everything and tries again.
            if me is self.main:
                raise_at_next_line(RunEnded)  # That line is in its `except` block.
            else:
                _really_acquire(me.turn)  # It is left waiting for ever.
        raise RunEnded

    def _collect_garbage(self) -> None:
        """Finalizers can close connections, so the collector runs at fixed turns and not when it likes."""
        is_full = self._next_collection % (_TURNS_PER_COLLECTION * _COLLECTIONS_PER_FULL_ONE) == 0
        self._next_collection += _TURNS_PER_COLLECTION
        me, calls = self.running, self.calls
        me.incidental_depth += 1
        gc.collect(2 if is_full else 1)
        me.incidental_depth -= 1
        self.calls = calls


def current() -> Scheduler | None:
    """The scheduler, if a thread of the program is asking. All other threads go on in the real world."""
    scheduler = Scheduler.active
    if scheduler is None or scheduler.ident != _thread.get_ident():
        return None
    return None if "pydevd" in sys.modules and is_called_by_debugger(sys._getframe(2)) else scheduler


def _call_program(work: Callable[[], T]) -> T:
    """Marks the place in a stack at which the program's own frames begin."""
    return work()
