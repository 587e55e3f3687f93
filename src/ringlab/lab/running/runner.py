"""Playing an experiment's script, and judging what came of it."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from heapq import heapify, heappop, heappush
from typing import Literal

from ringlab.cluster.commands.effects import Effect
from ringlab.cluster.commands.replica_diff import Replicas
from ringlab.host.events import Event
from ringlab.lab.experiment.definition import Experiment
from ringlab.lab.experiment.incident import Incident
from ringlab.lab.experiment.operations import Planned
from ringlab.lab.experiment.schedule import Schedule, draw_schedule
from ringlab.lab.experiment.timeline import TimelineStep, active_ids, undo
from ringlab.lab.history import FINAL, History
from ringlab.lab.running.backend import RunBackend, SimulatedRunBackend
from ringlab.lab.running.client_session import ClientSession, Recorder
from ringlab.lab.running.record import RunRecord
from ringlab.lab.workload.clients import WorkloadClient
from ringlab.lab.workload.workloads import KEYSPACE, TABLE, Intent
from ringlab.model.errors import ReplicaError, RequestError, TruncateError
from ringlab.util.user_errors import ClientTimeout, ClusterError, ConnectionLost

BackendName = Literal["sim", "process"]

_TICK = 1e-6  # The history's resolution. Operations that touch in time would count as concurrent.
_PUNCTUAL = 0.1  # A real step is always a little late.
_INDEFINITE = (ClientTimeout, ConnectionLost, ReplicaError, TruncateError)
_FINAL_READER = WorkloadClient(FINAL, read="ALL", retries=3)


def record_run(experiment: Experiment, seed: int, backend: BackendName, explain: bool) -> RunRecord:
    """Runs the experiment on a new cluster. The nodes' events are kept only with `explain`."""
    script = draw_schedule(experiment, seed)
    events: list[Event] = []
    with closing(_stage(backend)(experiment.cluster, seed)) as stage, ExitStack() as listening:
        for number, (cql, _) in enumerate(experiment.schema):
            stage.execute(cql)
            if number == 0:
                stage.execute(f"USE {KEYSPACE}")
        if explain:
            events = listening.enter_context(stage.cluster.events(gossip=False))
        play = _Play(experiment, script, stage)
        play.run()
    history = History(play.recorder.ops, experiment.workload.model, experiment.workload.window)
    played = replace(script, operations=sorted(play.played, key=lambda planned: planned.at))
    return RunRecord(
        experiment, seed, backend, played, history, play.incidents, events, play.recorder.began_us
    )


def _stage(backend: BackendName) -> Callable[..., RunBackend]:
    if backend == "sim":
        return SimulatedRunBackend
    from ringlab.lab.running.process_backend import ProcessRunBackend  # The driver is slow to import.

    return ProcessRunBackend


