"""What each compaction strategy merges, drops and keeps. The scenarios hold the small cases to Cassandra."""

import math
from itertools import combinations
from random import Random
from types import SimpleNamespace

import pytest

from ringlab.model.schema.compaction_options import CompactionOptions
from ringlab.ring.ranges import TokenRange
from ringlab.ring.token import token_of
from ringlab.storage.compaction.leveled import LeveledCompaction
from ringlab.storage.compaction.local_ranges import PlaceInRing
from ringlab.storage.compaction.read_meter import ReadMeter
from ringlab.storage.compaction.size_tiered import full_bucket
from ringlab.storage.files.manifest import SSTableState
from ringlab.storage.sstable import SSTable
from tests.support.storage import NOW, TABLE, Rig, delete, insert, key, with_options

HOUR_US = 3600 * 10**6


def compacting(strategy, settings=None, gc_grace_seconds=0, **options):
    compaction = {"class": f"{strategy}CompactionStrategy"} | {
        name: str(each) for name, each in options.items()
    }
    return Rig(with_options(compaction=compaction, gc_grace_seconds=gc_grace_seconds), **settings or {})


def flushed(rig, *partitions):
    rig.write(*partitions)
    rig.flush()
    rig.wait(0.1)
    return rig.store.upkeep.sstables(TABLE.id)


def overlaps(rig):
    sstables = rig.store._tables[TABLE.id].sstables
    return [
        (one.state.level, other.state.level)
        for one, other in combinations(sstables, 2)
        if one.overlaps(other)
    ]


@pytest.mark.parametrize(
    ("sizes", "chosen"),
    [
        ([1, 2, 9], []),
        ([1, 2, 5, 9, 500], [1, 2, 5, 9]),
        ([1, 100, 110, 120, 130, 900], [100, 110, 120, 130]),
        ([1, 2, 5, 9, 100, 110, 120, 130], [100, 110, 120, 130]),
        ([20, 40, 80, 160], []),
        ([100] * 7, [100] * 5),
    ],
)
def test_size_tiers(sizes, chosen):
    sstables = [SimpleNamespace(size=size, partition_count=1, read_meter=None) for size in reversed(sizes)]
    options = CompactionOptions(max_threshold=5, min_sstable_size=10)
    assert [sstable.size for sstable in full_bucket(sstables, options)] == chosen


@pytest.mark.parametrize("is_scan", [False, True])
def test_a_bucket_with_too_many_sstables_merges_those_that_are_read(is_scan):
    rig = compacting("SizeTiered", enabled=False, min_threshold=3, max_threshold=3)
    for k in range(4):
        flushed(rig, insert(k, w=bytes(k)))
    for k in (1, 2, 3):
        token = token_of(key(k))
        rig.read(TokenRange(token - 1, token) if is_scan else key(k))
    rig.wait(6)
    rig.store.upkeep.set_autocompaction([TABLE.id], True)
    rig.wait()
    assert [each.generation for each in rig.store.upkeep.sstables(TABLE.id)] == [1, 5]


def test_a_read_rate_begins_at_its_first_tick_and_fades_over_two_hours():
    now = 0
    meter = ReadMeter(lambda: now)
    for _ in range(10):
        meter.mark()
    assert meter.rate() == 0
    now = 5
    assert meter.rate() == 2
    now += 7200
    assert meter.rate() == pytest.approx(2 / math.e)


def test_the_highest_level_is_pulled_down_after_25_pushes_into_others():
    def at(level, first, last, size):
        sstable = SSTable(None, "", None, SSTableState(level))
        sstable.first_key, sstable.last_key, sstable.size = first, last, size
        return sstable

    strategy = LeveledCompaction(CompactionOptions(sstable_size_in_mb=1, fanout_size=2), 0)
    sstables = pushed, _, spanned = [at(1, b"b", b"y", 3 << 20), at(3, b"a", b"c", 1), at(3, b"d", b"e", 1)]
    tasks = [strategy.next_task(sstables, SimpleNamespace(place=PlaceInRing())) for _ in range(26)]
    assert [task.inputs for task in tasks] == [[pushed]] * 25 + [[pushed, spanned]]
    assert (tasks[-1].layout.level, tasks[-1].only_moves) == (2, False)
    assert strategy.next_task(sstables, SimpleNamespace(place=PlaceInRing(is_joining=lambda: True))) is None


def test_windows_are_merged_apart_until_a_major_compaction():
    rig = compacting("TimeWindow", compaction_window_unit="HOURS", compaction_window_size=2)
    for hour in (0, 1, 2, 3):
        listed = flushed(rig, insert(hour, timestamp=hour * HOUR_US))
    assert sorted((each.window, each.partitions) for each in listed) == [(0, 2), (7200, 1), (7200, 1)]
    rig.compact()
    assert [each.window for each in rig.store.upkeep.sstables(TABLE.id)] == [7200]


