"""What a counter adds up to when things go wrong."""

import pytest

from ringlab import Simulation
from ringlab.model.errors import Unavailable, WriteTimeout
from tests.oracles.scenarios.worlds import HINT_ROUNDS, assert_error, error_of, replicated

TABLE = "CREATE TABLE ks.hits (k int, c int, n counter, total counter STATIC, PRIMARY KEY (k, c))"
ADD_ONE = "UPDATE ks.hits SET n = n + 1 WHERE k = 1 AND c = 1"


def counting(cluster):
    cluster.cql(TABLE + " WITH speculative_retry = 'NONE'")
    return cluster


def count(cluster, level, via="n1"):
    rows = cluster.cql("SELECT n FROM ks.hits WHERE k = 1 AND c = 1", level, via=via)
    return rows[0].n if rows else None


def leaders(events):
    return [event.node for event in events if event.kind == "counter_led"]


def test_concurrent_increments_all_count_and_every_replica_leads_some(simulate):
    cluster = counting(simulate())
    both = "UPDATE ks.hits SET n = n + 1, total = total - 2 WHERE k = 1 AND c = 1"
    with cluster.events() as events:
        for pending in [cluster.submit(both, node="n1", consistency="QUORUM") for _ in range(60)]:
            pending.result()

    assert cluster.cql("SELECT n, total FROM ks.hits", "QUORUM") == [(60, -120)]
    assert set(leaders(events)) == {"n1", "n2", "n3"}


def test_a_client_that_retries_a_timeout_counts_twice(launch):
    cluster = counting(launch())
    cluster.link("all", "all", kind="ack", loss=1)
    cluster.link("n2,n3", "n1", kind="counter", loss=1)
    with cluster.unrecorded():  # The error's counts depend on which replica leads.
        error = error_of(cluster.cql, ADD_ONE, "QUORUM")
    assert cluster.note("error", (type(error).__name__, error.write_type)) == ("WriteTimeout", "COUNTER")

    cluster.heal()
    cluster.cql(ADD_ONE, "QUORUM")
    assert count(cluster, "ALL") == 2


def test_hints_and_duplicated_messages_count_nothing_twice(simulate):
    cluster = counting(simulate(hinted_handoff_enabled=True))
    cluster.link("all", "all", kind="ack", loss=1)  # Every replica has each shard, and is hinted it too.
    cluster.link("all", "all", duplicate=1)
    with cluster.events() as events:
        for _ in range(6):
            cluster.cql(ADD_ONE, "ONE")
        cluster.sleep(HINT_ROUNDS)

    assert sum(event.details["count"] for event in events if event.kind == "hints_delivered") == 12
    assert [count(cluster, "ONE", via=node) for node in cluster.nodes] == [6, 6, 6]


def test_both_sides_of_a_partition_count_and_their_shards_merge(launch):
    cluster = counting(launch(phi_convict_threshold=5))
    cluster.partition("n1")
    cluster.until(lambda: [len(cluster.sees_up(node)) for node in cluster.nodes] == [1, 2, 2])
    for via in ("n1", "n1", "n2", "n3", "n3"):
        cluster.cql(ADD_ONE, "ONE", via=via)
    assert_error(error_of(cluster.cql, ADD_ONE, "QUORUM"), Unavailable, "QUORUM", required=2, alive=1)
    assert (count(cluster, "ONE"), count(cluster, "QUORUM", via="n2")) == (2, 3)

    cluster.heal()
    cluster.until(lambda: len(cluster.sees_up("n1")) == 3)
    assert count(cluster, "ALL") == 5


@pytest.mark.parametrize("wiped", [False, True])
def test_a_restarted_leader_overwrites_none_of_its_old_counts(simulate, wiped):
    cluster = counting(simulate())
    for _ in range(20):
        cluster.cql(ADD_ONE, "ALL")
    cluster.kill("n3", power_loss=True)
    if wiped:
        cluster.disk("n3", wipe=True)
    cluster.start("n3")
    with cluster.events() as events:
        for _ in range(20):
            cluster.cql(ADD_ONE, "ALL")

    assert "n3" in leaders(events)
    assert count(cluster, "ALL") == 40


def test_a_leader_that_cannot_store_its_shard_replicates_nothing(simulate):
    cluster = counting(simulate(commit_failure_policy="ignore"))
    cluster.disk("n3", full=True)
    errors = [error for _ in range(20) if (error := error_of(cluster.cql, ADD_ONE, "QUORUM"))]

    assert_error(errors[0], WriteTimeout, "ONE", write_type="COUNTER")
    cluster.heal()
    assert count(cluster, "ALL") == 20 - len(errors)


def test_the_leader_is_in_the_coordinators_datacenter():
    with Simulation(datacenters={"east": {"rack1": 2}, "west": {"rack1": 2}}, seed=1) as cluster:
        cluster.execute(f"CREATE KEYSPACE ks WITH {replicated(4)}")
        cluster.execute(TABLE)
        with cluster.events() as events:
            for _ in range(20):
                cluster.execute(ADD_ONE, node="n3", consistency="ALL")
    assert set(leaders(events)) == {"n3", "n4"}


def test_a_leader_that_is_not_the_coordinator_reports_success_when_too_few_acknowledge(launch):
    cluster = counting(launch(replication=2))
    leaders = cluster.where("ks.hits", 1).replicas
    [outsider] = set(cluster.nodes) - set(leaders)
    cluster.link("all", "all", kind="mutation", loss=1)

    cluster.cql(ADD_ONE, "ALL", via=outsider)
    with cluster.unrecorded():  # Either replica may have led.
        counts = [count(cluster, "ONE", via=node) for node in leaders]
    assert cluster.note("counts", sorted(each or 0 for each in counts)) == [0, 1]


def test_the_counter_cache_brings_back_the_count_of_a_deleted_row(launch):
    cluster = counting(launch(replication=1))
    cluster.cql(ADD_ONE)
    cluster.cql("DELETE FROM ks.hits WHERE k = 1 AND c = 1")
    assert count(cluster, "ONE") is None
    cluster.cql(ADD_ONE)
    assert count(cluster, "ONE") == 2
    cluster.cql("TRUNCATE ks.hits")
    cluster.cql(ADD_ONE)
    assert count(cluster, "ONE") == 1
