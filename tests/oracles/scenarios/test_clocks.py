"""Last write wins, by whatever the clocks say."""

import pytest


@pytest.mark.parametrize(("skew", "winner"), [("0s", "second"), ("-1500ms", "first")])
def test_a_coordinator_whose_clock_is_behind_loses_an_acknowledged_write(simulate, skew, winner):
    cluster = simulate()
    cluster.clock("n2", skew=skew)
    cluster.write("first", "ALL", via="n1")
    cluster.sleep("1s")
    cluster.write("second", "ALL", via="n2")

    assert cluster.read("ALL") == winner


def test_a_delete_from_the_future_swallows_writes_until_its_time_comes(launch):
    cluster = launch()
    cluster.clock("n2", skew="1h")
    cluster.cql("DELETE FROM ks.t WHERE k = 1", "ALL", via="n2")
    cluster.heal()

    cluster.write("plum", "ALL")
    assert cluster.read("ALL") is None
    cluster.advance("1h")
    cluster.write("pear", "ALL")
    assert cluster.read("ALL") == "pear"


def test_advancing_the_clocks_expires_a_row_and_convicts_nobody(launch):
    cluster = launch()
    cluster.cql("INSERT INTO ks.t (k, c, v) VALUES (1, 1, 'plum') USING TTL 86400", "ALL")

    cluster.advance("23h")
    with cluster.unrecorded():
        [(left,)] = cluster.cql("SELECT ttl(v) FROM ks.t", "ALL")
    assert cluster.note("hours left", round(left / 3600)) == 1
    cluster.advance("1h")
    cluster.sleep("2s")
    assert cluster.read("ALL") is None


def test_the_coordinators_clock_decides_whether_a_row_has_expired(launch):
    cluster = launch()
    cluster.cql("INSERT INTO ks.t (k, c, v) VALUES (1, 1, 'plum') USING TTL 60", "ALL")
    cluster.clock("n2", skew="20m")  # A clock that is less than 15 minutes ahead would drop the reads.

    assert cluster.read("ALL", via="n2") is None
    assert cluster.read("ALL", via="n1") == "plum"
