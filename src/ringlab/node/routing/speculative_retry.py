"""How long a read waits for its replicas before it asks one more."""

from collections import deque

from ringlab.model.schema.tables import Table

_SAMPLES = 1_000
_SHORTEST = 0.001  # An event loop's timers are no finer.


class Latencies:
    """Each table's recent reads, as this coordinator saw them. Percentiles move once a read timeout."""

    def __init__(self, read_timeout: float) -> None:
        self._first_guess = read_timeout / 2
        self._recent: dict[bytes, deque[float]] = {}
        self._sorted: dict[bytes, list[float]] = {}
        self._patience: dict[Table, float | None] = {}

    def record(self, table: Table, seconds: float) -> None:
        if table.id not in self._recent:
            self._recent[table.id] = deque(maxlen=_SAMPLES)
        self._recent[table.id].append(seconds)

    def patience(self, table: Table) -> float | None:
        """None if the table never speculates."""
        if table not in self._patience:
            self._patience[table] = self._work_out(table)
        return self._patience[table]

    def _work_out(self, table: Table) -> float | None:
        samples = self._sorted.get(table.id)
        if samples is None:
            return table.options.speculation(lambda _: self._first_guess)
        return table.options.speculation(
            lambda share: max(_SHORTEST, samples[int(share * (len(samples) - 1))])
        )

    def refresh(self) -> None:
        self._sorted |= {table_id: sorted(samples) for table_id, samples in self._recent.items()}
        self._recent.clear()
        self._patience.clear()
