"""Times workloads on a real node, within fixed limits, and refuses figures that would mislead."""

import asyncio
import re
import signal
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import cycle, islice
from statistics import geometric_mean, median
from typing import Final

from ringlab.calibration.connection import Contact, NodeConnection
from ringlab.calibration.load import keep_in_flight
from ringlab.calibration.scratch import random_name, scratch_keyspace
from ringlab.calibration.workloads import CalibrationWorkload
from ringlab.model.errors import ProtocolError
from ringlab.util.quantities import spell
from ringlab.util.text import counted
from ringlab.util.user_errors import ClusterError, UsageError

IN_FLIGHT: Final = 128  # On each connection.
MOST_CONNECTIONS: Final = 8
MOST_ROUNDS: Final = 20
SPELL_BYTES: Final = 32 << 20  # The most that one spell sends.
STEADY_ROUNDS: Final = 3

_STEADY: Final = 1.15  # The most that the quickest of those rounds may be over the slowest.
_BUSIEST_GENERATOR: Final = 0.8
_LEAST_QUEUEING: Final = 3  # At saturation, a request must take this many times as long as it does alone.


@dataclass(frozen=True)
class Timing:
    """What a workload did to a node."""

    rate: float  # Requests a second, at saturation.
    alone: float  # The seconds that a request takes on an idle node.
    generator_busy: float  # At saturation, as a share of one core.


@dataclass(frozen=True)
class Measurement:
    """The timings of one node, by the names of their workloads."""

    version: str
    timings: dict[str, Timing]


async def measure(
    contact: Contact,
    workloads: Sequence[CalibrationWorkload],
    cores: int,
    seconds: float,
    say: Callable[[str], object],
) -> Measurement:
    """`seconds` is the length of each spell of load. Ctrl-C and SIGTERM both end it tidily."""
    if task := asyncio.current_task():
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    keyspace, connections = random_name(), min(cores, MOST_CONNECTIONS)
    try:
        with closing(await NodeConnection.open(contact)) as first:
            contact = replace(contact, address=first.transport.get_extra_info("peername")[0])
            version = await _version_of_lone_node(first)
        say(
            f"Saturating Cassandra {version} at {contact}, in the new keyspace {keyspace}.\n"
            f"At most {MOST_ROUNDS} rounds of {len(workloads)} workloads follow. In a round, each runs for "
            f"two spells of {spell(seconds)} or {SPELL_BYTES >> 20} MiB: one request at a time, and then "
            f"{IN_FLIGHT * connections:,}.\nThe keyspace is dropped at the end, or on Ctrl-C."
        )
        async with scratch_keyspace(contact, keyspace) as scratch:
            frames = {workload.name: await scratch.set_up(workload) for workload in workloads}
            with ExitStack() as stack:
                pool = [
                    stack.enter_context(closing(await NodeConnection.open(contact)))
                    for _ in range(connections)
                ]
                timings = await _until_steady(pool, frames, seconds, say)
    except ProtocolError as error:
        raise ClusterError(f"{contact} gave an answer that cannot be read: {error.message}") from None
    require_saturation(timings, IN_FLIGHT * connections)
    return Measurement(version, timings)


def require_saturation(timings: dict[str, Timing], in_flight: int) -> None:
    """A rate gives the node's costs only if the node was what limited it."""
    for name, timing in timings.items():
        if timing.generator_busy > _BUSIEST_GENERATOR:
            raise ClusterError(
                f"the load generator was the bottleneck: it was {timing.generator_busy:.0%} busy in "
                f"`{name}`, so nothing was fitted; give the node fewer cores, as with taskset"
            )
        if in_flight / timing.rate < _LEAST_QUEUEING * timing.alone:  # The left side is Little's law.
            raise ClusterError(
                f"the node was not saturated: in `{name}` it answered {in_flight:,} requests at a time "
                f"nearly as quickly as one ({timing.alone * 1e3:.1f} ms), so nothing was fitted; "
                "run this nearer to the node"
            )


async def _version_of_lone_node(connection: NodeConnection) -> str:
    contact = connection.contact
    local = await connection.query("SELECT release_version FROM system.local")
    peers = await connection.query("SELECT peer FROM system.peers")
    if peers:
        raise UsageError(
            f"{contact} has {counted(len(peers), 'peer')}, which would share its work and take the load too; "
            "calibrate a node that is alone in its cluster"
        )
    version = re.match(rb"(\d{1,3})\.[\w.-]{1,30}", local[0][0] or b"") if local else None
    if not version or int(version[1]) < 5:
        raise UsageError(
            f"{contact} is not Cassandra 5.0 or later, and so would keep snapshots of the tables"
        )
    return version[0].decode()


async def _until_steady(
    pool: Sequence[NodeConnection],
    frames: dict[str, list[bytes]],
    seconds: float,
    say: Callable[[str], object],
) -> dict[str, Timing]:
    """A JVM speeds up while it compiles, so only the last rounds count."""
    rounds: list[dict[str, Timing]] = []
    speeds: list[float] = []
    while len(rounds) < MOST_ROUNDS:
        rounds.append({name: await _time(pool, each, seconds) for name, each in frames.items()})
        speeds.append(geometric_mean(timing.rate for timing in rounds[-1].values()))
        say(f"Round {len(rounds)}: {speeds[-1]:,.0f} requests a second, as a geometric mean.")
        if is_steady(speeds):
            return {name: _median([each[name] for each in rounds[-STEADY_ROUNDS:]]) for name in frames}
    raise ClusterError(
        f"the rates were not steady after {MOST_ROUNDS} rounds, so nothing was fitted; "
        "if the node was still warming up, run this again, or else stop its other work"
    )


def is_steady(speeds: Sequence[float]) -> bool:
    """The last rounds must agree, and the very last must not be the quickest so far."""
    last = speeds[-STEADY_ROUNDS:]
    return len(speeds) > STEADY_ROUNDS and max(last) <= _STEADY * min(last) and last[-1] <= max(speeds[:-1])


async def _time(pool: Sequence[NodeConnection], frames: Sequence[bytes], seconds: float) -> Timing:
    most = SPELL_BYTES // max(map(len, frames))
    # The light load also lets the JVM compile, for which a saturated node has almost no time.
    alone = await keep_in_flight(pool[:1], islice(cycle(frames), most), 1, seconds)
    saturated = await keep_in_flight(pool, islice(cycle(frames), most), IN_FLIGHT, seconds)
    return Timing(saturated.rate, 1 / alone.rate, saturated.generator_busy)


def _median(timings: Sequence[Timing]) -> Timing:
    return Timing(
        median(each.rate for each in timings),
        median(each.alone for each in timings),
        median(each.generator_busy for each in timings),
    )
