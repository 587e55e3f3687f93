"""A crash before any one change to the disk, in each job that writes SSTables, neither loses nor revives."""

from itertools import count

import pytest

from ringlab.ring.ranges import TokenRange
from ringlab.ring.token import MAX_TOKEN
from ringlab.storage.files.manifest import SSTableState
from ringlab.storage.files.repair_sessions import LocalSession
from ringlab.storage.merge import decorate_key
from tests.support.storage import NOW, OTHER, TABLE, Rig, delete, insert, with_options

ROWS = [(k, 0, 0) for k in range(2, 9)]
SHARDED = {"class": "UnifiedCompactionStrategy", "min_sstable_size": "0B", "base_shard_count": "2"}


class Crashed(BaseException):
    pass


def crashes(job, power_cut, prepare=lambda rig: None, **options):
    """Yields a restarted store for each point at which the job can crash, and then one without a crash."""

    def crashing(change):
        def call(*arguments):
            if next(changes) == fatal:
                if power_cut:
                    rig.host.disk.cut_power(rig.host.random)
                rig.host.disk.disconnect()
                raise Crashed
            change(*arguments)

        return call

    for fatal in count():
        rig = Rig(with_options(gc_grace_seconds=0, **options), OTHER)
        rig.write(insert(1), table=OTHER)
        rig.write(*(insert(k) for k in range(1, 8)))
        rig.flush()
        rig.write(delete(1), insert(8))
        rig.wait(2)
        prepare(rig)
        changes = count()
        for name in ("append", "rename", "link", "delete"):
            setattr(rig.host.disk, name, crashing(getattr(rig.host.disk, name)))
        rig.finished = True
        try:
            rig.run(job(rig.store))
        except Crashed:
            rig.finished = False
        rig.restart(power_cut=power_cut and rig.finished)
        assert len(rig.files(f"{TABLE.id.hex()}-")) == rig.stats().sstables
        yield rig
        if rig.finished:
            assert fatal >= 4
            return


@pytest.mark.parametrize("power_cut", [False, True])
@pytest.mark.parametrize("options", [{}, {"compaction": SHARDED}], ids=["one SSTable", "shards"])
def test_a_flush_and_a_compaction(options, power_cut):
    async def job(store):
        await store.flush([TABLE.id])
        await store.upkeep.compact([TABLE.id])

    for rig in crashes(job, power_cut, **options):
        assert rig.rows() == ROWS
    assert (rig.stats().partitions, rig.stats().sstables) == (7, 2 if options else 1)


@pytest.mark.parametrize("power_cut", [False, True])
def test_an_anticompaction_and_its_release(power_cut):
    async def job(store):
        store.repairs.sessions[b"id"] = LocalSession("prepared", 5, [], NOW)
        await store.repairs.save()
        await store.upkeep.anticompact(TABLE.id, [TokenRange(0, MAX_TOKEN)], b"id")
        store.repairs.sessions[b"id"] = LocalSession("finalized", 5, [], NOW)
        await store.repairs.save()
        await store.upkeep.release_ended_repairs()

    seen = set()
    for rig in crashes(job, power_cut, Rig.flush):
        assert rig.rows() == ROWS
        seen.add(tuple(sorted({each.repair for each in rig.store.upkeep.sstables(TABLE.id)})))
        for sstable in rig.store._tables[TABLE.id].sstables:
            assert sstable.state == SSTableState() or sstable.first_token > 0
        rig.wait()
    assert seen == {("unrepaired",), ("pending", "unrepaired"), ("repaired", "unrepaired")}


def take(rig):
    rig.run(rig.store.snapshot("tag", TABLE.id))


async def restore(store):
    (snapshot,) = await store.snapshots.all()
    await store.restore(snapshot, TABLE.id, lambda token: True)


def truncate(rig):
    rig.run(rig.store.truncate(TABLE.id, 1))


async def clear(store):
    store.snapshots.clear(await store.snapshots.all())


@pytest.mark.parametrize("power_cut", [False, True])
@pytest.mark.parametrize("clearing", [False, True])
def test_a_snapshot_is_whole_or_absent(clearing, power_cut):
    async def take_again(store):
        await store.snapshot("tag", TABLE.id)

    def take_twice(rig):
        take(rig)
        take(rig)

    for rig in crashes(clear, power_cut, take_twice) if clearing else crashes(take_again, power_cut):
        assert rig.rows() == ROWS
        taken = rig.run(rig.store.snapshots.all())
        assert len(rig.files("snapshot-")) == 3 * len(taken)
        for snapshot in taken:
            truncate(rig)
            rig.run(rig.store.restore(snapshot, TABLE.id, lambda token: True))
            assert rig.rows() == ROWS
    assert len(taken) == (not clearing)


@pytest.mark.parametrize("power_cut", [False, True])
def test_a_restore_adds_all_or_nothing(power_cut):
    for rig in crashes(restore, power_cut, lambda rig: (take(rig), truncate(rig))):
        assert rig.rows() in ([], ROWS)
        assert len(rig.run(rig.store.snapshots.all())) == 1
    assert rig.rows() == ROWS


@pytest.mark.parametrize("power_cut", [False, True])
def test_a_stream_adds_all_or_nothing(power_cut):
    async def job(store):
        async with store.receiving(TABLE.id) as new:
            for k in (20, 21):
                new.begin(SSTableState(), 1).add(decorate_key(insert(k).key), insert(k))

    for rig in crashes(job, power_cut):
        assert rig.rows() in (ROWS, [*ROWS, (20, 0, 0), (21, 0, 0)])
    assert len(rig.rows()) == len(ROWS) + 2
