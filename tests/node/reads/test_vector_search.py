"""ORDER BY ... ANN OF on several nodes, against a search that sorts a plain scan."""

import subprocess
import sys
from random import Random

import pytest

from ringlab import errors
from ringlab.storage.vectors import search
from tests.support.simulated import launch, without

TABLE = "(k int, c int, tag int, v vector<float, 3>, PRIMARY KEY (k, c))"
NEAREST = "SELECT k FROM t ORDER BY v ANN OF [1, 0, 0] LIMIT 9"


def indexed(similarity="cosine", **keys):
    cluster = launch(table=TABLE, **keys)
    cluster.execute(
        f"CREATE INDEX ON t (v) USING 'sai' WITH OPTIONS = {{'similarity_function': '{similarity}'}}"
    )
    cluster.execute("CREATE INDEX ON t (tag) USING 'sai'")
    return cluster


def put(cluster, k, vector, **options):
    cluster.execute("INSERT INTO t (k, c, v) VALUES (?, 0, ?)", [k, vector], **options)


def keys(rows):
    return [row.k for row in rows]


@pytest.mark.parametrize("similarity", ["cosine", "euclidean", "dot_product"])
def test_a_search_agrees_with_a_sorted_scan_whatever_happens_to_the_rows(similarity, monkeypatch):
    monkeypatch.setattr(search, "FEW_ROWS", 6)
    monkeypatch.setattr(search, "MAX_RESULT_BYTES", 500)
    cluster, random = indexed(similarity, replication=2, nodes=3, num_tokens=4), Random(similarity)

    def vector():  # There are so few that many rows tie.
        return [random.choice((1, 0.1, -2)), random.choice((0, 0.3)), random.choice((0, 7))]

    def change():
        k, c, ttl = random.randrange(6), random.randrange(14), random.choice((0, 0, 0, 100))
        row = f"WHERE k = {k} AND c = {c}"
        update = f"UPDATE t USING TTL {ttl} SET v = {vector()}, tag = {random.randrange(4)} {row}"
        deletions = [
            f"DELETE v FROM t {row}",
            f"DELETE FROM t {row}",
            f"DELETE FROM t WHERE k = {k} AND c > {c}",
        ]
        cluster.execute(random.choice([update] * 12 + deletions), consistency="ALL")

    def nothing():
        pass

    events = [
        cluster.flush,
        nothing,
        lambda: cluster.advance(101),
        cluster.flush,
        cluster.compact,
        cluster.add,
    ]
    for event in [nothing, *events, nothing, lambda: cluster.decommission("n1")]:
        for _ in range(25):
            change()
        event()
        for where in "", "WHERE tag = 1", "WHERE k = 2", "WHERE k = 3 AND c > 4", "WHERE token(k) < 0":
            sought, limit = vector(), random.choice((1, 5, 90))
            select = f"SELECT k, c, similarity_{similarity}(v, {sought}) AS score FROM t {where}"
            scanned = [row for row in cluster.execute(select, consistency="ALL") if row.score is not None]
            found = cluster.execute(f"{select} ORDER BY v ANN OF {sought} LIMIT {limit}", consistency="ONE")
            assert list(found) == sorted(scanned, key=lambda row: -row.score)[:limit]


def test_a_node_does_not_search_the_ranges_that_it_has_lost():
    cluster = indexed(replication=1, nodes=2)
    for k in range(20):
        put(cluster, k, [1, k, 0], consistency="ONE")
    cluster.add()
    cluster.execute(f"DELETE FROM t WHERE k IN {tuple(range(18))}", consistency="ONE")
    for node in cluster.nodes:
        assert keys(cluster.execute(NEAREST, node=node, consistency="ONE")) == [18, 19]


def test_a_search_at_all_reads_one_replica_and_repairs_nothing():
    cluster = indexed()
    put(cluster, 1, [1, 0, 0], consistency="ALL")
    with without(cluster, "n3"):
        put(cluster, 2, [1, 1, 0])
    assert keys(cluster.execute(NEAREST, node="n3", consistency="ALL")) == [1]
    assert keys(cluster.execute(NEAREST, node="n1", consistency="ALL")) == [1, 2]
    assert keys(cluster.execute(NEAREST, node="n3", consistency="ALL")) == [1]


def test_a_search_needs_a_replica_of_every_range():
    cluster = indexed(replication=1)
    cluster.pause("n3")
    with pytest.raises(errors.ReadTimeout):
        cluster.execute(NEAREST, node="n1", consistency="ONE")
    cluster.resume("n3")
    with without(cluster, "n3"), pytest.raises(errors.Unavailable):
        cluster.execute(NEAREST, node="n1", consistency="ONE")


def test_vectors_that_the_index_cannot_hold_are_left_out():
    cluster = launch(table=TABLE)
    for k, vector in enumerate([[0, 0, 0], [float("nan"), 0, 0], [2e17, 0, 0], [-1, 0, 0]]):
        put(cluster, k, vector, consistency="ALL")
    cluster.execute("CREATE INDEX ON t (v) USING 'sai'")
    assert keys(cluster.execute(NEAREST, consistency="ONE")) == [3]
    with pytest.raises(errors.InvalidRequest, match="null value for column v"):
        cluster.execute("SELECT k FROM t ORDER BY v ANN OF null LIMIT 1")


def test_a_node_starts_without_numpy():
    code = "import sys, ringlab.cluster.processes.node_main; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
