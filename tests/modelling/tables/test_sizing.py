from datetime import date, timedelta
from uuid import UUID

import pytest

from ringlab.util.user_errors import UsageError

SERIES = "k int, at timestamp, v text, PRIMARY KEY (k, at)"
START = 1_735_689_600_000
READINGS = [{"k": n % 4, "at": START + n // 4 * 1000, "v": "x" * 50} for n in range(40)]


def rows(count, **columns):
    return [{name: value(n) for name, value in columns.items()} for n in range(count)]


def uuid(n):
    return UUID(int=n, version=4)


@pytest.mark.parametrize(
    ("columns", "sample", "growth", "partitions", "largest"),
    [
        (SERIES, READINGS, "unbounded", 4, 21_600),
        ("k int, c uuid, PRIMARY KEY (k, c)", rows(40, k=lambda n: n % 4, c=uuid), "unbounded", 4, 21_600),
        (
            "k int, c int, PRIMARY KEY (k, c)",
            rows(40, k=lambda n: n % 4, c=lambda n: n // 4),
            "unbounded",
            4,
            21_600,
        ),
        ("k int, c int, PRIMARY KEY (k, c)", rows(60, k=lambda n: n % 4, c=lambda n: n % 3), "bounded", 4, 3),
        ("k uuid PRIMARY KEY", rows(40, k=uuid), "bounded", 86_400, 1),
        (
            "k uuid, c int, PRIMARY KEY (k, c)",
            rows(40, k=lambda n: uuid(n // 4), c=lambda n: n % 4),
            "bounded",
            21_600,
            4,
        ),
        (
            "k int, at timestamp, PRIMARY KEY (k, at)",
            rows(120, k=lambda n: n // 3, at=lambda n: START + n),
            "bounded",
            28_800,
            3,
        ),
        (
            "day text, c uuid, PRIMARY KEY (day, c)",
            rows(9, day=lambda n: "2025-01-01", c=uuid),
            "bounded",
            1,
            86_400,
        ),
        (
            "b int, at timestamp, PRIMARY KEY (b, at)",
            rows(40, b=lambda n: n // 6, at=lambda n: START + n * 600_000),
            "bounded",
            24,
            3_600,
        ),
    ],
    ids=[
        "time",
        "uuid",
        "sequence",
        "overwrites",
        "unique",
        "orders",
        "short lives",
        "text day",
        "numbered hour",
    ],
)
def test_what_a_sample_implies_after_a_day(sized, columns, sample, growth, partitions, largest):
    table = sized(columns, sample, rate=1)
    day = table.keys[0].sizes[1]
    assert (table.growth, day.partitions, day.rows.largest) == (growth, partitions, largest)


@pytest.mark.parametrize(
    ("period", "number_of"),
    [("month", lambda day: day.year * 12 + day.month), ("year", lambda day: day.year)],
)
def test_a_number_that_changes_with_the_calendar_is_a_bucket(sized, period, number_of):
    days = [date(2021, 1, 1) + timedelta(days=number) for number in range(0, 4 * 365, 5)]
    sample = [{"part": number_of(day) - 2_000, "t": f"{day} 10:00:01"} for day in days]
    said = sized("part int, t timestamp, PRIMARY KEY (part, t)", sample).assumptions
    assert (
        f"part holds the {period} of the write, as it changes with the time in the sample (--assume)." in said
    )


def test_an_assumption_is_stated_and_can_be_changed(sized):
    assert (
        "k holds only the sample's 4 values, in the same shares (--assume)."
        in sized(SERIES, READINGS).assumptions
    )
    day = sized(SERIES, READINGS, rate="40/s", assume="t.k=400").keys[0].sizes[1]
    assert (day.partitions, day.rows.largest) == (400, 8_640)
    assert sized(SERIES, READINGS, assume="at=fixed", rate=1).keys[0].sizes[-1].rows.largest == 10


def test_short_random_text_is_a_fixed_set(sized):
    assert sized("k text PRIMARY KEY", generate="k=text(4)", rate=100).keys[0].sizes[-1].partitions == 26**4


def test_expired_rows_stay_for_gc_grace(sized):
    assert sized(SERIES, READINGS, ttl="1d").keys[0].sizes[-1].rows.largest == 11 * 86_400
    assert sized(SERIES, READINGS, ttl="1d", gc_grace="1h").keys[0].sizes[-1].rows.largest == 25 * 3_600


def test_without_a_rate_only_the_sample_is_shown(sized):
    [key] = sized("k int, c int, PRIMARY KEY (k, c)", rows(9, k=lambda n: min(n, 2), c=lambda n: n)).keys
    assert [(size.after, size.rows.median, size.rows.largest) for size in key.sizes] == [("sample", 1, 7)]
    assert (key.traffic.hottest_partitions[0].key, key.traffic.hottest_partitions[0].share) == ("2", 7 / 9)


@pytest.mark.parametrize(
    ("columns", "growth"),
    [
        (SERIES, "unbounded"),
        ("k int, month text, at timeuuid, PRIMARY KEY ((k, month), at)", "bounded"),
        ("k int, bucket int, at timeuuid, PRIMARY KEY ((k, bucket), at)", "unknown"),
        ("k int, name text, PRIMARY KEY (k, name)", "unknown"),
        ("k int, day_of_week int, at timeuuid, PRIMARY KEY ((k, day_of_week), at)", "unknown"),
        ("birth_year int, id uuid, PRIMARY KEY (birth_year, id)", "unknown"),
    ],
)
def test_a_table_without_rows_is_judged_by_its_types(sized, columns, growth):
    assert sized(columns).growth == growth


def test_candidates_divide_the_same_rows(sized):
    keys = sized(SERIES, READINGS, rate="400/s", key=["k,hour(at)", "k,hash(at)%10", "day(at)"]).keys
    months = [key.sizes[2] for key in keys]
    assert [key.growth for key in keys] == ["unbounded", "bounded", "unbounded", "bounded"]
    assert [size.partitions for size in months] == [4, 4 * 720, 40, 30]
    assert {size.total_rows for size in months} == {400 * 30 * 86_400}
    assert (keys[3].traffic.skew, keys[3].traffic.hottest_partitions[0].key) == (2, "2025-01-01")


@pytest.mark.parametrize(
    ("under", "key"),
    [("100MiB", "k,week(at)"), ("10MB", "k,day(at)"), ("100KiB", "k,hour(at),hash(at)%4"), ("10B", None)],
)
def test_the_fewest_buckets_that_stay_under_a_size(sized, under, key):
    bucket = sized(SERIES, READINGS, bucket_under=under).bucket
    assert bucket.key == key
    assert key is None or sized(SERIES, READINGS, key=key).keys[1].sizes[-1].bytes.largest <= bucket.under


def test_limits_fail_only_when_they_are_passed(explained):
    [key] = explained(SERIES, READINGS, ttl="1d").tables[0].keys
    year = key.sizes[-1]
    limits = {"max_partition_size": year.bytes.largest, "max_partition_rows": year.rows.largest}
    limits["max_skew"] = max(year.skew, key.traffic.skew)
    assert explained(SERIES, READINGS, ttl="1d", fail_unbounded=True, **limits).passed
    for name, most in limits.items():
        assert not explained(
            SERIES, READINGS, ttl="1d", **{name: most - (0.01 if name == "max_skew" else 1)}
        ).passed
    assert not explained(SERIES, fail_unbounded=True).passed


def test_a_users_text_stays_text_in_the_page(explained):
    page = explained("k text PRIMARY KEY", [{"k": "<b>x"}] * 3, key="hash(k)%2").to_html()
    assert "&lt;b&gt;x" in page
    assert "<b>x" not in page


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"rate": "5/s"}, "--rate applies to no table"),
        ({"rate": "t=5/s"}, "k is in the key of ks.t"),
        ({"max_skew": 2}, "nothing to check"),
        ({"bucket_under": "1MiB"}, "needs a table with a --rate"),
        ({"generate": "k=text(9)"}, "--generate k=text"),
        ({"generate": "kk=uuid"}, "no column 'kk'"),
        ({"rows": READINGS, "rate": "fast"}, "--rate takes"),
        ({"rows": READINGS, "assume": "k=2"}, "already has 4 values"),
        ({"rows": READINGS, "key": "day(v)"}, "takes a time, and v is text"),
        ({"rows": READINGS, "key": "hash(k)"}, "write a bucket as"),
        ({"rows": [{"k": "x", "at": START}]}, "line 2: cannot read 'x' in k as int"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(explained, options, words):
    with pytest.raises(UsageError, match=words):
        explained(SERIES, **options)


@pytest.mark.parametrize(("name", "value"), [("hour", lambda n: n // 4), ("month", lambda n: 1)])
def test_a_bucket_that_comes_round_again_bounds_nothing(sized, name, value):
    sample = rows(40, k=lambda n: n % 4, at=lambda n: START + n // 4 * 3_600_000, **{name: value})
    assert (
        sized(f"k int, {name} int, at timestamp, PRIMARY KEY ((k, {name}), at)", sample).growth == "unbounded"
    )


@pytest.mark.parametrize("stray", [1_000_000_000_000, ""])
def test_one_stray_or_missing_time_leaves_the_rate_alone(sized, stray):
    assert sized(SERIES, [*READINGS, {"k": 1, "at": stray, "v": "x"}]).writes_per_second == 4


@pytest.mark.parametrize("unit", [0.001, 1, 1_000])
def test_a_number_since_1970_is_a_time_to_bucket_by(sized, unit):
    sample = [row | {"at": int(row["at"] * unit)} for row in READINGS]
    table = sized(SERIES.replace("timestamp", "bigint"), sample, bucket_under="10MiB")
    assert (table.writes_per_second, table.bucket.key) == (4, "k,day(at)")


def test_the_advice_keeps_to_the_limit(sized):
    assert sized(SERIES, READINGS, max_partition_size="1MiB").bucket.key == "k,hour(at)"
