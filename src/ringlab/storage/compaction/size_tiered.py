"""Size-tiered compaction, the default: SSTables of similar size are merged, once there are enough of them.

Data is rewritten only a few times. But a large, old SSTable waits long for others of its size, and until then
newer tombstones cannot meet the data in it, and so cannot go.
"""

import math
from collections.abc import Sequence
from operator import attrgetter

from ringlab.model.schema.compaction_options import CompactionOptions
from ringlab.storage.compaction.expiry import TableView
from ringlab.storage.compaction.output import total_size
from ringlab.storage.compaction.strategy import KEYS_PER_SAMPLE, CompactionStrategy, CompactionTask
from ringlab.storage.sstable import SSTable


class SizeTieredCompaction(CompactionStrategy):
    """Merges a bucket that is full, or else rewrites the largest SSTable that has many tombstones."""

    def next_task(self, sstables: Sequence[SSTable], view: TableView) -> CompactionTask | None:
        if bucket := full_bucket(sstables, self.options):
            return CompactionTask(bucket)
        if worthwhile := [each for each in sstables if self._worth_dropping_tombstones(each, view)]:
            return CompactionTask([max(worthwhile, key=attrgetter("size"))], is_for_tombstones=True)
        return None


def full_bucket(sstables: Sequence[SSTable], options: CompactionOptions) -> list[SSTable]:
    """Sorts the SSTables into buckets of similar size, and returns the hottest with `min_threshold` of them.

    Between equally hot buckets, the one with the larger SSTables wins.
    """
    buckets: list[list[SSTable]] = []
    for sstable in sorted(sstables, key=attrgetter("size")):
        if buckets and _belongs(sstable.size, buckets[-1], options):
            buckets[-1].append(sstable)
        else:
            buckets.append([sstable])
    full = [
        sorted(each, key=_hotness, reverse=True)[: options.max_threshold]
        for each in buckets
        if len(each) >= options.min_threshold
    ]
    return max(full, key=lambda each: (sum(map(_hotness, each)), total_size(each) / len(each)), default=[])


def _hotness(sstable: SSTable) -> float:
    """Reads per second for each partition. Cassandra estimates the partitions from a sample of the keys."""
    estimate = (math.ceil(sstable.partition_count / KEYS_PER_SAMPLE) + 1) * KEYS_PER_SAMPLE
    return sstable.read_meter.rate() / estimate if sstable.read_meter else 0.0


def _belongs(size: int, bucket: list[SSTable], options: CompactionOptions) -> bool:
    """An SSTable joins a bucket if it is near the average. All under `min_sstable_size` share one."""
    average = sum(each.size for each in bucket) / len(bucket)
    return size < options.min_sstable_size or options.bucket_low < size / average < options.bucket_high
