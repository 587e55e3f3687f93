"""Views through builds, restarts, changes of topology and schema changes that meet."""

import pytest

from ringlab import errors
from ringlab.cql.permissions import Resource
from ringlab.cql.planner import plan
from ringlab.node.views import builder
from ringlab.node.views.replication import paired_replica
from ringlab.storage.files.names import BATCHLOG_FILE
from ringlab.storage.files.record_log import discard
from ringlab.util.user_errors import UsageError
from tests.support.simulated import held_by, launch, of_kind, without

BY_V = (
    "CREATE MATERIALIZED VIEW ks.by_v AS SELECT * FROM ks.t "
    "WHERE v IS NOT NULL AND k IS NOT NULL AND c IS NOT NULL PRIMARY KEY (v, k, c)"
)


def enabled(replication=3, settings=None, **keys):
    return launch(replication, settings={"materialized_views_enabled": True, **(settings or {})}, **keys)


def with_view(*arguments, **keys):
    cluster = enabled(*arguments, **keys)
    cluster.execute(BY_V)
    cluster.sleep(1)
    return cluster


def fill(cluster, keys, level="ALL", **options):
    for k in keys:
        cluster.execute(
            "INSERT INTO t (k, c, v) VALUES (?, 0, ?)", [k, k + 100], consistency=level, **options
        )


def assert_in_step(cluster, rows):
    drift = cluster.view_drift("ks.by_v")
    assert (drift.compared, drift.rows) == (rows, [])


def test_views_are_off_by_default():
    with launch() as cluster, pytest.raises(errors.InvalidRequest, match="Materialized views are disabled"):
        cluster.execute(BY_V)


def test_replicas_that_hold_both_keys_pair_with_themselves_and_the_rest_in_ring_order():
    base, view = ("a", "b", "c"), ("d", "a", "e")
    assert [paired_replica(name, base, view) for name in "abcdf"] == ["a", "d", "e", "d", None]


def test_each_view_replica_gets_one_update_from_its_own_datacenter():
    layout = {"dc1": {"r1": 4}, "dc2": {"r1": 4}}
    with with_view({"dc1": 2, "dc2": 2}, datacenters=layout) as cluster:
        datacenter = {name: each.member.datacenter for name, each in cluster.endpoints.items()}
        crossings = 0
        for k in range(6):
            base, view = cluster.where("ks.t", k).replicas, cluster.where("ks.by_v", k + 100).replicas
            with cluster.events() as events:
                fill(cluster, [k])
                cluster.sleep("100ms")
            updates = [
                each for each in of_kind(events, "coordinated") if each.trace == 0 and each.node in base
            ]
            pairs = [
                (each.node, *each.details["replicas"])
                for each in updates
                if each.details["key"] == f"{k + 100:08x}"
            ]
            assert sorted(to for _, to in pairs) == sorted(set(view) - set(base))
            assert all(datacenter[one] == datacenter[other] for one, other in pairs)
            crossings += len(pairs)
        assert crossings
        assert_in_step(cluster, 6)


def test_a_hint_and_a_read_repair_update_the_view():
    with with_view(settings={"hinted_handoff_enabled": True}) as cluster:
        with without(cluster, "n3"):
            fill(cluster, [1], "QUORUM")
        assert cluster.settle()
        cluster.disable("handoff", "all")
        with without(cluster, "n3"):
            fill(cluster, [2], "QUORUM")
        cluster.execute("SELECT * FROM t WHERE k = 2", consistency="ALL")
        assert cluster.replicas("ks.by_v", 101).agree and cluster.replicas("ks.by_v", 102).agree


def test_the_replay_of_the_commit_log_makes_the_updates_again():
    with with_view(1) as cluster:
        cluster.link("all", "all", kind="mutation", table="ks.by_v", loss=1)
        fill(cluster, range(8))
        assert len(cluster.execute("SELECT * FROM by_v")) < 8
        cluster.kill("all")
        for machine in cluster.backend.machines.values():
            discard(machine.disk, BATCHLOG_FILE)
        cluster.heal()
        assert cluster.settle()
        assert_in_step(cluster, 8)


def test_a_build_resumes_after_a_restart(monkeypatch):
    monkeypatch.setattr(builder, "_KEYS_BETWEEN_CHECKPOINTS", 5)
    with enabled(1, nodes=1) as cluster:
        fill(cluster, range(40))
        cluster.execute(BY_V)
        while not cluster.execute("SELECT * FROM system.view_builds_in_progress"):
            cluster.sleep("100us")
        cluster.kill("n1", power_loss=True)
        cluster.start("n1")
        cluster.sleep(1)
        assert [row.view_name for row in cluster.execute("SELECT * FROM system.built_views")] == ["by_v"]
        assert_in_step(cluster, 40)

        cluster.execute("DROP MATERIALIZED VIEW by_v")
        cluster.sleep(1)
        assert cluster.execute("SELECT * FROM system_distributed.view_build_status") == []


def test_writes_reach_the_view_while_nodes_join_and_leave():
    with with_view(2) as cluster:
        fill(cluster, range(10))
        cluster.add(write_survey=True)
        fill(cluster, range(10, 20))
        cluster.join("n4")
        cluster.decommission("n1")
        assert cluster.settle()
        assert all(cluster.replicas("ks.by_v", k + 100).agree for k in range(20))
        assert_in_step(cluster, 20)


