"""Types, against Cassandra's comparators restated over Python values."""

import math
import struct
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal, localcontext

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ringlab.model.cells import AFTER
from ringlab.model.errors import InvalidRequest, Unsupported
from ringlab.model.literals import show
from ringlab.model.schema.tables import ColumnMetadata, Table
from ringlab.model.types import (
    BLOB,
    DATE,
    DECIMAL,
    DURATION,
    INT,
    SCALARS,
    TEXT,
    TIME,
    TIMESTAMP,
    TIMEUUID,
    UUID,
    VARINT,
    CqlDuration,
    ListOf,
    MapOf,
    SetOf,
    TupleOf,
)

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=30)


def octets(least, most=None):
    edgy = st.sampled_from([0, 1, 0x7F, 0x80, 0xFF]) | st.integers(0, 255)
    return st.lists(edgy, min_size=least, max_size=most or least).map(bytes)


def signed(data):
    return int.from_bytes(data, signed=True)


def as_java_double(data):
    [number] = struct.unpack(">f" if len(data) == 4 else ">d", data)
    return (1, 0, 0) if math.isnan(number) else (0, number, math.copysign(1, number))


def as_uuid(data):
    version = data[6] >> 4
    return version, uuid.UUID(bytes=data).time if version == 1 else int.from_bytes(data[:8]), data[8:]


def as_timeuuid(data):
    return uuid.UUID(bytes=data).time, struct.unpack("8b", data[8:])


moments = st.just(bytes(8)) | octets(8)
timeuuids = st.builds(
    lambda high, low: high[:6] + bytes([0x10 | high[6] & 15, high[7]]) + low, moments, octets(8)
)
scales = st.integers(-3, 3) | st.sampled_from([-(2**31), 2**31 - 1])
decimals = st.builds(lambda scale, digits: scale.to_bytes(4, signed=True) + digits, scales, octets(1, 3))

ORDERS = {
    "tinyint": (octets(1), signed),
    "smallint": (octets(2), signed),
    "int": (octets(4), signed),
    "bigint": (octets(8), signed),
    "timestamp": (octets(8), signed),
    "varint": (octets(1, 4), signed),
    "float": (octets(4), as_java_double),
    "double": (octets(8), as_java_double),
    "decimal": (decimals, lambda data: Decimal(f"{signed(data[4:])}e{-signed(data[:4])}")),
    "boolean": (octets(1), any),
    "uuid": (octets(16) | timeuuids, as_uuid),
    "timeuuid": (timeuuids, as_timeuuid),
    "inet": (octets(4) | octets(16), bytes),
    "date": (octets(4), bytes),
    "time": (octets(8), bytes),
    "blob": (octets(1, 4), bytes),
    "text": (st.text(min_size=1, max_size=3).map(str.encode), bytes),
}


@pytest.mark.parametrize("name", ORDERS)
@seeded
@given(st.data())
def test_sort_keys_order_as_the_values_do_and_none_is_a_prefix(name, data):
    strategy, meaning = ORDERS[name]
    values = [b"", *data.draw(st.lists(strategy, min_size=6, max_size=6))]
    descending = ColumnMetadata("c", SCALARS[name], "clustering", 0, descending=True)
    keyed = [
        ((1, meaning(v)) if v else (0,), SCALARS[name].sort_key(v), descending.component(v)) for v in values
    ]
    for a, a_key, a_reversed in keyed:
        for b, b_key, b_reversed in keyed:
            assert (a < b) == (a_key < b_key) == (a_reversed > b_reversed)
            assert a_key.startswith(b_key) == (a == b)
    for some in values, values[1:], [value for value in values[1:] if value[0] < 0x80]:
        pairs = list(zip(SCALARS[name].comparables(some), map(SCALARS[name].sort_key, some), strict=True))
        assert all((a < b) == (a_key < b_key) for a, a_key in pairs for b, b_key in pairs)


def test_the_largest_decimals_read_back_from_their_sort_keys():
    key = DECIMAL.sort_key(DECIMAL.parse("10e2147483647"))
    assert DECIMAL.sort_key(DECIMAL.from_sort_key(key)) == key


@pytest.mark.parametrize("name", ORDERS)
@seeded
@given(st.data(), octets(0, 3))
def test_a_sort_key_reads_back_whatever_follows_it(name, data, rest):
    value, type, meaning = data.draw(ORDERS[name][0]), SCALARS[name], ORDERS[name][1]
    assert meaning(type.from_sort_key(type.sort_key(value) + rest)) == meaning(value)


