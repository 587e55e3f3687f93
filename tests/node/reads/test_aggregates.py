"""Groups are the same wherever chunks, samples and shares of the ring happen to end."""

from random import Random

import pytest
from msgspec import Raw

from ringlab.model.cells import ColumnRows
from ringlab.node.reads import aggregate_partial, executor, ranges, resolver
from ringlab.storage import reader, row_encoding, sstable_writer
from ringlab.storage.files import column_blocks
from ringlab.storage.gathering import in_bulk, row_by_row
from ringlab.storage.row_encoding import decode_and_measure
from tests.oracles.naive import test_elements, test_rows
from tests.oracles.naive.rows import NaiveTable, random_query
from tests.support.simulated import launch, of_kind, without


@pytest.fixture
def miniature(monkeypatch):
    monkeypatch.setattr(aggregate_partial, "_BATCH_ROWS", 2)
    monkeypatch.setattr(ranges, "_SAMPLE", 2)
    monkeypatch.setattr(ranges, "_FEWEST_SAMPLED", 1)


@pytest.mark.parametrize(("model", "seed"), [(test_rows, 100), (test_elements, 101)])
def test_small_chunks_and_samples_agree_with_the_models(miniature, model, seed):
    assert of_kind(model.run_scenario(seed), "folded")


@pytest.mark.parametrize("seed", range(3))
def test_rows_sent_without_being_decoded_agree_with_the_model(miniature, monkeypatch, seed):
    """Nothing here listens to events, since a replica that is watched decodes every row."""
    random, packed = Random(seed), []
    model = NaiveTable(descending=(random.random() < 0.5, random.random() < 0.5))
    table = f"{model.definition} AND read_repair = '{['NONE', 'BLOCKING'][seed % 2]}'"

    def noting(*arguments):
        chunk, weight = decode_and_measure(*arguments)
        if weight and isinstance(chunk.rows[0], Raw):
            packed.append(chunk)
        return chunk, weight

    for module in reader, in_bulk:
        monkeypatch.setattr(module, "decode_and_measure", noting)
    monkeypatch.setattr(sstable_writer, "CHUNK_BYTES", 200)
    monkeypatch.setattr(executor, "_MANY_ROWS", 1)
    monkeypatch.setattr(row_encoding, "_FEWEST_COLUMN_ROWS", 1)
    with launch(table=table, nodes=4, num_tokens=4, seed=seed) as cluster:
        for writes, plain, stale in (100, True, 0), (15, True, 1), (8, False, 1), (8, False, 0):
            with without(cluster, *random.sample(cluster.nodes, stale)):
                for _ in range(writes):
                    cluster.execute(model.write(random, int(cluster.time), plain), consistency="QUORUM")
            random.choice([cluster.flush, cluster.compact])(node=random.sample(cluster.nodes, 3))
            cluster.sleep(random.choice([0, 12]))
            for _ in range(25):
                query, started = random_query(random, []), int(cluster.time)
                rows = cluster.execute(
                    model.cql(query),
                    node=random.choice(cluster.nodes),
                    consistency=random.choice(["QUORUM", "ALL"]),
                    page_size=0 if query.sorts_across_partitions else random.choice([1, 3, 7, 0]),
                )
                expected = model.answer(query, started)
                if expected == model.answer(query, int(cluster.time)):
                    assert rows == expected, model.cql(query)
    assert len(packed) > 100


