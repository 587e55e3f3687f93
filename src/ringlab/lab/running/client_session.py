"""One client at work: it stamps its writes, calls its driver, retries, and records what came of it."""

import asyncio
from collections.abc import Callable, Sequence
from random import Random
from typing import Any

from ringlab.lab.experiment.operations import Planned
from ringlab.lab.history import Model, Op
from ringlab.lab.running.backend import Attempt, AttemptFailed, RunBackend
from ringlab.lab.running.driver.execution import Execution
from ringlab.lab.running.driver.routing import Router
from ringlab.lab.workload.clients import WorkloadClient
from ringlab.lab.workload.workloads import Intent, ResultRows

_PUNCTUAL_S = 1e-5  # An operation that begins within this of its time is not late.


class Recorder:
    """Keeps a run's clock and its list of operations, which all its clients share."""

    def __init__(self, backend: RunBackend, model: Model) -> None:
        self.backend = backend
        self._model = model
        self._elements: dict[Any, Any] = {}
        self._last_seen: dict[Any, list[Any]] = {}  # By key.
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

    def kept(self, key: Any, seen: Any) -> Any:
        """Returns what a read saw. Reads of a set share their elements, and equal reads share their list."""
        if self._model != "set" or type(seen) is not list:
            return seen
        if seen != self._last_seen.get(key):
            self._last_seen[key] = list(map(self._elements.setdefault, seen, seen))
        return self._last_seen[key]


class ClientClock:
    """Gives one client's timestamps, which never go back."""

    def __init__(self, recorder: Recorder, client: WorkloadClient, skew: float) -> None:
        self._recorder = recorder
        self._skew = skew
        self._step = round(client.precision * 1e6)
        self._last = 0

    def timestamp(self) -> int:
        recorder = self._recorder
        now_us = recorder.backend.cluster.backend.now_us() + round((self._skew + recorder.advanced) * 1e6)
        self._last = max(now_us, self._last + 1)
        return self._last // self._step * self._step


class ClientSession:
    """Sends the statements of one planned operation for a workload, and records each as an `Op`."""

    def __init__(
        self,
        recorder: Recorder,
        client: WorkloadClient,
        router: Router,
        clock: ClientClock,
        planned: Planned,
        seed: int,
    ) -> None:
        self._recorder, self._client, self._router, self._clock = recorder, client, router, clock
        self._planned, self._seed, self._pick = planned, seed, planned.pick
        self._latest: list[Op] = []  # An intent may take several operations.
        self.coordinator = planned.node  # Where the query plan of its first statement began.

    def skip(self, due: float) -> None:
        """Counts an operation that was never sent against the one that the client was waiting for."""
        if self._latest:
            next((op for op in self._latest if op.end >= due), self._latest[-1]).skipped += 1

    async def write(self, intent: Intent, cql: str, values: Sequence[object]) -> Op:
        op = self._recorder.begin(self._client.name, intent)
        op.consistency = self._client.write
        if self._client.own_timestamps:
            op.timestamp = self._clock.timestamp()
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
            op.value = self._recorder.kept(op.key, seen(rows))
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

        The application's own retries begin at the next node, with the same timestamp if the client chose it.
        """
        client, router, planned, backend = self._client, self._router, self._planned, self._recorder.backend
        rows, is_in_doubt, random = None, False, None
        serial = client.serial if op.is_conditional else None
        attempt = Attempt(cql, values, op.consistency, op.timestamp, client.timeout, op.id, serial)
        if (is_first := not self._latest) and op.start > planned.at + _PUNCTUAL_S:
            op.due = planned.at
        self._latest.append(op)
        op.attempts = 0
        for tries in range(client.retries + 1):
            if tries and client.backoff[0]:
                # The waits depend only on the seed and the operation, so that leaving out others keeps them.
                random = random or Random(f"{self._seed}/backoff/{client.name}/{planned.at:.6f}/{is_first}")
                wait = min(client.backoff[0] * 2 ** (tries - 1), client.backoff[1])
                await asyncio.sleep(wait * (1 - client.jitter * random.random()))
            # A node that the file names is tried whenever it is needed, and not only on the schedule.
            named = client.node or (planned.node if is_first and not tries else None)
            if named and (host := router.hosts.get(named)) and not host.is_up and router.connect:
                await router.connect(host)
            prepared = router.prepare(cql)
            plan = router.query_plan(prepared.replicas(values), self.coordinator, self._pick, tries)
            if is_first and not tries:
                # A listed operation keeps its coordinator and its time, so nothing else may decide the rest.
                self.coordinator, self._pick = plan[0].name if plan else None, int(planned.at * 1e6)
            execution = Execution(backend, client, op, prepared, iter(plan))
            try:
                rows, op.error = await execution.run(attempt), None
            except AttemptFailed as failure:
                op.error = failure.error
                if failure.cause in client.retry_on:
                    continue
            finally:
                is_in_doubt |= execution.is_in_doubt
            break
        op.status = "ok" if rows is not None else "unknown" if is_in_doubt else "failed"
        op.end = self._recorder.now()
        return rows, is_in_doubt
