"""Replicas compute the functions inside an aggregate, and the one that rows are grouped by."""

import pytest

from ringlab.model.errors import FunctionFailure


@pytest.fixture
def cluster(launch):
    cluster = launch()
    cluster.cql("CREATE TABLE ks.readings (k int, at timestamp, v int, PRIMARY KEY (k, at))")
    for k in range(4):
        for v, minute in enumerate(["00:10", "00:59", "01:00"]):
            cluster.cql(
                f"INSERT INTO ks.readings (k, at, v) VALUES ({k}, '2020-01-01 {minute}Z', {v})", "ALL"
            )
    return cluster


def test_rows_are_grouped_by_the_hour(cluster):
    rows = cluster.cql("SELECT k, count(*), sum(v * 10) FROM ks.readings GROUP BY k, floor(at, 1h)")
    assert sorted(rows) == [(k, *totals) for k in range(4) for totals in [(1, 20), (2, 10)]]


def test_a_function_that_fails_on_a_replica_fails_the_query(cluster):
    with pytest.raises(FunctionFailure, match="by zero"):
        cluster.cql("SELECT sum(k / v) FROM ks.readings")
