"""Threads take turns as the seed decides, and wait in virtual time."""

import asyncio
import contextvars
import logging
import queue
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from functools import partial

import pytest

from ringlab import Simulation
from tests.support.programs import order_of_turns, run, together


def order_of_waking():
    order = []
    together(*(lambda name=name: (time.sleep(1), order.append(name)) for name in "abcd"))
    return "".join(order)


def order_of_futures():
    with ThreadPoolExecutor() as pool:
        futures = [pool.submit(lambda n=n: (threading.current_thread().name, n)) for n in range(12)]
        return str([each.result() for each in [*wait(futures).done, *as_completed(futures)]])


async def order_of_tasks():
    async def work(n):
        await asyncio.to_thread(time.sleep, random.random())
        return n, asyncio.current_task().get_name(), time.time()

    done, _ = await asyncio.wait([asyncio.create_task(work(n)) for n in range(8)])
    return str([each.result() for each in done])


@pytest.mark.parametrize("program", [order_of_turns, order_of_waking, order_of_futures, order_of_tasks])
def test_the_seed_decides_the_order(program):
    orders = [run(program, seed) for seed in range(8)]
    assert len(set(orders)) >= 4
    assert [run(program, seed) for seed in range(8)] == orders


def test_logging_does_not_change_the_order(caplog):
    def main():
        logging.getLogger("shop").debug("opening")
        together(*[lambda: logging.getLogger("shop").debug("working")] * 3)
        return order_of_turns()

    quiet = [run(main, seed) for seed in range(5)]
    with caplog.at_level(logging.DEBUG, "shop"):
        assert [run(main, seed) for seed in range(5)] == quiet
    assert len(caplog.records) == 20


MAKERS = [threading.Lock, threading.RLock, threading.Condition, threading.Semaphore]


@pytest.mark.parametrize("when", ["before", "inside"])
@pytest.mark.parametrize("make", MAKERS)
def test_a_lock_excludes_a_thread_while_another_sleeps(make, when):
    earlier, steps = make(), []

    def main():
        lock = earlier if when == "before" else make()

        def with_block():
            with lock:
                steps.append("in")
                time.sleep(5)
                steps.append("out")

        def with_calls():
            lock.acquire()
            steps.append("in")
            time.sleep(5)
            steps.append("out")
            lock.release()

        together(with_block, with_calls, with_block, with_calls)

    run(main)
    assert steps == ["in", "out"] * 4


def test_a_condition_made_earlier_waits_for_its_lock_again_after_a_notify():
    condition, woke = threading.Condition(), []

    def waiter():
        with condition:
            condition.wait()
            woke.append(time.monotonic())

    def notifier():
        time.sleep(1)
        with condition:
            condition.notify()
            time.sleep(9)

    began = run(lambda: (time.monotonic(), together(waiter, notifier))[0])
    assert woke[0] - began == pytest.approx(10)


def held_lock():
    (lock := threading.Lock()).acquire()
    return lock


def sleeper():
    (thread := threading.Thread(target=time.sleep, args=[99])).start()
    return thread


@pytest.mark.parametrize(
    ("wait_for", "outcome"),
    [
        (lambda: held_lock().acquire(timeout=7), False),
        (lambda: threading.Event().wait(7), False),
        (lambda: threading.Semaphore(0).acquire(timeout=7), False),
        (lambda: sleeper().join(7), None),
        (lambda: queue.Queue().get(timeout=7), queue.Empty),
        (lambda: queue.SimpleQueue().get(timeout=7), queue.Empty),
        (lambda: threading.Barrier(2).wait(7), threading.BrokenBarrierError),
        (lambda: ThreadPoolExecutor().submit(time.sleep, 99).result(7), TimeoutError),
        (lambda: asyncio.run(asyncio.wait_for(asyncio.Event().wait(), 7)), TimeoutError),
    ],
)
def test_a_timeout_is_in_virtual_time(wait_for, outcome):
    def main():
        before = time.monotonic()
        try:
            result = wait_for()
        except Exception as error:
            result = type(error)
        return result, time.monotonic() - before

    assert run(main) == (outcome, pytest.approx(7, abs=1e-4))


def test_each_thread_has_its_own_locals_and_identity():
    local, variable, seen = threading.local(), contextvars.ContextVar("n"), {}

    def work(n):
        local.n = n
        variable.set(n)
        time.sleep(1)
        seen[threading.current_thread().name] = local.n, variable.get()

    run(lambda: together(partial(work, 1), partial(work, 2)))
    assert seen == {"Thread-1": (1, 1), "Thread-2": (2, 2)}


def test_a_threads_local_data_is_freed_in_virtual_time_before_it_is_joined():
    local, freed = threading.local(), []

    class Connection:
        def __del__(self):
            time.sleep(3)
            freed.append(time.monotonic())

    def main():
        together(lambda: setattr(local, "connection", Connection()))
        return time.monotonic()

    assert [run(main)] == freed


def test_an_executor_made_earlier_serves_one_run_after_another_and_then_real_work():
    with ThreadPoolExecutor(2) as pool:
        for _ in range(2):
            assert run(lambda: list(pool.map(lambda n: time.sleep(60) or n, range(3)))) == [0, 1, 2]
        assert pool.submit(abs, -1).result() == 1


def test_commands_and_statements_work_from_any_thread_and_overlap():
    sim, seen = Simulation(nodes=3, capacity="unlimited"), []

    def watch():
        for _ in range(4):
            time.sleep(2)
            seen.append(sim.is_running("n2"))

    async def query():
        seen.append((await sim.submit("SELECT cluster_name FROM system.local")).one().cluster_name)

    def main():
        sim.later(5, lambda: (sim.sleep(2), sim.start("n2")))
        together(watch, lambda: (sim.sleep(3), sim.kill("n2")))
        asyncio.run(query())

    sim.run(main)
    assert seen == [True, False, False, True, sim.spec.name]


def test_run_may_be_called_from_a_running_event_loop_as_in_a_notebook():
    async def cell():
        result = run(partial(asyncio.sleep, 100, "slept"))
        await asyncio.sleep(0)
        return result

    assert asyncio.run(cell()) == "slept"


def test_two_real_threads_may_each_run_a_program():
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(partial(run, order_of_turns), range(6))) == [
            run(order_of_turns, seed) for seed in range(6)
        ]


def test_polling_whether_a_thread_is_alive_lets_it_end():
    def main():
        thread = threading.Thread(target=time.sleep, args=(0.002,))
        thread.start()
        polls = 0
        while thread.is_alive():
            polls += 1
        return polls

    assert 5_000 < run(main, stall="5s") < 15_000


def test_a_dict_of_futures_still_works_after_the_run():
    def main():
        with ThreadPoolExecutor() as pool:
            return {pool.submit(abs, -n): n for n in range(20)}

    futures = run(main)
    assert [futures[each] for each in futures] == [each.result() for each in futures]
