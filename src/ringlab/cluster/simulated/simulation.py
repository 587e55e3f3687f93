"""A cluster in virtual time."""

from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike
from typing import Annotated, Any, Self

from ringlab.cluster.commands.base import Command, R
from ringlab.cluster.driver_access import DriverAccess
from ringlab.cluster.simulated.backend import SimulatedBackend
from ringlab.cluster.simulated.client import (
    DEFAULT_PAGE_SIZE,
    BoundValues,
    Cql,
    Pending,
    ResultSet,
    SimulatedRequest,
)
from ringlab.cluster.simulated.scripts import run_script
from ringlab.config.arguments import FilePath, Timestamp, between, passes_on
from ringlab.config.levels import Level
from ringlab.config.load import describe
from ringlab.config.spec import ClusterSpec
from ringlab.model.capacity.usage import NodeUsage
from ringlab.model.credentials import Credentials
from ringlab.sim.network import LATENCY
from ringlab.util.quantities import Duration, seconds
from ringlab.util.text import counted
from ringlab.util.user_errors import UsageError

# This is longer than a coordinator waits for a scan, so the coordinator's own error arrives first.
_CLIENT_TIMEOUT = 12.0


class Simulation(DriverAccess):
    """The same nodes as `Cluster` runs, all in this process. The same seed and calls give the same run.

        cluster = ringlab.Simulation(nodes=3, seed=1)
        cluster.execute("SELECT cluster_name FROM system.local")

    Time passes only inside its methods. A message takes between `latency` and twice that. With `up`,
    only those nodes start, and the others join when they are started.
    """

    backend: SimulatedBackend

    def __init__(
        self,
        file: FilePath | ClusterSpec | None = None,
        *,
        seed: int = 0,
        latency: Duration = LATENCY,
        up: Sequence[str] = (),
        **keys: Any,
    ) -> None:
        super().__init__(SimulatedBackend(describe(file, keys), seed, seconds(latency), up))
        self.loop = self.backend.loop

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.backend.kill(self.nodes)

    @passes_on
    def execute(self, cql: Cql, values: BoundValues = (), *others: Any, **options: Any) -> ResultSet:
        """Send a statement as `submit` does, and wait for its result."""
        result: ResultSet = self.submit(cql, values, *others, **options).result()
        return result

    def submit(
        self,
        cql: Cql,
        values: BoundValues = (),
        *,
        node: str | None = None,
        consistency: Level = "LOCAL_ONE",
        serial_consistency: Level = "SERIAL",
        page_size: Annotated[int, between(0, 2**31 - 1)] = DEFAULT_PAGE_SIZE,
        timestamp: Timestamp | None = None,
        timeout: Duration = _CLIENT_TIMEOUT,
        trace: Annotated[int, between(0, 2**64 - 1)] = 0,
        role: str | None = None,
        password: str | None = None,
    ) -> Pending:
        """Send a statement, with `values` for its markers. It runs, to its last page, as time passes.

        `node` coordinates; by default, the first that can. `timestamp` is the client's, in microseconds.
        It runs as a superuser, or as a `role` that has logged in earlier. With `password`, that logs in now.
        """
        request = SimulatedRequest(
            cql, values, consistency, page_size, timestamp, trace, serial_consistency, role, password
        )
        return self.backend.send(request, node, timeout if type(timeout) is float else seconds(timeout))

    def execute_script(
        self, script: str | PathLike[str], *, node: str | None = None, consistency: Level = "QUORUM"
    ) -> ResultSet:
        """Run the statements of some CQL, or of a `.cql` file, and return the last one's result.

        It stops at the first that fails, with a ClusterError that names its line.
        """
        return run_script(script, partial(self.execute, node=node, consistency=consistency))

    def __repr__(self) -> str:
        running = sum(map(self.is_running, self.nodes))
        return (
            f"<Simulation: {running:,} of {counted(len(self.nodes), 'node')} running, at {self.time:,.3f} s>"
        )

    def run(self, main: Callable[[], Any], *, limit: Duration = "1h", stall: Duration = "30s") -> Any:
        """Run a program in virtual time, with its own threads and drivers, and return what `main` returns.

        `main` may be async. The run fails with TimeLimit after `limit` of virtual time, or if one thread
        computes for `stall` of real time without waiting.
        """
        if not (seconds(limit) and seconds(stall)):
            raise UsageError("`limit` and `stall` must be more than 0s")
        try:
            return self.backend.run_program(main, seconds(limit), seconds(stall))
        finally:
            if not self.backend.program:
                self._drivers.clear()

    def connect(self, keyspace: str | None = None, *, node: str | None = None, **driver_options: Any) -> Any:
        """Inside `run`, a cassandra-driver Session, as `Cluster.connect` gives. It ends with the run."""
        if not self.backend.program:
            raise UsageError("a driver reaches a simulation only inside `run`; outside it, use `execute`")
        return super().connect(keyspace, node=node, **driver_options)

    @property
    def credentials(self) -> Credentials | None:
        """The user name and password that drivers log in with, if the nodes ask for them."""
        backend = self.backend
        return backend.client_ports.credentials if self.spec.authentication or backend.has_roles else None

    def perform(self, command: Command[R]) -> R:
        """Checks and runs a command that is given as a value."""
        if program := self.backend.program:
            program.scheduler.require_turn()
        return super().perform(command)

    def later(self, duration: Duration, action: Callable[[], object]) -> None:
        """Run a function once this much time has passed, even in the middle of a command or a statement."""
        self.backend.later(seconds(duration), action)

    def usage(self) -> dict[str, NodeUsage]:
        """How much of its capacity each node has used. It takes no time. Without a model, it is empty."""
        return self.backend.usage()

    @property
    def time(self) -> float:
        """Virtual seconds since the start."""
        return self.loop.now

    def _drivers_are_connected(self) -> bool:
        return not self.backend.program or self.backend.program.drivers_are_connected()

    def _run(self, cql: str, values: Sequence[object], consistency: str) -> Sequence[Any]:
        return self.execute(cql, values, consistency=consistency)
