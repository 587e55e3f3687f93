"""How a run ends: by an error, a deadlock, a limit, a use of the real world, or Ctrl-C."""

import _random
import _thread
import asyncio
import gc
import logging
import multiprocessing
import os
import queue
import random
import select
import signal
import socket
import subprocess
import sys
import threading
import time
import uuid
import weakref
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from random import Random
from unittest.mock import patch

import pytest
from cassandra import cluster as driver
from cassandra.concurrent import execute_concurrent

from ringlab import ClusterError, Deadlock, NotDeterministic, Simulation, TimeLimit
from ringlab.patching import patches
from ringlab.patching.scheduler import Scheduler
from tests.support.programs import run, together


def interpreter():
    classes = [
        *(_thread.LockType, _thread.RLock, queue.SimpleQueue, threading.Thread, threading.Condition, Future),
        *(ThreadPoolExecutor, socket.socket, _random.Random, driver.Cluster, driver.Session),
    ]
    return (
        [dict(vars(each)) for each in (*classes, threading, time, os, random, random._inst)],
        [repr(each) for each in (time.sleep, time.monotonic, os.urandom, os.fork, random.random)],
        (set(driver._clusters_for_shutdown), uuid._node, random.getstate()),
        (gc.isenabled(), signal.getsignal(signal.SIGINT), logging.root.manager.disable),
        time.gmtime().tm_year,
    )


@pytest.fixture(autouse=True)
def the_interpreter_is_left_as_it_was():
    run(lambda: None)  # The first run imports what it needs.
    before, threads = interpreter(), set(threading.enumerate())
    yield
    assert set(threading.enumerate()) - threads == set()  # An earlier thread, such as gRPC's, may have ended.
    assert interpreter() == before


def test_threads_that_are_left_are_unwound_quietly(caplog):
    sim, unwound = Simulation(nodes=1), []

    def work():
        try:
            time.sleep(99)
        finally:
            unwound.append(True)

    def main():
        sim.connect()
        ThreadPoolExecutor().submit(work)
        threading.Thread(target=work).start()
        time.sleep(1)
        return "done"

    assert sim.run(main) == "done"
    assert unwound == [True, True]
    assert not caplog.records
    assert sim.execute("SELECT key FROM system.local").one().key == "local"


@pytest.mark.parametrize("program", [lambda: 1 / 0, lambda: together(lambda: 1 / 0, lambda: time.sleep(9))])
def test_an_error_in_any_thread_is_raised_from_run(program):
    with pytest.raises(ZeroDivisionError):
        run(program)


def test_a_log_line_while_no_thread_has_the_turn_adds_no_thread():
    sim = Simulation(nodes=1)

    def main():
        threading.Thread(target=time.sleep, args=(1,)).start()
        sim.later(2, lambda: logging.getLogger("program").warning("later"))
        time.sleep(3)
        return threading.enumerate()

    assert set(sim.run(main)) <= set(threading.enumerate())


def test_a_deadlock_shows_where_each_thread_waits():
    sim, first, second = Simulation(nodes=1), threading.Lock(), threading.Lock()

    def forwards():
        with first:
            time.sleep(1)
            second.acquire()

    def backwards():
        with second:
            time.sleep(1)
            first.acquire()

    with pytest.raises(Deadlock) as raised:
        sim.run(lambda: (sim.connect(), together(forwards, backwards)))
    message = str(raised.value)
    for shown in ("'MainThread'", "thread.join()", "(forwards)", "second.acquire()", "first.acquire()"):
        assert shown in message
    assert "ringlab/patching" not in message
    assert sim.time < 1_000
    assert not first.locked()


def test_a_deadlock_shows_where_each_task_waits():
    async def stuck():
        await asyncio.Event().wait()

    async def main():
        await asyncio.create_task(stuck(), name="sale")

    with pytest.raises(Deadlock, match=r"task 'sale':\n.*in stuck\n.*await asyncio.Event"):
        run(main, limit=5)


def test_a_thread_that_is_blocked_in_c_code_does_not_hang_the_run(monkeypatch):
    monkeypatch.setattr("ringlab.patching.scheduler._REAL_GRACE", 0.01)
    reading, writing = os.pipe()
    reader = threading.Thread(target=os.read, args=(reading, 1))
    with pytest.raises(TimeLimit, match="stalled"):
        run(lambda: (reader.start(), time.sleep(1)), stall="200ms")
    os.close(writing)
    reader.join()
    os.close(reading)


