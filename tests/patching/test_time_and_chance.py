"""Clocks are virtual and random numbers are seeded, however the program reaches them."""

import os
import random
import sched
import secrets
import threading
import time
import uuid
from datetime import UTC, date, datetime
from os import urandom
from random import choice
from random import random as fraction
from time import monotonic, perf_counter_ns, sleep
from time import time as now

import pytest

from ringlab import Simulation
from tests.support.programs import run

START = datetime(2025, 1, 1, tzinfo=UTC)


class Stopwatch:
    clock = staticmethod(time.perf_counter)


def as_default(clock=time.monotonic):
    return clock()


@pytest.mark.parametrize(
    "clock",
    [
        *(time.time, now, monotonic, Stopwatch.clock, as_default),
        *(lambda: time.time_ns() / 1e9, lambda: perf_counter_ns() / 1e9, lambda: time.monotonic_ns() / 1e9),
        *(lambda: datetime.now().timestamp(), lambda: time.mktime(time.localtime())),
        lambda: uuid.uuid1().time / 1e7,
        lambda: time.clock_gettime(time.CLOCK_MONOTONIC),
        lambda: time.clock_gettime_ns(time.CLOCK_REALTIME) / 1e9,
    ],
)
def test_every_clock_moves_by_what_was_slept(clock):
    def main():
        before = clock()
        sleep(40)
        return clock() - before

    assert run(main) == pytest.approx(40, abs=1e-5)


def test_the_wall_clock_is_the_nodes():
    sim = Simulation(nodes=1)

    def main():
        sim.sleep(5)
        return datetime.now(UTC), time.time_ns() // 1_000, sim.now_us(), date.today().year

    moment, programs, clusters, year = sim.run(main)
    assert programs == clusters
    assert (moment - START).total_seconds() == pytest.approx(sim.time, abs=1e-5)
    assert year in (2024, 2025)


def test_a_library_that_took_its_clock_earlier_runs_in_virtual_time():
    agenda, done = sched.scheduler(), []

    def main():
        agenda.enter(100, 1, done.append, ["late"])
        agenda.enter(50, 1, done.append, ["early"])
        agenda.run()

    run(main)
    assert done == ["early", "late"]


@pytest.mark.parametrize(
    ("seconds", "error"), [(-1, ValueError), (float("nan"), ValueError), ("1", TypeError)]
)
def test_a_bad_sleep_fails_as_in_python(seconds, error):
    with pytest.raises(error):
        run(lambda: time.sleep(seconds))


def test_polling_lets_time_pass_and_other_threads_run():
    def main():
        threading.Timer(0.02, (arrived := []).append, [1]).start()
        deadline = time.monotonic() + 0.05
        while time.monotonic() < deadline:
            pass
        return arrived

    assert run(main) == [1]


def unseeded():
    random.seed()
    return random.random()


@pytest.mark.parametrize(
    "draw",
    [
        *(random.random, fraction, unseeded, uuid.uuid1, uuid.uuid4, secrets.token_hex),
        *(lambda: choice(range(10**9)), lambda: random.gauss(0, 1), lambda: random.sample(range(10**6), 3)),
        *(lambda: urandom(8), lambda: os.urandom(8), lambda: random.getrandbits(64)),
        *(lambda: random.Random().random(), lambda: random.SystemRandom().random()),
    ],
)
def test_the_seed_decides_every_draw(draw):
    first = run(lambda: [draw(), draw(), draw()], seed=1)
    assert len(set(map(str, first))) == 3
    assert run(lambda: [draw(), draw(), draw()], seed=1) == first
    assert run(lambda: [draw(), draw(), draw()], seed=2) != first


def test_a_program_may_seed_the_shared_generator_without_changing_it_outside():
    def main():
        random.seed(5)
        state = random.getstate()
        first = random.random()
        random.setstate(state)
        return first, random.random()

    before = random.getstate()
    assert run(main) == (random.Random(5).random(),) * 2
    assert random.getstate() == before


def test_a_second_run_does_not_repeat_the_uuids_of_the_first():
    sim = Simulation(nodes=1)
    assert sim.run(uuid.uuid4) != sim.run(uuid.uuid4)


def test_a_thread_that_was_started_earlier_keeps_real_time():
    asked, seen = threading.Lock(), []
    asked.acquire()
    thread = threading.Thread(target=lambda: asked.acquire() and seen.append(datetime.now(UTC)))
    thread.start()
    sim, before = Simulation(nodes=1), datetime.now(UTC)

    def main():
        with sim.backend.program.outside():
            asked.release()
            thread.join()

    sim.run(main)
    assert seen[0] >= before
