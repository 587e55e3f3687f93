"""A late page costs no more than an early one, and is as right and as fresh."""

from random import Random

import pytest

from ringlab.cql.select import bound_queries
from ringlab.model.consistency import Consistency
from ringlab.model.types import INT
from ringlab.node import page_budget
from ringlab.node.reads import aggregate_partial, aggregate_scatter, short_reads
from ringlab.node.reads.paging import across_partitions, slice_windows
from ringlab.node.reads.resolver import Resolver
from ringlab.node.statements import QueryOptions
from ringlab.storage.finding import kept_orders
from ringlab.storage.gathering import row_by_row
from ringlab.storage.memtable import Memtable
from tests.support.metrics import calls_made
from tests.support.simulated import launch, of_kind, without

PAIRS = "(a int, b int, c int, v int, PRIMARY KEY ((a, b), c))"


def insert_all(cluster, rows, consistency="ALL"):
    for start in range(0, len(rows), 50):
        inserts = (f"INSERT INTO t (a, b, c, v) VALUES {row};" for row in rows[start : start + 50])
        cluster.execute(f"BEGIN UNLOGGED BATCH {' '.join(inserts)} APPLY BATCH", consistency=consistency)


@pytest.fixture(scope="module")
def few_and_many():
    """Each has a wide partition, and as many partitions of one row."""
    with (
        launch(1, PAIRS, nodes=1, num_tokens=4) as few,
        launch(1, PAIRS, nodes=1, num_tokens=4) as many,
    ):
        for cluster, count in (few, 100), (many, 1000):
            cluster.execute("CREATE INDEX ON t (v) USING 'sai'")
            insert_all(cluster, [row for n in range(count) for row in ((n, 0, 0, n), (-1, 0, n, -1))])
        yield (few, 100), (many, 1000)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT a, count(*) FROM t WHERE c = 0 GROUP BY a LIMIT {count} ALLOW FILTERING",
        "SELECT * FROM t WHERE a = -1 AND b = 0 AND c IN ?",
        "SELECT * FROM t WHERE a = -1 AND b = 0 AND c IN ({literals}) ORDER BY c DESC",
        "SELECT count(*) FROM t WHERE a = -1 AND b = 0 AND c IN ? GROUP BY a, b, c",
        "SELECT * FROM t WHERE a IN ? AND b = 0",
        "SELECT * FROM t WHERE v >= 0",
    ],
)
def test_ten_times_the_pages_take_about_ten_times_the_work(monkeypatch, few_and_many, query):
    monkeypatch.setattr(slice_windows, "FEWEST_SLICES", 20)

    def work(cluster, count):
        text = query.format(count=count, literals=", ".join(map(str, range(count))))
        values, rows = [list(range(count))] * text.count("?"), []
        calls = calls_made(lambda: rows.extend(cluster.execute(text, values, page_size=25)))
        assert len(rows) == count
        return calls

    few, many = (work(*each) for each in few_and_many)
    assert many < 15 * few


def test_the_entries_of_an_index_range_are_not_read_again_for_each_page(monkeypatch, few_and_many):
    (cluster, count), entries, real = few_and_many[1], [], Memtable.index_entries
    monkeypatch.setattr(
        Memtable, "index_entries", lambda *given: entries.extend(real(*given)) or real(*given)
    )
    assert len(cluster.execute("SELECT * FROM t WHERE v >= 0 AND v < 5000", page_size=25)) == count
    assert len(entries) <= 2 * count


@pytest.fixture(scope="module")
def differing():
    """Rows in memtables and SSTables. Each replica has missed some writes and some deletions."""
    random = Random(0)
    with launch(table=PAIRS, num_tokens=2) as cluster:
        rows = {(random.randrange(40), random.randrange(3), 0) for _ in range(70)}
        rows |= {(50, 0, c) for c in range(0, 300, 7)} | {(45, b, 0) for b in range(20)}
        rows = [(*each, 1) for each in random.sample(sorted(rows), len(rows))]
        for number, node in enumerate(cluster.nodes):
            with without(cluster, node):
                insert_all(cluster, rows[number::3], "QUORUM")
                for a, b, c, _ in (deleted := rows[number::3][::5]):
                    cluster.execute(
                        f"DELETE FROM t WHERE a = {a} AND b = {b} AND c = {c}", consistency="QUORUM"
                    )
                rows = [None if each in deleted else each for each in rows]
                if number == 1:
                    cluster.flush()
        cluster.execute("ALTER TABLE t WITH read_repair = 'NONE'")
        yield cluster, sorted(filter(None, rows))