@pytest.mark.parametrize("in_memtable", [False, True])
@pytest.mark.parametrize(("asked", "allowed"), [(False, True), (True, False), (True, True)])
def test_only_unsafe_expiry_drops_a_blocked_sstable_and_revives_what_it_hid(asked, allowed, in_memtable):
    rig = compacting(
        "TimeWindow",
        {"allow_unsafe_aggressive_sstable_expiration": allowed},
        unsafe_aggressive_sstable_expiration=asked,
        expired_sstable_check_frequency_seconds=0,
    )
    flushed(rig, delete(1, timestamp=5))
    rig.write(insert(1, timestamp=4))
    if not in_memtable:
        rig.flush()
    rig.wait(61)
    blocked = [each.blocked_by for each in rig.store.upkeep.sstables(TABLE.id) if each.expired]
    if asked and allowed:
        assert (rig.rows(), blocked) == ([(1, 0, 0)], [])
    else:
        assert (rig.rows(), blocked) == ([], [["memtable" if in_memtable else "2"]])


@pytest.mark.parametrize("strategy", ["TimeWindow", "Unified"])
def test_expired_sstables_are_looked_for_every_ten_minutes(strategy):
    rig = compacting(strategy)
    flushed(rig, insert(1, ttl=10))
    rig.wait(590)
    assert rig.stats().sstables == 1
    rig.wait(80)
    assert rig.files(".db") == []


@pytest.mark.parametrize(
    ("strategy", "options", "left"),
    [
        ("SizeTiered", {"tombstone_compaction_interval": 0}, 4),
        ("SizeTiered", {"tombstone_compaction_interval": 0, "unchecked_tombstone_compaction": True}, 3),
        ("SizeTiered", {"unchecked_tombstone_compaction": True}, 4),
        ("TimeWindow", {"tombstone_compaction_interval": 0, "unchecked_tombstone_compaction": True}, 3),
    ],
)
def test_an_overlapped_sstable_is_compacted_alone_only_if_unchecked_and_not_endlessly(
    strategy, options, left
):
    rig = compacting(strategy, **options)
    flushed(rig, insert(1))
    flushed(rig, delete(1), delete(2), insert(3))  # The first tombstone must stay, and the second may go.
    rig.wait(130)
    assert (rig.stats().partitions, rig.rows()) == (left, [(3, 0, 0)])
    assert rig.count("compacted") <= 3


@pytest.mark.parametrize("uplevel", [False, True])
def test_levels_fill_in_turn_never_overlap_themselves_and_survive_a_restart(uplevel):
    rig, random = (
        compacting("Leveled", sstable_size_in_mb=1, fanout_size=2, single_sstable_uplevel=uplevel),
        Random(1),
    )
    written = set()
    for timestamp in range(10):
        written |= (keys := set(random.sample(range(200), 20)))
        listed = flushed(rig, *(insert(k, w=bytes(60_000), timestamp=timestamp) for k in keys))
        assert all(one != other or one == 0 for one, other in overlaps(rig))
    assert {each.level for each in listed} >= {1, 2, 3} and max(each.bytes for each in listed) < 1.3 * 2**20
    rig.restart()
    assert rig.store.upkeep.sstables(TABLE.id) == listed
    rig.compact()
    assert overlaps(rig) == [] and {k for k, _, _ in rig.rows()} == written


def test_unified_compaction_cuts_shards_and_keeps_a_dense_sstable_from_small_ones():
    rig = compacting("Unified", scaling_parameters="N", min_sstable_size="0B", flush_size_override="1MiB")
    dense = flushed(rig, *(insert(k, w=bytes(30_000)) for k in range(60)))
    assert len(dense) == 4 and all(each.level for each in dense)
    for _ in range(3):
        listed = flushed(rig, *(insert(k, timestamp=2) for k in range(60)))
    assert listed[:4] == dense and [each.level for each in listed[4:]] == [0] * 4
    rig.compact()
    assert rig.stats().sstables == 4 and overlaps(rig) == []


@pytest.mark.parametrize(("gc_before", "share"), [(NOW - 1, 0), (NOW + 60, 0.25), (NOW + 10**6, 1.25)])
def test_the_droppable_share_counts_tombstones_and_expiry_by_cell(gc_before, share):
    rig = compacting("SizeTiered", enabled=False)
    flushed(rig, delete(1), insert(2), insert(3, ttl=1000), insert(4, ttl=2000))
    assert rig.store._tables[TABLE.id].sstables[0].droppable_share(gc_before) == share
