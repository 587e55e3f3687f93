"""Holds the sizes to those that Cassandra gave the same rows. `make record-sizes` records them again."""

import json

import pytest

from tests.modelling.tables.cases import EXPORTED, MONTH, RECORDED, cases

REAL = json.loads((RECORDED / "sizes.json").read_text())
CASES = cases()


def assert_near(size, real):
    assert size.partitions == real["partitions"]
    found = (size.total_bytes, size.bytes.median, size.bytes.largest)
    assert found == pytest.approx((real["data_bytes"], real["median"], real["largest"]), rel=0.07)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if not case.span])
def test_a_sample_has_the_bytes_of_cassandras_sstable(sized, name):
    case = CASES[name]
    assert_near(sized(case.columns, case.rows, ttl=case.ttl or ()).keys[0].sizes[0], REAL[name])


def test_a_month_of_writes_has_the_bytes_of_cassandras_sstable(sized):
    case = CASES["over_a_month"]
    table = sized(case.columns, case.rows[:40])  # Their times give the rate.
    assert table.writes_per_second == pytest.approx(len(case.rows) / MONTH)
    assert_near(table.keys[0].sizes[2], REAL["over_a_month"])


def test_what_copy_to_writes_is_read(sized):
    table = sized(EXPORTED.columns, RECORDED / "exported.csv", key="note,id")
    assert_near(table.keys[0].sizes[0], REAL["exported"])
    assert table.keys[1].sizes[0].partitions == len(EXPORTED.rows)
    [hottest] = (
        sized(EXPORTED.columns, RECORDED / "exported.csv", key="note").keys[1].traffic.hottest_partitions
    )
    assert hottest.key == EXPORTED.rows[0]["note"]
