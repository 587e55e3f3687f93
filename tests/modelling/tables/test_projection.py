"""Holds the projection to a count of every write of a year."""

from collections import Counter
from itertools import accumulate
from random import Random

import pytest

from ringlab.placement import Layout

DAY, START = 86_400, 1_735_689_600
PER_DAY = 120
AGES = {"month": 30 * DAY, "year": 365 * DAY}
TIMES = [index * DAY // PER_DAY for index in range(365 * PER_DAY)]


def drawn(random, count, exponent=0):
    weights = list(accumulate(rank**-exponent for rank in range(1, count + 1)))
    return random.choices(range(count), cum_weights=weights, k=len(TIMES))


RANDOM = Random(7)
VALUES = {
    "user": drawn(RANDOM, 200, 1),
    "many": drawn(RANDOM, 5000),
    "item": drawn(RANDOM, 100),
    "at": TIMES,
    "day": [time // DAY for time in TIMES],
}
TYPES = {"user": "int", "many": "int", "item": "int", "at": "timestamp", "day": "date"}
GENERATORS = {"user": "zipf(200)", "many": "uniform(5000)", "item": "uniform(100)", "at": "now", "day": "now"}


def table(partition, clustering):
    columns = ", ".join(f"{name} {TYPES[name]}" for name in partition + clustering)
    return f"{columns}, PRIMARY KEY ({', '.join(['(' + ', '.join(partition) + ')', *clustering])})"


def counted(partition, clustering, age, retention):
    """Returns the rows in each partition."""
    keys = zip(TIMES, *(VALUES[name] for name in partition + clustering), strict=True)
    stored = {key[1:] for key in keys if age - retention <= key[0] < age}
    return Counter(key[: len(partition)] for key in stored)


def assert_like(size, rows):
    ordered = sorted(rows.values())
    assert (size.partitions, size.total_rows) == pytest.approx((len(ordered), sum(ordered)), rel=0.05)
    real = (ordered[(len(ordered) - 1) // 2], ordered[-(len(ordered) // 100) - 1], ordered[-1])
    # One run differs from the expected value by chance, by up to about three standard deviations.
    for projected, count in zip((size.rows.median, size.rows.p99, size.rows.largest), real, strict=True):
        assert abs(projected - count) <= max(1, min(3 * count**0.5, 0.3 * count)), (size, real)


@pytest.mark.parametrize(
    ("partition", "clustering", "ttl_days", "growth"),
    [
        (["user"], ["at"], 0, "unbounded"),
        (["user"], ["at"], 35, "bounded"),
        (["user", "day"], ["at"], 0, "bounded"),
        (["user", "day"], ["at"], 5, "bounded"),
        (["user"], ["item"], 0, "bounded"),
        (["user"], ["item"], 5, "bounded"),
        (["user"], ["day", "item"], 0, "unbounded"),
        (["many"], [], 0, "bounded"),
        (["many"], ["at"], 0, "unbounded"),
        (["at"], ["item"], 0, "bounded"),
    ],
)
def test_generators_give_what_a_count_of_every_write_gives(sized, partition, clustering, ttl_days, growth):
    generate = {name: GENERATORS[name] for name in partition + clustering}
    found = sized(table(partition, clustering), generate=generate, rate=f"{PER_DAY}/d", ttl=ttl_days * DAY)
    assert found.growth == growth
    retention = (ttl_days + 10) * DAY if ttl_days else 10**9  # gc_grace is ten days by default.
    for size in found.keys[0].sizes[1:]:
        assert_like(size, counted(partition, clustering, AGES[size.after], retention))


def test_a_sample_gives_what_a_count_of_the_whole_year_gives(sized):
    writes = list(zip(VALUES["item"], TIMES, strict=True))[: 60 * PER_DAY]
    rows = [{"item": item, "at": (START + time) * 1000} for item, time in writes]
    found = sized(table(["item"], ["at"]), rows)
    assert found.writes_per_second == pytest.approx(PER_DAY / DAY)
    year, real = found.keys[0].sizes[-1], counted(["item"], ["at"], AGES["year"], 10**9)
    assert (year.partitions, year.total_rows) == (100, len(TIMES))
    assert year.rows.median == pytest.approx(sorted(real.values())[49], rel=0.05)
    assert year.rows.largest == pytest.approx(
        max(real.values()), rel=0.25
    )  # The sample's luck is projected too.
    layout, on_nodes = Layout.build("simple:1", nodes=2), Counter()
    for (item,), count in real.items():
        on_nodes[layout.where(item, types="int").replicas[0]] += count / len(TIMES)
    assert {name: size / year.total_bytes for name, size in year.node_bytes.items()} == pytest.approx(
        on_nodes, rel=0.06
    )
    assert {node.name: node.share for node in found.keys[0].traffic.nodes} == pytest.approx(
        on_nodes, rel=0.06
    )
