"""A result that is made from a few columns of many rows is the one that whole rows give."""

from random import Random

import pytest

from ringlab.node.reads import executor, pager, resolver, short_reads
from ringlab.node.replica import digest
from ringlab.storage import row_encoding
from ringlab.storage.gathering import row_by_row
from tests.support.simulated import launch

TABLE = "(a int, b text, c int, v bigint, t text, f frozen<list<int>>, PRIMARY KEY ((a, b), c))"
INSERT = "INSERT INTO t (a, b, c, v, t, f) VALUES (?, 'b', ?, ?, ?, [1])"


def test_pages_are_the_same_as_when_replicas_are_watched_and_so_decode_every_row(monkeypatch):
    random, batches = Random(0), []
    monkeypatch.setattr(pager, "as_batch", lambda rows: batches.append(rows) or short_reads.as_batch(rows))
    monkeypatch.setattr(executor, "_MANY_ROWS", 2)
    monkeypatch.setattr(row_encoding, "_FEWEST_COLUMN_ROWS", 2)
    monkeypatch.setattr(row_by_row, "MAX_EXAMINED_ROWS", 41)
    with launch(table=TABLE, num_tokens=2) as cluster:
        for a, width in enumerate([90, 50, 12]):
            for c in range(width):
                cluster.execute(INSERT, [a, c, random.randint(-9, 9), f"t{c}"], consistency="ALL")
        cluster.execute("UPDATE t SET t = null WHERE a = 1 AND b = 'b' AND c = 3", consistency="ALL")
        cluster.execute("INSERT INTO t (a, b, c) VALUES (2, 'b', 20)", consistency="ALL")
        cluster.flush(node=["n1"])
        for _ in range(50):
            selected = ", ".join(
                [*"vtf"[: random.choice([2, 3, 3])], *random.choices("abcv", k=random.randrange(3))]
            )
            keys = ", ".join(map(str, random.sample(range(4), random.choice([1, 1, 3]))))
            scope = random.choice(
                ["", *[f"WHERE a IN ({keys}) AND b = 'b' AND c >= {random.randrange(9)}"] * 4]
            )
            limits = random.choice(["", "", "LIMIT 60", "PER PARTITION LIMIT 25"])
            query = f"SELECT {random.choice(['', 'JSON'])} {selected} FROM t {scope} {limits}"
            options = {"page_size": random.choice([17, 55, 500]), "node": random.choice(cluster.nodes)}
            options["consistency"] = random.choice(["ONE", "ALL"])
            rows = cluster.execute(query, **options)
            with cluster.events():
                assert rows == cluster.execute(query, **options), query
    assert len(batches) > 20


def test_a_spare_replica_agrees_with_rows_that_were_read_as_columns(monkeypatch):
    monkeypatch.setattr(resolver, "align", lambda *_: pytest.fail("The digests differ"))
    with launch(table=TABLE) as cluster:
        cluster.execute(
            "UPDATE t SET v = 1, t = 't' WHERE a = 0 AND b = 'b' AND c IN ?",
            [[*range(40)]],
            consistency="ALL",
        )
        checked, if_match = [], executor.Replies.data_if_digests_match

        def with_spare(replies, command):
            node = cluster.backend.machines["n2"].node
            replies.replicas.append("n2")
            replies.digests.append(digest(node.services.store.read(command).result, command))
            checked.append(replies.encoded is not None)
            return if_match(replies, command)

        monkeypatch.setattr(executor.Replies, "data_if_digests_match", with_spare)
        for selected in "v", "*", "sum(v)":
            assert cluster.execute(
                f"SELECT {selected} FROM t WHERE a = 0 AND b = 'b'", node="n1", consistency="ONE"
            )
    assert checked == [True] * 3


def test_a_column_is_spelled_in_json_as_each_of_its_values_is():
    texts = ["plain", "100%d", 'a"b', "a\\b", "a\nb", "\x7f", "\u00e9", "", None]
    with launch(
        table="(k int, c int, n smallint, t text, at timestamp, PRIMARY KEY (k, c))", nodes=1, replication=1
    ) as cluster:
        for k, text in enumerate(texts):
            for c, row in enumerate([[-32768, "x"], [k or None, text]]):
                cluster.execute("INSERT INTO t (k, c, n, t, at) VALUES (?, ?, ?, ?, 5)", [k, c, *row])
            members = cluster.execute(f"SELECT toJson(n), toJson(t), toJson(at) FROM t WHERE k = {k}")
            rows = cluster.execute(f"SELECT JSON n, t, at FROM t WHERE k = {k}")
            assert rows == [(f'{{"n": {n}, "t": {t}, "at": {at}}}',) for n, t, at in members]
