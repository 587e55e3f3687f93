"""Times real Cassandra on one core, with the load generator on another."""

import asyncio
import os
import random
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import cycle
from pathlib import Path
from statistics import median

import psutil

from bench.capacity.workloads import (
    COMPACTED,
    COUNTER,
    FLUSHED,
    PREDICTED,
    PREDICTED_REPLICATED,
    REPLICATED,
    TRANSACTION,
)
from bench.sides import CASSANDRA_SETTINGS, LOADED_HEAP_MIB, LOADED_OPTIONS, TEST_OPTIONS
from bench.warming import compiler_seconds
from ringlab.calibration.connection import PATIENCE_S, Contact, NodeConnection, wait_for
from ringlab.calibration.load import keep_in_flight
from ringlab.calibration.measure import IN_FLIGHT
from ringlab.calibration.scratch import FRAMES, Scratch, random_name, scratch_keyspace
from ringlab.calibration.workloads import FITTED, CalibrationWorkload
from ringlab.native.wire import Frame
from tests.oracles.referee import launcher

ROUNDS = 7
LOADS = {"half": 0.5, "tenth": 0.1}  # The shares of the saturating rate at which latency is measured.
SPELL_S = 1.0
WARM_UP_S = 300
COMPILING = 0.05  # The share of a core that the compilers of a warm JVM may still use.
MOST_WAITING = 2048


@contextmanager
def cassandra(nodes: int) -> Iterator[launcher.Cassandra]:
    """Its nodes size their pools for one core, but may warm up on all until they are `pinned`."""
    options = (
        *TEST_OPTIONS,
        *LOADED_OPTIONS,
        "-XX:ActiveProcessorCount=1",
        "-XX:-UseDynamicNumberOfCompilerThreads",
    )
    with launcher.Cassandra(nodes, CASSANDRA_SETTINGS, LOADED_HEAP_MIB, options) as cluster:
        yield cluster


@contextmanager
def pinned(cluster: launcher.Cassandra) -> Iterator[None]:
    """The JVM's compilers go to the generator's core. Among 128 busy threads they would starve."""
    cores = os.sched_getaffinity(0)
    for node in cluster.nodes.values():
        pin = ["taskset", "--all-tasks", "--pid", "--cpu-list", str(min(cores)), str(node.process.pid)]
        subprocess.run(pin, check=True, stdout=subprocess.DEVNULL)
        for thread in Path(f"/proc/{node.process.pid}/task").iterdir():
            with suppress(OSError):  # The thread has just ended.
                if "CompilerThre" in (thread / "comm").read_text():
                    os.sched_setaffinity(int(thread.name), {max(cores)})
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


async def median_latency(connection: NodeConnection, frames: Sequence[bytes], rate: float) -> float:
    """Sends at random moments, whatever has been answered. Latency counts from when a request was due."""
    rng, unsent = random.Random(0), cycle(enumerate(frames))
    due_at: dict[int, float] = {}
    latencies: list[float] = []
    drained = asyncio.Event()

    def hear(answers: list[Frame]) -> None:
        now = time.perf_counter()
        latencies.extend(now - due_at.pop(answer.stream) for answer in answers)
        if not due_at and due >= end:
            drained.set()

    connection.on_answers = hear
    due = time.perf_counter()
    end, (stream, frame) = due + SPELL_S, next(unsent)
    while due < end and not connection.failure.done():
        await asyncio.sleep(0)  # Timers are too coarse.
        burst, now = [], time.perf_counter()
        while due <= now and due < end and len(due_at) < MOST_WAITING and stream not in due_at:
            due_at[stream] = due
            burst.append(frame)
            due += rng.expovariate(rate)
            stream, frame = next(unsent)
        if burst:
            connection.send(b"".join(burst))
    await wait_for(drained, [connection], PATIENCE_S)
    return median(latencies)


