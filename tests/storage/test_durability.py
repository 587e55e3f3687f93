import asyncio
import errno
import time

import pytest

from ringlab.host.clock import Clock
from ringlab.host.file_disk import FileDisk
from ringlab.host.host import Host
from ringlab.storage.errors import CorruptionError, FormatError, StorageError, UnknownTable
from ringlab.storage.files.header import FORMAT_VERSION, header
from ringlab.storage.store import Store
from tests.support.storage import OTHER, TABLE, Rig, insert, key


def test_writes_in_flight_share_one_sync_and_show_only_after_it():
    rig = Rig()
    syncs, sync = [], rig.disk.sync
    rig.disk.sync = lambda name, done: syncs.append(name) or sync(name, done)
    outcomes = [rig.send(insert(k)) for k in range(50)]
    rig.wait(0.0001)
    assert rig.rows() == [] and not any(outcome.done() for outcome in outcomes)
    rig.wait()
    assert len(rig.rows()) == 50 and all(outcome.result() is None for outcome in outcomes)
    assert len(syncs) == 1


def test_in_periodic_mode_writes_that_arrive_together_share_one_append_and_no_sync():
    rig = Rig(commitlog_sync="periodic")
    rig.write(insert(0))
    rig.wait(0.15)
    calls, append = [], rig.disk.append
    rig.disk.append = lambda name, data: calls.append("append") or append(name, data)
    rig.disk.sync = lambda name, done: calls.append("sync")
    rig.write(*(insert(k) for k in range(1, 50)))
    rig.wait(0.1)
    assert calls == ["append"]
    rig.restart()
    assert len(rig.rows()) == 50


def test_a_failed_sync_fails_its_writes_and_ends_the_segment():
    rig = Rig(commit_failure_policy="ignore")
    rig.disk.sync = lambda name, done: done(OSError(errno.EIO, "bad sector"))
    assert rig.run(rig.send(insert(1))).errno == errno.EIO
    del rig.disk.sync
    rig.write(insert(2))
    assert rig.rows() == [(2, 0, 0)] and len(rig.files("commitlog-")) == 2


@pytest.mark.parametrize("microseconds", range(0, 400, 50))
def test_a_flush_amid_endless_writes_ends_and_loses_none(microseconds):
    rig, outcomes = Rig(), []

    def write():
        outcomes.append(rig.send(insert(len(outcomes))))

    rig.host.every(0.000_07, write)
    rig.wait(0.001 + microseconds / 1e6)
    rig.flush()
    acknowledged = {(k, 0, 0) for k, outcome in enumerate(outcomes) if outcome.done()}
    rig.restart(power_cut=True)
    assert len(acknowledged) > 10 and acknowledged <= set(rig.rows())


def test_periodic_mode_loses_a_tenth_of_a_second_to_a_kill_and_its_last_period_to_a_power_cut():
    rig = Rig(commitlog_sync="periodic")
    rig.write(insert(1))
    rig.wait(0.11)
    rig.write(insert(4))
    rig.restart()
    rig.write(insert(2))
    rig.wait(11)
    rig.write(insert(3))
    rig.wait(9)
    rig.restart(power_cut=True)
    assert rig.rows() == [(1, 0, 0), (2, 0, 0)]


@pytest.mark.parametrize(("slow", "blocked"), [(4, []), (8.5, [15, 16, 17]), (600, list(range(15, 20)))])
def test_periodic_mode_blocks_writers_while_the_last_sync_is_a_period_and_a_half_old(slow, blocked):
    rig, outcomes, waited = Rig(commitlog_sync="periodic"), [], []
    rig.host.disk.slowness_s = slow
    rig.write(insert(0))
    for second in range(20):
        rig.wait(0.6)
        outcomes.append(rig.send(insert(second)))
        rig.wait(0.4)
        waited += [] if outcomes[-1].done() else [second]
    assert waited == blocked
    rig.host.disk.slowness_s = 0
    rig.wait(0.3)
    assert [outcome.result() for outcome in outcomes] == [None] * 20


def test_while_a_periodic_sync_is_stalled_a_kill_loses_all_that_came_after_it():
    rig = Rig(commitlog_sync="periodic")
    rig.host.disk.slowness_s = 600
    rig.write(insert(1))
    rig.wait(11)
    rig.write(insert(2))
    rig.wait(3)
    rig.restart()
    assert rig.rows() == [(1, 0, 0)]


@pytest.mark.parametrize(
    "options", [{"commitlog_sync": "periodic"}, {"commitlog_sync": "batch"}, {"durable_writes": False}]
)
def test_closing_keeps_everything(options):
    rig = Rig(**options)
    outcome = rig.send(insert(1))
    rig.run(rig.store.close())
    assert outcome.result() is None
    rig.restart(power_cut=True)
    assert rig.rows() == [(1, 0, 0)]


