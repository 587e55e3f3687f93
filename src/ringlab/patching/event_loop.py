"""Gives a program asyncio's own event loop, with a virtual wait in place of the wait for sockets."""

import asyncio
from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any

from ringlab.patching.patches import Patches
from ringlab.patching.real_world import ADVICE
from ringlab.patching.scheduler import Scheduler, current
from ringlab.patching.stacks import package_of
from ringlab.sim.loop import restore_running_loop, set_running_loop
from ringlab.util.user_errors import UsageError

_REFUSED = """create_connection create_server create_datagram_endpoint create_unix_connection
create_unix_server sock_connect sock_accept add_reader add_writer connect_read_pipe connect_write_pipe
subprocess_exec subprocess_shell add_signal_handler"""
# Python 3.14 warns of the public name.
_get_policy: Any = getattr(asyncio.events, "_get_event_loop_policy", asyncio.get_event_loop_policy)


def install(patches: Patches) -> None:
    ages = count(1)
    policy = _get_policy()
    patches.replace(type(policy), "new_event_loop", lambda *_: _ProgramLoop(ages))
    # `get_event_loop` must not carry this thread's loop into the run, or the program's loop out of it.
    for name in vars(type(policy._local)).keys() & {"_loop", "_set_called"}:
        patches.set(policy._local, name, None)
    # A notebook calls `run` from a loop that is running, and that would keep the program from starting one.
    patches.callback(restore_running_loop, *set_running_loop(None))


class _HashedByAge:
    """`asyncio.wait` and `as_completed` keep sets, whose order would otherwise follow addresses in memory."""

    def __init__(self, age: int, *arguments: Any, **keywords: Any) -> None:
        self._age = age
        super().__init__(*arguments, **keywords)

    def __hash__(self) -> int:
        return self._age


class _Future(_HashedByAge, asyncio.Future[Any]):
    pass


class _Task(_HashedByAge, asyncio.Task[Any]):
    pass


class _ProgramLoop(asyncio.BaseEventLoop):
    """The base class has all but the sockets. It calls `_selector.select` when it has nothing to do."""

    def __init__(self, ages: Iterator[int]) -> None:
        super().__init__()
        self._selector = self
        self._ages = ages
        self._is_woken = False
        self.set_task_factory(self._new_task)
        for name in _REFUSED.split():
            setattr(self, name, partial(_refuse, name))

    def select(self, timeout: float | None) -> list[object]:
        _scheduler().wait_until(lambda: self._is_woken, timeout, on=self)
        self._is_woken = False
        return []

    def _write_to_self(self) -> None:
        """`call_soon_threadsafe` ends the wait with this."""
        if Scheduler.active:
            Scheduler.active.require_turn()
        self._is_woken = True

    def _process_events(self, events: list[object]) -> None:
        """There are no sockets, so there are no events."""

    def _asyncgen_firstiter_hook(self, generator: Any) -> None:
        """Nodes also run on this thread while it waits. The loop must not close their async generators."""
        if not _is_nodes(generator):
            super()._asyncgen_firstiter_hook(generator)  # type: ignore[misc]

    def _asyncgen_finalizer_hook(self, generator: Any) -> None:
        if not _is_nodes(generator):
            super()._asyncgen_finalizer_hook(generator)  # type: ignore[misc]

    def create_future(self) -> asyncio.Future[Any]:
        return _Future(next(self._ages), loop=self)

    def _new_task(self, loop: Any, coroutine: Any, **options: Any) -> asyncio.Task[Any]:
        age = next(self._ages)
        return _Task(age, coroutine, loop=self, **options | {"name": options.get("name") or f"Task-{age}"})


def _is_nodes(generator: Any) -> bool:
    return package_of(generator.ag_frame) == "ringlab"


def _refuse(name: str, /, *arguments: Any, **keywords: Any) -> None:
    raise _scheduler().refuse(f"an event loop's real socket, pipe, process or signal (`{name}`)", ADVICE)


def _scheduler() -> Scheduler:
    if scheduler := current():
        return scheduler
    raise UsageError("this event loop was made in a simulation's `run`, and works only in one")
