"""What a node counts, from its start. It only counts: nothing here reads the figures or decides by them."""

from bisect import bisect_left
from collections.abc import Callable

from ringlab.model import errors
from ringlab.rpc.admin_pb2 import MetricsReply

# Seconds. Timeouts are round numbers, so a request that timed out lands just past one of these.
LATENCY_BOUNDS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10)

# The first that fits.
_ERRORS = (
    ("unavailable", errors.Unavailable),
    ("timeout", (errors.ReadTimeout, errors.WriteTimeout, errors.CasWriteUnknown)),
    ("overloaded", errors.Overloaded),
    ("failure", (errors.ReplicaError, errors.TruncateError, errors.ServerError)),
    ("invalid", errors.RequestError),
    ("failure", Exception),
)


class Requests:
    """The client requests of one operation that this node has coordinated."""

    def __init__(self, monotonic: Callable[[], float]) -> None:
        self._monotonic = monotonic
        self._buckets = [0] * (len(LATENCY_BOUNDS) + 1)
        self._seconds = 0.0
        self._errors = {kind: 0 for kind, _ in _ERRORS}

    def failed(self, error: Exception) -> None:
        self._errors[next(kind for kind, types in _ERRORS if isinstance(error, types))] += 1

    def ended(self, began: float) -> None:
        """Whether it failed or not."""
        elapsed = self._monotonic() - began
        self._buckets[bisect_left(LATENCY_BOUNDS, elapsed)] += 1
        self._seconds += elapsed

    def figures(self) -> MetricsReply.Requests:
        return MetricsReply.Requests(buckets=self._buckets, seconds=self._seconds, errors=self._errors)


class Metrics:
    def __init__(self, monotonic: Callable[[], float]) -> None:
        self.reads = Requests(monotonic)
        self.writes = Requests(monotonic)
        self.others = Requests(monotonic)
        self.replica_reads = 0
        self.replica_writes = 0
        self.replica_failures = 0
        self.read_repairs_received = 0
        self.hints_received = 0

    def figures(self) -> MetricsReply:
        operations = {"read": self.reads, "write": self.writes, "other": self.others}
        return MetricsReply(
            latency_bounds=LATENCY_BOUNDS,
            requests={operation: requests.figures() for operation, requests in operations.items()},
            replica_reads=self.replica_reads,
            replica_writes=self.replica_writes,
            replica_failures=self.replica_failures,
            read_repairs_received=self.read_repairs_received,
            hints_received=self.hints_received,
        )
