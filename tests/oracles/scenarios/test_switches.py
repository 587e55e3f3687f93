"""Settings of one node, the services that are switched while it runs, and tables with unique ids."""

import pytest

from ringlab import ConnectionLost
from ringlab.model.errors import Unavailable
from tests.oracles.scenarios.worlds import assert_error, error_of


def test_a_node_without_gossip_is_down_to_its_peers_but_still_coordinates(launch):
    cluster = launch()
    cluster.disable("gossip", "n3")
    cluster.until(lambda: "n3" not in cluster.sees_up("n1"))

    assert_error(error_of(cluster.write, "plum", "ALL"), Unavailable, "ALL", required=3, alive=2)
    assert cluster.sees_up("n3") == ["n1", "n2", "n3"]
    cluster.write("pear", "ALL", via="n3")
    cluster.enable("gossip", "n3")
    cluster.until(lambda: "n3" in cluster.sees_up("n1"))
    assert cluster.read("ALL") == "pear"


def test_a_node_without_its_client_port_is_still_a_replica(launch):
    cluster = launch()
    cluster.disable("binary", "n3")

    with pytest.raises(ConnectionLost):
        cluster.held_by("n3")
    cluster.write("plum", "ALL")
    cluster.enable("binary", "n3")
    assert cluster.held_by("n3") == "plum"


def test_with_handoff_disabled_a_node_stores_no_hint_but_delivers_those_it_has(launch):
    cluster = launch(hinted_handoff_enabled=True)
    cluster.disable("gossip", "n3")
    cluster.until(lambda: "n3" not in cluster.sees_up("n1"))
    cluster.write("plum", "QUORUM", k=1)
    cluster.sleep(1)
    cluster.disable("handoff", "n1")
    cluster.write("pear", "QUORUM", k=2)
    cluster.enable("gossip", "n3")

    assert cluster.settle()
    assert [cluster.held_by("n3", k=k) for k in (1, 2)] == ["plum", None]


def test_each_coordinator_has_its_own_datacenters_without_hints(launch):
    cluster = launch(
        {"east": 2, "west": 1},
        datacenters={"east": {"rack1": 2}, "west": {"rack1": 1}},
        hinted_handoff_enabled=True,
        node_settings={"n1": {"hinted_handoff_disabled_datacenters": ["west"]}},
    )
    cluster.disable("gossip", "n3")
    cluster.until(lambda: "n3" not in cluster.sees_up("n1") + cluster.sees_up("n2"))
    for k in (1, 2):
        cluster.write("plum", "LOCAL_QUORUM", k=k, via=f"n{k}")
    cluster.sleep(1)
    cluster.enable("handoff", "n1", datacenter="west")
    cluster.disable("handoff", "n2", datacenter="west")
    for k in (3, 4):
        cluster.write("pear", "LOCAL_QUORUM", k=k, via=f"n{k - 2}")
    cluster.enable("gossip", "n3")

    assert cluster.settle()
    assert [cluster.held_by("n3", k=k) for k in (1, 2, 3, 4)] == [None, "plum", "pear", None]


def test_sstables_pile_up_until_autocompaction_is_enabled(launch):
    cluster = launch()
    cluster.disable("autocompaction", "n3", tables="ks.t")
    for k in range(4):
        cluster.write("plum", "ALL", k=k)
        cluster.flush("ks.t")

    cluster.until(lambda: cluster.sstable_count("n1") == 1)
    assert cluster.sstable_count("n3") == 4
    cluster.enable("autocompaction", "n3", tables="ks.t")
    cluster.flush("ks.t")
    cluster.until(lambda: cluster.sstable_count("n3") == 1)


def test_lowering_gc_grace_expires_the_hints_that_are_already_stored(launch):
    cluster = launch(hinted_handoff_enabled=True)
    cluster.disable("gossip", "n3")
    cluster.until(lambda: "n3" not in cluster.sees_up("n1"))
    cluster.write("plum", "QUORUM")
    cluster.cql("ALTER TABLE ks.t WITH gc_grace_seconds = 1", via="n3")
    cluster.sleep(3)
    cluster.enable("gossip", "n3")

    assert cluster.settle()
    assert cluster.held_by("n3") is None


def test_of_two_creates_with_unique_ids_the_later_wins_and_the_others_rows_are_lost(launch):
    cluster = launch(use_deterministic_table_id=False)
    unheard = cluster.link("all", "all", kind="schema", loss=1)
    for k, node in enumerate(("n1", "n3")):
        cluster.cql("CREATE TABLE ks.twice (k int PRIMARY KEY)", via=node)
        with cluster.missed_by(*(other for other in cluster.nodes if other != node)):
            cluster.cql(f"INSERT INTO ks.twice (k) VALUES ({k})", via=node)
    cluster.heal(unheard)

    version = "SELECT schema_version FROM system.local"
    cluster.until(lambda: len({cluster.cql(version, via=node)[0] for node in cluster.nodes}) == 1)
    assert [cluster.cql("SELECT k FROM ks.twice", via=node) for node in cluster.nodes] == [[], [], [(1,)]]
    cluster.cql("INSERT INTO ks.twice (k) VALUES (2)", "ALL")
    assert sorted(cluster.cql("SELECT k FROM ks.twice", "ALL")) == [(1,), (2,)]
