"""Runs one schedule: the clients' operations, the timeline's steps beside them, and the final reads."""

import asyncio
import gc
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain
from typing import Literal

from msgspec import to_builtins

from ringlab.cluster.commands.effects import Effect
from ringlab.cluster.commands.replica_diff import Replicas
from ringlab.lab.experiment.definition import Experiment
from ringlab.lab.experiment.incident import Incident
from ringlab.lab.experiment.schedule import Schedule, draw_schedule
from ringlab.lab.explain.event_log import EventLog
from ringlab.lab.history import FINAL, History
from ringlab.lab.running.backend import RunBackend, SimulatedRunBackend
from ringlab.lab.running.client_session import Recorder
from ringlab.lab.running.clients import Clients
from ringlab.lab.running.player import TimelinePlayer
from ringlab.lab.running.record import RunRecord
from ringlab.lab.running.sampling import UsageSampler
from ringlab.lab.workload.workloads import KEYSPACE, TABLE, Intent
from ringlab.util.garbage import rare_collections
from ringlab.util.user_errors import ClusterError

BackendName = Literal["sim", "process"]
_LONG_RUN = 50_000  # Operations.


@rare_collections()
def record_run(experiment: Experiment, seed: int, name: BackendName, explain: bool) -> RunRecord:
    """Runs the experiment on a new cluster. The nodes' events are kept only with `explain`."""
    record = _record(experiment, seed, name, explain)
    if len(record.history.ops) > _LONG_RUN:
        gc.collect()  # This frees the simulated nodes' data, before the checks take memory of their own.
    return record


def _record(experiment: Experiment, seed: int, name: BackendName, explain: bool) -> RunRecord:
    schedule = draw_schedule(experiment, seed)
    events = EventLog()
    with closing(_backend_class(name)(experiment.cluster, seed)) as backend, ExitStack() as listening:
        for number, (cql, _) in enumerate(experiment.schema):
            backend.execute(cql)
            if number == 0:
                backend.execute(f"USE {KEYSPACE}")
        clients = Clients(experiment, schedule, backend, seed)
        schedule = replace(schedule, operations=[])  # The clients free each one as they play it.
        clients.connect()
        if explain:
            listening.enter_context(backend.reporting_to(events.add))
        runner = _Runner(experiment, schedule, backend, clients)
        sampler = UsageSampler(backend.cluster, experiment.duration)
        runner.run()
        members = [
            *experiment.cluster.members,
            *(e.member for e in backend.cluster.backend.inventory.endpoints),
        ]
    history = History(runner.recorder.ops, experiment.workload.model, experiment.workload.window)
    played = replace(schedule, operations=sorted(clients.played, key=lambda planned: planned.at))
    return RunRecord(
        experiment,
        seed,
        name,
        played,
        history,
        runner.incidents,
        events,
        runner.recorder.began_us,
        sampler.samples,
        {each.name: (each.datacenter, each.rack) for each in members},
    )


def _backend_class(name: BackendName) -> Callable[..., RunBackend]:
    if name == "sim":
        return SimulatedRunBackend
    from ringlab.lab.running.process_backend import ProcessRunBackend  # The driver is slow to import.

    return ProcessRunBackend


class _Runner(TimelinePlayer):
    """The state of one run while it is under way."""

    def __init__(
        self, experiment: Experiment, schedule: Schedule, backend: RunBackend, clients: Clients
    ) -> None:
        self._clients = clients
        self._experiment = experiment
        self._schedule = schedule
        self._backend = backend
        self.recorder = Recorder(backend, experiment.workload.model)
        super().__init__(backend.cluster, backend.execute, self.recorder.now, backend.later)
        self.incidents: list[Incident] = []

    def on_begin(self, incident: Incident) -> None:
        self.incidents.append(incident)

    def on_performed(self, incident: Incident) -> None:
        self.recorder.advanced = self._backend.cluster.advanced

    def run(self) -> None:
        cluster = self._backend.cluster
        self.start(self._schedule.steps, self._experiment.duration)
        self._backend.run(self._clients.run(self.recorder))
        for step in self._experiment.closing:
            self.perform(replace(step, at=self.recorder.now()), closing=True)
            if step.command.effects & Effect.HEALS:
                cluster.settle()
        self._list_sstables()
        self._inspect()
        self._compare_views()
        self._backend.run(self._read_everything())

    def _keys(self) -> list[object]:
        return sorted({op.key for op in self.recorder.ops if op.key is not None})

    def _list_sstables(self) -> None:
        """This comes before the inspection, whose repair would flush."""
        if "blocked_sstables" in self._experiment.checks:
            op = self.recorder.begin(FINAL, Intent("inspect", None))
            op.value = []
            try:
                op.value, op.status = to_builtins(self._backend.cluster.sstables()), "ok"
            except ClusterError as error:
                op.error = str(error)
            op.end = self.recorder.now()

    def _inspect(self) -> None:
        """Records what each replica holds. This comes before the final reads, which would repair it."""
        if "convergence" not in self._experiment.checks:
            return
        cluster, keyed = self._backend.cluster, bool(self._experiment.workload.columns)
        for key in self._keys() if keyed else [None]:
            op = self.recorder.begin(FINAL, Intent("inspect", key))
            try:
                if keyed:
                    found = cluster.replicas(f"{KEYSPACE}.{TABLE}", key)
                    op.value = _live_data(found)
                    op.error = f"only the first rows of key {key} could be compared" if found.more else None
                else:
                    op.value = cluster.repair().partitions  # The keys of a user's own tables are unknown.
                op.status = "ok"
            except ClusterError as error:
                op.error = str(error)
            op.end = self.recorder.now()

    def _compare_views(self) -> None:
        if "view_drift" in self._experiment.checks:
            cluster, op = self._backend.cluster, self.recorder.begin(FINAL, Intent("inspect", None))
            op.value, op.consistency = [], "ALL"
            try:
                for view in chain.from_iterable(cluster.schema().views.values()):
                    drift = cluster.view_drift(view.cql_name)
                    op.value.append(vars(drift) | {"rows": list(map(str, drift.rows))})
                op.status = "ok"
            except ClusterError as error:
                op.error = str(error)
            op.end = self.recorder.now()

    async def _read_everything(self) -> None:
        await asyncio.sleep(1e-3)
        if self._experiment.workload.model != "none":
            await self._clients.read_everything(self.recorder, self._keys())


def _live_data(found: Replicas) -> dict[str, list[str]]:
    """Returns each replica's live cells. Tombstones are left out, as replicas purge at different times."""
    if found.silent:
        raise ClusterError(next(iter(found.silent.values())))
    held: dict[str, list[str]] = {node: [] for node in found.replicas}
    for item in found.items:
        for version in item.versions:
            if version.state in ("live", "expiring"):
                cell = f"{item.row} {version.value or ''} @{version.timestamp}".strip().replace("  ", " ")
                for node in version.nodes:
                    held[node].append(cell)
    return held
