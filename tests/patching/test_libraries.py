"""What ordinary libraries and debuggers do inside a run neither breaks it nor changes it."""

import asyncio
import logging
import queue
import random
import sys
import tempfile
import threading
import time
import uuid
from importlib import import_module
from logging.handlers import QueueHandler, QueueListener
from multiprocessing.pool import ThreadPool
from pathlib import Path
from types import SimpleNamespace

import time_machine

from ringlab import Simulation
from ringlab.node.writes.locks import Locks
from tests.support.programs import order_of_turns, run, together


def draws():
    return order_of_turns(), random.random(), uuid.uuid4(), time.time()


def test_the_run_that_imports_a_module_is_like_the_later_ones(tmp_path, monkeypatch):
    (tmp_path / "draws_on_import.py").write_text(
        "import random, threading, uuid\n"
        "random.random(), uuid.uuid4()\n"
        "for _ in range(9): threading.Lock().acquire()\n"
    )
    monkeypatch.syspath_prepend(tmp_path)

    def main():
        together(*[lambda: import_module("draws_on_import")] * 3)
        return draws()

    assert run(main) == run(main)
    del sys.modules["draws_on_import"]


def test_a_thread_pool_of_multiprocessing():
    def main():
        with ThreadPool() as pool:
            return list(pool.imap_unordered(lambda n: time.sleep(n) or n, [30, 10, 20]))

    assert run(main) == [10, 20, 30]


def test_temporary_names_follow_the_seed_only_inside_the_run():
    def name():
        with tempfile.TemporaryDirectory() as folder:
            return Path(folder).name

    name()
    assert run(name) == run(name) != name()


def test_a_programs_own_time_travel_ticks_in_virtual_time():
    def main():
        with time_machine.travel(0):
            before = time.time()
            time.sleep(5)
            return round(time.time() - before)

    assert run(main) == 5


def test_logging_to_a_thread_that_was_started_earlier(request):
    records, heard = queue.Queue(), queue.SimpleQueue()
    log = logging.Logger("queued")
    log.addHandler(QueueHandler(records))
    listener = QueueListener(records, QueueHandler(heard))

    def main():
        for _ in range(3_000):
            log.warning("sold")
            time.sleep(0.0001)
        return draws()

    interval = sys.getswitchinterval()
    request.addfinalizer(lambda: sys.setswitchinterval(interval))
    sys.setswitchinterval(1e-6)
    listener.start()
    try:
        assert run(main) == run(main)
    finally:
        listener.stop()
    assert heard.qsize() == 6_000


def test_a_debugger_waits_in_real_time(monkeypatch):
    debugger = {"__name__": "pydevd", "threading": threading}
    exec("def wait(): threading.Event().wait(0.001)", debugger)
    monkeypatch.setitem(sys.modules, "pydevd", debugger)
    assert run(lambda: debugger["wait"]() or draws()) == run(draws)


def test_a_programs_event_loop_leaves_the_nodes_async_generators_alone():
    sim, locks, order = Simulation(nodes=1), Locks(), []

    async def hold(name):
        async with locks.holding(["key"]):
            await asyncio.sleep(2)
            order.append((name, round(sim.time)))

    def main():
        tasks = [sim.loop.create_task(hold(name)) for name in "ab"]
        asyncio.run(asyncio.sleep(1))  # The program's loop closes while a node's lock is held.
        sim.loop.run(tasks[1])

    sim.run(main)
    assert order == [("a", 2), ("b", 4)]


def test_the_locks_of_coverage_do_not_change_the_run(monkeypatch):
    collector = SimpleNamespace(data_lock=threading.Lock())
    module = SimpleNamespace(Collector=SimpleNamespace(_collectors=[collector]))
    monkeypatch.setitem(sys.modules, "coverage.collector", module)

    tracer = {"__name__": "coverage.sysmon", "lock": threading.Lock()}
    exec("def note():\n  with lock: pass", tracer)

    def trace(frame, event, argument):
        with collector.data_lock:
            tracer["note"]()

    plain, before = run(draws), threading.gettrace()
    threading.settrace(trace)
    try:
        assert run(draws) == plain
    finally:
        threading.settrace(before)


def test_a_pool_that_was_left_at_work_is_not_stopped_again_at_exit():
    def main():
        pool = ThreadPool(1)
        pool.apply_async(time.sleep, (99,))
        return pool

    run(main).terminate()  # Python does the same when it exits. It would find a job and no thread, and raise.
