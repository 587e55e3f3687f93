import errno
import tracemalloc

import pytest

from ringlab.model.codec import encode
from ringlab.storage.errors import Backlogged
from ringlab.storage.memtable import Memtable
from ringlab.storage.store import writes
from tests.support.storage import OTHER, TABLE, Rig, delete, insert, with_indexes, with_options


def log_bytes(rig):
    return sum(map(rig.disk.size, rig.files("commitlog-")))


def test_memtables_and_the_log_stay_bounded_under_twenty_times_the_data():
    rig = Rig(TABLE, OTHER, memtable_heap_space=50_000, commitlog_segment_size=5_000)
    rig.write(insert(0), table=OTHER)  # An idle table must not keep the log from shrinking.
    for first in range(0, 5000, 25):
        rig.write(*(insert(k) for k in range(first, first + 25)))
        assert rig.stats().memtable_bytes < 85_000 and log_bytes(rig) < 100_000
    rig.wait()
    assert rig.count("flushed") >= 15 and rig.stats().sstables < 8
    rig.restart()
    assert len(rig.rows()) == 5000 and rig.rows(table=OTHER) == [(0, 0, 0)]


def test_overwrites_and_dropped_tables_do_not_lengthen_the_log_for_ever():
    rig = Rig(TABLE, OTHER, memtable_heap_space=10_000)
    for timestamp in range(500):
        rig.write(insert(1, v=timestamp, timestamp=timestamp))
        rig.write(insert(1), table=OTHER)
    assert log_bytes(rig) < 15_000
    rig.alter(TABLE)
    rig.wait()  # The DROP logs a record, which must be committed before the flush.
    rig.flush()
    assert log_bytes(rig) == 0 and rig.rows() == [(1, 0, 499)]


def test_writes_wait_for_a_flush_that_lags_and_fail_with_one_that_fails(monkeypatch):
    monkeypatch.setattr(writes, "_MAX_HELD_BYTES", 1000)
    rig = Rig(durable_writes=False, memtable_heap_space=10_000)
    rig.host.disk.full = True
    outcomes = [rig.send(insert(k)) for k in range(200)]
    assert rig.stats().memtable_bytes < 16_000
    waiting = [outcome for outcome in outcomes if not outcome.done()]
    assert waiting and isinstance(outcomes[-1].result(), Backlogged)
    rig.wait(0.1)
    assert all(outcome.result().errno == errno.ENOSPC for outcome in waiting)
    rig.host.disk.full = False
    rig.write(insert(200))
    assert len(rig.rows()) == sum(outcome.result() is None for outcome in outcomes) + 1


def test_writes_that_wait_for_a_slow_disk_are_bounded(monkeypatch):
    monkeypatch.setattr(writes, "MAX_UNLOGGED_BYTES", 20_000)
    rig = Rig()
    rig.host.disk.slowness_s = 5
    outcomes = [rig.send(insert(k)) for k in range(100)]
    waiting = [outcome for outcome in outcomes if not outcome.done()]
    assert 5 < len(waiting) < 15 and isinstance(outcomes[-1].result(), Backlogged)
    rig.wait(6)
    rig.write(insert(100))
    assert len(rig.rows()) == len(waiting) + 1


@pytest.mark.parametrize("rows_each", [1, 5, 12, 1000])
@pytest.mark.parametrize("table", [TABLE, with_indexes("v")], ids=["plain", "indexed"])
def test_the_heap_estimate_is_near_the_truth(table, rows_each):
    memtable = Memtable(table)
    tracemalloc.start()
    for number in range(2000):
        update = insert(*divmod(number, rows_each), v=number)
        memtable.apply(update, encode(update))
    measured, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 0.8 < memtable.heap_bytes / measured < 1.6


@pytest.mark.parametrize(
    ("compaction", "sstables"), [({}, 1), ({"min_threshold": "5"}, 4), ({"enabled": "false"}, 4)]
)
def test_compaction_follows_the_tables_options(compaction, sstables):
    rig = Rig(with_options(compaction=compaction))
    for k in range(4):
        rig.write(insert(k))
        rig.flush()
    rig.wait()
    assert rig.stats().sstables == len(rig.files(".db")) == sstables
    rig.compact()
    assert rig.stats().sstables == 1 and len(rig.rows()) == 4


def test_compaction_purges_a_tombstone_only_after_gc_grace():
    rig = Rig(with_options(gc_grace_seconds=100))
    rig.write(insert(1), delete(1), insert(2, ttl=10))
    rig.flush()
    rig.wait(99)
    rig.compact()
    assert rig.stats().partitions == 2
    rig.wait(12)
    rig.compact()
    assert rig.files(".db") == []


@pytest.mark.parametrize("flushed", [False, True])
def test_a_tombstone_stays_while_it_may_shadow_data_outside_the_compaction(flushed):
    rig = Rig(with_options(gc_grace_seconds=0))
    rig.write(delete(1, timestamp=5), delete(2, timestamp=5))
    rig.flush()
    rig.write(insert(1, timestamp=5))
    rig.wait(2)
    if flushed:
        rig.run(rig.store.upkeep.cleanup(TABLE.id, lambda token: True))  # Rewrites each SSTable alone.
    else:
        rig.compact()
    assert rig.stats().partitions == 2 and rig.rows() == []


def test_upkeep_lets_requests_in_between():
    rig = Rig()
    rig.write(*(insert(k % 2 * k, k) for k in range(4000)))
    sleep, pauses = rig.host.sleep, []
    rig.host.sleep = lambda seconds: pauses.append(seconds) or sleep(seconds)
    for job in (rig.flush, rig.compact):
        pauses.clear()
        job()
        assert len(pauses) >= 8
