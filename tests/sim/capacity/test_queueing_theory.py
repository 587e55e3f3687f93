"""The queues of the model, held to formulas that the model does not contain."""

from functools import partial
from math import factorial
from random import Random

import pytest

from ringlab.host.capacity.queue import Queue
from ringlab.host.capacity.stage import Stage
from ringlab.host.clock import Clock
from ringlab.sim.loop import VirtualLoop
from tests.support.load import READ, costing, offer
from tests.support.simulated import launch


def erlang_wait(servers, load):
    """The mean wait of an M/M/c queue whose service takes 1 on average."""
    offered = servers * load
    all_busy = offered**servers / factorial(servers) / (1 - load)
    waits = all_busy / (all_busy + sum(offered**busy / factorial(busy) for busy in range(servers)))
    return waits / (servers - offered)


def fixed_service_wait(load):
    """The mean wait of an M/D/1 queue whose service takes 1, by Pollaczek and Khinchine."""
    return load / (2 * (1 - load))


@pytest.mark.parametrize(("threads", "load"), [(1, 0.5), (4, 0.7)])
def test_the_wait_for_a_thread_is_erlangs(threads, load):
    loop, random, waits = VirtualLoop(), Random(2), []
    stage = Stage(threads, 1, Clock(int, loop.time), loop.call_later)

    def run(arrived, job):
        waits.append(loop.now - arrived)
        job.done_at += random.expovariate(1)
        job.release()

    def arrive():
        loop.call_later(random.expovariate(threads * load), arrive)
        if job := stage.start():
            run(loop.now, job)
        else:
            stage.enqueue(partial(run, loop.now), pytest.fail, timeout=1e9)

    arrive()
    loop.run_until(lambda: len(waits) > 100_000)
    assert sum(waits) / len(waits) == pytest.approx(erlang_wait(threads, load), rel=0.05)


@pytest.mark.parametrize("scale", [1, 100, 10_000])
@pytest.mark.parametrize("load", [0.3, 0.8])
def test_the_wait_for_a_core_is_the_same_at_every_scale(scale, load):
    queue, random, now, total, count = Queue(1, scale), Random(3), 0.0, 0.0, 100_000
    for _ in range(count):
        now += random.expovariate(load / scale)
        total += queue.serve(now, 1.0) - 1.0
    assert total / count == pytest.approx(fixed_service_wait(load), rel=0.05)
    assert queue.busy(now) / now == pytest.approx(load, rel=0.02)


@pytest.mark.parametrize("scale", [1, 100])
def test_the_backlog_of_an_overload_is_waited_in_full_at_every_scale(scale):
    queue, cost = Queue(4, scale), 100e-6
    gap = cost * scale / 4 / 1.5
    waits = [queue.serve(number * gap, cost) for number in range(round(4 / gap))]
    assert waits[-1] == pytest.approx(2, rel=0.06)


def test_real_reads_on_one_core_take_what_theory_says():
    cluster = launch(1, nodes=1, latency=0, capacity=costing(read="1ms"))
    answers = offer(cluster, READ, rate=500, seconds=10)
    cluster.sleep(11)
    assert answers.mean == pytest.approx(0.001 * (1 + fixed_service_wait(0.5)), rel=0.05)