@pytest.mark.parametrize(("page_size", "budget"), [(3, 1 << 20), (11, 1 << 20), (7, 2_000)])
def test_groups_across_partitions_are_the_same_in_any_pages(monkeypatch, differing, page_size, budget):
    monkeypatch.setattr(kept_orders, "BUDGET", budget)
    cluster, rows = differing
    for where, keeps in [
        ("", lambda a, b: True),
        ("WHERE b = 1 ", lambda a, b: b == 1),
        (f"WHERE a IN {tuple(range(10, 30))} AND b IN (2, 0) ", lambda a, b: 10 <= a < 30 and b != 1),
    ]:
        firsts = [a for a, b, _, _ in rows if keeps(a, b)]
        query = f"SELECT a, sum(v) FROM t {where}GROUP BY a ALLOW FILTERING"
        groups = cluster.execute(query, page_size=page_size, consistency="QUORUM")
        assert groups == [(a, firsts.count(a)) for a in sorted(set(firsts))]


@pytest.mark.parametrize("order", ["ASC", "DESC"])
@pytest.mark.parametrize("group_by", ["", "GROUP BY a, b, c"])
def test_a_long_in_gives_every_row_through_narrow_windows(monkeypatch, differing, group_by, order):
    for module in slice_windows, aggregate_scatter:
        monkeypatch.setattr(module, "FEWEST_SLICES", 3)
    (cluster, rows), random = differing, Random(0)
    query = f"SELECT c FROM t WHERE a = 50 AND b = 0 AND c IN ? {group_by} ORDER BY c {order}"
    for page_size in 4, 9:  # The second list must not be taken for the first.
        listed = random.sample(range(320), 200)
        expected = sorted([(c,) for a, _, c, _ in rows if a == 50 and c in listed], reverse=order == "DESC")
        assert cluster.execute(query, [listed], page_size=page_size, consistency="QUORUM") == expected


def test_lists_that_share_a_plan_are_told_apart_and_kept_within_the_budget(monkeypatch, few_and_many):
    monkeypatch.setattr(bound_queries, "BUDGET", 150_000)
    cluster, _ = few_and_many[1]
    for first in range(0, 500, 100):
        listed = tuple(range(first, first + 100))
        rows = cluster.execute(f"SELECT c FROM t WHERE a = -1 AND b = 0 AND c IN {listed}", page_size=40)
        assert rows == [(c,) for c in listed]
        assert 0 < sum(each.heap_bytes for each in bound_queries._queries.values()) <= 150_000


@pytest.mark.parametrize("query", ["SELECT a FROM t GROUP BY a", "SELECT a FROM t WHERE v >= 0"])
def test_a_page_sees_what_was_written_since_the_last(query):
    with launch(1, PAIRS, nodes=1, num_tokens=2) as cluster:
        cluster.execute("CREATE INDEX ON t (v) USING 'sai'")
        insert_all(cluster, [(a, 0, 0, a) for a in range(30)])
        *_, added, deleted = order = [a for (a,) in cluster.execute(query)]
        cluster.execute("TRUNCATE t")
        insert_all(cluster, [(a, 0, 0, a) for a in order if a != added])
        options, seen = QueryOptions(Consistency.ONE, (), 5), []

        async def next_page(node):
            return await node.coordinator.execute(node.statements.parse(query, "ks"), options)

        while options.paging_state or not seen:
            page = cluster.loop.run(cluster.backend.machines["n1"].call(next_page, 60))
            seen += [INT.decode(a) for (a,) in page.rows]
            options.paging_state = page.paging_state
            if len(seen) == 15:
                insert_all(cluster, [(added, 0, 0, added)])
                cluster.execute(f"DELETE FROM t WHERE a = {deleted} AND b = 0")
        assert seen == order[:-1]


