"""The nodes that `explain` counts, against the messages of a simulation."""

import pytest

from ringlab import Simulation
from ringlab.host.events import MessageSent
from ringlab.model.consistency import Consistency
from ringlab.model.errors import RequestError
from ringlab.modelling import explain

SCHEMA = """
CREATE KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', 'a': 3, 'b': 2};
CREATE TABLE ks.t (k int, c int, v int, l list<int>, PRIMARY KEY (k, c)) WITH speculative_retry = 'NEVER';
CREATE TABLE ks.eager (k int PRIMARY KEY) WITH speculative_retry = 'ALWAYS';
CREATE TABLE ks.hits (k int PRIMARY KEY, n counter);
CREATE TABLE ks.users (k int PRIMARY KEY, v int);
CREATE MATERIALIZED VIEW ks.by_v AS SELECT * FROM ks.users WHERE v IS NOT NULL AND k IS NOT NULL
    PRIMARY KEY (v, k);
"""
CLUSTER = "datacenters: {a: {r: 6}, b: {r: 3}}\nnum_tokens: 4\nsettings: {materialized_views_enabled: true}"
ONE_PARTITION = [
    "SELECT * FROM ks.t WHERE k = 1",
    "SELECT * FROM ks.eager WHERE k = 1",
    "INSERT INTO ks.t (k, c) VALUES (1, 1)",
    "UPDATE ks.t SET l[0] = 1 WHERE k = 1 AND c = 1",
    "UPDATE ks.t SET v = 1 WHERE k = 1 AND c = 1 IF v != 2",
    "UPDATE ks.hits SET n = n + 1 WHERE k = 1",
]
SEVERAL = [
    "SELECT * FROM ks.t WHERE k IN (1, 2)",
    "SELECT * FROM ks.t",
    "UPDATE ks.t SET v = 1 WHERE k IN (1, 2) AND c = 1",
    "BEGIN BATCH DELETE FROM ks.t WHERE k = 2; DELETE FROM ks.t WHERE k = 3; APPLY BATCH",
    "UPDATE ks.users SET v = 7 WHERE k = 1",
]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    (folder / "schema.cql").write_text(SCHEMA)
    (folder / "cluster.yaml").write_text(CLUSTER)
    return {"schema": folder / "schema.cql", "file": folder / "cluster.yaml"}


@pytest.fixture(scope="module")
def sim(model):
    with Simulation(model["file"]) as sim:
        for statement in SCHEMA.split(";")[:-1]:
            sim.execute(statement)
        sim.execute("INSERT INTO ks.t (k, c, l) VALUES (1, 1, [0])", consistency="ALL")
        sim.sleep(5)
        yield sim


def outsider(sim):
    """A coordinator in `a` that is no replica, so that all its work shows as messages."""
    return next(name for name in sim.nodes if name not in sim.where("ks.t", 1).replicas)


def contacted(sim, query, level, coordinator):
    with sim.events(gossip=False) as events:
        sim.execute(query, consistency=level, node=coordinator)
        sim.sleep(0.1)
    return {each.to for each in events if isinstance(each, MessageSent)} - {coordinator}


def test_the_nodes_contacted_are_those_that_get_messages(model, sim):
    coordinator = outsider(sim)
    for level in Consistency.__members__:
        for verdict in explain(*ONE_PARTITION, *SEVERAL, consistency=level, **model).queries:
            case = level, verdict.query
            try:
                nodes = len(contacted(sim, verdict.query, level, coordinator))
            except RequestError as error:
                # A driver reads in pages, and only a serial read of several partitions at once is refused.
                assert verdict.reads == "refused" or "one partition at a time" in str(error), case
                continue
            assert verdict.nodes, case
            assert verdict.nodes.exact == (verdict.query in ONE_PARTITION), case
            most = verdict.nodes.contacted
            assert nodes == most if verdict.nodes.exact else nodes <= most, (nodes, most, case)


@pytest.mark.parametrize("level", ["ONE", "LOCAL_QUORUM", "QUORUM", "EACH_QUORUM", "ALL"])
def test_the_nodes_waited_for_are_the_fewest_whose_answers_are_enough(model, sim, level):
    coordinator, replicas = outsider(sim), sorted(sim.where("ks.t", 1).replicas)
    write = ONE_PARTITION[2]
    [verdict] = explain(write, consistency=level, **model).queries
    order = (0, 1, 3, 4, 2) if level == "EACH_QUORUM" else range(5)  # The last two replicas are in `b`.
    by_need = [replicas[index] for index in order]
    for name in by_need[verdict.nodes.waited_for :]:
        sim.pause(name)
    sim.execute(write, consistency=level, node=coordinator)
    sim.pause(by_need[verdict.nodes.waited_for - 1])
    with pytest.raises(RequestError, match="timed out"):
        sim.execute(write, consistency=level, node=coordinator)
    sim.heal()
    sim.sleep(3)


def test_bounds_follow_the_ring_the_level_and_the_datacenter(model):
    def nodes(query, **options):
        [verdict] = explain(query, **model, **options).queries
        return str(verdict.nodes or verdict.why[0])

    scan, two = "SELECT * FROM ks.t", "SELECT * FROM ks.t WHERE k IN (?, ?)"
    assert nodes(scan, consistency="LOCAL_ONE") == "up to 6 contacted, up to 6 waited for"
    assert nodes(scan, consistency="LOCAL_ONE", datacenter="b") == "up to 3 contacted, up to 3 waited for"
    assert nodes(two, consistency="LOCAL_QUORUM") == "up to 4 contacted, up to 4 waited for"
    assert nodes(ONE_PARTITION[4], serial_consistency="LOCAL_SERIAL") == "5 contacted, 2 waited for"
    assert nodes(two, consistency="THREE", replication=1).startswith(
        "THREE needs 3 replicas, and a partition has 2"
    )
