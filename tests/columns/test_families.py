"""Column families behave the same on processes and in simulation."""

from itertools import count

import pytest

import ringlab
from ringlab import Column, SuperColumn, errors

NUMBERS = count()


@pytest.fixture(scope="module", params=[ringlab.Simulation, ringlab.Cluster])
def cluster(request):
    with request.param(nodes=3, settings={"hinted_handoff_enabled": False}) as cluster:
        yield cluster


@pytest.fixture
def family(cluster):
    return cluster.column_family(f"app.plain{next(NUMBERS)}")


@pytest.fixture
def supers(cluster):
    return cluster.super_column_family(f"app.super{next(NUMBERS)}")


def names(columns):
    return b"".join(column.name for column in columns).decode()


def test_rows_share_no_columns_and_any_bytes_round_trip(family):
    family.insert("ada", {"เมือง": "ลอนดอน", "": b"\xff\x00"}, timestamp=5)
    family.insert(b"\xfe", {"名前": ""}, timestamp=6)

    assert family.multiget(["ada", b"\xfe", "nobody"]) == {
        b"ada": [Column(b"", b"\xff\x00", 5), Column("เมือง".encode(), "ลอนดอน".encode(), 5)],
        b"\xfe": [Column("名前".encode(), b"", 6)],
        b"nobody": [],
    }
    assert family.get("ada", "名前") is None
    assert family.rows().keys() == {b"ada", b"\xfe"}


def test_the_newest_timestamp_wins_over_writes_and_removals(family):
    family.insert("k", {"a": "new", "b": "kept"}, timestamp=20)
    family.insert("k", {"a": "old", "c": "gone"}, timestamp=10)
    family.remove("k", timestamp=15)
    assert [(column.name, column.value) for column in family.slice("k")] == [(b"a", b"new"), (b"b", b"kept")]
    family.remove("k", "a", timestamp=20)
    assert names(family.slice("k")) == "b"


def test_slices(family):
    family.insert("k", dict.fromkeys("edcba", "x"))
    assert names(family.slice("k", "b", "d")) == "bcd"
    assert names(family.slice("k", finish="b")) == "ab"
    assert names(family.slice("k", "d", count=3, reverse=True)) == "dcb"
    with pytest.raises(ringlab.ClusterError, match="must not come before"):
        family.slice("k", "d", "b")


def test_a_row_wider_than_one_write(family):
    family.insert("k", {f"{number:04}": "x" for number in range(1_100)}, ttl=1_000)
    columns = family.slice("k")
    assert len(columns) == 1_100
    assert 900 < columns[-1].ttl <= 1_000


def test_super_columns_come_whole_and_count_as_one(supers):
    for name in "abcd":
        supers.insert("k", name, {"y": name, "x": name}, timestamp=1)
    whole = SuperColumn(b"c", {b"x": Column(b"x", b"c", 1), b"y": Column(b"y", b"c", 1)})

    assert supers.get("k", "c") == whole
    assert supers.get("k", "c", "y") == Column(b"y", b"c", 1)
    assert names(supers.slice("k", "b", count=2)) == "bc"
    last_two = supers.slice("k", count=2, reverse=True)
    assert (names(last_two), list(last_two[1].value)) == ("dc", [b"x", b"y"])

    supers.remove("k", "a")
    supers.remove("k", "b", "x")
    assert [list(each.value) for each in supers.multiget(["k"], None, "b")[b"k"]] == [[b"y"]]
    supers.remove("k")
    assert supers.rows() == {}


def test_levels_count_and_a_stale_replica_is_outvoted(cluster, family):
    cluster.stop("n3")
    family.insert("k", {"a": "1"})
    with pytest.raises(errors.Unavailable) as refusal:
        family.insert("k", {"a": "2"}, consistency="all")
    assert (refusal.value.required, refusal.value.alive) == (3, 2)
    cluster.start("n3")
    assert family.get("k", "a", consistency="ALL").value == b"1"


def test_a_family_of_the_other_kind_is_refused(cluster):
    cluster.column_family("app.mistaken")
    with pytest.raises(ringlab.ClusterError, match="is a column family, not a super column family"):
        cluster.super_column_family("app.mistaken")
    with pytest.raises(errors.InvalidRequest, match="Key may not be empty"):
        cluster.column_family("app.mistaken").insert("", {"a": "b"})


def test_a_family_is_a_table():
    cluster = ringlab.Simulation()
    cluster.column_family("app.users").insert("ada", {"city": "London"})
    assert cluster.execute("SELECT blobAsText(name), blobAsText(value) FROM app.users") == [
        ("city", "London")
    ]


def test_a_row_larger_than_one_mutation():
    family = ringlab.Simulation(nodes=1).column_family("app.big")
    family.insert("k", {str(number): bytes(1 << 20) for number in range(20)})
    assert len(family.slice("k")) == 20


def test_what_cql_can_do_to_a_family_gives_no_wrong_slice():
    cluster = ringlab.Simulation()
    family = cluster.column_family("app.users")
    family.insert("k", {"b": "", "c": "x"})
    cluster.execute("INSERT INTO app.users (key, name) VALUES (0x6b, 0x61)", consistency="ALL")
    assert names(family.slice("k", count=1)) == "b"

    cluster.execute(f"CREATE TABLE app.backwards {family.definition()} WITH CLUSTERING ORDER BY (name DESC)")
    with pytest.raises(ringlab.ClusterError, match="an ordinary table"):
        cluster.column_family("app.backwards")


@pytest.mark.parametrize(
    "mistake", [lambda f: f.multiget("ada"), lambda f: f.insert("k", [("a", "1")]), lambda f: f.remove(None)]
)
def test_wrong_usage_is_refused(mistake):
    with pytest.raises(ValueError, match=r"^(keys?|columns): expected"):
        mistake(ringlab.Simulation(nodes=1).column_family("app.users"))
