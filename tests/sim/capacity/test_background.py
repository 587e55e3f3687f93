"""Compaction, repair, streams and hints keep to their throttles, and take their share of the cores."""

import pytest

from tests.support.load import READ, costing, offer, timed
from tests.support.simulated import launch, without

BLOBS = "(k int, c int, v blob, PRIMARY KEY (k, c))"
MEGABYTE = 1 << 20


def fill(cluster, rows=64, size=MEGABYTE // 64, **options):
    for key in range(rows):
        cluster.execute("INSERT INTO t (k, c, v) VALUES (?, 0, ?)", [key + 10, bytes(size)], **options)


@pytest.mark.parametrize(("scale", "throughput"), [(1, "100KiB/s"), (100, "10000KiB/s")])
def test_compaction_keeps_to_its_throughput(scale, throughput):
    settings = {"compaction_throughput": throughput}
    cluster = launch(1, BLOBS, settings, nodes=1, capacity=costing(scale=scale))
    fill(cluster, rows=8)
    cluster.flush()
    cluster.compact()  # This uses up the second that a throttle saves.
    size = sum(each.bytes for each in cluster.sstables("ks.t"))
    assert timed(cluster, cluster.compact) == pytest.approx(size / (100 << 10), rel=0.05)


@pytest.mark.parametrize("capacity", ["unlimited", "medium"])
@pytest.mark.parametrize("setting", ["stream_throughput_outbound", "inter_dc_stream_throughput_outbound"])
def test_a_stream_keeps_to_its_throughput(setting, capacity):
    layout = {"east": {"r1": 1}, "west": {"r1": 1}}
    cluster = launch({"east": 1}, BLOBS, {setting: "10KiB/s"}, datacenters=layout, capacity=capacity)
    fill(cluster)
    cluster.execute(
        "ALTER KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', 'east': 1, 'west': 1}"
    )
    # The last chunk goes before it is paid for.
    assert 85 < timed(cluster, cluster.rebuild, "n2", source="east") < 103
    assert cluster.execute("SELECT count(*) FROM t", node="n2", consistency="LOCAL_ONE") == [(64,)]


def test_hints_keep_to_their_throttle_in_full_size_bytes():
    settings = {"hinted_handoff_enabled": True}
    cluster = launch(2, BLOBS, settings, nodes=2, capacity=costing(scale=1_000))
    with without(cluster, "n2"):
        fill(cluster, rows=100, size=1_024)
        assert cluster.usage()["n1"].hints == 100_000
    cluster.sleep(90)
    assert 0 < cluster.usage()["n1"].hints == cluster.metrics("n1")["n1"].hints_pending < 50_000
    cluster.sleep(35)
    assert not cluster.usage()["n1"].hints


@pytest.mark.parametrize(("command", "work"), [("repair", "repair"), ("compact", "compaction")])
def test_upkeep_takes_the_cores_from_requests(command, work):
    cluster = launch(table=BLOBS, capacity=costing(read="1ms", merged_row="10ms"))
    fill(cluster, size=1, consistency="ALL")
    cluster.flush()
    quiet = offer(cluster, READ, rate=300, seconds=0.5, node="n1")
    cluster.sleep(1)
    before = cluster.usage()["n1"].work[work]
    busy = offer(cluster, READ, rate=300, seconds=0.5, node="n1")
    assert timed(cluster, getattr(cluster, command)) > 0.64
    assert cluster.usage()["n1"].work[work] - before > 0.6
    assert 1.05 * quiet.mean < busy.mean < 3 * quiet.mean
