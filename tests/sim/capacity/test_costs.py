"""Work takes time by what the node really did."""

import pytest

from ringlab import Cluster, ClusterError, Simulation
from tests.support.load import READ, WRITE, costing, offer, timed
from tests.support.simulated import launch

TWO_DATACENTERS = {"east": {"r1": 1, "r2": 1}, "west": {"r1": 1}}
BLOBS = "(k int PRIMARY KEY, v blob)"


def alone(capacity, **keys):
    return launch(1, nodes=1, latency=0, capacity=capacity, **keys)


def insert(cluster, rows):
    statements = (f"INSERT INTO t (k, c, v) VALUES (1, {c}, 0);" for c in rows)
    cluster.execute(f"BEGIN UNLOGGED BATCH {' '.join(statements)} APPLY BATCH")


def test_rows_and_tombstones():
    cluster = alone(costing(read_row="1ms", tombstone="10ms"))
    insert(cluster, range(30))
    assert timed(cluster, cluster.execute, "SELECT * FROM t WHERE k = 1") == pytest.approx(0.030)
    cluster.execute(f"DELETE FROM t WHERE k = 1 AND c IN {tuple(range(20))}")
    assert timed(cluster, cluster.execute, "SELECT * FROM t WHERE k = 1 LIMIT 1") == pytest.approx(0.201)
    assert cluster.usage()["n1"].work["tombstones"] == pytest.approx(0.2)


def test_a_read_that_fails_on_tombstones_has_paid_for_them():
    cluster = alone(costing(tombstone="10ms"), settings={"tombstone_failure_threshold": 10})
    cluster.execute(f"DELETE FROM t WHERE k = 1 AND c IN {tuple(range(20))}")
    assert timed(cluster, pytest.raises, Exception, cluster.execute, "SELECT * FROM t") == pytest.approx(0.1)


def test_counters_and_transactions():
    cluster = alone(costing(counter="7ms", paxos="1ms", hardware={"disk_latency": 0}))
    cluster.execute("CREATE TABLE hits (k int PRIMARY KEY, n counter)")
    assert timed(cluster, cluster.execute, "UPDATE hits SET n = n + 1 WHERE k = 1") == pytest.approx(
        0.007, abs=1e-5
    )
    claim = "INSERT INTO t (k, c, v) VALUES (1, 1, 1) IF NOT EXISTS"
    assert timed(cluster, cluster.execute, claim) == pytest.approx(0.003, abs=1e-5)


def test_written_rows_and_bytes():
    cluster = alone(costing(written_row="1ms"))
    assert timed(cluster, insert, cluster, range(30)) == pytest.approx(0.030)
    cluster = alone(costing(written_kib="1ms", sent_kib="2ms"), table=BLOBS)
    write = "INSERT INTO t (k, v) VALUES (1, ?)"
    assert timed(cluster, cluster.execute, write, [bytes(100 << 10)]) == pytest.approx(0.1, rel=0.01)
    assert timed(cluster, cluster.execute, "SELECT v FROM t WHERE k = 1") == pytest.approx(0.2, rel=0.01)


def test_sstables_the_cache_and_a_slow_disk():
    cluster = alone(costing({"cache_hits": 0, "disk_latency": "5ms"}, sstable="1ms"))
    assert timed(cluster, cluster.execute, WRITE) == pytest.approx(0.005)
    assert timed(cluster, cluster.execute, READ) == 0
    for _ in range(3):
        insert(cluster, [1])
        cluster.flush()
    whole = "SELECT * FROM t WHERE k = 1"
    assert timed(cluster, cluster.execute, whole) == pytest.approx(3 * 0.006, rel=0.01)
    cluster.disk("n1", slow="100ms")
    assert timed(cluster, cluster.execute, whole) == pytest.approx(3 * 0.106, rel=0.01)


def test_a_start_takes_time_and_begins_cold():
    cluster = alone(costing({"start_time": "40s", "warm_up": "60s"}, read="1ms"))
    assert cluster.time < 1
    cluster.kill("n1")
    assert timed(cluster, cluster.start, "n1") == pytest.approx(40, abs=0.1)
    latencies = []
    for _ in range(3):
        latencies.append(timed(cluster, cluster.execute, READ))
        cluster.sleep(30)
    assert latencies == pytest.approx([0.003, 0.002, 0.001], rel=0.01)


def test_starts_that_overlap_each_take_their_own_time():
    cluster, seen = Simulation(), []
    cluster.kill("n1", "n2")
    cluster.later(9, lambda: cluster.start("n2"))
    for moment in 9.9, 10.5, 18.9:
        cluster.later(moment, lambda: seen.append((cluster.is_running("n1"), cluster.is_running("n2"))))
    cluster.start("n1")
    assert seen == [(False, False), (True, False), (True, False)]


@pytest.mark.parametrize("how", ["kill", "stop"])
def test_a_node_that_is_starting_can_be_ended(how):
    cluster = Simulation()
    cluster.kill("n1")
    cluster.later(5, lambda: getattr(cluster, how)("n1"))
    cluster.start("n1")
    cluster.sleep(20)
    assert not cluster.is_running("n1")
    cluster.start("n1")
    assert all(each.up for each in cluster.status())


def test_latency_between_racks_and_datacenters():
    links = {"between_racks": {"latency": "1ms"}, "between_datacenters": {"latency": "30ms"}}
    cluster = launch(
        {"east": 2, "west": 1}, datacenters=TWO_DATACENTERS, latency=0, capacity=costing() | links
    )
    for level, expected in ("LOCAL_QUORUM", 0.002), ("ALL", 0.060):
        assert timed(cluster, cluster.execute, READ, node="n1", consistency=level) == pytest.approx(expected)


@pytest.mark.parametrize(
    "limit",
    [
        {"between_datacenters": {"bandwidth": "8Mbit/s"}},
        {"between_datacenters": [{"pair": ["west", "east"], "bandwidth": "1MB/s"}]},
        {"node_hardware": {"west": {"network_bandwidth": "1MB/s"}}},
    ],
)
def test_writes_share_the_narrowest_link(limit):
    cluster = launch({"east": 2, "west": 1}, BLOBS, datacenters=TWO_DATACENTERS, capacity=costing() | limit)
    write, began = "INSERT INTO t (k, v) VALUES (1, ?)", cluster.time
    sent = [
        cluster.submit(write, [bytes(100_000)], node=node, consistency="ALL") for node in ("n1", "n2") * 2
    ]
    for each in sent:
        each.result()
    assert cluster.time - began == pytest.approx(0.4, rel=0.02)


def test_processes_refuse_a_model_by_name():
    with pytest.raises(ValueError, match="capacity: this describes a simulation"):
        Cluster(capacity="small")


@pytest.mark.parametrize("command", ["remove", "replace"])
def test_a_node_that_is_starting_is_not_dead(command):
    cluster = Simulation(nodes=4)
    cluster.stop("n2")
    cluster.later(5, lambda: getattr(cluster, command)("n2"))
    with pytest.raises(ClusterError, match="n2 is running"):
        cluster.start("n2")


def test_the_hand_off_grows_with_the_load():
    cluster = alone(costing({"cores": 8}, scale=10, request="400us", hand_off="1ms", busy_hand_off="10ms"))
    answers = offer(cluster, READ, rate=600, seconds=1)
    cluster.sleep(2)
    assert answers.mean == pytest.approx(0.0004 + 0.001 + 0.3 * 0.010, rel=0.1)
