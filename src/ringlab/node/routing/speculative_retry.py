"""How long a read waits for its replicas before it asks one more."""

from collections import deque

from ringlab.model.schema.tables import Table

_SAMPLES = 1_000  # This many of each table's latest read latencies are kept.
_SHORTEST_DELAY = 0.001  # In seconds. An event loop's timers are no finer than this.


class Latencies:
    """Each table's recent read latencies, of which its `speculative_retry` option takes a percentile."""

    def __init__(self, read_timeout: float) -> None:
        self._first_guess = read_timeout / 2
        self._recent: dict[bytes, deque[float]] = {}
        self._sorted: dict[bytes, list[float]] = {}
        self._delays: dict[Table, float | None] = {}

    def record(self, table: Table, seconds: float) -> None:
        if table.id not in self._recent:
            self._recent[table.id] = deque(maxlen=_SAMPLES)
        self._recent[table.id].append(seconds)

    def speculative_retry_delay(self, table: Table) -> float | None:
        """Returns the delay in seconds, or None if the table never speculates."""
        if table not in self._delays:
            self._delays[table] = self._compute_delay(table)
        return self._delays[table]

    def _compute_delay(self, table: Table) -> float | None:
        samples = self._sorted.get(table.id)
        if samples is None:
            return table.options.speculation(lambda _: self._first_guess)
        return table.options.speculation(
            lambda share: max(_SHORTEST_DELAY, samples[int(share * (len(samples) - 1))])
        )

    def refresh(self) -> None:
        """Takes the reads since the last call as the new sample. It is called once per read timeout."""
        self._sorted |= {table_id: sorted(samples) for table_id, samples in self._recent.items()}
        self._recent.clear()
        self._delays.clear()
