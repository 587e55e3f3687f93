"""No LIMIT, filter, index or aggregate returns what the reconciled replicas would not.

Cassandra has no switch for these protections, so the scenarios that show the damage cut them out of the code.
"""

import pytest

from ringlab.model.read_command import Fragment, ReadResult
from ringlab.model.reconcile import merge
from ringlab.node.reads import resolver
from ringlab.node.reads.resolver import Resolver

FILTER = "SELECT k FROM ks.t WHERE v = '{}' ALLOW FILTERING"
FIRST_ROW = "SELECT c FROM ks.t WHERE k = 1 LIMIT 1"


@pytest.fixture
def no_short_read_protection(monkeypatch):
    """The coordinator forgets that a replica stopped at the limit."""
    resolve = Resolver.resolve

    async def as_if_complete(self, command, tally):
        result = await resolve(self, command, tally)
        return ReadResult([Fragment(fragment.partition) for fragment in result.fragments], more=False)

    monkeypatch.setattr(Resolver, "resolve", as_if_complete)


@pytest.fixture
def no_filtering_protection(monkeypatch):
    """The coordinator merges what passed each replica's filter, and asks for nothing else."""

    async def merge_only(context, command, partitions, read_again):
        return [Fragment(merge(list(versions.values())), cut) for versions, cut in partitions]

    monkeypatch.setattr(resolver, "protect", merge_only)


def delete_a_different_row_on_each_of_two_replicas(cluster):
    """Of rows 1 to 3, only the last is left, and it is the first live row on no replica."""
    for c in (1, 2, 3):
        cluster.write("plum", "ALL", c=c)
    with cluster.missed_by("all"):
        cluster.cql("DELETE FROM ks.t WHERE k = 1 AND c = 1", via="n1")
        cluster.cql("DELETE FROM ks.t WHERE k = 1 AND c = 2", via="n3")


def ripen_behind_the_back_of_n3(cluster, indexed=False):
    if indexed:
        cluster.cql("CREATE INDEX ON ks.t (v)")
    cluster.write("green", "ALL")
    with cluster.missed_by("n3"):
        cluster.write("ripe", "QUORUM")


def test_a_short_read_goes_on_until_it_finds_a_live_row(launch):
    cluster = launch(table={"read_repair": "NONE"})  # So that every query meets the same disagreement.
    delete_a_different_row_on_each_of_two_replicas(cluster)
    assert [cluster.cql(FIRST_ROW, via=node) for node in cluster.nodes] == [[(2,)], [(1,)], [(1,)]]

    assert cluster.cql(FIRST_ROW, "ALL") == [(3,)]
    assert cluster.cql("SELECT c FROM ks.t LIMIT 1", "ALL") == [(3,)]
    assert cluster.cql("SELECT c FROM ks.t PER PARTITION LIMIT 1", "ALL") == [(3,)]
    assert cluster.cql("SELECT c FROM ks.t WHERE k = 1", "ALL", page_size=1) == [(3,)]


def test_without_short_read_protection_a_live_row_is_missed(simulate, no_short_read_protection):
    cluster = simulate()
    delete_a_different_row_on_each_of_two_replicas(cluster)

    assert cluster.cql(FIRST_ROW, "ALL") == []


@pytest.mark.quick
@pytest.mark.parametrize("indexed", [False, True], ids=["scan", "index"])
def test_a_stale_filter_match_is_checked_against_the_other_replicas(launch, indexed):
    cluster = launch()
    ripen_behind_the_back_of_n3(cluster, indexed)
    assert cluster.cql(FILTER.format("green"), "ONE", via="n3") == [(1,)]

    assert cluster.cql(FILTER.format("green"), "QUORUM", via="n3") == []
    assert cluster.held_by("n3") == "ripe"
    assert cluster.cql(FILTER.format("ripe"), "QUORUM", via="n3") == [(1,)]


@pytest.mark.parametrize("indexed", [False, True], ids=["scan", "index"])
def test_without_filtering_protection_an_overwritten_value_matches(
    simulate, no_filtering_protection, indexed
):
    cluster = simulate()
    ripen_behind_the_back_of_n3(cluster, indexed)

    assert cluster.cql(FILTER.format("green"), "ALL") == [(1,)]
    assert cluster.cql("SELECT count(*) FROM ks.t WHERE v = 'green' ALLOW FILTERING", "ALL") == [(1,)]


def test_an_aggregate_counts_reconciled_rows_once(launch):
    cluster = launch(table={"read_repair": "NONE"})
    for k in range(10):
        cluster.write("green", "ALL", k=k)
    with cluster.missed_by("n3"):
        cluster.cql("DELETE FROM ks.t WHERE k IN (0, 1, 2)", "QUORUM")
        cluster.cql("UPDATE ks.t SET v = 'ripe' WHERE k IN (8, 9) AND c = 1", "QUORUM")

    totals = "SELECT count(*), min(k), max(k) FROM ks.t"
    assert cluster.cql(totals, "QUORUM", via="n3") == [(7, 3, 9)]
    assert cluster.cql(f"{totals} WHERE v = 'green' ALLOW FILTERING", "QUORUM", via="n3") == [(5, 3, 7)]
    assert cluster.cql(f"{totals} WHERE k IN (0, 9)", "ONE", via="n3") == [(2, 0, 9)]
