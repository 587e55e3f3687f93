"""SASI indexes on several nodes. The behaviour script `sasi` has Cassandra's rules."""

from random import Random

import pytest

from ringlab import errors
from ringlab.model.schema.sasi import ANALYZER_PACKAGE, SASI_CLASS
from tests.support.simulated import launch, without

TABLE = "(k int, c int, v text, n int, PRIMARY KEY (k, c))"


def enabled():
    return launch(table=TABLE, settings={"sasi_indexes_enabled": True})


def create(cluster, column="v", **options):
    cluster.execute(f"CREATE CUSTOM INDEX ON t ({column}) USING '{SASI_CLASS}' WITH OPTIONS = {options}")


def test_sasi_is_off_by_default():
    with pytest.raises(errors.InvalidRequest, match="SASI indexes are disabled"):
        create(launch(table=TABLE))


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"analyzed": "true", "tokenization_skip_stop_words": "true"}, "tokenization_skip_stop_words"),
        ({"analyzer_class": "org.example.Mine"}, "org.example.Mine"),
        ({"is_literal": "false"}, "is_literal"),
    ],
)
def test_what_is_missing_is_refused_by_name(options, named):
    with pytest.raises(errors.Unsupported, match=named):
        create(enabled(), **options)


def test_the_memory_for_flushes_must_be_a_number():
    with pytest.raises(errors.ConfigurationError, match="must be a whole number, not '1GB'"):
        create(cluster := enabled(), max_compaction_flush_memory_in_mb="1GB")
    create(cluster, max_compaction_flush_memory_in_mb="1024")


def test_lookups_agree_with_python_through_flushes_and_a_restart():
    cluster, random, rows = enabled(), Random(0), {}
    stems = ["", "a", "a" * 16, "a" * 17, "\U0010ffff", "a\0"]  # An entry holds the first 17 bytes of a term.

    def term():
        return random.choice(stems) + random.choice("ab")

    def index():
        create(cluster, analyzer_class=f"{ANALYZER_PACKAGE}DelimiterAnalyzer")
        create(cluster, "n", mode="SPARSE")

    def restart():
        cluster.stop("n1")
        cluster.start("n1")

    def found(where, value):
        return sorted(map(tuple, cluster.execute(f"SELECT k, c FROM t WHERE {where}", [value], page_size=4)))

    for event in index, cluster.flush, restart, cluster.compact:
        for _ in range(20):
            key = random.randrange(5), random.randrange(5)
            rows[key] = terms, n = [term(), term()], random.randrange(-5, 5)
            cluster.execute("INSERT INTO t (k, c, v, n) VALUES (?, ?, ?, ?)", [*key, ",".join(terms), n])
        event()
        for sought in [*stems[1:], term()]:
            starting = [key for key, (terms, _) in rows.items() if any(t.startswith(sought) for t in terms)]
            assert found("v LIKE ?", f"{sought}%") == sorted(starting)
            assert found("v LIKE ?", sought) == sorted(key for key in rows if sought in rows[key][0])
        assert found("n >= ?", -1) == sorted(key for key in rows if rows[key][1] >= -1)


def test_a_stale_replica_adds_no_row_at_quorum():
    cluster = enabled()
    create(cluster)
    cluster.execute("INSERT INTO t (k, c, v) VALUES (1, 1, 'old')", consistency="ALL")
    with without(cluster, "n3"):
        cluster.execute("INSERT INTO t (k, c, v) VALUES (1, 1, 'new')")
    assert len(cluster.execute("SELECT * FROM t WHERE v LIKE 'o%'", node="n3", consistency="ONE")) == 1
    assert not cluster.execute("SELECT * FROM t WHERE v LIKE 'o%'", node="n3", consistency="QUORUM")