@pytest.mark.parametrize("deterministic", [True, False])
def test_a_view_follows_what_the_other_side_of_a_partition_did_to_its_base(deterministic):
    with enabled(settings={"use_deterministic_table_id": deterministic}) as cluster:
        cluster.partition("n1", "n2,n3")
        cluster.execute(BY_V, node="n1")
        cluster.execute("ALTER TABLE t ADD w int", node="n2")
        cluster.execute("ALTER TABLE t RENAME c TO d", node="n2")
        cluster.heal()
        cluster.sleep(5)
        assert [list(cluster.schema().table("ks", "by_v").columns)] == [["v", "k", "d", "w"]]

        cluster.execute("DROP MATERIALIZED VIEW by_v")
        cluster.partition("n1", "n2,n3")
        cluster.execute(BY_V.replace("c IS", "d IS").replace("k, c", "k, d"), node="n1")
        cluster.execute("DROP TABLE t", node="n2")
        cluster.heal()
        cluster.sleep(5)
        assert not cluster.schema().views

        cluster.execute("CREATE TABLE by_v (k int PRIMARY KEY)")
        assert list(cluster.schema().keyspaces["ks"].tables) == ["by_v"]


def test_the_comparison_names_each_kind_of_drift():
    with with_view(1, nodes=1) as cluster:
        cluster.execute("ALTER TABLE t ADD w int")
        cluster.execute("INSERT INTO t (k, c, v, w) VALUES (1, 0, 1, 1) USING TIMESTAMP 9")
        cluster.execute("INSERT INTO t (k, c, v, w) VALUES (2, 0, 2, 1) USING TIMESTAMP 9")
        cluster.snapshot("old", "ks.t")
        cluster.execute("TRUNCATE t")
        cluster.execute("INSERT INTO t (k, c, v, w) VALUES (1, 0, 1, 0) USING TIMESTAMP 1")
        cluster.execute("INSERT INTO t (k, c, v, w) VALUES (2, 0, 3, 0) USING TIMESTAMP 1")
        cluster.restore("old", "ks.t")

        assert list(map(str, cluster.view_drift("ks.by_v").rows)) == [
            "the row v = 1, k = 1, c = 0 differs in w",
            "the row v = 2, k = 2, c = 0 is only in the base",
            "the row v = 3, k = 2, c = 0 is only in the view",
        ]
        with pytest.raises(UsageError, match="not a materialized view"):
            cluster.view_drift("ks.t")


def test_a_value_that_is_too_long_for_the_views_key_fails_the_write():
    with enabled(table="(k int, c int, v blob, PRIMARY KEY (k, c))") as cluster:
        cluster.execute(BY_V)
        for condition in "", "IF NOT EXISTS":
            with pytest.raises(errors.WriteFailure, match="too long for the view"):
                cluster.execute(f"INSERT INTO t (k, c, v) VALUES (1, 1, ?) {condition}", [bytes(70_000)])
        cluster.execute("INSERT INTO t (k, c, v) VALUES (1, 1, 0x01) IF NOT EXISTS", consistency="ALL")
        assert_in_step(cluster, 1)


def test_an_older_value_that_is_too_long_for_the_views_key_outlives_a_crash_and_can_be_deleted():
    with enabled(1, nodes=1, table="(k int, c int, v blob, PRIMARY KEY (k, c))") as cluster:
        cluster.execute("INSERT INTO t (k, c, v) VALUES (1, 1, ?)", [bytes(70_000)], consistency="ALL")
        cluster.sleep(15)
        cluster.execute(BY_V)
        cluster.kill("n1")  # The build has not yet flushed the base, so the row is only in the commit log.
        cluster.start("n1")
        assert cluster.execute("SELECT k FROM t") == [(1,)]
        cluster.execute("DELETE FROM t WHERE k = 1", consistency="ALL")
        cluster.sleep(301)
        assert cluster.execute("SELECT view_name FROM system.built_views") == [("by_v",)]


def test_an_empty_value_and_a_quote_survive_a_repair_of_the_view():
    with enabled(table="(k int, c text, v text, PRIMARY KEY (k, c))") as cluster:
        cluster.execute(BY_V.replace("c IS NOT NULL", "c IN ('it''s', 'x')"))
        with without(cluster, "n3"):
            cluster.execute("INSERT INTO t (k, c, v) VALUES (1, 'it''s', '')")
        cluster.repair("ks.by_v")
        assert held_by(cluster, "n3", "SELECT * FROM by_v") == [("", 1, "it's")]
        assert_in_step(cluster, 1)


def test_drop_compact_storage_refuses_a_view_as_any_alter_table_does():
    cluster = with_view(settings={"drop_compact_storage_enabled": True})
    with cluster, pytest.raises(errors.InvalidRequest, match="use ALTER MATERIALIZED VIEW instead"):
        cluster.execute("ALTER TABLE by_v DROP COMPACT STORAGE")


def test_permissions_and_masks_follow_the_base():
    with with_view(settings={"dynamic_data_masking_enabled": True}) as cluster:
        cluster.execute("ALTER TABLE t ALTER v MASKED WITH mask_null()")
        schema = cluster.schema()

        def required(cql):
            needed = plan(cql, "ks", schema, strict=True).required(schema)
            return [(each.permission, each.resource) for each in needed]

        base, view = Resource.table("ks", "t"), Resource.table("ks", "by_v")
        assert schema.table("ks", "by_v").columns["v"].mask.function == "mask_null"
        assert required("SELECT * FROM by_v") == [("SELECT", base)]
        assert required("DROP MATERIALIZED VIEW by_v") == required(BY_V) == [("ALTER", base)]
        assert required("DELETE FROM t WHERE k = 1") == [("MODIFY", base), ("SELECT", base), ("MODIFY", view)]