class _Play:
    def __init__(self, experiment: Experiment, script: Schedule, stage: RunBackend) -> None:
        self._experiment = experiment
        self._script = script
        self._stage = stage
        self.recorder = Recorder(stage)
        self.incidents: list[Incident] = []
        self.played: list[Planned] = []
        # What the timeline has yet to do: when, in what order if at once, whether it is lengthy, and what.
        self._agenda: list[tuple[float, float, bool, Callable[[], None]]] = [
            (step.at, order, step.command.is_lengthy, partial(self._perform, step, order))
            for order, step in enumerate(script.steps)
        ]
        heapify(self._agenda)

    def run(self) -> None:
        cluster = self._stage.cluster
        self._wait_for_agenda()
        self._stage.run(self._run_clients())
        for step in self._experiment.closing:
            self._perform(replace(step, at=self.recorder.now()), 0, closing=True)
            if step.command.effects & Effect.HEALS:
                cluster.settle()
        self._inspect()
        self._stage.run(self._read_everything())

    async def _run_clients(self) -> None:
        by_client: dict[str, list[Planned]] = {client.name: [] for client in self._experiment.clients}
        for planned in self._script.operations:
            by_client[planned.client].append(planned)
        await asyncio.gather(
            *(self._run_client(client, by_client[client.name]) for client in self._experiment.clients)
        )
        await asyncio.sleep(self._experiment.duration - self.recorder.now())

    async def _run_client(self, client: WorkloadClient, operations: list[Planned]) -> None:
        session = ClientSession(self.recorder, client, self._script.skews[client.name])
        drawn = self._experiment.operations is None
        perform = self._experiment.workload.perform
        next_times = [*(planned.at for planned in operations[1:]), self._experiment.duration]
        for planned, next_at in zip(operations, next_times, strict=False):
            at, name, intent, _, pick = planned
            now = self.recorder.now()
            # A client that was kept waiting goes on at its rate, and does not make up for lost time.
            if drawn and now > next_at:
                session.skip(at)
                continue
            await asyncio.sleep(max(at - now, _TICK))
            self.played.append(Planned(at, name, intent, session.aim(planned), pick))
            await perform(session, intent)

    def _wait_for_agenda(self) -> None:
        if self._agenda and self._agenda[0][0] <= self._experiment.duration:
            self._stage.later(max(0.0, self._agenda[0][0] - self.recorder.now()), self._next_on_agenda)

    def _next_on_agenda(self) -> None:
        at, _, lengthy, action = heappop(self._agenda)
        overtaken = lengthy and not (
            self._agenda and self._agenda[0][0] == at
        )  # Those of one moment keep their order.
        for job in (self._wait_for_agenda, action) if overtaken else (action, self._wait_for_agenda):
            job()

    def _perform(self, step: TimelineStep, order: float, closing: bool = False) -> None:
        incident = Incident(step, self.recorder.now(), closing=closing)
        self._close_ended(incident.start)
        self.incidents.append(incident)
        try:
            incident.perform(self._stage.cluster, self._stage.execute)
        except (ClusterError, RequestError) as error:
            incident.status = "unknown" if isinstance(error, _INDEFINITE) else "failed"
            incident.error = str(error)
        self.recorder.advanced = self._stage.cluster.advanced
        self._close_ended(self.recorder.now() if step.command.is_lengthy else incident.start)
        if not incident.faults:
            incident.end = self.recorder.now()
        elif step.lasts is not None:
            # One that was punctual ends when the file says, and so before a step written for that moment.
            is_late = incident.start - step.at > min(_PUNCTUAL, step.lasts / 10)
            end = (incident.start if is_late else step.at) + step.lasts
            ending: Callable[[], None] = partial(self._undo, incident)
            heappush(self._agenda, (end, order - len(self._script.steps), False, ending))

    def _undo(self, incident: Incident) -> None:
        now = self.recorder.now()
        try:
            undo(self._stage.cluster, incident.faults)
        except ClusterError as error:
            incident.error = str(error)
        self._close_ended(now)

    def _close_ended(self, moment: float) -> None:
        """A fault that has ended is its incident's no longer, even if a later step brings its like back."""
        incidents = [each for each in self.incidents if each.faults]
        left = active_ids(self._stage.cluster) if incidents else set()
        for incident in incidents:
            incident.faults &= left
            if not incident.faults:
                incident.end = max(moment, incident.start)

    def _keys(self) -> list[object]:
        return sorted({op.key for op in self.recorder.ops if op.key is not None})

    def _inspect(self) -> None:
        """Before the final reads, which would repair what they find."""
        if "convergence" not in self._experiment.checks:
            return
        cluster, keyed = self._stage.cluster, bool(self._experiment.workload.columns)
        for key in self._keys() if keyed else [None]:
            op = self.recorder.begin(FINAL, Intent("inspect", key))
            try:
                if keyed:
                    found = cluster.replicas(f"{KEYSPACE}.{TABLE}", key)
                    op.value = _live_data(found)
                    op.error = f"only the first rows of key {key} could be compared" if found.more else None
                else:
                    op.value = cluster.repair().partitions  # Which keys there are is the user's secret.
                op.status = "ok"
            except ClusterError as error:
                op.error = str(error)
            op.end = self.recorder.now()

    async def _read_everything(self) -> None:
        await asyncio.sleep(1e-3)
        session = ClientSession(self.recorder, _FINAL_READER)
        for key in self._keys() if self._experiment.workload.model != "none" else ():
            await self._experiment.workload.final_read(session, key)


def _live_data(found: Replicas) -> dict[str, list[str]]:
    """Tombstones are left out: replicas may purge them at different times."""
    if found.silent:
        raise ClusterError(next(iter(found.silent.values())))
    held: dict[str, list[str]] = {node: [] for node in found.replicas}
    for item in found.items:
        for version in item.versions:
            for node in version.nodes if version.state in ("live", "expiring") else ():
                held[node].append(
                    f"{item.row} {version.value or ''} @{version.timestamp}".strip().replace("  ", " ")
                )
    return held