@settings(seeded, max_examples=200)
@given(st.data(), st.lists(st.tuples(st.sampled_from(list(ORDERS)), st.booleans()), min_size=1, max_size=3))
def test_the_bound_of_a_range_reads_back_and_can_be_shown(data, clustering):
    columns = [
        ColumnMetadata(f"c{n}", SCALARS[name], "clustering", n, descending=descending)
        for n, (name, descending) in enumerate(clustering)
    ]
    table = Table("ks", "t", bytes(16), {column.name: column for column in columns})
    prefix = clustering[: data.draw(st.integers(0, len(clustering)))]
    position = table.position([data.draw(ORDERS[name][0] | st.just(b"")) for name, _ in prefix])
    for mark in b"", AFTER:
        values = table.values_at(position + mark)
        assert (len(values), table.position(values)) == (len(prefix), position)
        assert all(show(c.type, value).isprintable() for c, value in zip(columns, values, strict=False))


def test_floats_take_javas_order():
    ascending = ["-Infinity", "-1", "-1e-40", "-0.0", "0.0", "1e-40", "1", "Infinity", "NaN"]
    for type in SCALARS["float"], SCALARS["double"]:
        keys = [type.sort_key(type.parse(text)) for text in ascending]
        assert keys == sorted(set(keys))
        assert type.sort_key(type.encode(-math.nan)) == keys[-1]


def test_uuid_and_timeuuid_disagree_on_the_last_bytes():
    low, high = (UUID.parse(f"00000000-0000-1000-{byte}00-000000000000") for byte in ("7f", "80"))
    assert UUID.sort_key(low) < UUID.sort_key(high)
    assert TIMEUUID.sort_key(low) > TIMEUUID.sort_key(high)


durations = st.builds(
    CqlDuration, st.integers(0, 2**31 - 1), st.integers(0, 2**31 - 1), st.integers(0, 2**63 - 1)
)
VALUES = [
    (SCALARS["tinyint"], st.integers(-128, 127)),
    (SCALARS["bigint"], st.integers(-(2**63), 2**63 - 1)),
    (SCALARS["float"], st.floats(width=32, allow_nan=False)),
    (SCALARS["double"], st.floats(allow_nan=False)),
    (SCALARS["boolean"], st.booleans()),
    (SCALARS["inet"], st.ip_addresses(v=4).map(str)),
    (VARINT, st.integers()),
    (DECIMAL, st.decimals(allow_nan=False, allow_infinity=False)),
    (TEXT, st.text()),
    (BLOB, st.binary()),
    (UUID, st.uuids()),
    (DATE, st.dates()),
    (TIME, st.times()),
    (TIMESTAMP, st.datetimes().map(lambda moment: moment.replace(microsecond=1000, tzinfo=UTC))),
    (DURATION, durations | durations.map(lambda duration: CqlDuration(*(-part for part in duration)))),
    (ListOf(TEXT), st.lists(st.text())),
    (SetOf(VARINT), st.sets(st.integers())),
    (MapOf(TEXT, ListOf(BLOB)), st.dictionaries(st.text(), st.lists(st.binary(), max_size=2), max_size=3)),
    (TupleOf(VARINT, TEXT), st.tuples(st.none() | st.integers(), st.none() | st.text())),
]


@pytest.mark.parametrize(("type", "values"), VALUES, ids=[type.name for type, _ in VALUES])
@seeded
@given(st.data())
def test_values_survive_the_wire(type, values, data):
    value = data.draw(values)
    type.validate(type.encode(value))
    assert type.decode(type.encode(value)) == value


@seeded
@given(st.lists(st.lists(st.integers(-2, 2), max_size=3)))
def test_lists_sort_element_by_element(lists):
    type = ListOf(INT, frozen=True)
    assert sorted(lists, key=lambda each: type.sort_key(type.encode(each))) == sorted(lists)


