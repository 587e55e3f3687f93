"""How long a coordinator waits for replicas before it turns to one more."""

from collections import deque
from collections.abc import Callable, Container

from ringlab.model.schema.table_options import TableOptions, speculation_delay
from ringlab.model.schema.tables import Table

_SAMPLES = 1_000  # This many of each table's latest latencies are kept.
_SHORTEST_DELAY = 0.001  # In seconds. An event loop's timers are no finer than this.


class Latencies:
    """Each table's recent latencies of reads, or of writes, of which an option takes a percentile.

    That option is `speculative_retry` for reads, and `additional_write_policy` for writes.
    """

    def __init__(self, timeout: float, policy: Callable[[TableOptions], str]) -> None:
        self._first_guess = timeout / 2
        self._policy = policy
        self._recent: dict[bytes, deque[float]] = {}
        self._sorted: dict[bytes, list[float]] = {}
        self._delays: dict[Table, float | None] = {}

    def record(self, table: Table, seconds: float) -> None:
        if table.id not in self._recent:
            self._recent[table.id] = deque(maxlen=_SAMPLES)
        self._recent[table.id].append(seconds)

    def speculation_delay(self, table: Table) -> float | None:
        """Returns the delay in seconds, or None if the table never speculates."""
        if table not in self._delays:
            self._delays[table] = self._compute_delay(table)
        return self._delays[table]

    def _compute_delay(self, table: Table) -> float | None:
        policy, samples = self._policy(table.options), self._sorted.get(table.id)
        if samples is None:
            return speculation_delay(policy, lambda _: self._first_guess)
        return speculation_delay(
            policy, lambda share: max(_SHORTEST_DELAY, samples[int(share * (len(samples) - 1))])
        )

    def refresh(self, table_ids: Container[bytes]) -> None:
        """Takes the requests since the last call as the new sample. It is called once per read timeout.

        Samples are kept only for these tables, since the others have been dropped.
        """
        self._sorted |= {table_id: sorted(samples) for table_id, samples in self._recent.items()}
        self._sorted = {each: samples for each, samples in self._sorted.items() if each in table_ids}
        self._recent.clear()
        self._delays.clear()
