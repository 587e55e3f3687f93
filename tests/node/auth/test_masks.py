"""A role sees only masked values, also where a read takes its columns from many rows at once."""

from random import Random

import pytest

from ringlab import errors
from ringlab.storage.files.column_blocks import FEWEST_ROWS
from tests.support.simulated import launch

SETTINGS = {
    "authenticator": "PasswordAuthenticator",
    "authorizer": "CassandraAuthorizer",
    "dynamic_data_masking_enabled": True,
}
TABLE = """(
    k int, c int, open int, n bigint MASKED WITH mask_replace(7), t text MASKED WITH mask_inner(1, 0),
    PRIMARY KEY (k, c))"""
QUERIES = [
    "SELECT * FROM {} WHERE k = 0",
    "SELECT t, n, open FROM {}",
    "SELECT n FROM {} WHERE k IN (0, 1) AND c > 3",
    "SELECT JSON * FROM {} WHERE k = 0",
    "SELECT toJson(t), CAST(n AS text), n + open FROM {} WHERE k = 0",
    "SELECT * FROM {} WHERE open >= 2 AND open < 6 ALLOW FILTERING",
    "SELECT count(n), sum(n), avg(n), min(n), max(t) FROM {}",
    "SELECT k, n, t, sum(n), max(t) FROM {} GROUP BY k",
    "SELECT c, n, min(t) FROM {} WHERE k = 0 GROUP BY c",
    "SELECT sum(n), min(t) FROM {} WHERE open = 3 ALLOW FILTERING",
]


@pytest.mark.parametrize("is_flushed", [False, True], ids=["memtable", "sstable"])
def test_a_masked_table_answers_as_one_that_holds_the_masks(is_flushed):
    random = Random(0)
    with launch(table=TABLE, settings=SETTINGS, num_tokens=1) as cluster:
        cluster.execute("CREATE TABLE shown (k int, c int, open int, n bigint, t text, PRIMARY KEY (k, c))")
        cluster.execute("CREATE ROLE alice WITH PASSWORD = 'secret' AND LOGIN = true")
        cluster.execute("GRANT SELECT ON KEYSPACE ks TO alice")
        for k, width in enumerate([2 * FEWEST_ROWS, 30, 8, 1]):
            for c in range(width):
                text, others = random.choice("abc") + "secret", [k, c, random.randrange(9)]
                for table, *values in ("t", 1_000 + c, text), ("shown", 7, text[0] + "******"):
                    insert = f"INSERT INTO {table} (k, c, open, n, t) VALUES (?, ?, ?, ?, ?)"
                    cluster.execute(insert, [*others, *values], consistency="ALL")
        if is_flushed:
            cluster.flush()
        for query in QUERIES:
            for level in "ONE", "QUORUM":
                options = {"consistency": level, "page_size": random.choice([100, 5_000])}
                shown = cluster.execute(query.format("ks.shown"), **options)
                # The clear read comes first, so that anything which it leaves cached would show.
                assert cluster.execute(query.format("ks.t"), **options) != shown
                assert cluster.execute(query.format("ks.t"), role="alice", **options) == shown, query
        with pytest.raises(errors.Unauthorized):
            cluster.execute("SELECT k FROM ks.t WHERE n > 1100 ALLOW FILTERING", role="alice")
