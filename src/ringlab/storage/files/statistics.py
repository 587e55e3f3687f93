"""What an SSTable records about its contents, so that compaction can judge it without reading it."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct, field

from ringlab.model.cells import Partition
from ringlab.model.reports.histogram import Histogram

NEVER = 1 << 62  # The deletion time of a cell that is live and has no TTL.
_BIN_SECONDS = 60  # As in Cassandra, the histogram rounds each time up to a whole minute.
_MOST_BINS = 100


class SSTableStatistics(Struct, frozen=True):
    """The names of these fields are stored. Times are in seconds, by the node's wall clock.

    A *deletion time* is when a tombstone was made, or when a cell with a TTL expires.
    """

    created_at: int
    last_key: bytes  # The decorated key of the last partition.
    cells: int
    min_deletion_time: int
    max_deletion_time: int  # NEVER if any cell is live for good.
    deletion_times: dict[int, int]  # A histogram: how many tombstones and expiring cells have each time.
    # These two count each partition's encoded bytes, and its cells. They are empty in older files.
    partition_sizes: Histogram = field(default_factory=Histogram)
    cell_counts: Histogram = field(default_factory=Histogram)


def deletion_times(chunk: Partition) -> Iterator[int]:
    """Yields the deletion time of each cell, row marker and deletion."""
    deletions = [chunk.deletion, *(each.deletion for each in chunk.range_tombstones)]
    for row in chunk.all_rows():
        for cell in row.all_cells():
            yield cell.dies_at or NEVER
        if row.liveness:
            yield row.liveness.dies_at or NEVER
        deletions.append(row.deletion)
        deletions += [elements.deletion for elements in row.collections.values()]
    for deletion in filter(None, deletions):
        yield deletion.deleted_at


class StatisticsCollector:
    """Is shown every chunk of an SSTable as that is written."""

    def __init__(self) -> None:
        self._cells = 0
        self._earliest, self._latest = NEVER, 0
        self._bin_seconds = _BIN_SECONDS
        self._histogram: Counter[int] = Counter()
        self._partition_sizes, self._cell_counts = Histogram(), Histogram()
        self._partition_size = self._earlier_cells = 0

    def end_partition(self) -> None:
        if self._partition_size:
            self._partition_sizes.add(self._partition_size)
            self._cell_counts.add(self._cells - self._earlier_cells)
            self._partition_size, self._earlier_cells = 0, self._cells

    def add(self, chunk: Partition, size: int, is_live_for_good: bool) -> None:
        self._partition_size += size
        if is_live_for_good:
            self._latest = NEVER
            for row in chunk.rows:
                self._cells += len(row.cells)
            return
        self._cells += sum(1 for row in chunk.all_rows() for _ in row.all_cells())
        for time, count in Counter(deletion_times(chunk)).items():
            self._earliest, self._latest = min(self._earliest, time), max(self._latest, time)
            if time != NEVER:
                self._count(time, count)
        while len(self._histogram) > _MOST_BINS:
            self._bin_seconds *= 2
            finer, self._histogram = self._histogram, Counter()
            for time, count in finer.items():
                self._count(time, count)

    def _count(self, time: int, count: int) -> None:
        self._histogram[time + -time % self._bin_seconds] += count

    def finish(self, now: int, last_key: bytes) -> SSTableStatistics:
        self.end_partition()
        histograms = dict(self._histogram), self._partition_sizes, self._cell_counts
        return SSTableStatistics(now, last_key, self._cells, self._earliest, self._latest, *histograms)
