"""What a coordinator does with a statement before any replica hears of it."""

import math

import pytest

from ringlab.model.errors import InvalidRequest, WriteFailure
from tests.support.simulated import launch, sent


def test_a_statement_that_stays_prepared_is_planned_with_the_new_options():
    with launch(nodes=1, replication=1) as cluster:
        statements = cluster.backend.machines["n1"].node.statements
        id = statements.prepare("SELECT * FROM t", "ks").id
        cluster.execute("ALTER TABLE t WITH read_repair = 'NONE'")
        assert statements.prepared(id).plan.table.options.read_repair == "NONE"


def test_a_statement_sees_a_new_field_of_a_type_that_its_table_does_not_use():
    with launch(nodes=1, replication=1) as cluster:
        cluster.execute("CREATE TYPE box (a int)")
        cluster.execute("INSERT INTO t (k, c) VALUES (1, 2)")
        assert cluster.execute("SELECT (box){a: c} FROM t") == [((2,),)]
        cluster.execute("ALTER TYPE box ADD b int")
        assert cluster.execute("SELECT (box){a: c} FROM t") == [((2, None),)]


def test_none_in_the_list_of_a_condition_matches_a_null():
    with launch(nodes=1, replication=1) as cluster:
        cluster.execute("INSERT INTO t (k, c) VALUES (1, 1)")
        assert cluster.execute("UPDATE t SET v = 1 WHERE k = 1 AND c = 1 IF v IN ?", [[None]]) == [(True,)]


@pytest.mark.parametrize("vector", [[0.0, 0.0], [1.0, math.nan]])
@pytest.mark.parametrize(
    ("cql", "level", "write_type"),
    [
        ("INSERT INTO t (k, v) VALUES (1, ?)", "QUORUM", "SIMPLE"),
        ("INSERT INTO t (k, v) VALUES (1, ?) IF NOT EXISTS", "ANY", "SIMPLE"),
        ("BEGIN BATCH DELETE FROM t WHERE k = 2 UPDATE t SET v = ? WHERE k = 1 APPLY BATCH", "ONE", "BATCH"),
    ],
)
def test_a_vector_that_its_index_refuses_reaches_no_replica(cql, level, write_type, vector):
    with launch(table="(k int PRIMARY KEY, v vector<float, 2>)") as cluster:
        cluster.execute("CREATE INDEX ON t (v) USING 'sai'")
        with cluster.events() as events, pytest.raises(WriteFailure, match="t_v_idx cannot hold") as caught:
            cluster.execute(cql, [vector], consistency=level)
        assert caught.value.write_type == write_type
        assert not any(sent(events, kind) for kind in ("mutation", "batchlog_store", "paxos_propose"))
        assert cluster.execute("SELECT * FROM t", consistency="SERIAL") == []


def test_an_element_of_a_set_counts_once_toward_the_size_of_a_mutation():
    with launch(
        table="(k int PRIMARY KEY, s set<text>)", settings={"commitlog_segment_size": "1MiB"}
    ) as cluster:
        insert = "INSERT INTO t (k, s) VALUES (1, ?)"
        cluster.execute(insert, [{"a" * 500_000}], consistency="ALL")
        with pytest.raises(InvalidRequest, match="oversized mutation"):
            cluster.execute(insert, [{"b" * 530_000}])
        cluster.kill("n1")
        cluster.start("n1")
        assert cluster.execute("SELECT s FROM t", node="n1") == [({"a" * 500_000},)]
