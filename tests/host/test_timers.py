import asyncio
import sys
from functools import partial
from itertools import count
from random import Random

import pytest

from ringlab.host import timers as module
from ringlab.host.timers import Timers
from ringlab.sim.loop import VirtualLoop


@pytest.mark.parametrize("seed", range(10))
def test_each_alarm_rings_once_on_time_unless_it_is_cancelled(seed):
    random, loop = Random(seed), VirtualLoop()
    alarms, waiting, rung = Timers(loop, loop.time), {}, []

    def ring(number):
        due, _ = waiting.pop(number)
        rung.append(due)
        assert due <= loop.time() < due + 0.002
        if waiting and random.random() < 0.2:
            waiting.pop(random.choice(list(waiting)))[1].cancel()

    def act(number):
        seconds = random.choice([0.00001, 0.0004, 0.003, 0.05, 2])
        waiting[number] = loop.time() + seconds, alarms.set(seconds, partial(ring, number))
        if random.random() < 0.5:
            waiting.pop(random.choice(list(waiting)))[1].cancel()

    for number in range(500):
        loop.call_later(random.random(), act, number)
    loop.call_later(4, (over := loop.create_future()).set_result, None)
    loop.run(over)
    assert not waiting
    assert len(rung) > 100 and rung == sorted(rung)


def rung_when_interrupted(at):
    """As by a signal's handler, at that line among all that are run. None if there are not so many."""
    loop, rung, lines = VirtualLoop(), [], count()
    alarms = Timers(loop, loop.time)

    def set_one(name, seconds):
        due = loop.time() + seconds
        alarms.set(seconds, lambda: rung.append(name if loop.time() < due + 0.002 else "late"))

    def trace(frame, event, _):
        if event == "line" and next(lines) == at:
            set_one("signal", 0)
        return trace if frame.f_code.co_filename == module.__file__ else None

    outer = sys.gettrace()
    sys.settrace(trace)
    try:
        for name, seconds in ("b", 2), ("a", 1), ("c", 3):
            set_one(name, seconds)
        loop.run(asyncio.sleep(4))
    finally:
        sys.settrace(outer)
    return rung if next(lines) > at else None


def test_a_signals_handler_may_set_an_alarm_of_no_seconds_at_any_moment():
    for at in count():
        if (rung := rung_when_interrupted(at)) is None:
            break
        assert sorted(rung) == ["a", "b", "c", "signal"], at
    assert at > 30


def test_cancelled_alarms_are_not_kept_until_they_are_due():
    loop, rung = VirtualLoop(), []
    alarms = Timers(loop, loop.time)
    alarms.set(60, partial(rung.append, "standing"))
    for _ in range(50):
        timeouts = [alarms.set(3_600, partial(rung.append, "timeout")) for _ in range(100)]
        alarms.set(0.001, lambda: None)
        loop.run(asyncio.sleep(0.01))
        for timeout in timeouts:
            timeout.cancel()

    assert len(alarms._heap) < 1_000
    loop.run(asyncio.sleep(4_000))
    assert rung == ["standing"]
