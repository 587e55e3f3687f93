"""The load generator. Its frames are encoded beforehand, since a driver in Python cannot saturate a node."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from ringlab.calibration.connection import PATIENCE_S, NodeConnection, wait_for
from ringlab.native.wire import Frame


@dataclass(frozen=True)
class Spell:
    """What one stretch of load achieved."""

    rate: float  # Answers a second.
    generator_busy: float  # The share of the time for which the generator computed.


async def keep_in_flight(
    connections: Sequence[NodeConnection], frames: Iterable[bytes], in_flight: int, seconds: float
) -> Spell:
    """Sends a frame for each answer, until the time is up or the frames run out, and awaits the rest.

    `in_flight` is for each connection.
    """
    unsent = iter(frames)
    sent = answered = 0
    finished = asyncio.Event()
    started, computed = time.perf_counter(), time.thread_time()

    def send(connection: NodeConnection, count: int) -> None:
        nonlocal sent
        burst = list(islice(unsent, count))
        sent += len(burst)
        connection.send(b"".join(burst))

    def hear(connection: NodeConnection, answers: list[Frame]) -> None:
        nonlocal answered
        answered += len(answers)
        if time.perf_counter() - started < seconds:
            send(connection, len(answers))
        if answered >= sent:
            finished.set()

    for connection in connections:
        connection.on_answers = partial(hear, connection)
        send(connection, in_flight)
    await wait_for(finished, connections, seconds + PATIENCE_S)
    elapsed = time.perf_counter() - started
    return Spell(answered / elapsed, (time.thread_time() - computed) / elapsed)
