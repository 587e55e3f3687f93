"""On a healthy cluster a view equals the query over its base, whatever is written and in whatever order."""

from random import Random

import pytest

from tests.support.simulated import launch

KEYS = "k IS NOT NULL AND c IS NOT NULL"
# Each view's columns, WHERE and key, and which of the base's rows it should have.
VIEWS = {
    "by_a": ("k, c, a, b, s", f"{KEYS} AND a IS NOT NULL", "a, k, c", lambda row: row.a is not None),
    "narrow": ("k, c, b", f"{KEYS} AND b IS NOT NULL", "(c, k), b", lambda row: row.b is not None),
    "by_c": ("*", KEYS, "c, k", lambda row: True),
    "few": ("*", "k IN (0, 2) AND c >= 1", "c, k", lambda row: row.k != 1 and row.c >= 1),
}
WRITES = 80


def create(cluster, name):
    columns, where, key, _ = VIEWS[name]
    cluster.execute(
        f"CREATE MATERIALIZED VIEW {name} AS SELECT {columns} FROM t WHERE {where} PRIMARY KEY ({key})"
    )


def random_write(random, timestamp):
    """Timestamps never tie, and no view leaves out a column unless its key has a regular one.

    Cassandra's own views go wrong otherwise, as docs/views.md says.
    """
    k, c, a, b = (random.randrange(3) for _ in range(4))
    at, row = f"USING TIMESTAMP {timestamp}", f"WHERE k = {k} AND c = {c}"
    using = at + random.choice(("", "", f" AND TTL {random.choice((20, 60))}"))
    changes = [f"a = {a}", f"b = {b}", f"a = {a}, b = {b}", "a = null", f"s = {{{a}}}", f"s = s + {{{b}}}"]
    writes = [
        f"INSERT INTO t (k, c) VALUES ({k}, {c}) {using}",
        f"INSERT INTO t (k, c, a, b) VALUES ({k}, {c}, {a}, {b}) {using}",
        *(f"UPDATE t {using} SET {change} {row}" for change in changes),
    ]
    deletions = [
        f"DELETE {random.choice('abs')} FROM t {at} {row}",
        f"DELETE FROM t {at} {row}",
        f"DELETE FROM t {at} WHERE k = {k} AND c {random.choice('<>')} {c}",
        f"DELETE FROM t {at} WHERE k = {k}",
    ]
    return random.choice(writes if random.random() < 0.8 else deletions)


def assert_views_match(cluster, names):
    """Returns how many rows it compared. A read at ONE repairs nothing, and its pages are small."""
    cluster.sleep(1.1 - cluster.now_us() % 10**6 / 1e6)  # Nothing expires during the reads.
    base, compared = cluster.execute("SELECT * FROM t", consistency="ALL"), 0
    for name in names:
        rows = cluster.execute(f"SELECT * FROM {name}", consistency="ONE", page_size=2)
        columns = ("k", "c", "b") if name == "narrow" else ("k", "c", "a", "b", "s")

        def shown(rows, columns=columns):
            return sorted(repr([getattr(row, column) for column in columns]) for row in rows)

        assert shown(rows) == shown(filter(VIEWS[name][3], base)), name
        compared += len(rows)
    return compared


@pytest.mark.parametrize("seed", range(4))
def test_views_follow_random_writes_through_flushes_and_compactions(seed):
    random, table = Random(seed), "(k int, c int, a int, b int, s set<int>, PRIMARY KEY (k, c))"
    # Replacing a set deletes at the timestamp before, so they are ten apart.
    timestamps = sorted(range(10, 10 * WRITES + 1, 10), key=lambda each: each + random.uniform(0, 200))
    names, compared = random.sample(sorted(VIEWS), len(VIEWS)), 0
    with launch(2, table, {"materialized_views_enabled": True}, nodes=4, seed=seed) as cluster:
        for name in names[1:]:
            create(cluster, name)
        for number, timestamp in enumerate(timestamps):
            cluster.execute(random_write(random, timestamp), consistency=random.choice(("ONE", "ALL")))
            if number == WRITES // 2:
                create(cluster, names[0])
            if random.random() < 0.1:
                random.choice((cluster.flush, cluster.compact))(node=random.choice(cluster.nodes))
            if number % 10 == 9:
                compared += assert_views_match(cluster, names[number < WRITES // 2 :])
                cluster.advance(random.choice(("1s", "15s")))

        cluster.advance("11d")
        cluster.compact()
        assert_views_match(cluster, names)
    assert compared > 40
