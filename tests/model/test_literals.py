"""Values are spelled as cqlsh's own formatter spells what the driver decodes."""

from types import SimpleNamespace

import pytest
from cassandra.cqltypes import lookup_casstype
from cqlshlib import formatting
from cqlshlib.cqlshmain import DEFAULT_DOUBLE_PRECISION, DEFAULT_FLOAT_PRECISION
from cqlshlib.displaying import NO_COLOR_MAP
from hypothesis import given
from hypothesis import strategies as st

from ringlab.model.literals import cell_text, show
from ringlab.model.types import (
    DATE,
    DOUBLE,
    FLOAT,
    INT,
    SCALARS,
    TEXT,
    TIMESTAMP,
    ListOf,
    MapOf,
    SetOf,
    TupleOf,
    UserType,
    VectorOf,
)

SAMPLES = {
    "ascii": ["", "it's", "a\\b\n\x1b"],
    "bigint": ["-9223372036854775808", "7"],
    "blob": ["", "00ff"],
    "boolean": ["false", "true"],
    "counter": ["12345678"],
    "date": ["0001-01-01", "2025-03-01"],
    "decimal": ["19.990", "1e40", "-0.00000001"],
    "double": ["19.99", "0.30000000000000004", "123456.789", "1e-5", "-0.0", "-Infinity"],
    "duration": ["1h30m", "-1y2mo3w4ns", "0s"],
    "float": ["19.99", "1", "100000", "0.00012345678", "3.4028235e38", "Infinity"],
    "inet": ["9.0.0.1", "10.0.0.1", "2001:db8::1"],
    "int": ["-1", "1000000"],
    "smallint": ["-32768"],
    "text": ["มะม่วง", "<b>'</b>\t\x7f\xa0"],
    "time": ["00:00:00", "12:34:56.789012345"],
    "timestamp": ["1969-12-31 23:59:59.999", "2025-03-01 10:00:00+0200"],
    "timeuuid": ["ffffffff-0000-1000-8000-000000000000", "00000000-0001-1000-8000-000000000000"],
    "tinyint": ["127"],
    "uuid": ["f47ac10b-58cc-4372-a567-0e02b2c3d479"],
    "varchar": ["plain"],
    "varint": ["-123456789012345678901234567890"],
}


def by_cqlsh(type, data, fields=None):
    value = lookup_casstype(type.marshal_class(in_frozen=True)).from_binary(data, 5)
    keyspace = SimpleNamespace(user_types={"point": SimpleNamespace(field_types=fields)}) if fields else None
    return formatting.format_value(
        value,
        formatting.CqlType(type.name, keyspace),
        encoding="utf-8",
        colormap=NO_COLOR_MAP,
        date_time_format=formatting.DateTimeFormat("%Y-%m-%d %H:%M:%S.%f%z"),
        float_precision=DEFAULT_DOUBLE_PRECISION if type is DOUBLE else DEFAULT_FLOAT_PRECISION,
        nullval="null",
        decimal_sep=None,
        thousands_sep=None,
        boolean_styles=None,
    )


@pytest.mark.parametrize("name", SCALARS)
def test_every_type_alone_and_inside_every_other(name):
    scalar = SCALARS[name]
    values = [scalar.parse(text) for text in SAMPLES[name]]
    for data in values:
        assert cell_text(scalar, data) == by_cqlsh(scalar, data)
    listed = ListOf(scalar, frozen=True)
    composites = [
        (listed, values),
        (TupleOf(scalar, listed), [values[0], listed.pack(values)]),
        (MapOf(INT, scalar), [INT.encode(1), values[-1]]),
    ]
    if not scalar.has_duration:
        composites += [(SetOf(scalar), values), (MapOf(scalar, TEXT), [b for v in values for b in (v, b"x")])]
    for type, elements in composites:
        data = type.normalise(type.pack(elements))
        assert cell_text(type, data) == by_cqlsh(type, data)
    record = UserType(f"ks_{name}", "point", {"Label": scalar, "absent": INT})
    data = record.pack([values[-1], None])
    assert cell_text(record, data) == by_cqlsh(record, data, [scalar.name, "int"])


@pytest.mark.parametrize(
    ("type", "data"),
    [
        (VectorOf(FLOAT, 3), VectorOf(FLOAT, 3).encode([19.99, 1, -0.5])),
        (DATE, bytes(4)),
        (SCALARS["inet"], bytes(10) + b"\xff\xff\x01\x02\x03\x04"),
    ],
)
def test_vectors_and_rare_values(type, data):
    assert cell_text(type, data) == by_cqlsh(type, data)


@given(st.tuples(st.just(FLOAT), st.floats(width=32)) | st.tuples(st.just(DOUBLE), st.floats()))
def test_a_cell_rounds_a_float_as_cqlsh_does_and_a_comparison_loses_no_digit(case):
    type, number = case
    data = type.encode(number)
    assert cell_text(type, data) == by_cqlsh(type, data)
    assert number != number or type.parse(show(type, data)) == data


def test_null_the_empty_value_and_a_timestamp_past_the_year_9999():
    assert [cell_text(INT, None), cell_text(INT, b""), show(INT, b"")] == ["null", "", "0x"]
    assert cell_text(TIMESTAMP, TIMESTAMP.encode(2**62)) == str(2**62)
