"""Every disk keeps the contract of host/disk.py."""

import asyncio

import pytest

from ringlab.host.disk import synced
from ringlab.host.faults.disk import FaultyDisk
from ringlab.host.file_disk import FileDisk
from ringlab.sim.disk import MemoryDisk


def call_later(seconds, callback):
    asyncio.get_running_loop().call_later(seconds, callback)


@pytest.fixture(params=["files", "files without fsync", "memory"])
def reopen(request, tmp_path):
    """Gives the same disk each time, as a restarted node would find it."""
    memory, opened = MemoryDisk(), []

    def open_files():
        opened.append(FileDisk(tmp_path / "data", skips_fsync=request.param == "files without fsync"))
        return opened[-1]

    yield (lambda: memory) if request.param == "memory" else open_files
    for disk in opened:
        disk.close()


@pytest.fixture(params=["bare", "faulty"])
def disk(request, reopen):
    return reopen() if request.param == "bare" else FaultyDisk(reopen(), call_later)


def test_names_are_sorted(disk):
    assert disk.names() == []
    for name in ("b", "c", "a"):
        disk.append(name, b"")
    assert disk.names() == ["a", "b", "c"]


def test_reads_end_where_the_file_does(disk):
    disk.append("f", b"abc")
    disk.append("f", b"def")
    assert disk.size("f") == 6
    assert disk.read("f") == b"abcdef"
    assert disk.read("f", 2) == b"cdef"
    assert disk.read("f", 2, 3) == b"cde"
    assert disk.read("f", 4, 100) == b"ef"
    assert disk.read("f", 2, 0) == disk.read("f", 6) == disk.read("f", 100) == b""


def test_a_damaged_length_cannot_exhaust_memory(disk):
    disk.append("f", b"abc")
    assert disk.read("f", 1, 1 << 60) == b"bc"


def test_appends_outlive_the_process_unsynced(disk, reopen):
    data = bytes(range(256)) * 20_000
    disk.append("f", data)
    assert reopen().read("f") == data


def test_appends_go_on_from_a_truncation(disk):
    disk.append("f", b"abcdef")
    disk.truncate("f", 2)
    disk.append("f", b"z")
    assert disk.read("f") == b"abz"


def test_truncation_never_grows_a_file(disk):
    disk.append("f", b"abc")
    disk.truncate("f", 10)
    assert disk.read("f") == b"abc"


def test_rename_replaces(disk):
    disk.append("draft", b"new")
    disk.append("f", b"old")
    disk.rename("draft", "f")
    assert disk.names() == ["f"]
    disk.append("f", b"er")
    disk.append("draft", b"next")
    assert (disk.read("f"), disk.read("draft")) == (b"newer", b"next")


def test_a_deleted_name_starts_empty(disk):
    disk.append("f", b"old")
    disk.delete("f")
    assert disk.names() == []
    disk.append("f", b"new")
    assert disk.read("f") == b"new"


@pytest.mark.parametrize(
    "call",
    [
        lambda disk: disk.size("f"),
        lambda disk: disk.read("f"),
        lambda disk: asyncio.run(synced(disk, "f")),
        lambda disk: disk.truncate("f", 0),
        lambda disk: disk.rename("f", "g"),
        lambda disk: disk.delete("f"),
    ],
    ids=["size", "read", "sync", "truncate", "rename", "delete"],
)
def test_only_append_makes_a_missing_file(disk, call):
    with pytest.raises(FileNotFoundError):
        call(disk)
    assert disk.names() == []


def test_many_syncs_at_once_all_end(disk):
    async def scenario():
        names = [str(number) for number in range(30)]
        for name in names:
            disk.append(name, b"abc")
        return await asyncio.gather(*(synced(disk, name) for name in names))

    assert asyncio.run(scenario()) == [None] * 30


def test_deleting_during_a_sync_is_harmless(disk):
    async def scenario():
        disk.append("f", b"abc")
        syncing = asyncio.create_task(synced(disk, "f"))
        await asyncio.sleep(0)
        disk.delete("f")
        disk.append("g", b"def")
        await syncing

    asyncio.run(scenario())
    assert disk.names() == ["g"]
