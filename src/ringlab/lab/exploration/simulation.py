"""The simulation that strikes a program's statements with the faults that a seed draws."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from ringlab.cluster.commands.faults.healing import inject
from ringlab.cluster.simulated.simulation import Simulation
from ringlab.config.spec import ClusterSpec
from ringlab.host.faults.kinds import LinkFault
from ringlab.lab.experiment.timeline import FaultIds, undo
from ringlab.lab.exploration.drawing import FaultDrawer
from ringlab.lab.exploration.kinds import Aim, DrawnFault
from ringlab.lab.exploration.replay_key import ReplayKey
from ringlab.lab.exploration.shapes import shape_of
from ringlab.model.errors import RequestError
from ringlab.patching.driver.requests import DriverRequest
from ringlab.util.quantities import spell
from ringlab.util.user_errors import ClusterError

_FIRST_LOOK = 0.000_1  # Seconds before the first look at whether a statement has been answered.


@dataclass
class Strike:
    """A fault that was drawn at a request, and when it was in force."""

    id: str
    request: DriverRequest
    fault: DrawnFault
    start: float | None = None  # None if it could not strike, as when its node was already down.
    end: float | None = None
    cut_short: threading.Event = field(default_factory=threading.Event)
    finished: threading.Event = field(default_factory=threading.Event)

    def words(self, number: int) -> str:
        """Says what happened to the statement with this number. `calm` may have cut the fault short."""
        lasts = "until the run ended"
        if self.start is not None and self.end is not None:
            lasts = f"for {spell(float(f'{self.end - self.start:.2g}'))}"
        return self.fault.words.replace("{number}", str(number)).replace("{lasts}", lasts)


class ExploredSimulation(Simulation):
    """Draws a fault, or none, for each statement that a driver sends outside `calm`."""

    def __init__(self, spec: ClusterSpec, key: ReplayKey, kinds: tuple[str, ...]) -> None:
        super().__init__(spec, seed=key.seed)
        self.requests: list[DriverRequest] = []
        self.strikes: list[Strike] = []
        self.drawer = FaultDrawer(key, kinds)
        self._spared = 0  # How many blocks, in all threads, now keep faults away.
        self.backend.request_observers.append(self._on_request)

    @contextmanager
    def calm(self) -> Iterator[None]:
        with self.sparing():
            for strike in self.strikes:
                strike.cut_short.set()
            for strike in self.strikes:
                strike.finished.wait()
            with super().calm():
                yield

    @contextmanager
    def sparing(self) -> Iterator[None]:
        """Draws no faults during the block. Unlike `calm`, it ends none and waits for nothing."""
        self._spared += 1
        try:
            yield
        finally:
            self._spared -= 1

    @contextmanager
    def aftermath(self) -> Iterator[None]:
        """A calm block for tidying up. Its statements are left out of the run's report."""
        self.backend.request_observers.remove(self._on_request)
        with self.calm():
            yield

    def _on_request(self, request: DriverRequest) -> None:
        if not (shape := shape_of(request.cql)):
            return
        self.requests.append(request)
        if self._spared or not (
            drawn := self.drawer.draw(shape, lambda: Aim(request.trace, request.node, self.nodes))
        ):
            return
        self.strikes.append(strike := Strike(drawn[0], request, drawn[1]))
        threading.Thread(target=self._play, args=[strike], name=f"fault {strike.id}", daemon=True).start()

    def _play(self, strike: Strike) -> None:
        """Runs in a thread of its own, since a command takes time and the driver's thread must not wait."""
        fault, cut_short, gap = strike.fault, strike.cut_short, _FIRST_LOOK
        while fault.awaits_answer and strike.request.ended_at is None and not cut_short.wait(gap):
            gap *= 1.2
        if fault.delay:
            cut_short.wait(fault.delay)
        if not cut_short.is_set():
            with suppress(ClusterError, RequestError):  # Another fault may have taken its node down.
                strike.start, faults = self.time, self._begin(fault)
                cut_short.wait(fault.lasts)
                strike.end = self.time
                undo(self, faults)
        strike.finished.set()

    def _begin(self, fault: DrawnFault) -> FaultIds:
        if isinstance(fault.action, LinkFault):
            active = inject(self.backend, fault.action)
            return {(active.id, active.kind)}
        return fault.action.perform(self, self.execute)
