"""What the runner needs from a back end, and the back end that runs a schedule in simulation."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from msgspec import Struct

from ringlab.cluster.driver_access import DriverAccess
from ringlab.cluster.simulated.client import DEFAULT_PAGE_SIZE, SimulatedRequest
from ringlab.cluster.simulated.simulation import Simulation
from ringlab.config.spec import ClusterSpec
from ringlab.host.events import Listener
from ringlab.lab.running.driver.connection import HostConnection
from ringlab.model import errors
from ringlab.model.endpoint import Endpoint
from ringlab.model.schema.tables import Schema
from ringlab.model.topology.membership import Membership
from ringlab.sim.sockets import ClientEnd
from ringlab.util.user_errors import ClientTimeout, ConnectionLost


class Attempt(Struct):
    """One sending of a statement to one coordinator. An operation that is retried makes several."""

    cql: str
    values: Sequence[object]
    consistency: str
    timestamp: int | None
    timeout: float
    trace: int
    serial: str | None  # The serial consistency level, if the statement is conditional.

    def failure(self, error: Exception) -> "AttemptFailed":
        """Classifies an error by its cause, and by whether the statement may have had its effect."""
        name = type(error).__name__
        match error:
            case errors.Unavailable():
                # A transaction whose commit is Unavailable has been accepted all the same.
                return AttemptFailed(
                    "unavailable", name, definite=self.serial in (None, error.consistency.name)
                )
            case errors.ReadTimeout() | errors.WriteTimeout() | errors.CasWriteUnknown() | ClientTimeout():
                return AttemptFailed("timeout", name, definite=False)
            case errors.ReplicaError() | errors.ServerError() | errors.Overloaded():
                return AttemptFailed("failure", name, definite=False)
            case errors.RequestError():
                return AttemptFailed("refused", error.message, definite=True)
            case ConnectionLost():
                return AttemptFailed("connection", "ConnectionLost", definite=False)
        raise error


class NotSent(ConnectionError):
    """The statement never left the client, so it may go to another node without counting as a retry."""


class AttemptFailed(Exception):
    """An attempt that did not succeed."""

    def __init__(self, cause: str, error: str, definite: bool) -> None:
        self.cause = cause  # One of the causes that `retry_on` can list, or `refused`.
        self.error = error
        self.definite = definite  # Whether the attempt is known to have had no effect.


class RunBackend(Protocol):
    """A running cluster, with a way to send it statements and to schedule work on its clock."""

    @property
    def cluster(self) -> DriverAccess: ...

    def time(self) -> float: ...

    def execute(self, cql: str) -> object:
        """Runs a statement of the schema or of a step. Raises RequestError or ClusterError."""

    def send(self, attempt: Attempt, node: str) -> asyncio.Future[Any]:
        """Sends a client's statement once. The result is the rows or the error, unless the caller sets it."""

    async def dial(self, endpoint: Endpoint, connection: HostConnection) -> None:
        """Gives the connection a socket to a node's client port. Raises OSError."""

    async def metadata(self, node: str) -> tuple[Membership, Schema]:
        """What the system tables of a node that has just answered would tell a driver. Raises OSError."""

    def run(self, work: Coroutine[Any, Any, None]) -> None:
        """Returns when the work is done, and so is every action that was given to `later`."""

    def later(self, seconds: float, action: Callable[[], None]) -> None:
        """Runs the action after a delay. It may block, and the clients go on meanwhile."""

    def reporting_to(self, keep: Listener) -> AbstractContextManager[None]:
        """By the end of the block, `keep` has been given the block's events, except those of gossip."""

    def close(self) -> None: ...


class SimulatedRunBackend:
    """Runs a schedule on a `Simulation`, in virtual time."""

    def __init__(self, spec: ClusterSpec, seed: int) -> None:
        self.cluster = Simulation(spec, seed=seed)
        self._due: list[float] = []

    def time(self) -> float:
        return self.cluster.loop.now

    def execute(self, cql: str) -> object:
        return self.cluster.execute(cql)

    def send(self, attempt: Attempt, node: str) -> asyncio.Future[Any]:
        # This skips `Simulation.submit`, because the experiment's options have been checked already.
        request = SimulatedRequest(
            attempt.cql,
            attempt.values,
            attempt.consistency,
            DEFAULT_PAGE_SIZE,
            attempt.timestamp,
            attempt.trace,
            attempt.serial or "SERIAL",
        )
        return self.cluster.backend.send(request, node, attempt.timeout).outcome

    async def dial(self, endpoint: Endpoint, connection: HostConnection) -> None:
        ports, wait_s = self.cluster.backend.client_ports, 1.0
        while ports.is_silent(endpoint.address, endpoint.port):
            await asyncio.sleep(wait_s)  # TCP repeats its first packet after ever longer waits.
            wait_s *= 2
        client = ClientEnd(connection.data_received, connection.connection_lost)
        socket = ports.dial(endpoint.address, endpoint.port, bool(self.cluster.spec.tls), client)
        connection.attach(socket.send, socket.hang_up)

    async def metadata(self, node: str) -> tuple[Membership, Schema]:
        services = self.cluster.backend.machines[node].node.services
        return services.topology.membership, services.schema.current

    def run(self, work: Coroutine[Any, Any, None]) -> None:
        self.cluster.loop.run(work)
        while self._due:
            self.cluster.sleep(max(0.0, self._due.pop() - self.time()))

    def later(self, seconds: float, action: Callable[[], None]) -> None:
        self._due.append(self.time() + seconds + 1e-6)
        self.cluster.later(seconds, action)

    def reporting_to(self, keep: Listener) -> AbstractContextManager[None]:
        return self.cluster.backend.reporting_to(keep, gossip=False)

    def close(self) -> None:
        self.cluster.__exit__()
