"""Whom a read asks, what it repairs, and when it gives up."""

import pytest

from ringlab.model.errors import Overloaded, ReadFailure, ReadTimeout, Unavailable
from tests.oracles.scenarios.worlds import assert_error, error_of

ROW = "WHERE k = 1 AND c = 1"


def test_read_repair_of_one_column_tears_a_write(launch):
    cluster = launch()
    cluster.cql("CREATE TABLE ks.u (k int PRIMARY KEY, a int, b int, s set<int>)")
    cluster.cql("INSERT INTO ks.u (k, a, b, s) VALUES (1, 1, 1, {1})", "ALL")
    with cluster.missed_by("n3"):
        cluster.cql("INSERT INTO ks.u (k, a, b, s) VALUES (1, 2, 2, {2})", "QUORUM")

    assert cluster.cql("SELECT a FROM ks.u WHERE k = 1", "ALL") == [(2,)]
    # The set's deletion is repaired, and its new element is not.
    assert cluster.cql("SELECT a, b, s FROM ks.u WHERE k = 1", via="n3") == [(2, 1, None)]
    cluster.cql("SELECT * FROM ks.u", "ALL")
    assert cluster.cql("SELECT a, b, s FROM ks.u WHERE k = 1", via="n3") == [(2, 2, {2})]


def test_a_lost_read_repair_is_made_up_for_on_the_third_replica(launch):
    cluster = launch()
    with cluster.missed_by("n2", "n3"):
        cluster.write("plum", "ONE")
    contact, spare = (node for node in cluster.where("ks.t", 1).replicas if node != "n1")
    cluster.link("n1", contact, kind="read_repair", loss=1)

    assert cluster.read("QUORUM") == "plum"
    assert [cluster.held_by(contact), cluster.held_by(spare)] == [None, "plum"]


def test_a_scan_asks_for_no_digests(launch):
    cluster = launch(read_request_timeout="1s")
    cluster.write("plum", "ALL")
    cluster.link("n1", "n2,n3", kind="digest", loss=1)

    assert cluster.cql("SELECT v FROM ks.t", "ALL") == [("plum",)]
    assert_error(error_of(cluster.read, "ALL"), ReadTimeout, "ALL", received=1, block_for=3)


def test_a_filter_misses_a_row_that_matches_it_on_no_replica(launch):
    cluster = launch(table={"read_repair": "NONE"})
    with cluster.missed_by("n2", "n3"):
        cluster.cql(f"UPDATE ks.t SET v = 'plum' {ROW}")
    with cluster.missed_by("n1", "n3"):
        cluster.cql(f"UPDATE ks.t SET w = 'pear' {ROW}", via="n2")

    assert cluster.cql("SELECT v, w FROM ks.t WHERE v = 'plum' ALLOW FILTERING", "ALL") == [("plum", "pear")]
    assert cluster.cql("SELECT v, w FROM ks.t WHERE v = 'plum' AND w = 'pear' ALLOW FILTERING", "ALL") == []


def test_a_filtered_read_is_warned_and_then_refused_for_the_rows_that_it_holds(launch):
    cluster = launch(range_request_timeout="60s", write_request_timeout="20s")
    with cluster.unrecorded():
        for first in range(0, 11_000, 1_000):
            cluster.cql(
                f"UPDATE ks.t SET v = 'a' WHERE k = 1 AND c IN {(*range(first, first + 1_000),)}", "ALL"
            )

    def is_warned(rows, limit, level):
        query = f"SELECT c FROM ks.t WHERE v = 'a' AND c < {rows} LIMIT {limit} ALLOW FILTERING"
        with cluster.unrecorded():
            warnings = cluster.cql(query, level).warnings
        return cluster.note(f"{query} at {level}", any("cached over 2000 rows" in each for each in warnings))

    # Several replicas are read to the end of the partition, whatever the limit.
    assert [is_warned(990, 500, "QUORUM"), is_warned(1_010, 500, "QUORUM")] == [False, True]
    assert [is_warned(3_000, 1_990, "ONE"), is_warned(3_000, 2_010, "ONE")] == [False, True]
    with pytest.raises(Overloaded):
        is_warned(10_700, 5_000, "ALL")


def test_an_aggregate_counts_tombstones_for_one_page_of_rows_at_a_time(launch):
    cluster = launch()
    cluster.cql(f"UPDATE ks.t SET v = 'a', w = null WHERE k = 1 AND c IN {(*range(50),)}", "ALL")

    assert cluster.cql("SELECT count(*) FROM ks.t WHERE k = 1", page_size=8) == [(50,)]
    assert_error(error_of(cluster.cql, "SELECT count(*) FROM ks.t WHERE k = 1"), ReadFailure, "ONE")


