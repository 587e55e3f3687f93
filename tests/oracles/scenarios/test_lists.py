"""A list operation that names an index or a value reads first, at the level of the write."""

import pytest


@pytest.mark.parametrize(("level", "outcome"), [("ONE", ["fig", "lime"]), ("QUORUM", ["lime", "plum"])])
def test_a_stale_read_makes_an_index_name_the_wrong_element(launch, level, outcome):
    cluster = launch()
    cluster.cql("CREATE TABLE ks.baskets (k int PRIMARY KEY, fruit list<text>)")
    cluster.cql("INSERT INTO ks.baskets (k, fruit) VALUES (1, ['plum'])", "ALL")
    with cluster.missed_by("n3"):
        cluster.cql("UPDATE ks.baskets SET fruit = ['fig'] + fruit WHERE k = 1", "QUORUM")

    cluster.cql("UPDATE ks.baskets SET fruit[0] = 'lime' WHERE k = 1", level, via="n3")
    assert cluster.cql("SELECT fruit FROM ks.baskets WHERE k = 1", "ALL") == [(outcome,)]
