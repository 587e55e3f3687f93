"""The rows of system_views, of system_distributed and of the size estimates."""

import pytest

from ringlab import ClusterError
from ringlab.ring.ranges import TokenRange
from ringlab.ring.token import MIN_TOKEN
from tests.support.simulated import held_by, launch

HISTORY = "SELECT status, exception_message FROM system_distributed.repair_history"


def test_size_estimates_cover_the_ring_and_change_only_when_refreshed():
    cluster = launch(replication=2, num_tokens=4)
    rows = "".join(f"INSERT INTO t (k, c, v) VALUES ({{0}}{digit}, 0, 0); " for digit in range(10))
    for tens in range(1, 31):
        cluster.execute(f"BEGIN UNLOGGED BATCH {rows.format(tens)} APPLY BATCH", consistency="ALL")

    def estimates():
        query = "SELECT * FROM system.size_estimates WHERE keyspace_name = 'ks' AND table_name = 't'"
        return [row for node in cluster.nodes for row in cluster.execute(query, node=node)]

    assert estimates() == []
    cluster.sleep(30)
    cluster.flush()
    assert {row.partitions_count for row in estimates()} == {0}
    spans = [TokenRange(int(row.range_start), int(row.range_end)) for row in estimates()]
    assert sum(span.fraction for span in spans) == pytest.approx(1)
    assert min(span.right for span in spans) == MIN_TOKEN
    cluster.refresh_size_estimates()
    assert sum(row.partitions_count for row in estimates()) == pytest.approx(300, rel=0.1)
    assert all(10 < row.mean_partition_size < 100 for row in estimates())


def test_repairs_leave_their_history_and_a_new_node_is_given_it():
    cluster = launch(nodes=2, settings={"request_timeout": "1s"})
    cluster.repair(node="n1")
    cluster.link("n1", "n2", kind="repair", loss=1)
    with pytest.raises(ClusterError):
        cluster.repair(node="n1")
    cluster.heal()
    expected = [("SUCCESS", None), ("FAILED", "n1 gets no answer from n2")]
    assert cluster.execute(HISTORY, consistency="QUORUM") == expected
    parents = cluster.execute("SELECT * FROM system_distributed.parent_repair_history", consistency="QUORUM")
    assert sorted(row.successful_ranges == row.requested_ranges for row in parents) == [False, True]
    assert cluster.add().streamed.partitions == 0
    assert held_by(cluster, "n3", HISTORY) == expected


def test_system_views_show_hints_snapshots_gossip_and_requests():
    cluster = launch(settings={"hinted_handoff_enabled": True})
    cluster.stop("n3")
    cluster.execute("INSERT INTO t (k, c, v) VALUES (1, 1, 1)", node="n1")
    cluster.snapshot("monday")

    def view(columns, table):
        return sorted(cluster.execute(f"SELECT {columns} FROM system_views.{table}", node="n1"))

    assert view("address, status, files", "pending_hints") == [("127.0.0.3", "DOWN", 1)]
    assert view("name, table_name, true_size", "snapshots") == [("monday", "t", 0)]
    assert view("status_with_port", "gossip_info WHERE address = '127.0.0.3'") == [("shutdown,true",)]
    assert view("count", "coordinator_write_latency WHERE keyspace_name = 'ks'") == [(1,)]
    assert view("mebibytes", "max_partition_size WHERE keyspace_name = 'ks'") == [(1,)]
    assert view("completed_tasks", "thread_pools WHERE name = 'MemtableFlushWriter'") == [(1,)]
    cluster.disable("handoff", "n1")
    assert view("value", "settings WHERE name = 'hinted_handoff_enabled'") == [("false",)]