def test_a_scan_with_a_limit_looks_one_range_ahead(launch):
    cluster = launch(replication=1)
    keys = range(16)
    cluster.cql(f"UPDATE ks.t SET v = 'a' WHERE k IN {(*keys,)} AND c = 1")
    elsewhere = [k for k in keys if "n3" not in cluster.where("ks.t", k).replicas]

    with cluster.without("n3"):
        scans = [f"SELECT k FROM ks.t WHERE token(k) >= token({k}) LIMIT 1" for k in elsewhere]
        assert {type(error_of(cluster.cql, scan)) for scan in scans} == {type(None), Unavailable}


def test_the_snitch_learns_of_a_slow_replica_and_of_a_dead_one_only_from_its_reads(launch):
    cluster = launch(dynamic_snitch=True, range_request_timeout="3s")

    def every_read_is_fast():
        began = cluster.now_us()
        for k in range(12):
            cluster.read("QUORUM", k=k)
        return cluster.now_us() - began < 1_000_000

    cluster.link("n3", "n1", kind="read_reply", delay="1s")
    cluster.read("ALL")
    cluster.until(every_read_is_fast)

    cluster.kill("n2")
    error = error_of(cluster.cql, "SELECT k FROM ks.t", "QUORUM")
    assert_error(error, ReadTimeout, "QUORUM", received=1, block_for=2)


def test_read_repair_writes_to_one_more_replica_while_one_is_pending(launch):
    cluster = launch(table={"additional_write_policy": "4000ms"})
    keys = range(8)
    cluster.add(write_survey=True)
    with cluster.missed_by("n2", "n3", "n4"), cluster.unrecorded():
        for k in keys:  # A write that waits for a pending replica times out.
            error_of(cluster.write, "plum", "ONE", k=k)

    assert [cluster.read("QUORUM", k=k) for k in keys] == ["plum"] * len(keys)
    repaired = [sum(cluster.held_by(node, k=k) == "plum" for node in ("n2", "n3")) for k in keys]
    assert set(repaired) == {1, 2}


def test_read_repair_of_some_elements_leaves_the_others(launch):
    cluster = launch()
    cluster.cql("CREATE TABLE ks.u (k int PRIMARY KEY, s set<int>)")
    with cluster.missed_by("n3"):
        cluster.cql("UPDATE ks.u SET s = s + {1, 2, 3, 4, 5} WHERE k = 1", "QUORUM")

    cluster.cql("SELECT s[1], s[4..5] FROM ks.u WHERE k = 1", "ALL")
    assert cluster.cql("SELECT s FROM ks.u WHERE k = 1", via="n3") == [({1, 4, 5},)]
    cluster.cql("SELECT s[1], s FROM ks.u WHERE k = 1", "ALL")
    assert cluster.cql("SELECT s FROM ks.u WHERE k = 1", via="n3") == [({1, 2, 3, 4, 5},)]


def test_the_first_round_of_a_scan_is_as_wide_as_the_coordinators_sstables_suggest(launch):
    cluster = launch(replication=1)
    cluster.cql(f"UPDATE ks.t SET v = 'a' WHERE k IN {(*range(16),)} AND c = 1")
    cluster.flush("ks", node="n1")
    elsewhere = [k for k in range(16) if "n3" not in cluster.where("ks.t", k).replicas]
    cluster.cql(f"UPDATE ks.t SET v = 'a' WHERE k IN {(*elsewhere,)} AND c IN {(*range(40),)}")

    def is_refused(k, via):
        with cluster.unrecorded():
            scan = f"SELECT k FROM ks.t WHERE token(k) >= token({k}) LIMIT 40"
            return isinstance(error_of(cluster.cql, scan, via=via), Unavailable)

    with cluster.without("n3"):
        flushed, unflushed = ({k for k in elsewhere if is_refused(k, via)} for via in ("n1", "n2"))
    cluster.note("refused", (sorted(flushed), sorted(unflushed)))
    assert unflushed < flushed


def test_a_scan_repairs_no_partition_beyond_its_limit(launch):
    cluster = launch()
    keys = [5, 1, 8, 0]  # In the order of their tokens.
    for node, others, its_keys in ("n1", ("n2", "n3"), keys[::2]), ("n2", ("n1", "n3"), keys[1::2]):
        with cluster.missed_by(*others):
            cluster.cql(f"UPDATE ks.t SET v = 'a' WHERE k IN {(*its_keys,)} AND c = 1", via=node)

    assert cluster.cql("SELECT k, v FROM ks.t LIMIT 2", "ALL") == [(5, "a"), (1, "a")]
    assert cluster.cql("SELECT k, v FROM ks.t", via="n3") == [(5, "a"), (1, "a")]
