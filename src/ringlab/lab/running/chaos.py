"""Plays an endless, seeded timeline of random faults on real processes, for `ringlab exec --chaos`."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from heapq import merge
from itertools import islice
from random import Random

from ringlab.cluster.api import ClusterCommands
from ringlab.cluster.targets import words_of
from ringlab.config.section import one_of
from ringlab.config.values import SpecError
from ringlab.lab.experiment.incident import Incident
from ringlab.lab.experiment.random_faults import (
    DEFAULT_KINDS,
    KINDS,
    RandomFaults,
    can_be_undone,
    needs_two_nodes,
)
from ringlab.lab.experiment.timeline import TimelineStep
from ringlab.lab.running.player import TimelinePlayer
from ringlab.lab.running.timer_threads import TimerThreads
from ringlab.util.text import counted
from ringlab.util.user_errors import ClusterError, UsageError

Say = Callable[[str], None]


def chaos_kinds(written: Sequence[str], node_count: int) -> list[str]:
    """Checks the kinds that a user listed. With none, returns the default kinds that can be healed.

    The result is in a fixed order, so the order in which they were listed does not change the schedule.
    """
    if not written:
        possible = [kind for kind in DEFAULT_KINDS if node_count > 1 or not needs_two_nodes(kind)]
        return list(filter(can_be_undone, possible))
    try:
        kinds = {one_of(KINDS)(word, ("--faults",)) for word in words_of(written)}
    except SpecError as error:
        raise UsageError(str(error)) from None
    if "add" in kinds:
        raise UsageError("--faults: `add` would add nodes for as long as the command runs")
    if node_count == 1 and (between_nodes := sorted(filter(needs_two_nodes, kinds))):
        raise UsageError(f"--faults: {between_nodes[0]} needs two nodes or more")
    return [kind for kind in KINDS if kind in kinds]


def chaos_steps(seed: int, kinds: list[str], nodes: list[str]) -> Iterator[TimelineStep]:
    """Draws steps without end, in order of time. A longer command meets more of the same schedule."""

    def draw(name: str, start: float, every: float, lasts: tuple[float, float]) -> Iterator[TimelineStep]:
        return RandomFaults(kinds, every, lasts, start, math.inf).draw(Random(f"{seed}/chaos/{name}"), nodes)

    # One fault comes within the first second, so that a short command meets it.
    first = islice(draw("first", start=0.5, every=0.25, lasts=(1, 2)), 1)
    brief = draw("brief", start=1, every=2, lasts=(0.5, 3))
    # These outlast the timeouts of drivers, and the time that peers take to mark a node down.
    long = draw("long", start=30, every=90, lasts=(10, 40))
    return merge(first, brief, long, key=lambda step: step.at)


@contextmanager
def chaos(cluster: ClusterCommands, steps: Iterator[TimelineStep], say: Say) -> Iterator[None]:
    """Plays the steps during the block. Afterwards all is healed, except that nodes may be down."""
    player = _ChaosPlayer(cluster, say)
    try:
        player.start(steps, math.inf)
        yield
    finally:
        player.stop()


class _ChaosPlayer(TimelinePlayer):
    """Plays a timeline in real time, and says what happens as it happens."""

    def __init__(self, cluster: ClusterCommands, say: Say) -> None:
        began = time.monotonic()
        super().__init__(cluster, _no_statements, lambda: time.monotonic() - began, self._set_timer)
        self._say = say
        self._timers = TimerThreads()
        self._struck = 0

    def on_performed(self, incident: Incident) -> None:
        step = incident.step
        if incident.error:
            self._tell(incident.start, f"{step} {incident.trouble}")
        else:
            self._struck += 1
            self._tell(incident.start, f"{step}" + (f" for {step.lasts:.1f}s" if step.lasts else ""))

    def on_ended(self, incident: Incident, is_undone: bool) -> None:
        self._tell(self._now(), f"{'healed' if is_undone else 'ended early'}: {incident.step}")

    def on_undo_failed(self, incident: Incident) -> None:
        self._tell(self._now(), f"{incident.step} {incident.trouble}")

    def stop(self) -> None:
        ended = self._now()
        self._timers.cancel()
        self._unblock()  # A step that is under way, such as a repair, may be waiting for a faulty node.
        self._timers.close()
        self._unblock()  # That step may have added a fault.
        self._tell(ended, f"the command ended, after {counted(self._struck, 'fault')}")

    def _unblock(self) -> None:
        """Heals all but the nodes that are down, as starting them would only delay the exit."""
        with suppress(ClusterError):
            if faults := [fault for fault in self._cluster.faults() if fault.kind != "down"]:
                self._cluster.heal(*faults)

    def _set_timer(self, seconds: float, action: Callable[[], None]) -> None:
        self._timers.later(seconds, partial(self._guarded, action))

    def _guarded(self, action: Callable[[], None]) -> None:
        """Nobody waits for a timer's thread, so an unforeseen error is told here."""
        try:
            action()
        except Exception as error:
            if not self._timers.is_cancelled:
                self._tell(self._now(), f"the schedule was cut short by {error!r}")

    def _tell(self, at: float, words: str) -> None:
        self._say(f"{at:6.1f}s  {words}")


def _no_statements(cql: str) -> None:
    raise AssertionError(f"no random fault is a statement, but this is: {cql}")
