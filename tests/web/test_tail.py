"""Reading event files while they are written."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from ringlab.cluster.processes import event_file
from ringlab.cluster.processes.event_file import LIVE, EventTail, EventWriter
from ringlab.host.events import WriteApplied


@pytest.fixture
def path(tmp_path):
    return tmp_path / "n1.events"


@pytest.fixture
def tail(path):
    with closing(EventTail(lambda: [path])) as tail:
        yield tail


@pytest.fixture
def emit(path, monkeypatch):
    monkeypatch.setattr(event_file, "LIVE_FILE_BYTES", 1_000)
    host = SimpleNamespace()
    writer = EventWriter(host, path)
    writer.follow(LIVE)
    yield lambda time_us, trace=1: host.listeners[0](WriteApplied(trace, time_us=time_us, node="n1"))
    writer.follow("")


def times(tail):
    return [event.time_us for event in tail.read()]


def test_a_reader_that_keeps_up_misses_nothing_of_traced_statements(emit, tail):
    heard = []
    for time_us in range(200):
        emit(time_us)
        emit(-1, trace=0)
        heard += times(tail) if time_us % 10 == 9 else []
    assert heard == list(range(200))


def test_with_no_reader_the_file_stays_small(emit, tail, path):
    for time_us in range(200):
        emit(time_us)
    assert path.stat().st_size < 1_100
    assert times(tail)[-1] == 199


def test_half_a_line_waits_for_the_rest(tail, path):
    assert times(tail) == []
    with path.open("ab", buffering=0) as file:
        file.write(b'{"time_us": 5, "node": "n1", ')
        assert times(tail) == []
        file.write(b'"kind": "applied", "details": {"trace": 1}}\n')
        assert times(tail) == [5]
