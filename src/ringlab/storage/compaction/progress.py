"""Follows the jobs that rewrite SSTables, for the reports that show them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Final

from ringlab.host.clock import Clock
from ringlab.model.reports.storage import StorageTotals
from ringlab.storage.compaction.output import Router, total_size
from ringlab.storage.sstable import SSTable
from ringlab.storage.sstable_writer import SSTableWriter

_RECENT_S: Final = 15 * 60


class RunningCompaction:
    """A job that reads its inputs in ring order."""

    def __init__(self, kind: str, inputs: Sequence[SSTable], started_us: int) -> None:
        self.kind = kind
        self.inputs = inputs
        self.started_us = started_us
        self._reached = b""  # The decorated key of the partition that it is at.

    def following(self, route: Router) -> Router:
        def note(decorated_key: bytes) -> SSTableWriter | None:
            self._reached = decorated_key
            return route(decorated_key)

        return note

    @property
    def completed_bytes(self) -> int:
        return sum(sstable.bytes_before(self._reached) for sstable in self.inputs)


class CompactionTracker:
    """Knows a table's running job, and counts it in the node's totals when it ends."""

    def __init__(self, clock: Clock, totals: StorageTotals) -> None:
        self._clock = clock
        self._totals = totals
        self.running: RunningCompaction | None = None

    @contextmanager
    def tracking(self, kind: str, inputs: Sequence[SSTable]) -> Iterator[RunningCompaction]:
        totals = self._totals
        self.running = RunningCompaction(kind, inputs, self._clock.now_us())
        try:
            yield self.running
        except BaseException:
            totals.aborted_compactions += 1
            raise
        finally:
            self.running = None
        totals.compactions += 1
        totals.compacted_bytes += total_size(inputs)
        totals.recent_compactions = [*recent_compactions(totals, self._clock), self._clock.monotonic()]


def recent_compactions(totals: StorageTotals, clock: Clock) -> list[float]:
    since = clock.monotonic() - _RECENT_S
    return [ended for ended in totals.recent_compactions if ended > since]
