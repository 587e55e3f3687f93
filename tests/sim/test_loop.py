"""The virtual loop's timers, and the gate that pauses or kills a node."""

import asyncio
from functools import partial
from random import Random

import pytest

from ringlab.sim.disk import MemoryDisk
from ringlab.sim.host import SimulatedHost
from ringlab.sim.loop import VirtualLoop


def test_timers_fire_by_time_and_then_as_they_were_set_however_many_are_cancelled():
    loop, random, fired, standing = VirtualLoop(), Random(1), [], {}
    for number in range(3_000):
        delay = random.randrange(20)
        standing[delay, number] = loop.call_later(delay, fired.append, (delay, number))
        if random.random() < 0.9:
            standing.pop(random.choice(list(standing))).cancel()

    assert len(loop._timers) < 1_000
    loop.run(asyncio.sleep(20))
    assert fired == sorted(standing)


def test_a_paused_hosts_timers_wait_in_order_and_can_still_be_cancelled():
    host, fired = SimulatedHost(VirtualLoop(), "n1", MemoryDisk(), 0), []
    timers = [host.call_later(delay, partial(fired.append, delay)) for delay in (3, 2, 1)]
    host.pause()
    host.loop.run(asyncio.sleep(5))
    assert fired == []

    timers[1].cancel()
    host.resume()
    host.pause()  # Before any has run.
    host.loop.run(asyncio.sleep(1))
    assert fired == []

    host.resume()
    host.loop.run(asyncio.sleep(0))
    assert fired == [1, 3]


def test_nothing_wakes_a_killed_host():
    host, fired = SimulatedHost(VirtualLoop(), "n1", MemoryDisk(), 0), []
    for delay in (1, 3):
        host.call_later(delay, partial(fired.append, delay))
    host.pause()
    host.loop.run(asyncio.sleep(2))
    host.kill()
    host.pause()
    host.resume()
    host.loop.run(asyncio.sleep(2))
    assert fired == []


def waiting_host():
    """A host with one task, which waits for the returned event and notes each step that it takes."""
    host, event, steps = SimulatedHost(VirtualLoop(), "n1", MemoryDisk(), 0), asyncio.Event(), []

    async def work():
        await event.wait()
        steps.append("woken")
        async with asyncio.timeout(5):
            await asyncio.sleep(0)
        steps.append("ended")

    task = host.spawn(work())
    host.loop.run(asyncio.sleep(1))
    return host, event, steps, task


def test_a_paused_hosts_tasks_and_callbacks_wait_whoever_wakes_them():
    host, event, steps, _ = waiting_host()
    host.pause()
    event.set()
    host.call_soon(partial(steps.append, "called"))
    host.loop.run(asyncio.sleep(1))
    assert steps == []

    host.resume()
    host.loop.run(asyncio.sleep(1))
    assert steps == ["woken", "called", "ended"]


def test_a_task_that_was_due_to_run_is_cancelled_with_its_paused_host():
    host, event, steps, task = waiting_host()
    host.pause()
    event.set()
    host.loop.run(asyncio.sleep(1))
    host.kill()
    host.loop.run(asyncio.sleep(1))
    assert (steps, task.cancelled()) == ([], True)


def test_a_bug_that_a_task_reports_is_raised_once_and_before_anything_else_runs():
    loop, fired = VirtualLoop(), []
    loop.call_soon(loop.call_exception_handler, {"exception": KeyError("bug")})
    loop.call_soon(fired.append, 1)
    with pytest.raises(KeyError):
        loop.run_until(lambda: fired)
    assert fired == []
    loop.run_until(lambda: fired)