def test_a_long_wait_for_a_later_action_is_no_deadlock():
    sim, event = Simulation(nodes=1), threading.Event()
    sim.later(2_000, event.set)
    assert sim.run(event.wait)


def test_a_run_past_its_limit_shows_the_stacks():
    def poll():
        while True:
            time.sleep(1)

    with pytest.raises(TimeLimit, match=r"(?s)limit of 1m.*in poll\n.*time.sleep\(1\)"):
        run(lambda: together(poll), limit="1m")


def spin():
    while True:
        pass


@pytest.mark.parametrize("program", [spin, lambda: together(spin)])
def test_a_thread_that_never_waits_is_stopped(program):
    with pytest.raises(TimeLimit, match=r"(?s)stalled.*in spin"):
        run(program, stall="200ms")


def test_a_thread_that_catches_everything_cannot_keep_python_alive():
    program = """
import ringlab, threading, time
def stubborn():
    while True:
        try:
            time.sleep(1)
        except BaseException:
            pass
ringlab.Simulation(nodes=1).run(lambda: (threading.Thread(target=stubborn).start(), time.sleep(5)))
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=60).returncode == 0


def press_ctrl_c():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


async def waits_in_asyncio():
    await asyncio.to_thread(press_ctrl_c)
    while True:
        await asyncio.to_thread(time.sleep, 1)


@pytest.mark.parametrize(
    "program",
    [
        lambda: (press_ctrl_c(), spin()),
        lambda: together(lambda: (press_ctrl_c(), spin())),
        lambda: together(lambda: (press_ctrl_c(), time.sleep(10**6)), lambda: time.sleep(10**6)),
        waits_in_asyncio,
    ],
)
def test_ctrl_c_ends_the_run(program):
    with pytest.raises(KeyboardInterrupt):
        run(program, limit="1000d")


@contextmanager
def earlier_thread(work):
    thread = threading.Thread(target=work, name="old worker")
    thread.start()
    try:
        yield thread
    finally:
        thread.join()


def swallowing(action):
    def main():
        with suppress(BaseException):
            action()

    return main


def test_a_real_socket_is_named_with_its_line_even_if_the_program_catches_the_error():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket() as client:
        with pytest.raises(NotDeterministic, match=r"(?s)a real socket \(`connect`\).*client.connect\("):
            run(swallowing(lambda: client.connect(server.getsockname())))
        with pytest.raises(NotDeterministic, match="event loop's real socket"):
            run(lambda: asyncio.open_connection(*server.getsockname()))


@pytest.mark.parametrize(
    ("program", "named"),
    [
        (lambda: subprocess.run([sys.executable, "-c", ""]), "another process"),
        (lambda: os.system("true"), "another process"),
        (lambda: select.select([], [], [], 0), "a wait for real sockets"),
        (lambda: select.poll().poll(0), "a wait for real sockets"),
        (lambda: multiprocessing.Pipe()[0].recv(), "a wait for real sockets or pipes"),
        (lambda: _thread.start_new_thread(print, ()), "`threading` did not start"),
        (lambda: driver.Cluster(["cassandra.invalid"]), "a lookup of the name 'cassandra.invalid'"),
    ],
)
def test_what_no_seed_can_replay_is_named(program, named):
    with pytest.raises(NotDeterministic, match=named):
        run(program)


def test_a_thread_that_was_started_earlier_is_named():
    jobs = queue.Queue()
    with earlier_thread(jobs.get) as thread:
        while not jobs.not_empty._waiters:
            time.sleep(0)
        with pytest.raises(NotDeterministic, match="a wait for the thread 'old worker'"):
            run(lambda: thread.join())
        with pytest.raises(NotDeterministic, match="a signal to a thread that was started before"):
            run(lambda: jobs.put(1))
        with pytest.raises(Deadlock, match=r"started before the run.*'old worker'"):
            run(threading.Event().wait, limit=5)
        jobs.put(2)
    with ThreadPoolExecutor(1, "old") as pool:
        pool.submit(int)
        with pytest.raises(NotDeterministic, match="work for the thread 'old_0'"):
            run(lambda: pool.submit(int))


@pytest.mark.parametrize(
    "named", ["a signal from the thread 'old worker'", "outside the run, in 'old worker'"]
)
def test_an_earlier_thread_that_reaches_into_the_run_is_named(named):
    sim, event, go = Simulation(nodes=2), threading.Event(), queue.SimpleQueue()

    def reach_in():
        go.get()
        with suppress(NotDeterministic):
            event.set() if "signal" in named else sim.partition("n1")

    def let_it():
        time.sleep(1)
        with sim.backend.program.outside():
            go.put(None)
            thread.join()

    with earlier_thread(reach_in) as thread, pytest.raises(NotDeterministic, match=named):
        sim.run(lambda: together(event.wait, let_it))
    assert not sim.faults()


def test_run_refuses_what_makes_no_sense():
    sim = Simulation(nodes=1)
    with pytest.raises(ClusterError, match="inside another `run`"):
        sim.run(lambda: sim.run(print))
    with pytest.raises(ClusterError, match="only inside `run`"):
        sim.connect()
    with pytest.raises(ClusterError, match="more than 0s"):
        sim.run(print, limit=0)


def test_a_thread_with_a_join_of_its_own_is_unwound():
    class Worker(threading.Thread):
        def join(self):
            raise AssertionError("only the program may call this")

    run(lambda: Worker(target=time.sleep, args=(99,)).start())


def test_a_main_thread_that_catches_everything_still_ends():
    def stubborn():
        while True:
            try:  # noqa: SIM105
                time.sleep(1)
            except BaseException:
                pass

    tracer = sys.gettrace()
    with pytest.raises(TimeLimit):
        run(stubborn, limit=5)
    assert sys.gettrace() is tracer


def test_a_wait_for_an_answer_at_the_limit_is_no_deadlock():
    sim = Simulation(nodes=1)

    def main():
        session = sim.connect()
        sim.pause("n1")
        session.execute("SELECT key FROM system.local")

    with pytest.raises(TimeLimit):
        sim.run(main, limit=5)


def test_a_long_chain_of_callbacks_is_no_deadlock():
    sim = Simulation(nodes=1, latency="200ms")
    statements = [("SELECT key FROM system.local", ())] * 1_300
    sim.run(lambda: execute_concurrent(sim.connect(), statements, concurrency=1))
    assert sim.time > 700


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (patches, "_write"),
        (threading, "_start_new_thread"),
        (Scheduler, "end_threads"),
        (Random, "randrange"),
    ],
    ids=["while patching", "while a thread starts", "while unwinding", "while the turn is passed"],
)
def test_ctrl_c_inside_ringlab_ends_the_run_cleanly(owner, name):
    sim = Simulation(nodes=1)
    name = name if hasattr(owner, name) else "_start_joinable_thread"  # Python 3.13 renamed it.
    real, presses = getattr(owner, name), [signal.SIGINT]

    def interrupted(*arguments, **keywords):
        result = real(*arguments, **keywords)
        if presses and threading.current_thread() is threading.main_thread():
            signal.raise_signal(presses.pop())
        return result

    with patch.object(owner, name, interrupted), pytest.raises(KeyboardInterrupt):
        sim.run(lambda: together(*[lambda: time.sleep(1)] * 3))


def test_a_session_that_was_still_connecting_can_be_freed():
    sim, sessions = Simulation(nodes=1), []

    def never_connects(session, host, is_host_addition):
        sessions.append(session)
        return Future()

    with patch.object(driver.Session, "add_or_renew_pool", never_connects), pytest.raises(TimeLimit):
        sim.run(sim.connect, limit=5)
    assert sessions[0].is_shutdown  # Its finalizer would otherwise wait for ever for the connection.


def test_ctrl_c_at_every_change_of_a_built_in_function_leaves_none_changed():
    sim, real = Simulation(nodes=1), patches._write

    def write(*arguments):
        signal.raise_signal(signal.SIGINT)
        real(*arguments)

    with patch.object(patches, "_write", write), pytest.raises(KeyboardInterrupt):
        sim.run(int)


def test_no_event_loop_passes_into_or_out_of_a_run():
    def main():
        asyncio.set_event_loop(loop := asyncio.new_event_loop())
        loop.close()

    with asyncio.Runner() as runner:
        own = runner.get_loop()
        run(main)
        assert asyncio.get_event_loop() is own
        with suppress(RuntimeError):  # Python 3.14 makes no loop by itself.
            assert run(lambda: asyncio.get_event_loop()) is not own


def test_nothing_holds_a_simulation_once_its_run_has_ended():
    simulation = Simulation(nodes=1)
    simulation.run(int)
    loop = weakref.ref(simulation.loop)
    del simulation
    gc.collect()
    assert loop() is None
