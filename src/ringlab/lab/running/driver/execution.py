"""One call of a driver: a statement goes along its query plan, with retries and speculative attempts."""

import asyncio
from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec.structs import replace

from ringlab.lab.history import Op
from ringlab.lab.running.backend import Attempt, AttemptFailed, NotSent, RunBackend
from ringlab.lab.running.driver.retry_policies import POLICIES
from ringlab.lab.running.driver.routing import KnownHost, Prepared
from ringlab.lab.workload.clients import WorkloadClient
from ringlab.lab.workload.workloads import ResultRows
from ringlab.util.user_errors import ClientTimeout


class Execution:
    """Counts its attempts in the `Op`, and notes there the node and the level of the one that decided it."""

    def __init__(
        self,
        backend: RunBackend,
        client: WorkloadClient,
        op: Op,
        prepared: Prepared,
        plan: Iterator[KnownHost],
    ) -> None:
        self._backend, self._client, self._op, self._prepared = backend, client, op, prepared
        self._plan = plan
        self._in_flight: dict[asyncio.Future[Any], tuple[KnownHost, Attempt]] = {}
        self._refusal = "NoHostAvailable"  # The error, if no host takes the statement.
        self.is_in_doubt = False  # Whether an attempt other than a successful one may have had an effect.

    async def run(self, attempt: Attempt) -> ResultRows:
        """`attempt` has no node yet, and its timeout is for them all. Raises AttemptFailed."""
        client, op, in_flight, now = self._client, self._op, self._in_flight, self._backend.time
        is_idempotent = client.idempotent
        if is_idempotent is None:
            # A write that the coordinator stamps gets a later timestamp each time that it is sent.
            is_stamped = client.own_timestamps or not self._prepared.is_write
            is_idempotent = self._prepared.is_idempotent and is_stamped
        speculations, retries = client.speculations if is_idempotent else 0, 0
        began, failure = now(), None
        deadline, speculate_at = began + attempt.timeout, began + client.speculate_after
        self._send_to_next(attempt)
        try:
            while in_flight:
                wakes = speculations and speculate_at < deadline
                if len(in_flight) == 1 and not wakes:
                    [answer] = in_flight
                    await answer
                elif first := await self._first_answer(speculate_at - now() if wakes else None):
                    answer = first
                else:
                    speculations, speculate_at = speculations - 1, speculate_at + client.speculate_after
                    is_sent = self._send_to_next(replace(attempt, timeout=max(0.0, deadline - now())))
                    op.speculative += is_sent
                    continue
                (host, sent), outcome = in_flight.pop(answer), answer.result()
                host.settle(answer, outcome)
                if type(outcome) is NotSent:
                    op.attempts -= 1
                    self._send_to_next(replace(attempt, timeout=max(0.0, deadline - now())))
                    continue
                op.node, op.consistency = host.name, sent.consistency
                if not isinstance(outcome, Exception):
                    rows: ResultRows = outcome
                    return rows
                failure = sent.failure(outcome)
                self.is_in_doubt |= not failure.definite
                action, level = POLICIES[client.retry_policy](outcome, is_idempotent, retries)
                if level and action == "ignore" and not self._prepared.is_conditional:
                    op.consistency = level
                    return []
                if action in ("rethrow", "ignore"):
                    break
                if now() >= deadline:
                    raise sent.failure(ClientTimeout("no time is left for a retry"))
                retries += 1
                attempt = replace(attempt, consistency=level or attempt.consistency, timeout=deadline - now())
                if not (action == "same_host" and self._send(host, attempt)):
                    self._send_to_next(attempt)
            raise failure or AttemptFailed("connection", self._refusal, definite=True)
        finally:
            for answer, (host, _) in in_flight.items():  # These are abandoned, and may yet take effect.
                self.is_in_doubt = True
                answer.add_done_callback(partial(_settle, host))

    async def _first_answer(self, timeout: float | None) -> asyncio.Future[Any] | None:
        await asyncio.wait(self._in_flight, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        return next((answer for answer in self._in_flight if answer.done()), None)

    def _send_to_next(self, attempt: Attempt) -> bool:
        """A host that is down or has too much in flight is passed over, which counts as no attempt."""
        for host in self._plan:  # noqa: SIM110
            if self._send(host, attempt):
                return True
        return False

    def _send(self, host: KnownHost, attempt: Attempt) -> bool:
        if not host.is_up:
            return False
        if len(host.in_flight) >= self._client.pool_size:
            self._refusal = "ConnectionBusy"
            return False
        answer = self._backend.send(attempt, host.name)
        host.in_flight[answer] = None
        self._in_flight[answer] = host, attempt
        self._op.attempts += 1
        return True


def _settle(host: KnownHost, answer: asyncio.Future[Any]) -> None:
    if not answer.cancelled():
        host.settle(answer, answer.result())
