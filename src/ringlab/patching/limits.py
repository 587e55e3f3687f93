"""Ends a run that is deadlocked, lasts too long, or computes without ever waiting."""

import _thread
import asyncio
import threading

from ringlab.patching.patches import Patches
from ringlab.patching.scheduler import ProgramThread, Scheduler
from ringlab.patching.stacks import awaits_of, is_at_breakpoint, stack_of
from ringlab.sim.loop import ScheduledCall
from ringlab.util.quantities import spell
from ringlab.util.user_errors import Deadlock, TimeLimit

# The nodes gossip for ever, so a deadlock shows only as a long silence. The driver's default policy waits
# at most this many seconds before it tries a node again, which could still wake a thread.
_LONGEST_SILENCE = 600.0
_LOOKS_PER_STALL = 4


def install(patches: Patches, scheduler: Scheduler, limit_s: float, stall_s: float) -> None:
    loop = scheduler.loop

    def time_is_up() -> None:
        # A short silence proves nothing while a driver runs, since its answer may be on the way.
        has_driver = any(each.is_drivers for each in scheduler.threads.values())
        if has_driver or not fail_if_deadlocked():
            scheduler.fail(
                TimeLimit(_report(scheduler, f"still running after its limit of {spell(limit_s)}"))
            )

    def fail_if_deadlocked() -> bool:
        threads = [each for each in scheduler.threads.values() if not each.is_drivers]
        if is_deadlocked := scheduler.progress_at < loop.now and all(map(_waits_for_ever, threads)):
            scheduler.fail(Deadlock(_report(scheduler, "in a deadlock: each thread waits with no timeout")))
        return is_deadlocked

    next_look: ScheduledCall

    def look_for_deadlock() -> None:
        nonlocal next_look
        if loop.now - scheduler.progress_at >= _LONGEST_SILENCE:
            fail_if_deadlocked()
        next_look = loop.call_later(_LONGEST_SILENCE / 10, look_for_deadlock)

    next_look = loop.call_later(_LONGEST_SILENCE, look_for_deadlock)
    patches.callback(lambda: next_look.cancel())
    patches.callback(loop.call_later(limit_s, time_is_up).cancel)

    running = _thread.allocate_lock()
    running.acquire()
    # The thread ends a little after the run. If it held the scheduler till then, the whole simulation would
    # survive the next collection of garbage, and be freed only by a slower one.
    watched = [scheduler]
    patches.callback(watched.clear)
    patches.callback(running.release)
    # The `threading` module does not list such a thread, so the program does not see it.
    _thread.start_new_thread(_watch_for_stall, (watched, running, stall_s))


def _waits_for_ever(thread: ProgramThread) -> bool:
    """A wait for a command does not count, since commands have timeouts of their own."""
    return thread.is_waiting and not thread.has_deadline and not isinstance(thread.waits_for, asyncio.Future)


def _watch_for_stall(watched: list[Scheduler], running: _thread.LockType, stall_s: float) -> None:
    """Waits in real time, because a thread that never gives up the turn stops the virtual clock."""
    seen, quiet_looks = None, 0
    while not running.acquire(timeout=stall_s / _LOOKS_PER_STALL):
        if not (scheduler := next(iter(watched), None)):
            return
        now = scheduler.turns, scheduler.calls
        is_quiet = now == seen and scheduler.ident and not is_at_breakpoint(scheduler.ident)
        seen, quiet_looks = now, quiet_looks + 1 if is_quiet else 0
        if quiet_looks >= _LOOKS_PER_STALL:
            name = scheduler.running.thread.name
            state = f"stalled: {name!r} has run for {spell(stall_s)} of real time without waiting"
            scheduler.fail(TimeLimit(_report(scheduler, state)))
            scheduler.interrupt(scheduler.running)
            if quiet_looks > _LOOKS_PER_STALL:
                scheduler.take_turn_back()


def _report(scheduler: Scheduler, state: str) -> str:
    parts = [f"the program is {state}"]
    for each in sorted(scheduler.threads.values(), key=lambda each: each.is_drivers):
        stack = stack_of(each.thread.ident or 0).rstrip()
        parts.append(f"Thread {each.thread.name!r}:\n{stack or '  (idle)'}")
        if isinstance(each.waits_for, asyncio.AbstractEventLoop):
            for task in sorted(asyncio.all_tasks(each.waits_for), key=hash):
                parts.append(f"Its task {task.get_name()!r}:\n{awaits_of(task.get_coro()).rstrip()}")
    if earlier := [repr(each.name) for each in threading.enumerate() if each not in scheduler.threads]:
        parts.append(
            f"These threads were started before the run, and are no part of it: {', '.join(earlier)}"
        )
    return "\n\n".join(parts)