def test_groups_folded_from_column_values_are_those_folded_from_rows(monkeypatch):
    """A replica that is watched decodes every row."""
    random, used, values = Random(0), [], ColumnRows.values
    monkeypatch.setattr(ColumnRows, "values", lambda *arguments: used.append(1) or values(*arguments))
    monkeypatch.setattr(aggregate_partial, "_BATCH_ROWS", 23)
    monkeypatch.setattr(sstable_writer, "CHUNK_BYTES", 500)
    monkeypatch.setattr(column_blocks, "BLOCK_ROWS", 10)
    monkeypatch.setattr(column_blocks, "FEWEST_ROWS", 3)
    monkeypatch.setattr(row_encoding, "_FEWEST_COLUMN_ROWS", 2)
    table = """(a int, b int, h text, c int, s int static, v bigint, d double, t text,
        PRIMARY KEY ((a, b), h, c)) WITH CLUSTERING ORDER BY (h DESC, c ASC) AND read_repair = 'NONE'"""
    selectors = [*"ahcvts", "count(*)", "sum(v)", "avg(d)", "min(t)", "max(c)", "max(b)", "sum(-v)"]
    one_key = "WHERE a = 0 AND b = 0"
    scopes = ["", "", "", one_key, one_key, f"{one_key} AND h < '2'", "WHERE v > 0 AND d > 0"]
    groupings = ["", "GROUP BY a", *["GROUP BY a, b", "GROUP BY a, b, h"] * 2, "GROUP BY a, b, h, c"]

    def write(k, c):
        row = f"{k // 2}, {k % 2}, '{c // 9}', {c}, {random.randint(-999, 999)}, {random.randint(-4, 4) / 2}"
        columns, text = (", t", f", '{random.randrange(50)}'") if random.random() < 0.9 else ("", "")
        cluster.execute(
            f"INSERT INTO t (a, b, h, c, v, d{columns}) VALUES ({row}{text})", consistency="QUORUM"
        )

    with launch(table=table, num_tokens=2) as cluster:
        for k, width in enumerate([70, 40, 12, *[1, 2, 4] * 4]):
            for c in range(width):
                write(k, c)
        cluster.execute("DELETE FROM t WHERE a = 0 AND b = 0 AND h = '4' AND c = 40", consistency="ALL")
        cluster.execute("UPDATE t SET s = 1 WHERE a IN (0, 99) AND b = 1", consistency="ALL")
        cluster.flush(node=["n1", "n2"])
        for step in range(60):
            if step == 40:
                with without(cluster, "n1"):
                    write(0, 3)
            selected = ", ".join([*random.sample(selectors, random.randrange(3)), "count(d)"])
            limit = random.choice(["", "", "LIMIT 3", "PER PARTITION LIMIT 2"])
            grouping = random.choice(groupings)
            limit = limit if "b" in grouping else ""
            scope = random.choice(scopes)
            order = "ORDER BY h" if scope == one_key and "b" in grouping else ""
            query = f"SELECT {selected} FROM t {scope} {grouping} {order} {limit} ALLOW FILTERING"
            options = {"page_size": random.choice([2, 100]), "node": random.choice(cluster.nodes)}
            options["consistency"] = random.choice(["ONE", "QUORUM"]) if step < 40 else "ALL"
            with monkeypatch.context() as patch:
                if step < 40:
                    patch.setattr(resolver, "align", lambda *_: pytest.fail("The digests differ"))
                rows = cluster.execute(query, **options)
            with cluster.events():
                before = len(used)
                assert rows == cluster.execute(query, **options), query
                assert len(used) == before
    assert len(used) > 200


@pytest.mark.parametrize("scope", ["", "WHERE k IN (0, 1, 2, 3)", "WHERE s = 1"])
def test_a_static_row_counts_only_if_no_chunk_of_its_partition_has_a_live_row(miniature, scope):
    table = "(k int, c int, s int static, v int, PRIMARY KEY (k, c)) WITH read_repair = 'NONE'"
    with launch(table=table) as cluster:
        for k in range(4):
            cluster.execute(f"UPDATE t SET s = 1, v = 1 WHERE k = {k} AND c IN ?", [list(range(6))])
        with without(cluster, "n3"):
            for k, dead in enumerate([range(6), range(5), range(1, 6), range(6)]):
                cluster.execute(f"DELETE FROM t WHERE k = {k} AND c IN ?", [list(dead)])
        query = f"SELECT k, c, count(*), count(v) FROM t {scope} GROUP BY k ALLOW FILTERING"
        rows = cluster.execute(query, consistency="ALL")
    assert sorted(rows) == [(0, None, 1, 0), (1, 5, 1, 1), (2, 0, 1, 1), (3, None, 1, 0)]


@pytest.fixture(scope="module")
def many_groups():
    with launch(num_tokens=4) as cluster:
        for c in range(2):
            cluster.execute(
                f"UPDATE t SET v = 7 WHERE k IN ? AND c = {c}", [list(range(4_000))], consistency="ALL"
            )
        cluster.flush()
        yield cluster


@pytest.mark.parametrize("level", ["ONE", "QUORUM"])
def test_a_page_of_groups_is_shared_out_and_little_is_read_twice(many_groups, level):
    in_ring_order = many_groups.execute("SELECT DISTINCT k FROM t")
    query = "SELECT k, count(*), sum(v) FROM t GROUP BY k"
    with many_groups.events() as events:
        rows = many_groups.execute(query, consistency=level, page_size=1_500)
    assert rows == [(k, 2, 14) for (k,) in in_ring_order]
    shares = [
        sum(event.details["groups"] for event in of_kind(events, "folded") if event.node == node)
        for node in many_groups.nodes
    ]
    assert sum(shares) < 4_400 and min(shares) > 800