@settings(seeded, max_examples=200)
@given(octets(0, 17), st.text("0123456789-+.:eETPZYdy /", max_size=24))
def test_any_input_is_handled_or_refused(data, text):
    for type in (*SCALARS.values(), ListOf(INT), MapOf(TEXT, INT), TupleOf(INT, TEXT)):
        for source in (lambda: data, lambda type=type: type.parse(text)):
            try:
                value = source()
                type.validate(value)
            except InvalidRequest:
                continue
            type.decode(value)
            key = type.sort_key(value)
            if key != type.sort_key(b""):  # The empty value is told by its key, and is never read back.
                assert type.sort_key(type.from_sort_key(key + b"next component")) == key


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("timestamp", "2020-1-2 3:4", datetime(2020, 1, 2, 3, 4, tzinfo=UTC)),
        ("timestamp", "2020-01-02T03:04:05.6789-01:30", datetime(2020, 1, 2, 4, 34, 5, 678000, UTC)),
        ("timestamp", "2020-01-02+0100", datetime(2020, 1, 1, 23, tzinfo=UTC)),
        ("timestamp", "2021-02-31 24:00", datetime(2021, 3, 1, tzinfo=UTC)),
        ("timestamp", "+10000-01-01", 253402300800000),
        ("timestamp", "-9223372036854775808", -(2**63)),
        ("timestamp", "", None),
        ("date", "2147483648", date(1970, 1, 1)),
        ("date", "-5877641-06-23", 0),
        ("time", "1:2:3.5", time(1, 2, 3, 500000)),
        ("time", "00:00:00.000000001", 1),
        ("duration", "-1y2mo3w4d5h6\N{MICRO SIGN}s", CqlDuration(-14, -25, -18_000_000_006_000)),
        ("duration", "P0001-02-03T00:00:06", CqlDuration(14, 3, 6 * 10**9)),
        ("inet", "127.1", "127.0.0.1"),
        ("inet", "::ffff:1.2.3.4", "1.2.3.4"),
        ("float", "1.000000059604644775390625001", 1 + 2**-23),
        ("float", "1e39", math.inf),
        ("decimal", "-1.50e2147483647", Decimal("-1.50e2147483647")),
        ("blob", "0xCAFE", b"\xca\xfe"),
    ],
)
def test_constants(name, text, value):
    assert SCALARS[name].decode(SCALARS[name].parse(text)) == value


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("tinyint", "128", "Unable to make byte from '128'"),
        ("int", "1_0", "Unable to make int from '1_0'"),
        ("decimal", "NaN", "unable to make BigDecimal from 'NaN'"),
        ("blob", "0x1", "cannot parse '1' as hex bytes"),
        ("timestamp", "2020-01-02 03:04.5", "Unable to parse a date/time from '2020-01-02 03:04.5'"),
        ("timestamp", "0000-01-01 00:00", "Unable to parse a date/time from '0000-01-01 00:00'"),
        ("timestamp", "2020-01-02 America", "Unable to parse a date/time from '2020-01-02 America'"),
        ("date", "2021-02-30", "Unable to coerce '2021-02-30' to a formatted date (long)"),
        ("time", "24:00:00", "(TimeType) Unable to coerce '24:00:00' to a formatted time (long)"),
        ("duration", "1d1y", "Invalid duration. The days should be after years"),
        ("inet", "localhost", "Unable to make inet address from 'localhost'"),
        ("timeuuid", str(uuid.UUID(int=0)), "TimeUUID supports only version 1 UUIDs"),
    ],
)
def test_bad_constants(name, text, message):
    with pytest.raises(InvalidRequest) as refusal:
        SCALARS[name].parse(text)
    assert refusal.value.message == message


def test_numbers_longer_than_python_converts():
    number = -(10**9000 - 1)
    assert VARINT.decode(VARINT.parse("-" + "9" * 9000)) == number
    assert DECIMAL.decode(DECIMAL.encode(number)) == number
    assert DECIMAL.sort_key(DECIMAL.encode(number)) < DECIMAL.sort_key(DECIMAL.encode(number + 1))
    with pytest.raises(Unsupported, match="100000 digits"):
        VARINT.parse("9" * 100_001)


@pytest.mark.parametrize(
    ("type", "value"),
    [
        (INT, 2**31),
        (INT, True),
        (INT, "1"),
        (TEXT, b"x"),
        (TEXT, "\ud800"),
        (TIME, -1),
        (ListOf(INT), [None]),
    ],
)
def test_a_wrong_python_value_is_refused(type, value):
    with pytest.raises(InvalidRequest, match="cannot hold"):
        type.encode(value)


def test_wire_forms():
    assert MapOf(TEXT, SetOf(INT)).option(4).hex(" ", 2) == "0021 000d 0022 0009"
    assert TupleOf(INT, TEXT).option(4).hex(" ", 2) == "0031 0002 0009 000d"
    assert SetOf(SCALARS["tinyint"]).encode([1, -1, 1]).hex() == "0000000200000001ff0000000101"
    assert DURATION.encode(timedelta(days=64, microseconds=1)).hex() == "00808087d0"


@pytest.mark.parametrize(
    "below", [1.0, 1.0000001192092896, 16777218.0, -0.10000000149011612, 2.0**-149, 3 * 2.0**-140]
)
def test_a_float_literal_beside_a_tie_rounds_to_the_nearer_float(below):
    low = struct.pack(">f", below)
    high = (int.from_bytes(low) + 1).to_bytes(4)
    with localcontext(prec=200):
        tie = (Decimal(below) + Decimal(struct.unpack(">f", high)[0])) / 2
        texts = [str(tie * (1 + side * Decimal("1e-40"))) for side in (-1, 1)]
    assert [SCALARS["float"].parse(text) for text in texts] == [low, high]


@pytest.mark.parametrize("zeros", [0, 19, 5000])
def test_leading_zeros_do_not_change_an_integer_literal(zeros):
    texts = [f"{sign}{'0' * zeros}{digits}" for sign, digits in (("", 0), ("+", 7), ("-", 2**31))]
    assert [INT.decode(INT.parse(text)) for text in texts] == [0, 7, -(2**31)]
    with pytest.raises(InvalidRequest, match="Unable to make int"):
        INT.parse(f"{'0' * zeros}{2**31}")
