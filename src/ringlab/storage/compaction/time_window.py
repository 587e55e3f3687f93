"""Time-window compaction, for data that is written in order of time and expires by a TTL.

An SSTable belongs to the window of its newest timestamp, and is merged only with others of that window. So a
window ends as one SSTable, which expires all at once and is then deleted without being read.

A late write spoils this. It is flushed with current data, so its SSTable belongs to the current window but
reaches back into an old one. No expired SSTable since that time can be dropped until that SSTable has expired
too. `TableView.blockers` has the rule.
"""

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter

from ringlab.model.schema.compaction_options import CompactionOptions
from ringlab.storage.compaction.expiry import TableView
from ringlab.storage.compaction.size_tiered import full_bucket
from ringlab.storage.compaction.strategy import CompactionStrategy, CompactionTask
from ringlab.storage.sstable import SSTable

_SECONDS_IN = {"MINUTES": 60, "HOURS": 3600, "DAYS": 86_400}
_PER_SECOND = {"SECONDS": 1, "MILLISECONDS": 10**3, "MICROSECONDS": 10**6, "NANOSECONDS": 10**9}


class TimeWindowCompaction(CompactionStrategy):
    """Merges within windows, and drops the SSTables that have expired."""

    def __init__(self, options: CompactionOptions, now_us: int) -> None:
        super().__init__(options, now_us)
        self._last_expiry_check_us = 0  # The first check is made at once.
        self._newest_window = 0  # The current window is the newest that was seen, whatever the clock says.

    def next_task(self, sstables: Sequence[SSTable], view: TableView) -> CompactionTask | None:
        expired = self._expired_if_check_is_due(sstables, view)
        rest = [each for each in sstables if each not in expired]
        to_merge = self._newest_window_to_merge(rest)
        worthwhile = (
            [] if to_merge else [each for each in rest if self._worth_dropping_tombstones(each, view)]
        )
        smallest = sorted(worthwhile, key=attrgetter("size"))[:1]
        inputs = to_merge + smallest + expired
        return self._task(inputs, is_for_tombstones=bool(smallest)) if inputs else None

    def major_tasks(self, sstables: Sequence[SSTable], view: TableView) -> list[CompactionTask]:
        """`compact` merges all the windows into one SSTable, which can expire only with its newest data."""
        return [self._task(sstables)]

    def anticompaction_groups(self, sstables: Sequence[SSTable]) -> list[Sequence[SSTable]]:
        return [[each] for each in sstables]

    def window_of(self, sstable: SSTable) -> int:
        """Returns the second at which the SSTable's window begins."""
        options = self.options
        second = sstable.max_timestamp // _PER_SECOND[options.timestamp_resolution]
        return second - second % (
            _SECONDS_IN[options.compaction_window_unit] * options.compaction_window_size
        )

    def _newest_window_to_merge(self, sstables: Sequence[SSTable]) -> list[SSTable]:
        """The current window is size-tiered. An older one is merged as soon as it has two SSTables."""
        windows: dict[int, list[SSTable]] = defaultdict(list)
        for sstable in sorted(sstables, key=attrgetter("size")):
            windows[self.window_of(sstable)].append(sstable)
        self._newest_window = max([self._newest_window, *windows])
        for start, window in sorted(windows.items(), reverse=True):
            if start == self._newest_window:
                if bucket := full_bucket(window, self.options):
                    return bucket
            elif len(window) >= 2:
                return window[: self.options.max_threshold]
        return []

    def _task(self, inputs: Sequence[SSTable], is_for_tombstones: bool = False) -> CompactionTask:
        unsafe = self.options.unsafe_aggressive_sstable_expiration
        return CompactionTask(inputs, is_for_tombstones=is_for_tombstones, ignores_overlaps=unsafe)
