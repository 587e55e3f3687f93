"""The back end that runs a schedule on real processes, through the real driver."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from threading import local
from typing import Any

import cassandra
from cassandra.cluster import EXEC_PROFILE_DEFAULT, ExecutionProfile, NoHostAvailable
from cassandra.policies import FallthroughRetryPolicy, RoundRobinPolicy
from cassandra.query import PreparedStatement, tuple_factory

from ringlab.cluster.local import Cluster
from ringlab.cluster.real.driver_client import DRIVER_ERRORS, translated
from ringlab.config.levels import level_named
from ringlab.config.spec import ClusterSpec
from ringlab.host.events import Listener
from ringlab.lab.running.backend import Attempt, NotSent
from ringlab.lab.running.driver.connection import HostConnection
from ringlab.lab.running.timer_threads import TimerThreads
from ringlab.model.endpoint import Endpoint
from ringlab.model.errors import RequestError
from ringlab.model.schema.tables import Schema
from ringlab.model.topology.membership import Membership
from ringlab.native.wire import TRACE_KEY
from ringlab.util.user_errors import ClientTimeout, ClusterError


class ProcessRunBackend:
    """Runs a schedule on a `Cluster`. The clients do their own routing and retrying, not the driver."""

    def __init__(self, spec: ClusterSpec, seed: int) -> None:
        logging.getLogger("cassandra").setLevel(logging.CRITICAL)  # The driver would log every fault.
        self._sending = local()  # The driver asks for a timestamp on the thread that sends.
        self._prepared: dict[str, PreparedStatement] = {}
        self._timers = TimerThreads()
        self._actions: list[Future[None]] = []
        self._sendings: set[asyncio.Task[None]] = set()
        profile = ExecutionProfile(RoundRobinPolicy(), FallthroughRetryPolicy(), row_factory=tuple_factory)
        with ExitStack() as stack:
            self.cluster = stack.enter_context(Cluster(spec))
            self._session = self.cluster.connect(
                execution_profiles={EXEC_PROFILE_DEFAULT: profile},
                timestamp_generator=lambda: getattr(self._sending, "timestamp", None),
                schema_metadata_enabled=False,
                topology_event_refresh_window=0,
            )
            self._loop = stack.enter_context(asyncio.Runner())  # The clients' connections outlive a `run`.
            self._running = stack.pop_all()
        self._session.default_fetch_size = None

    def time(self) -> float:
        return time.monotonic()

    def execute(self, cql: str) -> object:
        self._sending.timestamp = None
        try:
            return self._session.execute(cql, timeout=70)
        except (cassandra.Unavailable, cassandra.RequestValidationException) as error:
            raise ClusterError(str(error)) from None
        except (*DRIVER_ERRORS, OSError) as error:
            raise ClientTimeout(str(error)) from None  # The statement may have had its effect.

    def send(self, attempt: Attempt, node: str) -> asyncio.Future[Any]:
        async def answer() -> None:
            try:
                outcome = await self._outcome(attempt, node)
            except Exception as error:
                outcome = error
            if not future.done():
                future.set_result(outcome)

        future = asyncio.get_running_loop().create_future()
        self._sendings.add(task := asyncio.create_task(answer()))
        task.add_done_callback(self._sendings.discard)
        return future

    async def dial(self, endpoint: Endpoint, connection: HostConnection) -> None:
        tls = self.cluster.tls
        transport, _ = await asyncio.get_running_loop().create_connection(
            lambda: connection, endpoint.address, endpoint.port, ssl=tls.client_context() if tls else None
        )
        connection.attach(transport.write, transport.abort)

    async def metadata(self, node: str) -> tuple[Membership, Schema]:
        try:
            return await asyncio.to_thread(
                lambda: (self.cluster.backend.view(node), self.cluster.schema([node]))
            )
        except (ClusterError, RequestError) as error:
            raise ConnectionError(str(error)) from None

    async def _outcome(self, attempt: Attempt, node: str) -> object:
        loop = asyncio.get_running_loop()
        answer: asyncio.Queue[Any] = asyncio.Queue()
        try:
            if attempt.cql not in self._prepared:
                self._prepared[attempt.cql] = await loop.run_in_executor(
                    None, self._session.prepare, attempt.cql
                )
            bound = self._prepared[attempt.cql].bind(attempt.values)
            bound.consistency_level = level_named(attempt.consistency)
            if attempt.serial:
                bound.serial_consistency_level = level_named(attempt.serial)
            host = self._host(node)
            self._sending.timestamp = attempt.timestamp
            payload = {TRACE_KEY: attempt.trace.to_bytes(8)}
            future = self._session.execute_async(
                bound, timeout=attempt.timeout, host=host, custom_payload=payload
            )
        except (*DRIVER_ERRORS, OSError) as error:
            return NotSent(str(error))

        def deliver(outcome: object) -> None:
            with suppress(RuntimeError):  # The run was interrupted, and its loop has closed.
                loop.call_soon_threadsafe(answer.put_nowait, outcome)

        future.add_callbacks(deliver, deliver)
        outcome = await answer.get()
        if isinstance(outcome, NoHostAvailable) and not future.attempted_hosts:
            return NotSent(str(outcome))
        if isinstance(outcome, Exception):
            return translated(outcome, level_named(attempt.consistency))
        return outcome or []

    def run(self, work: Coroutine[Any, Any, None]) -> None:
        self._loop.run(work)
        while self._actions:
            self._actions.pop(0).result()

    def later(self, seconds: float, action: Callable[[], None]) -> None:
        self._actions.append(self._timers.later(seconds, action))

    @contextmanager
    def reporting_to(self, keep: Listener) -> Iterator[None]:
        with self.cluster.events(gossip=False) as events:
            yield
        for event in events:
            keep(event)

    def close(self) -> None:
        with self._running:
            self._timers.close()

    def _host(self, node: str) -> Any:
        endpoint = self.cluster.endpoints.get(node)
        host = endpoint and self._session.cluster.metadata.get_host(endpoint.address, endpoint.port)
        if host is None:
            raise NoHostAvailable(f"the driver does not know {node}", {})
        return host
