"""A read's tombstones are counted as a whole, however many answers its replicas give."""

import pytest

from ringlab.model.errors import ReadFailure
from ringlab.storage.gathering import row_by_row
from tests.support.simulated import launch, without

LIMITS = {"tombstone_warn_threshold": 50, "tombstone_failure_threshold": 100}
TABLE = "(k int, c int, s set<int> static, v int, w int, PRIMARY KEY (k, c)) WITH read_repair = 'NONE'"
BY_KEY = [
    "SELECT * FROM t WHERE k = 0 LIMIT 1",
    "SELECT * FROM t WHERE k = 0 ORDER BY c DESC",
    "SELECT count(*) FROM t WHERE k = 0",
    "SELECT c FROM t WHERE k = 0 GROUP BY c",
]
SCANS = ["SELECT * FROM t", "SELECT count(*) FROM t", "SELECT k, count(*) FROM t GROUP BY k"]


@pytest.fixture
def cluster(monkeypatch):
    """Each answer of a replica holds only a few rows."""
    monkeypatch.setattr(row_by_row, "MAX_RESULT_BYTES", 400)
    monkeypatch.setattr(row_by_row, "MAX_EXAMINED_ROWS", 10)
    with launch(table=TABLE, settings=LIMITS, num_tokens=4) as cluster:
        yield cluster


def write(cluster, cql, numbers, consistency="ALL"):
    cluster.execute(cql, [list(numbers)], consistency=consistency)


def tombstone_warnings(rows):
    return [warning.split(" for query")[0] for warning in rows.warnings if "tombstone" in warning]


@pytest.mark.parametrize(
    ("delete", "queries"),
    [
        ("DELETE FROM t WHERE k = 0 AND c IN ?", BY_KEY + SCANS),
        ("DELETE FROM t WHERE k IN ? AND c = 0", SCANS),
    ],
)
@pytest.mark.parametrize("level", ["ONE", "ALL"])
def test_a_read_warns_once_up_to_the_limit_and_fails_past_it(cluster, delete, queries, level):
    write(cluster, delete, range(100))
    for query in queries:
        rows = cluster.execute(query, consistency=level)
        assert tombstone_warnings(rows) == ["Read 0 live rows and 100 tombstone cells"], query
    write(cluster, delete, [100])
    for query in queries:
        with pytest.raises(ReadFailure, match="READ_TOO_MANY_TOMBSTONES"):
            cluster.execute(query, consistency=level)


@pytest.mark.parametrize("indexed", [False, True])
def test_filters_and_indexes_count_the_dead_cells_of_live_rows(cluster, indexed):
    if indexed:
        cluster.execute("CREATE INDEX ON t (v)")
    write(cluster, "UPDATE t SET v = 1, w = null WHERE k IN ? AND c = 0", range(101))
    query = "SELECT * FROM t WHERE v = 1 ALLOW FILTERING"
    with pytest.raises(ReadFailure):
        cluster.execute(query)
    assert len(cluster.execute(query, page_size=90)) == 101


def test_the_read_of_a_transaction_has_the_limit_too(cluster):
    write(cluster, "DELETE FROM t WHERE k = 0 AND c IN ?", range(101))
    with pytest.raises(ReadFailure):
        cluster.execute("UPDATE t SET s = {1} WHERE k = 0 IF s = null")


def test_each_partition_of_an_in_has_its_own_count(cluster):
    write(cluster, "DELETE FROM t WHERE k IN (0, 1) AND c IN ?", range(80))
    assert cluster.execute("SELECT * FROM t WHERE k IN (0, 1)") == []
    assert cluster.execute("SELECT count(*) FROM t WHERE k IN (0, 1)") == [(0,)]


@pytest.mark.parametrize("where", ["k = 0 AND c IN ?", "k IN ? AND c = 0"])
def test_an_aggregate_counts_anew_for_each_page_of_its_rows(cluster, where):
    write(cluster, f"UPDATE t SET v = 1, w = null WHERE {where}", range(300))
    assert cluster.execute("SELECT count(*) FROM t", page_size=100) == [(300,)]
    for page_size in 200, 0:
        with pytest.raises(ReadFailure):
            cluster.execute("SELECT count(*) FROM t", page_size=page_size)


def test_a_static_row_counts_once_though_every_answer_holds_it(cluster):
    write(cluster, "UPDATE t SET v = 1 WHERE k = 0 AND c IN ?", range(40))
    write(cluster, "UPDATE t SET s = s - ? WHERE k = 0", range(60))
    assert len(cluster.execute("SELECT * FROM t WHERE k = 0")) == 40
    assert cluster.execute("SELECT count(*) FROM t WHERE k = 0") == [(40,)]


@pytest.mark.parametrize("query", BY_KEY + SCANS)
def test_what_a_replica_reads_again_after_a_mismatch_counts_once(cluster, query):
    """n3 keeps rows that the others have deleted, so its answers end sooner than theirs."""
    write(cluster, "UPDATE t SET v = 1, w = 1 WHERE k = 0 AND c IN ?", range(101))
    with without(cluster, "n3"):
        write(cluster, "DELETE FROM t WHERE k = 0 AND c IN ?", range(100), "QUORUM")
    assert len(cluster.execute(query, consistency="ALL")) == 1
    with without(cluster, "n3"):
        write(cluster, "DELETE FROM t WHERE k = 0 AND c IN ?", [100], "QUORUM")
    with pytest.raises(ReadFailure):
        cluster.execute(query, consistency="ALL")