@pytest.mark.parametrize(
    ("where", "reads_once"), [("v >= 0", True), ("w < 2", True), ("v >= 0 AND w = 0", False)]
)
def test_each_filtered_page_warns_as_if_it_had_read_its_partition_to_the_end(monkeypatch, where, reads_once):
    settings = {"cached_replica_rows_warn_threshold": 75}
    with launch(table="(k int, c int, v int, w int, PRIMARY KEY (k, c))", settings=settings) as cluster:
        cluster.execute("CREATE INDEX ON t (v) USING 'sai'")
        inserts = [f"INSERT INTO t (k, c, v, w) VALUES ({n % 2}, {n}, 1, {n % 3});" for n in range(200)]
        cluster.execute(f"BEGIN UNLOGGED BATCH {' '.join(inserts)} APPLY BATCH", consistency="ALL")

        async def pages(node):
            statement = node.statements.parse(f"SELECT c FROM t WHERE {where} ALLOW FILTERING", "ks")
            options, found = QueryOptions(Consistency.QUORUM, (), 4), []
            before = node.services.metrics.replica_reads
            while options.paging_state or not found:
                page = await node.coordinator.execute(statement, options)
                found.append((page.rows, page.warnings))
                options.paging_state = page.paging_state
            return found, node.services.metrics.replica_reads - before

        remembering, reads = cluster.loop.run(cluster.backend.machines["n1"].call(pages, 60))
        real = Resolver.cache_rest_of_partition
        monkeypatch.setattr(
            Resolver, "cache_rest_of_partition", lambda self, command, _: real(self, command, 0)
        )
        rereading, more_reads = cluster.loop.run(cluster.backend.machines["n1"].call(pages, 60))
        assert remembering == rereading and {bool(warnings) for _, warnings in rereading} == {False, True}
        assert (reads < more_reads - len(rereading) / 2) == reads_once


def test_groups_that_lie_all_over_the_ring_do_not_time_out_on_a_later_page():
    with launch(table=PAIRS, num_tokens=8, settings={"range_request_timeout": "3s"}) as cluster:
        insert_all(cluster, [(a, b, 0, 1) for a in range(24) for b in range(40)])
        cluster.link("all", "all", delay="80ms")
        groups = cluster.execute("SELECT a, sum(v) FROM t GROUP BY a", page_size=12, consistency="QUORUM")
        assert groups == [(a, 40) for a in range(24)]


def test_a_later_page_of_large_groups_fits_in_the_memory_that_the_first_did(monkeypatch):
    monkeypatch.setattr(page_budget, "MAX_PAGE_BYTES", 1 << 20)
    monkeypatch.setattr(aggregate_partial, "_LARGEST_REPLY", 64 << 10)
    monkeypatch.setattr(across_partitions, "_MOST_HELD", 32 << 10)
    with launch(1, "(a int, b int, v blob, PRIMARY KEY ((a, b)))", nodes=1, num_tokens=64) as cluster:
        for a in range(300):
            cluster.execute("INSERT INTO t (a, b, v) VALUES (?, 0, ?)", [a, bytes(8000)])
        groups = cluster.execute("SELECT a, v FROM t GROUP BY a LIMIT 64", page_size=32)
        assert groups == [(a, bytes(8000)) for a in range(64)]


def test_a_page_of_a_long_in_meets_no_tombstones_beyond_its_last_row():
    with launch(1, nodes=1, settings={"tombstone_failure_threshold": 5}) as cluster:
        for c in 0, 500, 900:
            cluster.execute(f"INSERT INTO t (k, c) VALUES (0, {c})")
        cluster.execute(f"DELETE FROM t WHERE k = 0 AND c IN {tuple(range(501, 511))}")
        query = "SELECT c FROM t WHERE k = 0 AND c IN ? LIMIT 2"
        assert cluster.execute(query, [list(range(1000))], page_size=1) == [(0,), (500,)]


def test_a_scan_that_resumes_within_a_partition_saves_rounds_and_changes_no_page(monkeypatch):
    monkeypatch.setattr(row_by_row, "MAX_EXAMINED_ROWS", 7)
    random, limits = Random(0), {"tombstone_warn_threshold": 2, "cached_replica_rows_warn_threshold": 20}
    rows = [(a, 0, c, random.randrange(4)) for a in range(9) for c in range(random.choice([1, 7, 30]))]
    with launch(table=PAIRS, settings=limits, num_tokens=1) as cluster:
        insert_all(cluster, rows)
        cluster.execute("DELETE FROM t WHERE a IN (0, 1, 2) AND b = 0 AND c IN (31, 32)", consistency="ALL")

        def scan(least, page_size):
            query = f"SELECT a, b, c, v FROM t WHERE v >= {least} ALLOW FILTERING"
            with cluster.events() as events:
                found = cluster.execute(query, consistency="ALL", page_size=page_size)
            assert sorted(found) == [each for each in rows if each[3] >= least]
            return list(found), found.warnings, len(of_kind(events, "served"))

        for case in (0, 11), (2, 4), (3, 1000), (4, 1000):
            *answer, reads = scan(*case)
            with monkeypatch.context() as patch:
                patch.setattr(short_reads._SpanReader, "_can_resume_within", lambda *_: False)
                *plain_answer, plain_reads = scan(*case)
            assert answer == plain_answer
        assert reads < plain_reads
