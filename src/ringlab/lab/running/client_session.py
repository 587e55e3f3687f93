"""One client at work: it picks coordinators, stamps its writes, retries, and records what came of it."""

from collections.abc import Callable, Sequence
from typing import Any

from ringlab.lab.experiment.operations import Planned
from ringlab.lab.history import Op
from ringlab.lab.running.backend import Attempt, AttemptFailed, RunBackend
from ringlab.lab.workload.clients import WorkloadClient
from ringlab.lab.workload.workloads import Intent, ResultRows
from ringlab.model.topology.inventory import Inventory


class Recorder:
    """Keeps a run's clock and its list of operations, which all its clients share."""

    def __init__(self, backend: RunBackend) -> None:
        self.backend = backend
        self.ops: list[Op] = []
        self.began_us = backend.cluster.now_us()
        self._began = backend.time()
        self.advanced = 0.0  # The seconds by which `advance` has moved the clocks, including the clients'.

    def now(self) -> float:
        return round((self.backend.time() - self._began) * 1e6) / 1e6

    def begin(self, client: str, intent: Intent) -> Op:
        now = self.now()
        self.ops.append(op := Op(len(self.ops) + 1, client, *intent, "failed", now, now))
        return op


class ClientSession:
    """Sends one client's statements for a workload, and records each as an `Op`."""

    def __init__(self, recorder: Recorder, client: WorkloadClient, skew: float = 0.0) -> None:
        self._recorder = recorder
        self._client = client
        self._skew = skew
        self._last_timestamp = 0
        self._preferred: str | None = None
        self._pick = 0
        self._inventory: Inventory | None = None
        self._allowed: list[str] = []  # The nodes of that inventory that this client may talk to.
        self._latest: list[Op] = []  # The operations of the latest intent, which may take several.

    def choose_coordinator(self, planned: Planned) -> str | None:
        """Chooses the coordinator of the next intent, and returns it."""
        self._preferred, self._pick = planned.node, planned.pick
        self._latest = []
        self._preferred = self._coordinator(0)
        return self._preferred

    def skip(self, due: float) -> None:
        """Counts an operation that was never sent against the one that the client was waiting for."""
        if self._latest:
            next((op for op in self._latest if op.end >= due), self._latest[-1]).skipped += 1

    async def write(self, intent: Intent, cql: str, values: Sequence[object]) -> Op:
        op = self._recorder.begin(self._client.name, intent)
        op.consistency = self._client.write
        if self._client.own_timestamps:
            op.timestamp = self._timestamp()
        await self._attempt(op, cql, values)
        return op

    async def read(
        self, intent: Intent, cql: str, values: Sequence[object], seen: Callable[[ResultRows], Any]
    ) -> Op:
        op = self._recorder.begin(self._client.name, intent)
        op.consistency, op.value = self._client.read, None
        rows, _ = await self._attempt(op, cql, values)
        if rows is None:
            op.status = "failed"  # A read has no effect, so its outcome is never unknown.
        else:
            op.value = seen(rows)
        return op

    async def compare_and_set(
        self, intent: Intent, expected: object, cql: str, values: Sequence[object]
    ) -> Op:
        op = self._recorder.begin(self._client.name, intent._replace(f="write"))
        op.consistency, op.expected = self._client.write, expected
        rows, is_in_doubt = await self._attempt(op, cql, values)
        if rows and not rows[0][0]:
            if is_in_doubt:  # What the retry found may be the work of an earlier attempt.
                op.status, op.error = "unknown", "RefusedOnRetry"
            else:
                op.f, op.value = "read", rows[0][1] if len(rows[0]) > 1 else None
        return op

    async def _attempt(self, op: Op, cql: str, values: Sequence[object]) -> tuple[ResultRows | None, bool]:
        """Returns the rows, and whether an attempt that did not succeed may have had an effect.

        A retry goes to the next node, with the same timestamp if the client chose it, as in a driver.
        """
        client, rows, is_in_doubt = self._client, None, False
        serial = client.serial if op.is_conditional else None
        self._latest.append(op)
        for tries in range(client.retries + 1):
            op.attempts = tries + 1
            try:
                op.node = self._coordinator(tries) or ""
                if not op.node:
                    raise AttemptFailed("connection", "NoHostAvailable", definite=True)
                attempt = Attempt(
                    cql, values, op.node, op.consistency, op.timestamp, client.timeout, op.id, serial
                )
                rows = await self._recorder.backend.attempt(attempt)
            except AttemptFailed as failure:
                op.error = failure.error
                is_in_doubt |= not failure.definite
                if failure.cause in client.retry_on:
                    continue
            else:
                op.error = None
            break
        op.status = "ok" if rows is not None else "unknown" if is_in_doubt else "failed"
        op.end = self._recorder.now()
        return rows, is_in_doubt

    def _coordinator(self, tries: int) -> str | None:
        """Picks a running node. Like a driver, a client notices a dead node, but not a paused one."""
        client, cluster = self._client, self._recorder.backend.cluster.backend
        if (inventory := cluster.inventory) is not self._inventory:
            self._inventory = inventory
            self._allowed = [
                endpoint.name
                for endpoint in inventory.endpoints
                if endpoint.name not in inventory.newcomers
                and client.node in (None, endpoint.name)
                and client.datacenter in (None, endpoint.member.datacenter)
            ]
        if not tries and self._preferred in self._allowed and cluster.is_running(self._preferred):
            return self._preferred
        nodes = list(filter(cluster.is_running, self._allowed))
        first = nodes.index(self._preferred) if self._preferred in nodes else self._pick
        return nodes[(first + tries) % len(nodes)] if nodes else None

    def _timestamp(self) -> int:
        recorder = self._recorder
        now_us = recorder.backend.cluster.backend.now_us() + round((self._skew + recorder.advanced) * 1e6)
        step = round(self._client.precision * 1e6)
        self._last_timestamp = max(now_us, self._last_timestamp + 1)
        return self._last_timestamp // step * step
