"""Each consistency level waits for the replicas that Cassandra's does, and says so when it cannot."""

import pytest

from ringlab.model.errors import InvalidRequest, ReadTimeout, Unavailable, WriteTimeout
from tests.support.simulated import held_by, launch, without

WRITE = "INSERT INTO t (k, c, v) VALUES (1, 1, 1)"
READS = ["SELECT * FROM t WHERE k = 1", "SELECT * FROM t", "SELECT count(*) FROM t"]
LOCAL, REMOTE = ["n1", "n2", "n3"], ["n4", "n5", "n6"]
TWO_DATACENTERS = {"dc1": {"rack1": 3}, "dc2": {"rack1": 3}}


def one_datacenter():
    return launch(5, nodes=5, num_tokens=1)


def two_datacenters():
    return launch({"dc1": 3, "dc2": 3}, datacenters=TWO_DATACENTERS, num_tokens=1)


# The level holds without the `spare` nodes, and fails without one more, the `last`. n1 coordinates.
THRESHOLDS = pytest.mark.parametrize(
    ("make", "level", "spare", "last", "block_for"),
    [
        (one_datacenter, "TWO", ["n3", "n4", "n5"], "n2", 2),
        (one_datacenter, "THREE", ["n4", "n5"], "n3", 3),
        (one_datacenter, "QUORUM", ["n4", "n5"], "n3", 3),
        (one_datacenter, "LOCAL_QUORUM", ["n4", "n5"], "n3", 3),
        (one_datacenter, "EACH_QUORUM", ["n4", "n5"], "n3", 3),
        (one_datacenter, "ALL", [], "n5", 5),
        (two_datacenters, "TWO", ["n2", "n3", "n4", "n5"], "n6", 2),
        (two_datacenters, "QUORUM", ["n2", "n3"], "n4", 4),
        (two_datacenters, "LOCAL_QUORUM", ["n3", *REMOTE], "n2", 2),
        (two_datacenters, "LOCAL_QUORUM", ["n3"], "n2", 2),
        (two_datacenters, "ALL", [], "n6", 6),
    ],
)


def refusal(kind, cluster, cql, level, node="n1"):
    with pytest.raises(kind) as caught:
        cluster.execute(cql, node=node, consistency=level)
    assert caught.value.consistency.name == level
    return caught.value


@THRESHOLDS
def test_too_few_live_replicas_are_refused_before_anything_is_sent(make, level, spare, last, block_for):
    cluster = make()
    with without(cluster, *spare):
        with without(cluster, last):
            for cql in WRITE, *READS:
                error = refusal(Unavailable, cluster, cql, level)
                assert (error.required, error.alive) == (block_for, block_for - 1)
                assert error.message == f"Cannot achieve consistency level {level}"
        assert cluster.execute(READS[0], consistency=level) == []
        cluster.execute(WRITE, consistency=level)
        assert [cluster.execute(cql, consistency=level)[0][0] for cql in READS] == [1, 1, 1]


@THRESHOLDS
@pytest.mark.parametrize("cql", [WRITE, *READS])
def test_too_few_answers_time_out(make, level, spare, last, block_for, cql):
    cluster = make()
    for node in spare:
        cluster.stop(node)
    if cql == WRITE:  # It must stay alive, as it may be the relay for its datacenter.
        cluster.link(last, "n1", kind="ack", loss=1)
    else:
        cluster.kill(last)
    error = refusal(WriteTimeout if cql == WRITE else ReadTimeout, cluster, cql, level)
    assert (error.received, error.block_for) == (block_for - 1, block_for)
    assert error.message == f"Operation timed out - received only {block_for - 1} responses."
    assert error.write_type == "SIMPLE" if cql == WRITE else error.data_present


def test_each_quorum_needs_a_majority_in_every_datacenter():
    cluster = two_datacenters()
    with without(cluster, "n3", "n6"):
        cluster.execute(WRITE, consistency="EACH_QUORUM")
        assert [cluster.execute(cql, consistency="EACH_QUORUM")[0][0] for cql in READS] == [1, 1, 1]
    with without(cluster, "n5", "n6"):
        for cql in WRITE, *READS:
            error = refusal(Unavailable, cluster, cql, "EACH_QUORUM")
            assert (error.required, error.alive) == (2, 1)
            assert error.message == "Cannot achieve consistency level EACH_QUORUM in DC dc2"
    cluster.kill(*REMOTE)
    error = refusal(WriteTimeout, cluster, WRITE, "EACH_QUORUM")
    assert (error.received, error.block_for) == (3, 4)


def test_one_may_leave_the_datacenter_and_local_one_may_not():
    cluster = launch({"dc2": 1}, datacenters=TWO_DATACENTERS)
    for cql in WRITE, *READS:
        cluster.execute(cql, consistency="ONE")
        cluster.execute(cql, consistency="LOCAL_ONE", node="n4")
        error = refusal(Unavailable, cluster, cql, "LOCAL_ONE")
        assert (error.required, error.alive) == (1, 0)


@pytest.mark.parametrize("how", ["stop", "kill"])
def test_any_is_met_by_a_hint(how):
    cluster = launch(1, settings={"hinted_handoff_enabled": True})
    with without(cluster, *cluster.where("ks.t", 1).replicas, how=how):
        cluster.execute(WRITE, consistency="ANY")
    cluster.sleep(30)
    assert cluster.execute(READS[0]) == [(1, 1, 1)]
    with pytest.raises(InvalidRequest, match="only supported for writes"):
        cluster.execute(READS[0], consistency="ANY")


def test_levels_count_from_the_factor_even_above_the_number_of_nodes():
    cluster = launch(5, nodes=3)
    for cql in WRITE, *READS:
        cluster.execute(cql, consistency="QUORUM")
        error = refusal(Unavailable, cluster, cql, "ALL")
        assert (error.required, error.alive) == (5, 3)


def test_a_write_that_timed_out_is_not_undone():
    cluster = launch()
    with without(cluster, "n2", "n3", how="kill"):
        refusal(WriteTimeout, cluster, WRITE, "QUORUM")
    assert cluster.execute(READS[0], node="n3", consistency="ALL") == [(1, 1, 1)]


def test_writes_reach_every_replica_and_no_other_node():
    cluster = launch({"dc1": 2, "dc2": 1}, datacenters=TWO_DATACENTERS)
    for k in range(30):
        cluster.execute(
            "INSERT INTO t (k, c) VALUES (?, 0)", [k], node=cluster.nodes[k % 6], consistency="ONE"
        )
    replicas = {k: cluster.where("ks.t", k).replicas for k in range(30)}
    # Once every node is a replica of everything, each shows all that it holds.
    cluster.execute(
        "ALTER KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 6}"
    )
    for node in cluster.nodes:
        held = sorted(row.k for row in held_by(cluster, node, "SELECT k FROM t"))
        assert held == [k for k in replicas if node in replicas[k]]
