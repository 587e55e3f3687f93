"""The clients of a run: they connect, begin each operation when it falls due, and hang up."""

import asyncio
from collections import deque
from random import Random

from msgspec.structs import replace

from ringlab.lab.experiment.operations import Planned
from ringlab.lab.experiment.schedule import Schedule
from ringlab.lab.experiment.spec import ExperimentSpec
from ringlab.lab.history import FINAL
from ringlab.lab.running.backend import RunBackend
from ringlab.lab.running.client_session import ClientClock, ClientSession, Recorder
from ringlab.lab.running.driver.monitor import HostMonitor
from ringlab.lab.running.driver.routing import Router
from ringlab.lab.workload.clients import WorkloadClient
from ringlab.lab.workload.workloads import Intent
from ringlab.model.schema.tables import Schema

_TICK_S = 1e-6  # The least gap between a closed-loop client's operations. With none, they would overlap.
_FINAL_READER = WorkloadClient(FINAL, read="ALL", retries=3, routing="round_robin")


class Clients:
    """The clients of one entry in the file share a driver, as the threads of an application do."""

    def __init__(
        self, experiment: ExperimentSpec, schedule: Schedule, backend: RunBackend, seed: int
    ) -> None:
        self._experiment, self._skews, self._backend, self._seed = experiment, schedule.skews, backend, seed
        # Each client's operations that have yet to fall due.
        self._coming: dict[str, deque[Planned]] = {client.name: deque() for client in experiment.clients}
        for planned in schedule.operations:
            self._coming[planned.client].append(planned)
        self._routers: dict[object, Router] = {}  # By the entry's key.
        self._monitors: list[HostMonitor] = []
        self.played: list[Planned] = []  # Each with the coordinator that it tried first.

    def connect(self) -> None:
        backend, local = self._backend, self._experiment.cluster.members[0].datacenter
        for client in self._experiment.clients:
            if client.key not in self._routers:
                self._routers[client.key] = router = Router(client, local)
                random = Random(f"{self._seed}/driver/{client.name}")
                self._monitors.append(HostMonitor(backend, router, client, random))
        membership, schema = backend.cluster.backend.membership, backend.cluster.schema()

        async def start() -> None:
            await asyncio.gather(*(monitor.start(membership, schema) for monitor in self._monitors))

        backend.run(start())

    async def run(self, recorder: Recorder) -> None:
        clients = self._experiment.clients
        await asyncio.gather(
            *((self._run_open if each.is_open else self._run_closed)(recorder, each) for each in clients)
        )
        await asyncio.sleep(self._experiment.duration - recorder.now())
        for monitor in self._monitors:
            await monitor.close()

    async def read_everything(self, recorder: Recorder, keys: list[object]) -> None:
        """The final reader is part of the checks and no driver, so it is simply told which nodes run."""
        cluster, router = self._backend.cluster.backend, Router(_FINAL_READER, "")
        router.learn(cluster.membership, Schema({}))
        for host in router.hosts.values():
            router.mark(host, cluster.is_running(host.name))
        clock = ClientClock(recorder, _FINAL_READER, 0.0)
        for key in keys:
            planned = Planned(recorder.now(), FINAL, Intent("read", key))
            session = ClientSession(recorder, _FINAL_READER, router, clock, planned, self._seed)
            await self._experiment.workload.final_read(session, key)

    async def _run_closed(self, recorder: Recorder, client: WorkloadClient) -> None:
        clock, coming = ClientClock(recorder, client, self._skews[client.name]), self._coming[client.name]
        drawn, session = self._experiment.operations is None, None
        while coming:
            each, now = coming.popleft(), recorder.now()
            # A client that was kept waiting goes on at its rate, and does not make up for lost time.
            if drawn and now > (coming[0].at if coming else self._experiment.duration):
                if session:
                    session.skip(each.at)
                continue
            await asyncio.sleep(max(each.at - now, _TICK_S))
            session = ClientSession(recorder, client, self._routers[client.key], clock, each, self._seed)
            await self._perform(session, each)

    async def _run_open(self, recorder: Recorder, client: WorkloadClient) -> None:
        clock, coming = ClientClock(recorder, client, self._skews[client.name]), self._coming[client.name]
        unfinished: dict[asyncio.Task[None], None] = {}  # A task that has crashed stays, to be raised below.

        def finish(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and not task.exception():
                del unfinished[task]

        while coming:
            each = coming.popleft()
            if (wait := each.at - recorder.now()) > 0:
                await asyncio.sleep(wait)
            session = ClientSession(recorder, client, self._routers[client.key], clock, each, self._seed)
            unfinished[task := asyncio.create_task(self._perform(session, each))] = None
            task.add_done_callback(finish)
        for task in list(unfinished):
            await task

    async def _perform(self, session: ClientSession, planned: Planned) -> None:
        position = len(self.played)
        self.played.append(planned)
        await self._experiment.workload.perform(session, planned.intent)
        self.played[position] = replace(planned, node=session.coordinator)
