"""With elements, static cells and shards spread over replicas, a cluster answers as one naive table does."""

from dataclasses import replace
from random import Random

import pytest

from tests.oracles.naive.elements import ATTACHED, LEGACY, TABLE, TYPE, NaiveTable
from tests.support.simulated import LEVELS, held_by, launch, running, without

PAGE_SIZES = [1, 2, 3, 5_000]


def run_scenario(seed):
    """Returns the events of the run."""
    random = Random(seed)
    written = random.randint(1, 2)
    indexes = [[], LEGACY, ATTACHED][seed % 3]
    model = NaiveTable(ignores_case=indexes is ATTACHED)
    settings = {"memtable_heap_space": random.choice(["8KiB", "1MiB"])}
    cluster = launch(3, settings=settings, nodes=random.randint(3, 4), num_tokens=2, seed=seed)
    repair = random.choice(["BLOCKING", "NONE"])
    for cql in ["DROP TABLE t", TYPE, f"CREATE TABLE t {TABLE} WITH read_repair = '{repair}'", *indexes]:
        cluster.execute(cql)

    def check(level):
        for _ in range(25):
            query = model.random_query(random, bool(indexes))
            how = {"node": random.choice(running(cluster)), "page_size": random.choice(PAGE_SIZES)}
            rows = cluster.execute(query.cql, consistency=level, **how)
            if level != "ONE" and query.may_miss_rows:
                matching = model.answer(replace(query, limit=None, partition_limit=None))
                assert all(row in matching for row in rows), f"seed {seed}: {query.cql} with {how}"
            else:
                assert rows == model.answer(query), f"seed {seed}: {query.cql} with {how}"

    with cluster, cluster.events() as events:
        for _ in range(3):
            for _ in range(3):
                with without(cluster, *random.sample(cluster.nodes, 3 - written)):
                    for _ in range(20):
                        node = random.choice(running(cluster))
                        cluster.execute(model.write(random), node=node, consistency=LEVELS[written])
            check(LEVELS[4 - written])
        cluster.repair()
        check("ONE")
    return events


def test_queries_agree_with_the_model():
    kinds = {event.kind for seed in range(6) for event in run_scenario(seed)}
    assert kinds >= {"filter_protected", "read_repaired", "short_read", "folded", "flushed", "streamed"}


def apart(cluster, *writes):
    """Each write reaches only its own node."""
    for node, cql in zip(cluster.nodes, writes, strict=False):
        with without(cluster, *(other for other in cluster.nodes if other != node)):
            cluster.execute(cql, node=node, consistency="ONE")


def test_only_an_aggregates_filter_sees_a_total_that_no_replica_holds():
    with launch(table="(k int PRIMARY KEY, n counter)") as cluster:
        apart(cluster, *(f"UPDATE t SET n = n + {delta} WHERE k = 1" for delta in (1, 2, 4)))
        (item,) = cluster.replicas("ks.t", 1).items
        assert item.rule == "shards merge, each by its clock, to a total of 7"
        query = "SELECT {} FROM t WHERE n = 7 ALLOW FILTERING".format
        assert cluster.execute(query("n"), consistency="ALL") == []
        assert cluster.execute(query("max(n)"), consistency="ALL") == [(7,)]
        assert held_by(cluster, "n1", "SELECT n FROM t") == [(7,)]


def test_replicas_shows_elements_and_static_cells():
    with launch(table="(k int, c int, s int static, m map<text, int>, PRIMARY KEY (k, c))") as cluster:
        apart(
            cluster,
            "UPDATE t USING TIMESTAMP 1 SET m['a'] = 1, s = 1 WHERE k = 1 AND c = 2",
            "UPDATE t USING TIMESTAMP 5 SET m = {'b': 2} WHERE k = 1 AND c = 2",
        )
        items = cluster.replicas("ks.t", 1).items
        assert [(item.row, item.column, item.versions[0].value, item.rule) for item in items] == [
            ("(static)", "s", "1", "the only version"),
            ("c=2", "m (collection deletion)", None, "the only version"),
            ("c=2", "m['a']", "1", "shadowed by the collection deletion"),
            ("c=2", "m['b']", "2", "the only version"),
        ]


@pytest.mark.parametrize(("type", "value"), [("int", "1"), ("list<int>", "[1]"), ("int static", "1")])
def test_a_dropped_columns_cells_stay_dead(type, value):
    with launch(table=f"(k int, c int, v {type}, w int, PRIMARY KEY (k, c))") as cluster:
        cluster.execute(f"UPDATE t SET v = {value} WHERE k = 1{'' if 'static' in type else ' AND c = 1'}")
        for change in ["DROP v", f"ADD v {type}"]:
            cluster.execute(f"ALTER TABLE t {change}")
            assert cluster.execute("SELECT * FROM t", consistency="ALL") == []
        cluster.execute(f"INSERT INTO t (k, c, v) VALUES (2, 2, {value})")
        assert cluster.execute("SELECT k FROM t", consistency="ALL") == [(2,)]
