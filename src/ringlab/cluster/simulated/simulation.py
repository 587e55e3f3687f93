"""A cluster in virtual time."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Self

from ringlab.cluster.api import ClusterCommands
from ringlab.cluster.simulated.backend import SimulatedBackend
from ringlab.cluster.simulated.client import (
    DEFAULT_PAGE_SIZE,
    BoundValues,
    Cql,
    Pending,
    ResultSet,
    SimulatedRequest,
)
from ringlab.config.arguments import FilePath, Timestamp, between, forwards_arguments
from ringlab.config.levels import Level
from ringlab.config.load import describe
from ringlab.config.spec import ClusterSpec
from ringlab.sim.network import LATENCY
from ringlab.util.quantities import Duration, seconds

# This is longer than a coordinator waits for a scan, so the coordinator's own error arrives first.
_CLIENT_TIMEOUT = 12.0


class Simulation(ClusterCommands):
    """The same nodes as `Cluster` runs, all in this process. The same seed and calls give the same run.

        cluster = ringlab.Simulation(nodes=3, seed=1)
        cluster.execute("SELECT cluster_name FROM system.local")

    Time passes only inside its methods. A message takes between `latency` and twice that.
    """

    backend: SimulatedBackend

    def __init__(
        self,
        file: FilePath | ClusterSpec | None = None,
        *,
        seed: int = 0,
        latency: Duration = LATENCY,
        **keys: Any,
    ) -> None:
        self.backend = SimulatedBackend(describe(file, keys), seed, seconds(latency))
        self.loop = self.backend.loop

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.backend.kill(list(filter(self.is_running, self.nodes)))

    @forwards_arguments
    def execute(self, cql: Cql, values: BoundValues = (), **options: Any) -> ResultSet:
        """Send a statement as `submit` does, and wait for its result."""
        result: ResultSet = self.submit(cql, values, **options).result()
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
    ) -> Pending:
        """Send a statement, with `values` for its markers. It runs, to its last page, as time passes.

        `node` coordinates; by default, the first that can. `timestamp` is the client's, in microseconds.
        """
        request = SimulatedRequest(cql, values, consistency, page_size, timestamp, trace, serial_consistency)
        return self.backend.send(request, node, timeout if type(timeout) is float else seconds(timeout))

    def later(self, duration: Duration, action: Callable[[], object]) -> None:
        """Run a function once this much time has passed, even in the middle of a command or a statement."""
        self.loop.call_later(seconds(duration), action)

    @property
    def time(self) -> float:
        """Virtual seconds since the start."""
        return self.loop.now

    def _run(self, cql: str, values: Sequence[object], consistency: str) -> Sequence[Any]:
        return self.execute(cql, values, consistency=consistency)
