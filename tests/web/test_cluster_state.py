"""What the page is told about rings and partitions, of simulated clusters."""

import pytest

from ringlab.cluster.targets import typed_key
from ringlab.util.user_errors import UsageError
from ringlab.web import cluster_state
from tests.support.simulated import launch, without

TABLE = "(k text, j text, c int, v int, PRIMARY KEY ((k, j), c))"


def update(row, value):
    return f"UPDATE t SET v = {value} WHERE k = 'eu' AND j = 'a' AND c = {row}"


def test_a_cell_that_differs_comes_first_however_late_it_is():
    cluster = launch(table=TABLE)
    for row in range(70):
        cluster.execute(update(row, 0), consistency="ALL")
    with without(cluster, "n3"):
        cluster.execute(update(65, 1), node="n1")
    found = cluster_state.partition(cluster, "ks.t", ["'eu'", "a"])
    assert [item["row"] for item in found["items"][:2]] == ["c=65", "c=0"]
    assert (found["agree"], found["left_out"], found["more"]) == (False, 10, False)


def test_agreement_is_claimed_only_of_the_replicas_that_were_read():
    cluster = launch(table=TABLE)
    cluster.execute(update(1, 1), consistency="ALL")
    for node, rule, verdict in [
        ("n3", "those read agree", "The replicas that were read agree."),
        ("n2", "the only replica read", "Only one replica was read, so nothing was compared."),
    ]:
        cluster.kill(node)
        found = cluster.replicas("ks.t", "eu", "a")
        assert (found.items[0].rule, found.conclusions()[-1]) == (rule, verdict)
    cluster.kill("n1")
    assert cluster_state.state(cluster, "ks.t")["tables"] is None


def test_a_key_is_read_as_it_was_meant():
    assert typed_key(["'eu'", "''", "'it''s'", "it's", "'a'b'"]) == ["eu", "", "it's", "it's", "'a'b'"]
    for blank in ("", " "):
        with pytest.raises(UsageError, match="what is value 2 of the key"):
            typed_key(["eu", blank])


@pytest.mark.parametrize("replication", [3, {"east": 2, "west": 1}])
def test_each_datacenter_has_a_whole_ring_that_names_a_keys_replicas(replication):
    cluster = launch(replication, TABLE, datacenters={"east": {"r": 3}, "west": {"r": 2}})
    ranges = cluster_state.state(cluster, "ks.t")["ranges"]
    for key in "abcdefgh":
        found = cluster_state.partition(cluster, "ks.t", [key, key])
        holding = [each for each in ranges if (found["turn"] - each["start"]) % 1 < each["share"]]
        assert [each["datacenter"] for each in holding] == ["east", "west"]
        assert sorted(node for each in holding for node in each["replicas"]) == sorted(found["replicas"])