def test_replicas_agree_by_digest_wherever_they_keep_their_rows(monkeypatch):
    monkeypatch.setattr(resolver, "align", lambda *_: pytest.fail("The digests differ"))
    with launch(table="(k int, c int, z int, a int, PRIMARY KEY (k, c))") as cluster:
        for column in "za":
            for k, width in enumerate([1, 5, 300]):
                update = f"UPDATE t SET {column} = 2 WHERE k = {k} AND c IN ?"
                cluster.execute(update, [list(range(width))], consistency="ALL")
            cluster.flush(node=["n1"] if column == "z" else ["n1", "n2"])
        for node in cluster.nodes:
            groups = cluster.execute("SELECT k, sum(a) FROM t GROUP BY k", node=node, consistency="ALL")
            assert sorted(groups) == [(0, 2), (1, 10), (2, 600)]


@pytest.mark.parametrize("spacing", [1, 1 << 40, (1 << 63) - 1])
def test_a_wrong_spacing_changes_no_page(many_groups, monkeypatch, spacing):
    query = "SELECT k, c, count(*) FROM t GROUP BY k, c LIMIT 1200"
    expected = [(*row, 1) for row in many_groups.execute("SELECT k, c FROM t LIMIT 1200")]
    monkeypatch.setattr(ranges, "_spacing", lambda *_: spacing)
    assert many_groups.execute(query, page_size=301) == expected


def test_a_fold_goes_on_past_reads_that_find_nothing(many_groups, monkeypatch):
    monkeypatch.setattr(row_by_row, "MAX_EXAMINED_ROWS", 101)
    query = "SELECT k, count(*) FROM t WHERE k > 3996 GROUP BY k ALLOW FILTERING"
    assert sorted(many_groups.execute(query)) == [(3997, 2), (3998, 2), (3999, 2)]


def test_spellings_of_one_value_are_one_group():
    with launch(table="(k int, d decimal, c int, PRIMARY KEY (k, d, c))") as cluster:
        for c, d in enumerate(["1.0", "1.00", "1.0", "2"]):
            cluster.execute(f"INSERT INTO t (k, d, c) VALUES (0, {d}, {c})")
        for page_size in 1, 0:
            assert cluster.execute("SELECT count(*) FROM t GROUP BY k, d", page_size=page_size) == [
                (3,),
                (1,),
            ]


def test_rows_that_only_a_dropped_column_kept_alive_are_not_counted():
    with launch(table="(k int, c int, v int, w int, PRIMARY KEY (k, c))") as cluster:
        cluster.execute("UPDATE t SET v = 1 WHERE k = 0 AND c IN (0, 1)", consistency="ALL")
        cluster.flush()
        cluster.execute("ALTER TABLE t DROP v")
        assert cluster.execute("SELECT DISTINCT count(k) FROM t", consistency="ALL") == [(0,)]
        cluster.execute("UPDATE t SET w = 1 WHERE k = 0 AND c = 1", consistency="ALL")
        assert cluster.execute("SELECT k, count(*) FROM t GROUP BY k", consistency="ALL") == [(0, 1)]


def test_a_page_resumes_after_a_group_whose_sort_key_is_longer_than_any_key():
    with launch(table="(a blob, b int, PRIMARY KEY ((a, b)))") as cluster:
        for b, size in enumerate([40_000, 40_001, 40_001]):  # A zero byte sorts as two.
            cluster.execute("INSERT INTO t (a, b) VALUES (?, ?)", [bytes(size), b], consistency="ALL")
        assert cluster.execute("SELECT count(*) FROM t GROUP BY a", page_size=1) == [(1,), (2,)]


@pytest.mark.parametrize("dead", ["n2", "n3"])
def test_an_aggregate_just_after_a_kill_waits_for_no_dead_replica(dead):
    cluster = launch(nodes=3)
    for k in range(10):
        cluster.execute(f"INSERT INTO t (k, c) VALUES ({k}, 1)", consistency="ALL")
    cluster.kill(dead)
    began = cluster.time
    assert cluster.execute("SELECT count(*) FROM t", consistency="QUORUM").one()[0] == 10
    assert cluster.time - began < 0.1
