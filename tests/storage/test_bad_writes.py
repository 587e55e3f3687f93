"""No write keeps a node from starting, or harms another."""

import pytest

from ringlab.model.cells import COUNTER, Cell, Partition, PartitionUpdate
from ringlab.model.codec import encode
from ringlab.model.types import INT
from ringlab.storage.errors import Inapplicable
from ringlab.storage.files.record_log import RecordLog
from ringlab.storage.index import Indexer
from tests.support.storage import OTHER, TABLE, Rig, equals, insert, key, row, with_indexes


def not_a_counter(timestamp):
    """It decodes, and fails once it is merged with another."""
    return Partition(key(1), [row(0, {"w": Cell(timestamp, COUNTER, 0, 0, b"\xc1")})])


def test_a_write_that_cannot_be_decoded_is_refused_before_it_is_logged():
    rig = Rig()
    assert isinstance(rig.run(rig.send(insert(1, timestamp=1.5))), Inapplicable)
    assert (rig.files("commitlog"), rig.rows()) == ([], [])


def test_a_write_that_fails_to_apply_fails_alone_and_the_node_starts_again():
    rig = Rig(TABLE, OTHER)
    rig.write(not_a_counter(1), table=OTHER)
    bad, good = rig.send(not_a_counter(2), OTHER), rig.send(insert(2))
    assert isinstance(rig.run(bad), Inapplicable) and rig.run(good) is None
    rig.restart()
    assert rig.rows() == [(2, 0, 0)]


@pytest.mark.parametrize("record", [b"junk", encode(PartitionUpdate(TABLE.id, insert(1, timestamp=1.5)))])
def test_a_logged_record_that_is_no_mutation_is_skipped(record):
    rig = Rig()
    RecordLog(rig.disk, "commitlog-0000000007").append(record, encode(PartitionUpdate(TABLE.id, insert(2))))
    rig.restart()
    assert rig.rows() == [(2, 0, 0)]


@pytest.mark.parametrize("index", ["v", "v sai"])
@pytest.mark.parametrize("flushed", [False, True])
def test_a_value_that_an_index_cannot_read_yet_is_stored_and_later_found(index, flushed, monkeypatch):
    rig = Rig(with_indexes(index))
    with monkeypatch.context() as patch:
        patch.setattr(Indexer, "_values", lambda *_: INT.decode(b"too long"))
        rig.write(insert(1, v=7), insert(2, v=8))
        if flushed:
            rig.flush()
    assert rig.rows(filters=equals("v", 7), index="v") == [(1, 0, 7)]