def test_writes_that_are_not_durable_skip_the_log():
    rig = Rig(durable_writes=False)
    rig.write(insert(1))
    assert rig.rows() == [(1, 0, 0)] and rig.disk.names() == []


def test_a_full_disk_fails_the_write_and_loses_nothing_older():
    rig = Rig(commit_failure_policy="ignore")
    rig.write(insert(1))
    rig.host.disk.full = True
    assert rig.run(rig.send(insert(2))).errno == errno.ENOSPC
    with pytest.raises(OSError):
        rig.flush()
    assert rig.rows() == [(1, 0, 0)]
    rig.host.disk.full = False
    rig.write(insert(3))
    rig.restart(power_cut=True)
    assert rig.rows() == [(1, 0, 0), (3, 0, 0)]


def test_a_truncation_is_durable_and_remembered():
    rig = Rig(TABLE, OTHER)
    rig.write(insert(1))
    rig.flush()
    rig.write(insert(2))
    rig.write(insert(2), table=OTHER)  # Keeps the segment, and so the truncated write, on disk.
    assert not rig.store.was_truncated(TABLE.id, 1)
    started = rig.host.clock.now_us()
    rig.run(rig.store.truncate(TABLE.id, started))
    rig.write(insert(3))
    rig.flush()
    rig.restart(power_cut=True)
    assert rig.rows() == [(3, 0, 0)] and rig.rows(table=OTHER) == [(2, 0, 0)]
    assert [rig.store.was_truncated(TABLE.id, at) for at in (started, started + 1)] == [True, False]


@pytest.mark.parametrize("microseconds", [0, 100, 300, 500, 700])
def test_a_table_dropped_during_its_upkeep_leaves_no_file(microseconds):
    rig = Rig(TABLE, OTHER)
    rig.write(insert(1))
    rig.flush()
    rig.write(insert(2))
    jobs = [rig.host.spawn(job([TABLE.id])) for job in (rig.store.flush, rig.store.upkeep.compact)]
    jobs.append(rig.host.spawn(rig.store.truncate(TABLE.id, 1)))
    rig.wait(microseconds / 1e6)
    in_flight = rig.send(insert(3))
    rig.alter(OTHER)
    rig.run(asyncio.gather(*jobs))
    assert isinstance(rig.run(in_flight), UnknownTable)
    assert rig.files(TABLE.id.hex()) == []
    rig.restart()
    assert list(rig.store.upkeep.stats()) == [OTHER.id]


def test_a_drop_that_a_crash_cut_short_is_finished_at_the_next_start():
    rig = Rig(TABLE, OTHER)
    rig.write(insert(1))
    rig.flush()
    rig.schema = Rig(OTHER).schema
    rig.restart()
    assert rig.disk.names() == []


