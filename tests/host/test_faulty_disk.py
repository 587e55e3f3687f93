import asyncio
from random import Random

import pytest

from ringlab.host.disk import synced
from ringlab.host.faults.disk import FaultyDisk
from ringlab.sim.disk import MemoryDisk
from ringlab.sim.loop import VirtualLoop


def test_power_loss_keeps_what_was_synced_and_a_torn_scrap():
    scraps = set()
    for seed in range(20):
        loop = VirtualLoop()
        disk = FaultyDisk(MemoryDisk(), loop.call_later)
        disk.append("draft", b"s" * 10)
        loop.run(synced(disk, "draft"))
        disk.append("draft", b"u" * 100)
        disk.rename("draft", "log")
        disk.cut_power(Random(seed))
        assert disk.read("log").rstrip(b"u") == b"s" * 10
        scraps.add(disk.size("log") - 10)
    assert len(scraps) > 1
    assert max(scraps) < 100


def test_a_slow_sync_covers_nothing_until_it_ends_nor_what_came_after_it_began():
    for wait, kept in (0.5, False), (1.5, True):
        loop = VirtualLoop()
        disk = FaultyDisk(MemoryDisk(), loop.call_later)
        disk.slowness_s = 1
        disk.append("log", b"a" * 100)
        syncing = loop.create_task(synced(disk, "log"))
        loop.call_later(0.1, disk.append, "log", b"b" * 100)
        loop.run(asyncio.sleep(wait))
        disk.cut_power(Random(1))
        assert (disk.read("log").count(b"a") == 100) == kept
        assert disk.read("log").count(b"b") < 100
        loop.run(syncing)


def test_a_full_disk_takes_part_of_a_write():
    disk = FaultyDisk(MemoryDisk(), VirtualLoop().call_later)
    disk.full = True
    with pytest.raises(OSError, match="No space"):
        disk.append("log", b"abcd")
    assert disk.read("log") == b"ab"
