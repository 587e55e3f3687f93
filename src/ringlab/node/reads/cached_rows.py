"""Limits the rows that replica filtering protection holds on the coordinator."""

from collections import Counter
from collections.abc import Iterable

from ringlab.model.cells import Partition
from ringlab.model.errors import Overloaded
from ringlab.model.settings import Settings


class CachedRows:
    """Counts the rows of one page of a filtered read.

    Cassandra holds one partition at a time, with a place for each replica's version of each row.
    """

    def __init__(self, settings: Settings, cql: str) -> None:
        self._settings = settings
        self._cql = cql
        self._unfinished: Counter[bytes] = Counter()  # The counts of partitions that go on in another answer.
        self.warnings: list[str] = []

    def add(self, versions: Iterable[Partition], replicas: int, is_whole: bool) -> None:
        """Counts what the replicas returned of one partition. Raises Overloaded past the limit."""
        first, *others = versions
        rows = len({row.position for each in (first, *others) for row in each.rows} if others else first.rows)
        count = self._unfinished.pop(first.key, 0) + rows * replicas
        if not is_whole:
            self._unfinished[first.key] = count
        if count > self._settings.cached_replica_rows_warn_threshold:
            self.warnings = [self._message("cached_replica_rows_warn_threshold")]
        if count > self._settings.cached_replica_rows_fail_threshold:
            raise Overloaded(self._message("cached_replica_rows_fail_threshold"))

    def _message(self, setting: str) -> str:
        return (
            f"Replica filtering protection has cached over {getattr(self._settings, setting)} rows during "
            f"query {self._cql[:512]}. (See '{setting}' in cassandra.yaml.)"
        )
