from functools import partial
from random import Random

import pytest

from ringlab.host.alarms import Alarms
from ringlab.sim.loop import VirtualLoop


@pytest.mark.parametrize("seed", range(10))
def test_each_alarm_rings_once_on_time_unless_it_is_cancelled(seed):
    random, loop = Random(seed), VirtualLoop()
    alarms, waiting, rung = Alarms(loop, loop.time), {}, []

    def ring(number):
        due, _ = waiting.pop(number)
        rung.append(due)
        assert due <= loop.time() < due + 0.002
        if waiting and random.random() < 0.2:
            waiting.pop(random.choice(list(waiting)))[1].cancel()

    def act(number):
        seconds = random.choice([0, 0.0004, 0.003, 0.05, 2])
        waiting[number] = loop.time() + seconds, alarms.set(seconds, partial(ring, number))
        if random.random() < 0.5:
            waiting.pop(random.choice(list(waiting)))[1].cancel()

    for number in range(500):
        loop.call_later(random.random(), act, number)
    loop.call_later(4, (over := loop.create_future()).set_result, None)
    loop.run(over)
    assert not waiting
    assert len(rung) > 100 and rung == sorted(rung)
