"""Plays a program once."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from ringlab.config.arguments import between
from ringlab.config.spec import ClusterSpec
from ringlab.host.events import Event
from ringlab.lab.exploration.replay_key import ReplayKey
from ringlab.lab.exploration.simulation import ExploredSimulation, Strike
from ringlab.lab.exploration.symptoms import Symptom, is_assertion
from ringlab.patching.driver.requests import DriverRequest
from ringlab.util.garbage import rare_collections
from ringlab.util.quantities import Duration
from ringlab.util.user_errors import NotDeterministic

DEFAULT_SEEDS = 100
DEFAULT_LIMIT = "1h"
NOTHING_STRUCK = "no fault struck in any seed, so only the order of threads and messages was explored"
NOTHING_EXPOSED = "no fault could strike, since no driver read or wrote a table outside `calm`"
SeedCount = Annotated[int, between(1, 1_000_000)]


def is_failure(error: BaseException) -> bool:
    """Whether an error is the program's failure. Any other error ends the whole exploration."""
    return is_assertion(error) or (isinstance(error, Exception) and not isinstance(error, NotDeterministic))


@dataclass
class PlayedRun:
    """What happened in one run."""

    key: ReplayKey
    error: BaseException | None
    symptom: Symptom | None
    requests: list[DriverRequest]
    strikes: list[Strike]
    events: list[Event]
    exposed: int  # How many of the requests were sent outside `calm`.
    model: str | None  # The model of capacity that its times come from.

    @property
    def struck(self) -> int:
        """How many of its faults began."""
        return sum(strike.start is not None for strike in self.strikes)

    @property
    def fault_ids(self) -> list[str]:
        return list(dict.fromkeys(strike.id for strike in self.strikes))

    def is_same_as(self, other: "PlayedRun") -> bool:
        """Whether both sent the same statements at the same moments, with the same results."""
        mine, theirs = (
            [
                (each.cql, each.values, each.node, each.sent_at, each.ended_at, each.outcome)
                for each in requests
            ]
            for requests in (self.requests, other.requests)
        )
        return self.symptom == other.symptom and mine == theirs


@dataclass(frozen=True)
class ExploredProgram:
    """A program, its cluster, and the kinds of fault that may strike it."""

    main: Callable[[ExploredSimulation], object]
    spec: ClusterSpec
    kinds: tuple[str, ...]
    limit: Duration
    is_failure: Callable[[BaseException], bool] = is_failure

    @rare_collections()
    def play(self, key: ReplayKey, with_events: bool = False) -> PlayedRun:
        simulation = ExploredSimulation(self.spec, key, self.kinds)
        error = symptom = None
        with simulation, simulation.events(gossip=False) if with_events else nullcontext([]) as events:
            try:
                simulation.run(partial(self.main, simulation), limit=self.limit)
            except BaseException as raised:
                if not self.is_failure(raised):
                    raised.add_note(f"ringlab was playing seed {key}.")
                    raise
                error, symptom = raised, Symptom.of(raised)
        return PlayedRun(
            key,
            error,
            symptom,
            simulation.requests,
            simulation.strikes,
            events,
            simulation.drawer.exposed,
            str(self.spec.capacity) if self.spec.capacity else None,
        )
