"""Plays a timeline on a cluster: performs each step when it is due, and undoes it when its time is up."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from heapq import heappop, heappush

from ringlab.cluster.api import ClusterCommands
from ringlab.cluster.commands.faults.healing import HealCommand
from ringlab.cluster.commands.faults.outages import StartCommand
from ringlab.cluster.simulated.simulation import Simulation
from ringlab.host.faults.kinds import LinkFault
from ringlab.lab.experiment.incident import Incident
from ringlab.lab.experiment.timeline import ExecuteCql, TimelineStep, active_ids, undo
from ringlab.model.errors import ReplicaError, RequestError, TruncateError
from ringlab.util.user_errors import ClientTimeout, ClusterError, ConnectionLost

_PUNCTUAL_S = 0.1  # A step that starts within this is on time, since real ones are always a little late.
_INDEFINITE = (ClientTimeout, ConnectionLost, ReplicaError, TruncateError)
_MOST_USED_UP = 100  # Used-up link faults are discarded once there are so many.
_UNDOING, _PERFORMING = 0, 1  # Within one moment, faults end before others begin.

Later = Callable[[float, Callable[[], None]], None]  # Runs an action after so many seconds.


class TimelinePlayer:
    """One playing of a timeline. A subclass learns what happens by overriding the methods named `on_...`."""

    def __init__(
        self, cluster: ClusterCommands, execute: ExecuteCql, now: Callable[[], float], later: Later
    ) -> None:
        self._cluster = cluster
        self._execute = execute
        self._now = now
        self._later = later
        # Under a model of capacity a start takes seconds, and the timeline must not wait for it.
        self._starts_slowly = isinstance(cluster, Simulation) and cluster.spec.capacity is not None
        self._open: list[Incident] = []  # The incidents that have faults which are still active.
        self._undoing: dict[int, float] = {}  # By an incident's `id`, when its undoing began.
        self._used_up: list[int] = []  # The numbers of ended faults that the cluster still stores.
        # A heap of what is yet to do. Each entry has its time, its phase and order among the entries of that
        # time, whether it is lengthy, and the action. It holds only the next step, so steps may be endless.
        self._agenda: list[tuple[float, int, int, bool, Callable[[], None]]] = []
        self._wake_up: object = None  # It is None while a short action is under way.

    def on_begin(self, incident: Incident) -> None:
        """Is called before a step is performed."""

    def on_performed(self, incident: Incident) -> None:
        """Is called once a step has been performed, or has failed."""

    def on_ended(self, incident: Incident, is_undone: bool) -> None:
        """Is called once a step's faults are gone. Unless `is_undone`, they ended early."""

    def on_undo_failed(self, incident: Incident) -> None:
        """Is called if a step's time is up, and its faults cannot be healed."""

    def start(self, steps: Iterable[TimelineStep], end: float) -> None:
        """Returns at once. The steps are in order of time. Nothing that is due after `end` is done."""
        self._steps, self._end = enumerate(steps), round(end, 6)
        self._take_step()
        self._wait_for_agenda()

    def perform(self, step: TimelineStep, order: int = 0, closing: bool = False) -> None:
        """Performs a step now. One that cannot be done is recorded as such, and raises nothing."""
        incident = Incident(step, self._now(), closing=closing)
        self._close_ended(incident.start)
        self.on_begin(incident)
        if self._restarts(step) and not closing:  # An outage ends when the start begins.
            self._later(0.0, partial(self._close_ended, incident.start))
        try:
            incident.perform(self._cluster, self._execute)
        except (ClusterError, RequestError) as error:
            incident.status = "unknown" if isinstance(error, _INDEFINITE) else "failed"
            incident.error = str(error)
        if incident.faults:
            self._open.append(incident)
        self.on_performed(incident)
        self._close_ended(self._now() if step.command.is_lengthy else incident.start)
        if not incident.faults:
            incident.end = self._now()
        elif step.lasts is not None:
            # A step that began on time ends when the file says, and so before a step written for that moment.
            is_late = incident.start - step.at > min(_PUNCTUAL_S, step.lasts / 10)
            end = (incident.start if is_late else step.at) + step.lasts
            restarts = self._starts_slowly and any(kind == "down" for _, kind in incident.faults)
            self._plan(end, _UNDOING, order, restarts, partial(self._undo, incident))

    def _take_step(self) -> None:
        if taken := next(self._steps, None):
            order, step = taken
            is_lengthy = step.command.is_lengthy or self._restarts(step)
            self._plan(step.at, _PERFORMING, order, is_lengthy, partial(self.perform, step, order))

    def _restarts(self, step: TimelineStep) -> bool:
        return self._starts_slowly and isinstance(step.command, StartCommand | HealCommand)

    def _plan(self, at: float, phase: int, order: int, is_lengthy: bool, action: Callable[[], None]) -> None:
        # Times are rounded, so that 0.1 + 0.2 is the same moment as 0.3.
        heappush(self._agenda, (round(at, 6), phase, order, is_lengthy, action))

    def _wait_for_agenda(self) -> None:
        """Sets the wake-up for the first entry. Any that was set before will do nothing."""
        self._wake_up = wake_up = object()
        if self._agenda and self._agenda[0][0] <= self._end:
            self._later(max(0.0, self._agenda[0][0] - self._now()), partial(self._next_on_agenda, wake_up))

    def _next_on_agenda(self, wake_up: object) -> None:
        if wake_up is not self._wake_up:
            return
        self._wake_up = None
        at, phase, is_lengthy, action = self._pop()
        if not is_lengthy:
            action()
            self._wait_for_agenda()
            return
        # The timeline goes on during a lengthy action, but the steps of the same moment wait for it.
        following = []
        while phase == _PERFORMING and self._agenda and self._agenda[0][0] == at:
            following.append(self._pop()[-1])
        self._wait_for_agenda()
        action()
        for step in following:
            step()
            if self._wake_up:  # The step's undoing may now come first.
                self._wait_for_agenda()

    def _pop(self) -> tuple[float, int, bool, Callable[[], None]]:
        at, phase, _, is_lengthy, action = heappop(self._agenda)
        if phase == _PERFORMING:
            self._take_step()
        return at, phase, is_lengthy, action

    def _undo(self, incident: Incident) -> None:
        self._undoing[id(incident)] = now = self._now()
        try:
            undo(self._cluster, incident.faults)
        except ClusterError as error:
            incident.error = str(error)
            self.on_undo_failed(incident)
        self._close_ended(now)
        del self._undoing[id(incident)]

    def _close_ended(self, moment: float) -> None:
        """Ends each incident whose faults are all gone.

        Fault ids such as "n2 down" recur, so a later kill must not extend the earlier incident.
        """
        incidents = [each for each in self._open if each.faults]
        left = active_ids(self._cluster) if incidents else set()
        for incident in incidents:
            incident.faults &= left
            if not incident.faults:
                incident.end = max(self._undoing.get(id(incident), moment), incident.start)
                with suppress(ValueError):  # A lengthy step's thread may have closed it meanwhile.
                    self._open.remove(incident)
                self.on_ended(incident, id(incident) in self._undoing)
                if (number := incident.fault_number) and number in self._cluster.standing_faults:
                    self._used_up.append(number)
        if len(self._used_up) >= _MOST_USED_UP:
            self._discard_used_up()

    def _discard_used_up(self) -> None:
        """A link fault that `next` has used up stays stored, and thousands of them would slow every message.

        They are kept while any message may be waiting in a link, since healing could change its fate.
        """
        standing = self._cluster.standing_faults
        links = [fault for fault in standing.values() if isinstance(fault, LinkFault)]
        if any(fault.delay or fault.reorder or fault.hold for fault in links):
            return
        numbers, self._used_up = [number for number in self._used_up if number in standing], []
        if numbers:
            with suppress(ClusterError):
                self._cluster.heal(*numbers)