async def _set_up(
    cluster: launcher.Cassandra, connection: NodeConnection, scratch: Scratch, workload: CalibrationWorkload
) -> list[bytes]:
    table = await scratch.create(workload)
    async with asyncio.timeout(PATIENCE_S):
        while not await _schema_agrees(connection):
            await asyncio.sleep(0.1)
    for operation in workload.fill:
        await scratch.fill(table, operation, workload.partitions)
        if workload.is_flushed:
            cluster.nodetool("n1", "flush", scratch.keyspace, table)
    return await scratch.encode(table, workload.requests(FRAMES))


async def _schema_agrees(connection: NodeConnection) -> bool:
    [local] = await connection.query("SELECT schema_version FROM system.local")
    return all(peer == local for peer in await connection.query("SELECT schema_version FROM system.peers"))


async def _warm_up(
    cluster: launcher.Cassandra,
    connection: NodeConnection,
    workloads: Collection[Sequence[bytes]],
    most_s: float,
) -> None:
    """The load is mostly light, since 128 busy threads would leave the JVM's compiler no time."""
    processes = [psutil.Process(node.process.pid) for node in cluster.nodes.values()]
    deadline, share = time.monotonic() + most_s, 1.0
    while share > COMPILING and (started := time.monotonic()) < deadline:
        before = compiler_seconds(processes)
        for frames in workloads:
            for in_flight, seconds in (2, 10), (IN_FLIGHT, 1):
                await keep_in_flight([connection], cycle(frames), in_flight, seconds / len(workloads))
        share = (compiler_seconds(processes) - before) / (time.monotonic() - started)
        print(f"warming up: {share:.0%} of a core is compiling", file=sys.stderr, flush=True)


async def _time(
    connection: NodeConnection, frames: dict[str, list[bytes]]
) -> dict[str, dict[str, list[float]]]:
    found = {name: defaultdict(list) for name in frames}
    for _ in range(ROUNDS):
        for name, each in frames.items():
            spell = await keep_in_flight([connection], cycle(each), IN_FLIGHT, SPELL_S)
            found[name]["rate"].append(spell.rate)
            found[name]["generator_busy"].append(spell.generator_busy)
    for _ in range(3):
        for name, each in frames.items():
            found[name]["alone"].append(1 / (await keep_in_flight([connection], cycle(each), 1, 0.1)).rate)
            for load, share in LOADS.items():
                rate = median(found[name]["rate"]) * share
                found[name][load].append(await median_latency(connection, each, rate))
    return found


async def _compact(cluster: launcher.Cassandra, scratch: Scratch) -> list[float]:
    """Returns the processor's time for each row, in several compactions of one SSTable."""
    table = await scratch.create(COMPACTED)
    await scratch.fill(table, COMPACTED.fill[0], COMPACTED.partitions)
    cluster.nodetool("n1", "flush", scratch.keyspace, table)
    process, times = psutil.Process(cluster.nodes["n1"].process.pid), []
    for _ in range(5):
        before = sum(process.cpu_times()[:2])
        cluster.nodetool("n1", "compact", scratch.keyspace, table)
        times.append((sum(process.cpu_times()[:2]) - before) / (COMPACTED.partitions * 20))
    return times


async def measure(nodes: int) -> dict[str, object]:
    workloads = (
        (*FITTED, *FLUSHED, *PREDICTED, COUNTER, TRANSACTION)
        if nodes == 1
        else (*REPLICATED, *PREDICTED_REPLICATED)
    )
    with cassandra(nodes) as cluster:
        contact = Contact(cluster.contact_points[0], cluster.port)
        async with scratch_keyspace(contact, random_name(), nodes) as scratch:
            with closing(await NodeConnection.open(contact)) as connection:
                frames = {each.name: await _set_up(cluster, connection, scratch, each) for each in workloads}
                await _warm_up(cluster, connection, frames.values(), WARM_UP_S)
                with pinned(cluster):
                    await _warm_up(cluster, connection, frames.values(), WARM_UP_S / 10)
                    found: dict[str, object] = dict(await _time(connection, frames))
            if nodes == 1:
                found[COMPACTED.name] = await _compact(cluster, scratch)
    return found