def test_a_corrupt_block_is_reported_never_served_and_scrubbed_away():
    rig = Rig()
    rig.write(*(insert(k, c) for k in range(400) for c in range(400 if k == 0 else 1)))
    rig.flush()
    whole = rig.rows()
    (name,) = rig.files(".db")
    rig.host.disk.corrupt(name, rig.disk.size(name) // 2)
    rig.restart()

    served = []
    for k in range(400):
        try:
            served += rig.rows(key(k))
        except CorruptionError as error:
            assert name in str(error)
    assert 300 < len(served) < len(whole) and set(served) < set(whole)
    assert rig.count("corruption") == 1
    with pytest.raises(CorruptionError):
        rig.compact()

    assert rig.run(rig.store.upkeep.scrub([TABLE.id])) == 1
    assert set(served) <= set(rig.rows()) < set(whole)
    assert rig.run(rig.store.upkeep.scrub([TABLE.id])) == 0


def test_no_corrupt_byte_changes_an_answer():
    def prepared():
        rig = Rig(TABLE, OTHER, disk_failure_policy="ignore")
        rig.write(insert(1, v=5))
        rig.flush()
        rig.write(insert(2), table=OTHER)
        return rig

    sound = prepared()
    for name in sound.files(TABLE.id.hex()):
        for offset in range(sound.disk.size(name)):
            rig = prepared()
            rig.host.disk.corrupt(name, offset)
            rig.restart()
            assert rig.rows(table=OTHER) == [(2, 0, 0)]
            if name.endswith(".db") and not rig.stats().sstables:
                assert rig.rows() == [] and rig.count("corruption") == 1
            elif name.endswith(".db"):
                with pytest.raises(CorruptionError):
                    rig.rows()
                assert rig.run(rig.store.upkeep.scrub([TABLE.id])) == 1 and rig.rows() == []
            else:
                assert rig.rows() == [(1, 0, 5)]


@pytest.mark.parametrize(
    ("policy", "damage"),
    [
        ("die", lambda disk, name: disk.delete(name)),
        ("stop", lambda disk, name: disk.truncate(name, 0)),
        ("best_effort", lambda disk, name: disk.truncate(name, 20)),
    ],
)
def test_a_lost_sstable_is_reported_and_the_table_goes_on_without_it(policy, damage):
    rig = Rig(disk_failure_policy=policy)
    for k in (1, 2):
        rig.write(insert(k))
        rig.flush()
    damage(rig.disk, rig.files(".db")[-1])
    rig.restart()
    rig.write(insert(3))
    rig.flush()
    rig.restart()
    assert rig.rows() == [(1, 0, 0), (3, 0, 0)]
    assert rig.count("corruption") == 1 and len(rig.files(".db")) == 2


@pytest.mark.parametrize(("rows", "is_heard"), [(1, False), (2000, True)])
def test_no_policy_hears_of_the_first_block_of_a_partition_that_is_read_by_key(rows, is_heard):
    rig = Rig(disk_failure_policy="stop_paranoid")
    rig.write(*(insert(1, c) for c in range(rows)))
    rig.flush()
    (sstable,) = rig.store._tables[TABLE.id].sstables
    rig.host.disk.corrupt(sstable.name, sstable.sound_blocks()[-1])
    with pytest.raises(CorruptionError):
        rig.rows(key(1))
    assert bool(rig.store.failures.failure) == is_heard
    with pytest.raises(CorruptionError):
        rig.rows()
    assert rig.store.failures.failure


@pytest.mark.parametrize("lost", [1, 2, 3])
def test_a_corrupt_commit_log_record_costs_only_itself(lost):
    rig = Rig()
    rig.write(insert(1), insert(2), insert(3))
    (name,) = rig.files("commitlog-")
    rig.host.disk.corrupt(name, rig.disk.size(name) * lost // 3 - 20)
    rig.restart()
    assert rig.rows() == [(k, 0, 0) for k in (1, 2, 3) if k != lost] and rig.count("corruption") == 1
    rig.write(insert(4))
    rig.restart()
    assert len(rig.rows()) == 3


@pytest.mark.parametrize("policy", ["stop", "ignore"])
def test_damage_before_the_last_segment_stops_the_start_until_the_file_is_deleted(policy):
    rig = Rig(commit_failure_policy=policy)
    rig.write(insert(1))
    rig.restart()
    rig.write(insert(2))
    first, _ = rig.files("commitlog-")
    rig.host.disk.corrupt(first, rig.disk.size(first) - 5)
    with pytest.raises(StorageError, match=f"{first} is corrupt .* delete that file"):
        rig.restart()
    rig.disk.delete(first)
    rig.restart()
    assert rig.rows() == [(2, 0, 0)]


@pytest.mark.parametrize("policy", ["stop", "stop_paranoid", "die"])
def test_an_sstable_that_cannot_be_opened_stops_the_start(policy):
    rig = Rig(disk_failure_policy=policy)
    rig.write(insert(1))
    rig.flush()
    (name,) = rig.files(".db")
    rig.host.disk.corrupt(name, rig.disk.size(name) - 20)
    with pytest.raises(StorageError, match=f"{name} is corrupt, and disk_failure_policy is {policy}"):
        rig.restart()


@pytest.mark.parametrize(
    ("part", "magic"), [(".db", b"RSST"), ("commitlog-", b"RLOG"), (".manifest", b"RLOG")]
)
def test_a_newer_format_is_refused_and_left_alone(part, magic):
    rig = Rig()
    rig.write(insert(1))
    rig.flush()
    rig.write(insert(2))
    (name,) = rig.files(part)
    rig.disk.truncate(name, 0)
    rig.disk.append(name, header(magic, FORMAT_VERSION + 1) + b"from a later ringlab")
    before = {name: rig.disk.read(name) for name in rig.disk.names()}
    with pytest.raises(FormatError, match=f"format version {FORMAT_VERSION + 1}"):
        rig.restart()
    assert {name: rig.disk.read(name) for name in rig.disk.names()} == before


def test_real_files_hold_the_same(tmp_path):
    rig = Rig(memtable_heap_space=20_000)

    async def reopen(numbers):
        rig.loop, disk = asyncio.get_running_loop(), FileDisk(tmp_path)
        clock = Clock(lambda: time.time_ns() // 1000, time.monotonic)
        host = Host("n1", rig.loop, clock, disk, None, rig.host.random, rig.host.log)
        rig.store = Store(host, rig.settings)
        rig.store.open(rig.schema)
        for first in numbers[::50]:
            assert not any(await asyncio.gather(*(rig.send(insert(k)) for k in range(first, first + 50))))
        await rig.store.close()
        rows = rig.rows()
        disk.close()
        return rows

    asyncio.run(reopen(range(600)))
    assert asyncio.run(reopen(range(0))) == [(k, 0, 0) for k in range(600)]
    assert list(tmp_path.glob("*.db"))
