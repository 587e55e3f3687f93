import pytest

from ringlab.sim.disk import MemoryDisk
from ringlab.sim.host import SimulatedHost
from ringlab.sim.loop import VirtualLoop
from ringlab.storage.errors import CorruptionError, FormatError
from ringlab.storage.files.header import FORMAT_VERSION, header
from ringlab.storage.files.record_log import RecordLog

RECORDS = [b"first", b"", b"third record"]


@pytest.fixture
def host():
    return SimulatedHost(VirtualLoop(), "n1", MemoryDisk(), 0)


def replayed(host):
    return list(RecordLog(host.disk, "log").replay())


def contents(host, records):
    log = RecordLog(host.disk, "sample")
    log.append(*records)
    data = host.disk.read("sample")
    log.delete()
    return data


def test_no_file_means_no_records(host):
    assert replayed(host) == []
    assert host.disk.names() == []


def test_records_larger_than_the_read_window_come_back(host):
    records = [bytes([size % 256]) * size for size in (700_000, 3, 2_500_000, 700_001)]
    RecordLog(host.disk, "log").append(*records)
    assert replayed(host) == records


def test_a_tail_torn_at_any_byte_is_cut_off(host):
    data = contents(host, RECORDS)
    ends = [len(contents(host, RECORDS[:count])) for count in (1, 2, 3)]
    for size in range(len(data)):
        for padding in (b"", bytes(50)):
            host.disk.append("log", data[:size] + padding)
            RecordLog(host.disk, "log").append(b"later")
            whole = [
                each
                for each, end in zip(RECORDS, ends, strict=True)
                if (data[:size] + padding)[:end] == data[:end]
            ]
            assert replayed(host) == [*whole, b"later"]
            host.disk.delete("log")


def test_a_torn_record_that_holds_records_is_still_a_torn_tail(host):
    host.disk.append("log", contents(host, [b"first", contents(host, RECORDS) + b"end"])[:-1])
    assert replayed(host) == [b"first"]


def test_damage_at_any_byte_before_the_last_record_is_reported(host):
    data = contents(host, RECORDS)
    for offset in range(len(contents(host, RECORDS[:-1]))):
        host.disk.append("log", data)
        host.disk.corrupt("log", offset)
        with pytest.raises(CorruptionError, match="log is corrupt"):
            replayed(host)
        errors = []
        salvaged = list(RecordLog(host.disk, "log").replay(errors.append))
        assert len(errors) == 1 and len(salvaged) >= 2 and salvaged[-1] == RECORDS[-1]
        assert host.disk.size("log") == len(data)
        host.disk.delete("log")


@pytest.mark.parametrize(
    ("data", "error"),
    [(header(b"RLOG", FORMAT_VERSION + 1) + b"new", FormatError), (b"someone's notes", CorruptionError)],
)
def test_a_file_that_cannot_be_read_is_left_alone(host, data, error):
    host.disk.append("log", data)
    with pytest.raises(error):
        replayed(host)
    with pytest.raises(error):
        RecordLog(host.disk, "log").append(b"more")
    assert host.disk.read("log") == data


def test_a_full_disk_leaves_the_log_sound(host):
    log = RecordLog(host.disk, "log")
    for record in (b"one", b"two"):
        host.disk.full = True
        with pytest.raises(OSError):
            log.append(b"lost", b"lost too", b"and lost")
        with pytest.raises(OSError):
            host.loop.run(log.rewrite([b"lost"]))
        host.disk.full = False
        log.append(record)
    assert replayed(host) == [b"one", b"two"]
    assert host.disk.names() == ["log"]


def test_a_rewrite_is_atomic_and_keeps_what_is_appended_meanwhile(host):
    log = RecordLog(host.disk, "log")
    log.append(b"old")
    rewriting = host.spawn(log.rewrite([b"new"]))
    host.loop.run(host.sleep(0))
    log.append(b"meanwhile")
    assert replayed(host) == [b"old", b"meanwhile"]
    host.loop.run(rewriting)
    log.append(b"after")
    assert replayed(host) == [b"new", b"meanwhile", b"after"]


def test_a_log_deleted_during_a_rewrite_stays_deleted(host):
    log = RecordLog(host.disk, "log")
    rewriting = host.spawn(log.rewrite([b"new"]))
    host.loop.run(host.sleep(0))
    log.delete()
    host.loop.run(rewriting)
    assert host.disk.names() == []
