"""`calm`, which heals and waits for everything that a fault left behind."""

from ringlab import Simulation


def test_it_waits_for_the_batch_of_a_coordinator_that_died():
    with Simulation(nodes=3) as cluster:
        cluster.execute(
            "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}"
        )
        cluster.execute("CREATE TABLE k.t (k int PRIMARY KEY)")
        cluster.link("n1", "n2,n3", kind="mutation", loss=1)
        batch = "BEGIN BATCH INSERT INTO k.t (k) VALUES (1); INSERT INTO k.t (k) VALUES (2); APPLY BATCH"
        cluster.submit(batch, node="n1", consistency="ALL")
        cluster.sleep("100ms")
        cluster.kill("n1")
        assert not cluster.replicas("k.t", 1).items
        with cluster.calm():
            assert cluster.faults() == []
            assert [
                (each.agree, bool(each.items)) for each in (cluster.replicas("k.t", k) for k in (1, 2))
            ] == [(True, True)] * 2


def test_it_takes_no_time_when_nothing_happened():
    with Simulation(nodes=3) as cluster:
        before = cluster.time
        with cluster.calm():
            assert cluster.time - before < 0.1
