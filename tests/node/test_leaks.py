"""What a node keeps for later goes once it can be of no more use."""

import pytest

from tests.support.simulated import launch

TABLE = "(k int PRIMARY KEY, v blob)"


def hinted():
    """n1 holds hints for n3, which stays down: ten for t, and ten for a table that lasts."""
    cluster = launch(3, f"{TABLE} WITH gc_grace_seconds = 3600", {"hinted_handoff_enabled": True})
    cluster.execute(f"CREATE TABLE lasting {TABLE}")
    cluster.stop("n3")
    for key in range(10):
        for table in "t", "lasting":
            cluster.execute(f"INSERT INTO {table} (k, v) VALUES (?, ?)", [key, bytes(1000)])
    return cluster


def hint_bytes(cluster):
    disk = cluster.backend.machines["n1"].disk
    return sum(disk.size(name) for name in disk.names() if name.startswith("hints-"))


@pytest.mark.parametrize("end", [lambda c: c.execute("DROP TABLE t"), lambda c: c.advance("2h")])
def test_hints_for_a_down_node_end_with_their_table_or_their_time(end):
    cluster = hinted()
    before = hint_bytes(cluster)
    end(cluster)
    cluster.sleep(11)
    assert cluster.status()[0].hints == 10
    assert hint_bytes(cluster) == pytest.approx(before / 2, rel=0.05)
    cluster.start("n3")
    cluster.settle()
    cluster.stop("n1", "n2")
    assert cluster.execute("SELECT count(*) FROM lasting") == [(10,)]


def test_no_hint_file_outlives_its_last_hint():
    cluster = hinted()
    cluster.advance("11d")
    cluster.sleep(11)
    assert (cluster.status()[0].hints, hint_bytes(cluster)) == (0, 0)


def test_compaction_frees_expired_paxos_state():
    cluster = launch(3, TABLE)
    for key in range(5):
        cluster.execute("INSERT INTO t (k, v) VALUES (?, ?) IF NOT EXISTS USING TTL 1", [key, bytes(1000)])
    cluster.advance("11d")
    cluster.compact()
    assert [node.load for node in cluster.status()] == [0, 0, 0]
