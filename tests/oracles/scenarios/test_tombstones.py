"""Tombstones: what goes wrong with too few of them, and with too many."""

import pytest

from ringlab.model.errors import ReadFailure
from tests.oracles.scenarios.worlds import assert_error, error_of

PARTITION = "SELECT c FROM ks.t WHERE k = 1"


def delete_behind_the_back_of_n3(cluster):
    cluster.write("plum", "ALL")
    with cluster.missed_by("n3"):
        cluster.cql("DELETE FROM ks.t WHERE k = 1", "QUORUM")


def bury_one_row(cluster, tombstones):
    cluster.write("plum", "ALL", c=tombstones)
    cluster.cql(f"DELETE FROM ks.t WHERE k = 1 AND c IN {tuple(range(tombstones))}", "ALL")


@pytest.mark.parametrize(("repaired", "row"), [(False, "plum"), (True, None)])
def test_a_deleted_row_comes_back_unless_repaired_within_gc_grace(launch, repaired, row):
    cluster = launch()
    delete_behind_the_back_of_n3(cluster)
    if repaired:
        cluster.repair("ks")

    cluster.cql("ALTER TABLE ks.t WITH gc_grace_seconds = 1")
    cluster.sleep(3)
    cluster.compact("ks")

    assert cluster.read("ALL") == row
    assert cluster.held_by("n1") == row  # Read repair spreads what came back.


@pytest.mark.parametrize(("wait", "row"), [("9d", None), ("11d", "plum")])
def test_a_deleted_row_comes_back_after_ten_days_even_with_no_compaction(launch, wait, row):
    cluster = launch()
    delete_behind_the_back_of_n3(cluster)
    cluster.advance(wait)

    assert cluster.read("ALL") == row


def test_a_repair_after_gc_grace_spreads_the_deleted_row(launch):
    cluster = launch()
    delete_behind_the_back_of_n3(cluster)
    cluster.advance("11d")
    cluster.compact("ks")
    cluster.repair("ks")

    assert [cluster.held_by(node) for node in cluster.nodes] == ["plum"] * 3


def test_a_read_warns_of_tombstones_above_the_threshold(launch):
    cluster = launch(tombstone_warn_threshold=10)
    bury_one_row(cluster, tombstones=11)

    assert cluster.cql(f"{PARTITION} AND c > 0").warnings == []
    rows = cluster.cql(PARTITION)
    assert rows == [(11,)]
    [warning] = rows.warnings
    assert warning.startswith("Read 1 live rows and 11 tombstone cells for query SELECT ")


def test_a_read_fails_on_tombstones_above_the_threshold(launch):
    cluster = launch(tombstone_failure_threshold=30)
    bury_one_row(cluster, tombstones=31)

    assert cluster.cql(f"{PARTITION} AND c > 0") == [(31,)]
    error = error_of(cluster.cql, PARTITION, "ONE")
    assert_error(error, ReadFailure, "ONE", received=0, block_for=1, failures=1, data_present=False)


def test_tombstones_stop_failing_reads_once_past_gc_grace(launch):
    cluster = launch(tombstone_failure_threshold=30)
    bury_one_row(cluster, tombstones=31)
    cluster.compact("ks")
    assert_error(error_of(cluster.cql, PARTITION, "ONE"), ReadFailure, "ONE", received=0, block_for=1)

    cluster.advance("11d")
    assert cluster.cql(PARTITION, "QUORUM") == [(31,)]
